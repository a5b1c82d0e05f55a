//! Chat completions, and the sessions behind them.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    api::API_KEY,
    eventually,
    model::{REVIEW, Reply, chunk},
};
use serde_json::{Value, json};

use super::{delete_on_q9, started, times_run};

fn streamed_text(chunks: &[Value]) -> String {
    chunks.iter().filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str()).collect()
}

#[tokio::test]
async fn a_chat_that_is_sent_whole_goes_on_in_its_session_with_the_results_of_its_tools() {
    let (world, api) = started().await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "echo wal''rus"}))]);
    let first = api.chat(&["Q1"]).await;
    let second = api.chat(&["Q1", "A1\n", "Q2"]).await;
    assert_eq!((second.text(), second.session()), ("A2", first.session()));
    assert!(world.model.last("Q2").transcript().contains("walrus"));

    let asked_anew = api.chat(&["Q1", "A1", "Q3"]).await;
    let seen = world.model.last("Q3").transcript();
    assert!(asked_anew.session() != first.session() && seen.contains("walrus") && !seen.contains("Q2"), "{seen}");

    api.chat(&["Q1", "an edited answer", "Q4"]).await;
    let seen = world.model.last("Q4").transcript();
    assert!(seen.contains("an edited answer") && !seen.contains("walrus"), "{seen}");
}

#[tokio::test]
async fn two_chats_that_open_with_the_same_words_never_share_a_session() {
    let (world, api) = started().await;
    let openings = [api.chat(&["Q1"]).await, api.chat(&["Q1"]).await];
    let seconds = [api.chat(&["Q1", "A1", "Q2"]).await, api.chat(&["Q1", "A1", "Q3"]).await];
    let sessions: std::collections::HashSet<_> = openings.iter().chain(&seconds).map(|it| it.session()).collect();
    assert_eq!(sessions.len(), 4);
    assert!(!world.model.last("Q3").transcript().contains("Q2"));
}

#[tokio::test]
async fn a_named_session_has_its_history_from_the_store_and_each_request_its_own_instructions() {
    let (world, api) = started().await;
    let named = api.with("x-hermes-session-id", "项目:background:1");
    let messages = json!([{"role": "system", "content": "Speak like a pirate."}, {"role": "user", "content": "Q1"}]);
    named.post("/v1/chat/completions", json!({"messages": messages})).await;
    assert!(world.model.last("Q1").system().contains("pirate"));

    assert_eq!(named.chat(&["/new Q2"]).await.text(), "A2", "a program's text is no command");
    let call = world.model.last("Q2");
    assert!(call.transcript().contains("A1") && !call.system().contains("pirate"));

    let unnamed = api.chat(&["Q3"]).await;
    api.with("x-hermes-session-id", unnamed.session()).chat(&["Q4"]).await;
    assert!(world.model.last("Q4").transcript().contains("A3"));
}

#[tokio::test]
async fn open_webuis_tasks_cost_one_plain_call_and_leave_no_session() {
    let (world, api) = started().await;
    let api = api.with("x-openwebui-chat-id", "c1").with("x-hermes-session-id", "c1");
    assert_eq!(
        api.chat(&["### Task:\nGenerate a title.\n<chat_history>\nUSER: Q1\n</chat_history>"]).await.text(),
        "A1"
    );
    let calls = world.model.calls("Q1");
    assert!(calls.len() == 1 && calls[0].tools().is_empty() && calls[0].system().len() < 100);
    assert_eq!(world.tables().count("sessions"), 0);
    eventually("its cost", || (world.tables().count("usage") == 1).then_some(())).await;

    api.chat(&["### Task:\nAnswer from the context.\n<context>a file</context> Q2"]).await;
    api.with("x-openwebui-chat-id", "").chat(&["### Task:\nCheck the disk. Q3"]).await;
    assert!(["Q2", "Q3"].iter().all(|question| !world.model.last(question).tools().is_empty()));
}

