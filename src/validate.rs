//! Validates settings by building from them all that a start builds. Nothing connects, and nothing runs.

use anyhow::{Context, Result};
use hermes_base::{Language, explain, notice};
use hermes_config::{Config, DATABASE_VARIABLE};
use hermes_model::{Model, ModelSettings};
use hermes_runtime::{Bots, Runtime, Serves};
use hermes_server::MonitorSettings;
use hermes_store::{Database, Store};

use crate::{listeners, log};

#[derive(Default)]
pub(crate) struct Validation {
    /// The first wrong value. It stops a start.
    pub wrong: Option<String>,
    /// What keeps the model or a platform from being used. Often a key or a credential is yet to come.
    unusable: Vec<String>,
    pub has_model: bool,
    /// The API server, webhooks and the dashboard count as one.
    pub has_platform: bool,
    /// An agent can then run on other agents' bots, and the gateway without it.
    shares_gateway: bool,
    language: Language,
}

impl Validation {
    pub(crate) fn of(config: Result<Config>) -> Self {
        Self::in_language(config, Language::English)
    }

    pub(crate) fn in_language(config: Result<Config>, language: Language) -> Self {
        let mut validation = Self { language, ..Self::default() };
        if let Err(error) = config.and_then(|config| validation.build(config)) {
            validation.wrong = Some(explain(&error, language));
        }
        validation
    }

    pub(crate) fn faults(&self) -> impl Iterator<Item = &String> {
        self.wrong.iter().chain(&self.unusable)
    }

    pub(crate) fn why_start_would_fail(&self) -> Option<String> {
        if self.wrong.is_some() || self.shares_gateway || (self.has_model && self.has_platform) {
            return self.wrong.clone();
        }
        let lacking =
            notice!(self.language, if self.has_model { "settings-lack-platform" } else { "settings-lack-model" });
        let causes: String = self.unusable.iter().map(|cause| format!("; {cause}")).collect();
        Some(format!("{lacking}{causes}"))
    }

    fn build(&mut self, config: Config) -> Result<()> {
        let model = Model::choose(&ModelSettings::of(&config)?, &config.vars).unwrap_or_else(|error| {
            self.unusable.push(explain(&error, self.language));
            None
        });
        let bots = Bots::open(&config);
        self.unusable.extend(bots.misconfigured.iter().map(|bot| self.language.word(bot)));
        self.has_model = model.is_some();
        self.has_platform = listeners::take_requests(&config)? || !bots.usable.is_empty();
        self.unusable.extend(hermes_webhooks::faults(&config)?);
        self.shares_gateway = config.shares_gateway();
        config.vars.get(DATABASE_VARIABLE).map(Database::at).transpose().context(DATABASE_VARIABLE)?;
        log::Settings::new(&config)?;
        MonitorSettings::new(&config)?;
        Runtime::new(config.into(), Store::closed(), model.unwrap_or_else(Model::echo), bots, Serves::Outbox).map(drop)
    }
}
