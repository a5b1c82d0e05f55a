//! Backups that the gateway makes on a schedule, or on `/backup`.

use std::{
    fs,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::{Path, PathBuf},
};

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, mention};
use serde_json::json;

use crate::storage::databases::lose_everything;

const SAVED: &str = "saved and verified the backup";

/// A gateway whose clock is at noon on Monday 1 March, and whose owner has written to it.
async fn started(config: &str) -> World {
    let mut world = World::on(Telegram::default()).await;
    world.set_clock("2027-03-01T12:00+08:00");
    world.write("config.yaml", config);
    world.set("HERMES_LANGUAGE", "en");
    world.start().await;
    world.ask("Q1 蓝色风筝 is the name of our project").await;
    world
}

fn archives(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.is_file());
    files.sort();
    files
}

fn in_home(world: &World) -> Vec<PathBuf> {
    archives(&world.home().join("backups/scheduled"))
}

/// Moves the clock to a day's backup, and waits until the gateway has made this many in all.
async fn back_up_on(world: &mut World, day: u32, count: usize) {
    world.set_clock(&format!("2027-03-{day:02}T03:30+08:00"));
    world.logs_times(SAVED, count).await;
}

#[tokio::test]
async fn an_owner_switches_backups_on_from_a_chat_and_one_of_them_restores_the_home() {
    let mut world = started("").await;
    world.tell("/backup", "Scheduled backups are off").await;
    assert!(!world.home().join("backups/scheduled").exists());
    world.tell("/backup 每周日晚上 23:00", "The next is at 2027-03-07 23:00").await;
    world.logs("the changed settings are in force").await;
    world.tell("/backup status", "every Sunday at 23:00").await;
    world.set_clock("2027-03-07T23:00+08:00");
    world.logs(SAVED).await;

    let status = world.json(&["status"]).await["backups"].clone();
    let [archive] = &in_home(&world)[..] else { panic!("{:?}", in_home(&world)) };
    assert_eq!(status["next_at"], "2027-03-14T23:00:00+08:00");
    assert_eq!(status["last_verified"]["file"], json!(archive.canonicalize().unwrap()));
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(archive), mode(archive.parent().unwrap())], [0o600, 0o700]);
    world.tell("/backup off", "Scheduled backups are off").await;

    world.stop().await;
    fs::copy(archive, world.workdir().join("b.zip")).unwrap();
    lose_everything(&mut world).await;
    world.cli(&["import", "b.zip"]).await;
    assert!(world.cli(&["sessions", "search", "风筝"]).await.contains("Q1"));
    world.start().await;
    let status = world.tell("/backup", "The next is at 2027-03-14 23:00").await.text;
    assert!(!status.contains("under way") && in_home(&world).is_empty(), "{status}");
}

#[tokio::test]
async fn only_the_homes_own_older_backups_are_deleted_and_the_agent_cannot_read_any() {
    let mut world = World::on(Telegram::default()).await;
    let chosen = world.home().parent().unwrap().join("nas");
    let folder = chosen.join("hermes-backup-scheduled");
    fs::create_dir_all(&folder).unwrap();
    let others = ["hermes-backup-2020-01-01-000000.zip", "hermes-backup-2020-01-01-000000Z-auto-00000000.zip", "notes"];
    others.iter().for_each(|name| fs::write(folder.join(name), "locker-code").unwrap());
    world.set_clock("2027-03-01T12:00+08:00");
    world.write("config.yaml", "backup:\n  schedule: 每天 03:30\n  folder: ~/nas\n  keep: 2\n");
    world.start().await;
    world.tell("/backup", "2027-03-02 03:30").await;
    for day in 2..=4 {
        back_up_on(&mut world, day, day as usize - 1).await;
    }
    let left = archives(&folder);
    assert!(left.len() == 5 && others.iter().all(|name| left.contains(&folder.join(name))), "{left:?}");
    assert!(!format!("{left:?}").contains("2027-03-01-1930"), "the first is gone: {left:?}");

    let read = world.call("terminal", json!({"command": "cat ~/nas/*/*; echo done"})).await;
    assert!(read.contains("done") && !read.contains("locker-code") && !read.contains("PK"), "{read}");
    assert!(world.call("read_file", json!({"path": left[3]})).await.contains("is protected"));
}

#[tokio::test]
async fn a_command_that_ends_after_a_backup_leaves_the_gateways_write_ahead_log() {
    let mut world = World::on(Telegram::default()).await;
    world.use_sqlite();
    world.start().await;
    world.tell("/backup now", "is verified:").await;
    world.cli(&["sessions", "list"]).await;
    assert!(world.home().join("hermes.db-wal").exists());
}

