//! An [`Outgoing`] as a notification, and which [`SendError`] each failure is.

use anyhow::anyhow;
use hermes_adapter::{Markdown, Outgoing, SendError, markdown::CommonMark};
use serde_json::json;

use crate::{
    api::token_rejected,
    settings::{NOTIFY_SERVICE, Settings, URL},
};

const TITLE: &str = "Hermes Agent";
/// Home Assistant has no limit, but a longer notification is hard to read.
const MAX_CHARS: usize = 16_000;
/// The push services of Apple and Google take 4 KiB in all.
const MAX_BYTES_FOR_PHONE: usize = 3000;

pub(crate) fn fits(settings: &Settings, body: &Markdown) -> bool {
    match settings.notify_service {
        Some(_) => body.plain().len() <= MAX_BYTES_FOR_PHONE,
        None => body.print(&CommonMark).chars().count() <= MAX_CHARS,
    }
}

pub(crate) async fn send(http: &reqwest::Client, settings: &Settings, message: &Outgoing) -> Result<(), SendError> {
    let (service, data) = match &settings.notify_service {
        Some(name) => (format!("notify/{name}"), json!({"title": TITLE, "message": for_phone(&message.body)})),
        None => {
            // A notification replaces the one that has its id.
            let (id, text) = (format!("hermes-{}", message.key), message.body.print(&CommonMark));
            ("persistent_notification/create".into(), json!({"title": TITLE, "message": text, "notification_id": id}))
        }
    };
    let request = http.post(format!("{}/api/services/{service}", settings.url)).bearer_auth(&settings.token);
    let response = request.json(&data).send().await?;
    let status = response.status();
    let cause = anyhow!("Home Assistant answered {service} with {status}");
    match status.as_u16() {
        200..300 => hermes_adapter::net::body(response).await.map(drop),
        401 => Err(SendError::Rejected(token_rejected().into())),
        400 if settings.notify_service.is_some() => {
            Err(SendError::Unclassified(anyhow!("{cause}; check {NOTIFY_SERVICE}")))
        }
        300..400 => Err(SendError::Rejected(anyhow!("{cause}; check {URL}"))),
        403 => Err(SendError::Rejected(cause)),
        // A proxy in front of it has given up waiting, and the call goes on.
        504 => Err(SendError::Unknown(cause)),
        429 | 500.. => Err(SendError::retry(cause)),
        _ => Err(SendError::Unclassified(cause)),
    }
}

/// The companion apps obey a message that is one word such as `command_dnd` or `request_location_update`.
fn for_phone(body: &Markdown) -> String {
    let text = body.plain();
    let is_one_word = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_one_word { format!("{text}\u{200b}") } else { text }
}
