//! A running fake platform, on which a test sends messages and waits for the bot's.

use std::sync::Arc;

use hermes_adapter::{AdapterContext, Capabilities, Vars, net::Net};

use crate::{
    loopback::serve,
    model::markers,
    service::{Fake, Fault, Feature, File, IncomingMessage, Media, OutgoingMessage, Service, State},
};

#[derive(Clone)]
pub struct Platform {
    pub fake: Arc<dyn Fake>,
    pub origin: String,
    pub service: Service,
}

/// A message in a person's direct chat.
pub fn direct(user: &'static str, text: &str) -> IncomingMessage {
    IncomingMessage { user, text: text.into(), ..IncomingMessage::default() }
}

/// A message in the group `team` that mentions the bot.
pub fn mention(user: &'static str, text: &str) -> IncomingMessage {
    IncomingMessage { group: Some("team"), mention: true, ..direct(user, text) }
}

/// A message in the group that is not meant for the bot.
pub fn aside(user: &'static str, text: &str) -> IncomingMessage {
    IncomingMessage { mention: false, ..mention(user, text) }
}

/// A mention in the thread `one` of that group.
pub fn in_thread(user: &'static str, text: &str) -> IncomingMessage {
    IncomingMessage { thread: Some("one".into()), ..mention(user, text) }
}

/// The same message with a file attached.
pub fn with_file(incoming: IncomingMessage, kind: Media, name: &str, bytes: &[u8]) -> IncomingMessage {
    IncomingMessage { file: Some(File { kind, name: name.into(), bytes: bytes.into() }), ..incoming }
}

/// Bare text is a message in the owner's direct chat.
impl From<&str> for IncomingMessage {
    fn from(text: &str) -> Self {
        direct("owner", text)
    }
}

impl Platform {
    pub async fn start(fake: impl Fake + 'static) -> Self {
        Self::start_shared(Arc::new(fake)).await
    }

    pub(crate) async fn start_shared(fake: Arc<dyn Fake>) -> Self {
        let service = Service::default();
        let origin = serve(|origin| fake.routes(service.clone(), origin)).await;
        Self { fake, origin, service }
    }

    /// What the adapter says of itself.
    pub fn capabilities(&self) -> Capabilities {
        let (vars, folder) = (Vars::from_iter(self.fake.env(&self.origin)), tempfile::tempdir().unwrap());
        let net = Net::new(&vars, "NONE").unwrap();
        let context = AdapterContext { vars: &vars, net, data_dir: folder.path().into(), menu: &[] };
        (self.fake.entry().open)(&context).unwrap().capabilities().clone()
    }

    /// A [`mention`] where the platform has groups, and else a [`direct`] message.
    pub fn addressed(&self, user: &'static str, text: &str) -> IncomingMessage {
        if self.fake.has(Feature::Groups) { mention(user, text) } else { direct(user, text) }
    }

    /// The name of one of its settings, such as `TELEGRAM_ALLOWED_USERS` for `ALLOWED_USERS`.
    pub fn variable(&self, suffix: &str) -> String {
        self.fake.entry().variable(suffix)
    }

    /// A chat as a delivery target.
    pub fn target(&self, chat: &str) -> String {
        format!("{}:{}", self.fake.name(), self.fake.chat_id(chat))
    }

    /// A person as the settings and the commands name one.
    pub fn person(&self, user: &str) -> String {
        format!("{}:{}", self.fake.name(), self.fake.user_id(user))
    }

    pub fn say(&self, incoming: impl Into<IncomingMessage>) -> IncomingMessage {
        self.service.say(incoming.into())
    }

    /// Sends a message that holds a marker such as `Q1`, and waits for the bot's message that holds `A1`.
    pub async fn ask(&self, incoming: impl Into<IncomingMessage>) -> OutgoingMessage {
        let incoming = self.say(incoming);
        let number = markers('Q', &incoming.text).pop().expect("a marker");
        // Only the whole word counts, since a random code may have `A2` in it.
        let is_answer =
            |sent: &&OutgoingMessage| sent.chat == incoming.chat() && markers('A', &sent.text).contains(&number);
        self.service.until(&format!("A{number}"), |state| state.sent.iter().find(is_answer).cloned()).await
    }

    /// Sends a message, and waits for the bot's next message in that chat that holds `expected`.
    pub async fn tell(&self, incoming: impl Into<IncomingMessage>, expected: &str) -> OutgoingMessage {
        let before = self.service.read(|state| state.sent.len());
        let incoming = self.say(incoming);
        self.service.until(expected, |state| find(&state.sent[before..], incoming.chat(), expected)).await
    }

    /// Waits for a message from the bot in `chat` that holds `text`.
    pub async fn shows(&self, chat: &str, text: &str) -> OutgoingMessage {
        self.service.until(text, |state| find(&state.sent, chat, text)).await
    }

    pub fn sent_to(&self, chat: &str) -> Vec<OutgoingMessage> {
        self.service.read(|state| state.sent.iter().filter(|outgoing| outgoing.chat == chat).cloned().collect())
    }

    /// The text of all the bot's messages in `chat`.
    pub fn text(&self, chat: &str) -> String {
        self.sent_to(chat).iter().map(|outgoing| outgoing.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// The numbers of the answers in `chat`, in order.
    pub fn answers(&self, chat: &str) -> Vec<u32> {
        markers('A', &self.text(chat))
    }

    /// Asks the bot whether `user` is an owner.
    pub async fn is_owner(&self, user: &'static str) -> bool {
        self.tell(direct(user, "/whoami"), "Role:").await.text.contains("Role: owner")
    }

    /// Has `user`, who is not let in yet, write to the bot, and gives the pairing code in its answer.
    pub async fn pairing_code(&self, user: &'static str) -> String {
        let notice = self.tell(direct(user, "let me in"), "pairing code").await.text;
        notice.split_once("code is ").unwrap().1.split(',').next().unwrap().trim_matches('`').to_owned()
    }

    /// Lets the next sends meet these faults. `None` lets one through.
    pub fn fail_sends(&self, faults: impl IntoIterator<Item = Option<Fault>>) {
        self.service.change(|state| state.faults = faults.into_iter().collect());
    }

    /// Waits until a send that holds `text` has been tried.
    pub async fn attempted(&self, text: &str) {
        let is_tried = |state: &State| state.attempts.iter().any(|outgoing| outgoing.text.contains(text)).then_some(());
        self.service.until("an attempt to send", is_tried).await;
    }
}

fn find(messages: &[OutgoingMessage], chat: &str, text: &str) -> Option<OutgoingMessage> {
    messages.iter().find(|outgoing| outgoing.chat == chat && outgoing.text.contains(text)).cloned()
}
