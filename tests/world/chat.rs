//! Chatting on a world's first platform, which is the only one in most tests. [`Platform`] describes each method.

use crate::{
    platform::Platform,
    service::{Fake, Fault, IncomingMessage, OutgoingMessage, Service},
    world::World,
};

impl World {
    pub fn platform(&self) -> &Platform {
        &self.platforms[0]
    }

    pub fn fake(&self) -> &dyn Fake {
        &*self.platform().fake
    }

    /// The platform's entry in the registry.
    pub fn entry(&self) -> &'static hermes_adapter::Platform {
        self.fake().entry()
    }

    pub fn addressed(&self, user: &'static str, text: &str) -> IncomingMessage {
        self.platform().addressed(user, text)
    }

    pub fn service(&self) -> &Service {
        &self.platform().service
    }

    pub fn user_id(&self, user: &str) -> String {
        self.fake().user_id(user)
    }

    pub fn chat_id(&self, chat: &str) -> String {
        self.fake().chat_id(chat)
    }

    pub fn target(&self, chat: &str) -> String {
        self.platform().target(chat)
    }

    pub fn say(&self, incoming: impl Into<IncomingMessage>) -> IncomingMessage {
        self.platform().say(incoming)
    }

    pub async fn ask(&self, incoming: impl Into<IncomingMessage>) -> OutgoingMessage {
        self.platform().ask(incoming).await
    }

    pub async fn tell(&self, incoming: impl Into<IncomingMessage>, expected: &str) -> OutgoingMessage {
        self.platform().tell(incoming, expected).await
    }

    pub async fn shows(&self, chat: &str, text: &str) -> OutgoingMessage {
        self.platform().shows(chat, text).await
    }

    pub fn sent_to(&self, chat: &str) -> Vec<OutgoingMessage> {
        self.platform().sent_to(chat)
    }

    pub fn text(&self, chat: &str) -> String {
        self.platform().text(chat)
    }

    pub fn answers(&self, chat: &str) -> Vec<u32> {
        self.platform().answers(chat)
    }

    pub fn fail_sends(&self, faults: impl IntoIterator<Item = Option<Fault>>) {
        self.platform().fail_sends(faults);
    }
}
