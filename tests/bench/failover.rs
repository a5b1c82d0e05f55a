//! How long a bot is silent when its node fails: from the fault until a message that is sent right after it is
//! answered.

use std::time::{Duration, Instant};

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    nodes::{Node, PostgresServer},
};

use crate::nodes::with_standby;

const RUNS: u32 = 5;
const PROMISE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug)]
enum Fault {
    CleanStop,
    Kill,
    Freeze,
    CutOff,
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn postgres_from_a_nodes_fault_until_the_next_answer() {
    let mut longest = Duration::ZERO;
    for fault in [Fault::CleanStop, Fault::Kill, Fault::Freeze, Fault::CutOff] {
        let mut times = Vec::new();
        for run in 0..RUNS {
            times.push(measure(fault, Duration::from_secs(1) * run / RUNS).await);
        }
        times.sort();
        println!("{fault:?}: median {:.2?}, of {times:.2?}", times[times.len() / 2]);
        longest = longest.max(times[times.len() - 1]);
    }
    assert!(longest <= PROMISE, "a failover took {longest:.2?}");
}

/// A node renews its leases each second, and `phase` moves the fault within that second.
async fn measure(fault: Fault, phase: Duration) -> Duration {
    let mut world = World::with_home_chat(Telegram::default()).await;
    let _database = PostgresServer::for_world(&mut world).await;
    world.env.remove("HERMES_HEARTBEAT_SECONDS");
    let (mut first, second) = with_standby(&world, Node::isolated(&world, "a").await).await;
    world.ask("Q1").await;
    world.all_sent().await;
    tokio::time::sleep(Duration::from_secs(1) + phase).await;

    let began = Instant::now();
    match fault {
        Fault::CleanStop => {
            first.terminate();
            first.logs("stopping;").await;
        }
        Fault::Kill => first.kill().await,
        Fault::Freeze => first.freeze().await,
        Fault::CutOff => first.network().cut_off_database().await,
    }
    world.ask("Q2").await;
    let time = began.elapsed();
    second.logs("telegram: connected").await;
    assert_eq!(world.answers("owner"), [1, 2]);
    time
}
