//! The requests that Slack makes of an app which uses the Events API.

use hermes_adapter::{Vars, net::Net};
use hmac::{Hmac, Mac};
use serde_json::Value;
use sha2::Sha256;
use url::form_urlencoded::Serializer;

/// The body for the payload of a Socket Mode envelope of this kind.
pub fn body(kind: &str, payload: &Value) -> String {
    let mut form = Serializer::new(String::new());
    match kind {
        "interactive" => form.append_pair("payload", &payload.to_string()).finish(),
        "slash_commands" => {
            let fields = payload.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap()));
            form.extend_pairs(fields).finish()
        }
        _ => {
            let mut event = payload.clone();
            event["type"] = "event_callback".into();
            event.to_string()
        }
    }
}

/// Signs a body as of `timestamp`, and posts it. Gives the response's status and text, if the bot is there.
pub async fn post(port: u16, secret: &str, timestamp: i64, body: &str) -> Option<(u16, String)> {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(format!("v0:{timestamp}:{body}"));
    let kind = if body.starts_with('{') { "application/json" } else { "application/x-www-form-urlencoded" };
    let http = Net::new(&Vars::default(), "NONE").unwrap().http().unwrap();
    let request = (http.post(format!("http://127.0.0.1:{port}/slack/events")).body(body.to_owned()))
        .header("Content-Type", kind)
        .header("X-Slack-Request-Timestamp", timestamp)
        .header("X-Slack-Signature", format!("v0={}", hex::encode(mac.finalize().into_bytes())));
    let response = request.send().await.ok()?;
    Some((response.status().as_u16(), response.text().await.ok()?))
}
