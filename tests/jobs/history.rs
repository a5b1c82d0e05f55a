//! What the agent and the owner can read of a job: whose it is, where it goes, and how its runs went.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, mention, model::Reply, service::IncomingMessage};
use serde_json::json;

/// Has the model read one job, or list all if `job` is empty, in the chat of `incoming`, whose marker is `Q7`.
async fn read(world: &World, incoming: impl Into<IncomingMessage>, job: &str) -> String {
    world.model.use_tools([("Q7", "cronjob", json!({"action": "list", "job_id": job}))]);
    world.tell(incoming, "A7").await;
    world.model.result("Q7")
}

#[tokio::test]
async fn the_owner_can_ask_in_private_whether_todays_push_reached_the_group() {
    let mut world = World::on(Telegram::default()).await;
    world.set_clock("2027-03-01T08:00+08:00");
    world.job("早报", "每天早上9点", "Q1", &["--deliver", &world.target("team")]).await;
    world.start().await;
    world.ask(mention("member", "Q2")).await;
    world.model.replies([Reply::text("芯片涨价了")]);
    world.set_clock("2027-03-01T09:00+08:00");
    world.runs("早报", |runs| runs.iter().any(|run| run["summary"] == "ok")).await;

    let shown = read(&world, "今天早报发了吗？Q7", "早报").await;
    let delivered = format!("; to {} (group \"#team\") delivered", world.target("team"));
    assert!(
        shown.contains("- due 2027-03-01 09:00: ok, ended 2027-03-01 09:0") && shown.contains(&delivered),
        "{shown}"
    );
    assert!(shown.contains("> 芯片涨价了"), "{shown}");
    assert!(read(&world, mention("owner", "Q7"), "早报").await.contains("> 芯片涨价了"));
    let refused = read(&world, mention("member", "Q7"), "早报").await;
    assert!(refused.contains("somebody else's") && !refused.contains("芯片"), "{refused}");
}

#[tokio::test]
async fn a_group_is_not_shown_a_result_that_went_to_another_chat() {
    let world = World::started(Telegram::default()).await;
    let job = json!({"action": "create", "schedule": "every 1d", "prompt": "Q9", "name": "pay", "deliver": world.target("owner")});
    world.model.use_tools([("Q1", "cronjob", job)]);
    world.ask(mention("owner", "Q1")).await;
    world.model.replies([Reply::text("The payroll is late.")]);
    world.cli(&["cron", "run", "pay"]).await;

    let shown = read(&world, mention("owner", "Q7"), "pay").await;
    assert!(shown.contains("delivered") && shown.contains("not sent here") && !shown.contains("payroll"), "{shown}");
    assert!(read(&world, "Q7", "pay").await.contains("payroll"));
}

#[tokio::test]
async fn the_owners_list_says_who_made_each_job_where_it_goes_and_what_script_it_runs() {
    let world = World::started(Telegram::default()).await;
    let job = json!({"action": "create", "schedule": "every 1d", "prompt": "standup"});
    world.model.use_tools([("Q1", "cronjob", job)]);
    world.ask(mention("member", "Q1")).await;
    world.write("scripts/disk.sh", "echo 'no disk' >&2; exit 1");
    world.job("disk", "every 1d", "", &["--script", "disk.sh", "--no-agent"]).await;
    world.run(&["cron", "run", "disk"]).await;

    let listed = read(&world, "Q7", "").await;
    let whose = format!("by: member (member); to: {} (group \"#team\"); prompt: standup", world.target("team"));
    assert!(listed.contains(&whose) && !listed.contains("origin"), "{listed}");
    assert!(listed.contains("by: the command line") && listed.contains("(this chat); script: disk.sh\n"), "{listed}");
    assert!(read(&world, "Q7", "disk").await.contains("failed (its script: no disk)"));
    assert!(world.tell("/cron", "by member, to #team").await.text.contains("script disk.sh"));
    assert!(world.cli(&["cron", "list"]).await.contains("(group \"#team\")"));
    assert!(!read(&world, direct("member", "Q7"), "").await.contains("disk"));
}

#[tokio::test]
async fn a_reminder_that_is_over_is_still_listed_for_a_week() {
    let mut world = World::on(Telegram::default()).await;
    world.set_clock("2027-03-01T08:00+08:00");
    world.job("call", "today 09:00", "Call the bank", &["--no-agent"]).await;
    world.set_clock("2027-03-01T09:00+08:00");
    world.cli(&["cron", "tick"]).await;
    let listed = world.call("cronjob", json!({"action": "list"})).await;
    assert!(listed.contains("next: completed; last: 2027-03-01 09:00 ok"), "{listed}");
    world.set_clock("2027-03-09T09:00+08:00");
    assert_eq!(world.call("cronjob", json!({"action": "list"})).await, "There are no jobs.");
}

#[tokio::test]
async fn the_cause_of_a_failed_run_is_told_in_the_jobs_language() {
    let world = World::started(Telegram::default()).await;
    world.write("scripts/disk.sh", "echo full");
    world.job("磁盘", "每天9点", "检查磁盘", &["--script", "disk.sh"]).await;
    std::fs::remove_file(world.home().join("scripts/disk.sh")).unwrap();
    world.run(&["cron", "run", "磁盘"]).await;
    world.shows("owner", "里没有脚本 disk.sh").await;
}
