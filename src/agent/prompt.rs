//! What the model is told: a prompt that stays the same for a session, and a question that carries all that varies.

use std::path::{Path, PathBuf};

use hermes_adapter::text;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::as_context;
use crate::{
    clock,
    config::{Config, read_text},
    gateway::Gateway,
    identity::TERMINAL,
    model::{self, Request, ToolSpec},
    skills::Reader,
    tools::{Caller, Toolset},
};

const MAX_GUIDE_CHARS: usize = 20_000;

/// It is stored with the session, so that each request extends the one before and the provider's cache hits.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Prompt {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub built_at: Timestamp,
    /// How much of `system` the owner wrote.
    #[serde(default)]
    pub persona_bytes: usize,
}

#[derive(Clone, Copy)]
pub enum Audience {
    People,
    /// A scheduled job.
    Nobody,
    /// The agent that has delegated a task.
    Agent,
}

impl Prompt {
    pub fn build(
        gateway: &Gateway,
        caller: &Caller,
        audience: Audience,
        tools: Vec<ToolSpec>,
        personality: Option<&str>,
    ) -> Self {
        let (persona, built_at) = (persona(&gateway.config, caller), clock::now());
        let personality = personality.and_then(|name| gateway.config.personalities.get(name));
        let toolsets = gateway.toolbox.grants.of(caller);
        let guide =
            Toolset::any_uses_machine(&toolsets).then(|| gateway.toolbox.machine.guide(caller)).flatten().map(guide);
        let has_memory = toolsets.contains(&Toolset::Memory);
        let memory = has_memory.then(|| gateway.memories.snapshot(caller)).flatten();
        let skills = Reader::new(gateway, caller).index();
        let at = caller.origin.as_ref();
        let sends_files = Toolset::any_uses_machine(&toolsets) && at.is_none_or(|at| at.platform != TERMINAL);
        let sections = [
            Some(persona.as_str()),
            personality.map(String::as_str),
            Some(match audience {
                Audience::People => include_str!("../../templates/prompts/chat.md"),
                Audience::Nobody => include_str!("../../templates/prompts/job.md"),
                Audience::Agent => include_str!("../../templates/prompts/subagent.md"),
            }),
            sends_files.then_some(include_str!("../../templates/prompts/files.md")),
            guide.as_deref(),
            skills.as_deref(),
            memory.as_deref(),
        ];
        let system = joined(sections);
        Self { system, tools, built_at, persona_bytes: persona.len() }
    }

    /// Whether it opens as `SOUL.md` and the settings now say.
    pub fn has_present_persona(&self, config: &Config, caller: &Caller) -> bool {
        self.system.get(..self.persona_bytes) == Some(&persona(config, caller))
    }

    pub fn tokens(&self) -> u64 {
        model::estimate_tokens(Request { system: &self.system, tools: &self.tools, messages: &[] })
    }
}

fn persona(config: &Config, caller: &Caller) -> String {
    let (at, soul) = (caller.origin.as_ref(), instructions(&config.home.join("SOUL.md")));
    let soul = config.chats.text(at, |chat| &chat.persona).or(soul.as_deref());
    let usual = include_str!("../../templates/SOUL.md");
    joined([soul.or(Some(usual)), config.system_prompt.as_deref(), config.chats.text(at, |chat| &chat.prompt)])
}

fn joined<const N: usize>(sections: [Option<&str>; N]) -> String {
    sections.into_iter().flatten().map(str::trim).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn guide((path, text): (PathBuf, String)) -> String {
    format!("From {}:\n{}", path.display(), text::clip(&text, MAX_GUIDE_CHARS))
}

/// A file that cannot be read is named in the log and left out, so that it does not hold up every answer.
fn instructions(path: &Path) -> Option<String> {
    let text = read_text(path).inspect_err(|error| warn!("going on without it: {error:#}")).ok()??;
    (!text.trim().is_empty()).then_some(text)
}

/// The user message that opens a turn. `overheard` is what the chat saw meanwhile and this session did not.
pub fn question(at: &ZonedDateTime, from: Option<&str>, facts: &[String], overheard: &[String], words: &str) -> String {
    let mut header = at.strftime("[%a %F %H:%M %:Q").to_string();
    if let Some(name) = from {
        header.push_str(&format!(", from {}", text::preview(&name.replace(['[', ']'], ""), 60)));
    }
    let facts = as_context("Facts that you remember", &facts.join("\n"));
    let overheard: String = overheard.iter().flat_map(|text| [text.as_str(), "\n\n"]).collect();
    format!("{header}]\n{facts}{}{words}", as_context("Meanwhile in this chat", &overheard))
}
