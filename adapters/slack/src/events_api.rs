//! Receives events, slash commands and presses at a public address.
//!
//! Invariant: a request is read only if Slack has signed it within the last five minutes, and is acknowledged only once
//! its event is stored.

use std::{
    convert::Infallible,
    sync::Once,
    time::{Duration, SystemTime},
};

use hermes_adapter::{
    Disconnect, Inbox,
    json::str_or_empty,
    webhook::{IntoResponse, Request, Response, StatusCode, is_same_secret},
};
use hmac::{Hmac, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use tokio::sync::RwLock;

use crate::{
    api::{Api, Frame},
    catch_up,
    receiver::Receiver,
    settings::{EventsApi, SIGNING_SECRET, Settings},
};

const MAX_BODY: usize = 1 << 20;
const MAX_AGE: Duration = Duration::from_mins(5);

struct Handler<'a> {
    receiver: Receiver<'a>,
    signing_secret: &'a str,
    /// The catch-up holds this, so that newer events are stored after the missed ones.
    catching_up: RwLock<()>,
    signature_warning: Once,
}

pub(crate) async fn run(
    api: &Api,
    settings: &Settings,
    events_api: &EventsApi,
    inbox: &dyn Inbox,
) -> Result<Infallible, Disconnect> {
    let bot = api.identify().await?;
    let route = events_api.endpoint.listen(MAX_BODY).await?;
    let handler = Handler {
        receiver: Receiver::connected(api, inbox, bot, settings),
        signing_secret: &events_api.signing_secret,
        catching_up: RwLock::new(()),
        signature_warning: Once::new(),
    };
    let catching_up = handler.catching_up.write().await;
    let read_missed = async {
        let places_read_whole = handler.receiver.store_missed(catch_up::missed(api, inbox).await?).await?;
        drop(catching_up);
        handler.receiver.read_backlog(&places_read_whole).await
    };
    tokio::select! {
        never = route.serve(|request| handler.handle(request)) => Ok(never),
        end = read_missed => end,
    }
}

impl Handler<'_> {
    async fn handle(&self, request: Request) -> Response {
        // Slack tests the certificate of a command's address with a request that it may not sign.
        if request.body.split(|byte| *byte == b'&').any(|field| field == b"ssl_check=1")
            && !request.body.starts_with(b"{")
        {
            return StatusCode::OK.into_response();
        }
        if !is_signed(&request, self.signing_secret, SystemTime::now()) {
            if !request.header("x-slack-signature").is_empty() {
                let problem =
                    format!("a request's signature is wrong or too old; check {SIGNING_SECRET} and the clock");
                self.signature_warning.call_once(|| self.receiver.inbox.warn(&problem));
            }
            return StatusCode::UNAUTHORIZED.into_response();
        }
        let Some(frame) = read(&request.body) else { return StatusCode::BAD_REQUEST.into_response() };
        match frame.payload["type"].as_str() {
            Some("url_verification") => return str_or_empty(&frame.payload["challenge"]).to_owned().into_response(),
            Some("app_rate_limited") => self.receiver.inbox.warn("Slack drops events beyond 30,000 an hour"),
            _ if !frame.is_urgent() => drop(self.catching_up.read().await),
            _ => {}
        }
        match self.receiver.accept(&[frame]).await.map(|mut replies| replies.pop().flatten()) {
            Ok(Some(text)) => {
                ([("content-type", "application/json")], json!({"text": text}).to_string()).into_response()
            }
            Ok(None) => StatusCode::OK.into_response(),
            Err(error) => {
                tracing::warn!("an event could not be stored, so it is not acknowledged: {error:#}");
                StatusCode::SERVICE_UNAVAILABLE.into_response()
            }
        }
    }
}

fn is_signed(request: &Request, secret: &str, now: SystemTime) -> bool {
    let timestamp = request.header("x-slack-request-timestamp");
    let now = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let is_recent = timestamp.parse().is_ok_and(|seconds| Duration::from_secs(seconds).abs_diff(now) <= MAX_AGE);
    let Ok(mac) = Hmac::<Sha256>::new_from_slice(secret.as_bytes()) else { return false };
    let digest = mac.chain_update(format!("v0:{timestamp}:")).chain_update(&request.body).finalize().into_bytes();
    is_recent && is_same_secret(request.header("x-slack-signature"), format!("v0={}", hex::encode(digest)))
}

/// Gives a body the shape that it has in Socket Mode. An event is JSON, a command is a form, and a press is a form with
/// JSON in one field. The content type is not signed, so the body itself says which it is.
fn read(body: &[u8]) -> Option<Frame> {
    let (kind, payload) = if body.starts_with(b"{") {
        ("events_api", serde_json::from_slice(body).ok()?)
    } else {
        let form: Value = url::form_urlencoded::parse(body).collect();
        match form["payload"].as_str() {
            Some(press) => ("interactive", serde_json::from_str(press).ok()?),
            None => ("slash_commands", form),
        }
    };
    Some(Frame { kind: kind.into(), payload, ..Frame::default() })
}

#[cfg(test)]
mod tests {
    use hermes_adapter::webhook::{HeaderMap, Method};

    use super::*;

    #[test]
    fn a_signature_holds_only_for_its_body_its_secret_and_five_minutes() {
        // slack_sdk's `SignatureVerifier` made this one.
        let signature = "v0=cfac7b3a56092bbb15826b768d9fbb0bd8b5a0ce37e4e9605b0973bf224711d0";
        for (body, secret, now, is_valid) in [
            ("{\"text\":\"磁盘\"}", "hush", 1_700_000_300, true),
            ("{\"text\":\"磁盘\"}", "hush", 1_700_000_301, false),
            ("{\"text\":\"磁盘\"}", "hush", 1_699_999_699, false),
            ("{\"text\":\"磁盘\"}", "other", 1_700_000_000, false),
            ("{\"text\": \"磁盘\"}", "hush", 1_700_000_000, false),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert("x-slack-signature", signature.parse().unwrap());
            headers.insert("x-slack-request-timestamp", 1_700_000_000.into());
            let request = Request { method: Method::POST, query: String::new(), headers, body: body.into() };
            assert_eq!(is_signed(&request, secret, SystemTime::UNIX_EPOCH + Duration::from_secs(now)), is_valid);
        }
    }
}
