//! How the requests to one model at one provider differ from the plain form of their wire.

use crate::catalog::{ModelInfo, Thinking};

/// The quirks that are known in advance. `LearnedQuirks` holds those that a server reveals at run time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Quirks {
    /// Rejects an assistant message without `reasoning_content`, even one that another model wrote.
    pub demands_reasoning: bool,
    /// The reasoning of every reply is wanted, as for a trajectory.
    pub keeps_reasoning: bool,
    /// Rejects a tool's schema that leaves out a `type` or a `required` list.
    pub demands_strict_schemas: bool,
    /// Rejects a call without its signature, even one that another model made.
    pub demands_signatures: bool,
    /// Rejects a call's id unless it is nine letters or digits.
    pub demands_short_ids: bool,
    /// Takes the limit on output as `max_completion_tokens`, and not as `max_tokens`.
    pub uses_max_completion_tokens: bool,
    /// Treats a key in the `Authorization` header as the login token of a subscription.
    pub refuses_bearer: bool,
    /// Passes Anthropic's cache marks on from Chat Completions. They are set only for Claude.
    pub needs_cache_marks: bool,
    /// Can stream a summary of its reasoning and a call's arguments, which show that the model is at work. A relay may
    /// refuse the fields that ask for this.
    pub streams_progress: bool,
    /// Passes requests on to the model's maker, whose quirks then apply.
    pub forwards_to_maker: bool,
    /// Says in each reply what the call cost.
    pub reports_cost: bool,
    pub headers: Headers,
    pub effort_format: EffortFormat,
    pub thinking: Thinking,
}

/// The fields in which a request on Chat Completions gives the reasoning effort.
#[derive(Clone, Copy, Default)]
pub(crate) enum EffortFormat {
    /// `reasoning_effort`
    #[default]
    Level,
    /// `reasoning: {effort}`
    Nested,
    /// `thinking: {type}`, which is only on or off.
    Switch,
    SwitchAndLevel,
    /// `enable_thinking`
    Flag,
    /// `reasoning_effort`, which is `low`, `high` or `max`. Thinking cannot be switched off.
    ThreeLevels,
}

/// The headers that a provider wants beside the key.
#[derive(Clone, Copy, Default)]
pub(crate) enum Headers {
    #[default]
    None,
    /// An id that stays the same throughout a conversation.
    OpenCode,
    /// Whether a person or the agent began the request, and whether it holds pictures.
    Copilot,
}

pub(crate) const NO_QUIRKS: Quirks = Quirks {
    demands_reasoning: false,
    keeps_reasoning: false,
    demands_strict_schemas: false,
    demands_signatures: false,
    demands_short_ids: false,
    uses_max_completion_tokens: false,
    refuses_bearer: false,
    needs_cache_marks: false,
    streams_progress: false,
    forwards_to_maker: false,
    reports_cost: false,
    headers: Headers::None,
    effort_format: EffortFormat::Level,
    thinking: Thinking::OnRequest,
};

impl Quirks {
    /// Adds the quirks of one model to those of its provider.
    pub(crate) fn for_model(mut self, model: &str, info: &ModelInfo) -> Self {
        if self.forwards_to_maker {
            self.demands_reasoning = ["kimi-", "deepseek-", "mimo-"].iter().any(|family| model.starts_with(family));
            self.demands_strict_schemas = model.starts_with("kimi-");
        }
        let is_at_maker = self.forwards_to_maker || matches!(self.effort_format, EffortFormat::Switch);
        if info.has_three_effort_levels && is_at_maker {
            self.effort_format = EffortFormat::ThreeLevels;
        }
        self.thinking = info.thinking;
        self
    }
}
