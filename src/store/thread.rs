//! The thread that runs one store's transactions. It commits all tasks that have queued up as one batch.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use tokio::{
    runtime::Handle,
    sync::{mpsc, oneshot, watch},
    task::JoinHandle,
};

use crate::{
    db::{Db, Effect, Mode, Topic},
    effects,
    errors::{OutcomeUnknown, Unavailable},
    sqlite::caches::Caches,
};

/// How many tasks may wait for the thread, and the most that share one commit.
const MAX_BATCH: usize = 512;

/// A closure over the database. It returns whether its changes are to be kept.
pub(crate) type Operation = Box<dyn FnOnce(&Db) -> bool + Send>;

pub(crate) struct Task {
    pub(crate) mode: Mode,
    pub(crate) work: Option<Operation>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) runtime: Handle,
    /// Tells the caller how the commit ended, and hands over the blocking effects that have been started.
    pub(crate) committed: oneshot::Sender<Result<Option<JoinHandle<()>>>>,
}

/// What the thread shares with those who send it tasks.
#[derive(Default)]
pub(crate) struct Shared {
    pub(crate) topics: [watch::Sender<()>; Topic::COUNT],
    /// Writes that wait to share the next commit.
    pub(crate) deferred_writes: Mutex<Vec<Operation>>,
}

/// Starts the thread, which ends when the last sender is dropped.
pub(crate) fn spawn(db: Db, shared: Arc<Shared>) -> Result<mpsc::Sender<Task>> {
    let (tasks, queue) = mpsc::channel(MAX_BATCH);
    // What effects log names the agent whose store this is.
    let span = tracing::Span::current();
    std::thread::Builder::new().name("store".into()).spawn(move || span.in_scope(|| serve(&db, queue, &shared)))?;
    Ok(tasks)
}

fn serve(db: &Db, mut queue: mpsc::Receiver<Task>, shared: &Shared) {
    let caches = db.sqlite().map(Caches::of);
    let mut batch = Vec::new();
    while queue.blocking_recv_many(&mut batch, MAX_BATCH) > 0 {
        // A task may hold the last reference to an adapter, which needs the async runtime to close.
        let runtime = batch[0].runtime.clone();
        let _entered = runtime.enter();
        let outcome = commit(db, &mut batch, shared);
        db.reset();
        db.empty_log_if_asked();

        // Effects start before anybody is woken, so that whoever is woken finds the quick ones done.
        let mut replies = Vec::new();
        for task in batch.drain(..) {
            let reply = match &outcome {
                Ok(()) => Ok(effects::start(task.effects, &task.runtime)),
                Err(error) if error.is::<OutcomeUnknown>() => Err(OutcomeUnknown.into()),
                Err(error) => Err(Unavailable(format!("{error:#}")).into()),
            };
            replies.push((task.committed, reply));
        }
        for (touched, topic) in db.touched.iter().zip(&shared.topics) {
            if touched.take() && outcome.is_ok() {
                topic.send_replace(());
            }
        }
        for (committed, reply) in replies {
            let _ = committed.send(reply);
        }
        if let Some(caches) = caches.as_ref().filter(|_| queue.is_empty()) {
            caches.release_if_many_are_open();
        }
    }
}

fn commit(db: &Db, batch: &mut [Task], shared: &Shared) -> Result<()> {
    let mode = batch.iter().map(|task| task.mode).max().unwrap_or(Mode::Read);
    db.begin(mode)?;
    let mut has_work_to_keep = false;
    let mut run = |work: Operation| -> Result<()> {
        if has_work_to_keep {
            let work = || if work(db) { Ok(()) } else { Err(anyhow!("its caller has the error")) };
            return db.savepoint(work).map(drop);
        }
        // No savepoint is needed while the transaction can simply begin again, as with the only task of most batches.
        if catch_unwind(AssertUnwindSafe(|| work(db))).unwrap_or(false) {
            has_work_to_keep = mode != Mode::Read;
        } else {
            db.abandon();
            db.begin(mode)?;
        }
        Ok(())
    };
    if mode != Mode::Read {
        // The effects of deferred writes run with those of the first task.
        let deferred_writes = std::mem::take(&mut *shared.deferred_writes.lock());
        deferred_writes.into_iter().try_for_each(&mut run)?;
    }
    for task in batch {
        if let Some(work) = task.work.take() {
            run(work)?;
        }
        task.effects = db.effects.take();
    }
    db.commit()
}
