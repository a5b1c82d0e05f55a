//! One route, as `config.yaml` or the subscriptions give it.
//!
//! Invariant: a key that is not known is an error, since a misspelt `filters` would let everything through.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use hermes_access::{HomeChats, Toolset};
use hermes_base::{DEFAULT_PROFILE, secrets};
use hermes_config::{Config, Text, dotenv, read_section};
use hermes_jobs::locate_script;
use hermes_types::Role;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::{
    filter::{Filter, expand_path},
    settings::Settings,
    target::{AllowedKeys, ExtraKeys, Target},
};

/// The `secret` of a route that checks no signature.
const NO_SECRET: &str = "INSECURE_NO_AUTH";
const MAX_NAME_CHARS: usize = 64;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    description: Option<Text>,
    secret: Option<Text>,
    events: Vec<String>,
    filters: Option<Value>,
    script: Option<String>,
    prompt: Option<String>,
    skills: Vec<String>,
    toolsets: Vec<String>,
    deliver: Option<String>,
    deliver_extra: Option<ExtraKeys>,
    deliver_allowed: Option<AllowedKeys>,
    deliver_only: bool,
    #[serde(rename = "enabled")]
    _enabled: Option<bool>,
    #[serde(rename = "profile")]
    _profile: Option<String>,
    // The Python release writes these. What the last two ask for is always done.
    #[serde(rename = "created_at")]
    _created_at: IgnoredAny,
    #[serde(rename = "mirror_to_session")]
    _mirror_to_session: IgnoredAny,
    #[serde(rename = "retry_on_script_failure")]
    _retry_on_script_failure: IgnoredAny,
}

/// What is read even of a route that is wrong.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Placement {
    enabled: Option<bool>,
    profile: Option<String>,
}

pub struct Route {
    pub name: String,
    pub description: String,
    /// Without one, no signature is checked.
    pub(crate) secret: Option<String>,
    /// An empty list takes every event.
    pub events: Vec<String>,
    pub(crate) filter: Option<Filter>,
    pub(crate) script: Option<PathBuf>,
    pub(crate) prompt: String,
    pub(crate) skills: Vec<String>,
    pub(crate) toolsets: Option<Vec<String>>,
    pub(crate) target: Target,
    /// Whether the prompt is itself the message, so that no model is asked.
    pub is_deliver_only: bool,
}

impl Route {
    pub(crate) fn new(name: &str, written: &Value, config: &Config, settings: &Settings) -> Result<Self> {
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) && !name.starts_with('.');
        ensure!(
            is_plain && (1..=MAX_NAME_CHARS).contains(&name.chars().count()),
            "its name must be up to {MAX_NAME_CHARS} letters, digits, `-`, `_` and `.`"
        );
        ensure!(written.is_object(), "it has no keys; give it at least `prompt` or `deliver`");
        ensure!(written["cron_job"].is_null(), "`cron_job` is not supported; give it the job's `prompt` and `deliver`");
        let keys: Keys = read_section(written)?;
        let (extra, allowed) = (keys.deliver_extra.unwrap_or_default(), keys.deliver_allowed.unwrap_or_default());
        let target = Target::new(keys.deliver.as_deref(), extra, allowed, config.platforms)?;
        ensure!(
            !(keys.deliver_only && matches!(target, Target::Log)),
            "`deliver_only` needs a `deliver` that is a platform or github_comment"
        );
        Toolset::named(config.platforms, keys.toolsets.iter().map(String::as_str))?;
        let filter = keys
            .filters
            .filter(|filters| *filters != json!({}))
            .map(|filters| Filter::new(&filters, &config.home))
            .transpose();
        let raw = if keys.deliver_only { "\n```json\n{__raw__}\n```" } else { " {__raw__}" };
        Ok(Self {
            name: name.into(),
            description: keys.description.unwrap_or_default().0,
            secret: checked_secret(keys.secret.map(String::from), settings)?,
            events: keys.events,
            filter: filter.context("`filters`")?,
            script: keys.script.map(|script| expand_path(&script, &config.home)).transpose()?,
            prompt: keys.prompt.unwrap_or_else(|| format!("The webhook `{name}` got the event {{event_type}}:{raw}")),
            skills: keys.skills,
            toolsets: if keys.toolsets.is_empty() { None } else { Some(keys.toolsets) },
            target,
            is_deliver_only: keys.deliver_only,
        })
    }

    /// Where it delivers, for people.
    pub fn target(&self) -> String {
        self.target.to_string()
    }

    /// Fails if the home lacks something that the route names. `config` is that of the route's agent. It blocks.
    pub fn ensure_ready(&self, config: &Config) -> Result<()> {
        self.target.ensure_ready(config, &HomeChats::new(config))?;
        if let Some(script) = &self.script {
            locate_script(&config.home, script)?;
        }
        if !self.skills.is_empty() {
            hermes_skills::ensure_known(config, Role::Member, &self.skills)
                .context("it has only the skills that members have")?;
        }
        Ok(())
    }
}

impl Placement {
    /// If one of the two keys is wrong, [`Route::new`] says so.
    pub(crate) fn of(written: &Value) -> Self {
        read_section(written).unwrap_or_default()
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// The profile whose agent takes the deliveries, unless it is the one that has the route.
    pub(crate) fn other_profile(self, config: &Config) -> Option<String> {
        self.profile.filter(|name| name != DEFAULT_PROFILE && name != config.home.profile())
    }
}

fn checked_secret(own: Option<String>, settings: &Settings) -> Result<Option<String>> {
    let Some(secret) = own.or_else(|| settings.secret.clone()) else {
        bail!("it has no secret; give it `secret`, or set WEBHOOK_SECRET")
    };
    if secret == NO_SECRET {
        ensure!(
            settings.is_on_loopback(),
            "it checks no signature, which is only for loopback; give it a real `secret`"
        );
        return Ok(None);
    }
    // Anybody could guess the name.
    ensure!(!dotenv::has_reference(&secret), "its `secret` names a variable that has no value here; set one");
    secrets::register(&secret);
    Ok(Some(secret))
}
