//! QQ's sessions, its close codes, its tokens and the hosts that may see them.

use hermes_qqbot_fake::Qq;
use hermes_test_world::{World, doctor::Report, serve, service::Media, with_file};

#[tokio::test]
async fn a_message_that_was_sent_and_not_stored_before_a_kill_is_replayed() {
    let mut world = World::on(Qq::default()).await;
    world.use_sqlite();
    world.start().await;
    world.ask("Q1").await;
    world.all_sent().await;
    world.limit_files("0");
    world.say("Q2");
    world.logs("waiting for the database").await;
    world.service().until("the gateway to have sent it", |state| state.unacknowledged.is_empty().then_some(())).await;
    world.kill_and_restart().await;
    world.shows("owner", "A2").await;
    world.ask("Q3").await;
    assert_eq!(world.answers("owner"), [1, 2, 3]);
}

#[tokio::test]
async fn a_session_that_has_ended_is_replaced_and_the_log_says_what_that_means() {
    let qq = Qq::default();
    let mut world = World::started(qq.clone()).await;
    world.ask("Q1").await;
    world.stop().await;
    qq.end_session();
    world.start().await;
    world.logs("will not deliver what was written").await;
    world.ask("Q2").await;

    qq.controls().close_codes = [4009, 4006].into();
    world.restart().await;
    world.logs_times("will not deliver what was written", 2).await;
    world.ask("Q3").await;
    assert_eq!(world.answers("owner"), [1, 2, 3]);
}

#[tokio::test]
async fn a_bot_without_its_intents_stops_and_says_where_to_get_them() {
    let qq = Qq::default();
    qq.controls().close_codes = [4014].into();
    let mut world = World::on(qq).await;
    world.launch();
    assert!(world.logs("stopped").await.contains("switch them on at q.qq.com"));
}

#[tokio::test]
async fn a_revoked_token_is_replaced_for_a_send_and_for_the_gateway() {
    let qq = Qq::default();
    let world = World::started(qq.clone()).await;
    qq.controls().token_generation += 1;
    world.ask("Q1").await;
    world.all_sent().await;
    qq.controls().token_generation += 1;
    world.service().cut();
    world.logs("code 4004").await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn an_address_that_is_not_on_the_allowlist_is_named_in_the_log_and_by_doctor() {
    let qq = Qq::default();
    qq.controls().is_address_unlisted = true;
    let mut world = World::on(qq.clone()).await;
    Report::of(&world, &[]).await.has("qqbot", "failure", &["refuses calls from this machine"]);
    world.launch();
    world.logs("IP allowlist").await;
    qq.controls().is_address_unlisted = false;
    world.ask("Q1").await;
}

#[tokio::test]
async fn the_token_goes_to_no_gateway_and_no_file_host_outside_qq() {
    let qq = Qq::default();
    let mut world = World::on(qq.clone()).await;
    // The same service on another port is another host.
    let elsewhere = serve(|origin| world.fake().routes(world.service().clone(), origin)).await;
    qq.controls().gateway_url = Some(format!("{}/websocket", elsewhere.replacen("http", "ws", 1)));
    world.launch();
    world.logs("leads away from QQ").await;
    assert_eq!(world.service().read(|state| state.connections_opened), 0);

    qq.controls().gateway_url = None;
    world.ask(with_file("Q1".into(), Media::File, "a.txt", b"a")).await;
    qq.controls().file_origin = Some(elsewhere);
    world.ask(with_file("Q2".into(), Media::File, "b.txt", b"b")).await;
    assert_eq!(qq.controls().authorized_downloads, [true, false]);
}
