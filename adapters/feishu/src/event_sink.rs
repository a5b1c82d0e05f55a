//! What the long connection and the webhook share: reporting that the bot is connected, and storing its events.

use futures_util::future::join_all;
use hermes_adapter::{Disconnect, Event, EventKind, Inbox, text};
use serde_json::Value;
use tokio::sync::Notify;

use crate::{
    api::{Api, Bot},
    buttons,
    error::ADD_BOT,
    history,
    inbound::{Inbound, Reader},
    outbound::SentMessages,
    users::UserCache,
};

pub(crate) struct EventSink<'a> {
    pub api: &'a Api,
    pub sent: &'a SentMessages,
    pub users: &'a UserCache,
    pub inbox: &'a dyn Inbox,
    /// Is notified when a published bot has connected.
    pub connected: Notify,
}

/// What Feishu is to be told of one event.
pub(crate) enum Receipt {
    /// It is stored or skipped. A press has a response for its sender.
    Taken(Option<Value>),
    /// Feishu is to send it again.
    NotTaken,
}

impl EventSink<'_> {
    pub(crate) fn report_connected(&self, bot: Option<&Bot>) {
        self.inbox.connected(self.api.bot_name(bot));
        if bot.is_some() {
            self.connected.notify_one();
        } else {
            self.inbox.warn(&format!("app {} is not published yet, or has no bot; {ADD_BOT}", self.api.app_id()));
        }
    }

    /// Stores the events in `payloads`, and returns a receipt for each payload.
    pub(crate) async fn store_events(&self, payloads: &[&[u8]]) -> Result<Vec<Receipt>, Disconnect> {
        let reader = Reader { bot: &self.api.bot().await?.open_id, sent: self.sent };
        let (events, receipts): (Vec<_>, Vec<_>) =
            join_all(payloads.iter().map(|payload| self.read(&reader, payload))).await.into_iter().unzip();
        let mut events: Vec<Event> = events.into_iter().flatten().collect();
        for event in &mut events {
            self.users.fill_in(&mut event.sender);
        }
        if !events.is_empty() {
            self.inbox.accept(events, Vec::new()).await?;
        }
        Ok(receipts)
    }

    async fn read(&self, reader: &Reader<'_>, payload: &[u8]) -> (Option<Event>, Receipt) {
        match reader.read(payload) {
            Ok(Some(Inbound::Event(mut event))) => {
                history::recognize_reply_to_bot(self.api, &mut event).await;
                let response = (event.kind == EventKind::Press).then(buttons::toast);
                (Some(*event), Receipt::Taken(response))
            }
            Ok(Some(Inbound::Comment(notice))) => {
                match Box::pin(notice.fetch(self.api, self.users, reader.bot)).await {
                    Ok(event) => (Some(event), Receipt::Taken(None)),
                    Err(error) => {
                        tracing::warn!(
                            "cannot read a comment on {}, so Feishu is asked to repeat it: {error:#}",
                            notice.document
                        );
                        (None, Receipt::NotTaken)
                    }
                }
            }
            Ok(None) => (None, Receipt::Taken(None)),
            Err(error) => {
                tracing::warn!("skipped a Feishu event: {}", text::preview(&format!("{error:#}"), 200));
                (None, Receipt::Taken(None))
            }
        }
    }
}
