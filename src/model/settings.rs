//! The settings of models, and how they combine. A setting in `config.yaml` overrides the variables.

use std::{collections::BTreeMap, sync::Arc};

use hermes_types::{Effort, Preferences};
use serde_json::{Map, Value};

use crate::{
    catalog::ModelInfo,
    providers::{CUSTOM, Hosting, Provider},
    role::ModelRole,
};

/// Short names for models: the alias, the provider and the model.
pub(crate) const BUILT_IN_ALIASES: [(&str, &str, &str); 4] = [
    ("sonnet", "anthropic", "claude-sonnet-5"),
    ("opus", "anthropic", "claude-opus-5"),
    ("haiku", "anthropic", "claude-haiku-4-5"),
    ("gpt", "openai-api", "gpt-5.4"),
];
/// The Python release takes these as names of providers too. After `/model` they mean the models.
const MODELS_NAMED_LIKE_PROVIDERS: [&str; 2] = ["deepseek-chat", "kimi-for-coding"];

/// The settings of one model, with those of its fallbacks and its auxiliary models.
#[derive(Clone, Default)]
pub struct ModelSettings {
    pub provider: Option<String>,
    pub name: Option<String>,
    pub base_url: Option<String>,
    /// Several keys are separated by commas.
    pub api_key: Option<String>,
    pub key_variable: Option<String>,
    pub api_mode: Option<String>,
    pub max_tokens: Option<u32>,
    pub context_length: Option<u64>,
    pub extra_headers: BTreeMap<String, String>,
    pub extra_body: Map<String, Value>,
    pub effort: Option<Effort>,
    pub max_retries: Option<u32>,
    /// Whether a reply keeps its reasoning also where the provider does not want it back.
    pub keeps_reasoning: bool,
    /// The section of `config.yaml` that has the address and the key, if that is not `model`.
    pub section: Option<String>,
    /// The provider is another than the main one, so `HERMES_MODEL` does not apply.
    pub is_other_provider: bool,
    pub fallbacks: Vec<Self>,
    pub auxiliary_models: Vec<(ModelRole, Self)>,
    pub names: Arc<ConfiguredNames>,
}

impl ModelSettings {
    /// These settings, with another provider or model if one is given.
    pub fn with(&self, provider: Option<String>, name: Option<String>) -> Self {
        // The configured address, key, model, fallbacks and auxiliary models belong to the configured provider.
        let base = match provider.as_deref() {
            Some(provider) if !self.is_for_provider(provider) => Self {
                provider: Some(provider.into()),
                is_other_provider: self.provider.is_some(),
                ..self.shared_settings()
            },
            _ => self.clone(),
        };
        Self { name: name.or(base.name), ..base }
    }

    /// These settings, with the preferences of a session or a job applied.
    pub fn with_preferences(&self, preferences: &Preferences) -> Self {
        let effort = preferences.effort.or(self.effort);
        let Some(address) = &preferences.base_url else {
            return Self { effort, ..self.with(preferences.provider.clone(), preferences.model.clone()) };
        };
        if self.has_address(address) {
            return Self { effort, ..self.with(None, preferences.model.clone()) };
        }
        // Another address is treated as a custom server, which is sent only a key that is meant for its host.
        let is_hosted = |name: &str| Provider::named(name).is_some_and(|it| it.hosting == Hosting::Cloud);
        let provider = preferences.provider.as_deref().filter(|name| !is_hosted(name)).unwrap_or(CUSTOM.id);
        Self {
            provider: Some(provider.into()),
            name: preferences.model.clone().or(self.name.clone()),
            base_url: Some(address.clone()),
            effort,
            ..self.shared_settings()
        }
    }

    /// The settings for a server that is not in `config.yaml` yet.
    pub fn for_new_server(&self, address: String, key_variable: String) -> Self {
        Self {
            base_url: Some(address),
            key_variable: Some(key_variable),
            is_other_provider: true,
            ..self.shared_settings()
        }
    }

    /// These settings without fallbacks and auxiliary models, for a check that only this model may pass.
    pub fn without_secondary_models(self) -> Self {
        Self { fallbacks: Vec::new(), auxiliary_models: Vec::new(), ..self }
    }

    /// A fallback or an auxiliary model without a provider of its own is on the server of `main`, whatever its name
    /// suggests.
    pub fn or_provider_of(&self, main: &Self) -> Self {
        match (&self.provider, &self.base_url) {
            (None, None) => Self { provider: main.provider.clone(), ..self.clone() },
            _ => self.clone(),
        }
    }

