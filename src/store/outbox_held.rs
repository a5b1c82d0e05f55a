//! Outgoing messages that are held until a person writes in their chat, and what a chat has used of its window.

use anyhow::Result;
use hermes_adapter::Place;
use hermes_base::secrets;
use hermes_types::{BotId, ChatRef, OutboxId, OutgoingMessage, SessionKey};
use jiff::Timestamp;

use crate::{
    columns::{NO_LIMIT, days_ago},
    db::{Db, Topic},
    handler::Handler,
};

pub const DAYS_HELD: i64 = 7;
/// The limit holds for each chat.
pub const MAX_HELD: usize = 50;

#[derive(Clone, Copy)]
pub struct WindowUse {
    /// When a person's message was last accepted in the chat.
    pub opened_at: Option<Timestamp>,
    /// How many messages have been counted since.
    pub sent: u32,
}

impl Db {
    pub fn window_use(&self, chat: &ChatRef) -> Result<WindowUse> {
        let sql = "SELECT max(active_at), coalesce(max(sent_in_window), 0) FROM chats
                   WHERE bot = ? AND chat = ? AND active_at > 0";
        self.one(sql, (chat.bot.as_str(), chat.place.chat.as_str()), |row| {
            Ok(WindowUse { opened_at: row.optional_time(0)?, sent: row.get(1)? })
        })
    }

    /// Counts a message that may arrive or, with a `change` of -1, takes back one that has not.
    pub fn count_in_window(&self, chat: &ChatRef, change: i64) -> Result<()> {
        let sql = "UPDATE chats SET sent_in_window = sent_in_window + ?1
                   WHERE bot = ?2 AND chat = ?3 AND sent_in_window + ?1 >= 0";
        self.execute(sql, (change, chat.bot.as_str(), chat.place.chat.as_str()))
    }

    /// Starts the count anew, and releases what was held.
    pub(super) fn open_window(&self, chat: &ChatRef) -> Result<()> {
        let chat = (chat.bot.as_str(), chat.place.chat.as_str());
        self.execute("UPDATE chats SET sent_in_window = 0 WHERE bot = ? AND chat = ? AND sent_in_window > 0", chat)?;
        let sql = "UPDATE outbox SET hold = 'released', last_error = NULL
                   WHERE state = 'waiting' AND bot = ? AND chat = ? AND hold = 'held'";
        if self.run(sql, chat)? > 0 {
            self.touch(Topic::Outbox);
        }
        Ok(())
    }

    /// Holds all the chat's waiting messages.
    pub fn hold_outgoing(&self, chat: &ChatRef, reason: &str) -> Result<()> {
        self.touch(Topic::Progress);
        let sql = "UPDATE outbox SET hold = 'held', last_error = ?
                   WHERE state = 'waiting' AND bot = ? AND chat = ? AND hold IS DISTINCT FROM 'held'";
        self.execute(sql, (secrets::redact(reason), chat.bot.as_str(), chat.place.chat.as_str()))
    }

    /// Lists the chat's waiting messages that are too old to be held, or have too many behind them, oldest first.
    pub fn held_beyond_limits(&self, chat: &ChatRef) -> Result<Vec<(OutboxId, OutgoingMessage)>> {
        let of_chat = "FROM outbox WHERE state = 'waiting' AND bot = ?1 AND chat = ?2";
        let sql = format!(
            "SELECT id, message {of_chat}
               AND (enqueued_at < ?3 OR id IN (SELECT id {of_chat} ORDER BY id DESC LIMIT ?4 OFFSET ?5))
             ORDER BY id"
        );
        let values = (chat.bot.as_str(), chat.place.chat.as_str(), days_ago(DAYS_HELD), NO_LIMIT, MAX_HELD);
        self.all(&sql, values, |row| Ok((OutboxId(row.get(0)?), row.json(1)?)))
    }