#[tokio::test]
async fn a_stream_shows_tools_as_a_status_line_and_never_a_secret() {
    let (world, api) = started().await;
    let call =
        json!({"index": 0, "id": "c1", "function": {"name": "terminal", "arguments": "{\"command\": \"echo hi\"}"}});
    let (start, end) = API_KEY.split_at(9);
    world.model.replies([
        Reply::deltas([json!({"content": "Looking."}), json!({"tool_calls": [call]})], "tool_calls"),
        Reply::deltas([json!({"content": format!("It is {start}")}), json!({"content": format!("{end}。")})], "length"),
    ]);
    let chunks = api.stream_chat("Q1").await.rest().await;
    assert_eq!(streamed_text(&chunks), "Looking.\n\nIt is [redacted]。");
    let statuses: Vec<_> = chunks.iter().map(|chunk| &chunk["event"]["data"]).filter(|it| !it.is_null()).collect();
    assert_eq!(
        json!(statuses),
        json!([false, true].map(|done| json!({"description": "terminal echo hi", "done": done})))
    );
    let progress: Vec<_> = chunks.iter().filter_map(|chunk| chunk["status"].as_str()).collect();
    assert_eq!(progress, ["running", "completed"]);
    assert_eq!(chunks.last().unwrap()["choices"][0]["finish_reason"], "length");
}

#[tokio::test]
async fn a_failed_turn_is_an_error_that_clients_are_told_not_to_repeat() {
    let (world, api) = started().await;
    world.model.script(|_| Reply::Status(401, "the walrus key is wrong".into()));
    let failed = api.chat(&["Q1"]).await;
    assert_eq!(
        (failed.error(), &failed.headers["x-should-retry"]),
        ((502, "agent_incomplete"), &"false".parse().unwrap())
    );
    assert!(failed.json.to_string().contains("walrus"), "{}", failed.json);

    let chunks = api.with("x-hermes-session-key", "ann").stream_chat("Q2").await.rest().await;
    let last = chunks.last().unwrap();
    assert_eq!((&last["choices"][0]["finish_reason"], &last["hermes"]["failed"]), (&json!("error"), &json!(true)));
    assert!(!last.to_string().contains("walrus"), "a member is not told the cause: {last}");
}

#[tokio::test]
async fn an_answer_that_breaks_off_is_never_joined_to_its_second_try() {
    let (world, api) = started().await;
    world.model.replies([Reply::Events(vec![chunk(json!({"content": "Half an"}))]), Reply::text("Another answer")]);
    let chunks = api.stream_chat("Q1").await.rest().await;
    let has_failed = chunks.last().unwrap()["error"].is_object();
    let text = streamed_text(&chunks);
    assert!(if has_failed { "Half an".starts_with(&text) } else { text == "Another answer" }, "{chunks:?}");
}

#[tokio::test]
async fn hanging_up_stops_the_turn_whether_or_not_it_is_streamed() {
    let (world, api) = started().await;
    let reply = world.model.stream_reply();
    let events = api.stream_chat("Q1").await;
    world.model.asked("Q1").await;
    drop(events);
    reply.cancelled().await;

    let reply = world.model.stream_reply();
    tokio::select! {
        _ = api.chat(&["Q2"]) => panic!("it was answered"),
        _ = world.model.asked("Q2") => {}
    }
    reply.cancelled().await;
    eventually("an empty inbox", || (world.tables().count("inbox") == 0).then_some(())).await;
}

#[tokio::test]
async fn after_a_kill_only_a_completion_that_can_be_fetched_again_goes_on() {
    let (mut world, api) = started().await;
    world.model.hold("Q");
    let _streams = [api.stream_chat("Q1").await, api.with("idempotency-key", "k1").stream_chat("Q2").await];
    tokio::join!(world.model.asked("Q1"), world.model.asked("Q2"));
    world.kill().await;
    world.model.release();
    let keyed = world.start_api().await.with("idempotency-key", "k1");

    for _ in 0..2 {
        assert_eq!(streamed_text(&keyed.stream_chat("Q2").await.rest().await), "A2");
    }
    assert_eq!(keyed.chat(&["Q3"]).await.error(), (409, "idempotency_key_reused"));
    eventually("an empty inbox", || (world.tables().count("inbox") == 0).then_some(())).await;
    assert_eq!((world.model.calls("Q1").len(), world.model.calls("Q2").len()), (1, 2));
}

