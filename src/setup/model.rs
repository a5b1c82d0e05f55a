//! Chooses the main model: a provider or a server of one's own, its key, and one of its models.

use anyhow::{Context, Result, ensure};
use hermes_adapter::{Vars, net};
use hermes_base::{Language, notice, notice_error};
use hermes_config::{Config, ConfigTexts, dotenv, is_variable, set_keys};
use hermes_model::{Hosting, Model, ModelSettings, PROVIDERS, Provider, Request};
use hermes_types::Message;

use crate::answers::Answers;

/// A provider to choose from. One that `config.yaml` names has only its id.
pub struct Offer {
    pub title: String,
    pub id: String,
    pub provider: Option<&'static Provider>,
}

/// A provider that is about to serve the main model.
pub struct Choice<'a> {
    pub answers: Answers<'a>,
    pub settings: ModelSettings,
    id: String,
    /// The keys of a new server's section under `providers`.
    section: Vec<(&'static str, String)>,
}

impl Offer {
    /// Whether it stands for a server that the settings do not have yet.
    pub fn is_new_server(&self) -> bool {
        self.provider.is_some_and(|provider| provider.hosting == Hosting::Custom)
    }
}

impl<'a> Choice<'a> {
    pub fn of_provider(config: &'a Config, id: &str) -> Result<Self> {
        let settings = current_settings(config)?.with(Some(id.into()), None);
        Ok(Self { answers: Answers::new(config), settings, id: id.into(), section: Vec::new() })
    }

    /// The server gets its own name and variable, so that no existing key is sent to it.
    pub fn of_new_server(config: &'a Config, name: &str, address: &str, key: &str) -> Result<Self> {
        let current = current_settings(config)?;
        ensure!(is_free_server_name(&current, name), notice_error!("setup-server-name-rule"));
        let address = checked_address(address)?;
        let variable = format!("HERMES_{}_API_KEY", name.to_uppercase().replace('-', "_"));
        let mut answers = Answers::new(config);
        answers.replace(&variable, "");
        answers.set(&variable, key);
        answers.ensure_secrets_can_be_cleared()?;
        let section = vec![("base_url", address.clone()), ("key_env", variable.clone())];
        let settings = current.for_new_server(address, variable);
        // A host is sent the key whose variable has its name, and anybody can get a host of such a name.
        let has_key = model_for_listing(&settings, &answers.vars()).is_ok_and(|model| model.has_key());
        ensure!(!has_key || !key.trim().is_empty(), notice_error!("setup-type-key"));
        Ok(Self { answers, settings, id: name.into(), section })
    }

    /// An empty address stays as it is. Most providers can be moved only to another of their own services.
    pub fn set_address(&mut self, provider: &Provider, address: &str) -> Result<()> {
        let (config, variable, address) = (self.answers.config, provider.address_variable(), address.trim());
        if address.is_empty() || config.vars.get(&variable).or(provider.address) == Some(address) {
            return Ok(());
        }
        let is_own = [provider.address, provider.china_address].contains(&Some(address));
        ensure!(is_own || takes_any_address(config, provider)?, notice_error!("setup-key-stays"));
        self.answers.set(&variable, &checked_address(address)?);
        Ok(())
    }

    /// Puts the key into the variable from which it is read. An empty key stays as it is.
    pub fn set_key(&mut self, key: &str) -> Result<()> {
        if key.trim().is_empty() {
            return Ok(());
        }
        let model = model_for_listing(&self.settings, &self.answers.vars()).ok();
        let usual = Provider::named(&self.id).and_then(|provider| provider.key_variables.first().copied());
        let source = model.as_ref().and_then(Model::key_source).or(usual).unwrap_or("api_key");
        ensure!(is_variable(source), notice_error!("setup-key-in-file", setting = source));
        self.answers.set(source, key);
        Ok(())
    }

    pub async fn list_models(&self) -> Result<Vec<String>> {
        Ok(model_for_listing(&self.settings, &self.answers.vars())?.list_models().await?)
    }

    /// Asks this model, or else the provider's usual one, and gives it if it answers.
    pub async fn check(&self, name: Option<String>) -> Result<Model> {
        ensure!(!name.as_deref().is_some_and(dotenv::has_reference), notice_error!("setup-no-reference"));
        let (settings, vars) = (self.settings.with(None, name), self.answers.vars());
        check(&settings, &vars).await?;
        Model::require(&settings, &vars)
    }

