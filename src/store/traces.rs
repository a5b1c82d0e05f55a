//! What became of each message and each run of a job, written in the transactions that decide it.
//!
//! Invariant: a trace holds nobody's words. It points to them in the inbox or in history, and loses them with those.

use anyhow::Result;
use hermes_adapter::{MessageId, text};
use hermes_base::secrets;
use hermes_types::{
    ChatRef, HistoryId, InboxId, IncomingMessage, JobId, OutboxId, OutgoingMessage, Person, RunId, RunOutcome,
    SessionId, TraceId, with_file_names,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    columns::{Json, NO_LIMIT, days_ago, now},
    db::Db,
    feedback::Feedback,
    inbox_entry::{TurnStart, Work},
    outbox::DeliveryStatus,
    row::Row,
    tool_calls::CallOutcome,
    usage::ModelCall,
};

const DAYS_KEPT: i64 = 30;
pub(crate) const MAX_KEPT: usize = 20_000;
/// The limit holds for each reason, so that a flood of one kind pushes out no other.
const MAX_REJECTIONS_KEPT: usize = 500;
/// Old traces are deleted each time that this many have been added, since a terminal chat runs no hourly cleanup.
const EXPIRY_INTERVAL: i64 = 512;
const MAX_NAME_CHARS: usize = 60;
const MAX_DETAIL_CHARS: usize = 300;

/// A merged message that has no row of its own in history is a part of the message that it was merged into.
pub(crate) const WORDS: &str = "coalesce(
        (SELECT words FROM messages WHERE id = traces.user_message_id AND session = traces.session
                                      AND (is_active OR traces.outcome = '\"failed\"')),
        (SELECT work ->> 'text' FROM inbox WHERE id = traces.entry),
        (SELECT words FROM traces host JOIN messages ON messages.id = host.user_message_id
         WHERE host.id = traces.merged_into AND traces.session IS NULL AND messages.session = host.session
           AND is_active))";

#[derive(Clone, Serialize)]
pub struct Trace {
    pub id: TraceId,
    pub received_at: Timestamp,
    /// Who wrote, or made the job.
    pub sender: String,
    /// The name of the sender, or of the job.
    pub name: Option<String>,
    pub chat: Option<String>,
    pub thread: Option<String>,
    /// The platform's id for the message.
    pub message: Option<String>,
    pub job: Option<JobId>,
    pub session: Option<String>,
    pub words: Option<String>,
    pub outcome: TraceOutcome,
    /// The cause of a failure, or the name of a command.
    pub detail: Option<String>,
    /// How many of the sender's messages in that chat were rejected for this reason. The trace is that of the last.
    #[serde(rename = "rejections")]
    pub rejections: u32,
    /// The trace whose turn answered this message too.
    pub merged_into: Option<TraceId>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TraceOutcome {
    Stranger,
    NoMention,
    ChatNotServed,
    Bot,
    BotLoop,
    Repeat,
    TooFast,
    /// The sender has reached the limit by which a platform ends loops with automatic replies.
    HourlyLimit,
    QueueFull,
    /// The message held nothing to answer.
    Empty,
    Command,
    /// The message answered a question of the agent's.
    Reply,
    Queued,
    Running,
    Merged,
    Answered,
    Silent,
    Failed,
    OverBudget,
    Stopped,
    /// The sender deleted the message before its turn.
    #[serde(rename = "recalled")]
    Deleted,
    /// Every attempt at the message's turn was cut short.
    #[serde(rename = "set-aside")]
    TooManyAttempts,
    /// The message left the inbox in some other way, as when its sender was no longer let in.
    Dropped,
}

/// A trace with all its steps.
#[derive(Serialize)]
pub struct TraceDetail {
    #[serde(flatten)]
    pub trace: Trace,
    pub memory: MemoryUsed,
    pub skills: Vec<String>,
    pub model_calls: Vec<ModelCall>,
    pub tool_calls: Vec<TracedCall>,
    pub deliveries: Vec<TracedDelivery>,
    pub feedback: Vec<Feedback>,
}

/// What a turn was given of its memory.
#[derive(Default, Serialize, Deserialize)]
pub struct MemoryUsed {
    /// Whether the prompt held notes.
    pub notes: bool,
    /// The ids of the facts that were recalled for it.
    pub facts: Vec<i64>,
}

#[derive(Serialize)]
pub struct TracedCall {
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub tool: String,
    pub subject: String,
    pub outcome: Option<CallOutcome>,
}

#[derive(Serialize)]
pub struct TracedDelivery {
    #[serde(rename = "enqueued_at")]
    pub enqueued_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub target: String,
    pub state: DeliveryStatus,
    pub cause: Option<String>,
    /// Its id in the outbox, while it has failed and can be sent again.
    #[serde(skip)]
    pub failed_as: Option<OutboxId>,
}

/// How a message or a run has gone, all told.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    /// It worked, and every chat has its answer.
    Good,
    /// It is not over, did not take place, or its answer is still on the way.
    Pending,
    Bad,
    /// No answer was due.
    Neutral,
}

