//! What a chat sees when a provider is strange, slow or failing.

use serde_json::{Value, json};

use crate::world::{
    World, direct,
    fakes::telegram::Telegram,
    model::{KEY, Reply, chunk},
};

/// A world whose home chat is set, so that no hint comes between the answers.
async fn world() -> World {
    let mut world = World::on(Telegram::default()).await;
    world.set("TELEGRAM_HOME_CHANNEL", world.fake.chat_id("ada"));
    world
}

async fn started() -> World {
    let mut world = world().await;
    world.start().await;
    world
}

/// Leaves a DeepSeek key as the only setting of the model, and points it at the scripted one.
fn use_deepseek(world: &mut World) {
    world.env.retain(|name, _| !name.starts_with("OPENAI_") && name != "HERMES_MODEL");
    world.set("DEEPSEEK_API_KEY", KEY);
    world.set("DEEPSEEK_BASE_URL", format!("{}/v1", world.model.origin));
}

fn text(pieces: &[&str]) -> Reply {
    Reply::deltas(pieces.iter().map(|piece| json!({"content": piece})), "stop")
}

fn fragment(index: Option<u8>, id: &str, name: &str, arguments: &str) -> Value {
    json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]})
}

fn list_jobs() -> Reply {
    Reply::Tools(vec![("cronjob", json!({"action": "list"}))])
}

#[tokio::test]
async fn a_deepseek_key_is_all_that_the_model_needs() {
    let mut world = world().await;
    use_deepseek(&mut world);
    world.start().await;
    world.ask("Q1").await;
    assert_eq!(world.model.last("Q1").0["model"], "deepseek-flash");
}

#[tokio::test]
async fn echo_repeats_the_message_and_asks_no_model() {
    let world = World::empty().await;
    assert_eq!(world.cli(&["chat", "-Q", "--provider", "echo", "-q", "你好"]).await, "你好\n");
    assert!(world.model.calls("").is_empty());
}

#[tokio::test]
async fn each_request_extends_the_one_before() {
    let mut world = started().await;
    world.model.replies([list_jobs()]);
    world.ask("Q1").await;
    world.restart().await;
    world.ask("Q2").await;

    let calls = world.model.calls("");
    assert_eq!(calls.len(), 3);
    for (earlier, later) in calls.iter().zip(&calls[1..]) {
        assert!(later.messages().starts_with(earlier.messages()), "{earlier:#?} {later:#?}");
        assert_eq!(earlier.0["tools"], later.0["tools"]);
    }
}

#[tokio::test]
async fn reasoning_goes_back_to_its_provider_after_a_restart_and_to_no_other() {
    let mut world = world().await;
    let other_provider = world.env.clone();
    use_deepseek(&mut world);
    world.start().await;
    let mut call = fragment(Some(0), "a", "cronjob", r#"{"action":"list"}"#);
    call["tool_calls"][0]["extra_content"] = json!({"google": {"thought_signature": "signed"}});
    let deltas = [json!({"reasoning_content": "my "}), json!({"reasoning_content": "plan"}), call.clone()];
    world.model.replies([Reply::deltas(deltas, "tool_calls")]);
    world.ask("Q1").await;

    world.restart().await;
    world.ask("Q2").await;
    let request = world.model.last("Q2");
    let replies: Vec<_> = request.messages().iter().filter(|message| message["role"] == "assistant").collect();
    assert_eq!(replies.iter().map(|reply| &reply["reasoning_content"]).collect::<Vec<_>>(), ["my plan", " "]);
    assert_eq!(replies[0]["tool_calls"][0]["extra_content"], call["tool_calls"][0]["extra_content"]);

    world.env = other_provider;
    world.restart().await;
    world.ask("Q3").await;
    let request = world.model.last("Q3").0.to_string();
    assert!(request.contains("tool_calls") && !request.contains("reasoning_content") && !request.contains("signed"));
    assert_eq!(world.text("ada"), "A1\nA2\nA3");
}

#[tokio::test]
async fn history_that_lost_a_call_or_a_result_heals() {
    let mut world = started().await;
    let two_calls = Reply::Tools(vec![("cronjob", json!({"action": "list"})); 2]);
    world.model.replies([two_calls, Reply::text("A1"), list_jobs()]);
    world.ask("Q1").await;
    world.ask("Q2").await;
    world.terminate().await;
    world.exit().await;

    let damage = "UPDATE messages SET is_active = 0 WHERE id IN (
        (SELECT min(id) FROM messages WHERE message ->> 'role' = 'tool'),
        (SELECT max(id) FROM messages WHERE message ->> 'calls' IS NOT NULL))";
    assert_eq!(rusqlite::Connection::open(world.home().join("hermes.db")).unwrap().execute(damage, []), Ok(2));

    world.start().await;
    world.ask("Q3").await;
    let request = world.model.last("Q3");
    let roles: Vec<_> = request.messages().iter().map(|message| message["role"].as_str().unwrap()).collect();
    assert_eq!(roles.join(" "), "system user assistant tool tool assistant user assistant user");
}

