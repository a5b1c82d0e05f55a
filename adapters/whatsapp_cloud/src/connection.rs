//! The webhook: Meta's test of its address, and the signed requests that carry messages and statuses.
//!
//! Invariant: a request is answered with 200 only once its messages are stored. Meta repeats any other for a week.

use std::{convert::Infallible, sync::Once};

use hermes_adapter::{
    Disconnect, Event, EventKind, Excerpt, Inbox, RecentMessages,
    json::{items, non_empty},
    text,
    webhook::{IntoResponse, Method, Request, Response, StatusCode, is_same_secret},
};
use hmac::{Hmac, Mac};
use serde_json::Value;
use sha2::Sha256;
use tracing::warn;

use crate::{
    api::{Api, GraphError},
    inbound,
    people::Person,
    settings::{APP_SECRET, Settings},
};

const MAX_BODY: usize = 3 << 20;

struct Webhook<'a> {
    settings: &'a Settings,
    recent: &'a RecentMessages,
    inbox: &'a dyn Inbox,
    signature_warning: Once,
}

pub(crate) async fn run(api: &Api, recent: &RecentMessages, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
    let name = api.bot_name().await?;
    let route = api.settings.endpoint.listen(MAX_BODY).await?;
    inbox.connected(&name);
    let webhook = Webhook { settings: &api.settings, recent, inbox, signature_warning: Once::new() };
    Ok(route.serve(|request| webhook.answer(request)).await)
}

impl Webhook<'_> {
    async fn answer(&self, request: Request) -> Response {
        if request.method == Method::GET {
            return self.confirm_address(&request.query);
        }
        let signature = request.header("x-hub-signature-256");
        if !is_signed(&request.body, signature, &self.settings.app_secret) {
            if !signature.is_empty() {
                let problem = format!("a webhook had a wrong signature; check {APP_SECRET}");
                self.signature_warning.call_once(|| self.inbox.warn(&problem));
            }
            return StatusCode::UNAUTHORIZED.into_response();
        }
        let Ok(payload) = serde_json::from_slice(&request.body) else { return StatusCode::BAD_REQUEST.into_response() };
        match self.store(&payload).await {
            Ok(()) => StatusCode::OK.into_response(),
            Err(cause) => {
                warn!("whatsapp_cloud: could not store a message: {cause:#}");
                StatusCode::INTERNAL_SERVER_ERROR.into_response()
            }
        }
    }

    fn confirm_address(&self, query: &str) -> Response {
        let field = |name| {
            let found = url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name);
            found.map(|(_, value)| value.into_owned()).unwrap_or_default()
        };
        if field("hub.mode") == "subscribe" && is_same_secret(field("hub.verify_token"), &self.settings.verify_token) {
            field("hub.challenge").into_response()
        } else {
            StatusCode::FORBIDDEN.into_response()
        }
    }

    async fn store(&self, payload: &Value) -> anyhow::Result<()> {
        let changes = items(&payload["entry"]).flat_map(|entry| items(&entry["changes"]));
        // An app's webhook serves all of its numbers.
        let is_ours = |value: &&Value| value["metadata"]["phone_number_id"] == self.settings.phone_number_id;
        let values: Vec<_> =
            changes.filter(|change| change["field"] == "messages").map(|it| &it["value"]).filter(is_ours).collect();

        let mut events = Vec::new();
        for value in &values {
            for message in value["messages"].as_array().map_or(&[][..], Vec::as_slice) {
                let mut person = Person::read(message, &value["contacts"]);
                person.recall_number(self.inbox).await?;
                events.extend(inbound::events(message, &person).unwrap_or_default());
            }
        }
        events.iter().for_each(|event| self.remember(event));
        if !events.is_empty() {
            self.inbox.accept(events, Vec::new()).await?;
        }
        let statuses = values.iter().flat_map(|value| items(&value["statuses"]));
        statuses.filter(|status| status["status"] == "failed").for_each(|status| self.report_failure(status));
        Ok(())
    }

    /// An edit or a deletion hides the earlier words, since the newest entry is the one that is found.
    fn remember(&self, event: &Event) {
        if matches!(event.kind, EventKind::Message | EventKind::Edit | EventKind::Delete) {
            let Event { sender, text, attachments, .. } = event.clone();
            let excerpt = Excerpt { author: sender.name, is_ours: false, text, attachments };
            self.recent.add(&event.place.chat, &event.id, &excerpt);
        }
    }

    fn report_failure(&self, status: &Value) {
        let to = non_empty(&status["recipient_id"]).or(non_empty(&status["recipient_user_id"])).unwrap_or("somebody");
        let error = GraphError::read(&status["errors"][0]);
        self.inbox.warn(&format!("a message to {} was not delivered: {error}", text::preview(to, 40)));
    }
}

fn is_signed(body: &[u8], signature: &str, secret: &str) -> bool {
    let given = signature.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).ok();
    given.zip(mac).is_some_and(|(given, mac)| mac.chain_update(body).verify_slice(&given).is_ok())
}
