//! A disk that is full, read-only or damaged: nothing is acknowledged unstored, the cause is named, and work resumes.
//!
//! Each fault is the gateway's alone: a limit on its process, or a mount in a namespace of its own. So it reaches the
//! store only in SQLite.

use std::{fs, os::unix::fs::FileExt, path::PathBuf};

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, eventually, model::markers, service::Media, with_file};
use serde_json::json;

const WAITING: &str = "waiting for the database";

/// The program runs after `mount` has been given these options, in a namespace that ends with it.
fn mount(world: &mut World, options: &str, place: PathBuf) {
    let script = format!(r#"mount {options} "$0" && exec "$@""#);
    world.wrap(&["unshare", "--map-root-user", "--mount", "sh", "-c", &script, place.to_str().unwrap()]);
}

#[tokio::test]
async fn an_output_that_does_not_fit_is_not_saved_and_stops_nobody() {
    let mut world = World::on(Telegram::default()).await;
    let home = world.home();
    mount(&mut world, "-t tmpfs -o size=6m tmpfs", home);
    world.start().await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "yes | head -c 12000000"}))]);
    world.ask("Q1").await;
    assert!(world.model.result("Q1").contains("the disk is nearly full"));
    world.ask(direct("member", "Q2")).await;
}

async fn stopped_after_an_answer() -> World {
    let mut world = World::on(Telegram::default()).await;
    world.use_sqlite();
    world.start().await;
    world.ask("Q1").await;
    world.terminate().await;
    world.exit().await;
    world
}

async fn assert_refuses_to_start(world: &World, words: [&str; 2]) {
    let output = world.run(&["gateway", "run"]).await;
    assert!(output.code == 1 && words.iter().all(|it| output.stderr.contains(it)), "{}", output.stderr);
}

#[tokio::test]
async fn a_file_that_would_fill_the_disk_is_refused_and_the_room_stays_free() {
    let mut world = World::on(Telegram::default()).await;
    let home = world.home();
    mount(&mut world, "-t tmpfs -o size=8m tmpfs", home);
    world.start().await;
    let send = |size| with_file(direct("member", ""), Media::File, "a.txt", &vec![b'x'; size]);
    world.tell(send(6 << 20), "disk is nearly full").await;
    world.say(send(100));
    world.model.asked("[File: ").await;
}

#[tokio::test]
async fn a_full_disk_is_named_shows_as_not_ready_and_costs_no_message() {
    let mut world = World::on(Telegram::default()).await;
    world.use_sqlite();
    let home = world.home();
    mount(&mut world, "-t tmpfs -o size=8m tmpfs", home.clone());
    world.set("HERMES_MONITOR_PORT", 0);
    world.start().await;
    let address = world.monitor_address().await;
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let readiness = async || client.get(format!("http://{address}/readyz")).send().await.unwrap().status().as_u16();
    world.ask("Q1").await;

    let inside = PathBuf::from(format!("/proc/{}/root{}", world.process_id(), home.display()));
    assert!(fs::write(inside.join("ballast"), vec![1; 8 << 20]).is_err());
    // If each redelivery counted as a new message, these would exceed the member's rate limit.
    (2..=9).for_each(|number| drop(world.say(direct("member", &format!("Q{number}")))));
    world.logs("is full; free some room").await;
    while readiness().await != 503 {}
    assert_eq!(world.service().read(|state| state.unacknowledged.len()), 8);

    fs::remove_file(inside.join("ballast")).unwrap();
    world.shows("member", "A9").await;
    assert_eq!((world.answers("member"), readiness().await), ((2..=9).collect(), 200));
    let is_logged = || fs::read_to_string(inside.join("logs/gateway.log")).unwrap().contains("works again");
    eventually("the log to go on", || is_logged().then_some(())).await;
}

