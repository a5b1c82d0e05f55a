//! Builds the system prompt, which stays the same for a session, and the user message, which carries all that varies.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use hermes_adapter::text;
use hermes_base::{as_context, leading_contexts, read_text};
use hermes_config::Config;
use hermes_model::Request;
use hermes_types::{Caller, Prompt, ToolSpec};
use jiff::{Timestamp, ZonedDateTime};
use tracing::warn;

/// The headings of what a user message is given anew for each turn.
const FACTS: &str = "Facts that you remember";
const CHAT_CONTEXT: &str = "Meanwhile in this chat";

const MAX_GUIDE_CHARS: usize = 20_000;

#[derive(Clone, Copy)]
pub enum Audience {
    People,
    /// A scheduled job, which nobody is watching.
    Job,
    /// The agent that has delegated a task.
    Agent,
}

/// What a system prompt is made of, in the order in which it stands there.
pub struct PromptParts<'a> {
    /// What [`persona`] gives.
    pub persona: String,
    pub personality: Option<&'a str>,
    pub audience: Audience,
    /// The path and the text of the file that tells agents how to work in the folder.
    pub guide: Option<(PathBuf, String)>,
    pub skill_index: Option<String>,
    /// Where the agent is, and with whom. It stands late, so that chats share the start of their prompts in a cache.
    pub situation: &'a str,
    pub notes: Option<String>,
}

impl PromptParts<'_> {
    /// `built_at` is the time before the parts were read.
    pub fn into_prompt(self, tools: Arc<[ToolSpec]>, built_at: Timestamp) -> Prompt {
        let guide = self.guide.map(guide);
        let audience = match self.audience {
            Audience::People => include_str!("../../templates/prompts/chat.md"),
            Audience::Job => include_str!("../../templates/prompts/job.md"),
            Audience::Agent => include_str!("../../templates/prompts/subagent.md"),
        };
        let system = join_sections([
            Some(self.persona.as_str()),
            self.personality,
            Some(audience),
            guide.as_deref(),
            self.skill_index.as_deref(),
            Some(self.situation),
            self.notes.as_deref(),
        ]);
        Prompt { system: system.into(), tools, built_at, persona_bytes: self.persona.len() }
    }
}

pub fn prompt_tokens(prompt: &Prompt) -> u64 {
    hermes_model::estimate_tokens(Request { system: &prompt.system, tools: &prompt.tools, messages: &[] })
}

/// What stands in for a `SOUL.md` that is missing or empty.
pub const DEFAULT_PERSONA: &str = include_str!("../../templates/SOUL.md");

/// The start of the prompt, which the owner writes: `SOUL.md` and what the settings add. It reads a file.
pub fn persona(config: &Config, caller: &Caller) -> String {
    if caller.options.has_default_persona {
        return DEFAULT_PERSONA.trim().into();
    }
    let at = caller.origin.as_ref();
    let soul = read_instructions(&config.home.persona_file());
    let soul = config.chats.text(at, |chat| &chat.persona).or(soul.as_deref());
    join_sections([
        soul.or(Some(DEFAULT_PERSONA)),
        config.system_prompt.as_deref(),
        config.chats.text(at, |chat| &chat.prompt),
    ])
}

fn join_sections<const N: usize>(sections: [Option<&str>; N]) -> String {
    sections.into_iter().flatten().map(str::trim).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn guide((path, text): (PathBuf, String)) -> String {
    format!("From {}:\n{}", path.display(), text::clip(&text, MAX_GUIDE_CHARS))
}

/// A file that cannot be read is named in the log and left out, so that it does not hold up every answer.
fn read_instructions(path: &Path) -> Option<String> {
    let text = read_text(path).inspect_err(|error| warn!("going on without it: {error:#}")).ok()??;
    if text.trim().is_empty() { None } else { Some(text) }
}

/// The user message that opens a turn. `chat_context` is the chat's other messages since this session's last turn.
pub fn user_message(
    at: &ZonedDateTime,
    from: Option<&str>,
    facts: &[String],
    chat_context: &[String],
    words: &str,
) -> String {
    let mut header = at.strftime("[%a %F %H:%M %:Q").to_string();
    if let Some(name) = from {
        header.push_str(&format!(", from {}", text::preview(&name.replace(['[', ']'], ""), 60)));
    }
    let facts = as_context(FACTS, &facts.join("\n"));
    let chat_context: String = chat_context.iter().flat_map(|text| [text.as_str(), "\n\n"]).collect();
    format!("{header}]\n{facts}{}{words}", as_context(CHAT_CONTEXT, &chat_context))
}

/// The quoted messages and the openings of documents in a [`user_message`] that ends in the sender's `words`.
pub fn quotations_in(message: &str, words: &str) -> String {
    let (_header, added) = message.strip_suffix(words).unwrap_or(message).split_once('\n').unwrap_or_default();
    let own = leading_contexts(added).filter(|(heading, _)| ![FACTS, CHAT_CONTEXT].contains(heading));
    own.map(|(_, quotation)| quotation).collect()
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    #[test]
    fn chat_context_stays_quoted_whatever_ends_its_lines() {
        let at = Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
        for end in ["\n", "\r\n", "\r", "\u{b}", "\u{c}", "\u{85}", "\u{2028}", "\u{2029}"] {
            let message = user_message(&at, None, &[], &[format!("bo: one{end}two")], "three");
            assert!(message.ends_with(":\n> bo: one\n> two\n> \n\nthree"), "{message:?}");
        }
    }
}
