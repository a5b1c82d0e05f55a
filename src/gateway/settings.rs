//! The settings of turns, sessions, chats, streaming and budgets.

use std::num::NonZeroU32;

use anyhow::Result;
use hermes_adapter::Platform;
use hermes_config::{ByPlatform, Config, SettingNames, Text, has_credential};
use serde::Deserialize;

use crate::backups::settings::BackupKeys;

#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct Keys {
    pub agent: AgentKeys,
    /// With 0, the default holds.
    pub max_concurrent_turns: u16,
    pub cron: CronKeys,
    pub group_sessions_per_user: bool,
    pub thread_sessions_per_user: bool,
    pub members: MemberKeys,
    pub session_reset: SessionResetKeys,
    pub learning: LearningKeys,
    pub skills: SkillKeys,
    pub memory: MemoryKeys,
    pub streaming: StreamingKeys,
    pub display: DisplayKeys,
}

impl Default for Keys {
    fn default() -> Self {
        Self {
            agent: AgentKeys::default(),
            max_concurrent_turns: 0,
            cron: CronKeys::default(),
            group_sessions_per_user: true,
            thread_sessions_per_user: false,
            members: MemberKeys::default(),
            session_reset: SessionResetKeys::default(),
            learning: LearningKeys::default(),
            skills: SkillKeys::default(),
            memory: MemoryKeys::default(),
            streaming: StreamingKeys::default(),
            display: DisplayKeys::default(),
        }
    }
}

#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct AgentKeys {
    /// The most model calls in one turn.
    pub max_turns: usize,
}

impl Default for AgentKeys {
    fn default() -> Self {
        Self { max_turns: 90 }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct CronKeys {
    /// With 0, the default holds.
    pub max_parallel_jobs: u16,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct MemberKeys {
    pub messages_per_minute: Option<NonZeroU32>,
}

#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct SessionResetKeys {
    pub mode: ResetMode,
    pub idle_minutes: u32,
    pub at_hour: i8,
    pub notify: bool,
}

impl Default for SessionResetKeys {
    fn default() -> Self {
        Self { mode: ResetMode::None, idle_minutes: 1440, at_hour: 4, notify: true }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ResetMode {
    #[serde(alias = "off", alias = "false")]
    None,
    Idle,
    Daily,
    Both,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct LearningKeys {
    pub enabled: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct SkillKeys {
    /// How many tool calls in a turn start a review.
    pub creation_nudge_interval: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct MemoryKeys {
    /// After how many turns a session is reviewed anyway.
    pub nudge_interval: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct StreamingKeys {
    pub enabled: Option<bool>,
    /// `off` switches streaming off. The Python release's other values change nothing.
    pub transport: Text,
}

#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct DisplayKeys {
    pub busy_input_mode: BusyMode,
    pub tool_progress: Option<ToolProgress>,
    pub interim_assistant_messages: bool,
    pub platforms: ByPlatform<PlatformDisplayKeys>,
}

impl Default for DisplayKeys {
    fn default() -> Self {
        Self {
            busy_input_mode: BusyMode::Queue,
            tool_progress: None,
            interim_assistant_messages: true,
            platforms: ByPlatform::default(),
        }
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(crate) struct PlatformDisplayKeys {
    pub streaming: Option<bool>,
    pub tool_progress: Option<ToolProgress>,
    pub interim_assistant_messages: Option<bool>,
}

/// What becomes of a message that comes while its session is busy.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum BusyMode {
    Queue,
    /// The sender's running turn is cancelled.
    Interrupt,
    /// The sender's running turn reads it after its next tool call. If that makes none, it has a turn of its own.
    Steer,
    /// It gets a session of its own. Only `/background` chooses this.
    #[serde(skip)]
    Background,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ToolProgress {
    #[serde(alias = "false")]
    Off,
    #[serde(rename = "new")]
    Names,
    #[serde(rename = "all", alias = "verbose", alias = "true")]
    WithArguments,
}

/// The Python release has its own word for a chat on each platform, so each list has three names. They are joined.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) struct PlatformVariables {
    pub require_mention: Option<bool>,
    pub thread_require_mention: Option<bool>,
    pub auto_thread: Option<bool>,
    pub streaming: Option<bool>,
    pub allow_bots: AllowBots,
    /// In these two, only `disabled` has an effect.
    pub group_policy: Text,
    pub dm_policy: Text,
    pub listen_chats: Vec<String>,
    pub free_response_chats: Vec<String>,
    pub free_response_channels: Vec<String>,
    pub free_response_rooms: Vec<String>,
    pub mention_only_chats: Vec<String>,
    pub mention_only_channels: Vec<String>,
    pub mention_only_rooms: Vec<String>,
    pub allowed_chats: Vec<String>,
    pub allowed_channels: Vec<String>,
    pub allowed_rooms: Vec<String>,
    pub ignored_chats: Vec<String>,
    pub ignored_channels: Vec<String>,
    pub ignored_rooms: Vec<String>,
}

/// When the messages of other bots are answered.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum AllowBots {
    #[default]
    #[serde(alias = "false")]
    None,
    Mentions,
    /// Whenever a person's would be.
    #[serde(alias = "true")]
    All,
}

/// This is read alone, so that the other variables of a platform that is switched off may be wrong.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
struct PlatformSwitch {
    enabled: Option<bool>,
}

/// This is read alone, so that `hermes usage` works whatever else is wrong.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct BudgetKeys {
    pub budgets: Option<BudgetSection>,
}

/// A key that is misspelt would lift a limit unnoticed, so here none is ignored.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "`overall`, `per_member` or `per_job` below it")]
pub(crate) struct BudgetSection {
    pub overall: Option<LimitKeys>,
    pub per_member: Option<LimitKeys>,
    pub per_job: Option<LimitKeys>,
    pub warn_at: Option<Text>,
    pub yuan_per_dollar: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a limit such as {tokens: 200k} or {dollars: 2}")]
pub(crate) struct LimitKeys {
    pub tokens: Option<Text>,
    pub dollars: Option<Text>,
    pub yuan: Option<Text>,
}

/// Whether the platform has a credential set and is not switched off.
pub fn is_platform_enabled(platform: &Platform, config: &Config) -> Result<bool> {
    Ok(has_credential(platform, &config.vars)
        && config.platform_variables::<PlatformSwitch>(platform.name)?.enabled != Some(false))
}

/// The platforms that the settings mean to have served. One whose switch cannot be read is among them, and is refused
/// when it is opened.
pub fn enabled_platforms(config: &Config) -> impl Iterator<Item = &'static Platform> {
    config.platforms.iter().filter(|platform| is_platform_enabled(platform, config).unwrap_or(true))
}

pub fn declare_settings(names: &mut SettingNames) {
    names.add_keys::<Keys>();
    names.add_keys::<BudgetKeys>();
    names.add_keys::<BackupKeys>();
    names.add_platform_variables::<PlatformVariables>();
    names.add_platform_variables::<PlatformSwitch>();
    // Each bot's `Net` reads this one.
    names.variables.insert("<P>_PROXY".into());
}
