//! A job's result arrives once in each chat, or somebody is told why not.

use hermes_discord_fake::Discord;
use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, mention, model::Reply, service::Fault};
use serde_json::{Value, json};

fn states(run: &Value) -> Vec<&str> {
    run["deliveries"].as_array().unwrap().iter().map(|delivery| delivery["state"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_run_that_works_but_does_not_arrive_is_recorded_so_and_told_once() {
    let world = World::started(Feishu::default()).await;
    world.ask("Q9").await;
    world.job("report", "every 1d", "Q1", &["--deliver", &world.target("team")]).await;
    for _ in 0..2 {
        world.fail_sends([Some(Fault::Forbidden)]);
        let run = world.run(&["cron", "run", "report"]).await;
        assert!(
            run.code == 1 && run.stdout.contains(" ok, not delivered ") && run.stdout.contains(" failed: "),
            "{}",
            run.stdout
        );
        world.shows("owner", "could not be delivered").await;
    }
    world.cli(&["cron", "run", "report"]).await;
    let runs = world.runs("report", |_| true).await;
    assert_eq!(runs.iter().map(states).collect::<Vec<_>>(), [["failed"], ["failed"], ["delivered"]]);
    world.ask("Q8").await;
    assert_eq!(world.text("owner").matches("could not be delivered").count(), 1);
    let mut kept =
        std::fs::read_dir(world.home().join("cron/output").join(runs[0]["job_id"].as_str().unwrap())).unwrap();
    assert_eq!(std::fs::read_to_string(kept.next().unwrap().unwrap().path()).unwrap(), "A1");
}

#[tokio::test]
async fn a_target_that_means_no_chat_is_refused_with_those_that_could_be_meant() {
    let world = World::started(Discord::default()).await;
    world.ask(mention("owner", "Q1")).await;
    for (target, hint) in
        [("discord:#taem", "#team"), ("discord", "/sethome"), ("discrod", "discord,"), ("telegram:1", "not set up")]
    {
        let rejection = world.run(&["cron", "create", "1h", "x", "--deliver", target]).await;
        assert!(rejection.code == 1 && rejection.stderr.contains(hint), "{target}: {}", rejection.stderr);
    }
    assert_eq!(world.json(&["cron", "list"]).await, json!([]));
    assert!(world.cli(&["cron", "create", "1h", "x"]).await.contains("Warning: there is no home chat"));
    assert!(world.job("x", "1h", "x", &["--deliver", "Discord:#Team"]).await.contains(&world.target("team")));
}

#[tokio::test]
async fn one_run_serves_each_distinct_target_with_retries_of_its_own() {
    let mut world = World::on(Feishu::default()).await;
    let (down, refusing) = (world.add(Telegram::default()).await, world.add(Discord::default()).await);
    down.fail_sends([Some(Fault::ServerError); 100]);
    refusing.fail_sends([Some(Fault::Forbidden)]);
    world.set("FEISHU_HOME_CHANNEL", world.chat_id("team"));
    let targets = [world.target("team"), down.target("team"), refusing.target("team"), "feishu".into()].join(",");
    world.start().await;
    world.job("report", "1s", "Q1", &["--deliver", &targets]).await;
    let is_partial =
        |run: &Value| states(run) == ["delivered", "waiting", "failed"] && run["deliveries"][1]["cause"].is_string();
    world.runs("report", |runs| runs.iter().any(is_partial)).await;

    world.terminate().await;
    world.exit().await;
    down.fail_sends([]);
    world.start().await;
    world.runs("report", |runs| states(&runs[0]) == ["delivered", "delivered", "failed"]).await;
    assert_eq!((world.answers("team"), down.answers("team"), world.model.calls("Q1").len()), (vec![1], vec![1], 1));
}

#[tokio::test]
async fn a_job_that_keeps_failing_says_so_once_and_once_more_when_it_recovers() {
    let world = World::started(Feishu::default()).await;
    world.ask("Q0").await;
    world.job("news", "every 5m", "Q1", &[]).await;
    world.model.script(|_| Reply::Status(402, r#"{"code": "Insufficient Balance"}"#.into()));
    for _ in 0..3 {
        assert_eq!(world.run(&["cron", "run", "news"]).await.code, 1);
    }
    world.model.script(Reply::echo);
    for _ in 0..2 {
        world.cli(&["cron", "run", "news"]).await;
    }
    let messages: Vec<_> = world
        .sent_to("owner")
        .into_iter()
        .map(|message| message.text)
        .skip_while(|text| !text.contains("“news”"))
        .collect();
    assert_eq!(messages.len(), 4, "{messages:?}");
    assert!(
        messages[0].contains("“news” failed") && messages[0].contains("out of credit") && !messages[0].contains('{')
    );
    assert!(messages[1].contains("“news” works again"));
}

#[tokio::test]
async fn silence_sends_nothing_but_a_report_may_mention_the_marker() {
    let world = World::started(Feishu::default()).await;
    world.job("watch", "every 1d", "Q1", &[]).await;
    world.model.replies(
        [
            "**[SILENT]**",
            "NO_REPLY",
            "Nothing new.\n[SILENT]",
            "It printed [SILENT] twice.",
            "Silent",
            "Bob?\nNo reply.",
        ]
        .map(Reply::text),
    );
    for _ in 0..6 {
        world.cli(&["cron", "run", "watch"]).await;
    }
    assert_eq!(world.outcomes("watch", 6).await, ["silent", "silent", "silent", "ok", "ok", "ok"]);
    assert_eq!(world.sent_to("owner").len(), 3);
}

#[tokio::test]
async fn with_no_home_chat_a_result_waits_among_the_failed_messages_or_goes_to_an_owner() {
    let world = World::started(Telegram::default()).await;
    world.cli(&["cron", "create", "every 1d", "Q7", "--name", "news"]).await;
    assert!(world.run(&["cron", "run", "news"]).await.stdout.contains("there is no home chat"));
    assert_eq!(world.json(&["outbox"]).await[0]["text"], "A7");

    world.ask(direct("member", "Q1")).await;
    world.ask("Q2").await;
    world.cli(&["cron", "run", "news"]).await;
    assert_eq!([world.answers("owner"), world.answers("member")], [vec![2, 7], vec![1]]);

    world.tell(mention("owner", "/sethome"), "home").await;
    world.cli(&["outbox", "retry", "--all"]).await;
    assert_eq!(world.answers("team"), [7]);
    assert!(!world.cli(&["cron", "runs"]).await.contains("not delivered"));
}

#[tokio::test]
async fn a_run_does_not_grow_with_those_before_it_and_the_chat_can_ask_about_the_last() {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", "cron:\n  output_retention: 3\n");
    world.set_clock("2027-03-01T08:00+08:00");
    world.job("news", "0 9 * * *", "Q1", &["--previous"]).await;
    let mut number = 10..;
    world.model.script(move |_| Reply::text(format!("1. tea\n2. report{}", number.next().unwrap())));
    for day in 1..=8 {
        world.set_clock(&format!("2027-03-0{day}T09:00+08:00"));
        world.cli(&["cron", "tick"]).await;
    }
    let calls = world.model.calls("Q1");
    assert!(calls[7].transcript().contains("report16") && !calls[7].transcript().contains("report15"));
    assert_eq!(calls[1].json.to_string().len(), calls[7].json.to_string().len());

    let runs = world.runs("news", |_| true).await;
    let files = std::fs::read_dir(world.home().join("cron/output").join(runs[0]["job_id"].as_str().unwrap())).unwrap();
    let sessions = world.json(&["sessions", "list", "--source", "cron"]).await;
    assert_eq!([runs.len(), files.count(), sessions.as_array().unwrap().len()], [3; 3]);

    world.start().await;
    world.tell("explain point 2", "report18").await;
    assert!(world.model.last("explain").transcript().contains("2. report17"));
}
