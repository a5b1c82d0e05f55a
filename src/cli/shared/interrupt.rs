//! Lets Ctrl-C end a command's long work in a way that still runs its destructors.

use anyhow::Result;
use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    task::spawn_blocking,
};

/// SIGINT and SIGTERM. Once this is made, neither ends the process by itself.
pub(crate) struct StopSignals {
    interrupt: Signal,
    terminate: Signal,
}

impl StopSignals {
    pub(crate) fn listen() -> Result<Self> {
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    pub(crate) async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}

/// Does `work` on another thread, and gives nothing if SIGINT or SIGTERM comes first. The work then goes on until the
/// process ends.
pub(crate) async fn unless_interrupted<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<Option<T>> {
    let mut signals = StopSignals::listen()?;
    tokio::select! {
        outcome = spawn_blocking(work) => Ok(Some(outcome?)),
        () = signals.next() => Ok(None),
    }
}
