//! `/title`, `/sessions`, `/resume`, `/branch`, `/undo`, `/retry` and `/compress`.
//!
//! A person's sessions are those that they had in this place with no more rights than they have now. All terminals
//! count as one place.

use anyhow::Result;
use hermes_adapter::text;
use hermes_base::{clock, literal, notice};
use hermes_store::{Session, SessionSummary, UndoneTurn, Work};
use hermes_types::{Downloaded, IncomingMessage, Message};

use crate::commands::context::Context;

const MAX_LISTED: usize = 10;
const QUOTED_CHARS: usize = 60;
const MAX_NUMBER_IN_TITLE: u32 = 99;

pub(crate) fn title(cx: &Context<'_>) -> Result<Option<String>> {
    let current = cx.current()?;
    if cx.arguments.is_empty() {
        let named = current.map(|session| cx.own_sessions(Some(&session.id.0))).transpose()?.unwrap_or_default();
        return Ok(Some(match named.first().and_then(|session| session.title.as_ref()) {
            Some(title) => notice!(cx.language, "title-is", title = literal(title)),
            None => notice!(cx.language, "title-none", slash = cx.slash()),
        }));
    }
    let title = cx.db.set_title(&cx.current_or_new()?.id, cx.arguments)?;
    Ok(Some(notice!(cx.language, "title-is", title = literal(title))))
}

pub(crate) fn list(cx: &Context<'_>) -> Result<Option<String>> {
    let own = cx.own_sessions(None)?;
    let current = cx.current()?.map(|session| session.id);
    if own.is_empty() {
        return Ok(Some(notice!(cx.language, "sessions-none")));
    }
    let line = |(number, session): (usize, &SessionSummary)| {
        let id = if current.as_ref() == Some(&session.id) { "sessions-current" } else { "sessions-past" };
        let time = clock::minute(session.active_at, &cx.agent.config.zone);
        let about = notice!(cx.language, id, label = label(session), time = time, messages = session.message_count);
        format!("\n{number}. {about}")
    };
    let lines: String = (1..).zip(&own).map(line).collect();
    Ok(Some(format!("{}\n{lines}", notice!(cx.language, "sessions-intro", slash = cx.slash()))))
}

pub(crate) fn resume(cx: &Context<'_>) -> Result<Option<String>> {
    if cx.arguments.is_empty() {
        return list(cx);
    }
    let mut found = cx.own_sessions(Some(cx.arguments))?.into_iter().next();
    if found.is_none()
        && let Some(number) = cx.number()
    {
        found = cx.own_sessions(None)?.into_iter().nth(number - 1);
    }
    let Some(found) = found else { return Ok(Some(notice!(cx.language, "resume-unknown", slash = cx.slash()))) };
    let session = cx.db.session(&found.id)?;
    if cx.is_busy()? {
        return Ok(Some(cx.busy()));
    }
    if !cx.may_continue(&session) {
        return Ok(Some(notice!(cx.language, "resume-lost-rights")));
    }
    if session.session_key != cx.session_key
        && cx.db.current_session(&session.session_key)?.is_some_and(|theirs| theirs.id == session.id)
    {
        if cx.agent.config.home.is_terminal_open(session.session_key.terminal_chat().as_str())? {
            return Ok(Some(notice!(cx.language, "resume-elsewhere")));
        }
        cx.db.queued_entries(&session.session_key)?.iter().try_for_each(|entry| cx.db.cancel_entry(entry))?;
        cx.db.end_session(&session.session_key)?;
    }
    cx.db.end_session(&cx.session_key)?;
    cx.db.resume_session(&Session { session_key: cx.session_key.clone(), ..session })?;
    Ok(Some(notice!(cx.language, "resumed", label = label(&found))))
}