    /// The provider and the model that a person means by `word`, which may be an alias or a provider's name.
    pub fn resolve_alias(&self, provider: Option<&str>, word: Option<&str>) -> (Option<String>, Option<String>) {
        let as_typed = (provider.map(Into::into), word.map(Into::into));
        let Some(word) = word else { return as_typed };
        let lower = word.to_lowercase();
        let is_known_provider = Provider::named(word).is_some() && !MODELS_NAMED_LIKE_PROVIDERS.contains(&&*lower);
        let (found_provider, model) = if let Some((provider, model)) = self.names.aliases.get(&lower) {
            (provider.clone(), Some(model.clone()))
        } else if self.names.provider(word).is_some() || is_known_provider {
            (Some(self.provider_key(word)), None)
        } else if let Some((_, provider, model)) = BUILT_IN_ALIASES.into_iter().find(|(alias, ..)| *alias == lower) {
            (Some(provider.into()), Some(model.into()))
        } else {
            // A maker serves only its own models. Any other server may have one of any name.
            let is_at_maker = self.provider.as_deref().and_then(Provider::named).is_some_and(Provider::is_maker);
            let provider = match ModelInfo::from_catalog(word) {
                Some((maker, _)) if is_at_maker && !word.contains('/') && !self.serves_models_of(maker) => {
                    Some(maker.into())
                }
                _ => None,
            };
            (provider, Some(word.into()))
        };
        match (provider, &found_provider) {
            (Some(typed), Some(found)) if self.provider_key(typed) != self.provider_key(found) => as_typed,
            _ => (as_typed.0.or(found_provider), model),
        }
    }

    /// Whether these settings are for `provider`, under any of its names.
    pub fn is_for_provider(&self, provider: &str) -> bool {
        let own = self.provider.as_deref().filter(|name| !name.eq_ignore_ascii_case("auto"));
        let own = own.or(self.base_url.as_ref().map(|_| CUSTOM.id));
        own.is_some_and(|own| self.provider_key(own) == self.provider_key(provider))
    }

    /// The unique name of the provider that `name` means: the key of its entry in `config.yaml`, or else its id.
    pub(super) fn provider_key(&self, name: &str) -> String {
        let key = canonical_provider_name(name);
        if self.names.provider(&key).is_some() {
            return key;
        }
        let is_marked_custom = name.trim().to_lowercase().starts_with("custom:");
        let known = Provider::named(&key).filter(|known| !is_marked_custom || known.hosting != Hosting::Cloud);
        match (known, self.names.key_of_title(&key)) {
            (Some(known), _) if known.id == CUSTOM.id => {
                // The Python release finds a server's key by its address.
                let address = if self.has_key() { None } else { self.base_url.as_deref() };
                address.and_then(|address| self.names.custom_at(address)).unwrap_or(CUSTOM.id).to_owned()
            }
            (Some(known), _) => known.id.to_owned(),
            (None, Some(key)) => key.to_owned(),
            (None, None) if is_marked_custom && self.base_url.is_some() => CUSTOM.id.to_owned(),
            (None, None) if is_marked_custom => name.to_owned(),
            (None, None) => key,
        }
    }

    pub(super) fn has_address(&self, address: &str) -> bool {
        self.base_url.as_deref().is_some_and(|own| own.trim_end_matches('/') == address.trim_end_matches('/'))
    }

    pub(super) fn has_key(&self) -> bool {
        self.api_key.is_some() || self.key_variable.is_some()
    }

