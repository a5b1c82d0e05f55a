//! The models that somebody is likely to switch a conversation to.

use hermes_adapter::Vars;

use crate::{
    catalog,
    model::Model,
    providers::{Hosting, PROVIDERS, Provider},
    resolve::{self, Resolved},
    settings::BUILT_IN_ALIASES,
};

/// A model that has an address and, if it needs one, a key.
pub struct Choice {
    pub provider: String,
    pub name: String,
}

impl Model {
    /// The models besides this one, likeliest first: the aliases and the fallbacks in the settings, each other provider's
    /// usual model, and the rest of this provider's. With `is_private`, only providers that get this model's words anyway
    /// are among them. No name comes twice, and no client is built.
    pub fn choices(&self, vars: &Vars, is_private: bool) -> Vec<Choice> {
        let settings = &self.settings;
        let own = settings.provider.clone().unwrap_or_default();
        let or_own = |provider: &Option<String>| provider.clone().unwrap_or_else(|| own.clone());
        // A fallback with an address or a key of its own cannot be named by its provider.
        let fallbacks = settings.fallbacks.iter().filter(|it| it.base_url.is_none() && !it.has_key());
        let fallbacks: Vec<_> = fallbacks.map(|it| (or_own(&it.provider), it.name.clone())).collect();
        let is_trusted = |provider: &str| {
            let key = settings.provider_key(provider);
            settings.is_for_provider(provider) || fallbacks.iter().any(|(other, _)| settings.provider_key(other) == key)
        };
        let has_own_key = |provider: &&Provider| {
            let is_own = |variable: &&str| vars.get(variable).is_some() && self.key_source() != Some(*variable);
            provider.hosting == Hosting::Cloud && !provider.has_general_key && provider.key_variables.iter().any(is_own)
        };

        let aliases = settings.names.aliases.values().map(|(provider, name)| (or_own(provider), Some(name.clone())));
        let others = settings.names.providers().chain(PROVIDERS.iter().filter(has_own_key).map(|provider| provider.id));
        let maker = Provider::named(&own).filter(|provider| provider.is_maker() && self.provider() == provider.id);
        let is_maker = |name: &str| maker.is_some_and(|maker| maker.is_service_of(name));
        let known = BUILT_IN_ALIASES.into_iter().map(|(_, maker, name)| (name, maker)).chain(catalog::models().rev());
        let known = known.filter(|(_, maker)| is_maker(maker)).map(|(name, _)| (own.clone(), Some(name.to_owned())));

        let mut choices: Vec<Choice> = Vec::new();
        let all =
            aliases.chain(fallbacks.clone()).chain(others.map(|provider| (provider.to_owned(), None))).chain(known);
        for (provider, name) in all.filter(|(provider, _)| !is_private || is_trusted(provider)) {
            if let Ok(Some((provider, Resolved::Server(endpoint)))) =
                resolve::choose(&settings.with(Some(provider), name), vars)
                && endpoint.model != self.name()
                && choices.iter().all(|choice| choice.name != endpoint.model)
            {
                choices.push(Choice { provider, name: endpoint.model.clone() });
            }
        }
        choices
    }
}
