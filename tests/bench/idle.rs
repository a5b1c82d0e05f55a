//! What waiting costs, with platforms and with jobs.

use std::time::{Duration, Instant};

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, model::markers};
use jiff::Timestamp;
use tokio::time::sleep;

use super::{megabytes, processor_time};

const IDLE: Duration = Duration::from_secs(30);

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn stored_jobs_cost_nothing_while_none_is_due() {
    for count in [1, 10_000] {
        let mut world = World::on(Feishu::default()).await;
        store_jobs(&world, count, "in 3 days").await;
        idle(&mut world, &format!("{count} stored jobs")).await;
        assert_eq!(world.json(&["cron", "status"]).await["active"], count);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn idle_memory_with_one_platform_and_with_all() {
    idle(&mut World::on(Telegram::default()).await, "Telegram").await;
    let mut world = World::on_each(crate::registry::fakes()).await;
    let label = format!("{} platforms", world.platforms.len());
    idle(&mut world, &label).await;
    for platform in &world.platforms {
        platform.ask("Q1").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn jobs_due_in_the_same_second_are_each_delivered_once() {
    const JOBS: u32 = 1000;
    let mut world = World::on(Feishu::default()).await;
    world.lift_rate_limits();
    let due = Timestamp::from_second(Timestamp::now().as_second() + 5).unwrap();
    store_jobs(&world, JOBS, &due.to_string()).await;
    world.start().await;
    world.model.asked("Q").await;
    let first = Timestamp::now().duration_since(due);
    world.service().until("every result", |state| (state.sent.len() >= JOBS as usize).then_some(())).await;
    let last = Timestamp::now().duration_since(due);
    println!("{JOBS} jobs: the first reached the model {first:#} after its time, and the last arrived after {last:#}");

    world.restart().await;
    world.ask("Q0").await;
    let mut answers = markers('A', &world.text("team"));
    answers.sort();
    assert_eq!((answers, world.model.calls("Q").len()), ((1..=JOBS).collect(), JOBS as usize + 1));
}

/// Makes one job, and copies it with the prompts `Q1` and so on.
pub(super) async fn store_jobs(world: &World, count: u32, schedule: &str) {
    world.job("copy", schedule, "Q1", &["--deliver", &world.target("team")]).await;
    let sql = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
               INSERT INTO jobs (id, job, next_run, saved_at)
               SELECT n, json_set(job, '$.id', '' || n, '$.prompt', 'Q' || n), next_run, saved_at
               FROM numbers, (SELECT * FROM jobs LIMIT 1) WHERE n > 1";
    world.database().execute(sql, [count]).unwrap();
}

async fn idle(world: &mut World, label: &str) {
    world.env.remove("HERMES_HEARTBEAT_SECONDS");
    world.start().await;
    print_idle_cost(world, label).await;
}

pub(super) async fn print_idle_cost(world: &World, label: &str) {
    sleep(Duration::from_secs(12)).await;
    let (before, began) = (processor_time(world), Instant::now());
    sleep(IDLE).await;
    let share = 100.0 * processor_time(world).saturating_sub(before).as_secs_f64() / began.elapsed().as_secs_f64();
    let (resident, heap) = (megabytes(world, "VmRSS"), megabytes(world, "RssAnon"));
    println!("{label}: {share:.3}% of a core, {resident:.1} MB, of which {heap:.1} MB are heap and stacks");
}
