//! Runs a command: as it is accepted, or as a row of the inbox if it waits behind an earlier command or has effects.
//!
//! Invariant: effects, such as writing a file, run off the store's thread and at most once. They are marked as begun
//! on disk first, and if the process dies meanwhile, their sender is told so. A session's next turn waits for them.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use hermes_base::{explain, literal, notice};
use hermes_store::{Db, InboxEntry, TraceOutcome, Work};
use hermes_types::{IncomingMessage, Role, SessionKey};
use tokio::task::spawn_blocking;

use crate::{
    agent_settings::AgentSettings,
    commands::{
        context::Context,
        invocation::Invocation,
        table::{self, Command},
    },
    inbox::enqueue::notify,
    runtime::Runtime,
};

/// The owners' commands that need no proof of who sent them, since they allow nothing and reveal no secret.
/// `/model` itself refuses what goes beyond that.
const HARMLESS_IF_FORGED: [&str; 6] = ["deny", "refuse", "members", "model", "busy", "sethome"];

/// Commands need most of the runtime. Whoever holds this can run them, and reaches nothing else of it.
#[derive(Clone)]
pub(crate) struct Commands(Arc<Runtime>);

/// A queued command that its sender may run.
struct Allowed {
    command: &'static Command,
    role: Role,
    invocation: Invocation,
}

impl Commands {
    pub(crate) fn new(runtime: &Arc<Runtime>) -> Self {
        Self(runtime.clone())
    }

    pub(crate) fn may_run(
        agent: &AgentSettings,
        incoming: &IncomingMessage,
        role: Role,
        invocation: &Invocation,
    ) -> bool {
        find_allowed(agent, incoming, role, invocation).is_ok()
    }

    /// Runs a command that has just come, or queues it behind an earlier one.
    pub(crate) fn accept(
        &self,
        agent: &Arc<AgentSettings>,
        db: &Db,
        incoming: &IncomingMessage,
        role: Role,
        session_key: SessionKey,
        invocation: &Invocation,
    ) -> Result<()> {
        db.set_message_outcome(incoming, TraceOutcome::Command, Some(&invocation.name))?;
        let cx = Context::new(&self.0, agent, db, incoming, role, session_key, &invocation.arguments);
        let answer = match find_allowed(agent, incoming, role, invocation) {
            Ok(command) if command.is_about_session && has_earlier_command(db, &cx.session_key)? => {
                return cx.enqueue(incoming.clone(), Work::Command);
            }
            Ok(command) => (command.run)(&cx)?,
            Err(reason) => Some(reason),
        };
        answer.map_or(Ok(()), |answer| notify(db, incoming, answer))
    }

    /// Runs a command that has reached the head of its session's queue.
    pub(crate) fn run_queued(
        &self,
        agent: &Arc<AgentSettings>,
        db: &Db,
        session_key: &SessionKey,
        incoming: &IncomingMessage,
    ) -> Result<()> {
        let Some(Allowed { command, role, invocation }) = check_again(agent, db, incoming)? else { return Ok(()) };
        let mut cx = Context::new(&self.0, agent, db, incoming, role, session_key.clone(), &invocation.arguments);
        cx.is_next = true;
        (command.run)(&cx)?.map_or(Ok(()), |answer| notify(db, incoming, answer))
    }

    /// Runs the effects at the head of their queue, and answers.
    pub(crate) async fn run_effects(self, entry: InboxEntry) -> Result<()> {
        let store = self.0.store.clone();
        let agent = self.0.agent.latest();
        let incoming = entry.incoming().context("it is no command")?.clone();
        let session_key = entry.session_key.without_effects();
        let id = entry.id;
        let shared = agent.clone();
        let message = incoming.clone();
        let Some(allowed) = store.write(move |db| begin_effects(&shared, db, &entry, &message)).await? else {
            return Ok(());
        };

        let message = incoming.clone();
        let work = move || {
            let effects = allowed.command.effects.context("this command has no effects")?;
            effects(&Context::new(
                &self.0,
                &agent,
                (),
                &message,
                allowed.role,
                session_key,
                &allowed.invocation.arguments,
            ))
        };
        let outcome = spawn_blocking(work).await.context("an internal error").flatten();
        let answer = outcome.unwrap_or_else(|error| {
            Some(notice!(incoming.language, "command-failed", cause = literal(explain(&error, incoming.language))))
        });
        let finish = move |db: &Db| {
            db.finish_entry(id)?;
            answer.map_or(Ok(()), |answer| notify(db, &incoming, answer))
        };
        store.write_with_retry(finish).await
    }
}

/// Like [`Db::has_unfinished_change`], but `/new` counts too.
fn has_earlier_command(db: &Db, session_key: &SessionKey) -> Result<bool> {
    let is_reset = |entry: &InboxEntry| matches!(entry.work, Work::Reset(_));
    Ok(db.has_unfinished_change(session_key)? || db.queued_entries(session_key)?.iter().any(is_reset))
}

/// Nothing if the effects are not to run. The entry is then finished.
fn begin_effects(
    agent: &AgentSettings,
    db: &Db,
    entry: &InboxEntry,
    incoming: &IncomingMessage,
) -> Result<Option<Allowed>> {
    if !db.is_in_inbox(entry.id)? {
        return Ok(None);
    }
    if entry.attempts > 0 {
        let command = literal(incoming.text.split_whitespace().next().unwrap_or_default());
        notify(db, incoming, notice!(incoming.language, "command-interrupted", command = command))?;
    } else if let Some(allowed) = check_again(agent, db, incoming)? {
        db.set_attempts(entry.id, 1)?;
        return Ok(Some(allowed));
    }
    db.finish_entry(entry.id)?;
    Ok(None)
}

/// Rights can have changed while the command waited.
fn check_again(agent: &AgentSettings, db: &Db, incoming: &IncomingMessage) -> Result<Option<Allowed>> {
    let Some(role) = agent.access.role_in(db, Some(&incoming.chat), &incoming.sender, &[])? else { return Ok(None) };
    let Some(invocation) = Invocation::parse(&incoming.text, true) else { return Ok(None) };
    match find_allowed(agent, incoming, role, &invocation) {
        Ok(command) => Ok(Some(Allowed { command, role, invocation })),
        Err(reason) => {
            notify(db, incoming, reason)?;
            Ok(None)
        }
    }
}

/// The command, or else the notice that says why it is not run.
fn find_allowed(
    agent: &AgentSettings,
    incoming: &IncomingMessage,
    role: Role,
    invocation: &Invocation,
) -> Result<&'static Command, String> {
    let language = incoming.language;
    let bot = &incoming.chat.bot;
    let slash = agent.slash(bot);
    let typed = literal(format!("{slash}{}", invocation.name));
    match table::find(&invocation.name) {
        None => Err(notice!(language, "unknown-command", command = typed, slash = slash)),
        Some(command) if role >= command.role && agent.access.has_weak_identity(bot) && needs_proof(command) => {
            let variable = agent.allow_approvals_variable(bot);
            Err(notice!(language, "weak-identity-command", command = typed, variable = variable))
        }
        Some(command) if role < command.role && agent.access.is_unclaimed() && !agent.access.has_weak_identity(bot) => {
            Err(notice!(language, "no-owner-yet", command = typed, slash = slash))
        }
        Some(command) if role < command.role => {
            Err(notice!(language, "owners-only", command = typed, slash = slash, person = incoming.sender.to_string()))
        }
        Some(command) => Ok(command),
    }
}

fn needs_proof(command: &Command) -> bool {
    command.name == "claim" || (command.role == Role::Owner && !HARMLESS_IF_FORGED.contains(&command.name))
}
