//! File locks, by which the processes that share a home exclude each other.

use std::{
    fs::{File, TryLockError},
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use crate::files::open_to_append;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The operating system holds the lock while this value lives, so a killed process leaves no stale lock.
pub struct Lock(#[expect(dead_code, reason = "closing the file releases the lock")] File);

impl Lock {
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        Self::try_with(path, File::try_lock)
    }

    /// A shared lock excludes only those who want the lock for themselves.
    pub fn try_acquire_shared(path: &Path) -> Result<Option<Self>> {
        Self::try_with(path, File::try_lock_shared)
    }

    fn try_with(path: &Path, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Option<Self>> {
        let file = open_to_append(path)?;
        match lock(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// Blocks until the lock is free. Use it only for locks that are held briefly.
    pub fn acquire(path: &Path) -> Result<Self> {
        Self::acquire_within(path, DEFAULT_TIMEOUT)
    }

    /// The wait is bounded, since the holder may be a process that was suspended.
    pub fn acquire_within(path: &Path, timeout: Duration) -> Result<Self> {
        let began = Instant::now();
        loop {
            if let Some(lock) = Self::try_acquire(path)? {
                return Ok(lock);
            }
            ensure!(
                began.elapsed() < timeout,
                "another program has kept {} locked for {} seconds; let it finish or end it, and try again",
                path.display(),
                timeout.as_secs()
            );
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}