/// Goes on in a copy of the conversation. The original stays as it is, and its approvals end.
pub(crate) fn branch(cx: &Context<'_>) -> Result<Option<String>> {
    if cx.is_busy()? {
        return Ok(Some(cx.busy()));
    }
    let named = cx.current()?.map(|session| cx.own_sessions(Some(&session.id.0))).transpose()?.unwrap_or_default();
    let Some(original) = named.first().filter(|session| session.message_count > 0) else {
        return Ok(Some(notice!(cx.language, "nothing-to-branch")));
    };
    let title = if cx.arguments.is_empty() { cx.next_title(original.label())? } else { cx.arguments.into() };
    cx.db.end_session(&cx.session_key)?;
    let copy = cx.current_or_new()?;
    cx.db.copy_history(&original.id, &copy.id, None)?;
    cx.db.save_preferences(&copy.id, &cx.db.session(&original.id)?.preferences)?;
    let title = literal(cx.db.set_title(&copy.id, &title)?);
    Ok(Some(notice!(cx.language, "branched", title = title, id = original.id.to_string(), slash = cx.slash())))
}

pub(crate) fn undo(cx: &Context<'_>) -> Result<Option<String>> {
    let Some(turns) = (if cx.arguments.is_empty() { Some(1) } else { cx.number() }) else {
        return Ok(Some(notice!(cx.language, "undo-usage", slash = cx.slash())));
    };
    if cx.is_busy()? {
        return Ok(Some(cx.busy()));
    }
    let undone = cx.undo_turns(turns)?;
    Ok(Some(match undone.first() {
        Some(first) => {
            notice!(
                cx.language,
                "undone",
                turns = undone.len(),
                text = literal(text::preview(&first.words, QUOTED_CHARS))
            )
        }
        None => notice!(cx.language, "nothing-to-undo"),
    }))
}

pub(crate) fn retry(cx: &Context<'_>) -> Result<Option<String>> {
    if cx.is_busy()? {
        return Ok(Some(cx.busy()));
    }
    let Some(UndoneTurn { words, message: Message::User { text, pictures } }) = cx.undo_turns(1)?.pop() else {
        return Ok(Some(notice!(cx.language, "nothing-to-retry")));
    };
    // The words have a line for each file, and the session is marked already if the quotations are untrusted.
    let downloaded =
        Downloaded { context: hermes_agent::quotations_in(&text, &words), pictures, ..Downloaded::default() };
    cx.enqueue(IncomingMessage { text: words, downloaded: downloaded.into(), ..cx.incoming.clone() }, Work::Message)?;
    Ok(None)
}

pub(crate) fn compress(cx: &Context<'_>) -> Result<Option<String>> {
    cx.enqueue(cx.incoming.clone(), Work::Compress)?;
    Ok(None)
}

fn label(session: &SessionSummary) -> String {
    literal(session.label())
}

impl Context<'_> {
    fn own_sessions(&self, name: Option<&str>) -> Result<Vec<SessionSummary>> {
        self.db.own_sessions(&self.session_key, self.role, name, MAX_LISTED)
    }

    fn undo_turns(&self, turns: usize) -> Result<Vec<UndoneTurn>> {
        self.current()?.map_or(Ok(Vec::new()), |session| self.db.undo_turns(&session.id, turns))
    }

    /// The label with the first number from 2 up that none of the sender's sessions has, as in "Release #2".
    fn next_title(&self, label: &str) -> Result<String> {
        let stem = label.rsplit_once(" #").filter(|(_, number)| number.parse::<u32>().is_ok());
        let stem = text::preview(stem.map_or(label, |(stem, _)| stem), QUOTED_CHARS);
        for title in (2..MAX_NUMBER_IN_TITLE).map(|number| format!("{stem} #{number}")) {
            if self.own_sessions(Some(&title))?.is_empty() {
                return Ok(title);
            }
        }
        Ok(format!("{stem} #{MAX_NUMBER_IN_TITLE}"))
    }

    /// The argument, if it is a number from 1 up.
    fn number(&self) -> Option<usize> {
        let number: u32 = self.arguments.chars().map(text::narrow).collect::<String>().parse().ok()?;
        if number > 0 { Some(number as usize) } else { None }
    }
}
