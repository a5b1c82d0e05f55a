//! The providers, aliases and models to which `config.yaml` gives names of its own.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Facts, ModelSettings, Provider, providers::CUSTOM, settings::first};
use crate::config::Yaml;

#[derive(Default)]
pub struct Names {
    providers: BTreeMap<String, Named>,
    pub aliases: BTreeMap<String, (Option<String>, String)>,
    pub models: BTreeMap<String, Facts>,
}

pub struct Named {
    pub settings: ModelSettings,
    pub models: BTreeMap<String, Facts>,
}

impl Names {
    pub fn new(yaml: &Yaml) -> Result<Self> {
        let mut names = Self { models: models(yaml)?, ..Self::default() };
        for entry in yaml.get::<Vec<Yaml>>("custom_providers")?.unwrap_or_default() {
            let name =
                first(&entry, &["name"])?.context("an entry of `custom_providers` in config.yaml has no `name`")?;
            names.add(&name, &entry, "custom_providers")?;
        }
        for (name, entry) in yaml.get::<BTreeMap<String, Yaml>>("providers")?.unwrap_or_default() {
            names.add(&name, &entry, &format!("providers.{name}"))?;
        }
        for (alias, meant) in yaml.get::<BTreeMap<String, String>>("model.aliases")?.unwrap_or_default() {
            let is_provider = |name: &str| names.provider(name).is_some() || Provider::named(name).is_some();
            let meant = match meant.split_once('/').filter(|(provider, _)| is_provider(provider)) {
                Some((provider, model)) => (Some(provider.to_owned()), model.to_owned()),
                None => (None, meant),
            };
            names.aliases.insert(alias.to_lowercase(), meant);
        }
        for (alias, entry) in yaml.get::<BTreeMap<String, Yaml>>("model_aliases")?.unwrap_or_default() {
            let section = format!("model_aliases.{alias}");
            let ModelSettings { mut provider, name, base_url, .. } = ModelSettings::read(&entry, &section)?;
            // With an address it is a provider of its own, under a name that no known one has.
            if base_url.is_some() {
                names.add(provider.insert(format!("alias:{alias}")), &entry, &section)?;
            }
            let model = name.with_context(|| format!("`{section}` in config.yaml names no `model`"))?;
            names.aliases.insert(alias.to_lowercase(), (provider, model));
        }
        Ok(names)
    }

    pub fn providers(&self) -> impl Iterator<Item = &str> {
        self.providers.keys().map(String::as_str)
    }

    pub fn provider(&self, name: &str) -> Option<&Named> {
        self.providers.get(&canonical(name))
    }

    fn add(&mut self, name: &str, entry: &Yaml, section: &str) -> Result<()> {
        // Here `name` is the provider's.
        let model = first(entry, &["default_model", "model", "default"])?;
        // In the older list, even a server that is named after a known provider is a custom one.
        let kind = Provider::named(&canonical(name)).filter(|_| section != "custom_providers").unwrap_or(&CUSTOM);
        let settings =
            ModelSettings { provider: Some(kind.id.into()), name: model, ..ModelSettings::read(entry, section)? };
        let models = models(entry).with_context(|| format!("under `{section}`"))?;
        self.providers.insert(canonical(name), Named { settings, models });
        Ok(())
    }
}

/// One spelling of a provider's name: a known one's id, and any other in lower case, with hyphens. The aliases of
/// `custom` stay apart, because people give their servers such names as `local`.
pub fn canonical(name: &str) -> String {
    let name = name.trim().to_lowercase().replace([' ', '_'], "-");
    let name = name.strip_prefix("custom:").unwrap_or(&name);
    Provider::named(name).filter(|it| it.id != CUSTOM.id).map_or(name, |it| it.id).into()
}

/// `models` is a mapping to what is known of each, or only a list of names.
fn models(yaml: &Yaml) -> Result<BTreeMap<String, Facts>> {
    if yaml.get::<Vec<Value>>("models").is_ok() {
        return Ok(BTreeMap::new());
    }
    let mut models = BTreeMap::new();
    for (name, facts) in yaml.get::<BTreeMap<String, Option<Facts>>>("models")?.unwrap_or_default() {
        let facts = facts.unwrap_or_default();
        ensure!(facts.price.is_none_or(|price| price.is_valid()), "the price of {name} in config.yaml is below 0");
        ensure!(facts.context_length != Some(0), "the context_length of {name} in config.yaml is 0");
        models.insert(name.to_lowercase(), facts);
    }
    Ok(models)
}
