//! Agents come, change and go while the gateway runs.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{MULTIPLEX, World};

use super::two_agents;

#[tokio::test]
async fn an_agent_and_its_bots_come_and_go_while_another_answers() {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", MULTIPLEX);
    world.start().await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;

    let mut work = world.profile("work").await;
    world.logs("agent=work").await;
    work.add(Feishu::default()).await.ask("Q2").await;
    work.add(Telegram::default()).await.ask("Q3").await;
    work.platform().ask("Q4").await;
    assert!(work.model.last("Q4").transcript().contains("A2"));

    std::fs::rename(&work.home, world.workdir().join("gone")).unwrap();
    world.logs("the profile work is no longer served").await;
    work.platform().service.until("its bot to leave", |state| state.open_connections.is_empty().then_some(())).await;
    world.model.release();
    world.shows("owner", "A1").await;
    assert_eq!((world.model.calls("Q1").len(), world.service().read(|state| state.connections_opened)), (1, 1));
}

#[tokio::test]
async fn only_the_listed_profiles_are_served_and_none_until_that_is_switched_on() {
    let mut world = World::on(Telegram::default()).await;
    let listed = world.profile_on("listed", Telegram::default()).await;
    let other = world.profile_on("other", Telegram::default()).await;
    world.start().await;
    listed.platform().say("Q1");
    other.platform().say("Q2");
    world.ask("Q3").await;

    world.write("config.yaml", format!("{MULTIPLEX}multiplex_profile_allowlist: []"));
    world.logs("the changed settings are in force").await;
    world.ask("Q4").await;
    assert!(!world.log().contains("agent=listed"));
    world.write("config.yaml", format!("{MULTIPLEX}multiplex_profile_allowlist: [Listed]"));
    listed.platform().shows("owner", "A1").await;
    assert!(!world.log().contains("agent=other"));
}

#[tokio::test]
async fn a_served_profile_cannot_start_a_gateway_of_its_own() {
    let (world, work) = two_agents().await;
    let refused = world.run(&["-p", "work", "gateway", "run"]).await;
    assert!(refused.code != 0 && refused.stderr.contains("the default profile's gateway serves work"));
    assert!(world.cli(&["-p", "work", "chat", "-q", "Q1"]).await.contains("A1"));
    world.cli(&["-p", "work", "send", "--to", &work.platform().target("team"), "hello"]).await;
    assert_eq!((work.platform().text("team"), world.text("team")), ("hello".into(), String::new()));
}

#[tokio::test]
async fn a_further_agents_restart_leaves_the_other_agents_connected() {
    let (world, work) = two_agents().await;
    work.platform().tell("/restart", "Restarting").await;
    world.logs_times("telegram: connected", 3).await;
    work.platform().ask("Q1").await;
    assert!(!world.log().contains("restarting"));
    assert_eq!(world.log().matches("telegram: connected").count(), 3);
}

#[tokio::test]
async fn a_broken_edit_keeps_a_further_agent_running_and_tells_its_own_owner() {
    let (world, work) = two_agents().await;
    work.platform().ask("Q1").await;
    world.ask("Q2").await;
    work.write("config.yaml", "compression: {threshold: 7}");
    work.platform().shows("owner", "threshold").await;
    work.platform().ask("Q3").await;
    assert!(!world.text("owner").contains("threshold"));
}

#[tokio::test]
async fn every_agents_turn_is_answered_once_after_a_kill() {
    let (mut world, work) = two_agents().await;
    for (model, platform) in [(&world.model, world.platform()), (&work.model, work.platform())] {
        model.hold("Q1");
        platform.say("Q1");
        model.asked("Q1").await;
    }
    world.kill().await;
    work.platform().service.cut();
    world.start().await;
    for (model, platform) in [(&world.model, world.platform()), (&work.model, work.platform())] {
        model.release();
        platform.ask("Q2").await;
        assert_eq!(platform.answers("owner"), [1, 2]);
    }
}
