//! What a chat sees while an answer is being written, and that it ends with one whole copy of it.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, mention,
    model::{KEY, Reply, markers},
    service::Fault,
};
use serde_json::json;

async fn streaming() -> World {
    let mut world = World::on(Telegram::default()).await;
    world.set("TELEGRAM_HOME_CHANNEL", "1");
    world.start_streaming().await;
    world
}

fn ever_shown(world: &World) -> String {
    world
        .service()
        .read(|state| state.attempts.iter().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n"))
}

/// A command that runs until the test lets it end.
fn held_command(world: &World, marker: &'static str) -> impl FnOnce() + use<> {
    world.model.use_tools([(
        marker,
        "terminal",
        json!({"command": format!("until [ -e {marker} ]; do sleep 0.05; done")}),
    )]);
    let signal = world.workdir().join(marker);
    move || std::fs::write(signal, "").unwrap()
}

#[tokio::test]
async fn a_draft_shows_no_reasoning_marker_or_secret() {
    let world = streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    let (start, end) = KEY.split_at(15);
    model.write(&format!("<think>scheming</think>第一段\nMEDIA:/nowhere/a.png\n密钥 {start}"));
    world.shows("owner", "密钥").await;
    model.write(&format!("{end} 第二段\nMEDIA:/no 文"));
    world.shows("owner", "第二段").await;
    let shown = ever_shown(&world);
    assert!(["scheming", "MEDIA", start].iter().all(|text| !shown.contains(text)), "{shown}");
}

#[tokio::test]
async fn a_long_answer_rolls_over_and_loses_nothing() {
    let world = streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    let lines =
        |numbers: std::ops::Range<u32>| numbers.map(|number| format!("A{number} 这是一行。\n\n")).collect::<String>();
    model.write(&lines(0..500));
    world.shows("owner", "A499").await;
    assert_eq!(world.sent_to("owner").len(), 2);
    model.finish(&lines(500..1000));
    world.shows("owner", "A999").await;
    assert_eq!(markers('A', &world.text("owner")), Vec::from_iter(0..1000));
}

#[tokio::test]
async fn without_the_right_to_change_messages_the_answer_still_comes() {
    let world = streaming().await;
    world.fail_sends([Some(Fault::Forbidden)]);
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("A0 开头。\n\n");
    world.logs("will show when it is complete").await;
    model.finish("A1");
    assert_eq!(world.shows("owner", "A1").await.earlier.len(), 0);
}

#[tokio::test]
async fn half_an_answer_is_never_left_to_pass_for_a_whole_one() {
    let world = streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("```\nfirst half\n");
    world.shows("owner", "first half").await;
    world.say("/stop");
    assert!(world.shows("owner", "Stopped before it was finished").await.text.contains("first half"));
    model.cancelled().await;
    world.ask("Q2").await;
}

#[tokio::test]
async fn one_line_says_what_is_running_and_gives_way_to_the_answer() {
    let world = streaming().await;
    let release = held_command(&world, "Q1");
    world.say("Q1");
    world.shows("owner", "⏳ terminal until").await;
    release();
    assert_eq!((world.shows("owner", "A1").await.text.trim(), world.sent_to("owner").len()), ("A1", 1));

    let release = held_command(&world, "Q2");
    world.say(mention("owner", "Q2"));
    assert!(!world.shows("team", "⏳ terminal").await.text.contains("until"), "a group is not shown the command");
    world.model.script(|_| Reply::text("[SILENT]"));
    release();
    world
        .service()
        .until("the line to go", |state| state.sent.iter().all(|message| message.chat != "team").then_some(()))
        .await;
}

#[tokio::test]
async fn an_approval_and_the_end_of_a_long_turn_call_whoever_asked() {
    let mut world = World::on(Telegram::default()).await;
    world.set_clock("2027-03-01T08:00Z");
    world.set("TELEGRAM_HOME_CHANNEL", "1");
    world.start_streaming().await;
    let release = held_command(&world, "Q1");
    world.say(mention("owner", "Q1"));
    world.shows("team", "⏳").await;
    world.model.replies([Reply::Tools(vec![("terminal", json!({"command": "rm -rf data"}))])]);
    release();
    assert_eq!(world.shows("team", "rm -rf").await.pings, ["owner"]);

    let model = world.model.stream_reply();
    world.tell(mention("owner", "/approve"), "Approved").await;
    model.write("A0 开头。\n\n");
    world.shows("team", "开头").await;
    world.set_clock("2027-03-01T08:10Z");
    model.finish("A1");
    assert_eq!(world.shows("team", "reply is above").await.pings, ["owner"]);
    let text = world.text("team");
    assert!(text.find("Approved") < text.find("A1"), "the answer stands below the question: {text}");
}

#[tokio::test]
async fn drafts_are_on_unless_the_settings_say_otherwise() {
    for (config, is_drafted) in [("", true), ("streaming:\n  enabled: false\n", false)] {
        let mut world = World::on(Telegram::default()).await;
        world.write("config.yaml", format!("{config}display:\n  tool_progress: new\n"));
        world.start().await;
        let model = world.model.stream_reply();
        world.say("Q2");
        model.write("开头。\n\n");
        if is_drafted {
            world.shows("owner", "开头").await;
        }
        model.finish("A2");
        assert_eq!(!world.shows("owner", "A2").await.earlier.is_empty(), is_drafted);

        let call =
            json!({"index": 0, "id": "a", "function": {"name": "terminal", "arguments": r#"{"command": "sleep 60"}"#}});
        world
            .model
            .replies([Reply::deltas([json!({"content": "我看一下"}), json!({"tool_calls": [call]})], "tool_calls")]);
        world.say("Q1");
        assert!(!world.shows("owner", "⏳ terminal").await.text.contains("sleep"));
        world.tell("/stop", "Stopped").await;
    }
}

#[tokio::test]
async fn the_word_for_silence_is_no_draft_in_a_chat_or_a_job() {
    let world = streaming().await;
    let in_chat = world.model.stream_reply();
    world.say(mention("owner", "Q1"));
    world.model.asked("Q1").await;
    in_chat.write("[SILENT");
    let in_job = world.model.stream_reply();
    world.job("watch", "every 1d", "Q2", &[]).await;
    let run = world.cli(&["cron", "run", "watch"]);
    let write = async {
        world.model.asked("Q2").await;
        in_job.write("[SILENT]");
        // An answer that began later has had the time to show.
        let later = world.model.stream_reply();
        world.say(mention("member", "Q3"));
        later.write("开头。\n\n");
        world.shows("team", "开头").await;
        in_chat.finish("]");
        in_job.finish("");
    };
    tokio::join!(run, write);
    world.ask("Q4").await;
    assert!(!ever_shown(&world).contains("SILENT"));
}
