//! Runs: their events, approvals and stop, also across a restart.

use hermes_test_world::{World, model::Reply, process_in};
use serde_json::{Value, json};

use super::{delete_on_q9, started, times_run};

fn names(events: &[Value]) -> Vec<&str> {
    let mut names: Vec<_> = events.iter().map(|event| event["event"].as_str().unwrap()).collect();
    names.dedup();
    names
}

fn text(events: &[Value]) -> String {
    events.iter().filter_map(|event| event["delta"].as_str()).collect()
}

#[tokio::test]
async fn a_run_and_its_key_survive_a_kill_and_its_command_runs_once() {
    let (mut world, api) = started().await;
    let command = json!({"command": "echo ran >> ledger; echo $$ > pid; sleep 600"});
    world.model.use_tools([("Q1", "terminal", command)]);
    let run = api.with("idempotency-key", "k1").run("Q1").await;
    let mut events = api.events(&run).await;
    events.until("tool.started").await;
    process_in(&world.workdir().join("pid")).await;
    world.kill().await;

    let api = world.start_api().await;
    assert_eq!(api.with("idempotency-key", "k1").run("Q1").await, run);
    let rest = api.with("last-event-id", &events.last_id).events(&run).await.rest().await;
    assert_eq!(names(&rest), ["tool.completed", "message.delta", "run.completed"]);
    assert_eq!((api.get(&run).await.json["output"].as_str(), times_run(&world)), (Some("A1"), 1));
    assert_eq!(world.tables().count("submissions"), 1);
}

#[tokio::test]
async fn a_stream_resumes_within_a_reply_and_says_so_if_a_restart_has_replaced_it() {
    let (mut world, api) = started().await;
    let reply = world.model.stream_reply();
    let run = api.run("Q1").await;
    let mut events = api.events(&run).await;
    reply.write("今天");
    assert_eq!(events.until("message.delta").await["delta"], "今天");

    reply.write("下雨");
    let mut resumed = api.with("last-event-id", &events.last_id).events(&run).await;
    assert_eq!(resumed.until("message.delta").await["delta"], "下雨");
    world.model.replies([Reply::text("今天是晴天")]);
    world.kill().await;

    let api = world.start_api().await;
    let after_same_start = api.with("last-event-id", &events.last_id).events(&run).await.rest().await;
    assert_eq!(
        (text(&after_same_start), names(&after_same_start)),
        ("是晴天".into(), vec!["message.delta", "run.completed"])
    );
    let after_other = api.with("last-event-id", &resumed.last_id).events(&run).await.rest().await;
    assert_eq!((text(&after_other), names(&after_other)[0]), ("今天是晴天".into(), "message.restart"));
}

#[tokio::test]
async fn a_stream_resumes_at_every_event_with_exactly_the_later_ones() {
    let (world, api) = started().await;
    let calls = ["echo 1", "false"].map(|command| ("terminal", json!({"command": command})));
    world.model.replies([Reply::Tools(calls.into()), Reply::text("Done.")]);
    let run = api.run("Q1").await;
    api.events(&run).await.until("run.completed").await;

    let summary = |event: &Value| json!([event["event"], event["call_id"], event["delta"]]);
    let all: Vec<_> = api.events(&run).await.rest().await.iter().map(summary).collect();
    assert_eq!(all.len(), 6, "{all:?}");
    let mut events = api.events(&run).await;
    for seen in 1..all.len() {
        events.next().await;
        let rest = api.with("last-event-id", &events.last_id).events(&run).await.rest().await;
        assert_eq!(rest.iter().map(summary).collect::<Vec<_>>(), all[seen..]);
    }
}

#[tokio::test]
async fn an_owners_run_waits_for_their_decision_also_across_a_restart() {
    let (mut world, api) = started().await;
    delete_on_q9(&world);
    let run = api.run("Q9").await;
    let mut events = api.events(&run).await;
    let asked = events.until("approval.request").await;
    assert!(asked["command"].as_str().unwrap().contains("rm -rf 数据"));
    assert_eq!(asked["choices"], json!(["once", "session", "always", "deny"]));
    world.stop().await;
    events.until("stream.interrupted").await;

    let api = world.start_api().await;
    assert_eq!((api.get(&run).await.json["status"].as_str(), times_run(&world)), (Some("waiting_for_approval"), 0));
    let mut events = api.with("last-event-id", &events.last_id).events(&run).await;
    events.until("approval.request").await;
    let decide = async |run: &str, choice| api.post(&format!("{run}/approval"), json!({"choice": choice})).await;
    assert_eq!(decide(&run, "once").await.json["resolved"], 1);
    assert_eq!(names(&events.rest().await), ["approval.responded", "tool.completed", "message.delta", "run.completed"]);
    assert_eq!((decide(&run, "once").await.error(), times_run(&world)), ((409, "approval_not_pending"), 1));

    let run = api.run("Q9").await;
    let mut events = api.events(&run).await;
    events.until("approval.request").await;
    decide(&run, "deny").await;
    assert_eq!((events.until("tool.completed").await["error"].as_bool(), times_run(&world)), (Some(true), 1));
}

#[tokio::test]
async fn an_approval_spells_out_hidden_characters() {
    let (world, api) = started().await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "rm -rf a\u{202e}b"}))]);
    let run = api.run("Q1").await;
    assert_eq!(api.events(&run).await.until("approval.request").await["command"], r"rm -rf a\u{202e}b");
}

#[tokio::test]
async fn runs_in_one_session_have_a_turn_each_and_a_stop_ends_only_its_own() {
    let mut world = World::empty().await;
    world.write("config.yaml", "gateway: {api_server: {max_concurrent_runs: 4}}");
    let api = world.start_api().await.with("x-hermes-session-id", "one");
    world.model.hold("Q1");
    let runs = [api.run("Q1").await, api.run("Q2").await, api.run("Q3").await, api.run("Q4").await];
    let refused = api.post("/v1/runs", json!({"input": "Q5"})).await;
    assert_eq!((refused.error(), &refused.headers["retry-after"]), ((429, "rate_limit_exceeded"), &1.into()));
    world.model.asked("Q1").await;

    for run in [&runs[1], &runs[0]] {
        let mut events = api.events(run).await;
        assert_eq!(api.post(&format!("{run}/stop"), json!({})).await.json["status"], "stopping");
        assert_eq!(names(&[events.next().await.unwrap()]), ["run.cancelled"]);
    }
    for (run, answer) in [(&runs[2], "A3"), (&runs[3], "A4")] {
        assert_eq!(api.events(run).await.until("run.completed").await["output"], answer);
    }
    assert!(world.model.calls("Q2").is_empty());
}
