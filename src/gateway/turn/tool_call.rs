//! One tool call of a turn: authorised, recorded, run, and its result stored.
//!
//! Invariant: a call is recorded as begun before it runs. One that had begun before a crash is run again only if it
//! is read-only. The calls that a tool itself makes go the same way, except into history, and none of them outlives it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result};
use async_trait::async_trait;
use futures_util::future::try_join_all;
use hermes_base::{clock, literal, notice};
use hermes_model::{Complete, ModelRole};
use hermes_store::{Answer, CallOutcome, CallRecord, Db, Delivery, Handler};
use hermes_tools::{
    ApprovalRequest, Context, FollowUp, HistoryRequest, PERSON_HAS_WRITTEN, Permissions, SubagentReport, TurnHandle,
    authorize, has_untrusted_input,
};
use hermes_types::{
    IncomingMessage, OutgoingMessage, Payer, Purpose, Role, ToolCall, ToolCatalog, ToolFailure, ToolOutput,
};

use crate::{
    agent_settings::AgentSettings,
    bot::{bots::Bots, groups::learn_groups},
    conversation::events::TurnEvent,
    inbox::{chat_history::ChatHistory, enqueue::notify},
    one_shot,
    runtime::{Runtime, Serves},
    turn::{ask, follow_up, state::Turn, subagent::Subagent},
    usage::meter::Meter,
};

/// A turn, as one of its calls may use it.
struct CallHandle<'a> {
    turn: &'a Arc<Turn>,
    /// The settings that were in force when the call began.
    agent: &'a Arc<AgentSettings>,
    call: &'a str,
    nested_calls: AtomicU32,
}

/// Gives the result as it is stored. A failure of the tool is a result like any other.
pub(crate) async fn run_and_store(turn: &Arc<Turn>, call: &ToolCall) -> Result<ToolOutput> {
    let call = Box::pin(turn.latest_agent().toolbox.resolve(call, &turn.caller)).await;
    let (output, was_interrupted) = authorize_and_run(turn, &call).await?;
    let ToolCall { id, name, .. } = call;
    let store = move |turn: &Turn, db: &Db| {
        if was_interrupted && let Some(incoming) = turn.subject.incoming() {
            notify(db, incoming, notice!(incoming.language, "call-interrupted", tool = literal(name)))?;
        }
        close(turn, db, &id, outcome_of(&output))?;
        turn.append(db, &output.clone().into_message(id))?;
        Ok(output)
    };
    turn.step(store).await
}

/// Gives the output with secrets hidden, and whether a restart came between the call's start and its end.
async fn authorize_and_run(turn: &Arc<Turn>, call: &ToolCall) -> Result<(ToolOutput, bool)> {
    let id = call.id.clone();
    let read = move |turn: &Turn, db: &Db| Ok((db.is_call_running(turn.entry.id, &id)?, permissions(turn, db)?));
    let (had_begun, permissions) = turn.step(read).await?;
    let agent = &turn.latest_agent();
    turn.emit(|| TurnEvent::ToolCalled(call.clone()));
    let was_interrupted = had_begun && !agent.toolbox.is_read_only(call);
    let (output, took) = if was_interrupted {
        let unknown = "a restart interrupted this call, and its outcome is unknown. Check before repeating it";
        (ToolOutput::failed(ToolFailure::OutcomeUnknown, unknown), Duration::ZERO)
    } else if turn.has_withdrawn_approval.load(Ordering::Relaxed) {
        (ToolOutput::failed(ToolFailure::Refused, PERSON_HAS_WRITTEN), Duration::ZERO)
    } else {
        let handle = CallHandle { turn, agent, call: &call.id, nested_calls: AtomicU32::new(0) };
        let cx = Context { caller: &turn.caller, session: &turn.session.id, turn: &handle, is_review: false };
        let authorization = authorize(&agent.toolbox, call, &permissions, &cx).await;
        let record = CallRecord {
            started_at: clock::now(),
            session: turn.session.id.to_string(),
            tool: call.name.clone(),
            subject: authorization.subject,
            asked_by: turn.caller.person.clone(),
            decided_by: authorization.decided_by,
            outcome: None,
        };
        let id = call.id.clone();
        // Rights are looked up again here, since an approval may have taken long.
        let begin = move |turn: &Turn, db: &Db| {
            if !had_begun {
                db.start_call(turn.entry.id, &id, &record)?;
            }
            Ok(turn.latest_agent().access.role_of(db, &turn.caller)? >= Some(turn.caller.role))
        };
        let has_rights = turn.step(begin).await?;
        let began = Instant::now();
        let output = match authorization.action {
            Err(reason) => ToolOutput::failed(ToolFailure::Refused, reason),
            Ok(_) if !has_rights => {
                ToolOutput::failed(ToolFailure::Refused, "not run: whoever asked has lost the right to")
            }
            Ok(action) => {
                turn.draft.iter().for_each(|draft| draft.show_call(call));
                turn.emit(|| TurnEvent::ToolStarted(call.clone()));
                action.run(&cx).await
            }
        };
        (output, began.elapsed())
    };
    let output = output.redacted();
    turn.emit(|| TurnEvent::tool_ended(call, took, &output));
    Ok((output, was_interrupted))
}

impl CallHandle<'_> {
    /// The message whose chat can be asked a question. There is none for a job, or when nobody attends the turn.
    fn attended_message(&self) -> Option<&IncomingMessage> {
        self.turn.subject.incoming().filter(|incoming| !incoming.options.is_unattended)
    }
}

