//! The runtime of a front end that is a process of its own, such as a terminal or a batch.
//!
//! It handles only the rows of its own chat, under a lock, so it runs beside the gateway and beside others of its kind.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use futures_util::FutureExt;
use hermes_adapter::ChatId;
use hermes_base::Lock;
use hermes_config::Config;
use hermes_model::Model;
use hermes_store::{Db, Store};
use hermes_types::InboxId;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::{
    bot::bots::Bots,
    runtime::{Runtime, Serves, Stop},
};

pub struct LocalRuntime {
    pub runtime: Arc<Runtime>,
    stop: CancellationToken,
    running: Option<JoinHandle<Result<()>>>,
    lock_file: PathBuf,
    _lock: Lock,
}

impl LocalRuntime {
    /// Nothing if another process has that chat open. `chat` becomes part of a file's name.
    pub fn open(config: Arc<Config>, store: Store, model: Model, chat: &ChatId) -> Result<Option<Self>> {
        let lock_file = config.home.terminal_lock(chat.as_str());
        let Some(_lock) = Lock::try_acquire(&lock_file)? else { return Ok(None) };
        let runtime = Runtime::new(config, store, model, Bots::default(), Serves::Terminal(chat.clone()))?;
        Ok(Some(Self { runtime, stop: CancellationToken::new(), running: None, lock_file, _lock }))
    }

    /// Closes what an earlier process left unfinished in this chat. Without this, it goes on after the start.
    pub async fn close_unfinished(&self) -> Result<()> {
        let handler = self.runtime.handler.clone();
        let close = move |db: &Db| {
            for (_, session_key) in db.session_keys_with_work(&handler, InboxId::default())? {
                db.queued_entries(&session_key)?.iter().try_for_each(|entry| db.cancel_entry(entry))?;
            }
            db.delete_outgoing_of(&handler)
        };
        self.runtime.store.write(close).await
    }

    pub fn start(&mut self) {
        let stop = self.stop.clone().cancelled_owned().map(|()| Stop::Exit);
        self.running = Some(tokio::spawn(self.runtime.clone().run(None, stop)));
    }

    /// Lets running turns finish for a bounded time, and ends the background commands.
    pub async fn stop(&mut self) -> Result<()> {
        self.stop.cancel();
        match self.running.take() {
            Some(running) => running.await?,
            None => Ok(()),
        }
    }
}

impl Drop for LocalRuntime {
    fn drop(&mut self) {
        self.running.iter().for_each(JoinHandle::abort);
        let _ = std::fs::remove_file(&self.lock_file);
    }
}
