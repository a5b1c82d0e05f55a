//! A running turn, with the few things that each of its steps needs.
//!
//! Invariant: each step is stored as it happens. Once the inbox entry is gone, as after `/stop`, the turn takes no
//! further step.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use anyhow::Result;
use hermes_adapter::Address;
use hermes_agent::Audience;
use hermes_base::{Language, notice};
use hermes_model::{Model, ModelRole};
use hermes_store::{Db, InboxEntry, KnownChat, Session, TurnStart};
use hermes_types::{Caller, Message, Payer, Prompt, Purpose, ToolSpec};
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::warn;

use crate::{
    agent_settings::AgentSettings,
    bot::{state::Bot, typing},
    conversation::events::{ConversationEvents, TurnEvent},
    inbox::enqueue::notify_aside,
    outbox::draft::Draft,
    runtime::Runtime,
    session::prompt,
    submit::live::LiveTurn,
    turn::{slots::Slot, subject::Subject},
    usage::meter::Meter,
};

pub(crate) struct Turn {
    pub runtime: Arc<Runtime>,
    /// The settings with which the turn began. It keeps their model and prompt, but its tool calls meet the latest.
    pub agent: Arc<AgentSettings>,
    pub entry: InboxEntry,
    pub subject: Subject,
    /// What was asked, with the messages that were merged into it.
    pub words: String,
    pub caller: Caller,
    pub session: Session,
    /// The chat that gets the answer, if that is a single one and is known.
    pub chat: Option<KnownChat>,
    /// The bot in whose chat the turn was asked for.
    pub bot: Option<Arc<Bot>>,
    /// Where the typing indicator shows.
    pub address: Option<Address>,
    pub draft: Option<Box<Draft>>,
    /// Where the events go, if a person on this machine has asked.
    pub conversation: Option<ConversationEvents>,
    /// What the followers of a submission watch.
    pub live: Option<Arc<LiveTurn>>,
    /// The slot and the typing indicator, which the turn gives up while it waits for a person.
    pub slot: Mutex<Option<(Slot, Option<DropGuard>)>>,
    /// This is held while the turn queues for a slot again.
    pub retaking_slot: tokio::sync::Mutex<()>,
    /// This ends the turn for now. It is taken up again after the restart.
    pub suspended: CancellationToken,
    /// This is cancelled once the turn has been stopped.
    pub stopped: CancellationToken,
    /// What commands had printed when they were stopped, with the ids of their calls.
    pub stopped_outputs: Mutex<Vec<(String, String)>>,
    /// While this is set, no call runs, since the model has yet to read what the person wrote.
    pub has_withdrawn_approval: AtomicBool,
    /// Until this is set, history holds nothing of the turn but its user message.
    pub may_have_steps: AtomicBool,
}

/// What the model is sent.
pub(crate) struct Window {
    pub prompt: Prompt,
    pub history: Vec<Message>,
}

impl Window {
    pub(crate) fn tokens(&self) -> u64 {
        hermes_agent::tokens(&self.history)
    }
}

impl Turn {
    pub(crate) fn latest_agent(&self) -> Arc<AgentSettings> {
        self.runtime.agent.latest()
    }

    pub(crate) fn model(&self) -> Arc<Model> {
        self.agent.models.for_session(self.caller.origin.as_ref(), &self.session.preferences)
    }

    /// The model that is set for this role, if one is.
    pub(crate) fn model_for(&self, role: ModelRole) -> Option<Arc<Model>> {
        self.agent.models.configured_for_role(role, self.caller.origin.as_ref(), &self.session.preferences)
    }

    /// A model whose calls count as this turn's.
    pub(crate) fn meter(&self, model: &Arc<Model>, purpose: Purpose) -> Meter {
        let payer = Payer::of(&self.caller, Some(&self.session.id), Some(self.entry.id));
        Meter::new(&self.runtime.store, &self.agent, model.clone(), payer, purpose)
    }

