//! A stand-in for Twilio: its Messages API, and the webhook that it calls.

#![allow(clippy::unwrap_used)]

mod account;
mod api;
mod webhook;

use std::sync::Arc;

use axum::Router;
use hermes_test_world::{
    free_port,
    service::{Fake, Feature, Service},
};
use parking_lot::{Mutex, MutexGuard};

use crate::account::number_of;
pub use crate::{
    account::{ACCOUNT, Account, NUMBER, TOKEN, WEBHOOK_URL},
    webhook::{Form, form_of},
};

#[derive(Clone)]
pub struct Twilio {
    /// Where the public address of the webhook leads.
    port: u16,
    account: Arc<Mutex<Account>>,
}

impl Default for Twilio {
    fn default() -> Self {
        Self { port: free_port(), account: Arc::default() }
    }
}

impl Twilio {
    /// A number that has no webhook.
    pub fn without_webhook() -> Self {
        let twilio = Self::default();
        twilio.account().webhook_url.clear();
        twilio
    }

    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock()
    }

    /// Calls the webhook with a form that is signed with `token`, and gives the status of the response.
    pub async fn post(&self, form: &Form, token: &str) -> u16 {
        webhook::post(self.port, form, token).await.unwrap().status().as_u16()
    }
}

impl Fake for Twilio {
    fn entry(&self) -> &'static hermes_adapter::Platform {
        &hermes_sms::PLATFORM
    }

    fn routes(&self, service: Service, origin: &str) -> Router {
        tokio::spawn(webhook::deliver(self.port, self.account.clone(), service.clone(), origin.to_owned()));
        api::routes(api::Server { account: self.account.clone(), service })
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        let mut env = vec![
            ("TWILIO_ACCOUNT_SID", ACCOUNT.into()),
            ("TWILIO_AUTH_TOKEN", TOKEN.into()),
            ("TWILIO_PHONE_NUMBER", NUMBER.into()),
            ("SMS_API_URL", origin.into()),
        ];
        let url = self.account().webhook_url.clone();
        if !url.is_empty() {
            env.extend([("SMS_WEBHOOK_URL", url), ("SMS_WEBHOOK_PORT", self.port.to_string())]);
        }
        env
    }

    fn secret_variable(&self) -> &'static str {
        "TWILIO_AUTH_TOKEN"
    }

    fn user_id(&self, user: &str) -> String {
        number_of(user)
    }

    fn chat_id(&self, chat: &str) -> String {
        number_of(chat)
    }

    fn features(&self) -> &'static [Feature] {
        &[Feature::People, Feature::FilesIn, Feature::ReadBack, Feature::Backlog, Feature::Redelivers]
    }
}
