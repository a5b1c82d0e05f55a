//! What a chat sees when a provider is strange, slow or failing, in each of the three wire formats.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct,
    files::PNG,
    model::{Call, KEY, Reply, Wire, chunk},
    on_every_wire, process_in,
};
use serde_json::{Value, json};

on_every_wire! {
    each_request_extends_the_one_before
    history_that_lost_a_call_or_a_result_heals
    a_broken_call_runs_nothing_and_the_model_is_told
    a_model_that_only_makes_broken_calls_is_stopped
    tagged_reasoning_reaches_no_chat_but_code_keeps_its_tags
    a_model_that_says_nothing_is_asked_once_more
    half_an_answer_is_never_passed_off_as_whole
    keep_alive_lines_do_not_hold_a_chat_for_ever
    chinese_that_arrives_byte_by_byte_stays_whole
    a_model_that_takes_no_tools_answers_without_them_and_says_so_once
    a_rate_limit_is_waited_out_for_as_long_as_the_server_says
    a_failure_is_one_plain_sentence_and_the_next_message_works
    calls_that_come_in_pieces_run_once_each
    reasoning_reaches_no_chat_and_the_conversation_goes_on_at_any_other_provider
    a_picture_is_seen_until_the_model_refuses_it_and_then_the_chat_goes_on
    a_tools_result_that_a_filter_refuses_is_replaced_by_a_placeholder
    an_older_result_that_a_filter_refuses_does_not_spoil_the_session
    a_user_message_that_a_filter_refuses_costs_no_result
    a_stop_or_a_kill_between_two_calls_leaves_each_with_one_result
    tagged_reasoning_reaches_no_draft
    a_provider_without_credit_is_not_asked_again_and_the_fallback_answers
    a_greeting_is_cheap_a_failing_call_is_not_repeated_for_ever_and_idling_is_free
    a_server_that_cannot_stream_is_understood
    tokens_are_counted_as_the_server_says_and_priced_as_the_config_does
    the_effort_is_sent_until_the_server_refuses_it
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
    let mut world = World::with_home_chat(Telegram::default()).await;
    use_deepseek(&mut world);
    world.start().await;
    world.ask("Q1").await;
    assert_eq!(world.model.last("Q1").json["model"], "deepseek-flash");
}

#[tokio::test]
async fn echo_repeats_the_message_and_asks_no_model() {
    let world = World::empty().await;
    assert_eq!(world.cli(&["chat", "-Q", "--provider", "echo", "-q", "你好"]).await, "你好\n");
    assert!(world.model.calls("").is_empty());
}

async fn each_request_extends_the_one_before(mut world: World) {
    world.start().await;
    world.model.replies([list_jobs()]);
    world.ask("Q1").await;
    world.restart().await;
    world.ask("Q2").await;

    let calls = world.model.calls("");
    assert_eq!(calls.len(), 3);
    for (earlier, later) in calls.iter().zip(&calls[1..]) {
        assert!(later.messages().starts_with(earlier.messages()), "{earlier:#?} {later:#?}");
        assert_eq!(earlier.json["tools"], later.json["tools"]);
    }
}

#[tokio::test]
async fn reasoning_goes_back_to_its_provider_after_a_restart_and_to_no_other() {
    let mut world = World::with_home_chat(Telegram::default()).await;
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
    let request = world.model.last("Q3").json.to_string();
    assert!(request.contains("tool_calls") && !request.contains("reasoning_content") && !request.contains("signed"));
    assert_eq!(world.text("owner"), "A1\nA2\nA3");
}

async fn history_that_lost_a_call_or_a_result_heals(mut world: World) {
    world.start().await;
    let two_calls = Reply::Tools(vec![("cronjob", json!({"action": "list"})); 2]);
    world.model.replies([two_calls, Reply::text("A1"), list_jobs()]);
    world.ask("Q1").await;
    world.ask("Q2").await;
    world.terminate().await;
    world.exit().await;

    let damage = "UPDATE messages SET is_active = FALSE WHERE id IN (
        (SELECT min(id) FROM messages WHERE message ->> 'role' = 'tool'),
        (SELECT max(id) FROM messages WHERE message ->> 'calls' IS NOT NULL))";
    assert_eq!(world.tables().change(damage), 2);

    world.start().await;
    world.ask("Q3").await;
    let request = world.model.last("Q3");
    let roles: Vec<_> = request.messages().iter().map(|message| message["role"].as_str().unwrap()).collect();
    assert_eq!(roles.join(" "), "system user assistant tool tool assistant user assistant user");
}

