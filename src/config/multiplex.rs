//! Which profiles the default profile's gateway serves besides its own.

use anyhow::Result;
use hermes_adapter::{Vars, net::Net};
use hermes_base::{DEFAULT_PROFILE, Home};
use serde::Deserialize;

use crate::{platforms::Platforms, routes::Routes, setting_names::SettingNames, yaml::Yaml};

/// The variables that describe the machine and not an agent. With the proxies and `LC_*`, they are all that a further
/// agent gets of the gateway's environment.
const MACHINE_VARIABLES: &str = "HOME PATH USER LOGNAME SHELL TERM TMPDIR TZ LANG LANGUAGE SSL_CERT_FILE SSL_CERT_DIR \
     XDG_RUNTIME_DIR DOCKER_HOST HERMES_TIMEZONE HERMES_LANGUAGE HERMES_RATE_LIMITS";

#[derive(Default)]
pub struct Multiplex {
    pub is_on: bool,
    /// Without a list, all profiles are served.
    allowlist: Option<Vec<String>>,
    /// They have no effect unless it is on.
    pub routes: Routes,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Keys {
    multiplex_profiles: bool,
    multiplex_profile_allowlist: Option<Vec<String>>,
    profile_routes: Vec<Yaml>,
}

pub(crate) fn declare_settings(names: &mut SettingNames) {
    names.add_keys::<Keys>();
}

impl Multiplex {
    /// Only the default profile's keys count, so a profile that was cloned from it serves no others.
    pub(crate) fn new(home: &Home, yaml: &Yaml, platforms: Platforms) -> Result<Self> {
        if home.profile() != DEFAULT_PROFILE {
            return Ok(Self::default());
        }
        let keys: Keys = yaml.keys()?;
        if !keys.multiplex_profiles {
            if !keys.profile_routes.is_empty() {
                tracing::warn!("`gateway.profile_routes` has no effect until `gateway.multiplex_profiles` is true");
            }
            return Ok(Self::default());
        }
        Ok(Self { routes: Routes::new(&keys.profile_routes, home, platforms)?, ..Self::without_routes(keys) })
    }

    fn without_routes(keys: Keys) -> Self {
        let in_lower_case = |names: Vec<String>| names.iter().map(|name| name.trim().to_lowercase()).collect();
        let allowlist = keys.multiplex_profile_allowlist.map(in_lower_case);
        Self { is_on: keys.multiplex_profiles, allowlist, routes: Routes::default() }
    }

    /// Whether the default profile's gateway serves this further profile.
    pub fn serves(&self, profile: &str) -> bool {
        let is_listed = self.allowlist.as_ref().is_none_or(|names| names.iter().any(|name| name == profile));
        self.is_on && profile != DEFAULT_PROFILE && is_listed
    }
}

/// Whether the default profile's `config.yaml` has its gateway serve this other profile.
pub fn is_served_by_default(home: &Home) -> bool {
    let keys = || Yaml::load(&home.root().config_file(), &Vars::default())?.keys();
    home.profile() != DEFAULT_PROFILE && keys().is_ok_and(|keys| Multiplex::without_routes(keys).serves(home.profile()))
}

/// A command for a served profile must not act through the bots that are exported, which are the default profile's.
pub(crate) fn without_bots(exported: &Vars, platforms: Platforms) -> Vars {
    let is_of_bot = |name: &str| platforms.iter().flat_map(|it| it.own_variable_names()).any(|own| own == name);
    exported.iter().filter(|(name, _)| !is_of_bot(name)).collect()
}

/// Whether an exported variable reaches the agents that share the default profile's gateway.
pub fn is_machine_variable(name: &str) -> bool {
    MACHINE_VARIABLES.split(' ').any(|known| known == name)
        || name.starts_with("LC_")
        || Net::VARIABLES.iter().any(|known| known.eq_ignore_ascii_case(name))
}

pub(crate) fn machine_variables(exported: &Vars) -> Vars {
    exported.iter().filter(|(name, _)| is_machine_variable(name)).collect()
}
