//! All the routes of one home: those in `config.yaml`, and the subscriptions that have other names.
//!
//! Invariant: a route that is wrong keeps its name, so its sender is told to try again and not that there is none.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Result, bail};
use hermes_config::Config;
use serde_json::Value;

use crate::{
    route::{Placement, Route},
    settings::Settings,
    subscriptions::{self, SUBSCRIPTIONS_FILE},
};

const CONFIG_FILE: &str = "config.yaml";

pub struct Routes {
    pub(crate) settings: Settings,
    pub entries: BTreeMap<String, Entry>,
    /// Why the subscriptions could not be read.
    pub unreadable: Option<String>,
}

pub struct Entry {
    pub file: &'static str,
    /// The profile whose agent takes its deliveries, unless it is the home's own.
    pub profile: Option<String>,
    pub is_enabled: bool,
    /// The error says what is wrong with it.
    pub route: Result<Arc<Route>, String>,
}

impl Routes {
    /// It blocks.
    pub fn read(config: &Config) -> Result<Self> {
        let settings = Settings::new(config)?;
        let subscribed = subscriptions::read(&config.home);
        let unreadable = subscribed.as_ref().err().map(|error| format!("{error:#}"));
        let entry = |name: &String, written: &Value, file| {
            let placement = Placement::of(written);
            let route = Route::new(name, written, config, &settings).map(Arc::new);
            let route = route.map_err(|error| format!("{error:#}"));
            (
                name.clone(),
                Entry { file, is_enabled: placement.is_enabled(), profile: placement.other_profile(config), route },
            )
        };
        let mut entries = BTreeMap::new();
        entries.extend(subscribed.iter().flatten().map(|(name, written)| entry(name, written, SUBSCRIPTIONS_FILE)));
        entries.extend(settings.routes.iter().map(|(name, written)| entry(name, written, CONFIG_FILE)));
        Ok(Self { settings, entries, unreadable })
    }

    /// A wrong route in `config.yaml` is refused like any wrong setting. A wrong subscription stops only itself.
    pub(crate) fn ensure_config_is_right(&self) -> Result<()> {
        for (name, entry) in self.entries.iter().filter(|(_, entry)| entry.is_enabled && entry.file == CONFIG_FILE) {
            if let Err(cause) = &entry.route {
                bail!(entry.naming(name, cause));
            }
        }
        Ok(())
    }

    /// What keeps each route from working that is meant to. It blocks.
    pub(crate) fn faults(&self, config: &Config) -> Vec<String> {
        let of_routes = self.entries.iter().filter_map(|(name, entry)| Some(entry.naming(name, &entry.fault(config)?)));
        self.unreadable.iter().cloned().chain(of_routes).collect()
    }
}

impl Entry {
    /// What keeps the route from working, if it is enabled. It blocks.
    pub fn fault(&self, config: &Config) -> Option<String> {
        match (&self.route, &self.profile) {
            _ if !self.is_enabled => None,
            (Err(cause), _) => Some(cause.clone()),
            (Ok(_), Some(profile)) if !config.multiplex.is_on => {
                Some(format!("it is for the profile {profile}, but `gateway.multiplex_profiles` is off"))
            }
            (Ok(_), Some(_)) => None,
            (Ok(route), None) => route.ensure_ready(config).err().map(|error| format!("{error:#}")),
        }
    }

    pub(crate) fn naming(&self, name: &str, cause: &str) -> String {
        format!("the webhook `{name}` in {}: {cause}", self.file)
    }
}

/// What keeps routes from working without stopping a start, such as a wrong subscription or a missing script.
pub fn faults(config: &Config) -> Result<Vec<String>> {
    if Settings::new(config)?.is_enabled { Ok(Routes::read(config)?.faults(config)) } else { Ok(Vec::new()) }
}
