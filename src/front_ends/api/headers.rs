//! Reads the headers that name a user, a session or a request.

use axum::http::HeaderMap;

use crate::error::ApiError;

pub(crate) const SESSION_ID: &str = "x-hermes-session-id";
pub(crate) const SESSION_KEY: &str = "x-hermes-session-key";
const MAX_BYTES: usize = 256;

pub(crate) fn header(headers: &HeaderMap, name: &'static str) -> Result<Option<String>, ApiError> {
    let Some(value) = headers.get(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    match str::from_utf8(value.as_bytes()) {
        Ok(value) if value.len() <= MAX_BYTES => Ok(Some(value.into())),
        _ => Err(ApiError::invalid(name, format!("the header must be UTF-8, and at most {MAX_BYTES} bytes"))),
    }
}
