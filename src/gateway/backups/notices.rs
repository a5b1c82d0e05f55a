//! Records how a backup went, and tells whoever asked for it. An owner is told of failures, at most once a day.
//!
//! Invariant: paths and causes are shown only in an owner's direct chat.

use anyhow::Result;
use hermes_adapter::text;
use hermes_base::{Language, clock, explain, literal, notice, secrets};
use hermes_store::{BackupFailure, BackupState, Db, SavedBackup};
use hermes_types::{BotId, ChatRef, OutgoingMessage};
use jiff::SignedDuration;

use crate::{agent_settings::AgentSettings, owner_chat};

/// It is less than a day, so that each failure of a daily backup is told.
const BETWEEN_REPORTS: SignedDuration = SignedDuration::from_hours(20);

pub(crate) fn failure_of(error: &anyhow::Error) -> BackupFailure {
    let cause = |language| text::preview(&secrets::redact(&explain(error, language)), 500);
    BackupFailure {
        at: clock::now(),
        english_cause: cause(Language::English),
        chinese_cause: cause(Language::Chinese),
        owner_told_at: None,
    }
}

pub(crate) fn report_saved(agent: &AgentSettings, db: &Db, state: &mut BackupState, saved: SavedBackup) -> Result<()> {
    let was_failing = state.failure.take().is_some_and(|failure| failure.owner_told_at.is_some());
    if let Some((chat, language)) = state.request.take() {
        send(db, chat, saved_text(agent, &saved, language), language)?;
    } else if was_failing && let Some((chat, language)) = find_owner(agent, db)?.or_else(|| home_chat(agent)) {
        send(db, chat, notice!(language, "backup-recovered"), language)?;
    }
    state.last_saved = Some(saved);
    Ok(())
}

pub(crate) fn report_failure(
    agent: &AgentSettings,
    db: &Db,
    state: &mut BackupState,
    mut failure: BackupFailure,
) -> Result<()> {
    failure.owner_told_at = state.failure.as_ref().and_then(|earlier| earlier.owner_told_at);
    let request = state.request.take();
    let is_due = failure.owner_told_at.is_none_or(|told_at| !clock::is_within(BETWEEN_REPORTS, told_at));
    if request.is_some() || is_due {
        if let Some((chat, language)) = request.or(find_owner(agent, db)?) {
            let text = failure_text(agent, &failure, &chat.bot, language);
            send(db, chat, text, language)?;
            failure.owner_told_at = Some(clock::now());
        } else if let Some((chat, language)) = home_chat(agent) {
            let text = notice!(language, "backup-failed-briefly", slash = agent.slash(&chat.bot));
            send(db, chat, text, language)?;
            failure.owner_told_at = Some(clock::now());
        }
    }
    state.failure = Some(failure);
    Ok(())
}

pub(crate) fn saved_text(agent: &AgentSettings, saved: &SavedBackup, language: Language) -> String {
    let time = clock::minute(saved.at, &agent.config.zone);
    notice!(language, "backup-saved", time = time, file = literal(saved.file.display()), size = saved.mebibytes())
}

pub(crate) fn failure_text(agent: &AgentSettings, failure: &BackupFailure, bot: &BotId, language: Language) -> String {
    let time = clock::minute(failure.at, &agent.config.zone);
    notice!(language, "backup-failed", time = time, cause = literal(failure.cause(language)), slash = agent.slash(bot))
}

/// No bot is preferred, as a backup belongs to none.
fn find_owner(agent: &AgentSettings, db: &Db) -> Result<Option<(ChatRef, Language)>> {
    owner_chat::find(agent, db, &BotId::terminal())
}

fn home_chat(agent: &AgentSettings) -> Option<(ChatRef, Language)> {
    agent.home_chats.all().pop().map(|chat| (chat, agent.language(None)))
}

fn send(db: &Db, chat: ChatRef, text: String, language: Language) -> Result<()> {
    db.enqueue_outgoing(OutgoingMessage::new(chat, text, language)).map(drop)
}
