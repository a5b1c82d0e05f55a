//! A stand-in for Home Assistant. A test's message becomes the new state of one of many watched notes, and all
//! notifications count as the owner's chat.

#![allow(clippy::unwrap_used)]

mod notifications;
mod socket;
mod states;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::{
    Router,
    extract::{Path, WebSocketUpgrade},
    routing::{get, post},
};
use hermes_test_world::service::{Fake, Feature, Service};
pub use states::{States, TOKEN};

#[derive(Clone, Default)]
pub struct HomeAssistant(Arc<Mutex<States>>);

impl HomeAssistant {
    pub fn states(&self) -> MutexGuard<'_, States> {
        self.0.lock().unwrap()
    }
}

impl Fake for HomeAssistant {
    fn entry(&self) -> &'static hermes_adapter::Platform {
        &hermes_homeassistant::PLATFORM
    }

    fn routes(&self, service: Service, _origin: &str) -> Router {
        let (states, for_socket) = (self.0.clone(), service.clone());
        let open = async move |upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(async move |client| _ = socket::serve(client, for_socket, states).await)
        };
        let call =
            async move |Path(name): Path<String>, headers, data| notifications::call(&service, &name, &headers, data);
        Router::new().route("/api/websocket", get(open)).route("/api/services/{*name}", post(call))
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        vec![("HASS_URL", origin.into()), ("HASS_TOKEN", TOKEN.into()), ("HASS_WATCH_DOMAINS", "input_text".into())]
    }

    fn secret_variable(&self) -> &'static str {
        "HASS_TOKEN"
    }

    fn user_id(&self, _user: &str) -> String {
        "homeassistant".into()
    }

    fn chat_id(&self, _chat: &str) -> String {
        "ha_events".into()
    }

    fn features(&self) -> &'static [Feature] {
        &[Feature::Connection, Feature::WebSocket, Feature::Backlog, Feature::Redelivers, Feature::SendKeys]
    }
}
