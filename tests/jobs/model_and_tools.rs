//! A job's own model, toolsets and inputs, whether it was made here or imported from the Python release.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct,
    model::{KEY, Model, Reply},
};
use serde_json::{Value, json};

/// Writes the Python release's file of jobs. Each job is hourly, and reports to no chat.
fn write_python_jobs(world: &World, jobs: impl IntoIterator<Item = Value>) {
    let complete = |mut job: Value| {
        job["schedule"] = json!({"kind": "interval", "minutes": 60});
        job["deliver"] = "local".into();
        job
    };
    world.write("cron/jobs.json", json!({"jobs": jobs.into_iter().map(complete).collect::<Vec<_>>()}).to_string());
}

#[tokio::test]
async fn a_job_has_its_own_model_and_no_more_than_its_own_toolsets_while_its_script_still_runs() {
    let world = World::on(Telegram::default()).await;
    world.write("scripts/facts.sh", "echo 42");
    world.job("news", "every 1d", "Q1", &["--model", "small", "--toolsets", "web", "--script", "facts.sh"]).await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "touch made"}))]);
    world.cli(&["cron", "run", "news"]).await;
    let call = world.model.last("Q1");
    assert_eq!((call.tools(), &call.json["model"]), (vec!["web_extract", "web_search"], &json!("small")));
    assert!(call.transcript().contains("> 42") && !world.workdir().join("made").exists());

    let blanks = json!({"action": "update", "job_id": "news", "model": "", "enabled_toolsets": [], "name": "daily"});
    assert!(world.call("cronjob", blanks).await.contains("Model: small\nToolsets: web"));
    let freed = world.json(&["cron", "edit", "daily", "--model", "default", "--toolsets", "all"]).await;
    assert_eq!((&freed["model"], &freed["enabled_toolsets"]), (&Value::Null, &json!([])));

    for (option, value, cause) in [
        ("--provider", "kimi", "KIMI_API_KEY"),
        ("--base-url", "nowhere", "whole address"),
        ("--toolsets", "wbe", "no toolset `wbe`"),
        ("--context-from", "nothing", "no job `nothing`"),
    ] {
        let rejection = world.run(&["cron", "edit", "daily", option, value]).await;
        assert!(rejection.code == 1 && rejection.stderr.contains(cause), "{}", rejection.stderr);
    }
}

#[tokio::test]
async fn the_tool_gives_a_job_no_more_than_its_creator_has() {
    let world = World::started(Telegram::default()).await;
    world.job("salary", "every 1d", "-", &[]).await;
    for (user, key, value, outcome) in [
        ("member", "model", json!("costly"), "only an owner"),
        ("member", "context_from", json!(["salary"]), "there is no job"),
        ("owner", "base_url", json!(world.model.origin), "only `hermes cron edit --base-url`"),
        ("owner", "model", json!("costly"), "Model: costly"),
        ("member", "enabled_toolsets", json!(["terminal", "web"]), "Created job"),
    ] {
        let mut job = json!({"action": "create", "schedule": "every 1d", "prompt": "Q7", "name": user});
        job[key] = value;
        world.model.use_tools([("Q1", "cronjob", job)]);
        world.tell(direct(user, "Q1"), "A1").await;
        assert!(world.model.result("Q1").contains(outcome), "{key}: {}", world.model.result("Q1"));
    }
    world.cli(&["cron", "run", "member"]).await;
    assert_eq!(world.model.last("Q7").tools(), ["web_extract", "web_search"]);
}