impl TraceOutcome {
    /// A message with one of these was owed an answer, and got none.
    pub(crate) const FAILURES: [Self; 5] =
        [Self::Failed, Self::OverBudget, Self::TooManyAttempts, Self::Dropped, Self::QueueFull];

    pub fn name(self) -> String {
        serde_json::to_value(self).ok().and_then(|name| name.as_str().map(Into::into)).unwrap_or_default()
    }
}

impl TraceDetail {
    pub fn condition(&self) -> Condition {
        use TraceOutcome::*;
        let has_delivery = |state| self.deliveries.iter().any(|delivery| delivery.state == state);
        match self.trace.outcome {
            outcome if TraceOutcome::FAILURES.contains(&outcome) || has_delivery(DeliveryStatus::Failed) => {
                Condition::Bad
            }
            _ if has_delivery(DeliveryStatus::Waiting) => Condition::Pending,
            Stranger | TooFast | HourlyLimit | Queued | Running => Condition::Pending,
            Answered => Condition::Good,
            _ => Condition::Neutral,
        }
    }
}

impl Db {
    /// Begins the trace of a message that was accepted.
    pub fn open_trace(&self, incoming: &IncomingMessage) -> Result<TraceId> {
        let sql = "INSERT INTO traces (received_at, sender, name, chat, thread, message, outcome)
                   VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id";
        let (chat_name, thread) = chat_and_thread(&incoming.chat);
        let message = incoming.message_id.as_ref().map(MessageId::as_str);
        let sender = incoming.sender.to_string();
        let name = short_name(incoming.sender_name.as_deref());
        let id = self.insert(sql, (now(), sender, name, chat_name, thread, message, Json(TraceOutcome::Empty)))?;
        // That would take longer and longer where programs submit many turns, and delete none of theirs.
        if incoming.submission.is_none() {
            self.expire_traces_periodically(id)?;
        }
        Ok(TraceId(id))
    }