#[async_trait]
impl TurnHandle for CallHandle<'_> {
    async fn approve(&self, request: ApprovalRequest) -> Result<Option<Answer>> {
        let Some(incoming) = self.attended_message() else { return Ok(None) };
        let answer = ask::for_approval(self.turn, self.call, incoming.clone(), request).await?;
        self.turn.has_withdrawn_approval.fetch_or(matches!(answer, Answer::Withdrawn { .. }), Ordering::Relaxed);
        Ok(Some(answer))
    }

    async fn clarify(&self, question: String, choices: Vec<String>, timeout: Duration) -> Result<Option<Answer>> {
        let Some(incoming) = self.attended_message() else { return Ok(None) };
        ask::for_clarification(self.turn, self.call, incoming.clone(), question, choices, timeout).await.map(Some)
    }

    /// The call goes on record as `<this call's id>/<n>`, whatever its own id.
    async fn call(&self, call: &ToolCall) -> Result<ToolOutput> {
        let id = format!("{}/{}", self.call, self.nested_calls.fetch_add(1, Ordering::Relaxed) + 1);
        let call = self.turn.latest_agent().toolbox.resolve(call, &self.turn.caller).await;
        let (output, _) = authorize_and_run(self.turn, &ToolCall { id: id.clone(), ..call }).await?;
        let outcome = outcome_of(&output);
        self.turn.step(move |turn, db| close(turn, db, &id, outcome)).await?;
        Ok(output)
    }

    fn keep_output(&self, printed: String) {
        self.turn.stopped_outputs.lock().push((self.call.into(), printed));
    }

    fn follow_up(&self) -> Option<FollowUp> {
        follow_up::after(self.turn)
    }

    fn connections(&self) -> Vec<String> {
        let Runtime { serves: Serves::Platforms(_), bots, .. } = &*self.turn.runtime else { return Vec::new() };
        bots.statuses().iter().map(|status| serde_json::json!(status).to_string()).collect()
    }

    async fn delegate(&self, tasks: Vec<String>) -> Result<Vec<SubagentReport>> {
        let subagent = Subagent::new(self.turn, self).await?;
        try_join_all(tasks.into_iter().map(|task| subagent.work(task))).await
    }

    async fn deliver(&self, messages: Vec<OutgoingMessage>) -> Result<Vec<Delivery>> {
        let Runtime { store, handler, .. } = &*self.turn.runtime;
        let sending = one_shot::send(store, messages);
        match handler {
            Handler::Gateway => sending.await,
            Handler::Terminal(_) => {
                one_shot::serve_during(self.agent.config.platforms, store, Serves::Outbox, sending).await
            }
        }
    }

    async fn read_chat(&self, request: HistoryRequest) -> Result<String> {
        let Turn { runtime, caller, session, subject, bot, .. } = &**self.turn;
        let incoming = subject.incoming().context("a job is in no chat")?;
        let bot = bot.as_ref().context("this chat's platform is not set up")?;
        let (store, agent) = (&runtime.store, self.agent);
        ChatHistory { store, agent, bot, caller, session: &session.id, incoming }.read(request).await
    }

    async fn learn_groups(&self) {
        let Runtime { store, handler, bots, .. } = &*self.turn.runtime;
        match handler {
            // A member can name no chat but their own.
            _ if self.turn.caller.role == Role::Member => {}
            Handler::Gateway => learn_groups(store, bots).await,
            Handler::Terminal(_) => learn_groups(store, &Bots::open(&self.agent.config)).await,
        }
    }

    async fn model(&self, role: ModelRole, purpose: Purpose) -> Result<Box<dyn Complete>> {
        let Turn { runtime, caller, session, .. } = &**self.turn;
        let id = session.id.clone();
        let preferences = runtime.store.read(move |db| db.session(&id)).await?.preferences;
        let model = self.agent.models.for_role(role, caller.origin.as_ref(), &preferences);
        let payer = Payer::of(caller, Some(&session.id), None);
        Ok(Box::new(Meter::new(&runtime.store, self.agent, model, payer, purpose)))
    }
}

/// What the audit trail records of an output.
pub(crate) fn outcome_of(output: &ToolOutput) -> CallOutcome {
    match output.failure {
        None => CallOutcome::Done,
        Some(ToolFailure::Refused) => CallOutcome::Refused,
        Some(ToolFailure::OutcomeUnknown) => CallOutcome::Unknown,
        Some(ToolFailure::Error | ToolFailure::CommandFailed) => CallOutcome::Failed,
    }
}

fn close(turn: &Turn, db: &Db, call: &str, outcome: CallOutcome) -> Result<()> {
    db.finish_calls(turn.entry.id, Some(call), outcome)?;
    db.cut_off_nested_calls(turn.entry.id, call)?;
    db.remove_questions(turn.entry.id, call)
}

fn permissions(turn: &Turn, db: &Db) -> Result<Permissions> {
    Ok(Permissions {
        session_approvals: db.session_approvals(&turn.session.session_key)?,
        has_untrusted_input: has_untrusted_input(&turn.agent.memories, db, &turn.caller, &turn.session.id)?,
        has_weak_identity: turn.latest_agent().access.has_weak_identity(&turn.caller.person.bot),
        interrupted: db.interrupted_calls(turn.entry.id)?,
    })
}