#[tokio::test]
async fn a_broken_call_runs_nothing_and_the_model_is_told() {
    let world = started().await;
    let whole = r#"{"action":"create","schedule":"1h","prompt":"hello"}"#;
    let cut = whole.trim_end_matches("lo\"}");
    for (name, arguments, reason, complaint) in [
        ("cronjob", cut, "length", "nothing was run"),
        ("cronjob", cut, "tool_calls", "nothing was run"),
        ("", whole, "tool_calls", "no tool named"),
        ("cron job", whole, "tool_calls", "no tool named"),
    ] {
        world.model.replies([Reply::deltas([fragment(Some(0), "a", name, arguments)], reason)]);
        world.tell("Q1", "A1").await;
        let request = world.model.last("Q1");
        assert!(request.tool_result().unwrap().contains(complaint), "{request:#?}");
        let replayed = &request.messages().iter().nth_back(1).unwrap()["tool_calls"][0]["function"];
        assert!(serde_json::from_str::<Value>(replayed["arguments"].as_str().unwrap()).unwrap().is_object());
        assert_ne!(replayed["name"], "");
    }
    assert!(!world.cli(&["cron", "list"]).await.contains("hel"));
}

#[tokio::test]
async fn a_model_that_only_makes_broken_calls_is_stopped() {
    let world = started().await;
    world.model.script(|_| Reply::deltas([fragment(Some(0), "a", "cronjob", "{")], "length"));
    world.tell("Q1", "too many steps").await;
    assert!(world.model.calls("Q1").len() <= 10);
}

