//! Once an answer has gone out, the model looks back at a turn that may hold something to learn.
//!
//! Invariant: a review has the rights of its turn, less every tool but those of memory and skills, and leaves nothing
//! in history. Its request extends the session's last one, so the provider's cache pays for most of it.

use std::{collections::HashSet, sync::Arc, time::Duration};

use anyhow::{Result, anyhow, ensure};
use hermes_access::{Toolset, privacy};
use hermes_agent::{Agent, Host, TurnOutcome};
use hermes_base::clock;
use hermes_model::{ModelRole, ModelRouter};
use hermes_store::{CallRecord, Db, Session, Topic, TurnStart, Workload};
use hermes_tools::{Context, Permissions, TurnHandle, authorize};
use hermes_types::{
    Caller, ChatRef, HistoryId, InboxId, Message, OutgoingMessage, Payer, Prompt, Purpose, ToolCall, ToolFailure,
    ToolOutput,
};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::timeout;
use tracing::{debug, info, warn};

use crate::{
    agent_settings::AgentSettings,
    conversation::events::{ConversationEvents, TurnEvent},
    learning::{report::Learning, state::OpenReview},
    runtime::Runtime,
    turn::{
        state::{Turn, Window},
        tool_call::outcome_of,
    },
    usage::meter::Meter,
};

const MAX_STEPS: usize = 8;
/// How long a review waits for the answer to leave.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(60);
const REVIEW_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// A place where a review can keep what it learns.
struct Destination {
    tools: &'static [&'static str],
    instruction: &'static str,
    /// Fails if the turn's words may not go there.
    check_privacy: fn(&ModelRouter, &Caller) -> Result<()>,
}

const MEMORY: Destination = Destination {
    tools: &["memory", "fact_store"],
    instruction: include_str!("../../../templates/prompts/review-memory.md"),
    check_privacy: privacy::check_may_remember,
};
const SKILLS: Destination = Destination {
    tools: &["skill_manage"],
    instruction: include_str!("../../../templates/prompts/review-skills.md"),
    check_privacy: privacy::check_may_write_skills,
};

pub(crate) struct Review {
    runtime: Arc<Runtime>,
    agent: Arc<AgentSettings>,
    caller: Caller,
    chat: ChatRef,
    conversation: Option<ConversationEvents>,
    /// The inbox entry and the start of the turn that called for it.
    entry: InboxId,
    turn: TurnStart,
    /// When the first of the turns that it looks at was asked.
    since: Timestamp,
    instruction: String,
    reported_skills: Mutex<HashSet<String>>,
    /// A review that its turn waits for does not count as open.
    _open: Option<OpenReview>,
}

impl Review {
    /// The review that an answered turn calls for.
    pub(crate) fn after(turn: &Turn, started: &TurnStart, workload: &Workload, db: &Db) -> Result<Option<Self>> {
        let session = &turn.session.id;
        // A review can ask nobody, and a sender who may be forged changes no skill unasked.
        let may_be_forged = turn.agent.access.has_weak_identity(&turn.caller.person.bot);
        let destinations: &[_] = if may_be_forged { &[MEMORY] } else { &[MEMORY, SKILLS] };
        let Some(review) = Self::of(turn, started.clone(), destinations) else { return Ok(None) };
        let (turns, since) = db.count_unreviewed(session, turn.entry.received_at)?;
        let Some(occasion) = turn.agent.review.occasion(workload, db.follows_undo(started)?, turns) else {
            return Ok(None);
        };
        let Some(open) = turn.runtime.reviews.open(session) else { return Ok(None) };
        db.mark_reviewed(session)?;
        Ok(Some(Self { _open: Some(open), ..review.of_turns(turns as usize, since, occasion) }))
    }

    /// Lets the model save to memory what a summary may lose of the window, which ends in the message `last`.
    pub(crate) async fn before_compaction(turn: &Turn, window: &Window, last: HistoryId) {
        let started = TurnStart { session: turn.session.id.clone(), user_message_id: last };
        let Some(review) = Self::of(turn, started, &[MEMORY]) else { return };
        let save = async {
            let session = turn.session.id.clone();
            let since = turn.runtime.store.read(move |db| db.live_since(&session)).await?;
            let turns = window.history.iter().filter(|message| message.is_answer()).count();
            let review = review.of_turns(turns, since, ", which are about to be replaced by a short summary");
            Arc::new(review).ask_model(&turn.session, &window.prompt, window.history.clone()).await
        };
        if let Err(error) = save.await {
            warn!("saved nothing before the compaction: {error:#}");
        }
    }

