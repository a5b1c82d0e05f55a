//! Making and changing jobs, from the command line, a chat or the model.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, model::Reply};
use serde_json::json;

#[tokio::test]
async fn a_job_is_edited_paused_and_removed_by_its_name() {
    let mut world = World::on(Feishu::default()).await;
    world.set_clock("2027-03-01T08:00+08:00");
    let created = world.run(&["cron", "add", "每天早上9点", "发新闻", "--name", "News", "--repeat", "2"]).await;
    assert!(created.stderr.contains("No gateway is running") && created.stdout.contains("Runs left: 2"));
    let edited =
        world.json(&["cron", "edit", "news", "--timezone", "Europe/Berlin", "--prompt", "发天气", "--no-agent"]).await;
    let expected = json!(["News", "发天气", "2027-03-01T09:00:00+01:00", 2, true]);
    assert_eq!(json!(["name", "prompt", "next_run_at", "runs_left", "no_agent"].map(|key| &edited[key])), expected);

    assert_eq!(world.run(&["cron", "edit", "news", "--prompt", "lost", "--schedule", "whenever"]).await.code, 1);
    assert_eq!(world.json(&["cron", "list"]).await[0], edited);
    world.cli(&["cron", "pause", "news"]).await;
    assert_eq!(world.json(&["cron", "list"]).await, json!([]));
    assert_eq!(world.json(&["cron", "list", "--all"]).await[0]["state"], "paused");
    assert!(world.cli(&["cron", "resume", "news"]).await.contains("Next run: 2027-03-01T09:00"));
    world.cli(&["cron", "rm", "NEWS"]).await;
    assert!(world.run(&["cron", "run", "news"]).await.stderr.contains("there is no job `news`"));
}

#[tokio::test]
async fn a_sentence_becomes_a_job_only_when_it_is_confirmed() {
    let mut world = World::on(Feishu::default()).await;
    world.set("FEISHU_HOME_CHANNEL", world.chat_id("team"));
    world.model.script(|call| {
        let schedule = if call.tool_result().is_some() { "每天早上9点" } else { "每天早上" };
        Reply::Tools(vec![(
            "cronjob",
            json!({"action": "create", "schedule": schedule, "prompt": "科技新闻", "deliver": "feishu"}),
        )])
    });
    let sentence = "每天早上9点把科技新闻发到飞书";
    let shown = world.run(&["schedule", sentence]).await;
    assert!(shown.code == 2 && shown.stdout.contains("Prompt: 科技新闻") && shown.stdout.contains("T09:00:00+08:00"));
    assert_eq!(world.json(&["cron", "list"]).await, json!([]));
    world.cli(&["schedule", "-y", sentence]).await;
    assert_eq!(world.json(&["cron", "list"]).await[0]["deliver"], "feishu");

    world.model.script(|_| Reply::text("什么时候？"));
    assert!(world.run(&["schedule", "-y", "发新闻"]).await.stderr.contains("什么时候？"));
}

#[tokio::test]
async fn the_model_can_read_a_long_prompt_whole_before_it_changes_it() {
    let world = World::on(Feishu::default()).await;
    let prompt = format!("{}\n绝对不要提到竞品", "总结新闻。".repeat(50));
    world.job("早报", "every 1d", &prompt, &[]).await;
    let listed = world.call("cronjob", json!({"action": "list", "job_id": ""})).await;
    assert!(!listed.contains("竞品") && listed.contains("`list` with this `job_id`"), "{listed}");
    assert!(world.call("cronjob", json!({"action": "list", "job_id": "早报"})).await.ends_with(&prompt));
}

#[tokio::test]
async fn a_job_follows_the_skills_that_it_names() {
    let world = World::on(Feishu::default()).await;
    world.write("skills/digest/SKILL.md", "---\nname: digest\ndescription: A digest\n---\nUse three bullets.\n");
    assert!(world.run(&["cron", "create", "1h", "x", "--skill", "digets"]).await.stderr.contains("no skill `digets`"));
    world.write("learnt/pending/raw/SKILL.md", "---\nname: raw\ndescription: A draft\n---\nTry it.\n");
    assert!(world.run(&["cron", "create", "1h", "x", "--skill", "raw"]).await.stderr.contains("keep it first"));
    world.job("news", "every 1d", "Q1", &["--skill", "digest"]).await;
    world.cli(&["cron", "run", "news"]).await;
    assert!(world.model.last("Q1").user_message().contains("Use three bullets."));
}
