//! The providers that hermes knows, as data. Adding one takes one entry.

use super::{Facts, wire::Wire};

pub struct Provider {
    pub id: &'static str,
    pub title: &'static str,
    /// The first that is set holds the key.
    pub key_variables: &'static [&'static str],
    /// Where people make a key.
    pub key_page: Option<&'static str>,
    pub default_model: Option<&'static str>,
    pub hosting: Hosting,
    /// Where `/models` and the wire's own path are found.
    pub address: Option<&'static str>,
    /// A separate service for mainland China, which takes other keys under the same variables.
    pub china_address: Option<&'static str>,
    /// The address of the provider's own API. Homes of the Python release hold it, and here it means `address`.
    pub(super) native_address: Option<&'static str>,
    /// How the keys of its subscription start, and the address that takes those.
    pub(super) plan: Option<(&'static str, &'static str)>,
    pub(super) wire: Wire,
    pub(super) aliases: &'static [&'static str],
    /// How the variables for its address and its proxy start.
    pub(super) prefix: &'static str,
    pub(super) deviations: Deviations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hosting {
    /// A service that needs a key, and is chosen when its key is set.
    Cloud,
    /// A program on the user's machine.
    Local,
    /// Any server, named by its address.
    Custom,
    /// No server at all.
    BuiltIn,
}

/// Where a provider departs from the plain form of its wire.
#[derive(Clone, Copy, Default)]
pub struct Deviations {
    /// Refuses an assistant message without `reasoning_content`, even one that another model wrote.
    pub demands_reasoning: bool,
    /// Refuses a tool's schema that leaves out a `type` or a `required` list.
    pub demands_strict_schemas: bool,
    /// Refuses a call without its signature, even one that another model made.
    pub demands_signatures: bool,
    /// Refuses a call's id unless it is nine letters or digits.
    pub demands_short_ids: bool,
    /// Calls the cap on output `max_completion_tokens`.
    pub renames_cap: bool,
    /// Takes a key in `Authorization` for a subscriber's token.
    pub refuses_bearer: bool,
    /// Passes Anthropic's cache marks on from Chat Completions. They are set only for Claude.
    pub needs_cache_marks: bool,
    pub dial: Dial,
}

/// How Chat Completions says how hard to think.
#[derive(Clone, Copy, Default)]
pub enum Dial {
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
}

const PLAIN: Deviations = Deviations {
    demands_reasoning: false,
    demands_strict_schemas: false,
    demands_signatures: false,
    demands_short_ids: false,
    renames_cap: false,
    refuses_bearer: false,
    needs_cache_marks: false,
    dial: Dial::Level,
};
const KIMI: Deviations =
    Deviations { demands_reasoning: true, demands_strict_schemas: true, dial: Dial::Switch, ..PLAIN };
const RESELLER: Deviations = Deviations { needs_cache_marks: true, dial: Dial::Nested, ..PLAIN };
const QWEN: Deviations = Deviations { dial: Dial::Flag, ..PLAIN };

const CLOUD: Provider = Provider {
    id: "",
    title: "",
    key_variables: &[],
    key_page: None,
    default_model: None,
    hosting: Hosting::Cloud,
    address: None,
    china_address: None,
    native_address: None,
    plan: None,
    wire: Wire::ChatCompletions,
    aliases: &[],
    prefix: "",
    deviations: PLAIN,
};

pub(super) const OPENAI: Provider = Provider {
    id: "openai-api",
    title: "OpenAI",
    key_page: Some("https://platform.openai.com/api-keys"),
    aliases: &["openai"],
    prefix: "OPENAI",
    key_variables: &["OPENAI_API_KEY"],
    address: Some("https://api.openai.com/v1"),
    default_model: Some("gpt-5.4"),
    wire: Wire::Responses,
    deviations: Deviations { renames_cap: true, ..PLAIN },
    ..CLOUD
};

pub(super) const OPENROUTER: Provider = Provider {
    id: "openrouter",
    title: "OpenRouter",
    key_page: Some("https://openrouter.ai/keys"),
    aliases: &["or"],
    prefix: "OPENROUTER",
    key_variables: &["OPENROUTER_API_KEY"],
    address: Some("https://openrouter.ai/api/v1"),
    default_model: Some("z-ai/glm-5.3"),
    deviations: RESELLER,
    ..CLOUD
};

pub(super) const CUSTOM: Provider = Provider {
    id: "custom",
    title: "Another OpenAI-compatible server",
    aliases: &["openai-compatible", "local", "vllm", "llamacpp", "llama.cpp"],
    hosting: Hosting::Custom,
    prefix: OPENAI.prefix,
    key_variables: OPENAI.key_variables,
    ..CLOUD
};

