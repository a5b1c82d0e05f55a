//! The log is private and bounded, holds no secret, and never holds up a chat.

use std::{os::unix::fs::PermissionsExt, process::Stdio};

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{TIMEOUT, World, direct, eventually, model::KEY};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    time::timeout,
};

#[tokio::test]
async fn a_start_that_fails_is_never_called_ready_and_is_in_logs_of_bounded_size() {
    let mut world = World::on(Feishu::default()).await;
    let (path, taken) =
        (world.workdir().join("notify"), world.platform().origin.rsplit(':').next().unwrap().to_owned());
    let socket = std::os::unix::net::UnixDatagram::bind(&path).unwrap();
    socket.set_nonblocking(true).unwrap();
    world.set("NOTIFY_SOCKET", path.display());
    world.set("HERMES_MONITOR_PORT", taken);
    world.write("logs/launchd.log", "old line\n".repeat(120_000));

    let output = world.run(&["gateway"]).await;
    assert_eq!([output.stderr, world.log_file()].map(|printed| printed.matches("cannot listen").count()), [1, 1]);
    assert!(socket.recv(&mut [0; 64]).is_err());
    assert_eq!(world.home().join("logs/launchd.log").metadata().unwrap().len(), 0);
}

#[tokio::test]
async fn the_log_is_private_and_rotates_and_is_followed_across_that() {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", "logging: {max_size_mb: 1, backup_count: 1}\n");
    world.set("HERMES_NODE_NAME", "east");
    let file = if world.postgres.is_some() { "logs/gateway-east.log" } else { "logs/gateway.log" };
    world.write(file, "old line\n".repeat(120_000));
    world.write(&format!("{file}.1"), "oldest line\n");
    let mut follower = world.command(&["logs", "-f", "-n", "1"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut next = async || timeout(TIMEOUT, lines.next_line()).await.unwrap().unwrap().unwrap();
    assert_eq!(next().await, "old line");

    world.start().await;
    while !next().await.contains("feishu: connected") {}
    let files: Vec<_> = std::fs::read_dir(world.home().join("logs")).unwrap().flatten().collect();
    assert_eq!(files.len(), 2);
    assert!(files.iter().all(|file| file.metadata().unwrap().permissions().mode() & 0o777 == 0o600));
    assert!(!world.log_file().contains("old line"));
    assert_eq!(world.cli(&["logs", "-n", "100"]).await.lines().count(), 100);
}

#[tokio::test]
async fn the_log_tells_the_time_of_the_configured_zone() {
    let mut world = World::on(Feishu::default()).await;
    world.set("TZ", "UTC");
    world.set_clock("2027-03-01T07:00+08:00");
    world.start().await;
    assert!(world.logs("feishu: connected").await.starts_with("2027-03-01 07:"), "{}", world.log());
}

#[tokio::test]
async fn a_log_of_json_holds_no_secret() {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", "logging: {format: json, level: warning}\n");
    // Telegram's error about a wrong address repeats the value, which holds secrets here.
    world.set("TELEGRAM_BOT_TOKEN", "1:x");
    world.set("MY_TOKEN", "hush\"hush\\12345678");
    world.set("TELEGRAM_BASE_URL", format!("{KEY} hush\"hush\\12345678"));
    let _gateway = world.command(&["gateway", "--no-console"]).spawn().unwrap();
    world.ask("Q1").await;
    let log = eventually("a line", || Some(world.log_file()).filter(|log| log.contains("TELEGRAM_BASE_URL"))).await;
    assert!(!log.contains("hush") && !log.contains(KEY) && log.contains("[redacted]"), "{log}");
    for line in log.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()) {
        assert!(line["level"] != "INFO" && line["message"].is_string() && line["timestamp"].is_string(), "{line}");
    }
    assert!(world.cli(&["logs", "errors"]).await.contains("TELEGRAM_BASE_URL"));
}

#[tokio::test]
async fn the_json_log_can_be_filtered_by_bot_session_and_message() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", "logging: {format: json}\n");
    world.start().await;
    world.ask("Q1").await;
    world.ask("Q2").await;
    world.ask(direct("member", "Q3")).await;
    world.logs_times("telegram: answered", 3).await;

    let lines: Vec<Value> = world.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let count = |field: &str, value: &Value, text: &str| {
        let is_match = |line: &&Value| line[field] == *value && line["message"].as_str().unwrap().contains(text);
        lines.iter().filter(is_match).count()
    };
    let counts = |field, value| ["connected as", "received from", ": answered"].map(|text| count(field, value, text));
    let first_answer = lines.iter().find(|line| line["message"].as_str().unwrap().contains(": answered")).unwrap();
    let bot = "telegram".into();
    assert_eq!(counts("bot", &bot), [1, 3, 3]);
    assert_eq!(counts("session", &first_answer["session"]), [0, 0, 2]);
    assert_eq!(counts("message_id", &first_answer["message_id"]), [0, 1, 1]);
    assert!(world.cli(&["sessions", "list"]).await.contains(first_answer["session"].as_str().unwrap()));
}

#[tokio::test]
async fn a_console_that_nobody_reads_holds_up_no_chat() {
    let world = World::on(Telegram::default()).await;
    // Each is a warning, and together they are more than a pipe holds.
    world.write("config.yaml", (0..2000).map(|n| format!("sandbox_{n}: true\n")).collect::<String>());
    let _gateway = world.command(&["gateway"]).stderr(Stdio::piped()).spawn().unwrap();
    world.ask("Q1").await;
    eventually("the file's last warning", || world.log_file().contains("sandbox_999").then_some(())).await;
}
