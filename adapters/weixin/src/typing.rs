//! The typing indicator, which needs a ticket for each person.

use anyhow::{Context, Result};
use hermes_adapter::{Address, ChatId, TypingState, json::non_empty};
use parking_lot::Mutex;
use serde_json::json;

use crate::api::Api;

/// Holds the ticket that last worked. A bot belongs to one person, so one is enough.
#[derive(Default)]
pub(crate) struct Typing(Mutex<Option<(ChatId, String)>>);

impl Typing {
    pub(crate) async fn set(&self, api: &Api, to: &Address, state: TypingState) -> Result<()> {
        let person = &to.place.chat;
        let held = self.0.lock().take().filter(|(holder, _)| holder == person);
        let ticket = match held {
            Some((_, ticket)) => ticket,
            None => {
                let config =
                    api.call("getconfig", json!({ "ilink_user_id": person, "context_token": to.handle })).await?;
                non_empty(&config["typing_ticket"]).context("WeChat gave no ticket for typing")?.to_owned()
            }
        };
        let status = if state == TypingState::On { 1 } else { 2 };
        api.call("sendtyping", json!({ "ilink_user_id": person, "typing_ticket": ticket, "status": status })).await?;
        *self.0.lock() = Some((person.clone(), ticket));
        Ok(())
    }
}
