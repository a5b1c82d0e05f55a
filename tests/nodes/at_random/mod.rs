//! Whatever befalls three nodes and their database, every message and job gets its answer once, no command runs twice,
//! and no node begins a request to a platform for a bot that it has lost.
//!
//! A round is a new home and a new database. The seed decides what people ask and what goes wrong, but not how the
//! nodes' threads meet it. `docs/testing.md` has the commands.

mod faults;
mod tenures;
mod traffic;

use fastrand::Rng;
use faults::{Cluster, Fault};
use futures_util::{StreamExt, stream};
use traffic::{Agents, Traffic};

use crate::faults::crashes::audit::Counts;

const FAULTS_PER_ROUND: usize = 20;
/// A round spends most of its time waiting.
const ROUNDS_AT_ONCE: usize = 2;

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_lost_or_doubled_in_one_fault_of_each_kind() {
    println!("{:#?}", play(number("HERMES_TEST_SEED", 1), Fault::ALL.len()).await);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes eight minutes"]
async fn nothing_is_lost_or_doubled_in_two_hundred_faults() {
    let (first_seed, faults) = (number("HERMES_TEST_SEED", 1), number("HERMES_TEST_FAULTS", 200));
    let start = async |round| {
        let (seed, faults) = (first_seed + round, FAULTS_PER_ROUND.min(faults - round * FAULTS_PER_ROUND));
        // As a task, a round that fails leaves the others running.
        (format!("HERMES_TEST_SEED={seed} HERMES_TEST_FAULTS={faults}"), tokio::spawn(play(seed, faults)).await)
    };
    let mut rounds = stream::iter(0..faults.div_ceil(FAULTS_PER_ROUND)).map(start).buffer_unordered(ROUNDS_AT_ONCE);
    let (mut total, mut failures) = (Counts::new(), Vec::new());
    while let Some((name, outcome)) = rounds.next().await {
        println!("{name} {}", if outcome.is_ok() { "passed" } else { "failed" });
        match outcome {
            Ok(counts) => counts.into_iter().for_each(|(what, count)| *total.entry(what).or_default() += count),
            Err(_) => failures.push(name),
        }
    }
    println!("In the rounds that passed: {total:#?}");
    assert!(failures.is_empty(), "to play these rounds again, set:\n{}", failures.join("\n"));
}

fn number(variable: &str, default: usize) -> usize {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

async fn play(seed: usize, faults: usize) -> Counts {
    let mut rng = Rng::with_seed(seed as u64);
    let (agents, database) = Agents::new().await;
    let cluster = Cluster::start(&agents, database).await;
    let mut traffic = Traffic::new(&agents, rng.fork());
    tokio::select! {
        () = cluster.suffer(faults, rng) => {}
        never = traffic.flow() => match never {},
    }

    traffic.drain().await;
    // A clean stop sends all that is left.
    let (nodes, _database, mut counts) = cluster.stop().await;
    let (mut broken, audited) = agents.audit();
    counts.extend(audited);
    broken.extend(tenures::audit(&agents, &nodes, &mut counts).await);
    assert!(broken.is_empty(), "with seed {seed}:\n{}", broken.join("\n"));
    counts
}
