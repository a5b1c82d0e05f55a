//! Holds a chat's messages while its platform lets the bot write nothing there, until a person writes.
//!
//! Invariant: replies leave in order, and so do pushes. Where messages are counted, pushes take only half of the count
//! while a reply is due, and that reply then goes ahead of the rest of them.

use std::time::Duration;

use anyhow::Result;
use hermes_adapter::ReplyWindow;
use hermes_base::clock;
use hermes_store::{DAYS_HELD, Db, Hold, MAX_HELD, OutboxEntry};
use hermes_types::ChatRef;
use jiff::Timestamp;

use crate::{agent_settings::AgentSettings, outbox::finish::give_up};

pub(crate) const BEHIND_REPLY: &str = "it waits behind a reply, since the platform allows only a few more messages";
/// A platform that declares no window, and yet has closed one, is taken to count messages too. So many of the released
/// pushes go before the reply.
const PUSHES_BEFORE_REPLY_IF_UNDECLARED: u32 = 2;

/// What is to be done in a chat that has waiting messages.
pub(crate) enum Next {
    Send(Box<OutboxEntry>),
    /// With the reason.
    Hold(String),
    /// The oldest message stays, as what is left of the count is for a reply that is still being written.
    AwaitReply(Box<OutboxEntry>),
    /// A question has ended while it was held.
    Drop(Box<OutboxEntry>),
}

/// A platform's window as it applies to one message.
#[derive(Clone)]
pub(crate) struct WindowCheck {
    chat: ChatRef,
    window: Option<ReplyWindow>,
    is_reply: bool,
    /// There is no such number if messages are not counted.
    pushes_before_reply: Option<u32>,
}

enum Obstacle {
    /// With the platform's rule.
    Closed(String),
    ReplyIsDue,
}

pub(crate) fn next(db: &Db, window: Option<ReplyWindow>, oldest: OutboxEntry) -> Result<Next> {
    if oldest.hold == Some(Hold::Held) {
        return Ok(Next::Hold(oldest.last_error.unwrap_or_default()));
    }
    let entry = match WindowCheck::new(window, &oldest).obstacle(db)? {
        None => oldest,
        Some(Obstacle::Closed(rule)) => return Ok(Next::Hold(reason(&rule))),
        Some(Obstacle::ReplyIsDue) => match db.next_reply_to_send(&oldest.message.to)? {
            Some(reply) => reply,
            None => return Ok(Next::AwaitReply(oldest.into())),
        },
    };
    Ok(match entry.message.question.filter(|_| entry.hold.is_some()) {
        Some(question) if db.unanswered_question(question)?.is_none() => Next::Drop(entry.into()),
        _ => Next::Send(entry.into()),
    })
}

/// Why a message is held, given what the platform says.
pub(crate) fn reason(rule: &str) -> String {
    format!("it waits until somebody writes in this chat: {rule}")
}

/// Holds the chat's messages, and gives up those beyond the limits. False if a person has written since `opened_at`.
pub(crate) fn hold(
    agent: &AgentSettings,
    db: &Db,
    chat: &ChatRef,
    opened_at: Option<Timestamp>,
    reason: &str,
) -> Result<bool> {
    if db.window_use(chat)?.opened_at != opened_at {
        return Ok(false);
    }
    db.hold_outgoing(chat, reason)?;
    let failure = format!(
        "the platform takes it only after somebody has written in this chat, and nobody did within {DAYS_HELD} days, \
         or before {MAX_HELD} newer messages were waiting"
    );
    for (id, outgoing) in db.held_beyond_limits(chat)? {
        give_up(agent, db, id, &outgoing, &failure)?;
    }
    Ok(true)
}

impl WindowCheck {
    pub(crate) fn new(window: Option<ReplyWindow>, entry: &OutboxEntry) -> Self {
        let pushes_before_reply = match window {
            Some(window) => window.max_messages.map(|max| max / 2),
            None => entry.hold.map(|_| PUSHES_BEFORE_REPLY_IF_UNDECLARED),
        };
        Self { chat: entry.message.to.clone(), window, is_reply: entry.message.asked_by.is_some(), pushes_before_reply }
    }

    /// Counts an attempt at a part. False if the window does not allow one now.
    pub(crate) fn begin_attempt(&self, db: &Db) -> Result<bool> {
        if self.obstacle(db)?.is_some() {
            return Ok(false);
        }
        self.count(db, 1).map(|()| true)
    }

    /// For an attempt that is known to have delivered nothing.
    pub(crate) fn uncount_attempt(&self, db: &Db) -> Result<()> {
        self.count(db, -1)
    }

    fn count(&self, db: &Db, change: i64) -> Result<()> {
        if self.pushes_before_reply.is_some() { db.count_in_window(&self.chat, change) } else { Ok(()) }
    }

    fn obstacle(&self, db: &Db) -> Result<Option<Obstacle>> {
        if self.window.is_none() && self.pushes_before_reply.is_none() {
            return Ok(None);
        }
        let used = db.window_use(&self.chat)?;
        if let Some(ReplyWindow { lasts, max_messages }) = self.window {
            let span = lasts.try_into()?;
            if !used.opened_at.is_some_and(|time| clock::is_within(span, time)) {
                let rule = format!("the platform allows messages only within {} of a person's last", in_words(lasts));
                return Ok(Some(Obstacle::Closed(rule)));
            }
            if let Some(max) = max_messages.filter(|max| used.sent >= *max) {
                let rule = format!("the platform allows only {max} messages after a person's last");
                return Ok(Some(Obstacle::Closed(rule)));
            }
        }
        let must_yield = !self.is_reply
            && self.pushes_before_reply.is_some_and(|pushes| used.sent >= pushes)
            && (db.has_entries_from(&self.chat)? || db.next_reply_to_send(&self.chat)?.is_some());
        Ok(must_yield.then_some(Obstacle::ReplyIsDue))
    }
}

fn in_words(span: Duration) -> String {
    match span.as_secs().div_ceil(60) {
        minutes @ ..120 => format!("{minutes} min"),
        minutes => format!("{} hours", minutes.div_ceil(60)),
    }
}