/// When several keys are set, the first provider here wins.
pub static PROVIDERS: &[Provider] = &[
    Provider {
        id: "deepseek",
        title: "DeepSeek",
        key_page: Some("https://platform.deepseek.com/api_keys"),
        prefix: "DEEPSEEK",
        key_variables: &["DEEPSEEK_API_KEY"],
        address: Some("https://api.deepseek.com/v1"),
        default_model: Some("deepseek-flash"),
        deviations: Deviations { demands_reasoning: true, dial: Dial::SwitchAndLevel, ..PLAIN },
        ..CLOUD
    },
    OPENROUTER,
    OPENAI,
    Provider {
        id: "anthropic",
        title: "Anthropic (Claude)",
        key_page: Some("https://console.anthropic.com/settings/keys"),
        aliases: &["claude"],
        prefix: "ANTHROPIC",
        key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_TOKEN"],
        address: Some("https://api.anthropic.com/v1"),
        native_address: Some("https://api.anthropic.com"),
        default_model: Some("claude-sonnet-5"),
        wire: Wire::Messages,
        deviations: Deviations { refuses_bearer: true, ..PLAIN },
        ..CLOUD
    },
    Provider {
        id: "zai",
        title: "Z.AI (GLM)",
        key_page: Some("https://z.ai/manage-apikey/apikey-list, or in China https://open.bigmodel.cn"),
        aliases: &["glm", "zhipu", "z-ai"],
        prefix: "GLM",
        key_variables: &["GLM_API_KEY", "ZAI_API_KEY", "Z_AI_API_KEY"],
        address: Some("https://api.z.ai/api/paas/v4"),
        china_address: Some("https://open.bigmodel.cn/api/paas/v4"),
        default_model: Some("glm-5.3"),
        deviations: Deviations { dial: Dial::Switch, ..PLAIN },
        ..CLOUD
    },
    Provider {
        id: "kimi-coding",
        title: "Kimi",
        key_page: Some("https://platform.moonshot.ai"),
        aliases: &["kimi", "moonshot"],
        prefix: "KIMI",
        key_variables: &["KIMI_API_KEY", "KIMI_CODING_API_KEY"],
        address: Some("https://api.moonshot.ai/v1"),
        plan: Some(("sk-kimi-", "https://api.kimi.com/coding")),
        default_model: Some("kimi-k3"),
        deviations: KIMI,
        ..CLOUD
    },
    Provider {
        id: "kimi-coding-cn",
        title: "Kimi (China)",
        key_page: Some("https://platform.moonshot.cn"),
        aliases: &["kimi-cn", "moonshot-cn"],
        prefix: "KIMI_CN",
        key_variables: &["KIMI_CN_API_KEY"],
        address: Some("https://api.moonshot.cn/v1"),
        default_model: Some("kimi-k3"),
        deviations: KIMI,
        ..CLOUD
    },
    Provider {
        id: "alibaba",
        title: "Alibaba (Qwen)",
        key_page: Some("https://modelstudio.console.alibabacloud.com, or in China https://bailian.console.aliyun.com"),
        aliases: &["dashscope"],
        prefix: "DASHSCOPE",
        key_variables: &["DASHSCOPE_API_KEY"],
        address: Some("https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
        china_address: Some("https://dashscope.aliyuncs.com/compatible-mode/v1"),
        default_model: Some("qwen3.7-plus"),
        deviations: QWEN,
        ..CLOUD
    },
    Provider {
        id: "alibaba-coding-plan",
        title: "Alibaba (coding plan)",
        key_page: Some("https://modelstudio.console.alibabacloud.com"),
        prefix: "ALIBABA_CODING_PLAN",
        key_variables: &["ALIBABA_CODING_PLAN_API_KEY", "DASHSCOPE_API_KEY"],
        address: Some("https://coding-intl.dashscope.aliyuncs.com/v1"),
        default_model: Some("qwen3.7-plus"),
        deviations: QWEN,
        ..CLOUD
    },
    Provider {
        id: "minimax",
        title: "MiniMax",
        key_page: Some("https://platform.minimax.io"),
        prefix: "MINIMAX",
        key_variables: &["MINIMAX_API_KEY"],
        address: Some("https://api.minimax.io/anthropic"),
        default_model: Some("MiniMax-M3"),
        ..CLOUD
    },
    Provider {
        id: "minimax-cn",
        title: "MiniMax (China)",
        key_page: Some("https://platform.minimaxi.com"),
        prefix: "MINIMAX_CN",
        key_variables: &["MINIMAX_CN_API_KEY"],
        address: Some("https://api.minimaxi.com/anthropic"),
        default_model: Some("MiniMax-M3"),
        ..CLOUD
    },
    Provider {
        id: "xai",
        title: "xAI (Grok)",
        key_page: Some("https://console.x.ai"),
        aliases: &["grok"],
        prefix: "XAI",
        key_variables: &["XAI_API_KEY"],
        address: Some("https://api.x.ai/v1"),
        default_model: Some("grok-4.6"),
        wire: Wire::Responses,
        ..CLOUD
    },
    Provider {
        id: "gemini",
        title: "Google Gemini",
        key_page: Some("https://aistudio.google.com/apikey"),
        aliases: &["google"],
        prefix: "GEMINI",
        key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        address: Some("https://generativelanguage.googleapis.com/v1beta/openai"),
        native_address: Some("https://generativelanguage.googleapis.com/v1beta"),
        default_model: Some("gemini-3.8-flash"),
        deviations: Deviations { demands_signatures: true, ..PLAIN },
        ..CLOUD
    },
    Provider {
        id: "nous",
        title: "Nous Portal",
        key_page: Some("https://portal.nousresearch.com"),
        aliases: &["nous-portal"],
        prefix: "NOUS_INFERENCE",
        key_variables: &["NOUS_API_KEY"],
        address: Some("https://inference-api.nousresearch.com/v1"),
        default_model: Some("anthropic/claude-sonnet-5"),
        deviations: RESELLER,
        ..CLOUD
    },
    Provider {
        id: "xiaomi",
        title: "Xiaomi (MiMo)",
        key_page: Some("https://platform.xiaomimimo.com"),
        aliases: &["mimo"],
        prefix: "XIAOMI",
        key_variables: &["XIAOMI_API_KEY"],
        address: Some("https://api.xiaomimimo.com/v1"),
        default_model: Some("mimo-v2.6-pro"),
        deviations: Deviations { demands_reasoning: true, dial: Dial::Switch, ..PLAIN },
        ..CLOUD
    },
    Provider {
        id: "stepfun",
        title: "StepFun",
        key_page: Some("https://platform.stepfun.ai"),
        aliases: &["step"],
        prefix: "STEPFUN",
        key_variables: &["STEPFUN_API_KEY"],
        address: Some("https://api.stepfun.ai/step_plan/v1"),
        default_model: Some("step-3.5-flash"),
        ..CLOUD
    },
    Provider {
        id: "tencent-tokenhub",
        title: "Tencent TokenHub",
        key_page: Some("https://console.cloud.tencent.com/tokenhub"),
        prefix: "TOKENHUB",
        key_variables: &["TOKENHUB_API_KEY"],
        address: Some("https://tokenhub.tencentmaas.com/v1"),
        default_model: Some("hy3-preview"),
        ..CLOUD
    },
    Provider {
        id: "nvidia",
        title: "NVIDIA",
        key_page: Some("https://build.nvidia.com"),
        prefix: "NVIDIA",
        key_variables: &["NVIDIA_API_KEY"],
        address: Some("https://integrate.api.nvidia.com/v1"),
        default_model: Some("nvidia/nemotron-3-super-120b-a12b"),
        ..CLOUD
    },
    Provider {
        id: "fireworks",
        title: "Fireworks",
        key_page: Some("https://app.fireworks.ai"),
        prefix: "FIREWORKS",
        key_variables: &["FIREWORKS_API_KEY"],
        address: Some("https://api.fireworks.ai/inference/v1"),
        default_model: Some("accounts/fireworks/models/glm-5p2"),
        ..CLOUD
    },
    Provider {
        id: "ollama",
        title: "Ollama",
        hosting: Hosting::Local,
        prefix: "OLLAMA",
        address: Some("http://127.0.0.1:11434/v1"),
        ..CLOUD
    },
    Provider {
        id: "ollama-cloud",
        title: "Ollama Cloud",
        key_page: Some("https://ollama.com/settings/keys"),
        prefix: "OLLAMA",
        key_variables: &["OLLAMA_API_KEY"],
        address: Some("https://ollama.com/v1"),
        default_model: Some("nemotron-3-nano:30b"),
        ..CLOUD
    },
    Provider {
        id: "lmstudio",
        title: "LM Studio",
        hosting: Hosting::Local,
        prefix: "LM",
        key_variables: &["LM_API_KEY"],
        address: Some("http://127.0.0.1:1234/v1"),
        ..CLOUD
    },
    CUSTOM,
    Provider { id: "echo", title: "No model: repeat each message", hosting: Hosting::BuiltIn, ..CLOUD },
];

impl Provider {
    /// The provider with this id or alias, in any case and with `_` for `-`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.to_lowercase().replace('_', "-");
        PROVIDERS.iter().find(|provider| provider.id == name || provider.aliases.contains(&name.as_str()))
    }

    /// Whether it serves only the models that it makes itself.
    pub(super) fn is_maker(&self) -> bool {
        let sells = |maker: &str| self.id.strip_suffix("-cn").unwrap_or(self.id) == maker;
        self.default_model.and_then(Facts::listed).is_some_and(|(maker, _)| sells(maker))
    }

    pub fn address_variable(&self) -> String {
        format!("{}_BASE_URL", self.prefix)
    }

    pub fn proxy_variable(&self) -> String {
        format!("{}_PROXY", self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_gives_each_providers_keys_and_default_model() {
        let manual = include_str!("../../docs/models.md");
        // The variables of a custom server have a section of their own.
        for provider in PROVIDERS.iter().filter(|provider| provider.hosting != Hosting::Custom) {
            let row = manual.lines().find(|line| line.starts_with(&format!("| `{}`", provider.id))).expect(provider.id);
            for fact in provider.key_variables.iter().chain(&provider.default_model).chain(provider.aliases) {
                assert!(row.contains(&format!("`{fact}`")), "{}: {fact}", provider.id);
            }
        }
    }
}
