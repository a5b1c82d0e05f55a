//! A session's system prompt and tools, and the forms in which memory stands in what the model is sent.

use std::sync::Arc;

use hermes_adapter::text;
use hermes_base::secrets;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::message::ToolSpec;

/// A session's prompt is stored with it, so that each request extends the one before and the provider's cache hits.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Prompt {
    pub system: Arc<str>,
    pub tools: Arc<[ToolSpec]>,
    pub built_at: Timestamp,
    /// How much of `system` the owner wrote.
    #[serde(default)]
    pub persona_bytes: usize,
}

impl Prompt {
    pub fn has_persona(&self, persona: &str) -> bool {
        self.system.get(..self.persona_bytes) == Some(persona)
    }
}

/// The heading above the notes in a prompt.
pub const MEMORY_HEADING: &str = "# Memory\n";

const MAX_RECALLED_FACT_CHARS: usize = 300;

/// Gives a fact as a turn is told it: one line of bounded length.
pub fn as_recalled(fact: &str) -> String {
    text::preview(&secrets::redact(fact), MAX_RECALLED_FACT_CHARS)
}
