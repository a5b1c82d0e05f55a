//! A job's script gives its result, or joins its prompt.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, process_in};

#[tokio::test]
async fn a_script_gives_the_result_or_joins_the_prompt() {
    let world = World::started(Feishu::default()).await;
    std::fs::create_dir(world.workdir().join("site")).unwrap();
    world.write("scripts/disk.sh", "\u{feff}echo noise >&2\r\ncat usage\r\n");
    world.job("plain", "every 1d", "", &["--script", "disk.sh", "--no-agent", "--workdir", "site"]).await;
    world.job("judged", "every 1d", "Q1", &["--script", "~/.hermes/scripts/disk.sh", "--workdir", "site"]).await;

    assert!(world.run(&["cron", "run", "plain"]).await.stdout.contains("usage: No such file"));
    for usage in ["", "磁盘 91%"] {
        std::fs::write(world.workdir().join("site/usage"), usage).unwrap();
        world.cli(&["cron", "run", "plain"]).await;
    }
    assert_eq!(world.outcomes("plain", 3).await, ["failed", "silent", "ok"]);
    assert_eq!((world.sent_to("owner").pop().unwrap().text.trim(), world.model.calls("").len()), ("磁盘 91%", 0));
    world.cli(&["cron", "run", "judged"]).await;
    assert!(world.model.last("Q1").transcript().contains("> 磁盘 91%"));

    world.write("config.yaml", "");
    for script in ["../config.yaml", "/etc/hostname", "missing.sh"] {
        assert!(world.run(&["cron", "create", "1h", "--script", script]).await.stderr.contains("there is no script"));
    }
}

#[tokio::test]
async fn a_script_with_nothing_to_report_costs_no_call_and_an_alert_arrives_whatever_it_says() {
    let world = World::started(Feishu::default()).await;
    world.write("scripts/check.sh", "cat printed");
    world.job("plain", "every 1d", "", &["--script", "check.sh", "--no-agent"]).await;
    world.job("judged", "every 1d", "Q1", &["--script", "check.sh"]).await;
    for (printed, outcome) in [
        (" \n", "silent"),
        ("[SILENT]\n", "silent"),
        ("checked 3\r\n{\"wakeAgent\": false, \"seen\": 3}\r\n\n", "silent"),
        ("{\"wakeAgent\": false}\ndb1 is down", "ok"),
        ("{\"wakeAgent\": true}", "ok"),
        ("db1:\nNo reply.", "ok"),
        ("[SILENT]\ndb1 is down\n[SILENT]", "ok"),
    ] {
        std::fs::write(world.workdir().join("printed"), printed).unwrap();
        for job in ["plain", "judged"] {
            assert_eq!(world.json(&["cron", "run", job]).await[0]["outcome"], outcome, "{job}: {printed}");
        }
    }
    assert_eq!((world.model.calls("").len(), world.sent_to("owner").len()), (4, 8));
}

#[tokio::test]
async fn what_a_script_printed_survives_a_locked_database() {
    let world = World::started(Feishu::default()).await;
    world.write("scripts/slow.sh", "echo $$ > began; until [ -e go ]; do sleep 0.1; done; echo A7");
    world.job("slow", "1s", "", &["--script", "slow.sh", "--no-agent"]).await;
    process_in(&world.workdir().join("began")).await;
    let lock = world.tables().locked();
    std::fs::write(world.workdir().join("go"), "").unwrap();
    world.logs("waiting for the database").await;
    drop(lock);
    world.shows("owner", "A7").await;
}

#[tokio::test]
async fn a_script_that_a_crash_cut_short_is_not_run_twice() {
    let mut world = World::started(Feishu::default()).await;
    world.write("scripts/pay.sh", "echo $$ >> ledger; sleep 30");
    world.job("pay", "1s", "", &["--script", "pay.sh", "--no-agent"]).await;
    let first = process_in(&world.workdir().join("ledger")).await;
    world.kill_and_restart().await;
    world.shows("owner", "a restart interrupted it").await;
    assert_eq!(std::fs::read_to_string(world.workdir().join("ledger")).unwrap(), format!("{first}\n"));
}
