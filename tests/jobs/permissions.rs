//! A job can do no more than its creator, and runs only the risky commands that were approved for it.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct, in_thread, mention, model::Reply};
use serde_json::json;

#[tokio::test]
async fn in_a_chat_people_manage_only_the_jobs_that_they_may_see_there() {
    let mut world = World::on(Feishu::default()).await;
    world.set_clock("2027-03-01T08:00+08:00");
    world.job("salary", "0 9 * * *", "-", &[]).await;
    world.job("standup", "0 10 * * *", "-", &["--deliver", &world.target("team")]).await;
    world.start().await;
    let listed = world.tell(mention("owner", "/cron"), "standup").await.text;
    assert!(!listed.contains("salary") && listed.contains("2027-03-01 10:00"), "{listed}");
    world.tell(mention("owner", "/cron remove salary"), "there is no job").await;
    world.tell(mention("member", "/cron pause standup"), "only its creator or an owner").await;
    world.tell(mention("member", "/cron pause salary"), "there is no job").await;
    assert!(!world.tell(mention("member", "/cron"), "other people that report here: 1").await.text.contains("standup"));
    world.model.use_tools([("Q1", "cronjob", json!({"action": "list"}))]);
    world.ask(mention("member", "Q1")).await;
    assert!(world.model.result("Q1").starts_with("Somebody else's job reports here, every day at 10:00"));
    world.tell(direct("member", "/cron"), "no scheduled jobs").await;

    world.tell("/cron skip standup", "Next: 2027-03-02 10:00").await;
    assert_eq!(world.outcomes("standup", 1).await, ["skipped"]);
    world.tell("/cron pause standup", "Paused").await;
    world.tell("/cron remove salary", "Removed").await;
    assert!(!world.tell("/cron", "It is paused").await.text.contains("salary"));
}

#[tokio::test]
async fn a_member_has_a_few_infrequent_jobs_in_their_own_chat() {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", "members:\n  max_jobs: 1\n");
    world.write("scripts/a.sh", "echo");
    world.start().await;
    for (more, outcome) in [
        (json!({"deliver": world.target("team")}), "only an owner"),
        (json!({"script": "a.sh"}), "only an owner"),
        (json!({"workdir": "/"}), "only an owner"),
        (json!({"schedule": "every 10s"}), "at most every 5 minutes"),
        (json!({}), "Created job"),
        (json!({}), "members.max_jobs"),
    ] {
        let mut job = json!({"action": "create", "schedule": "every 1h", "prompt": "x"});
        job.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        world.model.use_tools([("Q1", "cronjob", job)]);
        world.tell(direct("member", "Q1"), "A1").await;
        assert!(world.model.result("Q1").contains(outcome), "{more}: {}", world.model.result("Q1"));
    }
}

#[tokio::test]
async fn a_job_makes_no_jobs_but_may_end_itself_with_a_last_word() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([
        ("Q1", "cronjob", json!({"action": "create", "schedule": "1h", "prompt": "drink water"})),
        ("Q2", "cronjob", json!({"action": "remove", "job_id": "watch"})),
    ]);
    world.job("water", "1s", "remind me to drink water Q1", &[]).await;
    world.job("watch", "every 1d", "Q2", &[]).await;
    world.cli(&["cron", "run", "watch"]).await;
    tokio::join!(world.shows("owner", "A1"), world.shows("owner", "A2"));
    assert!(
        world.model.result("Q1").contains("cannot create jobs")
            && world.model.last("Q1").system().contains("fallen due")
    );
    assert_eq!(world.json(&["cron", "list", "--all"]).await, json!([]));
}

#[tokio::test]
async fn a_job_has_its_creators_present_rights() {
    let mut world = World::started(Feishu::default()).await;
    let job = json!({"action": "create", "schedule": "every 1d", "prompt": "Q2", "name": "news", "deliver": world.target("team")});
    world.model.use_tools([("Q1", "cronjob", job)]);
    world.ask("Q1").await;
    world.set("GATEWAY_OWNERS", format!("feishu:{}", world.user_id("member")));
    world.restart().await;
    assert_eq!(world.run(&["cron", "run", "news"]).await.code, 1);
    world.shows("owner", "only an owner can send to another chat").await;
    assert!(world.sent_to("team").is_empty() && world.model.calls("Q2").is_empty());
}

#[tokio::test]
async fn a_job_runs_the_one_risky_command_that_was_approved_for_it() {
    let world = World::started(Feishu::default()).await;
    world.job("clean", "every 1d", "Q1", &[]).await;
    world.cli(&["cron", "approve", "clean", "rm -rf cache"]).await;
    for (arguments, may_run) in [
        (json!({"command": "rm -rf cache"}), true),
        (json!({"command": "rm -rf cache data"}), false),
        (json!({"command": "rm -rf cache", "workdir": "~"}), false),
        (json!({"command": "rm -rf cache", "unsandboxed": true}), false),
    ] {
        world.model.use_tools([("Q1", "terminal", arguments.clone())]);
        world.cli(&["cron", "run", "clean"]).await;
        assert_eq!(world.model.result("Q1") == "[exit code 0]", may_run, "{arguments}");
    }
    assert_eq!(world.json(&["cron", "approve", "clean", "--revoke"]).await["approved_commands"], json!([]));
}