    /// Lists the chats whose held messages have been released, and have not all left.
    pub fn chats_with_released(&self) -> Result<Vec<ChatRef>> {
        self.all("SELECT DISTINCT bot, chat FROM outbox WHERE hold = 'released'", [], |row| {
            Ok(ChatRef { bot: BotId::from_stored(row.get(0)?), place: Place::chat(row.get::<String>(1)?) })
        })
    }

    /// Lists the bots for which the handler has waiting messages that are not held.
    pub fn bots_with_outgoing(&self, handler: &Handler) -> Result<Vec<BotId>> {
        let sql = "SELECT DISTINCT bot FROM outbox
                   WHERE state = 'waiting' AND terminal = ? AND hold IS DISTINCT FROM 'held'";
        self.all(sql, [handler.column()], |row| row.get(0).map(BotId::from_stored))
    }

    /// Whether the inbox has work that was asked for in this chat.
    pub fn has_entries_from(&self, chat: &ChatRef) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM inbox WHERE session_key > ?1 AND session_key < ?1 || '~'
                                                      AND work -> 'chat' ->> 'chat' = ?2)";
        self.one(sql, (SessionKey::bot_prefix(&chat.bot), chat.place.chat.as_str()), |row| row.get(0))
    }

    /// Releases the messages that have been held for too long, so that their chats' workers give them up.
    pub(super) fn expire_holds(&self) -> Result<()> {
        let sql = "UPDATE outbox SET hold = 'released' WHERE state = 'waiting' AND hold = 'held' AND enqueued_at < ?";
        if self.run(sql, [days_ago(DAYS_HELD)])? > 0 {
            self.touch(Topic::Outbox);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use hermes_adapter::{ChatKind, Event, MessageId, Sender};
    use hermes_base::Language;

    use super::*;
    use crate::testing::with_db;

    fn chat(id: &str) -> ChatRef {
        ChatRef { bot: BotId::of_platform("im"), place: Place::chat(id) }
    }

    fn hold(db: &Db, to: &str) -> OutboxId {
        let id = db.enqueue_outgoing(OutgoingMessage::new(chat(to), "hi".into(), Language::English)).unwrap();
        db.hold_outgoing(&chat(to), "closed").unwrap();
        id
    }

    #[test]
    fn a_persons_message_releases_only_their_chat_and_starts_its_count_anew() {
        with_db(|db| {
            let ann = chat("ann");
            let event =
                Event::new(MessageId::new(1), ann.place.clone(), ChatKind::Direct, Sender::person(1), "".into());
            assert_eq!(db.window_use(&ann).unwrap().opened_at, None);
            db.record_chat(&ann, &event).unwrap();
            [-1, 1, 1, -1].into_iter().for_each(|change| db.count_in_window(&ann, change).unwrap());
            assert_eq!(db.window_use(&ann).unwrap().sent, 1);
            let [anns, bos] = ["ann", "bo"].map(|to| hold(db, to));
            assert!(db.bots_with_outgoing(&Handler::Gateway).unwrap().is_empty(), "a stop waits for neither");

            db.record_chat(&ann, &event).unwrap();
            assert_eq!((db.chats_with_released().unwrap(), db.window_use(&ann).unwrap().sent), (vec![ann], 0));
            assert!(db.delivery(bos, &chat("bo")).unwrap().is_held);
            db.set_failure(anns, "refused").unwrap();
            db.finish_outgoing(anns).unwrap();
            assert_eq!(db.chats_with_released().unwrap(), []);
        });
    }

    #[test]
    fn the_cleanup_hands_a_message_that_is_held_for_too_long_back_to_its_worker() {
        with_db(|db| {
            let [old, _recent, _other] = ["ann", "ann", "bo"].map(|to| hold(db, to));
            db.run("UPDATE outbox SET enqueued_at = ? WHERE id = ?", (days_ago(DAYS_HELD + 1), old.0)).unwrap();
            db.expire_records().unwrap();
            assert_eq!(db.chats_with_released().unwrap(), [chat("ann")]);
            assert!(db.held_beyond_limits(&chat("ann")).unwrap().iter().map(|(id, _)| *id).eq([old]));
        });
    }
}