#[tokio::test]
async fn backups_that_were_missed_are_made_up_once() {
    let mut world = started("backup:\n  schedule: every day at 03:30\n").await;
    world.stop().await;
    world.set_clock("2027-03-06T12:00+08:00");
    world.start().await;
    world.logs(SAVED).await;
    world.tell("/backup", "is verified:").await;
    world.restart().await;
    world.tell("/backup", "The next is at 2027-03-07 03:30").await;
    assert_eq!(in_home(&world).len(), 1);
    assert!(world.cli(&["status"]).await.contains("last verified at 2027-03-06 12:0"));
}

#[tokio::test]
async fn a_backup_that_would_not_import_is_told_to_the_owner_and_replaces_none() {
    let mut world = started("backup:\n  schedule: every day at 03:30\n  keep: 1\n").await;
    back_up_on(&mut world, 2, 1).await;
    let good = in_home(&world);
    world.write("profiles/p/hermes.db", "This is no database. ".repeat(100));
    world.set_clock("2027-03-03T03:30+08:00");
    let told = world.shows("owner", "could not be imported").await.text;
    assert!(told.contains("profiles/p/hermes.db") && in_home(&world) == good, "{told}");
    assert!(world.cli(&["status"]).await.contains("failed at 2027-03-03 03:3"));

    fs::remove_dir_all(world.home().join("profiles")).unwrap();
    back_up_on(&mut world, 4, 2).await;
    world.shows("owner", "Backups work again").await;
    assert!(in_home(&world).len() == 1 && in_home(&world) != good);
}

#[tokio::test]
async fn a_backup_that_lacks_a_file_is_a_failure_and_is_kept_beside_the_whole_ones() {
    let world = started("backup:\n  keep: 1\n").await;
    world.tell("/backup now", "is verified:").await;
    let unsaveable = world.home().join(std::ffi::OsStr::from_bytes(b"\xff.txt"));
    fs::write(&unsaveable, "x").unwrap();
    for _ in 0..2 {
        world.tell("/backup now", "files that could not be read: 1").await;
    }
    assert_eq!(in_home(&world).len(), 2);
    fs::remove_file(unsaveable).unwrap();
    world.tell("/backup now", "is verified:").await;
    assert_eq!(in_home(&world).len(), 1);
}

#[tokio::test]
async fn a_folder_that_is_not_there_is_not_made_and_an_hourly_failure_is_told_once_a_day() {
    let mut world = started("backup:\n  schedule: '@hourly'\n  folder: ~/unmounted\n").await;
    for (time, count) in [("01T13", 1), ("01T14", 2), ("02T13", 3)] {
        world.set_clock(&format!("2027-03-{time}:00+08:00"));
        world.logs_times("the backup failed", count).await;
        // The log comes first. The clock may move only once the next backup is planned, which an answer waits for.
        world.ask(format!("Q{}", count + 1).as_str()).await;
    }
    assert_eq!(world.text("owner").matches("make or mount it").count(), 2);
    assert!(!world.home().parent().unwrap().join("unmounted").exists());
}

#[tokio::test]
async fn a_backup_that_ends_the_gateway_twice_is_not_tried_a_third_time() {
    let mut world = started("backup:\n  schedule: every day at 03:30\n").await;
    world.stop().await;
    let sql = r#"UPDATE bot_state SET value = replace(value, '"attempts":0', '"attempts":2') WHERE key = 'backups'"#;
    assert_eq!(world.tables().change(sql), 1);
    world.set_clock("2027-03-02T03:31+08:00");
    world.start().await;
    world.shows("owner", "the gateway stopped during it, twice").await;
    assert!(in_home(&world).is_empty());
    back_up_on(&mut world, 3, 1).await;
}

#[tokio::test]
async fn only_an_owner_in_private_sets_backups_and_a_wrong_value_changes_nothing() {
    let world = started("backup:\n  schedule: off\n").await;
    world.tell(direct("member", "/backup now"), "owner").await;
    world.tell(mention("owner", "/backup on"), "in a direct chat").await;
    for (command, answer) in [
        ("/backup every 5m", "at least an hour apart"),
        ("/backup tomorrow", "must repeat"),
        ("/backup every day until Friday", "must repeat"),
        ("/backup every other Sunday at 11pm", "for every other week, write"),
        ("/backup whenever", "was not understood"),
        ("/backup keep 0", "from 1 to 1000"),
    ] {
        world.tell(command, answer).await;
    }
    assert_eq!(world.read("config.yaml"), "backup:\n  schedule: off\n");
    world.tell("/backup on", "every day at 03:30").await;
    world.tell("/backup keep 14", "newest 14").await;
    assert!(world.read("config.yaml").contains("keep: 14"));
    world.tell("/backup 保留3份", "3").await;
    assert!(world.read("config.yaml").contains("keep: 3"));

    world.write("config.yaml", "backup:\n  folder: nas\n");
    assert!(world.cli(&["status"]).await.contains("backup.folder must start with"));
}
