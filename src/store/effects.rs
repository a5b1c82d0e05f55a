//! Work outside the database that waits for a commit, and savepoints, which roll such work back with the rows.
//!
//! Invariant: an effect runs once if the work that asked for it was committed, and otherwise never. A crash between the
//! commit and the effect loses the effect, so what must happen needs a row.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};
use tokio::{runtime::Handle, task::JoinHandle};

use crate::db::{Db, Effect};

impl Db {
    /// Runs `effect` on the store's thread once this work is committed. Every chat waits meanwhile, so it must not
    /// block. It may spawn a task.
    pub fn after_commit(&self, effect: impl FnOnce() + Send + 'static) {
        self.effects.borrow_mut().push(Effect::Quick(Box::new(effect)));
    }

    /// Like [`after_commit`](Self::after_commit), for an effect that may block, as on a file. It runs on another
    /// thread, and only this work's caller waits for it.
    pub fn after_commit_blocking(&self, effect: impl FnOnce() + Send + 'static) {
        self.effects.borrow_mut().push(Effect::Blocking(Box::new(effect)));
    }

    /// If `work` fails or panics, its changes and effects are rolled back, and the transaction goes on. The outer error
    /// says that the transaction cannot go on.
    pub fn savepoint<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Result<T>> {
        let earlier_effects = self.effects.borrow().len();
        // Each has a name of its own: if an earlier statement turns out to have failed, this one was never made.
        let depth = self.savepoints.replace(self.savepoints.get() + 1);
        let within_savepoint = || {
            self.execute(&format!("SAVEPOINT work{depth}"), [])?;
            let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("an internal error")));
            let outcome = outcome.and_then(|value| self.finish_statements().map(|()| value));
            if outcome.is_err() {
                self.effects.borrow_mut().truncate(earlier_effects);
                self.roll_back(&format!("ROLLBACK TO work{depth}"))?;
            }
            self.execute(&format!("RELEASE work{depth}"), [])?;
            Ok(outcome)
        };
        let outcome = within_savepoint();
        self.savepoints.set(depth);
        outcome
    }

    /// Gives what `work` returns, and rolls its changes and effects back.
    pub fn without_keeping<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut outcome = Err(anyhow!("an internal error"));
        let discard = || {
            outcome = work();
            Err::<(), _>(anyhow!("it is not to be kept"))
        };
        let _ = self.savepoint(discard)?;
        outcome
    }

    /// Runs all effects on the calling thread, for a database that has no thread of its own.
    pub(super) fn run_effects_here(&self) {
        for Effect::Quick(effect) | Effect::Blocking(effect) in self.effects.take() {
            run(effect);
        }
    }
}

/// Runs the quick effects, and starts the blocking ones, each kind in the order in which they were asked for.
pub(crate) fn start(effects: Vec<Effect>, runtime: &Handle) -> Option<JoinHandle<()>> {
    let _within_runtime = runtime.enter();
    let mut blocking = Vec::new();
    for effect in effects {
        match effect {
            Effect::Quick(effect) => run(effect),
            Effect::Blocking(effect) => blocking.push(effect),
        }
    }
    if blocking.is_empty() {
        return None;
    }
    Some(runtime.spawn_blocking(|| blocking.into_iter().for_each(run)))
}

/// A panic is logged where it happens, and must not cost the other effects or the store's thread.
fn run(effect: Box<dyn FnOnce() + Send>) {
    let _ = catch_unwind(AssertUnwindSafe(effect));
}