    /// These settings, merged with `providers.<name>`. A provider that only `config.yaml` defines becomes `custom`.
    pub(super) fn with_provider_entry(&self, name: &str) -> Option<Self> {
        let mut own = self.clone();
        let mut entry = self.names.provider(name)?.settings.clone();
        let kind = entry.provider.clone();
        // The entry's key and headers are meant only for the entry's own address.
        let has_address = entry.base_url.is_some() || canonical_provider_name(name) == CUSTOM.id;
        let is_elsewhere = has_address && own.base_url.as_deref().is_some_and(|own| !entry.has_address(own));
        let is_users_server = kind.as_deref() == Some(CUSTOM.id) && canonical_provider_name(name) != CUSTOM.id;
        if is_elsewhere && is_users_server && own.section.as_deref().is_none_or(|section| section == "model") {
            // The Python release leaves an earlier provider's address and key under `model`, and ignores them.
            own = Self { base_url: None, api_key: None, key_variable: None, api_mode: None, ..own };
        } else if is_elsewhere {
            entry = Self::default();
        }
        let has_key = own.has_key();
        Some(Self {
            provider: kind,
            name: own.name.or(entry.name),
            section: if own.base_url.is_some() { own.section } else { entry.section },
            base_url: own.base_url.or(entry.base_url),
            api_key: if has_key { own.api_key } else { entry.api_key },
            key_variable: if has_key { own.key_variable } else { entry.key_variable },
            api_mode: own.api_mode.or(entry.api_mode),
            max_tokens: own.max_tokens.or(entry.max_tokens),
            extra_headers: entry.extra_headers.into_iter().chain(own.extra_headers).collect(),
            extra_body: entry.extra_body.into_iter().chain(own.extra_body).collect(),
            ..own
        })
    }

    /// What `config.yaml` says of `model` at `provider`. The most specific setting wins.
    pub(super) fn configured_info(&self, provider: &str, model: &str) -> ModelInfo {
        let entry = self.names.provider(provider);
        let of_model = [entry.map(|entry| &entry.models), Some(&self.names.models)];
        let of_model = of_model.into_iter().filter_map(|models| models?.get(&model.to_lowercase()).cloned());
        let context = |context_length| ModelInfo { context_length, ..ModelInfo::default() };
        let of_server = context(entry.and_then(|entry| entry.settings.context_length));
        of_model.fold(context(self.context_length), ModelInfo::or).or(of_server)
    }

    pub(super) fn setting_path(&self, key: &str) -> String {
        format!("{}.{key}", self.section.as_deref().unwrap_or("model"))
    }

    /// The settings that apply to every provider.
    pub(crate) fn shared_settings(&self) -> Self {
        Self { effort: self.effort, max_retries: self.max_retries, names: self.names.clone(), ..Self::default() }
    }

    /// `minimax-cn` serves the models of `minimax`.
    fn serves_models_of(&self, maker: &str) -> bool {
        self.provider.as_deref().is_some_and(|own| canonical_provider_name(own).starts_with(maker))
    }
}

/// The providers, aliases and models that `config.yaml` defines.
#[derive(Default)]
pub struct ConfiguredNames {
    pub(crate) providers: BTreeMap<String, ProviderEntry>,
    /// The key of each provider whose entry has a `name` that differs.
    pub(crate) keys_by_title: BTreeMap<String, String>,
    /// The provider, if one is given, and the model that each alias stands for.
    pub aliases: BTreeMap<String, (Option<String>, String)>,
    pub models: BTreeMap<String, ModelInfo>,
}

/// An entry under `providers` or `custom_providers`.
pub struct ProviderEntry {
    pub settings: ModelSettings,
    pub models: BTreeMap<String, ModelInfo>,
}

impl ConfiguredNames {
    pub fn providers(&self) -> impl Iterator<Item = &str> {
        self.providers.keys().map(String::as_str)
    }

    pub fn provider(&self, name: &str) -> Option<&ProviderEntry> {
        self.providers.get(&canonical_provider_name(name))
    }

    /// The key of the entry whose `name` this is.
    pub fn key_of_title(&self, title: &str) -> Option<&str> {
        self.keys_by_title.get(&canonical_provider_name(title)).map(String::as_str)
    }

    /// The name of the custom server at this address.
    pub fn custom_at(&self, address: &str) -> Option<&str> {
        let is_there = |entry: &ProviderEntry| {
            entry.settings.provider.as_deref() == Some(CUSTOM.id) && entry.settings.has_address(address)
        };
        self.providers.iter().find(|(_, entry)| is_there(entry)).map(|(name, _)| name.as_str())
    }
}

/// The canonical spelling of a provider's name: a known provider's id, or else the name in lower case with hyphens. The
/// aliases of `custom` and all `other_names` are not replaced, because people give their own servers names such as
/// `local` and `qwen`.
pub(crate) fn canonical_provider_name(name: &str) -> String {
    let name = name.trim().to_lowercase().replace([' ', '_'], "-");
    let name = name.strip_prefix("custom:").unwrap_or(&name);
    match Provider::named(name) {
        Some(known) if known.id != CUSTOM.id && !known.other_names.contains(&name) => known.id.into(),
        _ => name.into(),
    }
}
