//! `hermes doctor` passes a sound bot, and names a wrong secret.

use hermes_test_world::{World, doctor::Report};

use crate::runner::promises;

promises! {
    a_working_bot_passes_and_its_gateway_is_not_disturbed()
    a_wrong_secret_fails_and_is_not_shown()
}

async fn a_working_bot_passes_and_its_gateway_is_not_disturbed(mut world: World) {
    let (name, displaces) = (world.fake().name(), world.entry().check_disconnects_gateway);
    let report = Report::of(&world, &[]).await;
    ["settings", "database", "model", "access", "outbox", name].into_iter().for_each(|check| report.passes(check));
    report.has("gateway", "warning", &["hermes gateway install"]);
    assert_eq!(
        world.service().read(|state| (state.connections_opened, state.attempts.len())),
        (u64::from(displaces), 0)
    );

    world.start().await;
    world.ask("Q1").await;
    let connections = world.service().read(|state| state.connections_opened);
    let report = Report::of(&world, &[]).await;
    report.passes(name);
    report.has(name, "ok", &["the gateway is connected"]);
    world.ask("Q2").await;
    assert!(!displaces || world.service().read(|state| state.connections_opened) == connections);
    assert!(!world.log().contains("not connected"));
}

async fn a_wrong_secret_fails_and_is_not_shown(mut world: World) {
    let variable = world.fake().secret_variable();
    let wrong = format!("{}0", world.env[variable]);
    world.set(variable, &wrong);
    Report::of(&world, &[]).await.has(world.fake().name(), "failure", &["rejected", variable]);
    let output = world.run(&["doctor"]).await;
    assert!(output.code == 1 && output.stdout.contains(&format!("✗ {}", world.fake().name())));
    assert!(!output.stdout.contains(&wrong) && !output.stderr.contains(&wrong));
}
