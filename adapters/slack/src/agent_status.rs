//! Tells Slack in which threads the bot is at work. For an app that is an agent, Slack then shows a stop button there.

use std::collections::HashSet;

use hermes_adapter::{Place, SendError, TypingState};
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::{
    api::{Api, send_error},
    availability::Availability,
    connector::ApiError,
};

#[derive(Default)]
pub(crate) struct AgentStatus {
    working: Mutex<HashSet<Place>>,
    availability: Availability,
}

impl AgentStatus {
    pub(crate) async fn set(&self, api: &Api, place: &Place, state: TypingState) -> Result<(), SendError> {
        match state {
            TypingState::On if place.thread.is_some() && self.availability.is_worth_trying() => {
                self.working.lock().insert(place.clone());
            }
            TypingState::Off if self.working.lock().remove(place) => {}
            _ => return Ok(()),
        }
        self.send(api, place).await
    }

    /// Slack's word for what the bot does in a thread.
    pub(crate) fn of(&self, place: &Place) -> &'static str {
        if self.working.lock().contains(place) { "processing" } else { "active" }
    }

    /// Sends the present status.
    pub(crate) async fn send(&self, api: &Api, place: &Place) -> Result<(), SendError> {
        let request = json!({"channel_id": place.chat, "thread_ts": place.thread, "status": self.of(place)});
        let Err(failure) = api.call::<IgnoredAny>("agents.sessions.setStatus", &request).await else { return Ok(()) };
        if let ApiError::Refused { code, .. } = &failure {
            self.availability.note_refusal(code);
            self.working.lock().remove(place);
        }
        Err(send_error(failure))
    }
}
