//! The settings of the API server. Each can be a variable, or a key under `platforms.api_server`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use axum::http::HeaderValue;
use hermes_access::ApiKeys;
use hermes_base::DEFAULT_PROFILE;
use hermes_config::{Config, SettingNames};
use hermes_types::Preferences;
use serde::Deserialize;

const DEFAULT_PORT: u16 = 8642;
const DEFAULT_MAX_UNFINISHED: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
struct Variables {
    api_server_enabled: Option<bool>,
    api_server_host: Option<String>,
    api_server_port: Option<u16>,
    api_server_cors_origins: Option<Vec<String>>,
    api_server_model_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Keys {
    platforms: PlatformKeys,
    api_server: LimitKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PlatformKeys {
    api_server: ServerKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerKeys {
    enabled: Option<bool>,
    extra: ExtraKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExtraKeys {
    host: Option<String>,
    port: Option<u16>,
    cors_origins: Vec<String>,
    model_name: Option<String>,
    model_routes: BTreeMap<String, ModelRoute>,
}

#[derive(Deserialize)]
struct ModelRoute {
    model: String,
    provider: Option<String>,
    base_url: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LimitKeys {
    max_concurrent_runs: Option<usize>,
}

/// Where the gateway listens. These come from its own profile, and change only with a restart.
#[derive(PartialEq)]
pub(crate) struct ListenerSettings {
    pub host: String,
    pub port: u16,
    pub cors_origins: Vec<HeaderValue>,
}

/// What one agent offers. Each request takes these from its latest settings.
pub(crate) struct AgentOffer {
    pub is_switched_off: bool,
    pub model_name: String,
    pub model_routes: BTreeMap<String, Preferences>,
    /// How many turns each key may have that are not finished.
    pub max_unfinished: Option<usize>,
}

impl ListenerSettings {
    /// Nothing unless the server is switched on, which a main key does by itself.
    pub(crate) fn new(config: &Config) -> Result<Option<Self>> {
        let variables: Variables = config.variables()?;
        let ServerKeys { enabled, extra } = config.keys::<Keys>()?.platforms.api_server;
        if !variables.api_server_enabled.or(enabled).unwrap_or(ApiKeys::new(config)?.has_main_key()) {
            return Ok(None);
        }
        let origin = |origin: &String| {
            let wrong = || format!("API_SERVER_CORS_ORIGINS holds `{origin}`; use the form https://app.example");
            origin.trim_end_matches('/').parse().with_context(wrong)
        };
        let host = variables.api_server_host.or(extra.host).unwrap_or("127.0.0.1".into());
        let origins = variables.api_server_cors_origins.unwrap_or(extra.cors_origins);
        Ok(Some(Self {
            host: host.trim_matches(['[', ']']).into(),
            port: variables.api_server_port.or(extra.port).unwrap_or(DEFAULT_PORT),
            cors_origins: origins.iter().map(origin).collect::<Result<_>>()?,
        }))
    }
}

impl AgentOffer {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let variables: Variables = config.variables()?;
        let Keys { platforms: PlatformKeys { api_server: ServerKeys { enabled, extra } }, api_server } =
            config.keys()?;
        let default_name = match config.home.profile() {
            DEFAULT_PROFILE => "hermes-agent",
            profile => profile,
        };
        let preferences = |(name, ModelRoute { model, provider, base_url })| {
            (name, Preferences { model: Some(model), provider, base_url, ..Preferences::default() })
        };
        let max_unfinished = api_server.max_concurrent_runs.unwrap_or(DEFAULT_MAX_UNFINISHED);
        Ok(Self {
            is_switched_off: variables.api_server_enabled.or(enabled) == Some(false),
            model_name: variables.api_server_model_name.or(extra.model_name).unwrap_or(default_name.into()),
            model_routes: extra.model_routes.into_iter().map(preferences).collect(),
            max_unfinished: if config.rate_limits && max_unfinished > 0 { Some(max_unfinished) } else { None },
        })
    }

    /// Any name that is no route means the agent's own model.
    pub(crate) fn model(&self, name: &str) -> Preferences {
        self.model_routes.get(name).cloned().unwrap_or_default()
    }
}

pub fn declare_settings(names: &mut SettingNames) {
    names.add_variables::<Variables>();
    names.add_keys::<Keys>();
}
