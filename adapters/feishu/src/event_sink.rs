//! What the long connection and the webhook share: reporting that the bot is connected, and storing its events.

use hermes_adapter::{Disconnect, Inbox, text};

use crate::{
    api::{Api, Bot},
    error::ADD_BOT,
    history, inbound,
    outbound::SentMessages,
    users::UserCache,
};

pub(crate) struct EventSink<'a> {
    pub api: &'a Api,
    pub sent: &'a SentMessages,
    pub users: &'a UserCache,
    pub inbox: &'a dyn Inbox,
}

impl EventSink<'_> {
    pub(crate) fn report_connected(&self, bot: Option<&Bot>) {
        self.inbox.connected(self.api.bot_name(bot));
        if bot.is_none() {
            self.inbox.warn(&format!("app {} is not published yet, or has no bot; {ADD_BOT}", self.api.app_id()));
        }
    }

    /// Stores the events in `payloads`. Afterwards all payloads may be acknowledged, including those that were skipped.
    pub(crate) async fn store_events(&self, payloads: &[&[u8]]) -> Result<(), Disconnect> {
        let reader = inbound::Reader { bot: &self.api.bot().await?.open_id, sent: self.sent };
        let mut events = Vec::new();
        for payload in payloads {
            match reader.read(payload) {
                Ok(event) => events.extend(event),
                Err(error) => tracing::warn!("skipped a Feishu event: {}", text::preview(&format!("{error:#}"), 200)),
            }
        }
        let replies = events.iter_mut().map(|event| history::recognize_reply_to_bot(self.api, event));
        futures_util::future::join_all(replies).await;
        for event in &mut events {
            self.users.fill_in(&mut event.sender);
        }
        if !events.is_empty() {
            self.inbox.accept(events, Vec::new()).await?;
        }
        Ok(())
    }
}
