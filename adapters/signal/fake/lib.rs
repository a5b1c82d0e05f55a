//! Signal: the HTTP daemon of signal-cli 0.14, started without `-a` and with `--receive-mode on-connection`.

#![allow(clippy::unwrap_used)]

mod conditions;
mod daemon;
mod envelopes;
mod ids;
mod rpc;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::{
    Router,
    extract::DefaultBodyLimit,
    routing::{get, post},
};
use hermes_adapter::Platform;
use hermes_test_world::service::{Fake, Feature, IncomingMessage, Service};

pub use conditions::Conditions;
use daemon::Daemon;
pub use ids::{number, time_of};

/// Clones steer the same daemon.
#[derive(Clone, Default)]
pub struct Signal(Arc<Mutex<Conditions>>);

impl Signal {
    /// The daemon is a device of the owner's own account, so the owner's direct chat is Note to Self.
    pub fn linked() -> Self {
        Self(Arc::new(Mutex::new(Conditions { is_linked: true, ..Conditions::default() })))
    }

    pub fn conditions(&self) -> MutexGuard<'_, Conditions> {
        self.0.lock().unwrap()
    }
}

impl Fake for Signal {
    fn entry(&self) -> &'static Platform {
        &hermes_signal::PLATFORM
    }

    fn routes(&self, service: Service, _: &str) -> Router {
        Router::new()
            .route("/api/v1/check", get(async || ()))
            .route("/api/v1/events", get(daemon::events))
            .route("/api/v1/rpc", post(rpc::call).layer(DefaultBodyLimit::disable()))
            .route("/v1/about", get(daemon::about))
            .with_state(Arc::new(Daemon { service, conditions: self.0.clone() }))
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        let conditions = self.conditions();
        let mut env = vec![("SIGNAL_HTTP_URL", origin.into()), ("SIGNAL_ACCOUNT", number(conditions.account()))];
        env.extend((!conditions.is_linked).then(|| ("SIGNAL_GROUP_ALLOWED_USERS", "*".into())));
        env
    }

    /// The daemon has no secret, but refuses an account that it does not have.
    fn secret_variable(&self) -> &'static str {
        "SIGNAL_ACCOUNT"
    }

    fn user_id(&self, user: &str) -> String {
        ids::uuid(user)
    }

    fn chat_id(&self, chat: &str) -> String {
        ids::group(chat).map_or_else(|| ids::uuid(chat), |id| format!("group:{id}"))
    }

    fn event_id(&self, incoming: &IncomingMessage) -> String {
        format!("{}:{}", time_of(incoming.number), ids::uuid(incoming.user))
    }

    #[rustfmt::skip]
    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People, Groups, Connection, Names, Quotes, FilesIn, FilesOut, Reactions, Unmentioned, Backlog, Mentions,
            TypingIndicator, Edits, Deletions, GroupNames, GroupList,
        ]
    }
}
