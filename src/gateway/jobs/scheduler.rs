//! Waits until a job falls due, and starts it.

use std::time::Duration;

use hermes_base::clock;
use hermes_jobs::{MAX_CLOCK_SETBACK, start_due_jobs};
use hermes_store::{Store, Topic};
use jiff::Timestamp;
use tokio::time::sleep;
use tracing::error;

use crate::agent_settings::CurrentSettings;

/// Timers stop while the host sleeps and ignore a clock that is set, so the clock is read at least this often.
const MAX_SLEEP: Duration = Duration::from_secs(1);

pub(crate) async fn serve(store: Store, agent: CurrentSettings) {
    let mut changes = store.changes(Topic::Jobs);
    loop {
        changes.mark_unchanged();
        let settings = agent.latest().jobs.clone();
        let began = clock::now();
        let next = store.write(move |db| start_due_jobs(db, &settings)).await;
        let next = next.unwrap_or_else(|error| {
            error!("could not start the jobs that are due: {error:#}");
            clock::now().checked_add(Duration::from_secs(5)).ok()
        });
        tokio::select! {
            _ = changes.changed() => {}
            () = sleep_until(next, began) => {}
        }
    }
}

/// This also ends when the clock is set back to before `since`.
pub(crate) async fn sleep_until(time: Option<Timestamp>, since: Timestamp) {
    let Some(time) = time else { return std::future::pending().await };
    while let Ok(left) = Duration::try_from(time.duration_since(clock::now()))
        && since.duration_since(clock::now()) <= MAX_CLOCK_SETBACK
    {
        sleep(left.min(MAX_SLEEP)).await;
    }
}
