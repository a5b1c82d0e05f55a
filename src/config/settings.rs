//! The settings that this crate reads itself, and the names that the table of platforms gives.

use hermes_adapter::net::Net;
use serde::Deserialize;

use crate::{
    chats,
    database::DATABASE_VARIABLE,
    lenient::Text,
    multiplex,
    platforms::{Platforms, home_thread_variable},
    setting_names::SettingNames,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Keys {
    pub agent: AgentKeys,
    pub display: DisplayKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct AgentKeys {
    pub system_prompt: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct DisplayKeys {
    pub language: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) struct Variables {
    pub hermes_language: Option<Text>,
    pub hermes_rate_limits: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) struct DashboardVariables {
    pub hermes_dashboard: bool,
    pub hermes_dashboard_host: Option<String>,
    pub hermes_dashboard_port: Option<String>,
    pub hermes_dashboard_public_url: Option<String>,
}

pub fn declare_settings(names: &mut SettingNames) {
    names.add_variables::<DashboardVariables>();
    names.add_keys::<Keys>();
    names.add_variables::<Variables>();
    chats::declare_settings(names);
    multiplex::declare_settings(names);
    names.variables.insert(DATABASE_VARIABLE.into());
    // The crates below this one read the zone and the proxies from the variables.
    names.keys.insert(hermes_base::ZONE_KEY.into());
    names.variables.insert(hermes_base::ZONE_VARIABLE.into());
    names.variables.extend(Net::VARIABLES.map(String::from));
}

/// Adds what each adapter reads, each home chat, and the keys that stand in for those variables under another name.
pub fn declare_platform_settings(names: &mut SettingNames, platforms: Platforms) {
    for platform in platforms.iter() {
        names.variables.extend(platform.own_variable_names().map(String::from));
        names.variables.extend([platform.home_variable.to_owned(), home_thread_variable(platform)]);
        names.variables.extend(platform.other_spellings.iter().map(|(other, _)| other.to_string()));
    }
    names.keys.extend(["platforms.<p>.token", "platforms.<p>.home_channel.*"].map(String::from));
}
