//! Sends again, or drops, messages that could not be delivered.

use anyhow::{Context, Result};
use hermes_access::HomeChats;
use hermes_base::notice_error;
use hermes_store::{Db, FailedMessage};
use hermes_types::{ANY_PLATFORM, ChatRef, OutboxId};

pub enum FailedMessages {
    All,
    WithIds(Vec<OutboxId>),
}

impl FailedMessages {
    /// Gives the new id of each, and its chat. Parts that did arrive are left out.
    pub fn retry(&self, db: &Db, home_chats: &HomeChats) -> Result<Vec<(OutboxId, ChatRef)>> {
        let again = |failed: FailedMessage| {
            let mut to = failed.message.to.clone();
            // The message was meant for a home chat when there was none.
            if to.place.chat.as_str().is_empty() {
                let no_home_chat =
                    || notice_error!("outbox-no-home-chat", id = failed.id.0, platform = to.bot.to_string());
                let is_meant = |home: &ChatRef| home.bot == to.bot || to.bot.platform() == ANY_PLATFORM;
                to = home_chats.all().into_iter().find(is_meant).with_context(no_home_chat)?;
            }
            Ok((db.enqueue_again(failed, to.clone())?, to))
        };
        self.read(db)?.into_iter().map(again).collect()
    }

    /// Deletes them unsent, and gives their ids.
    pub fn discard(&self, db: &Db) -> Result<Vec<OutboxId>> {
        self.read(db)?.iter().map(|failed| db.delete_outgoing(failed.id).map(|()| failed.id)).collect()
    }

    /// Oldest first, which is the order in which they are to be sent.
    fn read(&self, db: &Db) -> Result<Vec<FailedMessage>> {
        let Self::WithIds(ids) = self else { return db.failed_messages() };
        let find = |id: &OutboxId| db.failed_message(*id)?.with_context(|| notice_error!("outbox-unknown", id = id.0));
        std::collections::BTreeSet::from_iter(ids).into_iter().map(find).collect()
    }
}
