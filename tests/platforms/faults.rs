//! A full disk or a clock that jumps loses and doubles no message.

use std::fs;

use hermes_test_world::{
    World, run_host_tool,
    service::{Fault, Feature},
};

use crate::{reply_window::shows_at_last, runner::promises};

promises! {
    a_message_that_cannot_be_stored_is_not_acknowledged_and_is_answered_later()
    chats_go_on_while_the_systems_clock_jumps_a_year_each_way()
}

async fn a_message_that_cannot_be_stored_is_not_acknowledged_and_is_answered_later(mut world: World) {
    world.use_sqlite();
    world.start().await;
    world.ask("Q1").await;
    world.service().until("the acknowledgement", |state| state.unacknowledged.is_empty().then_some(())).await;
    world.limit_files("0");
    world.say("Q2");
    // Matrix's library has a store of its own, which fails first.
    world
        .logs(if world.fake().name() == "matrix" { "matrix: not connected" } else { "waiting for the database" })
        .await;
    if world.fake().has(Feature::Acknowledgements) {
        assert_eq!(world.service().read(|state| state.unacknowledged.len()), 1);
    }
    assert!(world.model.calls("Q2").is_empty());

    world.limit_files("unlimited");
    world.shows("owner", "A2").await;
    world.ask("Q3").await;
    assert_eq!(world.answers("owner"), [1, 2, 3]);
}

/// libfaketime shifts the wall clock of this one process, for the adapters and their libraries too.
async fn chats_go_on_while_the_systems_clock_jumps_a_year_each_way(mut world: World) {
    run_host_tool(&["faketime", "-m", "-f", "+0", "true"]);
    let library = std::process::Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).output();
    let (file, temporary) = (world.workdir().join("shift"), world.workdir().join("shift.new"));
    let shift = |by: &str| fs::write(&temporary, by).and_then(|()| fs::rename(&temporary, &file)).unwrap();
    shift("+0");
    world.set("LD_PRELOAD", String::from_utf8(library.unwrap().stdout).unwrap().trim());
    world.set("FAKETIME_TIMESTAMP_FILE", file.display());
    for switch in ["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "FAKETIME_DISABLE_SHM"] {
        world.set(switch, 1);
    }
    world.start().await;

    // Each jump comes in the middle of a turn, whose answer then has to be tried twice.
    let mut incoming = Vec::new();
    for (number, by) in (1..).zip(["+365d", "-365d", "+0"]) {
        let marker = format!("Q{number}");
        world.model.hold(&marker);
        incoming.push(world.say(marker.as_str()));
        world.model.asked(&marker).await;
        shift(by);
        world.fail_sends([Some(Fault::ServerError)]);
        world.model.release();
        shows_at_last(&world, &format!("A{number}")).await;
        incoming.iter().for_each(|incoming| world.service().redeliver(incoming));
    }
    world.ask("Q4").await;
    assert_eq!(world.answers("owner"), [1, 2, 3, 4]);
    let year = |marker| {
        let user_message = world.model.last(marker).user_message();
        user_message.split(|c: char| !c.is_ascii_digit()).find(|it| it.len() == 4).unwrap().parse::<i32>().unwrap()
    };
    assert!(year("Q2") > year("Q3"), "the program saw the jumps");
}
