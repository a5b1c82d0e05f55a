//! All that one reading of an agent's settings has made for it.
//!
//! Invariant: building it has no effect on what is running. A part that runs for long asks [`CurrentSettings`] anew
//! before each piece of work.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use anyhow::Result;
use hermes_access::{Access, ClaimCode, Grants, HomeChats};
use hermes_agent::CompactionSettings;
use hermes_base::Language;
use hermes_config::Config;
use hermes_jobs::{JobManager, JobSettings, RunPolicy, StoredJobs};
use hermes_mcp::Servers;
use hermes_media::MediaServices;
use hermes_memory::Memories;
use hermes_model::{Model, ModelRouter};
use hermes_shell::ShellEnvironment;
use hermes_skills::SkillLibrary;
use hermes_store::{Db, Store};
use hermes_tools::{BackgroundCommands, Services, Toolbox};
use hermes_types::{BotId, Caller};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    backups::settings::BackupSettings,
    bot::{bots::Bots, state::Bot},
    inbox::chat_rules::ChatRules,
    learning::state::ReviewSettings,
    metrics::AgentMetrics,
    outbox::streaming::Streaming,
    session::expiry::SessionExpiry,
    settings::{BusyMode, Keys, PlatformVariables, enabled_platforms},
    usage::budget::Budgets,
};

/// The settings that are in force. All clones see a reload.
#[derive(Clone)]
pub struct CurrentSettings(watch::Sender<Arc<AgentSettings>>);

pub struct AgentSettings {
    /// The name of the agent's profile.
    pub name: Arc<str>,
    pub metrics: AgentMetrics,
    pub(crate) built_at: Instant,
    pub config: Arc<Config>,
    pub access: Arc<Access>,
    pub home_chats: Arc<HomeChats>,
    pub grants: Arc<Grants>,
    pub models: Arc<ModelRouter>,
    pub budgets: Budgets,
    pub memories: Arc<Memories>,
    pub skills: Arc<SkillLibrary>,
    pub shells: Arc<ShellEnvironment>,
    pub toolbox: Toolbox,
    pub(crate) media: Arc<MediaServices>,
    pub(crate) jobs: Arc<JobSettings>,
    pub(crate) backups: BackupSettings,
    pub(crate) personalities: BTreeMap<String, String>,
    pub(crate) compaction: CompactionSettings,
    pub(crate) expiry: SessionExpiry,
    pub(crate) review: ReviewSettings,
    /// `/busy` changes it ahead of the next reading.
    pub(crate) busy_mode: Mutex<BusyMode>,
    pub(crate) max_steps: usize,
    /// Whether a job's result holds the text that its model wrote beside tool calls.
    pub(crate) sends_interim_text: bool,
    /// There is one for each platform on which the agent has a bot.
    pub(crate) bots: Vec<Arc<BotSettings>>,
    /// The platforms that these settings mean to have served, whether or not this process has a bot for them.
    pub(crate) enabled_platforms: Vec<&'static str>,
}

/// How an agent behaves in the chats of one bot.
pub(crate) struct BotSettings {
    pub id: BotId,
    pub rules: ChatRules,
    pub streaming: Option<Streaming>,
    pub sends_interim_text: bool,
    pub can_mention: bool,
    pub has_markup: bool,
    pub sends_files: bool,
    are_messages_costly: bool,
    has_bang_commands: bool,
}

/// The services that outlive a reload. Each reading of the settings is given the same ones.
pub(crate) struct AgentServices {
    pub store: Store,
    pub background: Arc<BackgroundCommands>,
    pub mcp_servers: Arc<Servers>,
    pub claim_code: ClaimCode,
}

impl CurrentSettings {
    pub(crate) fn new(settings: AgentSettings) -> Self {
        Self(watch::Sender::new(settings.into()))
    }

    pub fn latest(&self) -> Arc<AgentSettings> {
        self.0.borrow().clone()
    }

    pub(crate) fn replace(&self, settings: Arc<AgentSettings>) {
        self.0.send_replace(settings);
    }
}

