//! Finds traces by who wrote, where, what, and how it went.

use anyhow::Result;
use hermes_types::{Caller, Role, Scope, TraceId};
use jiff::Timestamp;
use rusqlite::types::Value;

use crate::{
    db::Db,
    traces::{MAX_KEPT, Trace, TraceOutcome, WORDS, trace},
};

/// A message that left the outbox without having been finished was discarded.
const UNDELIVERED: &str =
    "EXISTS (SELECT 1 FROM deliveries d WHERE d.trace = traces.id AND (d.ended_at IS NULL OR d.failure IS NOT NULL))";

/// Selects traces. Each field that is set must match.
#[derive(Clone, Default)]
pub struct TraceFilter {
    pub id: Option<TraceId>,
    pub sender: Option<String>,
    /// Only what was said in this chat, which leaves out the jobs that were made there.
    pub chat: Option<String>,
    pub session: Option<String>,
    /// The id of a message, a job, a person or a chat, a part of the name of one, or words of a message.
    pub mentions: Option<String>,
    /// Only people's messages, or only the runs of jobs.
    pub is_run: Option<bool>,
    pub problem: Option<Problem>,
    pub since: Option<Timestamp>,
}

#[derive(Clone, Copy)]
pub enum Problem {
    NoAnswer,
    NoDeliveredAnswer,
}

impl TraceFilter {
    /// A member sees their own messages, and an owner everybody's. A group is shown only what was said in it.
    pub fn visible_to(caller: &Caller) -> Self {
        let own = Some(caller.person.to_string());
        match (&caller.scope, caller.role) {
            (Some(Scope::Owners), Role::Owner) => Self::default(),
            (Some(Scope::Group(chat)), Role::Owner) => Self { chat: Some(chat.to_string()), ..Self::default() },
            (Some(Scope::Group(chat)), Role::Member) => {
                Self { chat: Some(chat.to_string()), sender: own, ..Self::default() }
            }
            _ => Self { sender: own, ..Self::default() },
        }
    }

    /// Only the fields that are set become a condition, so that an index can serve it.
    fn condition(&self) -> Result<(String, Vec<Value>)> {
        let mut conditions = vec!["TRUE".to_owned()];
        let mut values = Vec::new();
        let mut add = |condition: &str, own: &[Value]| {
            conditions.push(format!("({condition})"));
            values.extend_from_slice(own);
        };
        for (condition, value) in [
            ("id = ?", self.id.map(|id| Value::from(id.0))),
            ("received_at >= ?", self.since.map(|time| time.as_millisecond().into())),
            ("sender = ?", self.sender.clone().map(Into::into)),
            ("chat = ? AND job IS NULL", self.chat.clone().map(Into::into)),
            ("session = ?", self.session.clone().map(Into::into)),
        ] {
            value.into_iter().for_each(|value| add(condition, &[value]));
        }
        if let Some(is_run) = self.is_run {
            add(if is_run { "job IS NOT NULL" } else { "job IS NULL" }, &[]);
        }
        if let Some(problem) = self.problem {
            let undelivered = if matches!(problem, Problem::NoDeliveredAnswer) { UNDELIVERED } else { "FALSE" };
            let failures = serde_json::to_string(&TraceOutcome::FAILURES)?;
            add(&format!("instr(?, outcome) > 0 OR {undelivered}"), &[failures.into()]);
        }
        if let Some(text) = &self.mentions {
            let condition = format!(
                "? IN (message, job, sender, chat, substr(sender, instr(sender, ':') + 1))
                 OR instr(lower(name), ?) > 0
                 OR chat IN (SELECT bot || ':' || chat FROM chats WHERE instr(lower(chats.name), ?) > 0)
                 OR instr(lower({WORDS}), ?) > 0"
            );
            let lower = Value::from(text.to_ascii_lowercase());
            add(&condition, &[text.clone().into(), lower.clone(), lower.clone(), lower]);
        }
        Ok((conditions.join(" AND "), values))
    }
}

impl Db {
    /// Lists the traces that match, newest first.
    pub fn traces(&self, filter: &TraceFilter, limit: usize) -> Result<Vec<Trace>> {
        self.page_of_traces(filter, 0, limit)
    }

    pub fn page_of_traces(&self, filter: &TraceFilter, offset: usize, limit: usize) -> Result<Vec<Trace>> {
        let (condition, mut values) = filter.condition()?;
        values.extend([i64::try_from(limit)?.into(), i64::try_from(offset)?.into()]);
        let order = "ORDER BY received_at DESC, id DESC";
        let sql = format!(
            "SELECT *, {WORDS} AS words FROM traces
             WHERE id IN (SELECT id FROM traces WHERE {condition} {order} LIMIT ? OFFSET ?) {order}"
        );
        self.all(&sql, &values[..], trace)
    }

    pub fn count_traces(&self, filter: &TraceFilter) -> Result<usize> {
        let (condition, values) = filter.condition()?;
        self.one(&format!("SELECT count(*) FROM traces WHERE {condition}"), &values[..], |row| row.get(0))
    }

    /// When the oldest of the usual number of traces came in, if there are more. Submissions can make them many more,
    /// and a search that is repeated every few seconds must not read those.
    pub fn start_of_newest_traces(&self) -> Result<Option<Timestamp>> {
        let sql = "SELECT received_at FROM traces ORDER BY received_at DESC LIMIT 1 OFFSET ?";
        self.first(sql, [MAX_KEPT], |row| row.time(0))
    }
}
