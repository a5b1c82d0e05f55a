//! A conversation can go on for ever in a small context, and all of it stays on record.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    model::{Call, KEY, REVIEW, Reply, Wire},
    on_every_wire,
};
use serde_json::json;

const SUMMARY: &str = "[Summary.";
const SMALL: &str = "model: {context_length: 8000}\n";

on_every_wire!(an_overflow_is_survived_while_summaries_fail_and_the_gap_is_told_later);

/// A started gateway whose model writes `GIST` as its summaries, and otherwise follows `script`.
async fn summarising_gateway(config: &str, script: impl FnMut(&Call) -> Reply + Send + 'static) -> World {
    start_with_summaries(World::on(Telegram::default()).await, config, script).await
}

async fn start_with_summaries(
    mut world: World,
    config: &str,
    mut script: impl FnMut(&Call) -> Reply + Send + 'static,
) -> World {
    world.set("HERMES_LANGUAGE", "en");
    world.write("config.yaml", config);
    world.model.script(move |call| if is_summary(call) { Reply::text("GIST") } else { script(call) });
    world.start().await;
    world
}

fn is_summary(call: &Call) -> bool {
    call.user_message().contains(SUMMARY)
}

fn is_turn(call: &Call) -> bool {
    !is_summary(call) && !call.user_message().starts_with(REVIEW)
}

/// About 250 tokens.
fn long(marker: usize) -> String {
    format!("{} Q{marker}", "很长的一句话。".repeat(35))
}

#[tokio::test]
async fn hundreds_of_turns_fit_a_small_context_across_restarts_and_a_change_of_provider() {
    converse(400).await;
}

#[tokio::test]
#[ignore = "a long run"]
async fn two_thousand_turns_fit_a_small_context() {
    converse(2000).await;
}

/// With a restart in each quarter, and a change of provider halfway.
async fn converse(turns: u32) {
    let halfway = turns / 2;
    let script = |call: &Call| match call.user_message().ends_with('7') && call.tool_result().is_none() {
        true => Reply::Tools(vec![("read_file", json!({"path": "a.txt"})), ("read_file", json!({"path": "b.txt"}))]),
        false => Reply::echo(call),
    };
    let mut world = World::on(Telegram::default()).await;
    world.lift_rate_limits();
    let other = json!({
        "base_url": world.model.origin,
        "api_key": KEY,
        "api_mode": "anthropic_messages",
        "default_model": "claude-smaller",
        "context_length": 7000,
    });
    let config = format!("{SMALL}memory: {{nudge_interval: 0}}\nproviders: {{other: {other}}}");
    let mut world = start_with_summaries(world, &config, script).await;
    std::fs::write(world.workdir().join("a.txt"), "数据 line\n".repeat(60)).unwrap();
    world.ask("The locker code is walrus. Q1").await;
    for turn in 2..=turns {
        world.ask(format!("第 {turn} 个问题 Q{turn}").as_str()).await;
        if turn % (turns / 4) == turns / 8 {
            world.restart().await;
        } else if turn == halfway {
            world.tell("/model claude-smaller --provider other", "claude-smaller").await;
        }
    }
    assert_eq!(world.answers("owner"), (1..=turns).collect::<Vec<_>>());

    let calls: Vec<_> = world.model.calls("").into_iter().filter(is_turn).collect();
    assert!(calls.iter().all(|call| call.transcript().len() < 7000 * 3));
    assert!(world.model.last(&format!("Q{turns}")).raw.wire == Wire::Messages);
    let extends =
        |pair: &&[Call]| pair[1].messages().starts_with(pair[0].messages()) && pair[1].tools() == pair[0].tools();
    let (breaks, compactions) =
        (calls.windows(2).filter(|pair| !extends(pair)).count(), world.log().matches("compacted from").count());
    assert_eq!(breaks, compactions);
    assert!((turns / 100..turns / 10).contains(&(compactions as u32)), "{compactions} compactions");

    let found = world.cli(&["sessions", "search", &format!("Q{halfway}")]).await;
    assert!(found.contains(&format!("第 {halfway} 个问题")));
    let export = world.cli(&["sessions", "export", "-"]).await;
    assert!((1..=turns).all(|turn| export.contains(&format!("\"A{turn}\""))) && !export.contains("GIST"));
}

#[tokio::test]
async fn old_tool_output_goes_before_anything_is_summarised() {
    let read = |call: &Call| match call.tool_result() {
        None => Reply::Tools(vec![("read_file", json!({"path": "a.txt"}))]),
        Some(_) => Reply::echo(call),
    };
    let world = summarising_gateway(SMALL, read).await;
    std::fs::write(world.workdir().join("a.txt"), format!("{0}\nwalrus\n{0}", "words ".repeat(200))).unwrap();
    for turn in 1..=8 {
        world.ask(format!("Q{turn}").as_str()).await;
    }
    let last = world.model.last("Q8");
    assert!(
        world.model.calls(SUMMARY).is_empty() && (1..8).all(|turn| last.transcript().contains(&format!("A{turn}")))
    );
    assert!(last.tool_result().unwrap().contains("walrus") && last.transcript().matches("walrus").count() < 5);
}

