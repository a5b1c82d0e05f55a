//! What the client is shown of the chats, and what it can do there.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct, in_thread,
    model::{KEY, Model},
};
use serde_json::{Value, json};

use super::client::{Client, each};

/// The words of all that a server with these flags shows, as events and as conversations.
async fn shown(world: &World, flags: &[&str]) -> Vec<String> {
    let mut client = Client::start(world, flags).await;
    let events = client.call("events_poll", json!({"after_cursor": 1})).await;
    let listed = client.call("conversations_list", json!({})).await;
    let mut read = Vec::new();
    for key in each(&listed["conversations"], "session_key").into_iter().rev() {
        let messages = client.call("messages_read", json!({"session_key": key})).await;
        read.extend(each(&messages["messages"], "content").into_iter().map(String::from));
    }
    assert_eq!(each(&events["events"], "content"), read);
    read
}

#[tokio::test]
async fn groups_and_members_chats_are_shown_only_if_they_are_included() {
    let world = World::started(Telegram::default()).await;
    world.ask("Q1").await;
    world.ask(in_thread("owner", "Q2")).await;
    world.ask(direct("member", "Q3")).await;

    assert_eq!(shown(&world, &[]).await, ["Q1", "A1"]);
    assert_eq!(shown(&world, &["--include", "members"]).await, ["Q1", "A1", "Q3", "A3"]);
    assert_eq!(shown(&world, &["--include", "groups,members"]).await.len(), 6);

    let mut with_groups = Client::start(&world, &["--include", "groups"]).await;
    let listed = with_groups.call("conversations_list", json!({"platform": "Telegram"})).await;
    assert_eq!(each(&listed["conversations"], "chat_type"), ["group", "dm"]);
    let [group, own] = [0, 1].map(|index| listed["conversations"][index]["session_key"].clone());
    let details = with_groups.call("conversation_get", json!({"session_key": group})).await;
    assert!(details["chat_id"] == world.chat_id("team") && details["thread_id"].is_string(), "{details}");
    let of_group = with_groups.call("messages_read", json!({"session_key": group})).await["messages"][0]["id"].clone();

    let mut client = Client::start(&world, &[]).await;
    assert!(client.error("messages_read", json!({"session_key": group})).await.contains("no such conversation"));
    let by_another_key = json!({"session_key": own, "message_id": of_group});
    assert!(client.error("attachments_fetch", by_another_key).await.contains("no such message"));
}

#[tokio::test]
async fn nothing_private_is_shown_and_its_approval_can_only_be_denied() {
    let (mut world, office) = (World::on(Telegram::default()).await, Model::start().await);
    let provider = format!("{{base_url: '{}/v1', api_key: {KEY}, default_model: private}}", office.origin);
    let config = format!("providers: {{office: {provider}}}\n");
    world.write("config.yaml", &config);
    world.start().await;
    let mut client = Client::start(&world, &["--include", "groups,members"]).await;
    world.ask(direct("member", "Q1")).await;
    world.tell("/model private --provider office", "private, from office").await;
    office.use_tools([("Q2", "terminal", json!({"command": "rm -rf walrus"}))]);
    world.tell("Q2 walrus", "rm -rf").await;
    assert_eq!(each(&client.call("events_poll", json!({})).await["events"], "content"), ["Q1", "A1"]);

    let open = client.call("permissions_list_open", json!({})).await;
    assert!(open["count"] == 1 && !open.to_string().contains("walrus"), "{open}");
    let answer = |decision: &str| json!({"id": open["approvals"][0]["id"], "decision": decision});
    assert!(client.error("permissions_respond", answer("allow-once")).await.contains("only deny"));
    client.call("permissions_respond", answer("deny")).await;
    world.shows("owner", "A2").await;
    assert!(office.result("Q2").contains("denied"));

    world.write("config.yaml", format!("{config}chats: {{'{}': {{provider: office}}}}", world.target("member")));
    assert_eq!(client.call("conversations_list", json!({})).await["count"], 0);
    assert_eq!(client.call("events_poll", json!({})).await["events"], json!([]));
}

