//! Waits until the database is available again, for work that must not be lost to a full disk or a lock.

use anyhow::Result;
use hermes_base::backoff;
use tokio::time::sleep;
use tracing::{error, info};

use crate::{
    db::{Db, Mode},
    errors::Unavailable,
    store::Store,
};

impl Store {
    /// Like [`read`](Self::read), but it waits until the database is available.
    pub async fn read_with_retry<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Db) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        self.submit_with_retry(Mode::Read, work, |_| ()).await
    }

    /// Like [`write`](Self::write), for data that could not be had again. It waits until the database is available.
    pub async fn write_with_retry<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Db) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        self.submit_with_retry(Mode::Write, work, |_| ()).await
    }

    /// Like [`write_with_retry`](Self::write_with_retry). While it waits, it holds the guard that `meanwhile` returns.
    pub async fn write_with_retry_holding<T: Send + 'static, Held>(
        &self,
        work: impl FnOnce(&Db) -> Result<T> + Clone + Send + 'static,
        meanwhile: impl FnOnce(&Unavailable) -> Held,
    ) -> Result<T> {
        self.submit_with_retry(Mode::Write, work, meanwhile).await
    }

    async fn submit_with_retry<T: Send + 'static, Held>(
        &self,
        mode: Mode,
        work: impl FnOnce(&Db) -> Result<T> + Clone + Send + 'static,
        meanwhile: impl FnOnce(&Unavailable) -> Held,
    ) -> Result<T> {
        let cause = match self.submit(mode, work.clone()).await {
            Ok(value) => return Ok(value),
            Err(error) if error.is::<Unavailable>() => error.downcast::<Unavailable>()?,
            Err(error) => return Err(error),
        };
        error!("waiting for the database: {cause}");
        let _held = meanwhile(&cause);
        let mut failures = 0u32;
        loop {
            failures = failures.saturating_add(1);
            sleep(backoff::after(failures)).await;
            // The work may also change things outside the database, so it is repeated only once a test write succeeds.
            if mode != Mode::Read && self.write(Db::try_writing).await.is_err() {
                continue;
            }
            match self.submit(mode, work.clone()).await {
                Err(error) if error.is::<Unavailable>() => {}
                outcome => return outcome.inspect(|_| info!("the database works again")),
            }
        }
    }
}
