//! A model, with its fallbacks and the auxiliary models for its roles.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    sync::Arc,
};

use anyhow::{Context, Result};
use hermes_adapter::Vars;
use hermes_base::notice_error;
use hermes_types::{ProviderAddress, Reply};
use tracing::warn;

use crate::{
    catalog::ModelInfo,
    client::Client,
    echo,
    endpoint::Endpoint,
    error::{Failure, ModelError},
    fallback::{FallbackChain, Fallbacks},
    request::{Completion, Delta, OnDelta, Request},
    resolve::{self, Resolved},
    role::ModelRole,
    settings::ModelSettings,
    usage::ReportedUsage,
};

/// The context length of an unknown model, until its server reports one.
const DEFAULT_CONTEXT: u64 = 128_000;
const DEFAULT_RETRIES: u32 = 3;
const ECHO: &str = "echo";

pub struct Model {
    /// The settings that it was built from. They name the provider even if a variable chose it.
    pub settings: ModelSettings,
    backend: Backend,
    pub(crate) auxiliary_models: HashMap<ModelRole, Arc<Self>>,
}

pub(crate) enum Backend {
    Echo,
    Servers(Box<FallbackChain>),
    /// A session's model that could not be built, with the cause. No other model may answer in its place.
    Missing(String),
}

impl Model {
    /// Returns `None` if no provider, address or key is set. It does not use the network.
    pub fn choose(settings: &ModelSettings, vars: &Vars) -> Result<Option<Self>> {
        let Some((provider, resolved)) = resolve::choose(settings, vars)? else { return Ok(None) };
        let settings = ModelSettings { provider: Some(provider), ..settings.clone() };
        let Resolved::Server(endpoint) = resolved else { return Ok(Some(Self::new(settings, Backend::Echo))) };
        let client = Client::new(endpoint, vars)?;
        let mut fallbacks = Vec::new();
        for fallback in &settings.fallbacks {
            fallbacks
                .extend(skip_if_unusable("a fallback", fallback_client(&fallback.or_provider_of(&settings), vars)));
        }
        let mut auxiliary_models = HashMap::new();
        for (role, role_settings) in &settings.auxiliary_models {
            if let Some(model) =
                skip_if_unusable(role.section(), Self::require(&role_settings.or_provider_of(&settings), vars))
            {
                auxiliary_models.insert(*role, Arc::new(model));
            }
        }
        let chain = FallbackChain::new(client, fallbacks, settings.max_retries.unwrap_or(DEFAULT_RETRIES));
        Ok(Some(Self { settings, backend: Backend::Servers(chain.into()), auxiliary_models }))
    }

    /// Like [`Self::choose`], but fails if no provider is set.
    pub fn require(settings: &ModelSettings, vars: &Vars) -> Result<Self> {
        Self::choose(settings, vars)?.with_context(|| notice_error!("provider-not-set"))
    }

    /// The same model, but each of its replies keeps its reasoning.
    pub fn keeping_reasoning(self, vars: &Vars) -> Result<Self> {
        let mut settings = ModelSettings { keeps_reasoning: true, ..self.settings };
        settings.fallbacks.iter_mut().for_each(|fallback| fallback.keeps_reasoning = true);
        Self::require(&settings, vars)
    }

    /// Copies the cooldowns, so that a change of the settings does not put a server that has just failed first again.
    pub fn keep_cooldowns_of(&self, earlier: &Self) {
        if let (Backend::Servers(chain), Backend::Servers(earlier)) = (&self.backend, &earlier.backend) {
            chain.keep_cooldowns_of(earlier);
        }
        for (role, model) in &self.auxiliary_models {
            if let Some(earlier) = earlier.auxiliary_models.get(role) {
                model.keep_cooldowns_of(earlier);
            }
        }
    }

    pub(crate) fn has_cooldown(&self) -> bool {
        self.fallback_chain().is_some_and(FallbackChain::has_cooldown)
            || self.auxiliary_models.values().any(|model| model.has_cooldown())
    }

    /// A placeholder for a process that asks no model.
    pub fn echo() -> Self {
        Self::new(ModelSettings::default(), Backend::Echo)
    }

    pub fn name(&self) -> &str {
        match &self.backend {
            Backend::Echo => ECHO,
            Backend::Servers(chain) => &chain.first().endpoint.model,
            Backend::Missing(_) => self.settings.name.as_deref().unwrap_or("?"),
        }
    }

    pub fn provider(&self) -> &str {
        match &self.backend {
            Backend::Echo => ECHO,
            Backend::Servers(chain) => &chain.first().endpoint.provider_name,
            Backend::Missing(_) => self.settings.provider.as_deref().unwrap_or("?"),
        }
    }

    pub fn has_key(&self) -> bool {
        matches!(&self.backend, Backend::Servers(chain) if !chain.first().endpoint.keys.is_empty())
    }

    /// The variable or the key of `config.yaml` from which its key is, or would be, taken.
    pub fn key_source(&self) -> Option<&str> {
        let Backend::Servers(chain) = &self.backend else { return None };
        Some(&chain.first().endpoint.key_source)
    }

