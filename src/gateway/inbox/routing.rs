//! Hands the events of the default profile's bots to the agents that routes give their chats to.
//!
//! Invariant: an event's words reach the store of no other agent than its own. Each agent's events are stored before the
//! adapter's state is, so after a crash between the two they come again, and are dropped as repeats.

use std::{collections::HashMap, sync::Weak, time::Duration};

use anyhow::{Context, Result};
use hermes_adapter::{Address, ChatKind, Event, EventKind, Inbox, MessageId, Sender, StateEntry, async_trait};
use hermes_base::{DEFAULT_PROFILE, Language, notice};
use hermes_config::{RouteOrigin, Routes};
use hermes_store::{Db, TraceOutcome};
use hermes_types::{ChatRef, OutgoingMessage};
use jiff::SignedDuration;
use tokio::{sync::watch, time::timeout};
use tracing::{error, warn};

use crate::{bot::state::Bot, inbox::accept::BotInbox, runtime::Runtime};

/// How long the bot's other chats wait for an agent that is starting, or whose store does not work.
const AGENT_TIMEOUT: Duration = Duration::from_secs(30);
/// A chat is told at most this often that its agent cannot answer.
const NOTICE_INTERVAL: SignedDuration = SignedDuration::from_mins(1);

/// The routes in force, and the agents that they can lead to. All clones see a change.
#[derive(Clone, Default)]
pub struct Router {
    routes: watch::Sender<Routes>,
    /// An agent that is starting has no runtime yet. One that cannot start is missing.
    agents: watch::Sender<HashMap<String, Vec<Weak<Runtime>>>>,
}

/// The inbox of one of the default profile's bots.
pub(crate) struct RoutingInbox {
    pub own: BotInbox,
    pub router: Router,
}

impl Router {
    pub fn update(&self, routes: &Routes, agents: HashMap<String, Vec<Weak<Runtime>>>) {
        self.agents.send_replace(agents);
        self.routes.send_replace(routes.clone());
    }

    pub fn routes(&self) -> watch::Receiver<Routes> {
        self.routes.subscribe()
    }

    /// Waits while the agent is starting.
    async fn inbox_of(&self, profile: &str, platform: &str) -> Result<BotInbox> {
        let mut agents = self.agents.subscribe();
        loop {
            let runtimes = agents.borrow_and_update().get(profile).cloned();
            for runtime in runtimes.context("the gateway does not serve it; see `hermes status`")? {
                if let Some(runtime) = runtime.upgrade()
                    && let Some(lent) = runtime.bots.lent.iter().find(|lent| lent.bot.platform == platform)
                {
                    return Ok(BotInbox::new(&runtime, lent.bot.clone()).waiting_for_database(true));
                }
            }
            agents.changed().await?;
        }
    }
}

impl RoutingInbox {
    fn platform(&self) -> &'static str {
        self.own.bot.platform
    }

    fn further_profiles(&self) -> Vec<String> {
        self.router.routes.borrow().profiles_on(self.platform()).into_iter().map(Into::into).collect()
    }

    /// The inboxes of the further agents that run.
    async fn further_inboxes(&self) -> Vec<BotInbox> {
        let mut inboxes = Vec::new();
        for profile in self.further_profiles() {
            if let Ok(Ok(inbox)) = timeout(AGENT_TIMEOUT, self.router.inbox_of(&profile, self.platform())).await {
                inboxes.push(inbox);
            }
        }
        inboxes
    }

    /// Sorts the events by their agent and their origin. Each agent's keep their order within a chat.
    fn by_agent(&self, events: Vec<Event>) -> Vec<(String, RouteOrigin, Vec<Event>)> {
        let routes = self.router.routes.borrow();
        let mut groups: Vec<(String, RouteOrigin, Vec<Event>)> = Vec::new();
        for event in events {
            let origin = RouteOrigin { guild: event.guild.clone(), user: Some(event.sender.id.to_string()) };
            let mut profiles = vec![routes.profile_for(self.platform(), &event.place, &origin)];
            if is_for_every_agent(&event) {
                profiles = [routes.profiles_on(self.platform()), vec![DEFAULT_PROFILE]].concat();
            }
            for profile in profiles {
                match groups.iter_mut().rfind(|(known, ..)| known == profile) {
                    Some((_, known, events)) if *known == origin || profile == DEFAULT_PROFILE => {
                        events.push(event.clone())
                    }
                    _ => groups.push((profile.into(), origin.clone(), vec![event.clone()])),
                }
            }
        }
        groups
    }

    async fn hand_over(&self, profile: &str, origin: RouteOrigin, mut events: Vec<Event>) -> Result<()> {
        for event in events.iter_mut().filter(|event| event.chat_kind == ChatKind::Group && event.chat_name.is_none()) {
            // Only the bot's own agent lists its groups.
            let chat = ChatRef { bot: self.own.bot.id.clone(), place: event.place.clone() };
            let known = self.own.store.read(move |db| db.known_chat(&chat)).await;
            event.chat_name = known.ok().flatten().and_then(|known| known.name);
        }
        let store = async {
            let inbox = self.router.inbox_of(profile, self.platform()).await?;
            inbox.routed_from(origin).accept(events.clone(), Vec::new()).await
        };
        let Err(cause) = timeout(AGENT_TIMEOUT, store).await.context("it does not take messages").flatten() else {
            let bot = self.own.bot.clone();
            events.retain(|event| !is_for_every_agent(event));
            self.own
                .store
                .write_deferred(move |db| events.iter().try_for_each(|event| note_handed_over(db, &bot, event)));
            return Ok(());
        };
        error!("{}: a message for the profile {profile} gets no answer: {cause:#}", self.platform());
        let own = self.own.clone();
        let turn_away = move |db: &Db| events.iter().try_for_each(|event| turn_away(&own, db, event));
        self.own.store.write_with_retry(turn_away).await
    }
}

