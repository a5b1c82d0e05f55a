//! Jobs run when they should, and once, on a clock that the test sets.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct};
use serde_json::json;

pub(super) async fn world_at(time: &str) -> World {
    let mut world = World::on(Feishu::default()).await;
    world.set_clock(time);
    world
}

pub(super) async fn next_run(world: &World) -> String {
    world.json(&["cron", "list"]).await[0]["next_run_at"].as_str().unwrap().to_owned()
}

/// Sets the clock, and runs what is due then.
pub(super) async fn tick(world: &mut World, time: &str) {
    world.set_clock(time);
    world.cli(&["cron", "tick"]).await;
}

#[tokio::test]
async fn a_job_fires_in_its_own_zone_and_not_on_a_restart() {
    let mut world = world_at("2027-03-01T08:00+08:00").await;
    world.set("TZ", "UTC");
    let created = world.job("report", "30 14 * * *", "Q1", &[]).await;
    let promised = "Next run: 2027-03-01T14:30:00+08:00\nThen: 2027-03-02T14:30:00+08:00, 2027-03-03T14:30:00+08:00\nTime zone: Asia/Shanghai";
    assert!(created.contains(promised), "{created}");

    world.set("HERMES_TIMEZONE", "America/New_York");
    world.start().await;
    world.set_clock("2027-03-01T09:00+08:00");
    world.restart().await;
    world.ask("Q2").await;
    assert!(world.model.calls("Q1").is_empty());
    world.set_clock("2027-03-01T06:30Z");
    assert_eq!(world.shows("owner", "A1").await.text.trim(), "A1", "it is not marked as late");
    world.restart().await;
    assert_eq!(
        (world.outcomes("report", 1).await.len(), next_run(&world).await.as_str()),
        (1, "2027-03-02T14:30:00+08:00")
    );
}

#[tokio::test]
async fn clock_changes_move_no_job_and_double_none_whether_the_zone_is_named_or_the_hosts() {
    for variable in ["HERMES_TIMEZONE", "TZ"] {
        let mut world = world_at("2027-03-28T01:00+01:00").await;
        world.env.remove("HERMES_TIMEZONE");
        world.set(variable, "Europe/Berlin");
        world.job("night", "30 2 * * *", "Q1", &[]).await;
        let local = ["--deliver", "local"];
        assert!(world.job("soon", "in 2 hours", "-", &local).await.contains("Next run: 2027-03-28T04:00"));
        assert!(world.job("morning", "0 9 * * *", "-", &local).await.contains("Next run: 2027-03-28T09:00:00+02:00"));
        tick(&mut world, "2027-03-28T03:00+02:00").await;
        tick(&mut world, "2027-03-28T03:30+02:00").await;
        assert_eq!(world.answers("owner"), [1]);

        tick(&mut world, "2027-10-30T12:00+02:00").await;
        tick(&mut world, "2027-10-31T02:30+02:00").await;
        tick(&mut world, "2027-10-31T02:30+01:00").await;
        assert_eq!(world.answers("owner"), [1, 1, 1], "once to catch up, and once on that night");
        assert_eq!(next_run(&world).await, "2027-11-01T02:30:00+01:00");
    }
}

#[tokio::test]
async fn a_skipped_run_that_is_promised_again_takes_place() {
    let mut world = world_at("2027-03-01T08:00+08:00").await;
    world.job("call", "today 09:00", "Q1", &[]).await;
    world.cli(&["cron", "skip", "call"]).await;
    assert!(world.cli(&["cron", "edit", "call", "--schedule", "09:00"]).await.contains("Next run: 2027-03-01T09:00"));
    tick(&mut world, "2027-03-01T09:00+08:00").await;
    assert_eq!(world.answers("owner"), [1]);
}

#[tokio::test]
async fn weekdays_are_numbered_as_in_cron() {
    let world = world_at("2027-03-06T12:00+08:00").await;
    for (schedule, day) in [("0 9 * * 1-5", "08"), ("0 9 * * 0", "07"), ("0 9 * * 7", "07")] {
        assert!(world.job("x", schedule, "-", &[]).await.contains(&format!("Next run: 2027-03-{day}T09:00")));
    }
}

#[tokio::test]
async fn after_downtime_a_reminder_comes_marked_late_and_a_recurring_job_catches_up_once() {
    let mut world = world_at("2027-03-01T08:00:30+08:00").await;
    world.job("reminder", "today 09:00", "喝水", &["--no-agent"]).await;
    world.job("hourly", "0 * * * *", "Q1", &[]).await;
    world.job("interval", "every 1h", "Q2", &[]).await;
    world.set_clock("2027-03-01T12:30+08:00");
    world.start().await;
    assert!(world.shows("owner", "喝水").await.text.contains("原定于 2027-03-01 09:00"));
    for job in ["hourly", "interval"] {
        assert_eq!(world.outcomes(job, 2).await, ["missed", "ok"]);
        assert!(world.cli(&["cron", "runs", job]).await.contains("missed: 3 from then on"));
    }
    assert_eq!(world.model.calls("").len(), 2, "a reminder needs no model");
}

