//! The inbox of one bot during the setup, while the person at the terminal says who its owner is.
//!
//! Invariant: what comes from those who are let in passes the usual [`BotInbox`], and is stored for the gateway to
//! answer. What strangers say to the bot waits here in memory, and passes only if its sender is made an owner.

use std::sync::Arc;

use anyhow::{Result, bail};
use hermes_access::Access;
use hermes_adapter::{Address, ChatKind, Event, EventKind, Inbox, MessageId, Sender, StateEntry, async_trait};
use hermes_runtime::{Bot, BotInbox, Health, Runtime, keep_connected};
use hermes_store::{Db, Store};
use hermes_types::{ChatRef, Role};
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    task::JoinSet,
};
use tracing::debug;

use crate::cli::shared::language::say;

/// How many messages of strangers may wait. The oldest is dropped to make room.
const MAX_HELD: usize = 100;

pub(crate) struct SetupConnection {
    inbox: SetupInbox,
    contacts: mpsc::Receiver<Contact>,
    connection: JoinSet<()>,
}

/// Somebody has written to the bot, or invited it.
pub(crate) struct Contact {
    pub sender: Sender,
    pub role: Option<Role>,
    /// There is none yet if they have only invited the bot.
    pub message: Option<Event>,
    /// An invitation is decided when this is dropped.
    _pending: Option<oneshot::Sender<()>>,
}

#[derive(Clone)]
struct SetupInbox {
    store: Store,
    access: Arc<Access>,
    bot: Arc<Bot>,
    inner: BotInbox,
    held: Arc<Mutex<Vec<Event>>>,
    contacts: mpsc::Sender<Contact>,
}

impl SetupConnection {
    /// Connects. The caller holds the gateway's lock.
    pub(crate) fn open(runtime: &Arc<Runtime>, bot: Arc<Bot>) -> Self {
        let (contact_sender, contacts) = mpsc::channel(MAX_HELD);
        let inbox = SetupInbox {
            store: runtime.store.clone(),
            access: runtime.agent.latest().access.clone(),
            bot: bot.clone(),
            inner: BotInbox::new(runtime, bot.clone()),
            held: Arc::default(),
            contacts: contact_sender,
        };
        let mut connection = JoinSet::new();
        connection.spawn(keep_connected(bot, inbox.clone()));
        Self { inbox, contacts, connection }
    }

    /// Waits until messages can arrive.
    pub(crate) async fn connected(&self) -> Result<()> {
        let is_settled = |health: &Health| matches!(health, Health::Connected | Health::Stopped(_));
        match self.inbox.bot.health.subscribe().wait_for(is_settled).await?.clone() {
            Health::Stopped(cause) => bail!(say!("setup-connection-refused", cause = cause)),
            _ => Ok(()),
        }
    }

    pub(crate) async fn next(&mut self) -> Result<Contact> {
        tokio::select! {
            biased;
            Some(contact) = self.contacts.recv() => Ok(contact),
            _ = self.connection.join_next() => bail!(say!("setup-connection-ended")),
        }
    }

    /// What the new owner has said so far is stored, ahead of anything that they say next.
    pub(crate) async fn make_owner(&self, sender: &Sender) -> Result<()> {
        let SetupInbox { store, access, bot, inner, held, .. } = &self.inbox;
        let mut held = held.lock().await;
        let access = access.clone();
        let person = bot.person(sender);
        let name = sender.name.clone();
        let pair = move |db: &Db| {
            // Those who head the allowlists are owners only while there is no other, until they are recorded.
            access.record_first_owners(db)?;
            db.pair(&person, name.as_deref(), Role::Owner)
        };
        store.write(pair).await?;
        inner.accept(held.extract_if(.., |event| event.sender.id == sender.id).collect(), Vec::new()).await
    }

    /// Disconnects once what has arrived is stored. The remaining strangers are dropped without a line in the log,
    /// since that line would advise making one of them the owner.
    pub(crate) async fn close(mut self) {
        let _held = self.inbox.held.lock().await;
        self.connection.shutdown().await;
    }
}

impl SetupInbox {
    async fn role(&self, sender: &Sender, chat: Option<ChatRef>) -> Result<Option<Role>> {
        let access = self.access.clone();
        let person = self.bot.person(sender);
        let aliases = sender.aliases.clone();
        self.store.read(move |db| access.role_in(db, chat.as_ref(), &person, &aliases)).await
    }
}

#[async_trait]
impl Inbox for SetupInbox {
    fn connected(&self, bot_name: &str) {
        self.inner.connected(bot_name);
    }

    /// A warning would break into a prompt, and the gateway gives it again when it starts.
    fn warn(&self, problem: &str) {
        debug!("{problem}");
    }

    async fn is_allowed(&self, sender: &Sender) -> Result<bool> {
        if self.role(sender, None).await?.is_none() {
            let (pending, decided) = oneshot::channel();
            let contact = Contact { sender: sender.clone(), role: None, message: None, _pending: Some(pending) };
            drop(self.contacts.try_send(contact));
            let _ = decided.await;
        }
        Ok(self.role(sender, None).await?.is_some())
    }

    async fn accept(&self, events: Vec<Event>, state: Vec<StateEntry>) -> Result<()> {
        let mut held = self.held.lock().await;
        let mut passing = Vec::new();
        for event in events {
            let is_for_bot = event.chat_kind == ChatKind::Direct || event.addressed;
            if !is_for_bot || event.kind != EventKind::Message || event.sender.is_bot {
                passing.push(event);
                continue;
            }
            let chat = ChatRef { bot: self.bot.id.clone(), place: event.place.clone() };
            let role = self.role(&event.sender, Some(chat)).await?;
            let contact = Contact { sender: event.sender.clone(), role, message: Some(event.clone()), _pending: None };
            drop(self.contacts.try_send(contact));
            if role.is_some() {
                passing.push(event);
            } else {
                held.push(event);
            }
        }
        let surplus = held.len().saturating_sub(MAX_HELD);
        held.drain(..surplus);
        self.inner.accept(passing, state).await
    }

    async fn load_state(&self, key: &str) -> Result<Option<String>> {
        self.inner.load_state(key).await
    }

    async fn known_places(&self, limit: usize) -> Result<Vec<(Address, MessageId)>> {
        self.inner.known_places(limit).await
    }
}
