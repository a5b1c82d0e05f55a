//! Long use leaves nothing behind, and other commands can share the database with a busy gateway.

use std::{collections::BTreeMap, fs, path::Path, time::Duration};

use futures_util::future::join_all;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, model::markers};
use tokio::time::{Instant, sleep_until};

const ROUNDS: usize = 30;
const CHATS: usize = 1000;
const TURNS_A_ROUND: usize = 334;
const JOBS: usize = 34;
/// A connection that ends sooner counts as a failure, and the next one waits ever longer.
const SHORTEST_ROUND: Duration = Duration::from_secs(6);

#[tokio::test(flavor = "multi_thread")]
async fn commands_share_the_database_with_a_busy_gateway() {
    share_the_database(2).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a long run"]
async fn commands_share_the_database_with_a_busy_gateway_for_long() {
    share_the_database(100).await;
}

async fn share_the_database(rounds: u32) {
    let mut world = World::on(Telegram::default()).await;
    world.lift_rate_limits();
    world.start().await;
    let team = world.target("team");
    let commands = async {
        for number in 1..=rounds {
            let (text, job) = (format!("A{number}"), format!("job{number}"));
            let lines = [
                &["send", "--to", &team, &text][..],
                &["cron", "create", "every 1d", "Q0", "--name", &job, "--deliver", "local"],
                &["chat", "-q", "Q0"],
                &["sessions", "list"],
                &["backup", "--quick", "-l", &job],
                &["doctor", "--fix"],
            ];
            join_all(lines.map(|line| world.cli(line))).await;
            world.model.forget();
        }
    };
    let mut turns = 0;
    let chatter = async {
        loop {
            // A short conversation keeps the turns quick.
            world.say("/new");
            world.ask(format!("Q{}", turns + 1).as_str()).await;
            turns += 1;
        }
    };
    tokio::select! {
        () = commands => {}
        () = chatter => {}
    }
    world.ask(format!("Q{}", turns + 2).as_str()).await;
    assert_eq!(world.answers("owner"), (1..=turns + 2).collect::<Vec<_>>());
    assert_eq!(world.answers("team"), (1..=rounds).collect::<Vec<_>>());
    assert_eq!(world.json(&["cron", "status"]).await["active"], rounds);
    let terminals = world.json(&["sessions", "list", "--source", "cli", "--limit", "1000"]).await;
    assert_eq!(terminals.as_array().unwrap().len(), rounds as usize);
    assert!(!world.log().contains("ERROR"), "{}", world.log());
    // Had the gateway lost its locks, the last command to close the database would have removed this.
    assert!(world.postgres.is_some() || world.home().join("hermes.db-wal").exists());
    println!("{} commands beside {turns} turns", rounds * 6);
}

#[tokio::test]
async fn the_write_ahead_log_shrinks_again_after_it_had_to_grow() {
    let mut world = World::on(Telegram::default()).await;
    world.use_sqlite();
    world.start().await;
    let log = world.home().join("hermes.db-wal");
    let sql = "PRAGMA synchronous = OFF; CREATE TABLE ballast AS SELECT zeroblob(12000000); DROP TABLE ballast";
    world.database().execute_batch(&format!("PRAGMA wal_autocheckpoint = 0; {sql}")).unwrap();
    assert!(size(&log) > 8 << 20);
    world.ask("Q1").await;
    assert!(size(&log) <= 8 << 20);
}

/// Each round is an hour on the gateway's clock: every job runs, a third of the chats write, and every connection is
/// cut.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "a long run"]
async fn memory_descriptors_tasks_and_files_level_off() {
    let mut world = World::on_each(crate::registry::fakes()).await;
    world.env.remove("HERMES_HEARTBEAT_SECONDS");
    world.set("FEISHU_ALLOW_ALL_USERS", true);
    world.set("HERMES_MONITOR_PORT", 0);
    world.write("config.yaml", "logging: {max_size_mb: 1, backup_count: 1}\ncron: {output_retention: 5}\n");
    let began: jiff::Timestamp = "2027-03-01T00:00Z".parse().unwrap();
    world.set_clock(&began.to_string());
    for job in 0..JOBS {
        world.job(&format!("job{job}"), "30 * * * *", "Q0", &["--deliver", &world.target(&format!("demo{job}"))]).await;
    }
    world.wrap(&["prlimit", "--nofile=256"]);
    world.start().await;
    let address = world.monitor_address().await;
    let people: Vec<&'static str> = (0..CHATS).map(|number| &*format!("person{number}").leak()).collect();

    let mut samples = Vec::new();
    for round in 1..=ROUNDS {
        let round_end = Instant::now() + SHORTEST_ROUND;
        world.set_clock(&(began + jiff::SignedDuration::from_hours(round as i64)).to_string());
        let mut expected: BTreeMap<_, _> = (0..JOBS).map(|job| (format!("demo{job}"), vec![0])).collect();
        for turn in (round - 1) * TURNS_A_ROUND..round * TURNS_A_ROUND {
            let incoming = world.say(direct(people[turn % CHATS], &format!("Q{turn}")));
            expected.insert(incoming.user.into(), vec![turn as u32]);
        }
        // Each answer has its own timeout, however long they all take.
        for count in 1..=expected.len() {
            world.service().until("the answers", |state| (state.sent.len() >= count).then_some(())).await;
        }
        let mut answers = BTreeMap::<_, Vec<_>>::new();
        for message in world.service().change(|state| std::mem::take(&mut state.sent)) {
            answers.entry(message.chat).or_default().extend(markers('A', &message.text));
        }
        assert_eq!(answers, expected);
        sleep_until(round_end).await;

        for platform in &world.platforms {
            let connections = platform.service.read(|state| state.connections_opened);
            platform.service.cut();
            platform
                .service
                .until("a new connection", |state| (state.connections_opened > connections).then_some(()))
                .await;
            platform.ask(direct("member", &format!("Q{round}"))).await;
            assert_eq!(platform.answers("member").last(), Some(&(round as u32)));
        }
        world.service().change(|state| (state.sent, state.attempts) = Default::default());
        world.model.forget();
        samples.push(sample(&world, &address).await);
        println!("round {round}: {:?}", samples[round - 1]);
    }

    // The first third fills the caches and the pools.
    for name in samples[0].keys() {
        let peak = |third: usize| samples.chunks(ROUNDS / 3).nth(third).unwrap().iter().map(|it| it[name]).max();
        let (middle, last) = (peak(1).unwrap(), peak(2).unwrap());
        assert!(last <= middle + middle / 8, "{name} rose from {middle} to {last}");
    }
    assert!(!world.log().contains("ERROR") && !world.log().contains("Too many open files"));
}

async fn sample(world: &World, monitor: &str) -> BTreeMap<&'static str, u64> {
    let process = format!("/proc/{}", world.process_id());
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let metrics = client.get(format!("http://{monitor}/metrics")).send().await.unwrap().text().await.unwrap();
    let figures = fs::read_to_string(format!("{process}/status")).unwrap() + metrics.as_str();
    let figure = |name| {
        let line = figures.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        line.split_whitespace().next().unwrap().parse().unwrap()
    };
    let files = |folder| walkdir::WalkDir::new(world.home().join(folder)).into_iter().flatten();
    let logs: u64 = files("logs").filter(|it| it.file_type().is_file()).map(|it| size(it.path())).sum();
    assert!(logs < 2100 << 10, "the logs hold {logs} bytes");
    BTreeMap::from([
        ("heap KiB", figure("RssAnon:")),
        ("tasks", figure("hermes_tasks ")),
        ("descriptors", fs::read_dir(format!("{process}/fd")).unwrap().count() as u64),
        ("WAL KiB", size(&world.home().join("hermes.db-wal")) >> 10),
        ("job outputs", files("cron/output").filter(|it| it.file_type().is_file()).count() as u64),
    ])
}

fn size(file: &Path) -> u64 {
    file.metadata().map_or(0, |about| about.len())
}
