//! A chat's own allowlist narrows who may use the bot there.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, in_thread, mention, model::Reply, service::IncomingMessage};
use serde_json::json;

const KEPT_OUT: &str = "keeps ou_member out";

fn in_ops(user: &'static str, text: &str) -> IncomingMessage {
    IncomingMessage { group: Some("ops"), ..mention(user, text) }
}

#[tokio::test]
async fn somebody_who_is_not_listed_gets_no_answer_runs_no_command_and_presses_no_button_there() {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", "chats:\n  feishu:oc_team: {allowed_users: [ou_somebody]}\n");
    world.model.use_tools([("Q4", "clarify", json!({"question": "Which?", "choices": ["red", "blue"]}))]);
    world.start().await;
    let question = world.tell(mention("owner", "Q4"), "Which?").await;
    world.say(mention("member", "Q1"));
    world.say(in_thread("member", "Q1"));
    world.say(mention("member", "/whoami"));
    world.say(IncomingMessage { press: Some(question.clone()), ..mention("member", "red") });
    world.logs_times(KEPT_OUT, 4).await;
    world.tell(IncomingMessage { press: Some(question), ..mention("owner", "blue") }, "A4").await;

    world.ask(in_ops("member", "Q2")).await;
    world.ask(direct("member", "Q3")).await;
    assert!(world.model.calls("Q1").is_empty() && !world.text("team").contains("Role:"));
    assert!(world.model.result("Q4").contains("blue") && !world.log().contains("protects nothing"));
    assert!(!world.text("owner").contains("/allow"));
    assert!(world.cli(&["trace"]).await.contains("this chat is not served"));
}

#[tokio::test]
async fn a_list_lets_nobody_in_by_itself_but_picks_among_the_people_of_an_open_group() {
    let config = "chats:\n  feishu:oc_team: {allowed_users: ['feishu:ou_stranger']}\n";
    let world = World::started_with(Feishu::default(), config).await;
    world.say(mention("stranger", "Q1"));
    world.logs("refused").await;
    world.tell(mention("owner", "/open"), "Everybody in this group").await;
    world.say(mention("member", "Q1"));
    world.logs(KEPT_OUT).await;
    world.ask(mention("stranger", "Q2")).await;
    assert!(world.model.calls("Q1").is_empty());
}

#[tokio::test]
async fn each_way_to_write_a_list_keeps_a_member_out_of_its_group_alone() {
    for config in [
        "chats: {'feishu:oc_team': {allowed_users: []}}",
        "chats:\n  feishu:oc_team:\n    allowed_users:\n",
        "chats: {'Feishu:oc_team': {allowed_users: [ou_other]}, 'feishu:oc_team': {allowed_users: '*'}}",
        "chats: {'feishu:oc_team': {blocked_users: ou_member}}",
        "platforms: {feishu: {extra: {group_rules: {oc_team: {policy: allowlist, allowlist: [ou_other]}}}}}",
        "feishu: {group_rules: {oc_team: {policy: blacklist, blacklist: [ou_member]}}}",
        "feishu: {group_rules: {oc_team: {policy: alowlist}, oc_ops: {policy: allowlist, allowlist: [ou_member]}}}",
        "feishu: {default_group_policy: admin_only, group_rules: {oc_ops: {policy: open}}}",
        "gateway: {platforms: {feishu: {extra: {groups: {'*': {allow_from: [ou_other]}, OC_OPS: {allow_from: []}}}}}}",
    ] {
        let world = World::started_with(Feishu::default(), config).await;
        world.say(mention("member", "Q1"));
        world.logs(KEPT_OUT).await;
        world.ask(mention("owner", "Q2")).await;
        world.ask(in_ops("member", "Q3")).await;
        world.ask(direct("member", "Q4")).await;
        assert!(world.model.calls("Q1").is_empty() && !world.log().contains("no effect"), "{config}");
    }
}

#[tokio::test]
async fn a_rule_can_close_a_group_to_owners_too_or_lift_the_need_for_a_mention() {
    let config = "feishu: {group_rules: {oc_team: {policy: disabled}, oc_ops: {require_mention: false}}}";
    let world = World::started_with(Feishu::default(), config).await;
    world.say(mention("owner", "Q1"));
    world.logs("keeps ou_owner out").await;
    world.ask(IncomingMessage { mention: false, ..in_ops("member", "Q2") }).await;
    assert!(world.model.calls("Q1").is_empty());
}

#[tokio::test]
async fn a_list_that_cannot_be_read_starts_nothing() {
    let world = World::on(Telegram::default()).await;
    for (config, cause) in [
        ("chats: {'telegram:1': {allowed_users: {ann: true}}}", "chats.telegram:1.allowed_users"),
        ("chats: {'telegarm:1': {allowed_users: [2]}}", "starts with no platform's name"),
        ("telegram: {group_rules: {'1': closed}}", "telegram.group_rules.1"),
    ] {
        world.write("config.yaml", config);
        let start = world.run(&["gateway"]).await;
        assert!(start.code == 1 && start.stderr.contains(cause), "{}", start.stderr);
    }
}

#[tokio::test]
async fn a_new_list_holds_for_a_running_turn_and_what_waits_and_an_emptied_file_does_not_lift_it() {
    let mut world = World::on(Feishu::default()).await;
    world.model.hold("Q1");
    world.model.replies([Reply::Tools(vec![("todo", json!({}))])]);
    world.start().await;
    world.say(mention("member", "Q1"));
    world.model.asked("Q1").await;
    world.say(mention("member", "Q2"));
    world.logs_times("received from", 2).await;
    world.write("config.yaml", "chats: {'feishu:oc_team': {allowed_users: []}}");
    world.logs("the changed settings are in force").await;
    world.model.release();
    world.logs("no longer let in").await;
    assert!(world.model.calls("Q2").is_empty());

    world.write("config.yaml", "");
    world.logs("keeping the last good settings").await;
    world.say(mention("member", "Q3"));
    world.logs(KEPT_OUT).await;
}
