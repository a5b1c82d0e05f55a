//! Edits to the settings apply while the gateway runs, and a broken one changes nothing.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, is_alive, process_in};
use serde_json::json;

const APPLIED: &str = "the changed settings are in force";

#[tokio::test]
async fn an_allowlist_lets_in_and_shuts_out_without_a_restart() {
    let world = World::started(Telegram::default()).await;
    let [owner, stranger] = ["owner", "stranger"].map(|name| world.user_id(name));
    world.ask(direct("member", "Q1")).await;
    world.write(".env", format!("TELEGRAM_ALLOWED_USERS={owner},{stranger}\n"));
    world.logs(APPLIED).await;
    world.say(direct("member", "Q2"));
    world.ask(direct("stranger", "Q3")).await;
    world.logs("refused member").await;
    assert!(world.model.calls("Q2").is_empty() && world.log().matches("telegram: connected").count() == 1);
}

#[tokio::test]
async fn a_reload_gives_a_member_no_fresh_allowance() {
    let world = World::started_with(Telegram::default(), "members: {messages_per_minute: 1}").await;
    world.ask(direct("member", "Q1")).await;
    world.tell("/sethome", "now the home chat").await;
    world.logs(APPLIED).await;
    world.tell(direct("member", "Q2"), "faster than I may answer").await;
}

#[tokio::test]
async fn a_broken_edit_keeps_the_last_good_rules_and_the_next_good_one_applies() {
    let world = World::started_with(Telegram::default(), "approvals: {deny: ['touch *']}").await;
    world.model.use_tools([("Q", "terminal", json!({"command": "touch made"}))]);
    let edits =
        ["approvals:\n deny: []\n  mode: x: y", "compression: {threshold: 7}", "agent: {system_prompt: [be, brief]}"];
    for (times, broken) in (1..).zip(edits) {
        world.write("config.yaml", broken);
        world.logs_times("keeping the last good settings", times).await;
        world.ask(format!("Q{times}").as_str()).await;
    }
    assert!(world.log().contains("line 3") && !world.workdir().join("made").exists());

    world.write("config.yaml", "model: another-model");
    world.logs(APPLIED).await;
    world.ask("Q4").await;
    assert!(world.workdir().join("made").exists() && world.model.last("Q4").json["model"] == "another-model");
}

#[tokio::test]
async fn a_running_turn_and_a_background_command_outlive_a_change_and_obey_it() {
    let world = World::started(Telegram::default()).await;
    world.model.use_tools([
        ("Q1", "terminal", json!({"command": "echo $$ > pid; sleep 600", "background": true})),
        ("Q2", "terminal", json!({"command": "touch made"})),
        ("Q3", "process", json!({"action": "list"})),
    ]);
    world.ask("Q1").await;
    let process = process_in(&world.workdir().join("pid")).await;
    world.model.hold("Q2");
    world.say("Q2");
    world.model.asked("Q2").await;
    world.write("config.yaml", "approvals: {deny: ['touch *']}");
    world.logs(APPLIED).await;
    world.model.release();
    world.shows("owner", "A2").await;
    world.ask("Q3").await;
    assert!(
        !world.workdir().join("made").exists() && is_alive(process) && world.model.result("Q3").contains("sleep 600")
    );
}

#[tokio::test]
async fn a_changed_soul_speaks_in_the_same_conversation() {
    let world = World::started(Telegram::default()).await;
    for (turn, soul) in [("Q1", "你是九天。\nBe brief."), ("Q2", "你是九天。")] {
        world.write("SOUL.md", soul);
        world.ask(turn).await;
    }
    let last = world.model.last("Q2");
    assert!(
        last.system().starts_with("你是九天。")
            && !last.system().contains("Be brief.")
            && last.transcript().contains("A1")
    );
}