    /// Saves a new key in `.env`, and the model in `config.yaml`.
    pub fn save(&self, model: &mut Model) -> Result<()> {
        let Self { answers, id, section, .. } = self;
        let file = answers.config.home.config_file();
        answers.save()?;
        for (key, value) in section {
            set_keys(&file, &[(&format!("providers.{id}.{key}"), value.as_str().into())])?;
        }
        model.settings.provider = Some(id.clone());
        hermes_model::set_default_model(model, &file, &answers.config.vars)
    }
}

/// The servers that `config.yaml` names, and then the known providers.
pub fn offers(config: &Config, language: Language) -> Result<Vec<Offer>> {
    let current = current_settings(config)?;
    let is_listed = |id: &str| Provider::named(id).is_some_and(|provider| provider.hosting != Hosting::Custom);
    let mut own: Vec<_> = current.provider.as_deref().into_iter().chain(current.names.providers()).collect();
    own.retain(|id| !is_listed(id));
    own.sort_unstable();
    own.dedup();
    let own = own.into_iter().map(|id| Offer { title: id.into(), id: id.into(), provider: None });
    let known = known_providers(language).into_iter().filter(|(_, provider)| provider.hosting != Hosting::BuiltIn);
    Ok(own.chain(known.map(|(title, it)| Offer { title, id: it.id.into(), provider: Some(it) })).collect())
}

/// Each provider under the title that it goes by. In Chinese, those that have a Chinese name come first.
pub fn known_providers(language: Language) -> Vec<(String, &'static Provider)> {
    let mut providers: Vec<_> = PROVIDERS.iter().collect();
    if language == Language::Chinese {
        providers.sort_by_key(|provider| provider.title.is_ascii());
    }
    providers.into_iter().map(|it| (notice!(language, "setup-provider", id = it.id, title = it.title), it)).collect()
}

/// Whether this is a provider whose address people choose, and that nothing is set for yet. Keys and headers, also those
/// of fallbacks, follow a provider to its new address.
pub fn takes_any_address(config: &Config, provider: &Provider) -> Result<bool> {
    let yaml = ConfigTexts::read(&config.home)?.yaml.to_lowercase();
    let is_in_use = provider.key_variables.iter().any(|variable| config.vars.get(variable).is_some())
        || provider.names().any(|name| yaml.contains(name))
        || current_settings(config)?.is_for_provider(provider.id);
    Ok((provider.hosting == Hosting::Local || provider.address.is_none()) && !is_in_use)
}

pub fn is_free_server_name(current: &ModelSettings, name: &str) -> bool {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    is_word && Provider::named(name).is_none() && current.names.providers().all(|taken| taken != name)
}

/// The main model's settings, with its provider named if it has one.
pub fn current_settings(config: &Config) -> Result<ModelSettings> {
    let settings = ModelSettings::of(config)?.without_secondary_models();
    Ok(Model::choose(&settings, &config.vars).ok().flatten().map_or(settings, |model| model.settings))
}

/// Sends the model a real request, because a list of models proves neither the key nor the credit.
pub async fn check(settings: &ModelSettings, vars: &Vars) -> Result<()> {
    let minimal =
        ModelSettings { max_retries: Some(0), max_tokens: Some(256), ..settings.clone().without_secondary_models() };
    let messages = [Message::user("Say OK.")];
    Model::require(&minimal, vars)?
        .complete(Request { system: "", tools: &[], messages: &messages }, &mut |_| {})
        .await?;
    Ok(())
}

/// A model with a placeholder for its name, through which the server's models can be listed.
pub fn model_for_listing(settings: &ModelSettings, vars: &Vars) -> Result<Model> {
    Model::require(&settings.with(None, Some("the model list".into())).without_secondary_models(), vars)
}

/// In `config.yaml`, `${NAME}` would put a stored secret into the address.
fn checked_address(typed: &str) -> Result<String> {
    ensure!(!dotenv::has_reference(typed), notice_error!("setup-no-reference"));
    net::web_address(typed).with_context(|| notice_error!("setup-not-an-address"))?;
    Ok(typed.trim().into())
}