/// A deletion or a reaction names no thread and holds no words, and only the agent that knows its message heeds it.
fn is_for_every_agent(event: &Event) -> bool {
    matches!(event.kind, EventKind::Delete | EventKind::Reaction | EventKind::ReactionRemoved)
}

/// The bot's own agent may push into a routed chat, so it must know when the chat's reply window opens, and the handle
/// that sending takes. A platform that declares no window shows that it has one by refusing a message.
fn note_handed_over(db: &Db, bot: &Bot, event: &Event) -> Result<()> {
    let chat = ChatRef { bot: bot.id.clone(), place: event.place.clone() };
    if matches!(event.kind, EventKind::Message | EventKind::Press)
        && (bot.adapter.capabilities().reply_window.is_some() || db.count_waiting_for(&chat)? > 0)
    {
        let sender = Sender { name: None, ..event.sender.clone() };
        db.record_chat(&chat, &Event { sender, ..event.clone() })?;
    }
    db.forget_last_message(&chat)
}

/// Nobody knows who is let in to an agent that does not run, so whoever meant the bot is told.
fn turn_away(inbox: &BotInbox, db: &Db, event: &Event) -> Result<()> {
    let is_for_bot = event.addressed || event.chat_kind == ChatKind::Direct;
    if !is_for_bot || event.sender.is_bot || !matches!(event.kind, EventKind::Message | EventKind::Press) {
        return Ok(());
    }
    let chat = ChatRef { bot: inbox.bot.id.clone(), place: event.place.clone() };
    let sender = inbox.bot.person(&event.sender);
    db.trace_rejection((&sender, event.sender.name.as_deref()), Some((&chat, &event.id)), TraceOutcome::ChatNotServed)?;
    if db.is_first_time_within(&chat.bot, &format!("agent-away {}", chat.place.chat), NOTICE_INTERVAL)? {
        let language = inbox.agent.latest().language(Language::of(&event.text));
        db.record_chat(&chat, event)?;
        db.enqueue_outgoing(OutgoingMessage::new(chat, notice!(language, "agent-away"), language))?;
    }
    Ok(())
}

#[async_trait]
impl Inbox for RoutingInbox {
    fn connected(&self, bot_name: &str) {
        self.own.connected(bot_name);
    }

    fn warn(&self, problem: &str) {
        self.own.warn(problem);
    }

    fn not_in_chat_notice(&self) -> Option<String> {
        self.own.not_in_chat_notice()
    }

    async fn is_allowed(&self, sender: &Sender) -> Result<bool> {
        for inbox in self.further_inboxes().await {
            if inbox.lets_in(sender).await.unwrap_or(false) {
                return Ok(true);
            }
        }
        self.own.is_allowed(sender).await
    }

    async fn accepts_invitation(&self, sender: &Sender) -> Result<bool> {
        for inbox in self.further_inboxes().await {
            if inbox.lets_in(sender).await.unwrap_or(false) {
                return Ok(true);
            }
        }
        self.own.accepts_invitation(sender).await
    }

    async fn accept(&self, events: Vec<Event>, state: Vec<StateEntry>) -> Result<()> {
        if self.further_profiles().is_empty() {
            return self.own.accept(events, state).await;
        }
        let mut own_events = Vec::new();
        for (profile, origin, events) in self.by_agent(events) {
            if profile == DEFAULT_PROFILE {
                own_events.extend(events);
            } else {
                self.hand_over(&profile, origin, events).await?;
            }
        }
        self.own.accept(own_events, state).await
    }

    async fn load_state(&self, key: &str) -> Result<Option<String>> {
        self.own.load_state(key).await
    }

    async fn known_places(&self, limit: usize) -> Result<Vec<(Address, MessageId)>> {
        let mut places = self.own.known_places(limit).await?;
        // A routed place has a last message here only if that was turned away, and so is later than its agent's.
        for inbox in self.further_inboxes().await {
            match inbox.known_places(limit).await {
                Ok(further) => {
                    let is_new =
                        |(address, _): &(Address, _)| places.iter().all(|(known, _)| known.place != address.place);
                    let further: Vec<_> = further.into_iter().filter(is_new).collect();
                    places.extend(further);
                }
                Err(error) => warn!("{}: cannot catch up on another agent's chats: {error:#}", self.platform()),
            }
        }
        Ok(places)
    }
}
