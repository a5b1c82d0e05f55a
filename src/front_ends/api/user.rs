//! The user behind a key, where a front end such as Open WebUI names one.
//!
//! Invariant: a header can only make a request a member's. It never raises its key's rights, and so needs no proof.

use axum::http::HeaderMap;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hermes_adapter::{ChatId, text};
use hermes_runtime::Submitter;
use hermes_types::{ApiUser, Role};
use percent_encoding::percent_decode;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{
    error::ApiError,
    headers::{SESSION_KEY, header},
};

/// Open WebUI sends this in place of the other headers if it has a secret to sign with.
const TOKEN: &str = "x-openwebui-user-jwt";
const MAX_ID_BYTES: usize = 64;
const MAX_NAME_CHARS: usize = 60;

#[derive(Deserialize)]
struct ForwardedUser {
    #[serde(rename = "sub")]
    id: String,
    name: Option<String>,
    role: Option<String>,
}

pub(crate) fn submitter(key: &str, key_role: Role, headers: &HeaderMap) -> Result<Submitter, ApiError> {
    // An admin of Open WebUI can read the key there, and so has its rights anyway.
    let is_owner = |user: &ForwardedUser| key_role == Role::Owner && user.role.as_deref() == Some("admin");
    let (id, name) = match forwarded_user(headers)? {
        Some(user) if !is_owner(&user) => (Some(user.id), user.name),
        _ => (header(headers, SESSION_KEY)?, None),
    };
    Ok(Submitter {
        person: ApiUser { key, user: id.map(plain_id).as_deref() }.person(),
        name: name.map(|name| text::preview(&name, MAX_NAME_CHARS)),
        chat: ChatId::new(key),
    })
}

fn forwarded_user(headers: &HeaderMap) -> Result<Option<ForwardedUser>, ApiError> {
    if let Some(token) = headers.get(TOKEN) {
        let claims = token.as_bytes().split(|byte| *byte == b'.').nth(1).unwrap_or_default();
        let user = BASE64_URL_SAFE_NO_PAD.decode(claims).ok().and_then(|json| serde_json::from_slice(&json).ok());
        return user.map(Some).ok_or_else(|| ApiError::invalid(TOKEN, "it must be a JWT with the claim `sub`"));
    }
    let Some(id) = header(headers, "x-openwebui-user-id")? else { return Ok(None) };
    let name =
        headers.get("x-openwebui-user-name").map(|name| percent_decode(name.as_bytes()).decode_utf8_lossy().into());
    Ok(Some(ForwardedUser { id, name, role: header(headers, "x-openwebui-user-role")? }))
}

/// An id shows in reports and is named in settings, so one that is not plain is replaced by its digest.
fn plain_id(given: String) -> String {
    let is_plain = given.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.@".contains(&byte));
    if is_plain && given.len() <= MAX_ID_BYTES {
        return given;
    }
    format!("~{}", hex::encode(&Sha256::digest(given)[..16]))
}
