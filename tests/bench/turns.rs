//! What a start, a turn and a burst of chats cost.

use std::time::{Duration, Instant};

use hermes_feishu_fake::Feishu;
use hermes_slack_fake::Slack;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct,
    model::markers,
    service::{Fake, crowd},
};
use serde_json::json;
use tokio::time::sleep;

use super::{megabytes, processor_time};

const STARTS: u32 = 9;
const TURNS: u32 = 40;
const MODEL_DELAY: Duration = Duration::from_secs(1);

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn a_start_a_turn_and_a_burst() {
    measure(Telegram::default()).await;
    measure(Feishu::default()).await;
    measure(Slack::default()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn a_million_stored_messages_slow_nothing() {
    let (mut empty, mut full) = (warm_gateway(Telegram::default()).await, warm_gateway(Telegram::default()).await);
    full.stop().await;
    fill(&full);
    full.start().await;
    println!("A new home, and one of {} MB", full.home().join("hermes.db").metadata().unwrap().len() / 1_000_000);
    // The two homes are measured in turn, so that a change in the machine's load affects both.
    for _ in 0..3 {
        for (label, world) in [("new", &mut empty), ("a million messages", &mut full)] {
            println!("  {label}: start {:.1?}, turn {:.1?}", start(world).await, turn(world).await);
        }
    }
}

async fn measure(fake: impl Fake + 'static) {
    let mut world = warm_gateway(fake).await;
    println!("{}", world.fake().name());
    println!("  first request: {} bytes", json!(world.model.last("Q0").raw.body).to_string().len());
    println!("  start to connected: {:.1?}", start(&mut world).await);
    world.ask("Q0").await;
    sleep(Duration::from_secs(3)).await;
    println!("  idle: {:.1} MB", megabytes(&world, "VmRSS"));
    let before = processor_time(&world);
    let took = turn(&mut world).await;
    println!("  turn: {took:.1?}, and {:.1?} of processor time", (processor_time(&world) - before) / TURNS);
    burst(&mut world).await;
}

/// A running gateway that has answered once. It has the shipped defaults, but no pacing.
async fn warm_gateway(fake: impl Fake + 'static) -> World {
    let mut world = World::on(fake).await;
    world.env.remove("HERMES_HEARTBEAT_SECONDS");
    world.lift_rate_limits();
    world.start().await;
    world.ask("Q0").await;
    world
}

async fn start(world: &mut World) -> Duration {
    let mut times = Vec::new();
    for _ in 0..STARTS {
        world.stop().await;
        let began = Instant::now();
        world.start().await;
        times.push(began.elapsed());
    }
    median(times)
}

/// The median time from a message to its answer, in a new conversation.
pub(super) async fn turn(world: &mut World) -> Duration {
    world.tell(format!("{}new", if world.fake().name() == "slack" { '!' } else { '/' }).as_str(), "").await;
    let mut times = Vec::new();
    for number in 1..=TURNS {
        sleep(Duration::from_millis(100)).await;
        let began = Instant::now();
        world.tell(format!("Q{number}").as_str(), &format!("A{number}")).await;
        times.push(began.elapsed());
    }
    median(times)
}

async fn burst(world: &mut World) {
    let chats: u32 = std::env::var("HERMES_BENCH_CHATS").map_or(1000, |number| number.parse().unwrap());
    world.set(&world.platform().variable("ALLOW_ALL_USERS"), true);
    world.restart().await;
    world.model.delay_replies(MODEL_DELAY);
    let (before, began) = (world.service().read(|state| state.sent.len()), Instant::now());
    for number in 0..chats {
        world.say(direct(crowd(number), &format!("Q{number}")));
    }
    world.service().watch(|state| (state.sent.len() - before >= chats as usize).then_some(())).await;
    let (took, spent, peak) = (began.elapsed(), processor_time(world), megabytes(world, "VmHWM"));
    println!("  {chats} chats at once: the last answer after {took:.1?}, {spent:.1?} of processor time, {peak:.0} MB");

    let mut messages = world.service().read(|state| state.sent[before..].to_vec());
    messages.sort_by_key(|message| markers('A', &message.text));
    assert_eq!(messages.len(), chats as usize);
    for (number, message) in (0..).zip(messages) {
        assert_eq!((message.chat.as_str(), markers('A', &message.text)), (crowd(number), vec![number]));
    }
}

/// Adds 20,000 chats with a session of 50 messages each, the index of their words, and a week's ids and traces.
fn fill(world: &World) {
    let sql = "
        CREATE TEMP TABLE numbers AS
            WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 999999)
            SELECT n, 'word' || n % 9973 || ' word' || n % 499 || ' 第 ' || n || ' 条 and so on' AS words FROM numbers;
        INSERT INTO sessions (id, session_key, source, is_current, role, scope, started_at, active_at, context_up_to, prompt)
            SELECT 'old' || n, session_key || n, source, 1, role, scope, started_at, active_at, 0, prompt
            FROM (SELECT * FROM sessions LIMIT 1), numbers WHERE n < 20000;
        INSERT INTO chats (bot, chat, thread, kind, name, person, active_at)
            SELECT bot, 'old' || n, '', kind, name, 'old' || n, active_at
            FROM (SELECT * FROM chats LIMIT 1), numbers WHERE n < 20000;
        INSERT INTO messages (id, session, kind, at, words, message)
            SELECT n + 1000, 'old' || (n / 50), kind, at, iif(n % 2, NULL, numbers.words),
                   json_set(message, '$.text', numbers.words)
            FROM numbers CROSS JOIN messages ON id = 1 + n % 2;
        INSERT INTO message_index (rowid, words, tags) SELECT n + 1000, words, 'old' FROM numbers;
        INSERT INTO seen
            SELECT bot, account, 'old' || (n / 25), n, at FROM (SELECT * FROM seen LIMIT 1), numbers WHERE n < 100000;
        INSERT INTO traces (received_at, sender, chat, session, outcome, started_at, ended_at)
            SELECT received_at, sender, chat || n / 25, 'old' || (n / 25), outcome, started_at, ended_at
            FROM (SELECT * FROM traces LIMIT 1), numbers WHERE n < 100000;";
    let database = world.database();
    database.execute_batch(&format!("BEGIN; {sql} COMMIT;")).unwrap();
    assert!(database.query_row("SELECT count(*) FROM messages", [], |row| row.get::<_, u32>(0)).unwrap() > 1_000_000);
}

pub(super) fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
