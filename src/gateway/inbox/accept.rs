//! The inbox as one bot's adapter sees it.
//!
//! Invariant: when `accept` returns, every event is on disk or was dropped on purpose.

use std::sync::Arc;

use anyhow::{Context, Result};
use hermes_adapter::{Address, Event, Inbox, MessageId, Sender, StateEntry, async_trait, text};
use hermes_base::notice;
use hermes_config::RouteOrigin;
use hermes_store::{Db, Store, TraceOutcome};
use hermes_types::{ChatRef, TurnOptions};
use tokio::task::spawn_blocking;
use tracing::{error, info, info_span};

use crate::{
    agent_settings::{AgentSettings, CurrentSettings},
    bot::state::Bot,
    commands::{invocation::Invocation, run::Commands},
    inbox::{admit::Admission, split_messages, strangers},
    runtime::Runtime,
};

#[derive(Clone)]
pub struct BotInbox {
    pub(super) store: Store,
    pub(super) bot: Arc<Bot>,
    pub(super) agent: CurrentSettings,
    /// Set if a route has given these events to the agent.
    origin: Option<RouteOrigin>,
    /// Whether the agent is lent a bot on this platform.
    has_lent_bot: bool,
    commands: Commands,
    waits_for_database: bool,
}

impl BotInbox {
    /// An inbox that fails at once if the database does, as suits a person at the terminal.
    pub fn new(runtime: &Arc<Runtime>, bot: Arc<Bot>) -> Self {
        Self {
            store: runtime.store.clone(),
            agent: runtime.agent.clone(),
            origin: None,
            has_lent_bot: runtime.bots.lent(&bot.id).is_some(),
            bot,
            commands: Commands::new(runtime),
            waits_for_database: false,
        }
    }

    /// Lets events wait while the database cannot take them, as some platforms never offer one again.
    pub(crate) fn waiting_for_database(self, waits_for_database: bool) -> Self {
        Self { waits_for_database, ..self }
    }

    pub(super) fn routed_from(self, origin: RouteOrigin) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// Like `is_allowed`, but it keeps no record of a stranger.
    pub(super) async fn lets_in(&self, sender: &Sender) -> Result<bool> {
        let (agent, person, aliases) = (self.agent.latest(), self.bot.person(sender), sender.aliases.clone());
        self.store.read(move |db| Ok(agent.access.role(db, &person, &aliases)?.is_some())).await
    }

    /// Stores the events and the adapter's state in one transaction. Adapters come here through `Inbox::accept`, with
    /// the default options. Only `send_message` passes others.
    pub(crate) async fn accept_with_options(
        &self,
        mut events: Vec<Event>,
        state: Vec<StateEntry>,
        options: &TurnOptions,
    ) -> Result<()> {
        split_messages::share_mentions(&mut events);
        for event in &events {
            self.bot.questions_in_flight.wait_for_outcome(&event.place.chat).await;
            if event.target.is_some() {
                self.bot.targets_in_flight.wait_for_outcome(&event.place.chat).await;
            }
        }
        let agent = self.agent.latest();
        let mut admissions = Vec::new();
        for event in events {
            admissions.push((self.prepare(agent.clone(), &event, options).await?, event));
        }
        let bot = self.bot.clone();
        let store_all = move |db: &Db| {
            for (admission, event) in admissions {
                let agent = &admission.agent.name;
                let span =
                    info_span!("accept", bot = %bot.id, %agent, chat = %event.place.chat, message_id = %event.id);
                let _in_span = span.enter();
                // One event that cannot be handled must not cost the others, or be offered again for ever.
                if let Err(cause) = db.savepoint(|| admission.admit(db, event.clone()))? {
                    error!("could not handle the message: {cause:#}");
                    let _ = db.savepoint(|| admission.report_failure(db, &event))?;
                }
            }
            let account = bot.adapter.account_id();
            state.iter().try_for_each(|entry| db.save_adapter_state(&bot.id, account, &entry.key, &entry.value))
        };
        if self.waits_for_database {
            self.store.write_with_retry_holding(store_all, |cause| self.bot.show_as_down(cause)).await
        } else {
            self.store.write(store_all).await
        }
    }

    /// Reads ahead what the event's transaction needs from files.
    async fn prepare(&self, agent: Arc<AgentSettings>, event: &Event, options: &TurnOptions) -> Result<Admission> {
        let chat = ChatRef { bot: self.bot.id.clone(), place: event.place.clone() };
        let may_call_skill = Invocation::parse(event.text.trim(), false).is_some_and(|command| !command.is_known());
        let mut skills = Arc::default();
        if may_call_skill {
            let library = agent.skills.clone();
            skills = spawn_blocking(move || library.catalog()).await?;
        }
        Ok(Admission {
            bot: self.bot.clone(),
            settings: agent.bot(&self.bot.id).context("this process does not serve that bot")?.clone(),
            commands: self.commands.clone(),
            options: TurnOptions {
                skills: [&options.skills, agent.config.chats.skills(&chat)].concat(),
                ..options.clone()
            },
            member_rate: Arc::default(),
            is_within_hourly_limit: Arc::default(),
            origin: self.origin.clone(),
            has_lent_bot: self.has_lent_bot,
            agent,
            chat,
            skills,
        })
    }
}

#[async_trait]
impl Inbox for BotInbox {
    fn connected(&self, bot_name: &str) {
        if self.bot.show_as_connected() {
            info!("{}: connected as {}", self.bot.platform, text::preview(bot_name, 60));
        }
    }

    fn warn(&self, problem: &str) {
        self.bot.warn(problem);
    }

    fn not_in_chat_notice(&self) -> Option<String> {
        Some(notice!(self.agent.latest().language(None), "not-in-chat"))
    }

    async fn is_allowed(&self, sender: &Sender) -> Result<bool> {
        let agent = self.agent.latest();
        let bot = self.bot.clone();
        let sender = sender.clone();
        let check = move |db: &Db| {
            let person = bot.person(&sender);
            let role = agent.access.role(db, &person, &sender.aliases)?;
            if role.is_none() {
                strangers::log(db, &agent, &bot, &sender)?;
                db.trace_rejection((&person, sender.name.as_deref()), None, TraceOutcome::Stranger)?;
            }
            Ok(role.is_some())
        };
        self.store.write(check).await
    }

    async fn accepts_invitation(&self, sender: &Sender) -> Result<bool> {
        if self.is_allowed(sender).await? {
            return Ok(true);
        }
        let (agent, bot, sender) = (self.agent.latest(), self.bot.clone(), sender.clone());
        self.store.write(move |db| strangers::request(db, &agent, &bot, &sender, None, agent.language(None))).await?;
        Ok(false)
    }

    async fn accept(&self, events: Vec<Event>, state: Vec<StateEntry>) -> Result<()> {
        self.accept_with_options(events, state, &TurnOptions::default()).await
    }

    async fn load_state(&self, key: &str) -> Result<Option<String>> {
        let bot = self.bot.clone();
        let key = key.to_owned();
        self.store.read(move |db| db.adapter_state(&bot.id, bot.adapter.account_id(), &key)).await
    }

    async fn known_places(&self, limit: usize) -> Result<Vec<(Address, MessageId)>> {
        let bot = self.bot.id.clone();
        self.store.read(move |db| db.known_places(&bot, limit)).await
    }
}
