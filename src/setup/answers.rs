//! Variables that somebody has typed, and that are tried before they are saved in `.env`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use hermes_adapter::Vars;
use hermes_base::{notice_error, secrets};
use hermes_config::{Config, ConfigTexts, dotenv, exported};

/// The variables typed in one attempt. Each attempt has its own, so that a key for one provider never goes to another.
pub struct Answers<'a> {
    pub config: &'a Config,
    values: BTreeMap<String, String>,
}

impl<'a> Answers<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, values: BTreeMap::new() }
    }

    pub fn set(&mut self, variable: &str, answer: &str) {
        let answer = answer.trim();
        if secrets::is_secret_name(variable) {
            secrets::register(answer);
        }
        if !answer.is_empty() {
            self.values.insert(variable.to_owned(), answer.to_owned());
        }
    }

    /// Like [`set`](Self::set), but an empty value clears the variable.
    pub fn replace(&mut self, variable: &str, value: &str) {
        secrets::register_if_secret(variable, value);
        if self.config.vars.get(variable).unwrap_or_default() == value {
            self.values.remove(variable);
        } else {
            self.values.insert(variable.to_owned(), value.to_owned());
        }
    }

    /// The variables as they will be once the answers are saved.
    pub fn vars(&self) -> Vars {
        self.config.vars.iter().filter(|(name, _)| !self.values.contains_key(*name)).chain(self.pairs()).collect()
    }

    fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// An empty line in `.env` does not hide a value in the environment or in `config.yaml`, which would come back.
    pub fn ensure_secrets_can_be_cleared(&self) -> Result<()> {
        let Config { home, platforms, is_further_agent, .. } = self.config;
        let texts = ConfigTexts { dotenv: String::new(), ..ConfigTexts::read(home)? };
        let environment = if *is_further_agent { Vars::default() } else { exported() };
        let beneath = Config::from_texts(*platforms, home.clone(), &texts, environment).map(|config| config.vars);
        let beneath = beneath.unwrap_or_else(|_| exported());
        for (variable, _) in self.pairs().filter(|(name, value)| value.is_empty() && secrets::is_secret_name(name)) {
            ensure!(beneath.get(variable).is_none(), notice_error!("setup-secret-elsewhere", variable = variable));
        }
        Ok(())
    }

    /// Returns false if there was nothing to save.
    pub fn save(&self) -> Result<bool> {
        if self.values.is_empty() {
            return Ok(false);
        }
        dotenv::update(&self.config.home.dotenv(), &self.pairs().collect::<Vec<_>>()).map(|()| true)
    }
}
