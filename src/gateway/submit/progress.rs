//! How far a submission has come, as the store has it.

use anyhow::{Context, Result};
use hermes_base::{notice, secrets};
use hermes_store::{Db, QuestionKind, Spent, SubmissionRecord, TraceOutcome, TurnMessage};
use hermes_types::{HistoryId, Message, Person, QuestionId, Reply, Role, SubmissionId};

use crate::{
    agent_settings::AgentSettings,
    approvals::with_hidden_characters_spelt,
    runtime::Runtime,
    submit::{sessions::role_of, submission::Refusal},
    turn::interim,
};

pub struct Progress {
    pub record: SubmissionRecord,
    pub status: Status,
    /// The model's replies and the results of their calls. Replies have their secrets hidden, and their calls are those
    /// that the model meant, as the audit trail has them.
    pub messages: Vec<TurnMessage>,
    pub approvals: Vec<Approval>,
    /// It is known once the turn has ended.
    pub spent: Spent,
}

#[derive(Clone, PartialEq)]
pub enum Status {
    Queued,
    Running,
    WaitsForApproval,
    /// The text leaves out what the model said beside its calls, unless those only saved notes.
    Answered {
        text: String,
        is_cut_off: bool,
    },
    Stopped,
    /// Only an owner's `reason` has the cause in it.
    Failed {
        reason: String,
        is_over_budget: bool,
    },
}

/// A call that waits for an owner.
#[derive(Clone)]
pub struct Approval {
    pub id: QuestionId,
    pub subject: String,
    /// Whether it can be approved for the session, or always.
    pub can_last: bool,
}

impl Runtime {
    pub async fn progress(&self, sender: &Person, id: &SubmissionId) -> Result<Progress> {
        let (agent, sender, id) = (self.agent.latest(), sender.clone(), id.clone());
        self.store.read(move |db| Progress::read(&agent, db, &sender, &id, None)).await
    }

    /// Gives at most `limit` of the sender's submissions that were made with this `content_digest`.
    pub async fn submissions_with_content(&self, sender: &Person, digest: &str, limit: usize) -> Result<Vec<Progress>> {
        let (agent, sender, digest) = (self.agent.latest(), sender.clone(), digest.to_owned());
        let read = move |db: &Db| {
            let ids = db.submissions_with_content(&sender, &digest, limit)?;
            ids.iter().map(|id| Progress::read(&agent, db, &sender, id, None)).collect()
        };
        self.store.read(read).await
    }
}

impl Progress {
    /// While the turn runs, the messages up to `known` are left out.
    pub(crate) fn read(
        agent: &AgentSettings,
        db: &Db,
        sender: &Person,
        id: &SubmissionId,
        known: Option<HistoryId>,
    ) -> Result<Self> {
        let role = role_of(agent, db, sender)?;
        // A key that is an owner no longer does not get what it was told as one.
        let record =
            db.submission(sender, id)?.filter(|record| record.role <= Some(role)).context(Refusal::NotFound("run"))?;
        let has_ended = record.ended_at.is_some();
        let mut messages = Vec::new();
        if let Some(start) = record.start() {
            let after = known.filter(|_| !has_ended).unwrap_or(start.user_message_id);
            messages = db.turn_messages(&start.session, after)?;
        }
        for TurnMessage { message, .. } in &mut messages {
            if let Message::Assistant(reply) = message {
                reply.text = secrets::redact(&reply.text).into_owned();
                reply.calls.iter_mut().for_each(|call| *call = agent.toolbox.normalize(call));
            }
        }
        let mut progress =
            Self { record, status: Status::Queued, messages, approvals: Vec::new(), spent: Spent::default() };
        if has_ended {
            progress.read_end(agent, db, role)?;
        } else if progress.record.user_message_id.is_some() {
            progress.read_approvals(db)?;
            progress.status = if progress.approvals.is_empty() { Status::Running } else { Status::WaitsForApproval };
        }
        Ok(progress)
    }

    pub fn has_ended(&self) -> bool {
        self.record.ended_at.is_some()
    }

    pub fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.messages
            .iter()
            .filter_map(|it| if let Message::Assistant(reply) = &it.message { Some(reply) } else { None })
    }

    fn read_approvals(&mut self, db: &Db) -> Result<()> {
        let Some(entry) = self.record.entry else { return Ok(()) };
        for id in db.awaited_approvals(entry)? {
            if let Some(question) = db.unanswered_question(id)?
                && let QuestionKind::Approval { subject, lasting_risks } = question.kind
            {
                let subject = with_hidden_characters_spelt(&subject);
                self.approvals.push(Approval { id, subject, can_last: !lasting_risks.is_empty() });
            }
        }
        Ok(())
    }

    fn read_end(&mut self, agent: &AgentSettings, db: &Db, role: Role) -> Result<()> {
        self.spent = db.usage_of_trace(self.record.trace)?;
        if matches!(self.record.outcome, TraceOutcome::Answered | TraceOutcome::Silent) {
            let mut replies: Vec<_> = self.replies().cloned().collect();
            let last = replies.pop().context(Refusal::NotFound("session"))?;
            let text = interim::without_narration(&agent.toolbox, replies, &last.text);
            self.status = Status::Answered { text, is_cut_off: last.cut_off };
            return Ok(());
        }
        // The history of such a turn ends with a remark of ours.
        self.messages.pop_if(|last| last.message.is_answer());
        let SubmissionRecord { outcome, failure, cause, .. } = &self.record;
        if *outcome == TraceOutcome::Stopped {
            self.status = Status::Stopped;
            return Ok(());
        }
        let mut reason = failure.clone().unwrap_or_else(|| notice!(agent.language(None), "message-failed"));
        if let (Role::Owner, Some(cause)) = (role, cause) {
            reason = format!("{reason} ({cause})");
        }
        self.status = Status::Failed { reason, is_over_budget: *outcome == TraceOutcome::OverBudget };
        Ok(())
    }
}