#[tokio::test]
async fn each_intended_call_runs_once_in_any_dialect() {
    let world = started().await;
    let dialects = [
        ("indexed", [Some(0), Some(1)], ["a", "b"]),
        ("same-index", [Some(0), Some(0)], ["a", "b"]),
        ("no-index", [None, None], ["a", "b"]),
        ("bare", [None, None], ["", ""]),
    ];
    for (dialect, indexes, ids) in dialects {
        let fragments = (0..2).flat_map(|call| {
            let end = format!(r#""prompt":"p","name":"{dialect}-{call}"}}"#);
            [r#"{"action":"create","schedule":"1h","#, &end].map(|it| fragment(indexes[call], ids[call], "cronjob", it))
        });
        world.model.replies([Reply::deltas(fragments, "stop")]);
        world.tell("Q1", "A1").await;
        let jobs = world.cli(&["cron", "list"]).await;
        assert_eq!([0, 1].map(|call| jobs.matches(&format!("{dialect}-{call}")).count()), [1, 1], "{jobs}");
    }
}

#[tokio::test]
async fn tagged_reasoning_reaches_no_chat_but_code_keeps_its_tags() {
    let world = started().await;
    for pieces in
        [&["<thi", "nk>plan</th", "ink>Hello"][..], &["plan", "</think>Hello"], &["<mm:think>plan</mm:think>Hello"]]
    {
        world.model.replies([text(pieces)]);
        assert_eq!(world.tell("hi", "Hello").await.text, "Hello");
    }
    world.model.replies([text(&["```\n<think>", "kept</think>\n```"])]);
    world.tell("hi", "<think>kept</think>").await;

    world.model.replies([text(&["<think>plan</think>Pushed"])]);
    world.cli(&["cron", "create", "1s", "push"]).await;
    world.shows("ada", "Pushed").await;
    assert!(!world.text("ada").contains("plan"));
}

#[tokio::test]
async fn a_model_that_says_nothing_is_asked_once_more() {
    let world = started().await;
    let only_reasoning = || Reply::deltas([json!({"reasoning_content": "plan"})], "stop");
    world.model.replies([list_jobs(), only_reasoning()]);
    world.ask("Q1").await;

    world.model.replies([list_jobs(), Reply::text(""), only_reasoning()]);
    world.tell("Q2", "gave no answer").await;
    world.ask("Q3").await;
    assert_eq!((world.model.calls("Q2").len(), world.posts("ada").len()), (3, 3));
}

#[tokio::test]
async fn half_an_answer_is_never_passed_off_as_whole() {
    let world = started().await;
    let half = chunk(json!({"content": "Half"}));
    let error = json!({"error": {"code": 502, "message": "upstream gone"}});
    world.model.replies([Reply::Events(vec![half.clone(), error]), Reply::Events(vec![half])]);
    world.ask("Q1").await;
    assert_eq!(world.text("ada"), "A1");

    world.model.replies([Reply::deltas([json!({"content": "Half"})], "length")]);
    assert!(world.tell("Q2", "Half").await.text.contains("length limit"));
}

#[tokio::test]
async fn keep_alive_lines_do_not_hold_a_chat_for_ever() {
    let mut world = world().await;
    world.set("HERMES_STREAM_STALE_TIMEOUT", 2);
    world.start().await;
    world.model.replies([Reply::Stall, Reply::Stall]);
    world.tell("Q1", "could not get an answer").await;
    world.logs("HERMES_STREAM_STALE_TIMEOUT").await;
    world.ask("Q2").await;
}

#[tokio::test]
async fn chinese_that_arrives_byte_by_byte_stays_whole() {
    let world = started().await;
    world.model.replies([text(&["你好", "，世界🎉"])]);
    assert_eq!(world.tell("hi", "世界").await.text, "你好，世界🎉");
}

#[tokio::test]
async fn a_server_that_cannot_stream_is_understood() {
    let world = started().await;
    let whole = |message| Reply::Whole(json!({"choices": [{"message": message, "finish_reason": "stop"}]}));
    let call = fragment(None, "a", "cronjob", r#"{"action":"list"}"#);
    world.model.replies([whole(call), whole(json!({"content": "A1"}))]);
    world.ask("Q1").await;
    assert_eq!(world.model.last("Q1").tool_result(), Some("There are no jobs."));
}

#[tokio::test]
async fn a_model_that_takes_no_tools_answers_without_them_and_says_so_once() {
    let world = started().await;
    world.model.script(|call| match call.tools()[..] {
        [] => Reply::echo(call),
        _ => Reply::Status(400, "registry.ollama.ai/library/tiny:latest does not support tools".into()),
    });
    world.ask("Q1").await;
    world.shows("ada", "cannot use tools").await;
    world.ask("Q2").await;
    assert_eq!(world.text("ada").matches("cannot use tools").count(), 1);
    assert_eq!(world.model.calls("Q2").len(), 1);
}

#[tokio::test]
async fn a_cap_that_the_server_refuses_is_renamed_or_dropped() {
    let world = World::empty().await;
    world.write("config.yaml", "model:\n  max_tokens: 99999\n");
    let refusals = ["Unsupported parameter: 'max_tokens'", "Range of max_tokens should be [1, 8192]"];
    world.model.replies(refusals.map(|refusal| Reply::Status(400, refusal.into())));
    assert_eq!(world.cli(&["chat", "-Q", "-q", "Q1"]).await, "A1\n");
    let calls = world.model.calls("Q1");
    let caps: Vec<_> = calls.iter().map(|call| [&call.0["max_tokens"], &call.0["max_completion_tokens"]]).collect();
    assert_eq!(json!(caps), json!([[99999, null], [null, 99999], [null, null]]));
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_for_as_long_as_the_server_says() {
    let world = started().await;
    world.model.replies([Reply::RateLimit(1), Reply::Status(429, "too many tokens for the context window".into())]);
    world.ask("Q1").await;
    world.logs("asking the model again in 1.0s").await;
    assert_eq!(world.text("ada"), "A1");
}

#[tokio::test]
async fn a_failure_is_one_plain_sentence_and_the_next_message_works() {
    let world = started().await;
    let refusal = |status, message: &str| vec![Reply::Status(status, message.into())];
    for (replies, sentence) in [
        (refusal(401, &format!("Incorrect API key: {KEY}")), "refused the key"),
        (refusal(429, "Insufficient balance"), "out of credit"),
        (refusal(500, "insufficient balance (1008)"), "out of credit"),
        (refusal(400, "Content Exists Risk"), "content filter"),
        (refusal(400, "maximum context length is 8192"), "more than the model can take in"),
        (refusal(404, "no such thing"), "does not know the configured model"),
        (vec![Reply::RateLimit(3600)], "overloaded"),
        ([0; 4].map(Reply::RateLimit).into(), "overloaded"),
    ] {
        let (posts, calls, attempts) = (world.posts("bo").len(), world.model.calls("").len(), replies.len());
        world.model.replies(replies);
        let post = world.tell(direct("bo", "Q1"), sentence).await;
        assert!(!post.text.contains("HTTP") && !post.text.contains('\n'), "{}", post.text);
        world.tell(direct("bo", "Q2"), "A2").await;
        assert_eq!((world.posts("bo").len(), world.model.calls("").len()), (posts + 2, calls + attempts + 1));
    }
    world.logs("check OPENAI_API_KEY").await;
    assert!(!world.log().contains(KEY));
}
