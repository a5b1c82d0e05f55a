//! Which chats and senders the bot answers, and the settings that hold in one chat.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct, mention,
    model::{Reply, markers},
    service::IncomingMessage,
};
use serde_json::json;

#[tokio::test]
async fn a_chat_has_its_own_chat_rules_persona_model_and_tools() {
    let mut world = World::on(Telegram::default()).await;
    let own = "{require_mention: false, shared_session: true, persona: 你是值班员, model: small, toolsets: [web]}";
    let ops = world.chat_id("ops");
    world.write(
        "config.yaml",
        format!("chats:\n  {}: {own}\ntelegram:\n  channel_prompts:\n    {ops}: Be terse.\n", world.target("team")),
    );
    world.write("SOUL.md", "the usual soul");
    world.set("GATEWAY_OWNERS", ["owner", "member"].map(|user| format!("telegram:{}", world.user_id(user))).join(","));
    world.model.use_tools([("Q2", "terminal", json!({"command": "touch made"}))]);
    world.start().await;
    world.ask(IncomingMessage { mention: false, ..mention("owner", "Q1") }).await;
    world.ask(mention("member", "Q2")).await;
    let call = world.model.last("Q2");
    assert!(
        call.system().starts_with("你是值班员")
            && !call.system().contains("usual soul")
            && call.transcript().contains("Q1")
    );
    assert_eq!((call.tools(), &call.json["model"]), (vec!["web_extract", "web_search"], &json!("small")));
    assert!(!world.workdir().join("made").exists());

    world.say(IncomingMessage { group: Some("ops"), ..direct("owner", "Q3") });
    world.ask(IncomingMessage { group: Some("ops"), ..mention("owner", "Q4") }).await;
    let call = world.model.last("Q4");
    assert!(
        call.system().contains("usual soul")
            && call.system().contains("Be terse.")
            && call.tools().contains(&"terminal")
    );
    assert_eq!((world.answers("ops"), &call.json["model"]), (vec![4], &json!("test-model")));
}

#[tokio::test]
async fn a_chat_whose_model_cannot_be_had_starts_nothing() {
    let world = World::on(Telegram::default()).await;
    world.write("config.yaml", "chats:\n  telegram:1: {provider: deepseek}\n");
    let start = world.run(&["gateway"]).await;
    assert!(
        start.code == 1 && start.stderr.contains("telegram:1") && start.stderr.contains("DEEPSEEK_API_KEY"),
        "{}",
        start.stderr
    );
}

#[tokio::test]
async fn an_open_group_makes_its_people_members_there_and_nowhere_else() {
    let mut world = World::started(Telegram::default()).await;
    world.tell(mention("member", "/open"), "Only an owner").await;
    world.tell(mention("owner", "/open"), "Everybody in this group").await;
    world.restart().await;
    world.model.use_tools([("Q1", "todo", json!({}))]);
    world.say(direct("stranger", "Q8"));
    world.say(IncomingMessage { group: Some("ops"), ..mention("stranger", "Q8") });
    world.ask(mention("stranger", "Q1")).await;
    assert!(!world.model.result("Q1").starts_with("Error") && !world.model.last("Q1").tools().contains(&"terminal"));

    world.tell(mention("owner", "/open"), "Only people who are let in").await;
    world.say(mention("stranger", "Q8"));
    world.ask(mention("owner", "Q2")).await;
    assert!(world.model.calls("Q8").is_empty());
}

#[tokio::test]
async fn groups_can_be_switched_off_or_limited_to_a_list() {
    for (variable, value) in [("FEISHU_GROUP_POLICY", "disabled"), ("FEISHU_ALLOWED_CHATS", "oc_elsewhere")] {
        let mut world = World::on(Feishu::default()).await;
        world.set(variable, value);
        world.start().await;
        world.say(mention("owner", "Q1"));
        world.ask("Q2").await;
        assert!(world.model.calls("Q1").is_empty());
    }
}

#[tokio::test]
async fn a_misspelt_allowlist_for_one_chat_is_not_taken_in_silence() {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", format!("chats:\n  {}: {{allowd_users: []}}\n", world.target("team")));
    world.start().await;
    assert!(world.logs("protects nothing").await.contains("allowed_users"));
}

#[tokio::test]
async fn an_allowed_bot_gets_a_few_turns_until_a_person_speaks_and_no_notices() {
    let mut world = World::on(Feishu::default()).await;
    world.set("GATEWAY_ALLOW_ALL_USERS", "true");
    world.set("FEISHU_ALLOW_BOTS", "mentions");
    world.start().await;
    world.model.script(|call| {
        if call.user_message().contains("Q1") { Reply::Status(400, "no".into()) } else { Reply::echo(call) }
    });
    world.say(mention("robot", "Q1"));
    world.logs("no answer").await;
    for number in 2..=5 {
        world.ask(mention("robot", &format!("Q{number}"))).await;
    }
    world.say(mention("robot", "Q6"));
    world.ask(mention("member", "Q7")).await;
    world.ask(mention("robot", "Q8")).await;
    assert_eq!(markers('A', &world.text("team")), [2, 3, 4, 5, 7, 8]);
    assert_eq!(world.sent_to("team").len(), 6);
}