#[tokio::test]
async fn the_agent_can_save_to_memory_before_the_middle_becomes_a_summary() {
    let save = |call: &Call| match call.user_message().contains("about to be replaced") && call.tool_result().is_none()
    {
        true => Reply::Tools(vec![("memory", json!({"action": "add", "target": "user", "content": "Keeps bees"}))]),
        false => Reply::echo(call),
    };
    let world = summarising_gateway(SMALL, save).await;
    world.ask("hello Q1").await;
    for turn in 2..=11 {
        world.ask(long(turn).as_str()).await;
    }
    assert!(world.model.calls("about to be replaced")[0].transcript().contains("A2"));
    assert!(world.model.last(SUMMARY).transcript().contains("A2"));
    let last = world.model.last("Q11");
    assert!(last.system().contains("Keeps bees"));
    let sent = last.transcript();
    assert!(["hello Q1", "GIST", "A10"].iter().all(|kept| sent.contains(kept)) && !sent.contains("A2"), "{sent}");
}

async fn an_overflow_is_survived_while_summaries_fail_and_the_gap_is_told_later(world: World) {
    let world = start_with_summaries(world, "agent: {api_max_retries: 0}", Reply::echo).await;
    world.ask("hello Q1").await;
    for turn in 2..=9 {
        world.ask(long(turn).as_str()).await;
    }
    std::fs::write(world.workdir().join("huge.txt"), "a line of the huge file\n".repeat(400)).unwrap();
    world.model.script(|call| match call.tool_result() {
        _ if is_summary(call) => Reply::Status(529, "Overloaded".into()),
        None => Reply::Tools(vec![("read_file", json!({"path": "huge.txt"}))]),
        Some(_) if call.transcript().len() > call.system().len() + 3000 => {
            Reply::Status(400, "prompt is too long".into())
        }
        Some(_) => Reply::echo(call),
    });
    world.ask("Now do task B, exactly so. Q10").await;
    let last = world.model.last("Q10");
    assert!(last.user_message().ends_with("Now do task B, exactly so. Q10") && !last.transcript().contains("Q2"));
    assert!(last.tool_result().unwrap().contains("left out to save room"));
    assert!(world.cli(&["sessions", "export", "-"]).await.matches("a line of the huge file").count() == 400);

    world.model.script(|call| if is_summary(call) { Reply::text("GIST") } else { Reply::echo(call) });
    world.tell("/compress", "tokens").await;
    assert!(world.model.calls(SUMMARY).iter().rev().take(8).any(|call| call.transcript().contains("A2")));
}

#[tokio::test]
async fn a_message_that_can_never_fit_is_refused_and_the_next_one_works() {
    let refuse = |call: &Call| match call.transcript().contains("Q2") {
        true => Reply::Status(400, "prompt is too long".into()),
        false => Reply::echo(call),
    };
    let world = summarising_gateway("", refuse).await;
    for turn in [1, 11, 12] {
        world.ask(long(turn).as_str()).await;
    }
    world.tell(long(2).as_str(), "more than the model can take").await;
    world.ask("Q3").await;
    assert!(world.model.calls("Q2").len() <= 5 && world.model.last("Q3").transcript().contains("A11"));
}

#[tokio::test]
async fn a_turn_that_never_ends_is_stopped_although_its_steps_are_summarised() {
    let mut step = 0;
    let busy = move |_: &Call| {
        step += 1;
        let plan = json!([{"id": 1, "content": format!("{step} {}", "步骤".repeat(140))}]);
        Reply::Tools(vec![("todo", json!({"todos": plan}))])
    };
    let world = summarising_gateway(&format!("{SMALL}agent: {{max_turns: 30}}"), busy).await;
    world.tell("Keep at it. Q1", "steps").await;
    let calls: Vec<_> = world.model.calls("").into_iter().filter(is_turn).collect();
    assert!(calls.len() == 30 && calls[29].transcript().contains("GIST"), "{}", calls.len());
    assert!(calls.iter().all(|call| call.user_message().ends_with("Keep at it. Q1")));
}

#[tokio::test]
async fn compress_summarises_at_once_and_undo_takes_back_what_the_summary_told() {
    let world = summarising_gateway("", Reply::echo).await;
    world.tell("/compress", "stays as it is").await;
    for turn in 1..=5 {
        world.ask(long(turn).as_str()).await;
    }
    world.tell("/compress", "down from").await;
    world.ask("Q6").await;
    let sent = world.model.last("Q6").transcript();
    assert!(sent.contains("GIST") && sent.contains("A5") && !sent.contains("A2"), "{sent}");

    world.tell("/undo 4", "4").await;
    world.ask("Q7").await;
    let sent = world.model.last("Q7").transcript();
    assert!(!sent.contains("GIST") && sent.contains("A2") && !sent.contains("A3"), "{sent}");
}