#[tokio::test]
async fn a_job_reads_anothers_result_and_gains_no_permanent_approval_for_a_members() {
    let world = World::started_with(Telegram::default(), "command_allowlist: [recursive delete]\n").await;
    let members = json!({"action": "create", "schedule": "every 1d", "prompt": "Q5", "name": "members"});
    world.model.use_tools([("Q1", "cronjob", members), ("Q9", "terminal", json!({"command": "rm -rf cache"}))]);
    world.ask(direct("member", "Q1")).await;
    world.job("owners", "every 1d", "Q6", &[]).await;
    world.job("digest", "every 1d", "Q9", &[]).await;
    for (source, result, may_run) in [("owners", "> A6", true), ("members", "> A5", false)] {
        world.cli(&["cron", "edit", "digest", "--context-from", source]).await;
        world.cli(&["cron", "run", source]).await;
        world.cli(&["cron", "run", "digest"]).await;
        assert!(world.model.last("Q9").transcript().contains(result));
        assert_eq!(world.model.result("Q9") == "[exit code 0]", may_run, "{source}");
    }

    assert!(world.run(&["cron", "remove", "members"]).await.stderr.contains("reads this job's results"));
    world.tell(direct("member", "/cron remove members"), "Removed").await;
    assert!(world.run(&["cron", "run", "digest"]).await.stdout.contains("which is gone"));
}

#[tokio::test]
async fn an_imported_job_keeps_its_server_toolsets_and_input_and_is_sent_no_key_of_another_host() {
    let (mut world, local) = (World::on(Telegram::default()).await, Model::start().await);
    let (address, other) = (format!("{}/v1", local.origin), Model::start().await);
    world.set("DEEPSEEK_API_KEY", format!("{KEY}-deepseek"));
    world.write("config.yaml", format!("providers: {{lab: {{base_url: '{address}', api_key: {KEY}-lab}}}}"));
    world.write(
        "cron/output/aa/2020-01-01_09-00-00.md",
        "# Cron Job\n\n## Prompt\n\nGather\n\n## Response\n\nTen plums\n",
    );
    write_python_jobs(
        &world,
        [
            json!({"id": "aa", "prompt": "Gather"}),
            json!({"id": "bb", "prompt": "Q1", "provider": "custom:lab", "model": "private", "context_from": "aa", "enabled_toolsets": ["search", "no_mcp"]}),
            json!({"id": "cc", "prompt": "Q2", "provider": "deepseek", "model": "private", "base_url": format!("{}/v1", other.origin)}),
            json!({"id": "dd", "prompt": "Q3", "provider": "kimi"}),
        ],
    );
    let listed = world.run(&["cron", "list"]).await;
    assert!(!listed.stdout.contains("paused") && listed.stderr.contains("KIMI_API_KEY"), "{}", listed.stderr);

    world.cli(&["cron", "run", "bb"]).await;
    let call = local.last("Q1");
    assert_eq!((call.tools(), &call.json["model"]), (vec!["web_extract", "web_search"], &json!("private")));
    assert!(call.transcript().contains("> Ten plums") && !call.transcript().contains("Gather"));
    world.run(&["cron", "run", "cc"]).await;
    assert_eq!(other.last("Q2").raw.key, None);
    assert!(world.run(&["cron", "run", "dd"]).await.stdout.contains("its own model cannot be used"));
    assert!(world.model.calls("").is_empty());
}

#[tokio::test]
async fn a_job_that_format_1_imported_without_its_model_gets_it_back_once() {
    let mut world = World::on(Telegram::default()).await;
    world.use_sqlite();
    world.model.script(|_| Reply::text("done"));
    write_python_jobs(&world, [json!({"id": "aa", "prompt": "Q1", "model": "private"})]);
    world.cli(&["cron", "edit", "aa", "--name", "renamed", "--model", "default"]).await;
    // This puts the import's records back as format 1 left them, and runs that part of the next migration again.
    let database = world.database();
    let migration = include_str!("../../src/store/sqlite/migrations/002.sql").lines();
    let reread = migration.filter(|line| line.starts_with("UPDATE taken_over")).collect::<String>();
    let reread = reread.replace("taken_over", "imported");
    database.execute_batch(&format!("DELETE FROM imported WHERE kind = '\"jobsettings\"'; {reread}")).unwrap();

    world.cli(&["cron", "run", "renamed"]).await;
    assert_eq!(world.model.last("Q1").json["model"], "private");
    world.cli(&["cron", "edit", "aa", "--model", "default"]).await;
    database.execute_batch(&reread).unwrap();
    assert_eq!(world.json(&["cron", "list"]).await[0]["model"], Value::Null);
}
