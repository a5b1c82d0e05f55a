//! How far the inbox has been read, and which of its mails are old.
//!
//! Times are the server's own, in Unix seconds, so this machine's clock can make no mail old.

use anyhow::Result;
use hermes_adapter::{Inbox, StateEntry};
use serde::{Deserialize, Serialize};

use crate::imap::Listed;

const KEY: &str = "cursor";

/// The core knows a repeat by its id for seven days, so a mail that is older than this may have been answered.
pub(crate) const MAX_AGE_SECONDS: i64 = 5 * 24 * 3600;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub uid_validity: u32,
    pub next_uid: u32,
    /// What arrived before this is old, whichever UID it has now.
    floor: i64,
    newest_arrival: i64,
}

impl Cursor {
    pub(crate) async fn load(inbox: &dyn Inbox) -> Result<Option<Self>> {
        Ok(inbox.load_state(KEY).await?.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// The cursor of a first start, for which all that is in the inbox is old.
    pub(crate) fn behind(uid_validity: u32, last: Option<Listed>) -> Self {
        let mut cursor = Self { uid_validity, next_uid: 1, floor: 0, newest_arrival: 0 };
        last.into_iter().for_each(|mail| cursor.pass(mail));
        Self { floor: cursor.newest_arrival, ..cursor }
    }

    /// The server has given all mails new UIDs, so only their times tell which are new.
    pub(crate) fn renumbered(self, uid_validity: u32) -> Self {
        Self { uid_validity, next_uid: 1, floor: self.newest_arrival + 1, ..self }
    }

    /// A mail that is moved back into the inbox gets a new UID, and keeps its time.
    pub(crate) fn is_old(&self, mail: Listed) -> bool {
        mail.arrived_at < self.floor.max(self.newest_arrival - MAX_AGE_SECONDS)
    }

    pub(crate) fn pass(&mut self, mail: Listed) {
        self.next_uid = mail.uid.saturating_add(1);
        // An imported mail can have any time, and one in the future must not make all later mail old.
        if mail.arrived_at <= jiff::Timestamp::now().as_second() + 3600 {
            self.newest_arrival = self.newest_arrival.max(mail.arrived_at);
        }
    }

    pub(crate) fn entry(&self) -> StateEntry {
        StateEntry { key: KEY.into(), value: serde_json::json!(self).to_string() }
    }
}
