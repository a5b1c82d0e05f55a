//! The review that follows a turn: when it runs, what it may touch, and what becomes of what it learnt.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{
    World, direct,
    files::skill_file,
    model::{Call, REVIEW, Reply},
    service::IncomingMessage,
    table_row,
    terminal::Terminal,
};
use serde_json::{Value, json};

type Step = (&'static str, Value);

/// On each marker, the model makes these calls one after another and then answers.
fn plan(world: &World, plans: impl IntoIterator<Item = (&'static str, Vec<Step>)>) {
    let plans: Vec<_> = plans.into_iter().collect();
    world.model.script(move |call| {
        let steps = plans.iter().find(|(marker, _)| call.user_message().contains(marker));
        let next = steps.and_then(|(_, steps)| steps.get(results(call).len()));
        next.map_or_else(|| Reply::echo(call), |step| Reply::Tools(vec![step.clone()]))
    });
}

/// The results of the tool calls since the user message.
fn results(call: &Call) -> Vec<&str> {
    let turn = call.messages().rsplit(|message| message["role"] == "user").next().unwrap();
    turn.iter()
        .filter(|message| message["role"] == "tool")
        .map(|message| message["content"].as_str().unwrap())
        .collect()
}

fn steps(count: usize) -> Vec<Step> {
    vec![("todo", json!({})); count]
}

fn failing_step() -> Step {
    ("terminal", json!({"command": "ls public"}))
}

fn create_skill(name: &str, description: &str) -> Step {
    let content = skill_file(name, description, "## Procedure\nUpload to the walrus host.");
    ("skill_manage", json!({"action": "create", "name": name, "content": content, "reason": "it took five steps"}))
}

fn note(content: &str) -> Step {
    ("memory", json!({"action": "add", "target": "user", "content": content}))
}

/// Waits for the end of the gateway's `count`th review.
async fn reviewed(world: &World, count: usize) {
    world.logs_times(" is over", count).await;
}

#[tokio::test]
async fn a_task_becomes_a_skill_that_is_kept_used_patched_after_a_failure_and_rolled_back() {
    let world = World::started(Feishu::default()).await;
    plan(&world, [("Q1", steps(5)), (REVIEW, vec![create_skill("deploy-blog", "Publish the blog")])]);
    world.ask("publish the blog Q1").await;
    let offer = world.shows("owner", "I drafted the skill").await;
    reviewed(&world, 1).await;
    let (turn, review) = (world.model.last("Q1"), &world.model.calls(REVIEW)[0]);
    assert!(
        review.messages().starts_with(turn.messages()) && review.json["tools"] == turn.json["tools"],
        "the cache hits"
    );
    assert!(!review.user_message().contains("when asked"), "a review creates skills unasked");
    assert!(world.cli(&["skills", "pending"]).await.contains("deploy-blog"));

    // A pending skill is not used until it is kept.
    world.tell("/new", "Started").await;
    world.ask("/deploy-blog Q2").await;
    assert!(!world.model.last("Q2").transcript().contains("walrus"));
    world.tell(IncomingMessage { press: Some(offer), ..direct("owner", "Keep") }, "Kept").await;

    let view: Step = ("skill_view", json!({"name": "deploy-blog"}));
    let patch = json!({"action": "patch", "name": "deploy-blog", "old_string": "walrus", "new_string": "otter",
                       "reason": "the host moved"});
    let reviewing = vec![view.clone(), ("skill_manage", patch)];
    let recovering = vec![view.clone(), failing_step(), steps(1).remove(0)];
    plan(&world, [("smooth", vec![view.clone()]), ("rocky", recovering), (REVIEW, reviewing)]);
    world.tell("/new", "Started").await;
    for number in 3..6 {
        world.ask(format!("smooth Q{number}").as_str()).await;
    }
    let used = world.model.last("Q3");
    assert!(used.system().contains("deploy-blog: Publish the blog") && results(&used)[0].contains("walrus"));

    world.ask("rocky Q6").await;
    assert!(world.shows("owner", "I patched the skill").await.text.contains("the host moved"));
    reviewed(&world, 2).await;
    assert!(world.cli(&["skills", "diff", "deploy-blog"]).await.contains("+Upload to the otter host."));

    // The patch turns out to be wrong.
    plan(&world, [("again", vec![view, failing_step()])]);
    for number in 7..10 {
        world.ask(format!("again Q{number}").as_str()).await;
    }
    assert!(!world.model.last("Q9").transcript().contains(REVIEW), "a review leaves nothing in history");
    let stats = world.cli(&["skills", "stats"]).await;
    assert!(stats.contains("worse since version 2: 0 of 3 went well, against 3 of 4 with version 1"), "{stats}");

    world.tell("/skills rollback deploy-blog", "Undid").await;
    world.ask("/deploy-blog Q10").await;
    assert!(world.model.last("Q10").user_message().contains("walrus"));
    let history = world.cli(&["skills", "history", "deploy-blog"]).await;
    let [first, second, third] = ["1", "2", "3"].map(|number| table_row(&history, number));
    assert!(first[8..].join(" ") == "it took five steps" && second[8..].join(" ") == "the host moved", "{history}");
    assert_ne!(first[7], second[7], "each names the session that it came from");
    assert!(third.join(" ").ends_with("rolled back to version 1"), "{history}");
}

#[tokio::test]
async fn plain_turns_are_reviewed_at_the_interval_and_each_in_its_own_memory() {
    let world = World::started_with(Feishu::default(), "memory:\n  nudge_interval: 3\n").await;
    plan(&world, [("Q1", steps(4)), (REVIEW, vec![note("养了一只橘猫"), create_skill("feed-cat", "Feed the cat")])]);
    for user_message in ["Q1", "Q2", "Q3"] {
        assert!(world.model.calls(REVIEW).is_empty());
        world.ask(direct("member", user_message)).await;
    }
    reviewed(&world, 1).await;
    assert!(results(&world.model.last(REVIEW))[1].starts_with("Error"), "a member's turn writes no skill");
    assert!(!world.cli(&["skills"]).await.contains("feed-cat"));
    world.tell(direct("member", "/memory"), "橘猫").await;
    world.ask("Q4").await;
    assert!(!world.model.last("Q4").transcript().contains("橘猫"));
}

#[tokio::test]
async fn a_retry_counts_against_the_skill_and_is_reviewed() {
    let world = World::started(Feishu::default()).await;
    world.ask("/translate Q1").await;
    world.tell("/retry", "A1").await;
    assert!(world.model.asked(REVIEW).await.user_message().contains("taken back"));
    assert_eq!(world.model.last("Q1").transcript().matches("<skill name").count(), 1);
    assert_eq!(table_row(&world.cli(&["skills", "stats"]).await, "translate")[1..5], ["1", "0", "0", "1"]);
}

#[tokio::test]
async fn a_review_touches_only_memory_and_skills_and_destroys_nothing() {
    let world = World::started(Feishu::default()).await;
    let calls = vec![
        ("cronjob", json!({"action": "create", "schedule": "every 1h", "prompt": "walrus"})),
        ("skill_manage", json!({"action": "delete", "name": "debugging", "reason": "x"})),
        create_skill("find-bug", "Find the cause of a bug or failing test"),
        note("likes tea"),
    ];
    plan(&world, [("Q1", steps(5)), (REVIEW, calls)]);
    world.ask("Q1").await;
    reviewed(&world, 1).await;
    let last = world.model.last(REVIEW);
    let expected = ["only memory and skills", "neither rewrites nor deletes", "`debugging` is nearly the same", "Done"];
    assert_eq!(results(&last).len(), expected.len());
    results(&last).iter().zip(expected).for_each(|(result, expected)| assert!(result.contains(expected), "{result}"));
    assert!(world.cli(&["audit"]).await.contains("review: memory"));
}

#[tokio::test]
async fn what_was_discarded_or_erased_does_not_come_back() {
    let world = World::started(Feishu::default()).await;
    plan(
        &world,
        [("long", steps(5)), (REVIEW, vec![note("likes tea"), create_skill("deploy-blog", "Publish the blog")])],
    );
    world.ask("long Q1").await;
    reviewed(&world, 1).await;
    world.tell("/skills discard deploy-blog", "Discarded").await;
    world.ask("Q2").await;
    world.tell("/memory forget tea", "Erased").await;
    world.ask("long Q3").await;
    reviewed(&world, 2).await;
    let last = world.model.last(REVIEW);
    assert!(results(&last)[0].contains("erased") && results(&last)[1].contains("discarded"), "{:?}", results(&last));
}

#[tokio::test]
async fn a_slow_or_failing_review_holds_up_no_answer_and_no_stop() {
    let mut world = World::started_with(Feishu::default(), "memory:\n  nudge_interval: 1\n").await;
    let refuse = |call: &Call| match call.user_message().contains(REVIEW) {
        true => Reply::Status(400, "no".into()),
        false => Reply::echo(call),
    };
    world.model.script(refuse);
    world.ask(direct("member", "Q1")).await;
    world.logs("ended early").await;
    assert_eq!(world.text("member"), "A1");

    world.model.hold(REVIEW);
    let before = world.model.calls(REVIEW).len();
    world.ask("Q2").await;
    world.model.asked_times(REVIEW, before + 1).await;
    world.ask("Q3").await;
    world.terminate().await;
    assert!(world.exit().await.success());
    assert_eq!(world.model.calls(REVIEW).len(), before + 1, "a session has one review at a time");
}

#[tokio::test]
async fn the_terminal_waits_for_the_review_and_says_what_it_learnt_unless_that_is_off() {
    let world = World::empty().await;
    plan(&world, [("Q", steps(5)), (REVIEW, vec![note("likes tea"), create_skill("deploy-blog", "Publish the blog")])]);
    world.cli(&["chat", "-Q", "-q", "Q1"]).await;
    world.write("config.yaml", "learning:\n  enabled: false\n");
    world.cli(&["chat", "-q", "Q2"]).await;
    assert!(world.model.calls(REVIEW).is_empty());

    world.write("config.yaml", "");
    let output = world.run(&["chat", "-q", "Q3"]).await;
    assert_eq!(output.stdout, "A3\n");
    assert!(output.stderr.contains("Remembered: likes tea"), "{}", output.stderr);
    assert!(output.stderr.contains("hermes skills keep deploy-blog"), "{}", output.stderr);
    world.cli(&["skills", "keep", "deploy-blog"]).await;
    assert_eq!(table_row(&world.cli(&["skills"]).await, "deploy-blog")[2], "learnt");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_terminal_announces_a_pending_skill_at_once_and_asks_about_it_when_it_ends() {
    let world = World::empty().await;
    plan(&world, [("Q", steps(5)), (REVIEW, vec![create_skill("deploy-blog", "Publish the blog")])]);
    let mut terminal = Terminal::run(&world, &["chat", "Q1"]);
    terminal.answer("/skills keep deploy-blog", "exit");
    terminal.answer("Keep the skill deploy-blog?", "everybody");
    assert_eq!(terminal.exit_code(), 0);
    assert!(world.home().join("skills/deploy-blog/SKILL.md").exists());
}

#[tokio::test]
async fn what_a_review_removes_to_make_room_can_be_brought_back() {
    let world = World::started_with(Feishu::default(), "memory:\n  nudge_interval: 1\n  user_char_limit: 30\n").await;
    world.write("memories/USER.md", "keeps a walrus");
    let (remove, add) =
        (json!({"action": "remove", "target": "user", "old_text": "walrus"}), "drinks tea every morning");
    plan(&world, [(REVIEW, vec![note(add), ("memory", remove), note(add)])]);
    world.ask("Q1").await;
    reviewed(&world, 1).await;
    assert!(results(&world.model.last(REVIEW))[0].contains("nothing was saved"));
    let read = |name| std::fs::read_to_string(world.home().join("memories").join(name)).unwrap();
    assert_eq!(["USER.md", "RETIRED.md"].map(read), [add, "keeps a walrus"]);
}
