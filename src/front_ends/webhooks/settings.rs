//! The settings of the webhooks' listener. A variable counts before the key of the same meaning.

use std::{collections::BTreeMap, net::IpAddr, num::NonZeroU32, time::Duration};

use anyhow::Result;
use hermes_config::{Config, SettingNames, Text, is_served_by_default};
use serde::Deserialize;
use serde_json::Value;

use crate::github;

const DEFAULT_RATE: NonZeroU32 = NonZeroU32::new(30).expect("it is not zero");

#[derive(Default, Deserialize)]
#[serde(default)]
struct Keys {
    platforms: PlatformKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PlatformKeys {
    webhook: WebhookKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WebhookKeys {
    enabled: bool,
    extra: ExtraKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExtraKeys {
    host: Option<String>,
    port: Option<u16>,
    secret: Option<Text>,
    rate_limit: Option<NonZeroU32>,
    max_body_bytes: Option<NonZeroU32>,
    script_timeout_seconds: Option<NonZeroU32>,
    routes: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
struct Variables {
    webhook_enabled: Option<bool>,
    webhook_host: Option<String>,
    webhook_port: Option<u16>,
    webhook_secret: Option<String>,
}

pub(crate) struct Settings {
    pub is_enabled: bool,
    pub host: String,
    pub port: u16,
    /// For the routes that have none of their own.
    pub secret: Option<String>,
    /// How many deliveries each route takes in a minute.
    pub rate_limit: NonZeroU32,
    pub max_body_bytes: usize,
    pub script_timeout: Duration,
    /// Those in `config.yaml`, as they are written.
    pub routes: BTreeMap<String, Value>,
}

impl Settings {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let WebhookKeys { enabled, extra } = config.keys::<Keys>()?.platforms.webhook;
        let variables: Variables = config.variables()?;
        let host = variables.webhook_host.or(extra.host);
        Ok(Self {
            is_enabled: variables.webhook_enabled.unwrap_or(enabled),
            host: host.as_deref().unwrap_or("127.0.0.1").trim_matches(['[', ']']).into(),
            port: variables.webhook_port.or(extra.port).unwrap_or(8644),
            secret: variables.webhook_secret.or(extra.secret.map(String::from)),
            rate_limit: extra.rate_limit.unwrap_or(DEFAULT_RATE),
            max_body_bytes: extra.max_body_bytes.map_or(1 << 20, |bytes| bytes.get() as usize),
            script_timeout: Duration::from_secs(extra.script_timeout_seconds.map_or(30, NonZeroU32::get).into()),
            routes: extra.routes,
        })
    }

    pub(crate) fn is_on_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }
}

pub fn is_enabled(config: &Config) -> Result<bool> {
    Ok(Settings::new(config)?.is_enabled)
}

/// The address at which this machine reaches a route of the profile. `for_profile` is the route's `profile`.
pub fn address_of(config: &Config, route: &str, for_profile: Option<&str>) -> Result<String> {
    let (Settings { host, port, .. }, profile) = if is_served_by_default(&config.home) {
        let gateway = Config::load_at(config.platforms, config.home.root(), false)?;
        (Settings::new(&gateway)?, Some(config.home.profile()))
    } else {
        (Settings::new(config)?, for_profile)
    };
    let host = match host.parse() {
        Ok(IpAddr::V4(ip)) if ip.is_unspecified() => "127.0.0.1".into(),
        Ok(IpAddr::V6(ip)) if ip.is_unspecified() => "[::1]".into(),
        Ok(IpAddr::V6(ip)) => format!("[{ip}]"),
        _ => host,
    };
    let prefix = profile.map(|name| format!("/p/{name}")).unwrap_or_default();
    Ok(format!("http://{host}:{port}{prefix}/webhooks/{route}"))
}

pub fn declare_settings(names: &mut SettingNames) {
    names.add_keys::<Keys>();
    names.add_variables::<Variables>();
    names.add_variables::<github::Variables>();
}
