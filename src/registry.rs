//! The list of adapters, and the only file of the core that names a platform.

use hermes_adapter::{Platform, Vars};

pub static PLATFORMS: &[Platform] = &[
    #[cfg(feature = "feishu")]
    hermes_feishu::PLATFORM,
    #[cfg(feature = "telegram")]
    hermes_telegram::PLATFORM,
    #[cfg(feature = "discord")]
    hermes_discord::PLATFORM,
    #[cfg(feature = "slack")]
    hermes_slack::PLATFORM,
    #[cfg(feature = "matrix")]
    hermes_matrix::PLATFORM,
    #[cfg(feature = "dingtalk")]
    hermes_dingtalk::PLATFORM,
    #[cfg(feature = "wecom")]
    hermes_wecom::PLATFORM,
];

pub fn find(name: &str) -> Option<&'static Platform> {
    PLATFORMS.iter().find(|platform| platform.name.eq_ignore_ascii_case(name))
}

pub fn has_credential(platform: &Platform, vars: &Vars) -> bool {
    platform.credentials.iter().any(|credential| vars.get(credential.variable).is_some())
}

/// The name of one of a platform's variables: `<PLATFORM>_<suffix>`.
pub fn variable(platform: &str, suffix: &str) -> String {
    format!("{platform}_{suffix}").to_uppercase()
}