impl AgentSettings {
    pub(crate) fn new(config: Arc<Config>, model: Model, bots: &Bots, lasting: &AgentServices) -> Result<Self> {
        let with_history = bots.one_of_each_platform().filter(|bot| bot.adapter.capabilities().reads_history);
        let services = Services {
            access: Access::new(&config)?
                .with_identities(bots.identities())
                .with_claim_code(lasting.claim_code.clone())
                .into(),
            home_chats: HomeChats::new(&config).into(),
            memories: Memories::new(&config)?.into(),
            media: MediaServices::new(&config)?.into(),
            skills: SkillLibrary::new(&config)?.into(),
            grants: Grants::new(&config)?.into(),
            shells: ShellEnvironment::new(&config)?.into(),
            jobs: JobSettings::new(&config)?.into(),
            models: ModelRouter::new(&config, model)?.into(),
            bots_with_history: with_history.map(|bot| bot.id.clone()).collect(),
            store: lasting.store.clone(),
            background: lasting.background.clone(),
            mcp_servers: lasting.mcp_servers.clone(),
        };
        let keys: Keys = config.keys()?;
        let own_platforms = enabled_platforms(&config).map(|platform| platform.name);
        let enabled_platforms = own_platforms.chain(bots.lent.iter().map(|lent| lent.bot.platform)).collect();
        Ok(Self {
            enabled_platforms,
            toolbox: Toolbox::new(&config, &services)?,
            access: services.access,
            home_chats: services.home_chats,
            memories: services.memories,
            media: services.media,
            skills: services.skills,
            grants: services.grants,
            shells: services.shells,
            jobs: services.jobs,
            models: services.models,
            budgets: Budgets::new(&config)?,
            backups: BackupSettings::new(&config)?,
            personalities: hermes_agent::personalities(&config.yaml)?,
            compaction: CompactionSettings::new(&config.yaml)?,
            expiry: SessionExpiry::new(&keys.session_reset, config.zone.clone())?,
            review: ReviewSettings::new(&keys),
            busy_mode: keys.display.busy_input_mode.into(),
            max_steps: keys.agent.max_turns,
            sends_interim_text: keys.display.interim_assistant_messages,
            bots: bots
                .one_of_each_platform()
                .map(|bot| BotSettings::new(bot, &config, &keys))
                .collect::<Result<_>>()?,
            name: config.home.profile().into(),
            metrics: AgentMetrics::of(&config),
            built_at: Instant::now(),
            config,
        })
    }

    pub(crate) fn bot(&self, id: &BotId) -> Option<&Arc<BotSettings>> {
        self.bots.iter().find(|bot| bot.id == *id)
    }

    /// What starts a command in this bot's chats.
    pub(crate) fn slash(&self, bot: &BotId) -> &'static str {
        if self.bot(bot).is_some_and(|bot| bot.has_bang_commands) { "!" } else { "/" }
    }

    /// Whether this bot's chats get progress, hints and other messages that nobody has asked for.
    pub(crate) fn sends_asides(&self, bot: &BotId) -> bool {
        self.bot(bot).is_none_or(|bot| !bot.are_messages_costly)
    }

    /// The variable by which an owner accepts that this bot's senders can be forged.
    pub(crate) fn allow_approvals_variable(&self, bot: &BotId) -> String {
        self.config.platforms.variable(bot.platform(), "ALLOW_APPROVALS")
    }

    /// The configured language, else the one that is known of the person.
    pub(crate) fn language(&self, known: Option<Language>) -> Language {
        self.config.language.or(known).unwrap_or_default()
    }

    pub fn job_manager<'a>(&'a self, db: &'a Db, caller: &'a Caller) -> JobManager<'a> {
        let Self { config, jobs, access, home_chats, .. } = self;
        JobManager { db, config, settings: jobs, access, home_chats, caller }
    }

    pub fn stored_jobs(&self, store: Store, caller: Caller) -> StoredJobs {
        StoredJobs {
            config: self.config.clone(),
            settings: self.jobs.clone(),
            access: self.access.clone(),
            home_chats: self.home_chats.clone(),
            store,
            caller,
        }
    }

    pub(crate) fn run_policy(&self) -> RunPolicy<'_> {
        let Self { config, access, home_chats, models, .. } = self;
        RunPolicy { access, home_chats, models, language: config.language }
    }
}

impl BotSettings {
    fn new(bot: &Bot, config: &Config, keys: &Keys) -> Result<Arc<Self>> {
        let variables: PlatformVariables = config.platform_variables(bot.platform)?;
        let capabilities = bot.adapter.capabilities();
        let display = keys.display.platforms.0.get(bot.platform).copied().unwrap_or_default();
        let is_free = !capabilities.are_messages_costly;
        let drafts = capabilities.drafts.filter(|_| is_free);
        Ok(Arc::new(Self {
            id: bot.id.clone(),
            rules: ChatRules::new(bot.platform, capabilities.opens_threads, config, keys, &variables),
            streaming: drafts.and_then(|drafts| Streaming::new(drafts, keys, display, &variables)),
            sends_interim_text: display
                .interim_assistant_messages
                .unwrap_or(is_free && keys.display.interim_assistant_messages),
            can_mention: capabilities.mentions,
            has_markup: capabilities.markup,
            sends_files: capabilities.max_upload > 0,
            are_messages_costly: capabilities.are_messages_costly,
            has_bang_commands: capabilities.bang_commands,
        }))
    }
}
