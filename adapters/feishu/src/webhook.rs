//! Receives events as HTTP requests, for an app that is set up in webhook mode.
//!
//! Invariant: a request is accepted only if it proves every secret that is set, and gets its 200 only after its event
//! is stored.

use std::convert::Infallible;

use aes::{
    Aes256,
    cipher::{BlockDecryptMut, KeyIvInit, block_padding::Pkcs7},
};
use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_adapter::{
    Disconnect,
    webhook::{IntoResponse, Method, Request, Response, StatusCode, is_same_secret},
};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    event_sink::{EventSink, Receipt},
    settings::Webhook,
};

const MAX_BODY: usize = 1 << 20;

pub(crate) async fn run(webhook: &Webhook, sink: &EventSink<'_>) -> Result<Infallible, Disconnect> {
    let bot = sink.api.published_bot().await?;
    let route = webhook.endpoint.listen(MAX_BODY).await?;
    sink.report_connected(bot);
    Ok(route.serve(|request| handle(webhook, sink, request)).await)
}

/// A request that is proven to come from Feishu.
enum Verified {
    /// The developer console is testing the address, and wants this value back.
    Challenge(String),
    Event(Vec<u8>),
}

/// Feishu sends an event again that got no 200.
async fn handle(webhook: &Webhook, sink: &EventSink<'_>, request: Request) -> Response {
    if request.method != Method::POST {
        return respond(StatusCode::NOT_FOUND, &json!({}));
    }
    match verify(webhook, &request) {
        Ok(Verified::Challenge(challenge)) => respond(StatusCode::OK, &json!({ "challenge": challenge })),
        Ok(Verified::Event(payload)) => match sink.store_events(&[&payload]).await.map(|mut receipts| receipts.pop()) {
            Ok(Some(Receipt::Taken(response))) => respond(StatusCode::OK, &response.unwrap_or_else(|| json!({}))),
            Ok(_) => respond(StatusCode::INTERNAL_SERVER_ERROR, &json!({})),
            Err(error) => {
                tracing::warn!("cannot store a Feishu event: {error}");
                respond(StatusCode::INTERNAL_SERVER_ERROR, &json!({}))
            }
        },
        // Only the log says why. A caller who could tell bad padding from a bad token could decrypt events.
        Err(error) => {
            tracing::warn!("refused a request to the Feishu webhook: {error}");
            respond(StatusCode::UNAUTHORIZED, &json!({}))
        }
    }
}

fn respond(status: StatusCode, body: &Value) -> Response {
    (status, [("content-type", "application/json")], body.to_string()).into_response()
}

fn verify(webhook: &Webhook, request: &Request) -> Result<Verified> {
    #[derive(Deserialize)]
    struct Envelope {
        encrypt: Option<String>,
        challenge: Option<String>,
        token: Option<String>,
        header: Option<Header>,
    }
    #[derive(Deserialize)]
    struct Header {
        token: Option<String>,
    }
    const WRONG_KEY: &str = "it cannot be decrypted; check FEISHU_ENCRYPT_KEY";

    let outer: Envelope = serde_json::from_slice(&request.body).context("it is not an event")?;
    let (envelope, payload) = match (&webhook.encrypt_key, &outer.encrypt) {
        (Some(key), Some(encrypted)) => {
            let payload = decrypt(key, encrypted).context(WRONG_KEY)?;
            (serde_json::from_slice(&payload).context(WRONG_KEY)?, payload)
        }
        (None, None) => (outer, request.body.to_vec()),
        (Some(_), None) => bail!("it is not encrypted; give the console the same Encrypt Key as FEISHU_ENCRYPT_KEY"),
        (None, Some(_)) => bail!("it is encrypted; set FEISHU_ENCRYPT_KEY to the console's Encrypt Key"),
    };
    if let Some(expected) = &webhook.verification_token {
        let token = envelope.header.and_then(|header| header.token).or(envelope.token).unwrap_or_default();
        ensure!(is_same_secret(token, expected), "its token is wrong; check FEISHU_VERIFICATION_TOKEN");
    }
    // A challenge is not signed, and nothing of it is stored.
    if let Some(challenge) = envelope.challenge {
        return Ok(Verified::Challenge(challenge));
    }
    if let Some(key) = &webhook.encrypt_key {
        ensure!(is_signed(key, request), "its signature is wrong; a proxy must keep the X-Lark headers and body");
    }
    Ok(Verified::Event(payload))
}

fn decrypt(key: &str, encrypted: &str) -> Option<Vec<u8>> {
    let bytes = BASE64_STANDARD.decode(encrypted).ok()?;
    let (iv, blocks) = bytes.split_first_chunk::<16>()?;
    cbc::Decryptor::<Aes256>::new(&Sha256::digest(key), iv.into()).decrypt_padded_vec_mut::<Pkcs7>(blocks).ok()
}

fn is_signed(key: &str, request: &Request) -> bool {
    let start = [request.header("x-lark-request-timestamp"), request.header("x-lark-request-nonce"), key].concat();
    let signature = Sha256::new_with_prefix(start).chain_update(&request.body).finalize();
    is_same_secret(request.header("x-lark-signature"), hex::encode(signature))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_openssl_encrypted_is_read_with_its_key_alone() {
        let encrypted = "MDEyMzQ1Njc4OWFiY2RlZhcNP6l3zi/NkxD6nvUbjyI=";
        assert_eq!(decrypt("test key", encrypted).unwrap(), "你好, world".as_bytes());
        for (key, encrypted) in [("other key", encrypted), ("test key", "c2hvcnQ="), ("test key", "%"), ("", "")] {
            assert_eq!(decrypt(key, encrypted), None);
        }
    }
}
