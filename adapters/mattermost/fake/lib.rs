//! Mattermost: the REST API and the WebSocket of a server with one team, as a bot account sees them.

#![allow(clippy::unwrap_used)]

mod ids;
mod posts;
mod rest;
mod server;
mod socket;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::{Router, routing::get};
use hermes_adapter::Platform;
use hermes_test_world::service::{Fake, Feature, IncomingMessage, OutgoingMessage, Service};

pub use server::Conditions;
use server::{Server, TOKEN};

/// Clones steer the same server.
#[derive(Clone, Default)]
pub struct Mattermost(Arc<Mutex<Conditions>>);

impl Mattermost {
    pub fn conditions(&self) -> MutexGuard<'_, Conditions> {
        self.0.lock().unwrap()
    }

    /// The thread that grows under a person's message.
    pub fn thread_under(incoming: &IncomingMessage) -> String {
        ids::incoming(incoming.number)
    }

    /// The thread that grows under a message of the bot's.
    pub fn thread_under_own(service: &Service, outgoing: &OutgoingMessage) -> String {
        ids::outgoing(service.read(|state| state.sent.iter().position(|sent| sent.raw == outgoing.raw)).unwrap() + 1)
    }
}

impl Fake for Mattermost {
    fn entry(&self) -> &'static Platform {
        &hermes_mattermost::PLATFORM
    }

    fn routes(&self, service: Service, origin: &str) -> Router {
        let server = Arc::new(Server::new(service, origin, self.0.clone()));
        Router::new().nest("/api/v4", rest::routes(&server).route("/websocket", get(socket::open))).with_state(server)
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        vec![("MATTERMOST_URL", origin.into()), ("MATTERMOST_TOKEN", TOKEN.into())]
    }

    fn secret_variable(&self) -> &'static str {
        "MATTERMOST_TOKEN"
    }

    fn user_id(&self, user: &str) -> String {
        ids::user(user)
    }

    fn chat_id(&self, chat: &str) -> String {
        ids::channel(chat)
    }

    #[rustfmt::skip]
    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People, Groups, Connection, WebSocket, Names, Quotes, FilesIn, FilesOut, Drafts, ReadBack, Reactions,
            Threads, Unmentioned, Backlog, Redelivers, Bots, Mentions, TypingIndicator, TypingInThreads, Edits,
            Deletions, ThreadHistory, GroupNames, GroupList, ResumableDrafts,
        ]
    }
}