#[tokio::test]
async fn a_risky_call_is_refused_until_an_owner_can_be_asked_in_a_chat() {
    let mut world = World::on(Telegram::default()).await;
    let api = world.start_api().await;
    delete_on_q9(&world);
    api.chat(&["Q9"]).await;
    assert!(world.model.result("Q9").contains("no owner could be reached") && times_run(&world) == 0);

    world.ask("Q1").await;
    let approve = async {
        let prompt = world.shows("owner", "rm -rf 数据").await;
        assert!(prompt.text.contains("api_server:default"), "{}", prompt.text);
        assert_eq!(times_run(&world), 0);
        world.say("/approve");
    };
    let (answer, ()) = tokio::join!(api.chat(&["Q9"]), approve);
    assert_eq!((answer.text(), times_run(&world)), ("A9", 1));
}

#[tokio::test]
async fn a_model_route_chooses_another_model_and_any_other_name_the_agents_own() {
    let mut world = World::empty().await;
    let routes = "{fast: {model: walrus-mini}, broken: {model: x, provider: nobody}}";
    world.write("config.yaml", format!("platforms: {{api_server: {{extra: {{model_routes: {routes}}}}}}}"));
    let api = world.start_api().await;
    let models = api.get("/v1/models").await.json;
    assert_eq!([0, 1, 2].map(|at| models["data"][at]["id"].clone()), ["hermes-agent", "broken", "fast"]);

    let ask = async |model, text| {
        api.post("/v1/chat/completions", json!({"model": model, "messages": [{"role": "user", "content": text}]})).await
    };
    ask("fast", "Q1").await;
    ask("gpt-9", "Q2").await;
    assert_eq!(world.model.last("Q1").json["model"], "walrus-mini");
    assert_eq!(world.model.last("Q2").json["model"], world.env["HERMES_MODEL"]);
    assert_eq!(ask("broken", "Q3").await.error(), (400, "invalid_request"));
}

#[tokio::test]
async fn a_new_name_starts_from_the_given_history_and_no_secret_in_instructions_reaches_the_model() {
    let (world, api) = started().await;
    let named = api.with("x-hermes-session-id", "one");
    named.chat(&["Q1", "a walrus", "Q2"]).await;
    named.chat(&["Q1", "a narwhal", "Q3"]).await;
    let seen = world.model.last("Q3").transcript();
    assert!(seen.contains("walrus") && seen.contains("A2") && !seen.contains("narwhal"), "{seen}");

    let input = json!([{"role": "user", "content": "Q4"}, {"role": "assistant", "content": "A4"}, "Q5"]);
    assert_eq!(api.post("/v1/responses", json!({"conversation": "one", "input": input})).await.status, 400);
    api.post("/v1/responses", json!({"instructions": format!("Use {API_KEY}."), "input": "Q6"})).await;
    assert!(world.model.last("Q6").system().contains("Use [redacted]."));
}

#[tokio::test]
async fn a_branch_of_a_compacted_conversation_is_sent_what_the_original_was() {
    let mut world = World::empty().await;
    world.write("config.yaml", "model: {context_length: 16000}");
    let api = world.start_api().await;
    let mut previous = Value::Null;
    let reply = async |previous: &Value, input: String| {
        api.post("/v1/responses", json!({"previous_response_id": previous, "input": input})).await.json["id"].clone()
    };
    for number in 1..=9 {
        previous = reply(&previous, format!("Q{number} {}", "walrus ".repeat(1000))).await;
    }
    assert_ne!(world.tables().count("compactions"), 0);

    reply(&previous, "Q20".into()).await;
    world.model.forget();
    let branch = api.post("/v1/responses", json!({"previous_response_id": previous, "input": "Q21"})).await;
    assert_eq!(branch.status, 200);
    let calls = world.model.calls("");
    let turn: Vec<_> = calls.iter().filter(|call| !call.user_message().starts_with(REVIEW)).collect();
    assert_eq!(turn.len(), 1, "no summary is written again");
    let seen = turn[0].transcript();
    assert!(seen.contains("Q9 walrus") && !seen.contains("Q4 walrus") && !seen.contains("Q20"), "{seen}");
}
