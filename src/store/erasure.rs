//! Takes what people erase out of every table that has a copy, and then out of the files of the database.

use std::{collections::HashSet, sync::LazyLock, time::Duration};

use anyhow::Result;
use hermes_adapter::text;
use hermes_types::{HistoryId, Message, Prompt, Run, RunId, RunOutcome, Scope, SessionId, SessionKey, ToolCall};
use regex::Regex;
use serde_json::Value;

use crate::{
    chat_context::ChatContext,
    columns::{Json, within_json},
    db::Db,
    search_index::SEARCH_TOOL,
    sqlite,
    store::Store,
};

const ERASED: &str = "[erased]";
const DELETED_QUOTATION: &str = "[This result quoted a conversation that has been deleted.]";
const MEMORY_TOOLS: [&str; 2] = ["memory", "fact_store"];
/// The record of a call keeps only the start of long arguments.
const RECORDED_BYTES: usize = 60;
/// The pause between two steps of a purge, in which another process can write. SQLite retries a lock every 100 ms.
pub const PURGE_PAUSE: Duration = Duration::from_millis(110);

/// A file under `files/` or `outputs/`, up to the first dot in its name, so that a scaled picture is its original.
static STORED_FILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"/((?:files/[\w-]+/\w+|outputs/[\w-]+)/[\w-]+)").expect("a valid pattern"));

impl Store {
    /// Rewrites SQLite's search index without deleted words, and empties its write-ahead log, which holds old pages.
    /// PostgreSQL decides for itself when the space of deleted rows is overwritten.
    pub async fn purge_deleted_text(&self) -> Result<()> {
        let mut is_first_step = true;
        while self.write(move |db| db.purge_index(is_first_step)).await? {
            is_first_step = false;
            tokio::time::sleep(PURGE_PAUSE).await;
        }
        let ask = |db: &Db| {
            db.must_empty_log.set(true);
            Ok(())
        };
        self.write(ask).await
    }
}

impl Db {
    /// Erases notes and facts from stored prompts, the audit trail, and the calls and results that handled them. What
    /// people and the model said stays. Without a scope, it erases from all sessions.
    pub fn erase_copies_of_notes(&self, scope: Option<&Scope>, notes: &[String]) -> Result<()> {
        let sessions = self.sessions_with_memory(scope)?;
        for note in notes {
            self.erase_from_prompts(&sessions, note)?;
            self.erase_from_messages(&sessions, note)?;
            let sql = "UPDATE tool_calls SET subject = tool WHERE tool IN (SELECT value FROM json_each(?1))
                         AND instr(subject, ?2) > 0
                         AND session IN (SELECT value FROM json_each(?3))";
            self.execute(sql, (Json(MEMORY_TOOLS), within_json(text::head(note, RECORDED_BYTES)), Json(&sessions)))?;
        }
        Ok(())
    }

    /// If the session is that of a job's run, takes its result out of the database and gives the run. Call it before
    /// the session is deleted.
    pub fn erase_result_of(&self, session: &SessionId) -> Result<Option<Run>> {
        let sql = "SELECT runs.id FROM sessions JOIN runs ON runs.job = substr(session_key, length(?2) + 1)
                   WHERE sessions.id = ?1 AND instr(session_key, ?2) = 1
                     AND due_at <= sessions.started_at AND finished_at >= sessions.started_at
                   ORDER BY finished_at LIMIT 1";
        let found = self.first(sql, (&session.0, SessionKey::JOB_PREFIX), |row| row.get(0).map(RunId))?;
        let Some(run) = found else { return Ok(None) };
        let sql = "UPDATE jobs SET last_result = NULL
                   WHERE ?1 = (SELECT max(runs.id) FROM runs WHERE runs.job = jobs.id AND outcome = ?2)";
        self.execute(sql, (run.0, Json(RunOutcome::Reported)))?;
        self.execute("DELETE FROM outbox WHERE state != 'waiting' AND run = ?", [run.0])?;
        self.execute("DELETE FROM chat_context WHERE source = ?", [ChatContext::source_of_run(run)])?;
        self.find_run(run)
    }

    /// Takes deleted sessions out of the results of other sessions' searches.
    pub fn erase_quotations_of(&self, deleted: &[SessionId]) -> Result<()> {
        let deleted: HashSet<_> = deleted.iter().map(|id| id.0.as_str()).collect();
        let sql = "SELECT id, message FROM messages WHERE name = ? AND message ->> 'role' = 'tool'";
        let erased = self.all(sql, [SEARCH_TOOL], |row| {
            let mut message = row.json(1)?;
            match &mut message {
                Message::Tool { text, .. } if text.split_whitespace().any(|word| deleted.contains(word)) => {
                    *text = DELETED_QUOTATION.into();
                    Ok(Some((HistoryId(row.get(0)?), message)))
                }
                _ => Ok(None),
            }
        })?;
        erased.into_iter().flatten().try_for_each(|(id, message)| self.replace_message(id, &message))
    }

    /// The stored files that any conversation or waiting message names, each as [`stored_file_key`] gives it.
    pub fn files_in_use(&self) -> Result<HashSet<String>> {
        let sql = "SELECT message FROM messages WHERE instr(message, '/files/') > 0 OR instr(message, '/outputs/') > 0
                   UNION ALL SELECT work FROM inbox";
        let named = self.all(sql, [], |row| {
            let found = STORED_FILE.captures_iter(row.value(0)?.as_str()?);
            Ok(found.map(|found| found[1].to_owned()).collect::<Vec<_>>())
        })?;
        Ok(named.into_iter().flatten().collect())
    }