#[tokio::test]
async fn a_wait_sees_the_gateways_writes_and_its_cursor_outlasts_the_server() {
    let world = World::started(Telegram::default()).await;
    world.model.use_tools([("Q3", "terminal", json!({"command": "rm -rf data"}))]);
    world.ask("Q1").await;
    let mut client = Client::start(&world, &[]).await;
    assert_eq!(client.call("events_wait", json!({"timeout_ms": 0})).await["reason"], "timeout");
    let waiting = client.begin("events_wait", json!({})).await;
    world.ask("Q2").await;
    let event = client.result(waiting).await["event"].clone();
    assert_eq!(event["content"], "Q2");
    client.close().await;

    world.model.hold("Q3");
    world.say("Q3");
    world.model.asked("Q3").await;
    let mut client = Client::start(&world, &[]).await;
    let missed = client.call("events_poll", json!({"after_cursor": event["cursor"]})).await;
    assert_eq!(each(&missed["events"], "content"), ["A2", "Q3"]);

    let waiting = client.begin("events_wait", json!({"after_cursor": missed["next_cursor"]})).await;
    world.model.release();
    assert_eq!(client.result(waiting).await["open_approvals"], 1);

    let id = client.call("permissions_list_open", json!({})).await["approvals"][0]["id"].clone();
    let always = json!({"id": id, "decision": "allow-always"});
    assert_eq!(client.call("permissions_respond", always.clone()).await["resolved"], true);
    let next = client.call("events_wait", json!({"after_cursor": missed["next_cursor"]})).await;
    assert_eq!(next["event"]["content"], "A3");
    assert!(world.read("config.yaml").contains("deletes-folders"));
    assert!(client.error("permissions_respond", always).await.contains("is not waiting"));
}

#[tokio::test]
async fn it_reads_and_sends_without_a_gateway_or_a_model() {
    let mut world = World::started(Telegram::default()).await;
    world.ask("Q1").await;
    world.stop().await;
    world.write("config.yaml", "model: {provider: deepseek}");
    let mut client = Client::start(&world, &[]).await;

    assert_eq!(client.call("conversations_list", json!({})).await["count"], 1);
    for text in ["第一", "第二"] {
        let sent = client.call("messages_send", json!({"target": world.target("owner"), "message": text})).await;
        assert_eq!(sent["success"], true, "{sent}");
        world.shows("owner", text).await;
    }
    assert!(client.error("ask", json!({"message": "Q2"})).await.contains("DEEPSEEK_API_KEY"));
    client.close().await;
}

#[tokio::test]
async fn bad_input_is_told_its_cause_and_the_server_goes_on() {
    let world = World::on(Telegram::default()).await;
    let mut client = Client::start(&world, &[]).await;
    for (tool, arguments, cause) in [
        ("messages_read", json!({}), "wrong arguments: missing field `session_key`"),
        ("conversations_list", json!({"limit": "many"}), "limit"),
        ("conversation_get", json!({"session_key": "a\0'--"}), "no such conversation"),
        ("messages_send", json!({"target": "pigeon:1", "message": "hi"}), "pigeon"),
        ("messages_send", json!({"target": "telegram", "message": "长".repeat(100_001)}), "100000 characters"),
        ("permissions_respond", json!({"id": 1, "decision": "yes"}), "allow-once"),
        ("ask", json!({"message": " "}), "`message`"),
        ("ask", json!({"run_id": "1"}), "no such run"),
        ("ask", json!({"message": "Q1", "conversation": "20250101_000000_deadbeef"}), "that session_id"),
    ] {
        let error = client.error(tool, arguments).await;
        assert!(error.contains(cause), "{tool}: {error}");
    }
    for (tool, arguments, code) in
        [("fly", json!({}), -32602), ("ask", json!({"message": "a".repeat(5 << 20)}), -32600)]
    {
        let id = client.begin(tool, arguments).await;
        assert_eq!(client.response(id).await["error"]["code"], code);
    }
    client.write("not JSON").await;
    let lenient = json!({"after_cursor": i64::MAX, "limit": "5", "session_key": Value::Null});
    assert_eq!(client.call("events_poll", lenient).await["next_cursor"], 1);
    client.close().await;
}
