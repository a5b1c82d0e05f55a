//! Keeps SQLite's caches, about a megabyte for each store, from adding up in a process with many agents.

use std::sync::atomic::{AtomicUsize, Ordering};

use rusqlite::Connection;

/// With more stores open than this, each keeps its pages and statements only while it has work waiting.
const MAX_STORES_WITH_CACHES: usize = 8;

static OPEN_STORES: AtomicUsize = AtomicUsize::new(0);

/// Counts a store as open for as long as it is held.
pub(crate) struct Caches<'a>(&'a Connection);

impl<'a> Caches<'a> {
    pub(crate) fn of(connection: &'a Connection) -> Self {
        OPEN_STORES.fetch_add(1, Ordering::Relaxed);
        Self(connection)
    }

    pub(crate) fn release_if_many_are_open(&self) {
        if OPEN_STORES.load(Ordering::Relaxed) > MAX_STORES_WITH_CACHES {
            self.0.flush_prepared_statement_cache();
            let _ = self.0.execute_batch("PRAGMA shrink_memory");
        }
    }
}

impl Drop for Caches<'_> {
    fn drop(&mut self) {
        OPEN_STORES.fetch_sub(1, Ordering::Relaxed);
    }
}
