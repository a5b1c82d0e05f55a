//! Notices what other processes write, with one query for all the agents of this one.
//!
//! It asks, since `NOTIFY` would make all agents' commits wait for one lock.

use std::{collections::HashMap, convert::Infallible, sync::Arc, time::Duration};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::{sync::watch, task::spawn_blocking, time::sleep};

use crate::postgres::server::Server;

const INTERVAL: Duration = Duration::from_millis(250);

/// For each schema, its writers and how many changes each has made.
type Counts = HashMap<String, Vec<(i64, i64)>>;

#[derive(Clone, Default)]
pub(crate) struct Changes(Arc<Mutex<Option<watch::Sender<Counts>>>>);

impl Changes {
    /// Calls `notify` soon after a writer other than `own_writer` has changed something in `schema`.
    pub(crate) async fn watch(&self, server: &Server, schema: &str, own_writer: i64, notify: impl Fn()) -> Infallible {
        let mut counts = self.subscribe(server);
        let mut last = None;
        loop {
            if counts.changed().await.is_err() {
                counts = self.subscribe(server);
            }
            let mut others = counts.borrow_and_update().get(schema).cloned().unwrap_or_default();
            others.retain(|(writer, _)| *writer != own_writer);
            if last.as_ref() != Some(&others) {
                notify();
                last = Some(others);
            }
        }
    }

    fn subscribe(&self, server: &Server) -> watch::Receiver<Counts> {
        let mut sender = self.0.lock();
        if let Some(sender) = &*sender {
            let mut counts = sender.subscribe();
            counts.mark_changed();
            return counts;
        }
        let (new_sender, counts) = watch::channel(Counts::default());
        *sender = Some(new_sender);
        tokio::spawn(self.clone().poll(server.clone()));
        counts
    }

    /// Ends once nobody watches.
    async fn poll(self, server: Server) {
        loop {
            let server = server.clone();
            let latest = spawn_blocking(move || read(&server)).await;
            {
                let mut slot = self.0.lock();
                slot.take_if(|sender| sender.is_closed());
                let Some(sender) = &*slot else { return };
                if let Ok(Ok(latest)) = latest
                    && *sender.borrow() != latest
                {
                    sender.send_replace(latest);
                }
            }
            sleep(INTERVAL).await;
        }
    }
}

/// A writer that leaves the result only wakes those who watch once more.
fn read(server: &Server) -> Result<Counts> {
    let sql = "SELECT schema, id, changes FROM hermes.writers
               WHERE changes > 0 AND written_at > now() - INTERVAL '15 minutes' ORDER BY id";
    let mut counts = Counts::new();
    for row in server.connection("")?.rows(sql, &[])? {
        counts.entry(row.try_get(0)?).or_default().push((row.try_get(1)?, row.try_get(2)?));
    }
    Ok(counts)
}
