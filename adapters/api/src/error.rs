//! How a send or a connection can fail. Each variant stands for one thing that the core does next.

use std::time::Duration;

use anyhow::anyhow;

use crate::wording::Wording;

/// Why a send failed, by what the core should do next.
#[derive(Debug, thiserror::Error)]
pub enum SendError {
    /// Not delivered. Try again, after `wait` if the platform named a delay.
    #[error("{cause:#}")]
    Retry { wait: Option<Duration>, cause: anyhow::Error },
    /// Not delivered, and the error does not say whether it is temporary. Try again only a few times.
    #[error("{0:#}")]
    Unclassified(anyhow::Error),
    /// The request was sent and no response came, so the message may have been delivered.
    #[error("{0:#}")]
    Unknown(anyhow::Error),
    /// The markup was refused, and [`Form::Plain`](crate::Form::Plain) may be accepted.
    #[error("{0:#}")]
    Markup(anyhow::Error),
    /// Not delivered: the bot may not write to this chat until a person writes there. The message waits for that.
    #[error("{0:#}")]
    WindowClosed(anyhow::Error),
    /// The platform will never accept the message.
    #[error("{0:#}")]
    Rejected(anyhow::Error),
}

impl SendError {
    pub fn retry(cause: impl Into<anyhow::Error>) -> Self {
        Self::Retry { wait: None, cause: cause.into() }
    }
}

/// Only a request that was never sent is certain not to have been delivered. URLs are dropped, as some hold secrets.
macro_rules! from_transport_error {
    ($error:ty) => {
        impl From<$error> for SendError {
            fn from(error: $error) -> Self {
                let not_sent = error.is_connect() || error.is_builder();
                let cause = anyhow!(error.without_url());
                if not_sent { Self::retry(cause) } else { Self::Unknown(cause) }
            }
        }
    };
}

from_transport_error!(reqwest::Error);
#[cfg(feature = "reqwest012")]
from_transport_error!(reqwest012::Error);

/// Why a call to a platform's API failed.
#[derive(Debug, thiserror::Error)]
pub enum ApiError<R> {
    #[error("{0}")]
    Refused(R),
    /// No response from the platform could be read. The error says whether the request may have arrived.
    #[error(transparent)]
    Transport(#[from] SendError),
}

/// A platform's own error response, which knows what it means for a send and for a connection.
pub trait Refusal {
    fn into_send_error(self) -> SendError;
    fn into_disconnect(self) -> Disconnect;
}

impl<R> ApiError<R> {
    /// Makes an unknown outcome retryable, for a step that shows nothing in the chat and so is safe to repeat.
    pub fn into_retryable(self) -> Self {
        match self {
            Self::Transport(SendError::Unknown(cause)) => SendError::retry(cause).into(),
            other => other,
        }
    }
}

impl<R> From<reqwest::Error> for ApiError<R> {
    fn from(error: reqwest::Error) -> Self {
        Self::Transport(error.into())
    }
}

impl<R: Refusal> From<ApiError<R>> for SendError {
    fn from(error: ApiError<R>) -> Self {
        match error {
            ApiError::Refused(refusal) => refusal.into_send_error(),
            ApiError::Transport(error) => error,
        }
    }
}

impl<R: Refusal> From<ApiError<R>> for Disconnect {
    fn from(error: ApiError<R>) -> Self {
        match error {
            ApiError::Refused(refusal) => refusal.into_disconnect(),
            ApiError::Transport(error) => Self::Lost(error.into()),
        }
    }
}

/// Why a connection ended or could not be made.
#[derive(Debug, thiserror::Error)]
pub enum Disconnect {
    /// The platform asked for a new connection, so open it at once.
    #[error("the platform asked for a new connection")]
    Renew,
    /// Try again after the usual backoff.
    #[error("{0:#}")]
    Lost(anyhow::Error),
    /// Try again, but no sooner than the platform tolerates.
    #[error("{cause:#}")]
    Pause { wait: Duration, cause: anyhow::Error },
    /// Reconnecting cannot help. The text names the setting to check.
    #[error("{0}")]
    Rejected(Wording),
}

impl From<anyhow::Error> for Disconnect {
    fn from(cause: anyhow::Error) -> Self {
        Self::Lost(cause)
    }
}