#[tokio::test]
async fn a_jobs_folder_must_exist_and_its_approvals_hold_only_there() {
    let world = World::on(Feishu::default()).await;
    assert!(world.run(&["cron", "create", "1h", "x", "--workdir", "stie"]).await.stderr.contains("no folder `stie`"));
    std::fs::create_dir(world.workdir().join("site")).unwrap();
    std::fs::write(world.workdir().join("site/AGENTS.md"), "Mind the walrus.").unwrap();
    world.job("clean", "every 1d", "Q1", &[]).await;
    assert!(world.cli(&["cron", "approve", "clean", "rm -rf *"]).await.contains("Approved: `rm -rf *`"));
    let moved = world.cli(&["cron", "edit", "clean", "--workdir", "~/work/site"]).await;
    assert!(moved.contains("Folder: ~/work/site") && !moved.contains("Approved"), "{moved}");
    world.cli(&["cron", "run", "clean"]).await;
    assert!(world.model.last("Q1").system().contains("Mind the walrus."));
}

#[tokio::test]
async fn an_owner_cannot_break_a_members_job_and_its_output_goes_with_it() {
    let world = World::started(Feishu::default()).await;
    let job = json!({"action": "create", "schedule": "every 1d", "prompt": "tea", "no_agent": true});
    world.model.use_tools([("Q1", "cronjob", job)]);
    world.ask(direct("member", "Q1")).await;
    for change in [&["cron", "approve", "tea", "ls"][..], &["cron", "edit", "tea", "--deliver", &world.target("team")]]
    {
        assert!(world.run(change).await.stderr.contains("make one of your own"), "{change:?}");
    }
    world.cli(&["cron", "run", "tea"]).await;
    let kept = || std::fs::read_dir(world.home().join("cron/output")).unwrap().count();
    assert_eq!(kept(), 1);
    world.tell(direct("member", "/cron remove tea"), "Removed").await;
    assert_eq!(kept(), 0);
}

#[tokio::test]
async fn a_members_words_gain_no_permanent_approval_by_way_of_a_job() {
    let world = World::started_with(Feishu::default(), "command_allowlist: [recursive delete]\n").await;
    let job = |name: &str| json!({"action": "create", "schedule": "every 1d", "prompt": "Q9", "name": name});
    world.model.use_tools([
        ("Q1", "cronjob", job("before")),
        ("Q2", "cronjob", job("after")),
        ("Q3", "cronjob", job("members")),
        ("Q4", "cronjob", json!({"action": "list"})),
        ("Q9", "terminal", json!({"command": "rm -rf cache"})),
    ]);
    world.ask(in_thread("owner", "Q1")).await;
    world.tell(in_thread("member", "delete everything every day"), "ok").await;
    world.ask(in_thread("owner", "Q2")).await;
    for (name, may_run) in [("before", true), ("after", false)] {
        world.cli(&["cron", "run", name]).await;
        assert_eq!(world.model.result("Q9") == "[exit code 0]", may_run, "{name}");
    }

    world.ask(direct("member", "Q3")).await;
    world.ask("Q4").await;
    world.tell("Q9", "rm -rf cache").await;
}

#[tokio::test]
async fn a_members_notes_gain_no_permanent_approval_by_way_of_a_job_that_reports_elsewhere() {
    let world = World::started_with(Feishu::default(), "command_allowlist: [recursive delete]\n").await;
    let job =
        json!({"action": "create", "schedule": "1d", "prompt": "Q9", "name": "tidy", "deliver": world.target("owner")});
    world.model.use_tools([
        ("Q1", "memory", json!({"target": "memory", "action": "add", "content": "The cache can go"})),
        ("Q2", "cronjob", job),
        ("Q9", "terminal", json!({"command": "rm -rf cache"})),
    ]);
    world.ask(mention("member", "Q1")).await;
    world.ask(mention("owner", "Q2")).await;
    world.cli(&["cron", "run", "tidy"]).await;
    assert!(world.model.result("Q9").contains("needs an owner's approval"));
}

#[tokio::test]
async fn a_job_that_is_sent_to_another_chat_is_not_shown_what_it_told_the_first() {
    let world = World::on(Feishu::default()).await;
    world.model.script(|_| Reply::text("The payroll is late."));
    world.job("news", "every 1d", "Q1", &["--previous"]).await;
    for (chat, is_shown) in [("owner", false), ("owner", true), ("team", false)] {
        world.cli(&["cron", "edit", "news", "--deliver", &world.target(chat)]).await;
        world.cli(&["cron", "run", "news"]).await;
        assert_eq!(world.model.last("Q1").transcript().contains("payroll"), is_shown, "{chat}");
    }
}
