//! Runs the agent for a turn, and asks the model again if it refused what it was sent: too much, pictures, or something
//! that a content filter rejects.
//!
//! Invariant: what is left out on a guess is left out of later requests only if the model then answers.

use std::sync::{Arc, atomic::Ordering};

use anyhow::Result;
use hermes_agent::{Agent, Host, TurnOutcome, prompt_tokens, steps_in};
use hermes_model::{Delta, Failure, ModelError};
use hermes_store::{Db, Topic};
use hermes_types::{Compaction, LiveHistory, Message, Purpose, Reply, ToolCall, ToolOutput};
use parking_lot::Mutex;
use tracing::warn;

use crate::{
    conversation::events::TurnEvent,
    owner_alerts,
    turn::{
        added_messages,
        compaction::{self, Reason, compact},
        image_fallback, interim,
        state::{Turn, Window},
        tool_call,
    },
};

/// Each one halves the history.
const MAX_OVERFLOWS: u32 = 4;
/// A model may fetch again what the filter rejected.
const MAX_WITHHOLDINGS: u32 = 3;

/// The turn as the agent's host.
struct TurnHost<'a> {
    turn: &'a Arc<Turn>,
    retry: Mutex<Retry>,
}

/// What has been tried since the model's last reply.
#[derive(Default)]
struct Retry {
    /// What is being sent in place of the stored history.
    compaction: Option<Compaction>,
    /// Nothing in the error pointed to what is left out, so the next guess does not build on this one.
    is_guess: bool,
    has_left_out_pictures: bool,
    has_shortened: bool,
    has_left_out_earlier_turns: bool,
}

pub(crate) async fn answer(turn: &Arc<Turn>, mut window: Window) -> Result<TurnOutcome> {
    let settings = turn.agent.compaction;
    let model = turn.model();
    let limit_of = |window: &Window| settings.history_limit(model.context_length(), prompt_tokens(&window.prompt));
    let mut max_steps = turn.caller.options.max_steps.unwrap_or(turn.agent.max_steps);
    let mut max_tokens = limit_of(&window).map_or(u64::MAX, |limit| limit.tokens);
    let mut overflows = 0;
    let mut withholdings = 0;
    let host = TurnHost { turn, retry: Mutex::default() };
    loop {
        let agent = Agent {
            model: &turn.meter(&model, Purpose::Answer),
            tools: &turn.agent.toolbox,
            prompt: &window.prompt,
            max_steps,
            max_tokens,
        };
        let outcome = agent.answer(&mut window.history, &host).await?;
        let steps = steps_in(&window.history);
        let has_pictures = !hermes_model::shown_pictures(&window.history).is_empty();
        // A request that is still too long after one compaction may be so for its pictures.
        let may_shrink = overflows < if has_pictures { 1 } else { MAX_OVERFLOWS };
        // Pictures that came before the last step have passed the filter once.
        let suspects_results = !has_pictures || matches!(window.history.last(), Some(Message::Tool { .. }));
        match (&outcome, limit_of(&window)) {
            (TurnOutcome::Answer(_), _) => {
                host.save_retry().await?;
                return Ok(outcome);
            }
            (TurnOutcome::NeedsCompaction, Some(limit)) => {
                host.save_retry().await?;
                window = Box::pin(compact(turn, window, limit, Reason::Threshold)).await?;
            }
            (TurnOutcome::Failed(error), Some(limit)) if error.kind == Failure::TooLong && may_shrink => {
                warn!("going on with less: {error}");
                let size = window.tokens();
                let named_limit = error
                    .context_length
                    .and_then(|length| settings.history_limit(length, prompt_tokens(&window.prompt)));
                let limit = settings.history_limit_of(named_limit.unwrap_or(limit).tokens.min(size / 2));
                // If the request never fits, all of this is withdrawn with the turn.
                host.save_retry().await?;
                window = Box::pin(compact(turn, window, limit, Reason::Overflow)).await?;
                overflows += 1;
                if window.tokens() >= size && !has_pictures {
                    return Ok(outcome);
                }
            }
            (TurnOutcome::Failed(error), _)
                if error.kind == Failure::Filtered
                    && suspects_results
                    && withholdings < MAX_WITHHOLDINGS
                    && let Some(live) = host.without_results().await? =>
            {
                warn!("trying without tool results: {error}");
                window.history = host.retry_with(live, error);
                withholdings += 1;
            }
            (TurnOutcome::Failed(error), limit) => {
                match Box::pin(host.next_try(error, &window, limit.is_some())).await? {
                    Some(live) => window.history = host.retry_with(live, error),
                    None => return Ok(outcome),
                }
            }
            _ => return Ok(outcome),
        }
        max_tokens = limit_of(&window).map_or(u64::MAX, |limit| limit.next_threshold(&window.history));
        // Steps that are now in the summary still count.
        max_steps = max_steps.saturating_sub(steps.saturating_sub(steps_in(&window.history)));
    }
}

