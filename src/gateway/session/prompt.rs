//! Gathers what goes into a session's system prompt.

use std::sync::Arc;

use hermes_access::Toolset;
use hermes_agent::{Audience, PromptParts};
use hermes_base::clock;
use hermes_skills::SkillReader;
use hermes_store::KnownChat;
use hermes_types::{Caller, Prompt, ToolSpec};

use crate::{agent_settings::AgentSettings, session::situation};

/// `chat` is the one that gets the answer. This reads files, and so blocks.
pub(crate) fn build(
    agent: &AgentSettings,
    caller: &Caller,
    audience: Audience,
    chat: Option<&KnownChat>,
    tools: Arc<[ToolSpec]>,
    personality: Option<&str>,
) -> Prompt {
    let built_at = clock::now();
    let toolsets = agent.grants.of(caller);
    let uses_shell = Toolset::any_uses_shell(&toolsets);
    let parts = PromptParts {
        persona: hermes_agent::persona(&agent.config, caller),
        personality: personality.and_then(|name| agent.personalities.get(name)).map(String::as_str),
        audience,
        guide: if uses_shell { agent.shells.context_file(caller) } else { None },
        skill_index: SkillReader::new(&agent.skills, &agent.grants, caller).index(),
        situation: &situation::describe(agent, caller, audience, chat, &tools),
        notes: if toolsets.contains(&Toolset::Memory) { agent.memories.snapshot(caller) } else { None },
    };
    parts.into_prompt(tools, built_at)
}

/// Whether the persona or the situation has changed since `prompt` was built. This reads a file, and so blocks.
pub(crate) fn is_outdated(
    agent: &AgentSettings,
    caller: &Caller,
    audience: Audience,
    chat: Option<&KnownChat>,
    prompt: &Prompt,
) -> bool {
    !prompt.has_persona(&hermes_agent::persona(&agent.config, caller))
        || !prompt.system.contains(&situation::describe(agent, caller, audience, chat, &prompt.tools))
}
