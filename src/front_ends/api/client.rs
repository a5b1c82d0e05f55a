//! A request that has been let in: whose it is, and which agent it is for.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, request::Parts},
};
use hermes_runtime::{Runtime, Submitter};
use hermes_types::{Person, Role};
use parking_lot::Mutex;
use tokio::sync::OwnedSemaphorePermit;

use crate::{
    error::ApiError,
    headers::{SESSION_ID, SESSION_KEY, header},
    settings::AgentOffer,
    user,
};

pub(crate) struct Client {
    pub runtime: Arc<Runtime>,
    pub offer: AgentOffer,
    pub submitter: Submitter,
    pub idempotency_key: Option<String>,
    pub session_id: Option<String>,
    pub session_key: Option<String>,
    /// Open WebUI's id for its chat.
    pub chat_id: Option<String>,
    memory_for_body: Mutex<Option<OwnedSemaphorePermit>>,
}

/// The client that the guard has let in.
pub(crate) struct Authorized(pub Arc<Client>);

impl Client {
    pub(crate) fn new(
        runtime: Arc<Runtime>,
        offer: AgentOffer,
        key: &str,
        key_role: Role,
        headers: &HeaderMap,
        memory_for_body: Option<OwnedSemaphorePermit>,
    ) -> Result<Self, ApiError> {
        Ok(Self {
            submitter: user::submitter(key, key_role, headers)?,
            idempotency_key: header(headers, "idempotency-key")?,
            session_id: header(headers, SESSION_ID)?,
            chat_id: header(headers, "x-openwebui-chat-id")?,
            memory_for_body: memory_for_body.into(),
            session_key: header(headers, SESSION_KEY)?,
            runtime,
            offer,
        })
    }

    pub(crate) fn person(&self) -> &Person {
        &self.submitter.person
    }

    /// For a request that no longer holds its body, and may now wait for long.
    pub(crate) fn release_body(&self) {
        self.memory_for_body.lock().take();
    }
}

impl<S: Sync> FromRequestParts<S> for Authorized {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.remove().map(Self).ok_or_else(ApiError::wrong_key)
    }
}
