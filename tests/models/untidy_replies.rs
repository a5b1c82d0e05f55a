//! What models really write: text beside tool calls, control markup, and sloppy calls.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, mention,
    model::{Reply, chunk},
    on_every_wire, process_in,
    terminal::Terminal,
};
use serde_json::{Value, json};

on_every_wire! {
    text_beside_a_call_comes_once_and_before_the_answer
    a_call_in_text_is_never_shown_or_run_and_is_asked_for_again
}

const RECIPE: &str = "Bake the quince for 40 minutes.";

fn beside(text: &str, tool: &str, arguments: Value) -> Reply {
    let id = format!("call{}", fastrand::u32(..));
    let call = json!({"index": 0, "id": id, "function": {"name": tool, "arguments": arguments.to_string()}});
    Reply::deltas([json!({"content": text}), json!({"tool_calls": [call]})], "tool_calls")
}

fn beside_a_note(text: &str) -> Reply {
    beside(text, "memory", json!({"target": "user", "action": "add", "content": "Bakes on Sundays"}))
}

fn beside_a_look(text: &str) -> Reply {
    beside(text, "cronjob", json!({"action": "list"}))
}

fn texts(world: &World) -> Vec<String> {
    world.sent_to("owner").into_iter().map(|message| message.text.trim().to_owned()).collect()
}

fn was_ever_shown(world: &World, word: &str) -> bool {
    world.service().read(|state| state.attempts.iter().any(|message| message.text.contains(word)))
}

async fn text_beside_a_call_comes_once_and_before_the_answer(mut world: World) {
    world.set("TELEGRAM_STREAMING", false);
    world.start().await;
    world.model.replies([beside_a_look(RECIPE), beside_a_note(RECIPE), Reply::text(format!("{RECIPE}\n\nA1"))]);
    world.ask("Q1").await;
    assert_eq!(texts(&world), [RECIPE, "A1"]);
}

#[tokio::test]
async fn an_answer_beside_a_note_needs_no_closing_words() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start().await;
    world.model.replies([beside_a_note(RECIPE), Reply::text("")]);
    world.tell("Q1", "quince").await;
    world.model.asked_times("Q1", 2).await;
    world.ask("Q2").await;
    assert_eq!(texts(&world), [RECIPE, "A2"]);
}

#[tokio::test]
async fn a_draft_becomes_the_text_beside_a_call_and_a_kill_does_not_repeat_it() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start_streaming().await;
    let draft = world.model.stream_reply();
    world.say("Q1");
    draft.write("First words.\n\n");
    world.shows("owner", "First words").await;
    // Once a draft has been changed, its id is on disk.
    draft.write("More words.\n\n");
    world.shows("owner", "More words").await;
    world.kill().await;

    world.model.replies([beside(RECIPE, "terminal", json!({"command": "echo $$ > pid; sleep 30"}))]);
    world.start().await;
    process_in(&world.workdir().join("pid")).await;
    world.shows("owner", "⏳").await;
    world.all_sent().await;
    world.kill_and_restart().await;
    world.shows("owner", "A1").await;
    let text = world.text("owner");
    assert!(text.matches(RECIPE).count() == 1 && !text.contains("First words"), "{text}");
}

#[tokio::test]
async fn a_file_that_is_named_beside_the_call_that_makes_it_is_sent_once() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start().await;
    let path = world.workdir().join("list.txt").display().to_string();
    let write = beside(&format!("{RECIPE}\nMEDIA:{path}"), "write_file", json!({"path": path, "content": "quince"}));
    world.model.replies([write]);
    world.ask("Q1").await;
    world.ask("Q2").await;
    assert_eq!(world.sent_to("owner").iter().filter(|message| message.file.is_some()).count(), 1);
    assert!(!was_ever_shown(&world, "MEDIA") && !was_ever_shown(&world, "no such file"));
}

#[tokio::test]
async fn a_jobs_result_holds_the_text_beside_its_calls_unless_it_ends_in_silence() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start().await;
    world.job("bake", "every 1d", "Q1", &[]).await;
    world.model.replies([beside_a_look("Let me see."), Reply::text("[SILENT]")]);
    world.cli(&["cron", "run", "bake"]).await;
    world.model.replies([beside_a_look(RECIPE)]);
    world.cli(&["cron", "run", "bake"]).await;
    assert!(world.shows("owner", "A1").await.text.contains(RECIPE));
    assert_eq!(world.sent_to("owner").len(), 1);
}

