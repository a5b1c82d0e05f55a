//! Every platform goes through the proxy that the variables name, and past it when they say so.

use hermes_test_world::{
    World,
    model::Reply,
    proxy::{Kind, MODEL, hide, is_answered_through, proxy_in},
    service::Media,
    with_file,
};

use crate::runner::promises;

promises! {
    calls_and_sockets_go_through_an_http_proxy(; not OtherProtocol)
    calls_and_sockets_go_through_a_socks_proxy(; not OtherProtocol)
    files_go_through_an_http_proxy_both_ways(FilesIn, FilesOut; not OtherProtocol)
    files_go_through_a_socks_proxy_both_ways(FilesIn, FilesOut; not OtherProtocol)
    a_platforms_own_proxy_wins(; not OtherProtocol)
    a_platforms_proxy_can_be_switched_off(; not OtherProtocol)
    no_proxy_holds_for_calls_and_sockets(; not OtherProtocol)
}

async fn calls_and_sockets_go_through_an_http_proxy(mut world: World) {
    let proxy = proxy_in(&mut world, "HTTP_PROXY", Kind::Http).await;
    is_answered_through(&proxy, &mut world).await;
}

async fn calls_and_sockets_go_through_a_socks_proxy(mut world: World) {
    let proxy = proxy_in(&mut world, "ALL_PROXY", Kind::Socks).await;
    is_answered_through(&proxy, &mut world).await;
}

async fn files_go_through_an_http_proxy_both_ways(world: World) {
    exchanges_files_through(Kind::Http, world).await;
}

async fn files_go_through_a_socks_proxy_both_ways(world: World) {
    exchanges_files_through(Kind::Socks, world).await;
}

async fn a_platforms_own_proxy_wins(mut world: World) {
    let general = proxy_in(&mut world, "all_proxy", Kind::Http).await;
    hide(&mut world, MODEL);
    let variable = world.platform().variable("PROXY");
    let own = proxy_in(&mut world, &variable, Kind::Socks).await;
    is_answered_through(&own, &mut world).await;
    assert!(!general.reached(&world.platform().origin) && general.reached(&world.model.origin));
    assert!(!own.reached(&world.model.origin));
}

async fn a_platforms_proxy_can_be_switched_off(mut world: World) {
    let proxy = proxy_in(&mut world, "ALL_PROXY", Kind::Http).await;
    world.set(&world.platform().variable("PROXY"), "off");
    hide(&mut world, MODEL);
    world.start().await;
    world.ask("Q1").await;
    assert!(!proxy.reached(&world.platform().origin) && proxy.reached(&world.model.origin));
}

async fn no_proxy_holds_for_calls_and_sockets(mut world: World) {
    let proxy = proxy_in(&mut world, "ALL_PROXY", Kind::Socks).await;
    world.set("NO_PROXY", ".example.com, 127.0.0.0/8");
    hide(&mut world, MODEL);
    world.start().await;
    world.ask("Q1").await;
    assert!(!proxy.reached(&world.platform().origin) && proxy.reached(&world.model.origin));
}

/// Platforms hand out the addresses of files themselves, so only the amount of traffic shows that the proxy was used.
async fn exchanges_files_through(kind: Kind, mut world: World) {
    const SIZE: usize = 200_000;
    let proxy = proxy_in(&mut world, "ALL_PROXY", kind).await;
    std::fs::write(world.workdir().join("out.txt"), vec![b'x'; SIZE]).unwrap();
    world.model.script(|_| Reply::text("A1\nMEDIA:~/work/out.txt"));
    let prefix = world.platform().variable("");
    hide(&mut world, &prefix);
    world.start().await;
    world.say(with_file("".into(), Media::File, "in.txt", &vec![b'y'; SIZE]));
    world.service().until("the file", |state| state.sent.iter().find_map(|message| message.file.clone())).await;
    assert!(proxy.traffic().iter().all(|bytes| *bytes > SIZE), "{:?}", proxy.traffic());
}
