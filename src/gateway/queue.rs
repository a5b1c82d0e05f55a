//! Runs one worker for each queue of a table, only while that queue has work.
//!
//! A queue's rows are handled in order without locks, and queues do not wait for each other.

use std::{collections::HashMap, fmt::Display, hash::Hash, panic::AssertUnwindSafe};

use anyhow::{Result, anyhow};
use futures_util::FutureExt;
use hermes_base::backoff;
use hermes_store::{Db, Store, Topic};
use tokio::{task::JoinSet, time::sleep};
use tracing::{Instrument, error};

/// What one step of a worker found.
pub(crate) enum Step {
    Worked,
    Idle,
}

/// Calls `step` on each queue in which `find` sees a new row, until that queue is idle. A step that fails is retried.
///
/// `find` gives the id and the queue's key of each row after a given id. When `stop` completes, this waits for the
/// workers and returns.
pub(crate) async fn serve<Id, Key, Find, Work>(
    store: &Store,
    topic: Topic,
    find: Find,
    step: impl Fn(Key) -> Work + Clone + Send + 'static,
    stop: impl Future<Output = ()>,
) where
    Id: Copy + Default + Send + 'static,
    Key: Clone + Eq + Hash + Display + Send + 'static,
    Find: FnOnce(&Db, Id) -> Result<Vec<(Id, Key)>> + Clone + Send + 'static,
    Work: Future<Output = Result<Step>> + Send,
{
    let mut changes = store.changes(topic);
    changes.mark_changed();
    let mut workers = JoinSet::new();
    // The queues that have a worker, and whether a row came that the worker may have missed.
    let mut busy: HashMap<Key, bool> = HashMap::new();
    let mut newest = Id::default();
    let mut stop = std::pin::pin!(stop);
    loop {
        let keys = tokio::select! {
            () = &mut stop => break,
            Some(Ok(key)) = workers.join_next() => {
                if busy.remove(&key) == Some(true) { vec![key] } else { Vec::new() }
            }
            _ = changes.changed() => {
                let rows = retry_for_ever("looking for work", || {
                    let find = find.clone();
                    store.read(move |db| find(db, newest))
                });
                let rows = rows.await;
                newest = rows.last().map_or(newest, |(id, _)| *id);
                rows.into_iter().map(|(_, key)| key).collect()
            }
        };
        for key in keys {
            if let Some(has_new_row) = busy.get_mut(&key) {
                *has_new_row = true;
                continue;
            }
            busy.insert(key.clone(), false);
            let step = step.clone();
            workers.spawn(
                async move {
                    let name = key.to_string();
                    let own_key = key.clone();
                    let mut next_step = move || step(own_key.clone());
                    while let Step::Worked = retry_for_ever(&name, &mut next_step).await {}
                    key
                }
                .in_current_span(),
            );
        }
    }
    workers.join_all().await;
}

/// Retries with a backoff, as through a full disk or a locked database. A panic counts as one more failure.
pub(crate) async fn retry_for_ever<T, Attempt: Future<Output = Result<T>>>(
    what: &str,
    mut attempt: impl FnMut() -> Attempt,
) -> T {
    let mut failures = 0u32;
    loop {
        match AssertUnwindSafe(attempt()).catch_unwind().await.unwrap_or_else(|_| Err(anyhow!("an internal error"))) {
            Ok(value) => return value,
            Err(cause) => error!("{what}: {cause:#}; trying again"),
        }
        failures = failures.saturating_add(1);
        sleep(backoff::after(failures)).await;
    }
}