#[tokio::test]
async fn a_script_gets_the_text_beside_calls_and_can_do_without_narration() {
    let world = World::empty().await;
    for (config, expected) in [
        ("", format!("Let me see.\n\n{RECIPE}\n\nA1\n")),
        ("display: {interim_assistant_messages: false}", format!("{RECIPE}\n\nA1\n")),
    ] {
        world.write("config.yaml", config);
        world.model.replies([beside_a_look("Let me see."), beside_a_note(RECIPE)]);
        assert_eq!(world.cli(&["chat", "-Q", "-q", "Q1"]).await, expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_terminal_shows_a_repeated_text_once() {
    let world = World::empty().await;
    world.model.replies([beside_a_note(RECIPE), Reply::text(format!("{RECIPE}\n\nA1"))]);
    let mut terminal = Terminal::run(&world, &["chat", "-q", "Q1"]);
    terminal.shows("session_id");
    assert_eq!([RECIPE, "A1"].map(|text| terminal.shown.matches(text).count()), [1, 1], "{}", terminal.shown);
}

#[tokio::test]
async fn only_a_group_can_be_answered_with_silence() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start().await;
    for answer in ["Silent.", "[SILENT]"] {
        world.model.replies([Reply::text(answer), Reply::text(answer)]);
        world.tell("Q1", answer).await;
        assert_eq!(world.cli(&["chat", "-Q", "-q", "Q1"]).await.trim(), answer);
    }
    world.model.replies([Reply::text("[SILENT]")]);
    world.say(mention("owner", "Q2"));
    world.model.asked("Q2").await;
    world.ask(mention("owner", "Q3")).await;
    assert_eq!(world.sent_to("team").len(), 1);
}

async fn a_call_in_text_is_never_shown_or_run_and_is_asked_for_again(mut world: World) {
    const CALL: &str = r#"<tool_call>{"name": "terminal", "arguments": {"command": "touch ran"}}</tool_call>"#;
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write(&format!("I am looking into it.\n\n{CALL}"));
    world.shows("owner", "looking into it").await;
    model.finish("");
    world.shows("owner", "A1").await;
    assert!(world.model.last("Q1").user_message().contains("written as text"));
    assert_eq!(texts(&world), ["A1"]);

    world.model.script(|_| Reply::text(CALL));
    world.tell("Q2", "was not run").await;
    world.model.script(|_| Reply::text(format!("{RECIPE}\n{CALL}")));
    assert!(world.tell("Q3", "was not run").await.text.contains(RECIPE));
    assert!(!was_ever_shown(&world, "tool_call"));

    world.model.script(|_| Reply::text(format!("```\n{CALL}\n```")));
    world.tell("Q4", CALL).await;
    assert!(world.model.calls("Q4").len() == 1 && !world.workdir().join("ran").exists());
}

#[tokio::test]
async fn a_model_that_has_started_in_reasoning_is_held_back_from_then_on() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start_streaming().await;
    world.model.replies([Reply::text("They greet me.\n</think>\n\nA1")]);
    world.ask("Q1").await;
    world.restart().await;
    let cut_off = || Reply::deltas([json!({"content": "I am scheming and"})], "length");
    world.model.replies([cut_off(), cut_off()]);
    world.tell("Q2", "gave no answer").await;
    assert!(!was_ever_shown(&world, "scheming"));
}

#[tokio::test]
async fn reasoning_goes_back_under_the_name_that_it_came_by() {
    let world = World::empty().await;
    let call = json!({"index": 0, "id": "a", "function": {"name": "cronjob", "arguments": r#"{"action":"list"}"#}});
    let end = json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]});
    let rejection = Reply::Status(400, "messages[2] has a property that is unknown here".into());
    world.model.replies([Reply::Events(vec![chunk(json!({"reasoning": "my plan"})), end]), rejection]);
    assert_eq!(world.cli(&["chat", "-Q", "-q", "Q1"]).await, "A1\n");
    let calls = world.model.calls("Q1");
    assert_eq!([1, 2].map(|it| calls[it].messages()[2]["reasoning"].as_str()), [Some("my plan"), None]);
}

#[tokio::test]
async fn a_sloppy_call_is_repaired() {
    let world = World::empty().await;
    let command = json!({"command": "echo qu''ince", "timeout": "30", "background": "false"});
    assert!(world.call("functions.Terminal:0", command).await.contains("quince"));
    let job = json!({"action": "Create", "schedule": "in 2h", "prompt": 4417, "no_agent": "true", "name": null});
    assert!(world.call("cronjob", job).await.contains("Created"));
    let plan = json!({"name": "todo_tool", "todos": r#"[{"id": 1, "content": "quince"}]"#});
    assert!(world.call("tool_call", plan).await.contains("quince"));
    assert!(world.call("terminal", json!({"command": "true", "timeout": "soon"})).await.contains("nothing was run"));
}