    /// The turns of jobs and bots are not reviewed, as no person is behind their words.
    fn of(turn: &Turn, started: TurnStart, destinations: &[Destination]) -> Option<Self> {
        let incoming = turn.subject.incoming()?;
        if !turn.agent.review.is_on || incoming.options.skips_review || incoming.is_bot {
            return None;
        }
        let mut instruction = String::new();
        for destination in destinations {
            let is_offered = hermes_tools::names(&turn.session.prompt.tools).any(|it| destination.tools.contains(&it));
            if is_offered && (destination.check_privacy)(&turn.agent.models, &turn.caller).is_ok() {
                instruction.push_str(destination.instruction);
            }
        }
        if instruction.is_empty() {
            return None;
        }
        Some(Self {
            runtime: turn.runtime.clone(),
            agent: turn.agent.clone(),
            caller: turn.caller.clone(),
            chat: incoming.chat.clone(),
            conversation: turn.conversation.clone(),
            entry: turn.entry.id,
            turn: started,
            since: turn.entry.received_at,
            instruction,
            reported_skills: Mutex::default(),
            _open: None,
        })
    }

    /// Completes the instruction with how many turns are to be looked at, and why.
    fn of_turns(self, turns: usize, since: Timestamp, occasion: &str) -> Self {
        let instruction = include_str!("../../../templates/prompts/review.md")
            .replace("{turns}", &turns.to_string())
            .replace("{occasion}", occasion)
            .replace("{means}", self.instruction.trim_end())
            .replace("{skill_manage}", &hermes_tools::skill_manage_definition());
        Self { since, instruction, ..self }
    }

    /// A review that fails, or that a stop cuts short, is not taken up again.
    pub(crate) async fn run(self) {
        let review = Arc::new(self);
        match review.runtime.stopping.run_until_cancelled(review.run_after_delivery()).await {
            Some(Err(error)) => warn!("the review ended early: {error:#}"),
            _ => debug!("the review is over"),
        }
    }

    async fn run_after_delivery(self: &Arc<Self>) -> Result<()> {
        let store = &self.runtime.store;
        let chat = self.chat.clone();
        let is_sent = move |db: &Db| Ok(if db.count_waiting_for(&chat)? == 0 { Some(()) } else { None });
        let _ = timeout(DELIVERY_TIMEOUT, store.until(Topic::Progress, is_sent)).await;
        let _slot = self.runtime.reviews.slots.acquire().await?;

        let turn = self.turn.clone();
        let read = move |db: &Db| {
            if !db.is_turn_active(&turn)? {
                return Ok(None);
            }
            Ok(Some((db.session(&turn.session)?, db.history(&turn.session)?)))
        };
        let Some((session, history)) = store.read(read).await? else { return Ok(()) };
        self.ask_model(&session, &session.prompt, history).await
    }

    async fn ask_model(self: &Arc<Self>, session: &Session, prompt: &Prompt, mut history: Vec<Message>) -> Result<()> {
        // The next turn may have begun, so the history is cut after its last answer.
        while history.pop_if(|last| !last.is_answer()).is_some() {}
        if history.is_empty() {
            return Ok(());
        }
        history.push(Message::user(&self.instruction));
        let model = self.agent.models.for_role(ModelRole::Review, Some(&self.chat), &session.preferences);
        let payer = Payer::of(&self.caller, Some(&session.id), Some(self.entry));
        let model = Meter::new(&self.runtime.store, &self.agent, model, payer, Purpose::Review);
        let agent =
            Agent { model: &model, tools: &self.agent.toolbox, prompt, max_steps: MAX_STEPS, max_tokens: u64::MAX };
        match timeout(REVIEW_TIMEOUT, agent.answer(&mut history, &ReviewHost(self))).await?? {
            TurnOutcome::Failed(error) => Err(anyhow!("{error}")),
            _ => Ok(()),
        }
    }

