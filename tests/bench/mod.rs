//! Measurements, which print their figures and assert only that the work was done right. `scripts/bench` runs them.

mod agents;
mod api;
mod dashboard;
mod failover;
mod idle;
mod tables;
mod turns;

use std::{fs, time::Duration};

use hermes_test_world::World;

/// The processor time of the gateway's threads. An idle thread ends after ten seconds, and its time is then not
/// counted.
fn processor_time(world: &World) -> Duration {
    let threads = fs::read_dir(format!("/proc/{}/task", world.process_id())).unwrap();
    let stats = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    stats.map(|stat| Duration::from_nanos(stat.split(' ').next().unwrap().parse().unwrap())).sum()
}

/// `VmRSS` is resident now, `RssAnon` the heap and stacks within that, and `VmHWM` the most that ever was.
fn megabytes(world: &World, figure: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", world.process_id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(figure)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}
