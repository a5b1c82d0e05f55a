//! The first run's questions: which model, and which platform.
//!
//! Invariant: answers reach `.env` only after they have worked, so a typing mistake never has to be edited out.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use hermes_adapter::{Platform, Vars, text};
use inquire::{InquireError, Password, PasswordDisplayMode, Select, Text, validator::ValueRequiredValidator};

use super::warn_user;
use crate::{
    config::{Config, dotenv},
    gateway::Link,
    model::{Failure, Hosting, Message, Model, ModelError, ModelSettings, PROVIDERS, Provider, Request},
    registry::{self, PLATFORMS},
    secrets,
};

const PROVIDER_VARIABLE: &str = "HERMES_PROVIDER";
const MODEL_VARIABLE: &str = "HERMES_MODEL";
/// How many choices show at once.
const MENU_HEIGHT: usize = 16;

/// Asks until a model answers, and saves how to reach it. Gives nothing if the person leaves.
pub async fn model(config: &Config, settings: &ModelSettings) -> Result<Option<Model>> {
    warn_user("No model is set up yet. Esc leaves.");
    insist(async || {
        let provider = pick("Which model?", PROVIDERS, |provider| provider.title)?;
        Interview::new(config).model(provider, settings).await
    })
    .await
}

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
struct Interview<'a> {
    config: &'a Config,
    answers: BTreeMap<String, String>,
}

impl<'a> Interview<'a> {
    fn new(config: &'a Config) -> Self {
        Self { config, answers: BTreeMap::new() }
    }

    async fn model(mut self, provider: &Provider, settings: &ModelSettings) -> Result<Option<Model>> {
        self.set(PROVIDER_VARIABLE, provider.id);
        if provider.hosting == Hosting::BuiltIn {
            warn_user("This holds for one run. `--provider echo` does the same without asking.");
            return Model::choose(settings, &self.vars());
        }
        self.ask_for_access(provider)?;

        let is_named = settings.name.is_some() || self.vars().get(MODEL_VARIABLE).is_some();
        let mut needs_name = !is_named && provider.default_model.is_none();
        let name = loop {
            if needs_name {
                self.ask_for_name(settings).await?;
            }
            warn_user("Checking the model…");
            let error = match self.try_model(settings).await {
                Ok(name) => break name,
                Err(error) => error,
            };
            report(&error);
            // Providers retire names, so the default may be gone. The list is offered once for each failure.
            let is_unknown = error.downcast_ref::<ModelError>().is_some_and(|it| it.kind == Failure::UnknownModel);
            needs_name = is_unknown && !needs_name && settings.name.is_none();
            if !needs_name && !self.mend()? {
                return Ok(None);
            }
        };
        warn_user(format_args!("✓ {name} answered."));
        if provider.default_model != Some(&name) {
            self.set(MODEL_VARIABLE, &name);
        }
        self.save()?;
        Model::choose(settings, &self.vars())
    }

    fn ask_for_access(&mut self, provider: &Provider) -> Result<()> {
        let variable = provider.address_variable();
        let address = self.config.vars.get(&variable);
        if provider.hosting != Hosting::Cloud {
            let mut question = Text::new("Address:").with_placeholder("http://127.0.0.1:8080/v1");
            if let Some(usual) = address.or(provider.address) {
                question = Text::new("Address:").with_default(usual);
            }
            self.set(&variable, &question.with_validator(required()).prompt()?);
        } else if let (Some(china), None) = (provider.china_address, address) {
            let services = [("Mainland China", china), ("International", "")];
            self.set(&variable, pick("Which service is the key from?", &services, |service| service.0)?.1);
        }
        match provider.key_variables.first() {
            Some(variable) if provider.hosting == Hosting::Cloud => self.ask(variable, "API key:", true),
            Some(variable) => {
                self.set(variable, &secret("API key, or Enter for none:").prompt()?);
                Ok(())
            }
            None => Ok(()),
        }
    }

    /// Offers what the server lists. Not every server has a list, so the name can be typed too.
    async fn ask_for_name(&mut self, settings: &ModelSettings) -> Result<()> {
        let any_model = ModelSettings { name: Some("the model list".into()), ..settings.clone() };
        let list = async { anyhow::Ok(self.choose(&any_model)?.list_models().await?) };
        let names = list.await.inspect_err(report).unwrap_or_default();
        if names.is_empty() {
            return self.ask(MODEL_VARIABLE, "The model's name:", false);
        }
        let names: Vec<_> = names.iter().map(|name| text::preview(name, 200)).collect();
        self.set(MODEL_VARIABLE, pick("The model's name:", &names, String::as_str)?);
        Ok(())
    }

    /// A real question, because a list of models proves neither the key nor the credit.
    async fn try_model(&self, settings: &ModelSettings) -> Result<String> {
        let model = self.choose(&ModelSettings { max_retries: Some(0), max_tokens: Some(256), ..settings.clone() })?;
        let messages = [Message::user("Say OK.")];
        model.complete(Request { system: "", tools: &[], messages: &messages }, &mut |_| {}).await?;
        Ok(model.name().to_owned())
    }

    fn choose(&self, settings: &ModelSettings) -> Result<Model> {
        Model::choose(settings, &self.vars())?.context("no provider is named")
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
    fn mend(&mut self) -> Result<bool> {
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

    fn ask(&mut self, variable: &str, question: &str, is_secret: bool) -> Result<()> {
        let answer = if is_secret {
            secret(question).with_validator(required()).prompt()?
        } else {
            Text::new(question).with_validator(required()).prompt()?
        };
        self.set(variable, &answer);
        Ok(())
    }

    fn set(&mut self, variable: &str, answer: &str) {
        let answer = answer.trim();
        if secrets::is_secret_name(variable) {
            secrets::register(answer);
        }
        if !answer.is_empty() {
            self.answers.insert(variable.to_owned(), answer.to_owned());
        }
    }

    /// The variables as they will be once the answers are saved.
    fn vars(&self) -> Vars {
        self.config.vars.iter().chain(self.lines()).collect()
    }

    fn lines(&self) -> impl Iterator<Item = (&str, &str)> {
        self.answers.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    fn save(&self) -> Result<()> {
        let path = self.config.home.dotenv();
        dotenv::update(&path, &self.lines().collect::<Vec<_>>())?;
        warn_user(format_args!("Saved in {}.\n", path.display()));
        Ok(())
    }
}

/// Repeats a try that gives nothing, until one succeeds or the person leaves with Esc or Ctrl-C.
async fn insist<T>(attempt: impl AsyncFn() -> Result<Option<T>>) -> Result<Option<T>> {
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

fn pick<'a, T>(question: &str, options: &'a [T], label: impl Fn(&'a T) -> &'a str) -> Result<&'a T> {
    let menu = Select::new(question, options.iter().map(label).collect()).with_page_size(MENU_HEIGHT);
    Ok(&options[menu.raw_prompt()?.index])
}

fn secret(question: &str) -> Password<'_> {
    Password::new(question).without_confirmation().with_display_mode(PasswordDisplayMode::Masked)
}

fn required() -> ValueRequiredValidator {
    ValueRequiredValidator::new("This is needed. Esc leaves.")
}

fn report(error: &anyhow::Error) {
    warn_user(format_args!("✗ {}", text::preview(&secrets::redact(&format!("{error:#}")), 600)));
}