    /// The wire format, as `api_mode` names it.
    pub fn wire(&self) -> Option<&'static str> {
        self.fallback_chain().map(|chain| chain.first().endpoint.wire.name())
    }

    pub fn info(&self) -> ModelInfo {
        self.fallback_chain().map(|chain| chain.first().info()).unwrap_or_default()
    }

    /// What is known of another model on this model's server.
    pub fn info_of(&self, name: &str) -> ModelInfo {
        let Some(chain) = self.fallback_chain() else { return ModelInfo::default() };
        let endpoint = &chain.first().endpoint;
        let configured_info =
            endpoint.settings.configured_info(self.settings.provider.as_deref().unwrap_or_default(), name);
        configured_info.or(endpoint.catalog_info(name))
    }

    /// The context length of the model that the next request goes to.
    pub fn context_length(&self) -> u64 {
        self.fallback_chain().and_then(|chain| chain.active().context_length()).unwrap_or(DEFAULT_CONTEXT)
    }

    pub fn fallbacks(&self) -> Vec<&str> {
        self.fallback_endpoints().map(|endpoint| endpoint.model.as_str()).collect()
    }

    /// The fallback that requests go to while the first model is in cooldown.
    pub fn active_fallback(&self) -> Option<&str> {
        let chain = self.fallback_chain()?;
        let active = chain.active();
        if std::ptr::eq(active, chain.first()) { None } else { Some(&active.endpoint.model) }
    }

    /// The provider that is asked first.
    pub fn provider_address(&self) -> ProviderAddress {
        let host = self.fallback_chain().map_or("", |chain| chain.first().endpoint.host());
        ProviderAddress { name: self.provider().into(), host: host.into() }
    }

    /// The providers of this model, of its fallbacks and of its auxiliary models.
    pub fn all_provider_addresses(&self) -> BTreeSet<ProviderAddress> {
        let mut addresses = BTreeSet::from([self.provider_address()]);
        for endpoint in self.fallback_endpoints() {
            addresses.insert(ProviderAddress { name: endpoint.provider_name.clone(), host: endpoint.host().into() });
        }
        addresses.extend(self.auxiliary_models.values().flat_map(|model| model.all_provider_addresses()));
        addresses
    }

    /// Whether the cost of its calls is known.
    pub fn has_price(&self) -> bool {
        self.fallback_chain().is_none_or(|chain| chain.first().endpoint.has_price())
    }

    /// The model's next reply, which may be empty. Dropping the future cancels the call.
    pub async fn complete(&self, request: Request<'_>, on_delta: &mut OnDelta<'_>) -> Result<Completion, ModelError> {
        self.complete_with(Fallbacks::All, request, on_delta).await
    }

    pub async fn complete_with(
        &self,
        fallbacks: Fallbacks,
        request: Request<'_>,
        on_delta: &mut OnDelta<'_>,
    ) -> Result<Completion, ModelError> {
        match &self.backend {
            Backend::Echo => {
                let reply = Reply::text(echo::answer(request.messages));
                on_delta(Delta::Text(&reply.text));
                let usage = ReportedUsage::default().with_estimates(request, &reply).into_usage(ECHO, ECHO);
                Ok(Completion { reply, usage })
            }
            Backend::Servers(chain) => chain.complete(fallbacks, request, on_delta).await,
            Backend::Missing(cause) => Err(ModelError::new(Failure::UnknownModel, cause.clone())),
        }
    }

    /// The names of the models that the server offers.
    pub async fn list_models(&self) -> Result<Vec<String>, ModelError> {
        let Some(client) = self.fallback_chain().map(FallbackChain::first) else {
            return Ok(vec![self.name().to_owned()]);
        };
        client.list_models().await.map_err(|error| client.endpoint.explain(&error))
    }

    pub(crate) fn new(settings: ModelSettings, backend: Backend) -> Self {
        Self { settings, backend, auxiliary_models: HashMap::new() }
    }

    /// That of the first model, and those of its fallbacks.
    pub(crate) fn clients(&self) -> impl Iterator<Item = &Client> {
        self.fallback_chain().into_iter().flat_map(|chain| [chain.first()].into_iter().chain(chain.fallbacks()))
    }

    fn fallback_endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.clients().skip(1).map(|client| &*client.endpoint)
    }

    fn fallback_chain(&self) -> Option<&FallbackChain> {
        if let Backend::Servers(chain) = &self.backend { Some(chain) } else { None }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} from {}", self.name(), self.provider())
    }
}

fn fallback_client(settings: &ModelSettings, vars: &Vars) -> Result<Client> {
    match resolve::choose(settings, vars)? {
        Some((_, Resolved::Server(endpoint))) => Client::new(endpoint, vars),
        _ => anyhow::bail!("it names no server"),
    }
}

/// The main model works without a fallback or an auxiliary model, and a home of the Python release may name one that
/// needs an OAuth login.
fn skip_if_unusable<T>(what: &str, secondary: Result<T>) -> Option<T> {
    secondary.inspect_err(|error| warn!("going on without {what} of config.yaml: {error:#}")).ok()
}
