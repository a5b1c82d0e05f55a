//! A budget stops those who have spent it, and nobody else.

use hermes_test_world::{World, direct, model::Reply};
use serde_json::json;

use super::priced_gateway;

#[tokio::test]
async fn a_members_budget_warns_the_owner_stops_that_member_alone_and_starts_again_at_midnight() {
    let mut world = priced_gateway("budgets:\n  per_member: {tokens: '3,500'}\n  warn_at: 50%\n").await;
    world.ask("Q1").await;
    for user_message in ["Q2", "Q3", "Q4", "Q5"] {
        world.ask(direct("member", user_message)).await;
    }
    world.shows("owner", "is used up").await;
    world.restart().await;
    world.tell(direct("member", "Q6"), "Your budget for today is used up").await;
    world.ask("Q7").await;
    assert!(world.model.calls("Q6").is_empty());
    let told = world.text("owner");
    assert!(told.contains("running out: 2k of 3.5k tokens"), "{told}");
    assert_eq!([told.matches("running out").count(), told.matches("used up").count()], [1, 1]);
    assert_eq!(world.json(&["trace", "Q6"]).await[0]["outcome"], "over-budget");

    world.set_clock("2027-03-02T00:00:01+08:00");
    world.ask(direct("member", "Q8")).await;
}

#[tokio::test]
async fn the_overall_budget_in_dollars_holds_for_owners_and_the_terminal_too() {
    let world =
        priced_gateway("budgets: {overall: {dollars: $0.015}}\nmodels: {test-model: {price: {input: 1, output: 1}}}")
            .await;
    world.cli(&["chat", "-q", "Q1"]).await;
    world.ask("Q2").await;
    world.tell("Q3", "budget for this bot is used up").await;
    assert_eq!(world.run(&["chat", "-q", "Q4"]).await.code, 1);
    assert_eq!(world.model.calls("").len(), 2);
}

#[tokio::test]
async fn a_budget_stops_a_turn_between_its_steps() {
    let world = priced_gateway("budgets: {overall: {tokens: 1}}").await;
    world.model.use_tools([("Q1", "todo", json!({}))]);
    world.tell("Q1", "budget for this bot is used up").await;
    assert_eq!(world.model.calls("Q1").len(), 1);
}

#[tokio::test]
async fn a_job_over_its_budget_is_reported_once_and_stops_no_other() {
    let world = priced_gateway("budgets: {per_job: {tokens: 1k}}").await;
    world.job("news", "every 9h", "Q1", &[]).await;
    world.job("other", "every 9h", "Q2", &[]).await;
    for code in [0, 1, 1] {
        assert_eq!(world.run(&["cron", "run", "news"]).await.code, code);
    }
    world.cli(&["cron", "run", "other"]).await;
    assert_eq!(world.answers("owner"), [1, 2]);
    assert_eq!(world.text("owner").matches("Its budget for today is used up").count(), 1);
}

#[tokio::test]
async fn a_call_that_is_stopped_still_counts() {
    let world = priced_gateway(
        "budgets: {per_member: {dollars: 0.001}}\nmodels: {test-model: {price: {input: 50, output: 50}}}",
    )
    .await;
    world.model.hold("Q1");
    world.say(direct("member", "Q1"));
    world.model.asked("Q1").await;
    world.tell(direct("member", "/stop"), "Stopped").await;
    world.tell(direct("member", "Q2"), "used up").await;
}

#[tokio::test]
async fn a_model_without_a_price_is_not_asked_under_a_budget_that_is_only_in_dollars() {
    let world = priced_gateway("budgets: {per_member: {dollars: 1}}").await;
    world.ask("Q0").await;
    world.tell(direct("member", "Q1"), "cannot answer at the moment").await;
    world.shows("owner", "has no price").await;
    assert!(world.model.calls("Q1").is_empty());
    world.write("config.yaml", "budgets: {per_member: {dollars: 1, tokens: 1M}}");
    world.logs("the changed settings are in force").await;
    world.ask(direct("member", "Q2")).await;
}

#[tokio::test]
async fn a_fallback_without_a_price_is_passed_over_under_a_budget_in_dollars() {
    let prices = "{test-model: {price: {input: 1, output: 1}}, third: {price: {input: 1, output: 1}}}";
    let fallbacks = "fallback_providers: [{model: second}, {model: third}]";
    let world = priced_gateway(&format!("budgets: {{overall: {{dollars: 1}}}}\n{fallbacks}\nmodels: {prices}")).await;
    world.model.replies([Reply::Status(402, "pay".into())]);
    world.ask("Q1").await;
    let asked: Vec<_> = world.model.calls("Q1").iter().map(|call| call.json["model"].clone()).collect();
    assert_eq!(asked, ["test-model", "third"]);
}

#[tokio::test]
async fn a_turn_with_a_budget_waits_for_a_locked_database() {
    let world = priced_gateway("budgets: {overall: {tokens: 20M}}").await;
    // An empty reply is asked for again, with nothing stored in between.
    world.model.replies([Reply::text("")]);
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    let lock = world.tables().locked();
    world.model.release();
    world.logs("waiting for the database").await;
    drop(lock);
    world.shows("owner", "A1").await;
}

#[tokio::test]
async fn a_budget_that_cannot_be_read_starts_nothing() {
    let world = World::empty().await;
    for (config, complaint) in [
        ("budgets: {overall: {tokens: lots}}", "`budgets.overall.tokens` in config.yaml is `lots`"),
        ("budgets: {per_job: {dollars: -1}}", "give a number"),
        ("budgets: {per_job: {dollars: '2,50'}}", "give a number"),
        ("budgets: {per_job: {dollars: ¥5}}", "give a number"),
        ("budgets: {per_job: {yuan: $5}}", "give a number"),
        ("budgets: {yuan_per_dollar: 0.14}", "such as 7.1"),
        ("budgets: {per_member: {token: 5}}", "`tokens`"),
        ("budgets: {overall: 5000}", "{tokens: 200k}"),
        ("budgets: {warn_at: 80}", "80%"),
    ] {
        world.write("config.yaml", config);
        let output = world.run(&["chat", "-q", "Q1"]).await;
        assert!(output.code != 0 && output.stderr.contains(complaint), "{config}: {}", output.stderr);
    }
    assert!(world.model.calls("").is_empty());
}

#[tokio::test]
async fn a_turn_that_repeats_a_failing_call_is_stopped_and_one_that_tries_other_things_goes_on() {
    let world = World::empty().await;
    world.model.script(|_| Reply::Tools(vec![("terminal", json!({"command": "exit 3"}))]));
    assert_eq!(world.run(&["chat", "--yolo", "-q", "Q1"]).await.code, 1);
    assert_eq!(world.model.calls("Q1").len(), 4);

    let failing = |code| Reply::Tools(vec![("terminal", json!({"command": format!("exit {code}")}))]);
    world.model.replies([1, 1, 1, 2, 2, 2].map(failing));
    assert!(world.cli(&["chat", "--yolo", "-q", "Q2"]).await.contains("A2"));
}
