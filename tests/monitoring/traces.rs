//! "Why did it not answer me?" takes one command, which shows nobody what is not theirs.

use hermes_discord_fake::Discord;
use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct, mention,
    model::Reply,
    service::{Fault, IncomingMessage},
};
use serde_json::{Value, json};

async fn outcomes(world: &World) -> Vec<String> {
    let traces = world.json(&["trace"]).await;
    traces.as_array().unwrap().iter().map(|trace| trace["outcome"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_trace_shows_every_step_of_a_message() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", "memory: {provider: holographic}");
    world.cli(&["memory", "add", "Likes tea"]).await;
    world.cli(&["memory", "add", "--to", "facts", "The walrus is called Boris"]).await;
    world.model.use_tools([("Q1", "skill_view", json!({"name": "translate"}))]);
    world.start().await;
    world.ask("walrus Q1").await;
    // Outgoing messages leave in order, so once the next one shows, the first is recorded as delivered.
    world.tell("/whoami", "Role: owner").await;

    let trace = &world.json(&["trace", "WALRUS"]).await[0];
    assert_eq!([&trace["outcome"], &trace["words"], &trace["skills"][0]], ["answered", "walrus Q1", "translate"]);
    assert_eq!(trace["memory"], json!({"notes": true, "facts": [2]}), "the note is a fact too, and the first");
    let calls = trace["model_calls"].as_array().unwrap();
    assert!(calls.len() == 2 && calls.iter().all(|call| call["input"].as_u64() > Some(0)), "{trace:#}");
    assert_eq!([&trace["tool_calls"][0]["tool"], &trace["tool_calls"][0]["outcome"]], ["skill_view", "done"]);
    assert_eq!(trace["deliveries"][0]["state"], "delivered");

    let shown = world.cli(&["trace", trace["session"].as_str().unwrap()]).await;
    assert_eq!(shown, world.cli(&["trace", &format!("#{}", trace["id"])]).await);
    let in_chat = world.tell("/trace", "accepted").await.text;
    for step in ["in the queue", "recalled the facts", "model test-model", "translate", "answered", "delivered to"] {
        assert!(shown.contains(step) && in_chat.replace('\\', "").contains(step), "{step}\n{shown}\n{in_chat}");
    }
    assert!(world.run(&["trace", "otter"]).await.stderr.contains("no trace fits `otter`"));
}

#[tokio::test]
async fn a_message_that_was_not_accepted_has_its_reason_and_none_of_its_words() {
    let world = World::started_with(Discord::default(), "members: {messages_per_minute: 1}").await;
    let first = world.say(direct("member", "Q1"));
    world.shows("member", "A1").await;
    world.tell(direct("member", "walrus"), "faster").await;
    world.service().redeliver(&first);
    world.say(IncomingMessage { mention: false, ..mention("owner", "walrus") });
    world.say(mention("robot", "walrus"));
    (0..30).for_each(|_| drop(world.say(direct("stranger", "walrus"))));
    world.tell("/whoami", "Role: owner").await;

    assert_eq!(outcomes(&world).await, ["answered", "too-fast", "repeat", "no-mention", "bot", "stranger", "command"]);
    let stranger = world.user_id("stranger");
    let shown = world.cli(&["trace", &stranger]).await;
    assert!(shown.contains("not let in ×30") && shown.contains(&format!("send /allow discord:{stranger}")));
    assert!(!world.database_contains("walrus"));
    world.tell(mention("owner", "/trace"), "was not mentioned").await;
}

#[tokio::test]
async fn a_trace_tells_waiting_merging_stopping_failing_and_not_arriving_apart() {
    let world = World::started(Feishu::default()).await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    world.say("Q2");
    world.say("Q3");
    world.tell("/trace", "waiting in the queue").await;
    assert_eq!(outcomes(&world).await, ["running", "queued", "queued", "command"]);
    world.model.release();
    world.shows("owner", "A3").await;

    world.model.hold("Q4");
    world.say("Q4");
    world.model.asked("Q4").await;
    world.tell("/stop", "Stopped").await;
    world.model.replies([Reply::Status(400, "the moon is wrong".into())]);
    world.tell(direct("member", "Q5"), "could not answer").await;
    world.fail_sends([Some(Fault::Forbidden)]);
    world.say("Q6");
    world.logs("could not deliver").await;

    let expected = ["answered", "answered", "merged", "command", "stopped", "command", "failed", "answered"];
    assert_eq!(outcomes(&world).await, expected);
    assert!(world.cli(&["trace", "Q5"]).await.contains("the moon is wrong"));
    assert!(!world.tell(direct("member", "/trace"), "failed").await.text.contains("moon"));
    assert!(world.cli(&["trace"]).await.contains("answered, but not delivered"));
}

#[tokio::test]
async fn a_member_traces_only_their_own_and_a_group_sees_nothing_of_direct_chats() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q", "session_search", json!({"query": "narwhal"}))]);
    for incoming in [direct("owner", "walrus Q1"), direct("member", "otter Q2"), mention("owner", "seal Q3")] {
        world.ask(incoming).await;
    }
    for incoming in [
        direct("member", "/trace 1"),
        direct("member", "/trace 3"),
        mention("owner", "/trace 1"),
        mention("member", "/trace 2"),
    ] {
        world.tell(incoming, "no such message").await;
    }
    let own = world.tell(direct("member", "/trace list"), "otter").await.text;
    assert!(!own.contains("walrus") && !own.contains("seal"));
    world.tell(mention("owner", "/trace list"), "seal").await;
    world.tell(mention("owner", "/trace 3"), "accepted").await;
    assert!(["walrus", "otter", "narwhal"].iter().all(|word| !world.text("team").contains(word)));

    let others = world.tell("/trace 2", "answered").await.text;
    assert!(!others.contains("otter") && !others.contains("narwhal"), "{others}");
    world.tell("/trace 1", "narwhal").await;
}

#[tokio::test]
async fn a_jobs_run_is_traced_to_its_delivery() {
    let world = World::started(Telegram::default()).await;
    world.job("news", "every 9h", "Q1", &[]).await;
    world.cli(&["cron", "run", "news"]).await;
    let trace = &world.json(&["trace", "news"]).await[0];
    assert_eq!([&trace["outcome"], &trace["deliveries"][0]["state"]], ["answered", "delivered"]);
    assert_eq!(trace["model_calls"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_trace_loses_its_words_with_their_session() {
    let world = World::empty().await;
    world.cli(&["chat", "-q", "walrus Q1"]).await;
    let session = world.json(&["trace", "last"]).await[0]["session"].as_str().unwrap().to_owned();
    world.cli(&["sessions", "delete", &session, "-y"]).await;
    world.cli(&["chat", "-q", "otter Q2"]).await;
    let traces = world.json(&["trace"]).await;
    assert_eq!([&traces[0]["words"], &traces[1]["words"]], [&Value::Null, &json!("otter Q2")]);
}

#[tokio::test]
async fn old_traces_expire() {
    let mut world = World::on(Telegram::default()).await;
    world.lift_rate_limits();
    world.set_clock("2027-03-01T08:00+08:00");
    world.start().await;
    world.say(direct("stranger", "hello"));
    world.ask("Q1").await;
    world.set_clock("2027-04-01T08:00+08:00");
    // Old ones are cleared out after every 512 new ones, as well as each hour.
    (0..512).for_each(|_| drop(world.say("/answer")));
    world.ask("Q2").await;
    assert_eq!(world.run(&["trace", "Q1"]).await.code, 1);
    assert_eq!(world.run(&["trace", &world.user_id("stranger")]).await.code, 1);
    assert_eq!(world.json(&["trace", "Q2"]).await[0]["outcome"], "answered");
}