async fn a_broken_call_runs_nothing_and_the_model_is_told(mut world: World) {
    world.start().await;
    let whole = r#"{"action":"create","schedule":"1h","prompt":"hello"}"#;
    let cut = whole.trim_end_matches("lo\"}");
    for (name, arguments, reason, complaint) in [
        ("cronjob", cut, "length", "nothing was run"),
        ("cronjob", cut, "tool_calls", "nothing was run"),
        ("", whole, "tool_calls", "no tool named"),
        ("cron jobs", whole, "tool_calls", "no tool named"),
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

async fn a_model_that_only_makes_broken_calls_is_stopped(mut world: World) {
    world.start().await;
    world.model.script(|_| Reply::deltas([fragment(Some(0), "a", "cronjob", "{")], "length"));
    world.tell("Q1", "too many steps").await;
    assert!(world.model.calls("Q1").len() <= 10);
}

#[tokio::test]
async fn each_intended_call_runs_once_in_any_dialect() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start().await;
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

async fn tagged_reasoning_reaches_no_chat_but_code_keeps_its_tags(mut world: World) {
    world.start().await;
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
    world.shows("owner", "Pushed").await;
    assert!(!world.text("owner").contains("plan"));
}

async fn a_model_that_says_nothing_is_asked_once_more(mut world: World) {
    world.start().await;
    let only_reasoning = || Reply::deltas([json!({"reasoning_content": "plan"})], "stop");
    world.model.replies([list_jobs(), only_reasoning()]);
    world.ask("Q1").await;

    world.model.replies([list_jobs(), Reply::text(""), only_reasoning()]);
    world.tell("Q2", "gave no answer").await;
    world.ask("Q3").await;
    assert_eq!((world.model.calls("Q2").len(), world.sent_to("owner").len()), (3, 3));
}

async fn half_an_answer_is_never_passed_off_as_whole(mut world: World) {
    world.start().await;
    let half = chunk(json!({"content": "Half"}));
    let error = json!({"error": {"code": 502, "message": "upstream gone"}});
    world.model.replies([Reply::Events(vec![half.clone(), error]), Reply::Events(vec![half])]);
    world.ask("Q1").await;
    assert_eq!(world.text("owner"), "A1");

    world.model.replies([Reply::deltas([json!({"content": "Half"})], "length")]);
    assert!(world.tell("Q2", "Half").await.text.contains("length limit"));
}

async fn keep_alive_lines_do_not_hold_a_chat_for_ever(mut world: World) {
    world.set("HERMES_STREAM_STALE_TIMEOUT", 2);
    world.start().await;
    world.model.replies([Reply::Stall, Reply::Stall]);
    world.tell("Q1", "could not get an answer").await;
    world.logs("HERMES_STREAM_STALE_TIMEOUT").await;
    world.ask("Q2").await;
}

async fn chinese_that_arrives_byte_by_byte_stays_whole(mut world: World) {
    world.start().await;
    world.model.replies([text(&["你好", "，世界🎉"])]);
    assert_eq!(world.tell("hi", "世界").await.text, "你好，世界🎉");
}

async fn a_server_that_cannot_stream_is_understood(mut world: World) {
    world.start().await;
    world.model.script(|call| {
        let (is_first, input) = (call.tool_result().is_none(), json!({"action": "list"}));
        let pick = |call: Value, text: Value| if is_first { call } else { text };
        Reply::Whole(match call.raw.wire {
            Wire::ChatCompletions => {
                let message = pick(fragment(None, "a", "cronjob", &input.to_string()), json!({"content": "A1"}));
                json!({"choices": [{"message": message, "finish_reason": "stop"}]})
            }
            Wire::Messages => {
                let call = json!({"type": "tool_use", "id": "a", "name": "cronjob", "input": input});
                let block = pick(call, json!({"type": "text", "text": "A1"}));
                json!({"type": "message", "content": [block], "stop_reason": "end_turn"})
            }
            Wire::Responses => {
                let call =
                    json!({"type": "function_call", "call_id": "a", "name": "cronjob", "arguments": input.to_string()});
                let item = pick(call, json!({"type": "message", "content": [{"type": "output_text", "text": "A1"}]}));
                json!({"object": "response", "status": "completed", "output": [item]})
            }
        })
    });
    world.ask("Q1").await;
    assert_eq!(world.model.last("Q1").tool_result(), Some("There are no jobs."));
}

async fn calls_that_come_in_pieces_run_once_each(mut world: World) {
    world.start().await;
    let fragments = ["a", "b"].into_iter().flat_map(|id| {
        let end = format!(r#""prompt":"p","name":"job-{id}"}}"#);
        [r#"{"action":"create","schedule":"1h","#, &end].map(|piece| fragment(Some(0), id, "cronjob", piece))
    });
    world.model.replies([Reply::deltas(fragments, "stop")]);
    world.ask("Q1").await;
    let jobs = world.cli(&["cron", "list"]).await;
    assert_eq!(["job-a", "job-b"].map(|name| jobs.matches(name).count()), [1, 1], "{jobs}");
}

/// The model refuses a signature that is not its own, and an id that is malformed or repeated.
async fn reasoning_reaches_no_chat_and_the_conversation_goes_on_at_any_other_provider(mut world: World) {
    let thinking_call = || {
        let call = fragment(Some(0), "functions.cronjob:0", "cronjob", r#"{"action":"list"}"#);
        let deltas = [json!({"reasoning_content": "secret "}), json!({"reasoning_content": "plan"}), call];
        Reply::deltas(deltas, "tool_calls")
    };
    world.start().await;
    world.model.replies([thinking_call(), thinking_call()]);
    world.ask("Q1").await;
    world.restart().await;
    world.ask("Q2").await;
    let first = world.model.last("Q2").raw;
    assert_eq!(first.body.to_string().matches("secret plan").count(), 2);

    for wire in [Wire::Messages, Wire::Responses, Wire::ChatCompletions].into_iter().filter(|wire| *wire != first.wire)
    {
        world.use_wire(wire);
        world.restart().await;
        world.model.replies([list_jobs()]);
        world.tell("Q3", "A3").await;
        let call = world.model.last("Q3");
        assert!(
            call.raw.wire == wire
                && call.transcript().contains("A1")
                && !call.raw.body.to_string().contains("secret plan")
        );
    }
    assert_eq!(world.text("owner"), "A1\nA2\nA3\nA3");
}

async fn a_picture_is_seen_until_the_model_refuses_it_and_then_the_chat_goes_on(world: World) {
    let path = world.workdir().join("dot.png").display().to_string();
    std::fs::write(&path, PNG).unwrap();
    world.model.replies([list_jobs()]);
    world.cli(&["chat", "--image", &path, "-q", "Q1"]).await;
    assert_eq!(world.model.last("Q1").pictures(), [PNG]);

    world.model.script(|call| match call.pictures().len() {
        0 => Reply::echo(call),
        _ => Reply::Status(400, "This model does not support image input".into()),
    });
    assert_eq!(world.cli(&["chat", "-c", "-Q", "-q", "Q2"]).await, "A2\n");
    assert!(world.model.last("Q2").transcript().contains("cannot see"));
}

/// The model reads the file that a user message names, behind a filter that refuses each request that holds `banned`.
fn read_behind_a_filter(world: &World, banned: &'static str) {
    for (name, text) in [("tame.txt", "otter"), ("wild.txt", "walrus")] {
        std::fs::write(world.workdir().join(name), text).unwrap();
    }
    world.model.script(move |call| match call.user_message().split_whitespace().find(|word| word.ends_with(".txt")) {
        _ if call.transcript().contains(banned) => Reply::Status(400, "Content Exists Risk".into()),
        Some(path) if call.tool_result().is_none() => Reply::Tools(vec![("read_file", json!({"path": path}))]),
        _ => Reply::echo(call),
    });
}

async fn a_tools_result_that_a_filter_refuses_is_replaced_by_a_placeholder(mut world: World) {
    world.start().await;
    read_behind_a_filter(&world, "walrus");
    world.ask("tame.txt Q1").await;
    world.ask("wild.txt Q2").await;
    assert!(world.model.result("Q2").contains("content filter"));

    world.restart().await;
    world.ask("Q3").await;
    assert!(world.model.calls("Q3").len() == 1 && world.model.last("Q3").transcript().contains("otter"));
    assert!(world.cli(&["sessions", "export", "-"]).await.contains("walrus"), "it stays on record");

    world.ask(format!("{} Q4", "long ".repeat(1000)).as_str()).await;
    world.ask("Q5").await;
    world.tell("/compress", "down from").await;
    assert!(world.model.last("[Summary.").transcript().contains("wild.txt"), "the summary passes the filter too");
}

async fn an_older_result_that_a_filter_refuses_does_not_spoil_the_session(mut world: World) {
    world.start().await;
    read_behind_a_filter(&world, "nothing yet");
    world.ask("wild.txt Q1").await;
    read_behind_a_filter(&world, "walrus");
    world.ask("Q2").await;
    world.ask("tame.txt Q3").await;
    assert!(world.model.result("Q3").contains("otter") && world.model.last("Q3").transcript().contains("A1"));
}

async fn a_user_message_that_a_filter_refuses_costs_no_result(mut world: World) {
    world.start().await;
    read_behind_a_filter(&world, "walrus");
    world.ask("tame.txt Q1").await;
    world.tell("walrus Q2", "content filter").await;
    world.ask("Q3").await;
    assert!(world.model.calls("Q2").len() == 2 && world.model.last("Q3").transcript().contains("otter"));
}

/// The model refuses a request in which a call lacks its result.
async fn a_stop_or_a_kill_between_two_calls_leaves_each_with_one_result(mut world: World) {
    let quick_and_slow = |file: &str| {
        let commands = ["echo done".to_owned(), format!("echo $$ > {file}; sleep 30")];
        Reply::Tools(commands.map(|command| ("terminal", json!({"command": command}))).into())
    };
    world.start().await;
    world.model.replies([quick_and_slow("first"), quick_and_slow("second")]);
    world.say("Q1");
    process_in(&world.workdir().join("first")).await;
    world.tell("/stop", "Stopped").await;
    world.say("Q2");
    process_in(&world.workdir().join("second")).await;
    world.kill_and_restart().await;
    world.shows("owner", "A2").await;

    let request = world.model.last("Q2");
    let results = request.messages().iter().filter(|message| message["role"] == "tool");
    let are_done: Vec<_> = results.map(|result| result["content"].as_str().unwrap().starts_with("done")).collect();
    assert_eq!(are_done, [true, false, true, false]);
}

async fn tagged_reasoning_reaches_no_draft(mut world: World) {
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    ["<thi", "nk>plan</th", "ink>第一段\n\n<mm:think>plan\n\n"].into_iter().for_each(|piece| model.write(piece));
    world.shows("owner", "第一段").await;
    model.finish("</mm:think>A1");
    world.shows("owner", "A1").await;
    assert!(world.service().read(|state| state.attempts.iter().all(|message| !message.text.contains("plan"))));
}

async fn a_provider_without_credit_is_not_asked_again_and_the_fallback_answers(mut world: World) {
    world.write("config.yaml", "fallback_model: {model: spare}\n");
    world.start().await;
    world.model.replies([Reply::Status(429, "Insufficient balance".into())]);
    world.ask(direct("member", "Q1")).await;
    let asked: Value = world.model.calls("Q1").iter().map(|call| call.json["model"].clone()).collect();
    assert_eq!((asked, world.text("member")), (json!([world.env["HERMES_MODEL"], "spare"]), "A1".into()));
}

async fn a_greeting_is_cheap_a_failing_call_is_not_repeated_for_ever_and_idling_is_free(mut world: World) {
    world.set_clock("2027-03-01T08:00Z");
    world.start().await;
    world.tell("hi", "ok").await;
    assert!(world.model.last("hi").raw.body.to_string().len() <= 10_000);

    world.model.script(|_| Reply::Tools(vec![("terminal", json!({"command": "exit 3"}))]));
    world.tell("Q1", "too many steps").await;
    assert_eq!(world.model.calls("").len(), 5);

    // A reminder needs no model, and shows that the gateway has seen the day pass.
    world.job("tea", "1d", "tea time", &["--no-agent"]).await;
    world.set_clock("2027-03-02T08:05Z");
    world.shows("owner", "tea time").await;
    assert_eq!(world.model.calls("").len(), 5);
}

async fn tokens_are_counted_as_the_server_says_and_priced_as_the_config_does(world: World) {
    let price = "{price: {input: 2, cached: 1, output: 10}}";
    world
        .write("config.yaml", format!("model: {{max_tokens: 100}}\nmodels:\n  {}: {price}", world.env["HERMES_MODEL"]));
    let usage =
        json!({"prompt_tokens": 1500, "prompt_tokens_details": {"cached_tokens": 1000}, "completion_tokens": 100});
    let whole = json!({"choices": [{"delta": {"content": "A1"}, "finish_reason": "stop"}], "usage": usage});
    world.model.replies([Reply::Events(vec![whole])]);
    assert!(world.cli(&["chat", "-Q", "-q", "Q1"]).await.contains("length limit"));
    let used = &world.json(&["usage"]).await["by_model"][0];
    assert_eq!(json!([used["input"], used["cached"], used["output"], used["cost"]]), json!([1500, 1000, 100, 0.003]));
}

async fn the_effort_is_sent_until_the_server_refuses_it(mut world: World) {
    let efforts = |world: &World, marker| -> Vec<Value> {
        let paths = ["/reasoning_effort", "/output_config/effort", "/reasoning/effort"];
        let effort = |body: &Value| paths.iter().find_map(|path| body.pointer(path)).cloned().unwrap_or_default();
        world.model.calls(marker).iter().map(|call| effort(&call.raw.body)).collect()
    };
    world.write("config.yaml", "agent:\n  reasoning_effort: low\n");
    world.start().await;
    world.tell(direct("member", "/reasoning HIGH"), "Reasoning effort: high").await;
    world.ask(direct("member", "Q1")).await;
    world.model.replies([Reply::Status(400, "Unsupported parameter: 'reasoning.effort'".into())]);
    world.ask("Q2").await;
    world.ask("Q3").await;
    assert_eq!(json!(["Q1", "Q2", "Q3"].map(|it| efforts(&world, it))), json!([["high"], ["low", null], [null]]));
}

#[tokio::test]
async fn claudes_cache_marks_move_on_and_its_thoughts_go_when_the_prompt_changes() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.use_wire(Wire::Messages);
    world.start().await;
    world.model.replies([list_jobs()]);
    world.ask("Q1").await;
    world.ask("Q2").await;
    let sent = world.model.last("Q2").raw;
    let is_marked = |message: &Value| message["content"].to_string().contains("ephemeral");
    let marks: Vec<_> = sent.body["messages"].as_array().unwrap().iter().map(is_marked).collect();
    assert_eq!(marks, [false, false, true, false, true]);
    assert!(sent.body["system"][0]["cache_control"].is_object() && !sent.headers.contains_key("authorization"));
    assert_eq!(sent.body["messages"][1]["content"][0]["thinking"], "my plan");

    world.tell("/personality concise", "Personality: concise").await;
    world.model.replies([list_jobs()]);
    world.ask("Q3").await;
    assert_eq!(world.model.last("Q3").raw.body.to_string().matches("my plan").count(), 1);
}

async fn a_model_that_takes_no_tools_answers_without_them_and_says_so_once(mut world: World) {
    world.start().await;
    world.model.script(|call| match call.tools()[..] {
        [] => Reply::echo(call),
        _ => Reply::Status(400, "registry.ollama.ai/library/tiny:latest does not support tools".into()),
    });
    world.ask("Q1").await;
    world.shows("owner", "cannot use tools").await;
    world.ask("Q2").await;
    assert_eq!(world.text("owner").matches("cannot use tools").count(), 1);
    assert_eq!(world.model.calls("Q2").len(), 1);
}

#[tokio::test]
async fn a_cap_that_the_server_refuses_is_renamed_or_dropped() {
    let world = World::empty().await;
    world.write("config.yaml", "model:\n  max_tokens: 99999\n");
    let rejections = ["Unsupported parameter: 'max_tokens'", "Range of max_tokens should be [1, 8192]"];
    world.model.replies(rejections.map(|rejection| Reply::Status(400, rejection.into())));
    assert_eq!(world.cli(&["chat", "-Q", "-q", "Q1"]).await, "A1\n");
    let calls = world.model.calls("Q1");
    let caps: Vec<_> =
        calls.iter().map(|call| [&call.json["max_tokens"], &call.json["max_completion_tokens"]]).collect();
    assert_eq!(json!(caps), json!([[99999, null], [null, 99999], [null, null]]));
}

#[tokio::test]
async fn a_refused_cap_is_not_sent_again_unless_a_shorter_request_leaves_room_for_it() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.write("config.yaml", "model:\n  max_tokens: 99999\n");
    world.start().await;
    for (rejection, words, expected) in [
        ("input length and max_tokens exceed context limit", 200, json!([99999, null, null, 99999])),
        ("Range of max_tokens should be [1, 8192]", 0, json!([99999, null, null, null])),
    ] {
        let before = world.model.calls("").len();
        world.model.replies([Reply::Status(400, rejection.into())]);
        world.tell(direct("member", &format!("Q1 {}", "long ".repeat(words))), "A1").await;
        world.tell(direct("member", "Q2"), "A2").await;
        world.tell(direct("member", "/new"), "new conversation").await;
        world.tell(direct("member", "Q3"), "A3").await;
        let caps: Value = world.model.calls("")[before..].iter().map(|call| call.json["max_tokens"].clone()).collect();
        assert_eq!(caps, expected, "{rejection}");
    }
}

#[tokio::test]
async fn refused_signatures_are_not_sent_again_and_later_ones_are() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.use_wire(Wire::Responses);
    world.start().await;
    let thinking_call = |thought: &str| {
        let call = fragment(Some(0), thought, "cronjob", r#"{"action":"list"}"#);
        Reply::deltas([json!({"reasoning_content": format!("{thought} plan")}), call], "tool_calls")
    };
    let rejection = Reply::Status(400, "invalid_encrypted_content".into());
    world.model.replies([thinking_call("old"), rejection, thinking_call("new")]);
    world.ask("Q1").await;
    let holds = |call: &Call| ["old plan", "new plan"].map(|thought| call.raw.body.to_string().contains(thought));
    let sent: Vec<_> = world.model.calls("Q1").iter().map(holds).collect();
    assert_eq!(sent, [[false, false], [true, false], [false, false], [false, true]]);
}

async fn a_rate_limit_is_waited_out_for_as_long_as_the_server_says(mut world: World) {
    world.start().await;
    world.model.replies([Reply::RateLimit(1), Reply::Status(429, "too many tokens for the context window".into())]);
    world.ask("Q1").await;
    world.logs("asking the model again in 1.0s").await;
    assert_eq!(world.text("owner"), "A1");
}

async fn a_failure_is_one_plain_sentence_and_the_next_message_works(mut world: World) {
    world.start().await;
    let rejection = |status, message: &str| vec![Reply::Status(status, message.into())];
    for (replies, sentence) in [
        // The overflow comes first, while there is no history that could be left out.
        (rejection(400, "maximum context length is 8192"), "more than the model can take in"),
        (rejection(401, &format!("Incorrect API key: {KEY}")), "needs to look into it"),
        (rejection(429, "Insufficient balance"), "needs to look into it"),
        (rejection(500, "insufficient balance (1008)"), "needs to look into it"),
        (rejection(400, "Content Exists Risk"), "content filter"),
        (rejection(404, "no such thing"), "needs to look into it"),
        (vec![Reply::RateLimit(3600)], "overloaded"),
        ([0; 4].map(Reply::RateLimit).into(), "overloaded"),
    ] {
        let (messages, calls, attempts) = (world.sent_to("member").len(), world.model.calls("").len(), replies.len());
        world.model.replies(replies);
        let notice = world.tell(direct("member", "Q1"), sentence).await;
        assert!(!notice.text.contains("HTTP") && !notice.text.contains('\n'), "{}", notice.text);
        world.tell(direct("member", "Q2"), "A2").await;
        assert_eq!((world.sent_to("member").len(), world.model.calls("").len()), (messages + 2, calls + attempts + 1));
    }
    world.logs("[key]; check ").await;
    assert!(!world.log().contains(KEY));
}