#[tokio::test]
async fn a_turn_that_meets_a_full_disk_keeps_its_commands_result_and_its_answer() {
    let mut world = World::on(Feishu::default()).await;
    world.use_sqlite();
    world.start().await;
    let command = "echo x >> runs; until [ -e go ]; do sleep 0.05; done; echo walrus";
    world.model.use_tools([("Q1", "terminal", json!({"command": command}))]);
    world.say("Q1");
    eventually("the command", || fs::read(world.workdir().join("runs")).ok()).await;
    world.limit_files("0");
    world.model.hold("Q1");
    fs::write(world.workdir().join("go"), "").unwrap();
    assert!(world.logs(WAITING).await.contains("; check its disk for room"));
    world.limit_files("unlimited");

    assert!(world.model.asked_times("Q1", 2).await.tool_result().unwrap().contains("walrus"));
    world.limit_files("0");
    world.model.release();
    world.logs_times(WAITING, 2).await;
    assert!(world.sent_to("owner").is_empty());
    world.limit_files("unlimited");

    world.shows("owner", "A1").await;
    assert_eq!((world.model.calls("Q1").len(), fs::read(world.workdir().join("runs")).unwrap()), (2, b"x\n".into()));
}

#[tokio::test]
async fn a_job_that_falls_due_on_a_full_disk_runs_once_afterwards() {
    let mut world = World::on(Feishu::default()).await;
    world.use_sqlite();
    world.set_clock("2027-03-01T08:00+08:00");
    world.job("daily", "0 9 * * *", "Q1", &[]).await;
    world.start().await;
    world.ask("Q0").await;
    world.limit_files("0");
    world.set_clock("2027-03-01T09:00+08:00");
    world.logs("could not start the jobs").await;
    world.limit_files("unlimited");
    world.set_clock("2027-03-01T09:01+08:00");
    world.shows("owner", "A1").await;
    assert_eq!(world.outcomes("daily", 1).await, ["ok"]);
    assert!(world.log().matches("could not start the jobs").count() < 20, "it does not spin");
}

#[tokio::test]
async fn a_read_only_home_is_named_and_takes_no_message_until_it_can_be_written() {
    let mut world = stopped_after_an_answer().await;
    world.say("Q2");
    let home = world.home();
    for (place, words) in [
        (home.clone(), ["Read-only file system", "HERMES_HOME"]),
        (home.join("hermes.db"), ["hermes.db cannot be written", "let this user write to it"]),
    ] {
        mount(&mut world, r#"--bind -o ro "$0""#, place);
        assert_refuses_to_start(&world, words).await;
        for command in [&["doctor"][..], &["chat", "-q", "Q3"], &["send", "--to", &world.target("owner"), "A4"]] {
            let output = world.run(command).await;
            let printed = output.stdout + output.stderr.as_str();
            assert!(output.code == 1 && words.iter().all(|it| printed.contains(it)), "{command:?}: {printed}");
        }
        assert!(
            world.cli(&["sessions", "list"]).await.contains("Q1") && world.cli(&["status"]).await.contains("Outbox")
        );
    }
    world.wrapper.clear();
    world.start().await;
    world.shows("owner", "A2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn a_damaged_database_is_named_takes_no_message_and_a_backup_brings_work_back() {
    let mut world = stopped_after_an_answer().await;
    let (path, words) = (world.home().join("hermes.db"), ["hermes.db is damaged", "`hermes import`"]);
    world.cli(&["backup", "-o", "saved.zip"]).await;
    // Closing this moves all that is in the write-ahead log into the file.
    let database = world.database();
    let sql = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'seen'";
    let table: u64 = database.query_row(sql, [], |row| row.get(0)).unwrap();
    drop(database);
    let damage = |place| fs::File::options().write(true).open(&path).unwrap().write_all_at(&[0xff; 64], place).unwrap();

    damage(table);
    world.start().await;
    world.say("Q2");
    let line = world.logs(words[0]).await;
    assert!(line.contains(words[1]) && world.service().read(|state| state.unacknowledged.len() == 1), "{line}");
    // The stop's own writes fail too if they share a commit with the message, so either exit code is right.
    world.terminate().await;
    world.exit().await;
    drop(world.database().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"));

    damage(0);
    let damaged = fs::read(&path).unwrap();
    assert_refuses_to_start(&world, words).await;
    assert!(fs::read(&path).unwrap() == damaged, "what could be rescued from it is left alone");

    world.cli(&["import", "saved.zip", "--force"]).await;
    world.start().await;
    world.shows("owner", "A2").await;
    assert_eq!((world.answers("owner"), markers('A', &world.model.last("Q2").transcript())), (vec![1, 2], vec![1]));
}
