//! The settings of roles and toolsets.

use std::collections::HashMap;

use hermes_config::{ByPlatform, SettingNames};
use serde::Deserialize;

/// Lists of toolsets by the name of a platform, a person or a group. A name may be left without a list.
pub(crate) type ToolsetLists = HashMap<String, Option<Vec<String>>>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) struct Variables {
    /// Each is `<platform>:<id>`.
    pub gateway_owners: Vec<String>,
    pub gateway_allowed_users: Vec<String>,
    pub gateway_allow_all_users: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) struct PlatformVariables {
    pub allowed_users: Vec<String>,
    pub allow_all_users: bool,
    /// It counts only where an id can be forged.
    pub allow_approvals: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct RoleKeys {
    pub unauthorized_dm_behavior: StrangerPolicy,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StrangerPolicy {
    #[default]
    Pair,
    Ignore,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ToolsetKeys {
    /// A [`ByPlatform`] would ignore a value that is not a map, and the limit would silently not hold.
    pub platform_toolsets: ToolsetLists,
    pub agent: AgentKeys,
    pub members: MemberKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct AgentKeys {
    pub disabled_toolsets: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct MemberKeys {
    pub toolsets: Option<Vec<String>>,
    pub grants: ToolsetLists,
}

pub fn declare_settings(names: &mut SettingNames) {
    crate::api_keys::declare_settings(names);
    names.add_variables::<Variables>();
    names.add_platform_variables::<PlatformVariables>();
    names.add_keys::<RoleKeys>();
    names.add_keys::<ToolsetKeys>();
    names.add_keys_in::<ByPlatform<Vec<String>>>("platform_toolsets");
}
