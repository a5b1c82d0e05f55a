//! The protocol's errors. Each has its cause and remedy as its message, since that is what editors show.

use agent_client_protocol::{Error, v1::schema};
use hermes_base::{Language, explain, secrets};

/// Makes the editor offer `hermes acp --setup`.
pub fn needs_setup(message: impl Into<String>) -> anyhow::Error {
    Error::new(Error::auth_required().code, message).into()
}

pub(crate) fn invalid(message: impl Into<String>) -> anyhow::Error {
    Error::new(Error::invalid_params().code, message).into()
}

pub(crate) fn unknown_session(id: &schema::SessionId, message: &str) -> anyhow::Error {
    let mut error = Error::from(schema::Error::session_not_found(id.clone()));
    error.message = message.into();
    error.into()
}

pub(crate) fn internal(message: &str) -> Error {
    Error::new(Error::internal_error().code, secrets::redact(message))
}

pub(crate) fn for_editor(error: anyhow::Error, language: Language) -> Error {
    error.downcast().unwrap_or_else(|error| internal(&explain(&error, language)))
}