impl TurnHost<'_> {
    /// What to send after this error, if anything is left to try. What loses least comes first.
    async fn next_try(&self, error: &ModelError, window: &Window, may_compact: bool) -> Result<Option<LiveHistory>> {
        let turn = self.turn;
        let Some(started) = turn.entry.started.clone() else { return Ok(None) };
        let is_unexplained = error.is_unexplained && error.kind == Failure::Other;
        let has_pictures = !hermes_model::shown_pictures(&window.history).is_empty();

        if has_pictures && image_fallback::may_be_at_fault(error.kind) && !self.retry.lock().has_left_out_pictures {
            warn!("trying without pictures: {error}");
            self.retry.lock().has_left_out_pictures = true;
            let mut live = self.history_to_retry().await?;
            live.replace_pictures(image_fallback::describe_all(turn, &window.history).await);
            return Ok(Some(live));
        }
        if is_unexplained && may_compact && !self.retry.lock().has_shortened {
            self.retry.lock().has_shortened = true;
            let live = self.history_to_retry().await?;
            let size = hermes_agent::tokens(&live.clone().into_history());
            if error.may_be_overflow(size) {
                let limit = turn.agent.compaction.history_limit_of(size / 2);
                let shorter = compaction::shrink(turn, window, live, limit, Reason::Overflow).await;
                if hermes_agent::tokens(&shorter.clone().into_history()) < size {
                    warn!("trying with less: {error}");
                    return Ok(Some(shorter));
                }
            }
        }
        // One refused message is most likely at fault itself. Two in a row point to what came before them.
        if (is_unexplained || error.kind == Failure::Filtered) && !self.retry.lock().has_left_out_earlier_turns {
            let user_message_id = started.user_message_id;
            if turn.step(move |_, db| db.follows_withdrawn_turn(&started)).await? {
                let mut live = turn.step(|turn, db| db.live_history(&turn.session.id)).await?;
                if live.leave_out_turns_before(user_message_id) {
                    warn!("trying without the earlier turns: {error}");
                    self.retry.lock().has_left_out_earlier_turns = true;
                    return Ok(Some(live));
                }
            }
        }
        Ok(None)
    }

    /// Nothing if no result is left to withhold.
    async fn without_results(&self) -> Result<Option<LiveHistory>> {
        let mut live = self.history_to_retry().await?;
        Ok(if live.withhold_results() { Some(live) } else { None })
    }

    /// What the next try starts from.
    async fn history_to_retry(&self) -> Result<LiveHistory> {
        let tried = {
            let retry = self.retry.lock();
            if retry.is_guess { None } else { retry.compaction.clone() }
        };
        match tried {
            Some(tried) => self.turn.step(move |turn, db| db.live_history_under(&turn.session.id, tried)).await,
            None => self.turn.step(|turn, db| db.live_history(&turn.session.id)).await,
        }
    }

    fn retry_with(&self, live: LiveHistory, error: &ModelError) -> Vec<Message> {
        let mut retry = self.retry.lock();
        retry.compaction = Some(live.compaction.clone());
        retry.is_guess = error.is_unexplained;
        live.into_history()
    }

    /// Stores what was tried, so that later requests leave out the same.
    async fn save_retry(&self) -> Result<()> {
        let retry = std::mem::take(&mut *self.retry.lock());
        let Some(compaction) = retry.compaction else { return Ok(()) };
        let user_message_id = self.turn.entry.started.as_ref().map(|started| started.user_message_id);
        let lacks_earlier_turns = retry.has_left_out_earlier_turns && user_message_id == Some(compaction.left_out_at);
        self.turn.step(move |turn, db| db.save_compaction(&turn.session.id, &compaction)).await?;
        if lacks_earlier_turns {
            self.turn.remark("earlier-turns-left-out");
        }
        Ok(())
    }
}

impl Host for TurnHost<'_> {
    async fn record(&self, reply: &Reply) -> Result<()> {
        self.save_retry().await?;
        Box::pin(interim::record(self.turn, reply)).await
    }

    async fn call(&self, call: &ToolCall) -> Result<ToolOutput> {
        tool_call::run_and_store(self.turn, call).await
    }

    async fn new_user_messages(&self) -> Result<Vec<Message>> {
        let turn = self.turn;
        loop {
            let take = |turn: &Turn, db: &Db| added_messages::take_steering(db, &turn.entry, &turn.session);
            if let Some(messages) = turn.step(take).await? {
                turn.has_withdrawn_approval.store(false, Ordering::Relaxed);
                return Ok(messages);
            }
            let shared = turn.clone();
            let is_ready = move |db: &Db| Ok(added_messages::is_steering_ready(db, &shared.entry)?.then_some(()));
            turn.runtime.store.until(Topic::Progress, is_ready).await?;
        }
    }

    fn show(&self, delta: Delta<'_>) {
        let turn = self.turn;
        match delta {
            Delta::Text(text) => {
                turn.draft.iter().for_each(|draft| draft.add_text(text));
                turn.live.iter().for_each(|live| live.add_text(text));
                turn.emit(|| TurnEvent::Text(text.into()));
            }
            Delta::Restart => {
                turn.draft.iter().for_each(|draft| draft.clear_text());
                turn.live.iter().for_each(|live| live.clear_text());
                turn.emit(|| TurnEvent::Restart);
            }
            Delta::Wasted { .. } => {}
            Delta::ToolsUnsupported => turn.remark("no-tools"),
            Delta::FellBack { model, cause } => {
                let agent = turn.agent.clone();
                let bot = turn.caller.person.bot.clone();
                let model = model.to_owned();
                // This is written before the turn's own end, which may report the same failure.
                turn.runtime
                    .store
                    .write_deferred(move |db| owner_alerts::report_fallback(&agent, db, &bot, &model, cause));
            }
        }
    }
}
