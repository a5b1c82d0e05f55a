//! Reads a request's JSON, query and path, with errors that name the field.

use axum::{
    body::Bytes,
    extract::{self, FromRequest, FromRequestParts, Request},
    http::{StatusCode, request::Parts},
};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::{error::ApiError, guard::MAX_BODY_BYTES};

/// A parsed value takes far more memory than its text.
const MAX_VALUES: usize = 200_000;

/// JSON, whatever the `Content-Type`, since `curl -d` names another. No body is the same as `{}`.
pub(crate) struct Body<T> {
    pub fields: T,
    /// It tells this request from another with the same idempotency key.
    pub digest: String,
}

pub(crate) struct Query<T>(pub T);

/// The one parameter of a path.
pub(crate) struct Id(pub String);

impl<T: DeserializeOwned + Send + 'static, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let path = request.uri().path().to_owned();
        let bytes = Bytes::from_request(request, state).await.map_err(|rejection| match rejection.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                let limit = MAX_BODY_BYTES / 1_000_000;
                ApiError::new(status, "body_too_large", format_args!("a body can have {limit} MB; send fewer pictures"))
            }
            _ => ApiError::invalid("body", "it did not arrive whole, or not in time"),
        })?;
        tokio::task::spawn_blocking(move || Self::parse(&path, &bytes)).await.map_err(anyhow::Error::from)?
    }
}

impl<T: DeserializeOwned> Body<T> {
    fn parse(path: &str, bytes: &[u8]) -> Result<Self, ApiError> {
        let json = match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii() {
            [] => b"{}",
            json @ [b'{', ..] => json,
            _ => return Err(ApiError::invalid("body", "it must be a JSON object, in UTF-8")),
        };
        if count_values(json) > MAX_VALUES {
            return Err(ApiError::invalid("body", format!("it can have {MAX_VALUES} JSON values")));
        }
        let mut reader = serde_json::Deserializer::from_slice(json);
        let fields = serde_path_to_error::deserialize(&mut reader).map_err(|error| match error.path().to_string() {
            field if field == "." || error.inner().is_syntax() => ApiError::invalid("body", error.inner()),
            field => ApiError::invalid(field, error.inner()),
        })?;
        reader.end().map_err(|error| ApiError::invalid("body", error))?;
        Ok(Self { fields, digest: hex::encode(Sha256::new_with_prefix(path).chain_update(json).finalize()) })
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        match extract::Query::try_from_uri(&parts.uri) {
            Ok(extract::Query(fields)) => Ok(Self(fields)),
            Err(rejection) => Err(ApiError::invalid("query", rejection.body_text())),
        }
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        match extract::Path::from_request_parts(parts, state).await {
            Ok(extract::Path(id)) => Ok(Self(id)),
            Err(rejection) => Err(ApiError::invalid("id", rejection.body_text())),
        }
    }
}

/// Counts the places where a value can begin.
fn count_values(json: &[u8]) -> usize {
    let mut count = 0;
    let mut is_in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}