    /// Building a prompt reads files, so it runs off the runtime's and the store's threads.
    pub(crate) async fn build_prompt(
        self: &Arc<Self>,
        audience: Audience,
        tools: Arc<[ToolSpec]>,
        personality: Option<String>,
    ) -> Result<Prompt> {
        let turn = self.clone();
        let build = move || {
            prompt::build(&turn.agent, &turn.caller, audience, turn.chat.as_ref(), tools, personality.as_deref())
        };
        Ok(tokio::task::spawn_blocking(build).await?)
    }

    /// Stores a step. If the turn was cancelled meanwhile, this never returns.
    pub(crate) async fn step<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &Db) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let turn = self.clone();
        let step = move |db: &Db| if db.is_in_inbox(turn.entry.id)? { work(&turn, db).map(Some) } else { Ok(None) };
        match self.runtime.store.write_with_retry(step).await? {
            Some(value) => Ok(value),
            None => std::future::pending().await,
        }
    }

    /// Adds a step to history. That is progress, so the attempts before it no longer count.
    pub(crate) fn append(&self, db: &Db, message: &Message) -> Result<()> {
        self.may_have_steps.store(true, Ordering::Relaxed);
        db.append_message(&self.session.id, message)?;
        if let Some(live) = self.live.clone() {
            db.after_commit(move || live.clear_text());
        }
        db.set_attempts(self.entry.id, 0)
    }

    /// Where to look in history for the turn's steps. Most turns have none, and are spared the search.
    pub(crate) fn start_of_steps(&self) -> Option<TurnStart> {
        self.entry.started.clone().filter(|_| self.may_have_steps.load(Ordering::Relaxed))
    }

    /// Holds the slot and shows the typing indicator, until the turn ends or waits for a person.
    pub(crate) fn hold_slot(&self, slot: Slot) {
        let show_typing = || {
            let incoming = self.subject.incoming()?;
            Some(typing::show(self.bot.clone()?, self.address.clone()?, incoming.message_id.clone()?))
        };
        *self.slot.lock() = Some((slot, show_typing()));
    }

    /// Waits for a person without holding a slot, and without holding up a stop of the gateway.
    pub(crate) async fn wait_without_slot<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        *self.slot.lock() = None;
        self.live.iter().for_each(|live| live.announce_change());
        let Some(outcome) = self.runtime.stopping.run_until_cancelled(wait).await else {
            self.suspended.cancel();
            return std::future::pending().await;
        };
        self.live.iter().for_each(|live| live.announce_change());
        // Parallel calls may each have waited. The turn must not hold a slot while it queues for another.
        let _retaking = self.retaking_slot.lock().await;
        *self.slot.lock() = None;
        self.hold_slot(self.runtime.slots.take(&InboxEntry { attempts: 0, ..self.entry.clone() }).await?);
        Ok(outcome)
    }

    /// Whether this is the `/background` task of a person on this machine.
    pub(crate) fn is_local_task(&self) -> bool {
        self.conversation.is_some() && self.entry.session_key.is_background()
    }

    /// The event is made only if a front end follows the turn.
    pub(crate) fn emit(&self, event: impl FnOnce() -> TurnEvent) {
        if let Some(conversation) = &self.conversation {
            conversation.push(event());
        }
    }

    /// Says something beside the answer: to the front end if there is one, else in the log and the chat.
    pub(crate) fn remark(&self, notice_id: &str) {
        let text = notice!(self.caller.language, notice_id);
        if self.conversation.is_some() {
            return self.emit(|| TurnEvent::Remark(text));
        }
        warn!("{}", notice!(Language::English, notice_id));
        if let Some(incoming) = self.subject.incoming().cloned() {
            let (store, agent) = (self.runtime.store.clone(), self.agent.clone());
            tokio::spawn(async move { store.write(move |db| notify_aside(&agent, db, &incoming, text)).await });
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.conversation.iter().for_each(ConversationEvents::end_task);
    }
}