    /// Runs a call as a turn would, if a review may make it, and adds it to the audit trail.
    async fn run_call(self: &Arc<Self>, call: &ToolCall) -> Result<ToolOutput> {
        let toolbox = &self.agent.toolbox;
        let toolset = toolbox.find(&call.name).and_then(|tool| tool.info().toolset);
        ensure!(matches!(toolset, Some(Toolset::Memory | Toolset::Skills)), "a review has only memory and skills");
        let cx = Context { caller: &self.caller, session: &self.turn.session, turn: &**self, is_review: true };
        let has_weak_identity = self.agent.access.has_weak_identity(&self.caller.person.bot);
        let permissions = Permissions { has_untrusted_input: true, has_weak_identity, ..Permissions::default() };
        let authorization = authorize(toolbox, call, &permissions, &cx).await;
        let action = authorization.action?;

        let record = CallRecord {
            started_at: clock::now(),
            session: self.turn.session.to_string(),
            tool: call.name.clone(),
            subject: format!("review: {}", authorization.subject),
            asked_by: self.caller.person.clone(),
            decided_by: None,
            outcome: None,
        };
        let review = self.clone();
        let id = call.id.clone();
        let begin = move |db: &Db| {
            review.ensure_still_wanted(db, toolset == Some(Toolset::Memory))?;
            db.start_call(review.entry, &id, &record)
        };
        self.runtime.store.write(begin).await?;
        let output = action.run(&cx).await;

        let outcome = outcome_of(&output);
        let learning = if output.failure.is_none() { Learning::of(call, self.caller.language) } else { None };
        let review = self.clone();
        let id = call.id.clone();
        let finish = move |db: &Db| {
            db.finish_calls(review.entry, Some(&id), outcome)?;
            learning.map_or(Ok(()), |learning| review.report(db, learning))
        };
        self.runtime.store.write(finish).await?;
        Ok(output)
    }

    /// What a person has taken back or erased must not return by way of a review.
    fn ensure_still_wanted(&self, db: &Db, touches_memory: bool) -> Result<()> {
        let role = self.runtime.agent.latest().access.role_of(db, &self.caller)?;
        let has_rights = role >= Some(self.caller.role);
        ensure!(has_rights && db.is_turn_active(&self.turn)?, "this turn is no longer to be learnt from; stop");
        if touches_memory && let Some(memory) = self.agent.memories.of(&self.caller) {
            let has_erased = db.was_memory_edited_since(&memory.scope, self.since)?;
            ensure!(!has_erased, "the person has erased notes meanwhile, so leave the memory as it is");
        }
        Ok(())
    }

    /// Each skill is reported once. A platform's chat hears of no note, since `/memory` shows those.
    fn report(&self, db: &Db, learning: Learning) -> Result<()> {
        if learning.skill.clone().is_some_and(|name| !self.reported_skills.lock().insert(name)) {
            return Ok(());
        }
        if let Some(conversation) = self.conversation.clone() {
            db.after_commit(move || _ = conversation.push(TurnEvent::Learnt(learning)));
        } else if let Some(name) = &learning.skill {
            info!("the review wrote to the skill {name}");
            if self.caller.is_submitter() || !self.agent.sends_asides(&self.chat.bot) {
                return Ok(());
            }
            let (text, buttons) = learning.in_chat(self.agent.slash(&self.chat.bot));
            let outgoing = OutgoingMessage::new(self.chat.clone(), text, self.caller.language);
            db.enqueue_outgoing(OutgoingMessage { buttons, ..outgoing })?;
        }
        Ok(())
    }
}

/// A review can ask nobody, and its tools make no calls of their own.
impl TurnHandle for Review {}

struct ReviewHost<'a>(&'a Arc<Review>);

impl Host for ReviewHost<'_> {
    async fn call(&self, call: &ToolCall) -> Result<ToolOutput> {
        let output = self.0.run_call(&self.0.agent.toolbox.normalize(call)).await;
        Ok(output.unwrap_or_else(|error| ToolOutput::failed(ToolFailure::Refused, error)).redacted())
    }
}
