//! A stand-in for WhatsApp's Cloud API: the Graph API, and the webhook that Meta calls.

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
use serde_json::Value;

use crate::account::{ACCESS_TOKEN, APP_ID, PHONE_NUMBER_ID, WABA_ID, number_of};
pub use crate::{
    account::{APP_SECRET, Account, VERIFY_TOKEN, scoped_id_of},
    webhook::value_of,
};

#[derive(Clone)]
pub struct WhatsAppCloud {
    /// Where the public address of the webhook leads.
    port: u16,
    account: Arc<Mutex<Account>>,
}

impl Default for WhatsAppCloud {
    fn default() -> Self {
        Self { port: free_port(), account: Arc::default() }
    }
}

impl WhatsAppCloud {
    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock()
    }

    /// Calls the webhook with the `value` of one change, signed with `secret`, and gives the status of the response.
    pub async fn post(&self, value: &Value, secret: &str) -> u16 {
        webhook::post(self.port, value, secret).await.unwrap().status().as_u16()
    }

    /// Tests the webhook's address as the console does, and tells whether it passed.
    pub async fn verify(&self, token: &str) -> bool {
        webhook::verify(self.port, token).await
    }
}

impl Fake for WhatsAppCloud {
    fn entry(&self) -> &'static hermes_adapter::Platform {
        &hermes_whatsapp_cloud::PLATFORM
    }

    fn routes(&self, service: Service, _: &str) -> Router {
        tokio::spawn(webhook::deliver(self.port, self.account.clone(), service.clone()));
        api::routes(api::Server { account: self.account.clone(), service })
    }

    fn env(&self, origin: &str) -> Vec<(&'static str, String)> {
        vec![
            ("WHATSAPP_CLOUD_PHONE_NUMBER_ID", PHONE_NUMBER_ID.into()),
            ("WHATSAPP_CLOUD_ACCESS_TOKEN", ACCESS_TOKEN.into()),
            ("WHATSAPP_CLOUD_APP_SECRET", APP_SECRET.into()),
            ("WHATSAPP_CLOUD_VERIFY_TOKEN", VERIFY_TOKEN.into()),
            ("WHATSAPP_CLOUD_APP_ID", APP_ID.into()),
            ("WHATSAPP_CLOUD_WABA_ID", WABA_ID.into()),
            ("WHATSAPP_CLOUD_API_URL", origin.into()),
            ("WHATSAPP_CLOUD_WEBHOOK_PORT", self.port.to_string()),
        ]
    }

    fn secret_variable(&self) -> &'static str {
        "WHATSAPP_CLOUD_ACCESS_TOKEN"
    }

    fn user_id(&self, user: &str) -> String {
        number_of(user)
    }

    fn chat_id(&self, chat: &str) -> String {
        number_of(chat)
    }

    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People,
            Acknowledgements,
            Names,
            Quotes,
            FilesIn,
            FilesOut,
            Reactions,
            Buttons,
            Backlog,
            Redelivers,
            TypingIndicator,
            Edits,
            Deletions,
        ]
    }
}
