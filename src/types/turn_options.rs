//! What a front end asks of one turn, beyond the settings.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::identity::ChatRef;

/// A person's message from a platform has the default options, but for the skills that are bound to its chat.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnOptions {
    /// The toolsets that replace the platform's list. An empty list means none.
    pub toolsets: Option<Vec<String>>,
    /// The skills that are loaded into the session, unless the model is still sent them.
    pub skills: Vec<String>,
    /// What is added to the system prompt.
    pub instructions: Option<String>,
    /// The working folder, in place of the configured one.
    pub workdir: Option<PathBuf>,
    /// This replaces `agent.max_turns`.
    pub max_steps: Option<usize>,
    /// Whether the turn is in no scope. It then has no memory and no past sessions, and can make no jobs.
    pub is_isolated: bool,
    /// Whether the prompt has the built-in persona, and nothing of what an owner has told their agent.
    pub has_default_persona: bool,
    /// Whether an owner's risky calls run unasked, as with `approvals.mode: off`.
    pub skips_approvals: bool,
    /// Whether nobody is there to answer a question that the turn asks.
    pub is_unattended: bool,
    pub skips_review: bool,
    /// Whether the text is a machine's report. The model gets it as data, and need not answer.
    pub is_report: bool,
    /// Whether the front end of a submission lets an owner approve their own calls. If not, they are asked in a chat.
    pub takes_approvals: bool,
    /// Whether a submission is stopped once nobody follows it, as when its client hangs up or the gateway restarts.
    pub needs_follower: bool,
    /// The chats that get a submission's answer.
    pub deliver_to: Vec<ChatRef>,
}

impl TurnOptions {
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