    /// Records a rejected message. One trace stands for all of a sender's messages that a chat rejected for one reason.
    pub fn trace_rejection(
        &self,
        (sender, name): (&Person, Option<&str>),
        message: Option<(&ChatRef, &MessageId)>,
        reason: TraceOutcome,
    ) -> Result<()> {
        let sql = "INSERT INTO traces (received_at, sender, name, chat, thread, message, outcome, rejections)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 1)
                   ON CONFLICT (outcome, sender, chat) WHERE rejections > 0
                   DO UPDATE SET received_at = ?1, name = ?3, thread = ?5, message = ?6,
                                 rejections = traces.rejections + 1
                   RETURNING rejections";
        let (chat_name, thread) = message.map(|(chat, _)| chat_and_thread(chat)).unwrap_or_default();
        let message = message.map(|(_, id)| id.as_str());
        let row = (now(), sender.to_string(), short_name(name), chat_name, thread, message, Json(reason));
        if self.one(sql, row, |row| row.get::<i64>(0))? == 1 {
            let sql = "DELETE FROM traces WHERE id IN (SELECT id FROM traces WHERE rejections > 0 AND outcome = ?
                                                       ORDER BY received_at DESC LIMIT ? OFFSET ?)";
            self.execute(sql, (Json(reason), NO_LIMIT, MAX_REJECTIONS_KEPT))?;
        }
        Ok(())
    }

    /// Records what became of a message that is not in the inbox.
    pub fn set_message_outcome(
        &self,
        incoming: &IncomingMessage,
        outcome: TraceOutcome,
        detail: Option<&str>,
    ) -> Result<()> {
        let sql = "UPDATE traces SET outcome = ?, detail = ? WHERE id = ?";
        self.execute(sql, (Json(outcome), detail.map(short_detail), incoming.trace.map(|trace| trace.0)))
    }

    /// Records what became of an entry of the inbox, before or after it has left.
    pub fn set_entry_outcome(&self, entry: InboxId, outcome: TraceOutcome, detail: Option<&str>) -> Result<()> {
        let sql = "UPDATE traces SET outcome = ?, detail = ? WHERE entry = ?";
        self.execute(sql, (Json(outcome), detail.map(short_detail), entry.0))
    }

    /// Finishes an entry whose message is answered by the turn of the entry `into`.
    pub fn merge_entry(&self, entry: InboxId, into: InboxId) -> Result<()> {
        let sql = "UPDATE traces SET outcome = ?, started_at = ?, merged_into = (SELECT id FROM traces WHERE entry = ?)
                   WHERE entry = ?";
        self.execute(sql, (Json(TraceOutcome::Merged), now(), into.0, entry.0))?;
        let sql = "SELECT substr(work ->> 'text', 1, 100) FROM inbox WHERE id = ?";
        let start: Option<String> = self.first(sql, [entry.0], |row| row.get(0))?.flatten();
        self.change_incoming(into, |incoming| incoming.merged.push(start.unwrap_or_default()))?;
        self.finish_entry(entry)
    }

    /// Points the trace of a message that starts no turn to its place in history.
    pub fn trace_added_message(&self, incoming: &IncomingMessage, session: &SessionId, id: HistoryId) -> Result<()> {
        let sql = "UPDATE traces SET session = ?, user_message_id = ? WHERE id = ?";
        self.execute(sql, (&session.0, id.0, incoming.trace.map(|trace| trace.0)))
    }

    pub fn trace_memory(&self, entry: InboxId, memory: &MemoryUsed) -> Result<()> {
        self.execute("UPDATE traces SET memory = ? WHERE entry = ?", (Json(memory), entry.0))
    }

    /// Who wrote the trace's message, or made its job.
    pub fn sender_of_trace(&self, id: TraceId) -> Result<Option<String>> {
        self.first("SELECT sender FROM traces WHERE id = ?", [id.0], |row| row.get(0))
    }

    /// Lists the rejections of the last `days` of people who meant the bot, newest first.
    pub fn latest_rejections(&self, days: i64, limit: usize) -> Result<Vec<Trace>> {
        let sql = format!(
            "SELECT *, {WORDS} AS words FROM traces WHERE rejections > 0 AND outcome IN (?, ?) AND received_at + 0 > ?
             ORDER BY received_at + 0 DESC LIMIT ?"
        );
        self.all(&sql, (Json(TraceOutcome::Stranger), Json(TraceOutcome::TooFast), days_ago(days), limit), trace)
    }

    /// Adds the steps to a trace. A message that was merged has those of the turn that answered it.
    pub fn trace_detail(&self, trace: Trace) -> Result<TraceDetail> {
        let id = trace.merged_into.unwrap_or(trace.id).0;
        let memory = self.first("SELECT memory FROM traces WHERE id = ?", [id], |row| row.json::<Option<_>>(0))?;
        let sql = "SELECT DISTINCT u.name FROM traces t JOIN skill_uses u USING (session)
                   WHERE t.id = ?
                     AND (u.user_message_id = t.user_message_id OR (u.outcome IS NULL AND t.ended_at IS NULL))
                   ORDER BY u.name";
        let skills = self.all(sql, [id], |row| row.get(0))?;
        let model_calls =
            self.all("SELECT call FROM model_calls WHERE trace = ? ORDER BY id", [id], |row| row.json(0))?;
        let sql = "SELECT started_at, ended_at, tool, subject, outcome FROM tool_calls
                   WHERE turn = (SELECT entry FROM traces WHERE id = ?) ORDER BY id";
        let tool_calls = self.all(sql, [id], |row| {
            Ok(TracedCall {
                started_at: row.time(0)?,
                ended_at: row.optional_time(1)?,
                tool: row.get(2)?,
                subject: row.get(3)?,
                outcome: row.json(4)?,
            })
        })?;
        let sql = "SELECT d.enqueued_at, ended_at, target, coalesce(d.failure, last_error), d.failure IS NULL, state,
                          CASE WHEN state = 'failed' THEN outbox.id END
                   FROM deliveries d LEFT JOIN outbox ON outbox.id = d.outbox_id WHERE trace = ? ORDER BY d.outbox_id";
        let deliveries = self.all(sql, [id], traced_delivery)?;
        Ok(TraceDetail {
            trace,
            memory: memory.flatten().unwrap_or_default(),
            skills,
            model_calls,
            tool_calls,
            deliveries,
            feedback: self.feedback_on(TraceId(id))?,
        })
    }

    /// The trace of a submission goes only for its age, since a repeat would be run again without it.
    pub(super) fn expire_traces(&self) -> Result<()> {
        let is_counted = "rejections = 0 AND NOT EXISTS (SELECT 1 FROM submissions WHERE trace = traces.id)";
        let sql = format!(
            "DELETE FROM traces WHERE (entry IS NULL OR ended_at IS NOT NULL) AND (received_at < ?
                 OR {is_counted} AND id <= (SELECT id FROM traces WHERE {is_counted} ORDER BY id DESC LIMIT 1 OFFSET ?))"
        );
        self.execute(&sql, (days_ago(DAYS_KEPT), MAX_KEPT))
    }

    /// Ties a new inbox entry to its message's trace, or begins the trace of a run. A command keeps its outcome.
    pub(super) fn trace_entry(&self, entry: InboxId, work: &Work) -> Result<()> {
        let queued = Json(TraceOutcome::Queued);
        let Work::Job { run } = work else {
            let sql = "UPDATE traces SET entry = ?1, outcome = CASE WHEN ?2 THEN ?3 ELSE outcome END,
                           detail = CASE WHEN NOT ?2 THEN detail END
                       WHERE id = ?4";
            let trace = work.incoming().and_then(|incoming| incoming.trace).map(|trace| trace.0);
            let is_turn = matches!(work, Work::Message(_) | Work::FollowUp { .. });
            return self.execute(sql, (entry.0, is_turn, queued, trace));
        };
        let Some(job) = self.find_run(*run)?.map(|run| run.job) else { return Ok(()) };
        let sql = "INSERT INTO traces (received_at, sender, name, chat, job, run, entry, outcome)
                   VALUES (?, ?, ?, '', ?, ?, ?, ?) RETURNING id";
        let row = (now(), job.creator.to_string(), short_name(Some(&job.name)), &job.id.0, run.0, entry.0, queued);
        self.expire_traces_periodically(self.insert(sql, row)?)
    }

    pub(super) fn trace_start(&self, entry: InboxId, started: &TurnStart) -> Result<()> {
        let sql = "UPDATE traces SET session = ?, user_message_id = ?, started_at = ?,
                       outcome = CASE WHEN outcome = ? THEN ? ELSE outcome END
                   WHERE entry = ?";
        let [queued, running] = [TraceOutcome::Queued, TraceOutcome::Running].map(Json);
        self.execute(sql, (&started.session.0, started.user_message_id.0, now(), queued, running, entry.0))
    }

    /// Ends an entry's trace. `outcome` applies unless the trace has been given another.
    pub(super) fn trace_end(&self, entry: InboxId, outcome: TraceOutcome) -> Result<()> {
        let sql = "UPDATE traces SET ended_at = ?, outcome = CASE WHEN outcome IN (?, ?) THEN ? ELSE outcome END
                   WHERE entry = ?";
        let [queued, running] = [TraceOutcome::Queued, TraceOutcome::Running].map(Json);
        self.execute(sql, (now(), queued, running, Json(outcome), entry.0))
    }

    /// Records how a run ended. A cause that the run's turn has recorded is more exact, and stays.
    pub(super) fn trace_run(&self, run: RunId, outcome: &RunOutcome) -> Result<()> {
        let (outcome, cause) = match outcome {
            RunOutcome::Reported => (TraceOutcome::Answered, None),
            RunOutcome::Failed(cause) => (TraceOutcome::Failed, Some(short_detail(cause))),
            _ => (TraceOutcome::Silent, None),
        };
        let sql = "UPDATE traces SET outcome = ?, detail = ? WHERE run = ? AND detail IS NULL";
        self.execute(sql, (Json(outcome), cause, run.0))
    }

    pub(super) fn trace_outgoing(&self, id: OutboxId, outgoing: &OutgoingMessage) -> Result<()> {
        let sql = "INSERT INTO deliveries (outbox_id, trace, target, enqueued_at)
                   SELECT ?, id, ?, ? FROM traces WHERE id = coalesce(?, (SELECT id FROM traces WHERE run = ?))";
        self.execute(
            sql,
            (
                id.0,
                outgoing.to.to_string().trim_end_matches(':'),
                now(),
                outgoing.trace.map(|trace| trace.0),
                outgoing.run.map(|run| run.0),
            ),
        )
    }

    pub(super) fn trace_delivery(&self, outbox_id: OutboxId, failure: Option<&str>) -> Result<()> {
        let sql = "UPDATE deliveries SET ended_at = ?, failure = ? WHERE outbox_id = ?";
        self.execute(sql, (now(), failure.map(short_detail), outbox_id.0))
    }

    fn expire_traces_periodically(&self, newest: i64) -> Result<()> {
        if newest % EXPIRY_INTERVAL == 0 { self.expire_traces() } else { Ok(()) }
    }
}

