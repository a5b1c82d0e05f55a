//! Checks that a request comes from whoever has the route's secret, and says how a repeat of it can be known.
//!
//! Invariant: the first scheme whose header is present decides. A request that fails it is not tried against another.

use anyhow::{Context, Result, bail, ensure};
use axum::http::HeaderMap;
use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use hermes_base::clock;
use hmac::{Hmac, Mac};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

const MAX_AGE_SECONDS: u64 = 300;
const GITHUB_ID: &str = "x-github-delivery";
const ID_HEADERS: [&str; 5] = [GITHUB_ID, "svix-id", "webhook-id", "idempotency-key", "x-request-id"];
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// What tells one delivery from another.
pub(crate) struct Identity {
    /// The sender's id for the delivery. Only Svix signs it, so whoever has captured another's request can change it.
    pub id: Option<String>,
    /// A digest of what was signed, which cannot be changed.
    pub digest: String,
    /// Whether the sender never signs the same bytes for two deliveries, so that any later request with this digest is
    /// a replay. That holds if they include a time, and for GitHub. Others may rightly send one body twice.
    pub is_digest_unique: bool,
}

impl Identity {
    /// For a request of which at most the body is signed.
    pub(crate) fn of_body(headers: &HeaderMap, body: &[u8]) -> Self {
        Self {
            id: ID_HEADERS.iter().find_map(|name| header(headers, name)),
            digest: digest("", body),
            is_digest_unique: header(headers, GITHUB_ID).is_some(),
        }
    }
}

/// The error is for the sender, and shows nothing of the secret.
pub(crate) fn verify(secret: &str, headers: &HeaderMap, body: &[u8]) -> Result<Identity> {
    let get = |name: &str| header(headers, name);
    let require = |name: &str| get(name).with_context(|| format!("the header {name} is missing"));
    let mismatch = "the signature does not match; sign the exact bytes of the body with the route's secret";
    let is_signed = |prefix: &str, given: &str| {
        let given = hex::decode(given.strip_prefix("sha256=").unwrap_or(given)).unwrap_or_default();
        bool::from(given.ct_eq(&sign(secret.as_bytes(), prefix, body)))
    };

    // The Standard Webhooks specification is Svix's scheme under other names.
    for scheme in ["svix", "webhook"] {
        let Some(signatures) = get(&format!("{scheme}-signature")) else { continue };
        let id = require(&format!("{scheme}-id"))?;
        let time = require(&format!("{scheme}-timestamp"))?;
        let prefix = format!("{id}.{time}.");
        let expected = sign(&svix_key(secret), &prefix, body);
        // There are several while a secret is being replaced.
        let mut given = signatures.split(' ').filter_map(|one| BASE64.decode(one.strip_prefix("v1,")?).ok());
        ensure!(given.any(|signature| signature.ct_eq(&expected).into()), mismatch);
        ensure_recent(&time)?;
        return Ok(Identity { id: Some(id), digest: digest(&prefix, body), is_digest_unique: true });
    }
    if let Some(given) = get("x-hub-signature-256").or_else(|| get("linear-signature")) {
        ensure!(is_signed("", &given), mismatch);
    } else if let Some(token) = get("x-gitlab-token") {
        // Digests have one length, so the time taken does not tell the secret's either.
        ensure!(
            bool::from(Sha256::digest(token).ct_eq(&Sha256::digest(secret))),
            "the token is not the route's secret"
        );
    } else if let Some(given) = get("x-webhook-signature-v2") {
        let time = require("x-webhook-timestamp")?;
        let prefix = format!("{time}.");
        ensure!(is_signed(&prefix, &given), mismatch);
        ensure_recent(&time)?;
        return Ok(Identity {
            digest: digest(&prefix, body),
            is_digest_unique: true,
            ..Identity::of_body(headers, body)
        });
    } else if let Some(given) = get("x-webhook-signature") {
        ensure!(is_signed("", &given), mismatch);
    } else {
        bail!(
            "the request is not signed; send X-Hub-Signature-256, X-Gitlab-Token, svix-signature, \
             X-Webhook-Signature-V2 or X-Webhook-Signature"
        );
    }
    Ok(Identity::of_body(headers, body))
}

/// The HMAC-SHA256 of `prefix` and `body`.
pub(crate) fn sign(key: &[u8], prefix: &str, body: &[u8]) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(prefix).chain_update(body).finalize().into_bytes().to_vec()
}

/// A header that is blank counts as missing.
pub(crate) fn header(headers: &HeaderMap, name: &str) -> Option<String> {
    let value = String::from_utf8_lossy(headers.get(name)?.as_bytes()).trim().to_owned();
    if value.is_empty() { None } else { Some(value) }
}

/// Some senders use Svix's headers with a plain secret.
fn svix_key(secret: &str) -> Vec<u8> {
    let decoded = secret.strip_prefix("whsec_").and_then(|key| BASE64.decode(key).ok());
    decoded.filter(|key| !key.is_empty()).unwrap_or_else(|| secret.into())
}

fn ensure_recent(time: &str) -> Result<()> {
    let seconds: i64 = time.parse().context("the timestamp must be the whole seconds since 1970")?;
    ensure!(
        seconds.abs_diff(clock::now().as_second()) <= MAX_AGE_SECONDS,
        "the timestamp is more than {MAX_AGE_SECONDS} seconds from now; sign the request anew, and check both clocks"
    );
    Ok(())
}

fn digest(prefix: &str, body: &[u8]) -> String {
    hex::encode(Sha256::new().chain_update(prefix).chain_update(body).finalize())
}
