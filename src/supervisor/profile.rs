//! One profile that the gateway serves: its last good settings, and why its agent cannot run, if it cannot.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use hermes_adapter::Platform;
use hermes_base::{Home, NoticeError, backoff, secrets};
use hermes_config::{Config, FileVersions, Platforms};
use hermes_model::{Model, ModelSettings};
use hermes_runtime::enabled_platforms;
use tracing::{Span, error, info_span};

/// An agent that has run for this long starts again without a wait after a failure.
const STEADY: Duration = Duration::from_secs(60);
const DATABASE_RETRY: Duration = Duration::from_millis(500);

/// The provider and the model that the command line names.
pub(crate) type ModelFlags = (Option<String>, Option<String>);

pub(crate) struct Profile {
    pub home: Home,
    /// Whether it is the gateway's own.
    pub is_main: bool,
    pub model_flags: ModelFlags,
    /// There are none until the files have been good once.
    pub config: Option<Arc<Config>>,
    /// What the settings say of each bot's connection. The agent is restarted when this changes.
    pub connections: Vec<Connection>,
    /// A command such as `hermes profile delete` wants the home for itself.
    is_withdrawn: bool,
    /// Why the files were last refused.
    pub refusal: Option<NoticeError>,
    fault: Option<Fault>,
    failures: u32,
    seen: FileVersions,
    tried: Option<FileVersions>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Connection {
    pub platform: &'static str,
    variables: Vec<Option<String>>,
    /// The profile that has the same bot, and keeps it.
    pub duplicate_of: Option<String>,
}

struct Fault {
    cause: String,
    retry: Retry,
}

/// When an agent that has failed is started again.
enum Retry {
    WithOtherSettings,
    AfterBackoff(Instant),
    WhenDatabaseMayBeBack(Instant),
}

impl Profile {
    pub(crate) fn main(config: Arc<Config>, model_flags: ModelFlags) -> Self {
        let versions = config.file_versions.clone();
        let blank = Self::further(config.home.clone());
        let mut profile = Self { is_main: true, model_flags, seen: versions.clone(), tried: Some(versions), ..blank };
        profile.accept(config);
        profile
    }

    pub(crate) fn further(home: Home) -> Self {
        Self {
            home,
            is_main: false,
            model_flags: ModelFlags::default(),
            config: None,
            connections: Vec::new(),
            is_withdrawn: false,
            refusal: None,
            fault: None,
            failures: 0,
            seen: FileVersions::default(),
            tried: None,
        }
    }

    pub(crate) fn name(&self) -> &str {
        self.home.profile()
    }

    /// What a further agent logs names it.
    pub(crate) fn span(&self) -> Span {
        if self.is_main { Span::none() } else { info_span!("agent", agent = self.name()) }
    }

    /// Whether the files are to be read now, given their present versions. An editor may write in several steps, so a
    /// change counts once they look the same twice in a row.
    pub(crate) fn should_read(&mut self, versions: FileVersions) -> bool {
        let has_settled = self.tried.is_none() || versions == self.seen;
        self.seen = versions;
        has_settled && self.tried.replace(self.seen.clone()).as_ref() != Some(&self.seen)
    }

    /// A command that has had the home may have changed its files, so they are read before the agent starts again.
    pub(crate) fn set_withdrawn(&mut self, is_withdrawn: bool) {
        if self.is_withdrawn && !is_withdrawn {
            self.tried = None;
        }
        self.is_withdrawn = is_withdrawn;
    }

    /// Gives a function that reads the files, and blocks.
    pub(crate) fn reader(&self, platforms: Platforms) -> impl FnOnce() -> Result<Config> + use<> {
        let (old, home) = (self.config.clone(), self.home.clone());
        move || old.map_or_else(|| Config::load_at(platforms, home, true), |old| old.reload())
    }

    pub(crate) fn accept(&mut self, config: Arc<Config>) {
        let connection = |platform: &Platform| {
            let (name, own) = (platform.name, platform.own_variable_names());
            let names = own.map(String::from).chain(["ENABLED", "PROXY"].map(|end| platform.variable(end)));
            let variables = names.map(|name| config.vars.get(&name).map(String::from)).collect();
            Connection { platform: name, variables, duplicate_of: None }
        };
        self.connections = enabled_platforms(&config).map(connection).collect();
        self.refusal = None;
        match require_model(&config, self.model_flags.clone()) {
            Ok(_) => self.fault = None,
            Err(error) => self.fail_for_settings(&error),
        }
        self.config = Some(config);
    }

    /// Keeps the agent from starting until its settings change.
    pub(crate) fn fail_for_settings(&mut self, error: &anyhow::Error) {
        self.set_fault(error, Retry::WithOtherSettings);
    }

    /// Keeps the agent from starting for a while. `ran_for` is how long it worked.
    pub(crate) fn fail_for_now(&mut self, error: &anyhow::Error, ran_for: Duration) {
        self.failures = if ran_for > STEADY { 1 } else { self.failures.saturating_add(1) };
        self.set_fault(error, Retry::AfterBackoff(Instant::now() + backoff::after(self.failures)));
    }

    /// For a fault of the database that all agents share. It is none of this agent's, so the wait does not grow.
    pub(crate) fn wait_for_database(&mut self, error: &anyhow::Error) {
        self.set_fault(error, Retry::WhenDatabaseMayBeBack(Instant::now() + DATABASE_RETRY));
    }

    /// Whether messages that are routed to the agent should wait for it. If not, their senders are told.
    pub(crate) fn is_about_to_run(&self) -> bool {
        let waits_for_database = matches!(self.fault, Some(Fault { retry: Retry::WhenDatabaseMayBeBack(_), .. }));
        self.fault().is_none() || (waits_for_database && !self.is_withdrawn)
    }

    fn set_fault(&mut self, error: &anyhow::Error, retry: Retry) {
        let cause = secrets::redact(&format!("{error:#}")).into_owned();
        if self.fault.as_ref().is_none_or(|fault| fault.cause != cause) {
            error!("the agent {} cannot run: {cause}", self.name());
        }
        self.fault = Some(Fault { cause, retry });
    }

    /// Why the agent is not to run now.
    pub(crate) fn fault(&self) -> Option<&str> {
        if self.is_withdrawn {
            return Some("a command is using its home");
        }
        let fault = self.fault.as_ref().filter(|fault| match fault.retry {
            Retry::WithOtherSettings => true,
            Retry::AfterBackoff(time) | Retry::WhenDatabaseMayBeBack(time) => Instant::now() < time,
        });
        fault.map(|fault| fault.cause.as_str())
    }
}

pub(crate) fn require_model(config: &Config, (provider, model): ModelFlags) -> Result<Model> {
    Model::require(&ModelSettings::of(config)?.with(provider, model), &config.vars)
}
