//! What the model was sent for one line, and what it said.
//!
//! Invariant: it holds none of the secrets that this process knows.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use anyhow::Result;
use hermes_base::{clock, secrets};
use hermes_runtime::{Progress, Status};
use hermes_store::{BatchLine, Db, Spent};
use hermes_types::{Message, Reply, ToolFailure, ToolSpec};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::attempt::Flags;

/// What the calls of tools that the model made up are counted as.
const UNKNOWN_TOOL: &str = "unknown";

pub(crate) struct Trajectory {
    pub line: BatchLine,
    pub setup: Setup,
    pub system: String,
    pub tools: Arc<[ToolSpec]>,
    pub messages: Vec<Message>,
    /// Whether later requests had a summary in place of some of the messages.
    pub is_compacted: bool,
    /// Why the line has no whole answer.
    pub error: Option<String>,
    pub is_cut_off: bool,
    /// Whether it failed before any reply for a cause that is not its own, such as a wrong key or a spent budget.
    pub has_not_reached_model: bool,
    /// Every tool that was offered is here, since programs that load a data set want the same fields in each line.
    pub tool_stats: BTreeMap<String, ToolStats>,
    pub spent: Spent,
    pub ended_at: Timestamp,
}

/// What a line was run with.
pub(crate) struct Setup {
    pub model: String,
    pub flags: Flags,
    pub workdir: PathBuf,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct ToolStats {
    pub count: u64,
    pub success: u64,
    pub failure: u64,
}

impl Trajectory {
    pub(crate) fn read(db: &Db, line: BatchLine, mut setup: Setup, progress: &Progress) -> Result<Self> {
        let record = &progress.record;
        let (mut prompt, mut messages, mut is_compacted) = Default::default();
        if let Some(session) = record.session.as_ref().map(|id| db.session_if_kept(id)).transpose()?.flatten() {
            messages = db.whole_history(&session.id)?;
            is_compacted = db.history(&session.id)? != messages;
            prompt = session.prompt;
        }
        if !matches!(progress.status, Status::Answered { .. }) {
            // The history of such a turn ends with a remark of ours.
            messages.pop_if(|last| last.is_answer());
        }
        let steps = messages.iter().filter(|message| matches!(message, Message::Assistant(_))).count();
        let too_many_steps =
            format!("it has no answer at the limit of --max-turns {}; raise that", setup.flags.max_steps);
        let error = match &progress.status {
            Status::Answered { is_cut_off: false, .. } => None,
            Status::Answered { .. } => Some("the answer was cut off at the model's limit on output"),
            Status::Failed { .. } if steps >= setup.flags.max_steps => Some(too_many_steps.as_str()),
            Status::Failed { reason, .. } => Some(record.cause.as_deref().unwrap_or(reason)),
            _ => Some("it was stopped"),
        };
        let answering_model = db.answering_model(record.trace)?;
        // The core takes a message that would fail again out of the history, such as one that is filtered or too long.
        let has_not_reached_model = matches!(progress.status, Status::Failed { .. })
            && answering_model.is_none()
            && steps == 0
            && !messages.is_empty();
        setup.model = answering_model.unwrap_or(setup.model);
        Ok(Self {
            line,
            setup,
            system: secrets::redact(&prompt.system).into_owned(),
            tools: without_secrets(&prompt.tools)?,
            messages: without_secrets(&messages)?,
            is_compacted,
            error: error.map(|error| secrets::redact_lookalikes(error).into_owned()),
            is_cut_off: matches!(progress.status, Status::Answered { is_cut_off: true, .. }),
            has_not_reached_model,
            tool_stats: tool_stats(&prompt.tools, progress),
            spent: progress.spent,
            ended_at: record.ended_at.unwrap_or_else(clock::now),
        })
    }

    pub(crate) fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.messages.iter().filter_map(|it| if let Message::Assistant(reply) = it { Some(reply) } else { None })
    }
}

/// A call counts for the tool that it means, also if it goes through `use_tool`. A command that exits with an error is
/// no failure of its tool.
fn tool_stats(tools: &[ToolSpec], progress: &Progress) -> BTreeMap<String, ToolStats> {
    let names = hermes_tools::names(tools).chain(tools.iter().map(|tool| tool.name.as_str())).chain([UNKNOWN_TOOL]);
    let mut all: BTreeMap<_, _> = names.map(|name| (name.to_owned(), ToolStats::default())).collect();
    let mut calls = [].as_slice();
    for step in &progress.messages {
        match &step.message {
            Message::Assistant(reply) => calls = &reply.calls,
            Message::Tool { call_id, failure, .. } => {
                let call = calls.iter().find(|call| call.id == *call_id && all.contains_key(&call.name));
                let stats = all.entry(call.map_or(UNKNOWN_TOOL, |call| &call.name).into()).or_default();
                let has_failed = failure.is_some_and(ToolFailure::is_error);
                stats.count += 1;
                stats.success += u64::from(!has_failed);
                stats.failure += u64::from(has_failed);
            }
            Message::User { .. } => {}
        }
    }
    all
}

fn without_secrets<T: Serialize + DeserializeOwned>(value: &T) -> Result<T> {
    let mut tree = serde_json::to_value(value)?;
    secrets::redact_json(&mut tree);
    Ok(serde_json::from_str(&tree.to_string())?)
}