    /// Empties the write-ahead log if an erasure asked for that. Call it outside a transaction. A reader of an older
    /// state, such as a backup, puts it off until after the next commit.
    pub(super) fn empty_log_if_asked(&self) {
        if let (true, Some(connection)) = (self.must_empty_log.get(), self.sqlite()) {
            let _ = connection.busy_timeout(PURGE_PAUSE);
            let is_busy = self.one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
            self.must_empty_log.set(is_busy.unwrap_or(true));
            let _ = connection.busy_timeout(sqlite::open::BUSY_TIMEOUT);
        }
    }

    /// Lists the sessions that have had this scope's memory. An owner's direct chat with a model of its own has that
    /// person's memory, though its sessions, and those of the jobs that report there, are in the owners' scope.
    fn sessions_with_memory(&self, scope: Option<&Scope>) -> Result<Vec<String>> {
        let sql = "SELECT id FROM sessions WHERE scope = coalesce(?, scope)";
        let mut sessions = self.all(sql, [scope.map(Scope::name)], |row| row.get(0))?;
        if let Some(Scope::Member(person)) = scope {
            let sql = "SELECT DISTINCT sessions.id FROM chats CROSS JOIN sessions
                       WHERE chats.bot = ?1 AND person = ?2 AND scope = ?3 AND (
                           instr(session_key || ':', ?4 || chat || ':') = 1
                           OR (preferences -> 'chat' ->> 'platform' = ?1 AND preferences -> 'chat' ->> 'chat' = chat))";
            let values =
                (person.bot.as_str(), person.id.as_str(), Scope::Owners.name(), SessionKey::direct_prefix(&person.bot));
            sessions.extend(self.all(sql, values, |row| row.get::<String>(0))?);
        }
        Ok(sessions)
    }

    fn erase_from_prompts(&self, sessions: &[String], note: &str) -> Result<()> {
        let sql = "SELECT id FROM sessions WHERE id IN (SELECT value FROM json_each(?)) AND instr(prompt, ?) > 0";
        for id in self.all(sql, (Json(sessions), within_json(note)), |row| row.get::<String>(0))? {
            let mut prompt: Prompt = self.one("SELECT prompt FROM sessions WHERE id = ?", [&id], |row| row.json(0))?;
            if let Some((before, notes)) = prompt.system.split_once(hermes_types::MEMORY_HEADING) {
                prompt.system = [before, hermes_types::MEMORY_HEADING, &notes.replace(note, ERASED)].concat().into();
                self.execute("UPDATE sessions SET prompt = ? WHERE id = ?", (Json(&prompt), &id))?;
            }
        }
        Ok(())
    }

    fn erase_from_messages(&self, sessions: &[String], note: &str) -> Result<()> {
        // A recalled fact is cut and has its spaces changed, so look for a word of its start.
        let word = text::head(note, RECORDED_BYTES).split_whitespace().max_by_key(|word| word.len()).unwrap_or(note);
        let sql = "SELECT id, session, name, message FROM messages
                   WHERE session IN (SELECT value FROM json_each(?)) AND instr(message, ?) > 0";
        let found: Vec<((_, _, Option<String>), Message)> =
            self.all(sql, (Json(sessions), within_json(word)), |row| Ok((row.triple()?, row.json(3)?)))?;
        for ((id, session, name), message) in found {
            let erased = without_note(message.clone(), name.as_deref(), note);
            if erased != message {
                self.replace_message(HistoryId(id), &erased)?;
                self.index_range(&SessionId(session), HistoryId(id)..=HistoryId(id))?;
            }
        }
        Ok(())
    }
}

/// The name by which [`Db::files_in_use`] lists a file under `files/` or `outputs/`.
pub fn stored_file_key(path: &std::path::Path) -> Option<String> {
    STORED_FILE.captures_iter(&path.to_string_lossy()).last().map(|found| found[1].to_owned())
}

fn without_note(mut message: Message, tool: Option<&str>, note: &str) -> Message {
    match &mut message {
        Message::User { text, .. } => *text = without_recalled_fact(text, note),
        Message::Tool { text, .. } if tool.is_some_and(|tool| MEMORY_TOOLS.contains(&tool)) => {
            *text = text.replace(note, ERASED).replace(&within_json(note), ERASED);
        }
        Message::Tool { .. } => {}
        Message::Assistant(reply) => {
            let calls = reply.calls.iter_mut().filter(|call| is_memory_call(call));
            for argument in calls.filter_map(|call| call.arguments.as_mut()).flat_map(|all| all.values_mut()) {
                erase_in_json(argument, note);
            }
        }
    }
    message
}

/// A deferred tool is called by its name in the arguments of another.
fn is_memory_call(call: &ToolCall) -> bool {
    let inner = call.arguments.as_ref().and_then(|arguments| arguments.get("name")?.as_str());
    MEMORY_TOOLS.iter().any(|tool| call.name == *tool || inner == Some(tool))
}

fn erase_in_json(value: &mut Value, note: &str) {
    match value {
        Value::String(text) => *text = text.replace(note, ERASED),
        Value::Array(items) => items.iter_mut().for_each(|item| erase_in_json(item, note)),
        Value::Object(fields) => fields.values_mut().for_each(|field| erase_in_json(field, note)),
        _ => {}
    }
}

/// A recalled fact stands before the person's words, as a quotation of `#<id> <text>`.
fn without_recalled_fact(user_message: &str, fact: &str) -> String {
    let recalled = hermes_types::as_recalled(fact);
    let erase = |line: &str| match line.strip_prefix("> #").and_then(|rest| rest.split_once(' ')) {
        Some((id, text)) if text == recalled => format!("> #{id} {ERASED}"),
        _ => line.to_owned(),
    };
    user_message.split('\n').map(erase).collect::<Vec<_>>().join("\n")
}
