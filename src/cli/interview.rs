//! The first run's questions on a platform, and the way of asking that `model_picker` shares.
//!
//! Invariant: answers reach `.env` only after they have worked, so a typing mistake never has to be edited out.

use std::collections::BTreeMap;

use anyhow::Result;
use hermes_adapter::{Platform, Vars, text};
use inquire::{InquireError, Password, PasswordDisplayMode, Select, Text, validator::ValueRequiredValidator};

use super::warn_user;
use crate::{
    config::{Config, dotenv},
    gateway::Link,
    registry::{self, PLATFORMS},
    secrets,
};

/// How many choices show at once.
const MENU_HEIGHT: usize = 16;

/// Asks until a platform accepts the credentials, and saves them. Gives nothing if the person leaves.
pub async fn platform(config: &Config) -> Result<Option<()>> {
    warn_user("No chat platform is set up yet. Each has a page in docs/ on making its bot. Esc leaves.");
    insist(async || {
        let platform = pick("Which platform?", PLATFORMS, |platform| platform.title)?;
        Interview::new(config).platform(platform).await
    })
    .await
}

/// One try, whose answers no other try sees: a key typed for one provider must not go to the next.
pub struct Interview<'a> {
    config: &'a Config,
    answers: BTreeMap<String, String>,
}

impl<'a> Interview<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, answers: BTreeMap::new() }
    }

    async fn platform(mut self, platform: &Platform) -> Result<Option<()>> {
        for credential in platform.credentials {
            self.ask(credential.variable, &format!("{}:", credential.prompt), credential.secret)?;
        }
        let bot = loop {
            warn_user(format_args!("Checking {}…", platform.title));
            match self.try_platform(platform).await.inspect_err(report) {
                Ok(bot) => break bot,
                Err(_) if self.mend()? => {}
                Err(_) => return Ok(None),
            }
        };
        warn_user(format_args!("✓ {} knows the bot as {}.", platform.title, text::preview(&bot, 80)));
        self.save()?;

        let allowlist = registry::variable(platform.name, "ALLOWED_USERS");
        if self.vars().get(&allowlist).is_none() {
            let question = Text::new("Your user id, to let you in (Enter to do this later):");
            let id = question.with_help_message(platform.user_id_hint).prompt_skippable()?.unwrap_or_default();
            if !id.trim().is_empty() {
                dotenv::update(&self.config.home.dotenv(), &[(&allowlist, id.trim())])?;
            }
        }
        Ok(Some(()))
    }

    async fn try_platform(&self, platform: &Platform) -> Result<String> {
        let Config { home, language, .. } = self.config;
        Ok(Link::open_adapter(platform, &self.vars(), home, language.unwrap_or_default())?.check().await?)
    }

    /// After a failed check, whether to check again. An error may name any variable, so any can be set here.
    pub fn mend(&mut self) -> Result<bool> {
        let [start_over, again, set] =
            ["Start over", "Check again", "Set a variable, such as a proxy, and check again"];
        let step = *pick("What now?", &[start_over, again, set], |step| step)?;
        if step == set {
            let name = Text::new("Variable:").with_placeholder("HTTPS_PROXY").with_validator(required()).prompt()?;
            let name = name.trim().to_uppercase();
            if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                self.ask(&name, "Value:", secrets::is_secret_name(&name))?;
            } else {
                warn_user("✗ Type the name alone, without `=`. The value is asked for next.");
                return self.mend();
            }
        }
        Ok(step != start_over)
    }

    pub fn ask(&mut self, variable: &str, question: &str, is_secret: bool) -> Result<()> {
        let answer = if is_secret {
            secret(question).with_validator(required()).prompt()?
        } else {
            Text::new(question).with_validator(required()).prompt()?
        };
        self.set(variable, &answer);
        Ok(())
    }

    pub fn set(&mut self, variable: &str, answer: &str) {
        let answer = answer.trim();
        if secrets::is_secret_name(variable) {
            secrets::register(answer);
        }
        if !answer.is_empty() {
            self.answers.insert(variable.to_owned(), answer.to_owned());
        }
    }

    /// The variables as they will be once the answers are saved.
    pub fn vars(&self) -> Vars {
        self.config.vars.iter().chain(self.lines()).collect()
    }

    fn lines(&self) -> impl Iterator<Item = (&str, &str)> {
        self.answers.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn save(&self) -> Result<()> {
        if self.answers.is_empty() {
            return Ok(());
        }
        let path = self.config.home.dotenv();
        dotenv::update(&path, &self.lines().collect::<Vec<_>>())?;
        warn_user(format_args!("Saved in {}.\n", path.display()));
        Ok(())
    }
}

/// Repeats a try that gives nothing, until one succeeds or the person leaves with Esc or Ctrl-C.
pub async fn insist<T>(attempt: impl AsyncFn() -> Result<Option<T>>) -> Result<Option<T>> {
    use InquireError::{OperationCanceled, OperationInterrupted};
    loop {
        match attempt().await {
            Ok(None) => {}
            Err(error) if matches!(error.downcast_ref(), Some(OperationCanceled | OperationInterrupted)) => {
                return Ok(None);
            }
            outcome => return outcome,
        }
    }
}

pub fn pick<'a, T>(question: &str, options: &'a [T], label: impl Fn(&'a T) -> &'a str) -> Result<&'a T> {
    let menu = Select::new(question, options.iter().map(label).collect()).with_page_size(MENU_HEIGHT);
    Ok(&options[menu.raw_prompt()?.index])
}

pub fn secret(question: &str) -> Password<'_> {
    Password::new(question).without_confirmation().with_display_mode(PasswordDisplayMode::Masked)
}

pub fn required() -> ValueRequiredValidator {
    ValueRequiredValidator::new("This is needed. Esc leaves.")
}

pub fn report(error: &anyhow::Error) {
    warn_user(format_args!("✗ {}", text::preview(&secrets::redact(&format!("{error:#}")), 600)));
}
