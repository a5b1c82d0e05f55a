//! One attempt at a line, with what it began under.
//!
//! Invariant: it is its submission's idempotency key. So a later start knows all of this of a turn that it finds in the
//! store, also of one that has ended.

use anyhow::Result;
use hermes_store::BatchLine;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub line: u64,
    /// How many came before it.
    pub number: u32,
    /// A copy of the output folder has the batch's id, and may have given the line's id to another prompt.
    prompt_digest: String,
    pub flags: Flags,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Flags {
    pub toolsets: Vec<String>,
    pub skips_approvals: bool,
    pub max_steps: usize,
}

impl Attempt {
    pub(crate) fn new(line: &BatchLine, flags: Flags) -> Self {
        Self { line: line.id, number: line.attempts, prompt_digest: digest(line), flags }
    }

    pub(crate) fn from_key(key: &str) -> Option<Self> {
        serde_json::from_str(key).ok()
    }

    pub(crate) fn key(&self) -> Result<String> {
        Ok(serde_json::to_string(self)?)
    }

    pub(crate) fn has_prompt_of(&self, line: &BatchLine) -> bool {
        self.prompt_digest == digest(line)
    }
}

impl Flags {
    /// Names a right that these give and the others do not.
    pub(crate) fn right_beyond(&self, others: &Self) -> Option<String> {
        if self.skips_approvals && !others.skips_approvals {
            return Some("--yolo".into());
        }
        self.toolsets.iter().find(|set| !others.toolsets.contains(set)).map(|set| format!("the toolset {set}"))
    }
}

fn digest(line: &BatchLine) -> String {
    hex::encode(&Sha256::digest(&line.prompt)[..8])
}
