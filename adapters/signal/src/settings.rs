//! The variables that Signal reads.

use anyhow::{Context, Result};
use hermes_adapter::{Vars, net, wording};
use url::Url;

use crate::ids::{GROUP_PREFIX, without_fillers};

pub(crate) const URL: &str = "SIGNAL_HTTP_URL";
pub(crate) const ACCOUNT: &str = "SIGNAL_ACCOUNT";
pub(crate) const DEDICATED_NUMBER: &str = "SIGNAL_DEDICATED_NUMBER";
/// Despite its name, which is the Python release's, it lists groups.
pub(crate) const GROUPS: &str = "SIGNAL_GROUP_ALLOWED_USERS";
pub(crate) const REACTIONS: &str = "SIGNAL_REACTIONS";

pub(crate) struct Settings {
    pub url: Url,
    pub account: String,
    /// Whether the account is the bot's alone. The daemon does not tell if it is a device of somebody's own account.
    pub is_dedicated: bool,
    groups: Vec<String>,
    pub reactions: bool,
}

impl Settings {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        let url = net::web_address(vars.require(URL)?).with_context(|| {
            wording!(
                "{URL} must be a whole address, such as http://127.0.0.1:8080",
                "{URL} 应为完整的地址，例如 http://127.0.0.1:8080"
            )
        })?;
        let groups = vars.list(GROUPS).into_iter().map(|group| group.trim_start_matches(GROUP_PREFIX).to_owned());
        Ok(Self {
            url,
            account: without_fillers(vars.require(ACCOUNT)?),
            is_dedicated: vars.flag(DEDICATED_NUMBER)?.unwrap_or(false),
            groups: groups.collect(),
            reactions: vars.flag(REACTIONS)?.unwrap_or(true),
        })
    }

    /// Whether a group of the account is one of the bot's. A person's own groups are not, unless they are listed.
    pub(crate) fn has_group(&self, id: &str) -> bool {
        if self.groups.is_empty() { self.is_dedicated } else { self.groups.iter().any(|it| it == "*" || it == id) }
    }
}