fn chat_and_thread(chat: &ChatRef) -> (String, Option<&str>) {
    (chat.without_thread().to_string(), chat.place.thread.as_ref().map(|thread| thread.as_str()))
}

fn short_name(name: Option<&str>) -> Option<String> {
    name.map(|name| text::preview(name, MAX_NAME_CHARS))
}

fn short_detail(detail: &str) -> String {
    text::preview(&secrets::redact_lookalikes(detail), MAX_DETAIL_CHARS)
}

pub(crate) fn trace(row: &Row) -> Result<Trace> {
    let words: Option<String> = row.get("words")?;
    Ok(Trace {
        id: TraceId(row.get("id")?),
        received_at: row.time("received_at")?,
        sender: row.get("sender")?,
        name: row.get("name")?,
        chat: Some(row.get::<String>("chat")?).filter(|chat| !chat.is_empty()),
        thread: row.get("thread")?,
        message: row.get("message")?,
        job: row.get::<Option<String>>("job")?.map(JobId),
        session: row.get("session")?,
        words: words.map(|words| text::preview(&with_file_names(&words), MAX_DETAIL_CHARS)).filter(|it| !it.is_empty()),
        outcome: row.json("outcome")?,
        detail: row.get("detail")?,
        rejections: row.get("rejections")?,
        merged_into: row.get::<Option<i64>>("merged_into")?.map(TraceId),
        started_at: row.optional_time("started_at")?,
        ended_at: row.optional_time("ended_at")?,
    })
}

/// A message that left the outbox without having been finished was discarded.
fn traced_delivery(row: &Row) -> Result<TracedDelivery> {
    let ended_at = row.optional_time(1)?;
    let is_whole: bool = row.get(4)?;
    let state = match row.value("state")?.as_str_or_null()? {
        Some("waiting") => DeliveryStatus::Waiting,
        _ if ended_at.is_some() && is_whole => DeliveryStatus::Delivered,
        _ => DeliveryStatus::Failed,
    };
    let cause = if state == DeliveryStatus::Delivered { None } else { row.get(3)? };
    let failed_as = row.get::<Option<i64>>(6)?.map(OutboxId);
    Ok(TracedDelivery { enqueued_at: row.time(0)?, ended_at, target: row.get(2)?, state, cause, failed_as })
}
