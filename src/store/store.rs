//! The handle through which work is sent to the store's thread, and through which its changes are awaited.

use std::{convert::Infallible, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use hermes_base::{Home, Lock};
use hermes_types::InboxId;
use nix::unistd::{AccessFlags, access};
use tokio::{
    runtime::Handle,
    sync::{mpsc, oneshot, watch},
};

use crate::{
    database::{Database, Postgres},
    db::{Backend, Db, Mode, Topic},
    sqlite,
    thread::{self, Shared, Task},
};

/// How long a deferred write waits for a commit to share.
const MAX_DEFERRAL: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Store {
    tasks: mpsc::Sender<Task>,
    shared: Arc<Shared>,
    on_postgres: Option<Arc<OnPostgres>>,
}

/// What is needed to tell other processes' writes from this store's own.
struct OnPostgres {
    postgres: Postgres,
    schema: String,
    writer: i64,
}

impl Store {
    /// Opens the home's store in the database that its settings name, and brings it up to date if no other process is
    /// the gateway.
    pub fn open(home: &Home, gateway: Option<&Lock>) -> Result<Self> {
        Self::open_in(&Database::of(home)?, home, gateway)
    }

    pub fn open_in(database: &Database, home: &Home, gateway: Option<&Lock>) -> Result<Self> {
        Self::start(database, database.open(home, gateway)?)
    }

    /// Like [`open`](Self::open), for a command that can do its work in a read-only home too.
    pub fn open_to_read(home: &Home) -> Result<Self> {
        let database = Database::of(home)?;
        if database.server().is_none() && database.has_store(home)? && access(home.path(), AccessFlags::W_OK).is_err() {
            return Self::start(&database, Db::on_sqlite(sqlite::open::connect_read_only(home)?));
        }
        Self::open_in(&database, home, None)
    }

    /// A store that refuses all work, for building what is never run.
    pub fn closed() -> Self {
        Self { tasks: mpsc::channel(1).0, shared: Arc::default(), on_postgres: None }
    }

    fn start(database: &Database, db: Db) -> Result<Self> {
        let on_postgres = match (database, &db.backend) {
            (Database::Postgres(postgres), Backend::Postgres(session)) => {
                let schema = session.schema.name().into();
                Some(Arc::new(OnPostgres { postgres: postgres.clone(), schema, writer: session.writer }))
            }
            _ => None,
        };
        let shared = Arc::new(Shared::default());
        Ok(Self { tasks: thread::spawn(db, shared.clone())?, shared, on_postgres })
    }

    pub fn is_sqlite(&self) -> bool {
        self.on_postgres.is_none()
    }

    pub async fn read<T: Send + 'static>(&self, work: impl FnOnce(&Db) -> Result<T> + Send + 'static) -> Result<T> {
        self.submit(Mode::Read, work).await
    }

    pub async fn write<T: Send + 'static>(&self, work: impl FnOnce(&Db) -> Result<T> + Send + 'static) -> Result<T> {
        self.submit(Mode::Write, work).await
    }

    /// Writes without waiting for the disk. The work survives the end of this process, but survives a power cut only
    /// once a later write has returned. Use it for work that would then be done again, and that nothing outside sees
    /// before. On PostgreSQL it waits all the same, since this process would outlive the server's power cut.
    pub async fn write_without_sync<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit(Mode::WriteWithoutSync, work).await
    }

    /// Like [`write`](Self::write), for a thread of `spawn_blocking`.
    pub fn write_blocking<T: Send + 'static>(&self, work: impl FnOnce(&Db) -> Result<T> + Send + 'static) -> Result<T> {
        Handle::current().block_on(self.write(work))
    }

    /// Like [`read`](Self::read), for a thread of `spawn_blocking`.
    pub fn read_blocking<T: Send + 'static>(&self, work: impl FnOnce(&Db) -> Result<T> + Send + 'static) -> Result<T> {
        Handle::current().block_on(self.read(work))
    }

    /// Does `work` at the start of the next write's transaction, or else soon by itself. A crash meanwhile loses it.
    pub fn write_deferred(&self, work: impl FnOnce(&Db) -> Result<()> + Send + 'static) {
        let work = |db: &Db| {
            let outcome = work(db).and_then(|()| db.finish_statements());
            outcome.inspect_err(|error| tracing::warn!("could not keep a record: {error:#}")).is_ok()
        };
        self.shared.deferred_writes.lock().push(Box::new(work));
        let store = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(MAX_DEFERRAL).await;
            if !store.shared.deferred_writes.lock().is_empty() {
                let _ = store.write(|_| Ok(())).await;
            }
        });
    }

    /// Signals each commit that touches `topic`. Subscribe before reading, so that none is missed.
    pub fn changes(&self, topic: Topic) -> watch::Receiver<()> {
        self.shared.topics[topic as usize].subscribe()
    }

    /// Waits until `find` finds something, looking again after each change of `topic`.
    pub async fn until<T, F>(&self, topic: Topic, find: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnOnce(&Db) -> Result<Option<T>> + Clone + Send + 'static,
    {
        let mut changes = self.changes(topic);
        loop {
            if let Some(found) = self.read_with_retry(find.clone()).await? {
                return Ok(found);
            }
            changes.changed().await?;
        }
    }

    /// Waits until this entry of the inbox has been cancelled, as by `/stop`.
    pub async fn cancellation_of(&self, entry: InboxId) -> Result<()> {
        self.until(Topic::Cancellation, move |db| Ok(if db.is_in_inbox(entry)? { None } else { Some(()) })).await
    }

    /// Signals every topic soon after another process has written, for as long as this is polled.
    pub async fn watch_other_processes(&self) -> Infallible {
        let signal_all = || self.shared.topics.iter().for_each(|topic| topic.send_replace(()));
        if let Some(OnPostgres { postgres, schema, writer }) = self.on_postgres.as_deref() {
            return postgres.changes.watch(&postgres.server, schema, *writer, signal_all).await;
        }
        let mut last = None;
        loop {
            let version = self.read(|db| db.one("PRAGMA data_version", [], |row| row.get::<i64>(0))).await.ok();
            if std::mem::replace(&mut last, version) != version {
                signal_all();
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    pub(crate) async fn submit<T: Send + 'static>(
        &self,
        mode: Mode,
        work: impl FnOnce(&Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (result_sender, result) = oneshot::channel();
        let (committed, commit) = oneshot::channel();
        // What the work logs on the store's thread names the same chat and message as its caller's lines.
        let span = tracing::Span::current();
        let work = move |db: &Db| {
            let result = span.in_scope(|| work(db)).and_then(|value| db.finish_statements().map(|()| value));
            let keep = result.is_ok();
            let _ = result_sender.send(result);
            keep
        };
        let task =
            Task { mode, work: Some(Box::new(work)), effects: Vec::new(), runtime: Handle::current(), committed };
        self.tasks.send(task).await.ok().context("the store is closed")?;
        if let Some(blocking_effects) = commit.await?? {
            blocking_effects.await?;
        }
        result.await.context("an internal error stopped a database operation")?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_write_that_asks_for_it_does_not_wait_for_the_disk() -> Result<()> {
        const NORMAL: u8 = 1;
        const FULL: u8 = 2;
        let folder = tempfile::tempdir()?;
        let store = Store::open_in(&Database::Sqlite, &Home::at(folder.path()), None)?;
        let level = |db: &Db| db.one("PRAGMA synchronous", [], |row| row.get::<u8>(0));
        assert_eq!(store.write_without_sync(level).await?, NORMAL);
        assert_eq!(store.write(level).await?, FULL);
        Ok(())
    }

    #[tokio::test]
    async fn what_a_task_holds_is_dropped_within_the_async_runtime() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let store = Store::open_in(&Database::Sqlite, &Home::at(folder.path()), None)?;
        assert!(store.read(|_| Ok(tokio::runtime::Handle::try_current().is_ok())).await?);
        Ok(())
    }
}