#[tokio::test]
async fn a_clock_that_is_set_back_neither_doubles_a_run_nor_skips_one() {
    let mut world = world_at("2027-03-01T08:00+08:00").await;
    world.job("daily", "每天早上9点", "Q1", &[]).await;
    tick(&mut world, "2027-03-01T09:00+08:00").await;
    tick(&mut world, "2027-03-01T08:30+08:00").await;
    tick(&mut world, "2027-03-01T09:00+08:00").await;
    assert_eq!(world.answers("owner"), [1]);

    world.start().await;
    world.set_clock("2028-06-01T10:00+08:00");
    world.outcomes("daily", 3).await;
    world.set_clock("2027-03-05T08:00+08:00");
    world.logs("the clock was set back").await;
    assert_eq!(next_run(&world).await, "2027-03-05T09:00:00+08:00");
}

#[tokio::test]
async fn a_job_that_hangs_or_is_damaged_holds_up_no_other_and_never_overlaps_itself() {
    let mut world = world_at("2027-03-01T08:00+08:00").await;
    world.model.hold("Q1");
    for (name, schedule, prompt) in
        [("hangs", "*/5 * * * *", "Q1"), ("damaged", "*/5 * * * *", "Q2"), ("fine", "08:10", "Q3")]
    {
        world.job(name, schedule, prompt, &[]).await;
    }
    world.tables().change("UPDATE jobs SET job = '{' WHERE job ->> 'name' = 'damaged'");
    world.set_clock("2027-03-01T08:05+08:00");
    world.start().await;
    world.model.asked("Q1").await;
    world.set_clock("2027-03-01T08:10+08:00");
    world.shows("owner", "A3").await;
    assert!(world.cli(&["cron", "status"]).await.contains("Last tick: 2027-03-01T08:10"));
    assert_eq!(world.model.calls("Q1").len(), 1);

    world.write("config.yaml", "cron:\n  timeout: 1\n");
    world.kill_and_restart().await;
    world.shows("owner", "time limit").await;
    assert_eq!(world.outcomes("hangs", 2).await, ["failed", "skipped"]);
}

#[tokio::test]
async fn an_old_session_knows_the_time_where_its_person_is_and_can_ask_for_a_delay() {
    let mut world = world_at("2027-03-01T08:00+08:00").await;
    world.start().await;
    world.ask(direct("member", "Q1")).await;
    world.tell(direct("member", "/timezone mars"), "no time zone").await;
    world.tell(direct("member", "/timezone europe/london"), "Europe/London, where it is 00:0").await;
    world.set_clock("2027-03-04T15:00Z");
    let reminder =
        json!({"action": "create", "schedule": "in 30 minutes", "prompt": "tea", "no_agent": true, "name": ""});
    world.model.use_tools([("Q2", "cronjob", reminder)]);
    world.ask(direct("member", "Q2")).await;
    assert!(world.model.last("Q2").user_message().starts_with("[Thu 2027-03-04 15:0"));
    assert!(!world.model.last("Q2").system().contains("2027"));
    let created = world.model.result("Q2");
    assert!(created.contains("Next run: 2027-03-04T15:3") && created.contains("Europe/London"), "{created}");
    world.set_clock("2027-03-04T15:31:30Z");
    world.shows("member", "tea").await;
}

#[tokio::test]
async fn a_zone_is_understood_by_its_city_or_its_offset() {
    let world = World::started(Feishu::default()).await;
    for (typed, zone) in [
        ("北京", "Asia/Shanghai"),
        ("new york", "America/New_York"),
        ("北京时间", "Asia/Shanghai"),
        ("UTC＋8", "Etc/GMT-8"),
        ("Beijing time", "Asia/Shanghai"),
        ("GMT-05:00", "Etc/GMT+5"),
    ] {
        world.tell(format!("/timezone {typed}").as_str(), zone).await;
    }
}

#[tokio::test]
async fn many_jobs_at_once_leave_room_for_people() {
    let mut world = world_at("2027-03-01T08:00+08:00").await;
    world.write("config.yaml", "max_concurrent_turns: 1\ncron:\n  max_parallel_jobs: 2\n");
    world.model.hold("Q1");
    for name in ["a", "b", "c", "d"] {
        world.job(name, "09:00", "Q1", &["--deliver", "local"]).await;
    }
    world.set_clock("2027-03-01T09:00+08:00");
    world.start().await;
    world.model.asked_times("Q1", 2).await;
    world.ask("Q2").await;
    assert_eq!(world.model.calls("Q1").len(), 2);
}
