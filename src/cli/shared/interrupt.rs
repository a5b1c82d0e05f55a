//! Lets Ctrl-C end a command's long work in a way that still runs its destructors.

use anyhow::Result;
use tokio::{
    signal::unix::{SignalKind, signal},
    task::spawn_blocking,
};

/// Does `work` on another thread, and gives nothing if SIGINT or SIGTERM comes first. The work then goes on until the
/// process ends.
pub(crate) async fn unless_interrupted<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<Option<T>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        outcome = spawn_blocking(work) => Ok(Some(outcome?)),
        _ = interrupt.recv() => Ok(None),
        _ = terminate.recv() => Ok(None),
    }
}
