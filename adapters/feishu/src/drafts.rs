//! Drafts, as CardKit cards in streaming mode.
//!
//! Invariant: the `sequence` of a card's changes rises, also across restarts, though nothing but its id is stored.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::{SystemTime, UNIX_EPOCH},
};

use hermes_adapter::{DraftId, Form, Markdown, Outgoing, SendError, Stage, text};
use reqwest::Method;
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::{
    api::{Api, Data},
    error::ApiError,
    markup::{Rich, break_mentions},
    outbound,
};

const ELEMENT: &str = "answer";
/// The text of an empty card, since Feishu refuses an element without content.
const PLACEHOLDER: &str = "…";

/// A streaming card. Its JSON is stored as the [`DraftId`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Card {
    id: String,
    /// The [`unique_millis`] at which the card was created.
    made: u64,
    /// The id of the message that shows the card, if Feishu returned one.
    pub message: Option<String>,
}

impl Card {
    pub(crate) async fn open(api: &Api, message: &Outgoing) -> Result<Self, ApiError> {
        #[derive(Deserialize)]
        struct Created {
            card_id: String,
        }
        let body = card_json(json!({ "streaming_mode": true }), &print(message));
        let request = || api.request(Method::POST, "cardkit/v1/cards", &[]).json(&body);
        let id = api.call::<Data<Created>>(request).await.map_err(ApiError::into_retryable)?.data.card_id;

        // For a repeated idempotency key Feishu returns the message of the first card, which can then only be deleted.
        let content = json!({ "type": "card", "data": { "card_id": id } });
        let show = || outbound::deliver(api, message, "interactive", &content);
        let message = match show().await {
            // The response was lost. Retry here, where the card's id is still known, so that the card can still be
            // edited.
            Err(lost @ ApiError::Transport(SendError::Unknown(_))) => show().await.map_err(|_| lost)?,
            outcome => outcome?,
        };
        Ok(Self { id, made: unique_millis(), message })
    }

    pub(crate) async fn edit(&self, api: &Api, message: &Outgoing, stage: Stage) -> Result<(), ApiError> {
        match stage {
            Stage::Streaming => self.stream(api, &print(message)).await,
            Stage::Final => self.close(api, &print(message), &message.body.plain()).await,
        }
    }

    pub(crate) async fn delete(&self, api: &Api) -> Result<(), ApiError> {
        if let Some(message) = &self.message {
            match api.call::<IgnoredAny>(|| api.request(Method::DELETE, "im/v1/messages/{}", &[message])).await {
                Err(ApiError::Refused(error)) if error.is_deleted() => return Ok(()),
                // An admin can limit how long after sending a message may be deleted.
                Err(ApiError::Refused(error)) if error.is_final() => {
                    tracing::debug!("cannot recall a Feishu card, so it is emptied: {error}");
                }
                outcome => return outcome.map(drop),
            }
        }
        self.close(api, PLACEHOLDER, PLACEHOLDER).await
    }

    async fn stream(&self, api: &Api, text: &str) -> Result<(), ApiError> {
        let route = format!("cardkit/v1/cards/{{}}/elements/{ELEMENT}/content");
        let write = || self.change(api, Method::PUT, &route, "content", text.into());
        match write().await {
            Err(ApiError::Refused(error)) if error.has_streaming_ended() => {
                self.configure(api, &json!({ "streaming_mode": true })).await?;
                write().await
            }
            outcome => outcome,
        }
    }

    /// Replacing the whole card works whether or not it still streams, and shows the text at once.
    async fn close(&self, api: &Api, text: &str, plain: &str) -> Result<(), ApiError> {
        // The summary is what the list of chats shows.
        let config =
            json!({ "streaming_mode": false, "summary": { "content": break_mentions(&text::preview(plain, 60)) } });
        self.configure(api, &config).await?;
        self.change(api, Method::PUT, "cardkit/v1/cards/{}", "card", card_json(config, text)).await
    }

    async fn configure(&self, api: &Api, config: &Value) -> Result<(), ApiError> {
        let settings = json!({ "config": config }).to_string();
        self.change(api, Method::PATCH, "cardkit/v1/cards/{}/settings", "settings", settings.into()).await
    }

    async fn change(&self, api: &Api, method: Method, route: &str, field: &str, value: Value) -> Result<(), ApiError> {
        let body = json!({ field: value, "sequence": self.sequence() });
        api.call::<IgnoredAny>(|| api.request(method.clone(), route, &[&self.id]).json(&body)).await.map(drop)
    }

    /// The card's age in milliseconds. Feishu's 31-bit sequence holds 24 days of those, and a card lives for 14 days.
    fn sequence(&self) -> u64 {
        unique_millis().saturating_sub(self.made).clamp(1, i32::MAX as u64)
    }
}

impl TryFrom<&DraftId> for Card {
    type Error = SendError;

    fn try_from(draft: &DraftId) -> Result<Self, SendError> {
        draft.parts("a Feishu card")
    }
}

/// The time in milliseconds, made strictly increasing even if the clock is set back.
fn unique_millis() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    LAST.fetch_max(now, Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed)
}

fn card_json(config: Value, text: &str) -> Value {
    let element = json!({ "tag": "markdown", "element_id": ELEMENT, "content": text });
    let card = json!({ "schema": "2.0", "config": config, "body": { "elements": [element] } });
    json!({ "type": "card_json", "data": card.to_string() })
}

fn print(Outgoing { body, form, .. }: &Outgoing) -> String {
    let printed = match form {
        Form::Rich => body.print(&Rich::Card),
        Form::Plain => Markdown::literal(body.plain()).print(&Rich::Card),
    };
    if printed.trim().is_empty() { PLACEHOLDER.to_owned() } else { printed }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sequence_rises_within_31_bits_for_as_long_as_a_card_lives() {
        for days in [0, 14] {
            let draft = DraftId::of(&Card { id: "7".into(), made: unique_millis() - days * 86_400_000, message: None });
            let sequences: Vec<_> = (0..100).map(|_| Card::try_from(&draft).unwrap().sequence()).collect();
            assert!(sequences.is_sorted_by(|a, b| a < b) && sequences[0] > 0 && sequences[99] < 1 << 31);
        }
    }
}
