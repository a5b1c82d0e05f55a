//! Finds or starts the session that a turn goes to.
//!
//! Invariant: nobody goes on with a session that was held with rights which they have lost.

use std::sync::Arc;

use anyhow::Result;
use hermes_access::privacy;
use hermes_base::{clock, notice};
use hermes_store::{Db, Session};
use hermes_types::{Caller, Preferences, Prompt, Role, SessionKey, ToolSpec};
use jiff::SignedDuration;

use crate::{agent_settings::AgentSettings, inbox::enqueue::notify_aside, turn::subject::Subject};

/// After this long without a turn providers have dropped their cache, so a fresh prompt costs nothing.
const PROMPT_CACHE_TIME: SignedDuration = SignedDuration::from_hours(1);

/// The current session if it still fits the caller's rights, and otherwise a new one. Each run of a job has its own.
pub(crate) fn session_for(
    agent: &AgentSettings,
    db: &Db,
    session_key: &SessionKey,
    subject: &Subject,
    caller: &Caller,
) -> Result<Session> {
    let tools = agent.toolbox.offered(caller);
    let is_usable = |session: &Session| !caller.is_job() && !has_lost_rights(session, caller.role, &tools);
    let mut preferences = Preferences::default();
    match db.current_session(session_key)?.filter(is_usable) {
        Some(session) if !agent.expiry.has_expired(&session) => return refreshed(agent, db, session, caller, tools),
        Some(expired) => {
            // The choice of a model carries over, since nobody has asked for another one to see what is said here.
            preferences = expired.preferences;
            if let Some(incoming) = subject.incoming()
                && agent.expiry.notifies
                && !incoming.is_bot
            {
                let slash = agent.slash(&incoming.chat.bot);
                notify_aside(agent, db, incoming, notice!(incoming.language, "session-reset", slash = slash))?;
            }
        }
        None => {}
    }
    if let Subject::Job(run) = subject {
        preferences = privacy::preferences_of_job(&agent.models, &agent.home_chats, &run.job);
    }
    let source = subject.incoming().map_or("cron", |incoming| incoming.chat.bot.platform());
    let session = db.start_session(session_key, source, caller, unbuilt_prompt(tools))?;
    if session.preferences != preferences {
        db.save_preferences(&session.id, &preferences)?;
    }
    Ok(Session { preferences, ..session })
}

/// Brings a session that goes on up to date with the caller's role and tools, and has its prompt rebuilt if that is
/// due.
fn refreshed(
    agent: &AgentSettings,
    db: &Db,
    session: Session,
    caller: &Caller,
    tools: Arc<[ToolSpec]>,
) -> Result<Session> {
    // A member who has become an owner goes on with their conversation.
    if session.role != caller.role
        && let Some(scope) = &caller.scope
    {
        db.move_session(&session.id, scope)?;
    }
    let is_cached = clock::is_within(PROMPT_CACHE_TIME, session.active_at);
    let holds_erased_notes = match agent.memories.of(caller) {
        Some(memory) => db.was_memory_edited_since(&memory.scope, session.prompt.built_at)?,
        None => false,
    };
    if is_cached && session.role == caller.role && session.prompt.tools == tools && !holds_erased_notes {
        return Ok(session);
    }
    let session = Session { role: caller.role, prompt: unbuilt_prompt(tools), ..session };
    db.save_prompt(&session)?;
    Ok(session)
}

/// Stands in for a session's prompt until its next turn builds one, which takes reading files.
pub(crate) fn unbuilt_prompt(tools: Arc<[ToolSpec]>) -> Prompt {
    Prompt { tools, ..Prompt::default() }
}

/// Whether the session's history may hold what was read with rights that a member no longer has.
pub(crate) fn has_lost_rights(session: &Session, role: Role, tools: &[ToolSpec]) -> bool {
    role == Role::Member && (session.role == Role::Owner || hermes_tools::has_lost_tools(&session.prompt.tools, tools))
}
