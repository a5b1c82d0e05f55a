//! An entry of the inbox: the work that it holds, and how far its turn has come.

use anyhow::Result;
use hermes_types::{ChatRef, HistoryId, InboxId, IncomingMessage, Person, RunId, SessionId, SessionKey};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::row::Row;

#[derive(Clone)]
pub struct InboxEntry {
    pub id: InboxId,
    pub session_key: SessionKey,
    pub work: Work,
    pub received_at: Timestamp,
    /// How often the entry's turn has begun since it last made progress.
    pub attempts: u32,
    pub started: Option<TurnStart>,
    /// Whether the running turn of its queue is to take it in between two steps.
    pub steers: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Work {
    Message(IncomingMessage),
    /// `/new`, which waits behind the messages that came before it.
    Reset(IncomingMessage),
    /// `/compress`, which waits likewise.
    Compress(IncomingMessage),
    /// A command about the session, which waits behind an earlier one.
    Command(IncomingMessage),
    /// The part of a command that works outside the database. It has a queue of its own, so it waits for no turn.
    Effects(IncomingMessage),
    Job {
        run: RunId,
    },
    /// A turn that goes on with a person's request, because a background command has ended.
    FollowUp {
        #[serde(flatten)]
        incoming: IncomingMessage,
        /// How many such turns have followed each other since the person's own, this one included.
        depth: u32,
    },
    /// A damaged row is read as this, so that it blocks no queue. `chat` is where it came from, if that can be read.
    #[serde(skip)]
    Undecodable {
        chat: Option<ChatRef>,
        cause: String,
    },
}

/// Where a turn begins in its session's history.
#[derive(Clone)]
pub struct TurnStart {
    pub session: SessionId,
    /// The id of the user message that opens the turn.
    pub user_message_id: HistoryId,
}

impl InboxEntry {
    pub fn incoming(&self) -> Option<&IncomingMessage> {
        self.work.incoming()
    }

    pub fn is_from(&self, person: &Person) -> bool {
        self.incoming().is_some_and(|incoming| incoming.sender == *person)
    }

    /// The entry's message, unless its turn has begun or it is other work.
    pub fn waiting_message(&self) -> Option<&IncomingMessage> {
        match &self.work {
            Work::Message(incoming) if self.started.is_none() => Some(incoming),
            _ => None,
        }
    }
}

impl Work {
    pub(crate) fn incoming(&self) -> Option<&IncomingMessage> {
        match self {
            Self::Message(incoming)
            | Self::Reset(incoming)
            | Self::Compress(incoming)
            | Self::Command(incoming)
            | Self::Effects(incoming)
            | Self::FollowUp { incoming, .. } => Some(incoming),
            Self::Job { .. } | Self::Undecodable { .. } => None,
        }
    }

    pub(crate) fn incoming_mut(&mut self) -> Option<&mut IncomingMessage> {
        match self {
            Self::Message(incoming)
            | Self::Reset(incoming)
            | Self::Compress(incoming)
            | Self::Command(incoming)
            | Self::Effects(incoming)
            | Self::FollowUp { incoming, .. } => Some(incoming),
            Self::Job { .. } | Self::Undecodable { .. } => None,
        }
    }

    fn decode(stored: &str) -> Self {
        serde_json::from_str(stored).unwrap_or_else(|error| {
            let fields: serde_json::Value = serde_json::from_str(stored).unwrap_or_default();
            Self::Undecodable { chat: ChatRef::deserialize(&fields["chat"]).ok(), cause: error.to_string() }
        })
    }
}

pub(crate) fn read_entry(row: &Row) -> Result<InboxEntry> {
    let started = match (row.get("session")?, row.get("user_message_id")?) {
        (Some(session), Some(id)) => Some(TurnStart { session: SessionId(session), user_message_id: HistoryId(id) }),
        _ => None,
    };
    Ok(InboxEntry {
        id: InboxId(row.get("id")?),
        session_key: SessionKey::from_stored(row.get("session_key")?),
        work: Work::decode(&String::from_utf8_lossy(row.value("work")?.as_bytes()?)),
        received_at: row.time("received_at")?,
        attempts: row.get("attempts")?,
        started,
        steers: row.get("steers")?,
    })
}
