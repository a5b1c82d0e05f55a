//! What holds a batch back: its workers, its budget, and a model that does not answer.

use hermes_test_world::{
    World,
    model::{Reply, markers},
};
use serde_json::json;

use crate::front_ends::batch::files::{BATCH, answers, batch, records, statistics, write_prompts};

#[tokio::test]
async fn as_many_lines_run_at_once_as_there_are_workers() {
    let world = World::empty().await;
    write_prompts(&world, (1..=30).map(|number| format!("Q{number}")));
    let refused = world.run(&batch(&["--workers", "65"])).await;
    assert!(refused.stderr.contains("max_concurrent_turns"), "{}", refused.stderr);
    world.model.hold("Q");

    let running = world.command(&batch(&["--workers", "20"])).spawn().unwrap();
    world.model.asked_times("Q", 20).await;
    assert_eq!(world.tables().count("inbox"), 20);
    world.model.release();

    assert!(running.wait_with_output().await.unwrap().status.success());
    assert_eq!((answers(&world).len(), world.model.calls("Q").len()), (30, 30));
}

#[tokio::test]
async fn a_budget_holds_over_all_starts_and_needs_a_price_if_it_is_in_money() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1", "Q2", "Q3", "Q4"]);
    world.model.script(Reply::priced);
    let unpriced = world.run(&batch(&["--budget-dollars", "5"])).await;
    assert!(unpriced.stderr.contains("test-model has no price"), "{}", unpriced.stderr);
    world.write("config.yaml", "models:\n  test-model:\n    price: {input: 1, output: 1}\n");

    for (flag, amount, done) in
        [("--budget-tokens", "2k", 2), ("--budget-yuan", "¥0.1", 2), ("--budget-dollars", "$0.025", 3)]
    {
        let run = world.run(&batch(&["--workers", "1", flag, amount])).await;
        assert!(run.code == 1 && run.stdout.contains("The budget is spent"), "{}{}", run.stdout, run.stderr);
        assert_eq!(world.model.calls("Q").len(), done, "{flag}");
    }
    assert_eq!(statistics(&world)["remaining_prompts"], 1);
    assert!(world.cli(&BATCH).await.contains("$0.04"));
}

#[tokio::test]
async fn a_line_that_fails_is_kept_apart_and_runs_again_only_on_request() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1", "Q2"]);
    world.model.use_tools([("Q1", "terminal", json!({"command": "ls; touch left"}))]);

    let run = world.run(&batch(&["--max-turns", "1"])).await;
    let error = "Line 1 failed: it has no answer at the limit of --max-turns 1";
    assert!(run.code == 1 && run.stderr.contains(error) && !run.stderr.contains("session="), "{}", run.stderr);
    let [failed] = &records(&world, "failed_trajectories.jsonl")[..] else { panic!() };
    assert_eq!(json!([failed["completed"], failed["conversations"][3]["from"]]), json!([false, "tool"]));
    assert_eq!(failed["conversations"].as_array().unwrap().len(), 4);
    assert_eq!(world.run(&BATCH).await.code, 1);
    assert_eq!(world.model.calls("Q").len(), 2);

    world.cli(&batch(&["--retry-failed"])).await;
    assert_eq!(answers(&world), ["A1", "A2"]);
    assert!(!world.model.result("Q1").contains("left"));
}

#[tokio::test]
async fn a_model_that_never_replies_stops_the_batch_and_makes_no_line_fail() {
    let world = World::empty().await;
    write_prompts(&world, (1..=50).map(|number| format!("Q{number}")));
    world.model.script(|_| Reply::Status(401, "wrong key".into()));

    let run = world.run(&batch(&["--workers", "1"])).await;

    assert!(run.code == 1 && run.stdout.contains("10 lines in a row got no reply"), "{}", run.stdout);
    assert!(run.stderr.contains("Line 10 did not run") && !run.stderr.contains("session="), "{}", run.stderr);
    assert_eq!((world.model.calls("Q").len(), &statistics(&world)["remaining_prompts"]), (10, &json!(50)));

    // Ten lines that get no reply do not hold up the others. One that the provider refuses has failed.
    world.model.script(|call| match markers('Q', &call.user_message())[0] {
        ..=10 => Reply::Status(401, "wrong key".into()),
        11 => Reply::Status(400, "no".into()),
        _ => Reply::echo(call),
    });
    let run = world.run(&batch(&["--workers", "1"])).await;
    assert!(run.stdout.contains("39 of 50 done, 1 failed"), "{}{}", run.stdout, run.stderr);

    world.model.script(Reply::echo);
    assert!(world.run(&BATCH).await.stdout.contains("49 of 50 done, 1 failed"));
    assert_eq!(records(&world, "failed_trajectories.jsonl").len(), 1);
}

#[tokio::test]
async fn a_line_that_the_days_budget_held_back_runs_with_the_same_command() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1", "Q2"]);
    world.model.script(Reply::priced);
    world.write("config.yaml", "budgets: {overall: {tokens: 500}}\n");
    let run = world.run(&batch(&["--workers", "1"])).await;
    assert!(run.stdout.contains("1 of 2 done ·") && run.stdout.contains("day's limit"), "{}{}", run.stdout, run.stderr);

    world.write("config.yaml", "");
    world.cli(&BATCH).await;
    assert_eq!(answers(&world), ["A1", "A2"]);
}
