//! Shows an answer in a private chat as Telegram's own draft, which has a stop button.
//!
//! A preview is no message. It goes when the bot sends one, or after 30 seconds, so no failure of it leaves anything
//! behind. Only the rich kind is used: a server without it has no stop button either, and there edits serve better.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    time::{Duration, Instant},
};

use anyhow::anyhow;
use hermes_adapter::{ChatKind, DraftId, Outgoing, Place, SendError};
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::{api::Api, outbound::Target, rich_markup};

const ID_PREFIX: &str = "preview:";
const LIFETIME: Duration = Duration::from_secs(30);
const RENEW_AFTER: Duration = Duration::from_secs(20);

/// The request that last showed each place's preview, and when.
#[derive(Default)]
pub(crate) struct Previews(Mutex<HashMap<Place, (Value, Instant)>>);

/// The number by which Telegram knows a draft, if that is a preview.
pub(crate) fn number(DraftId(id): &DraftId) -> Option<u32> {
    id.strip_prefix(ID_PREFIX)?.parse().ok()
}

impl Previews {
    /// Returns `None` where no preview can be shown.
    pub(crate) async fn open(&self, api: &Api, message: &Outgoing) -> Result<Option<DraftId>, SendError> {
        if message.to.kind != Some(ChatKind::Direct) {
            return Ok(None);
        }
        let mut hasher = DefaultHasher::new();
        message.key.hash(&mut hasher);
        // It must not be 0.
        let number = (hasher.finish() >> 33) as u32 | 1;
        Ok(self.show(api, number, message).await?.then(|| DraftId(format!("{ID_PREFIX}{number}"))))
    }

    pub(crate) async fn edit(&self, api: &Api, number: u32, message: &Outgoing) -> Result<(), SendError> {
        if self.show(api, number, message).await? {
            return Ok(());
        }
        Err(SendError::Markup(anyhow!("Telegram did not take the preview")))
    }

    /// Keeps a preview from expiring while the answer does not grow, as during a long tool call. False if the place
    /// has none.
    pub(crate) async fn renew(&self, api: &Api, place: &Place) -> Result<bool, SendError> {
        let due = match self.0.lock().get_mut(place) {
            Some((request, shown)) if shown.elapsed() >= RENEW_AFTER => {
                *shown = Instant::now();
                request.clone()
            }
            fresh => return Ok(fresh.is_some()),
        };
        send(api, &due).await
    }

    /// Call this before anything else is sent to the place, so that the preview does not come back beneath it.
    pub(crate) fn forget(&self, place: &Place) {
        self.0.lock().remove(place);
    }

    async fn show(&self, api: &Api, number: u32, message: &Outgoing) -> Result<bool, SendError> {
        let place = &message.to.place;
        let Some(target) = Target::of(place) else { return Ok(false) };
        let request = json!({
            "chat_id": target.chat, "message_thread_id": target.topic, "draft_id": number,
            "rich_message": rich_markup::print(&message.body), "can_stop": true, "keep_on_stop": true,
        });
        let is_shown = send(api, &request).await?;
        if is_shown {
            let mut previews = self.0.lock();
            previews.retain(|_, (_, shown)| shown.elapsed() < LIFETIME);
            previews.insert(place.clone(), (request, Instant::now()));
        }
        Ok(is_shown)
    }
}

async fn send(api: &Api, request: &Value) -> Result<bool, SendError> {
    match api.try_rich::<IgnoredAny>("sendRichMessageDraft", request).await.map_err(SendError::from) {
        Ok(shown) => Ok(shown.is_some()),
        // A preview that did arrive is only replaced by the next.
        Err(SendError::Unknown(cause)) => Err(SendError::retry(cause)),
        Err(error) => Err(error),
    }
}
