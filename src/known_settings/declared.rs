//! Collects the names of all settings from the parts that read them.

use hermes_config::SettingNames;

use crate::registry::PLATFORMS;

pub(super) fn declared() -> SettingNames {
    let mut names = SettingNames::default();
    hermes_config::declare_settings(&mut names);
    hermes_config::declare_platform_settings(&mut names, PLATFORMS);
    hermes_model::declare_settings(&mut names);
    hermes_shell::declare_settings(&mut names);
    hermes_media::declare_settings(&mut names);
    hermes_mcp::declare_settings(&mut names);
    hermes_agent::declare_settings(&mut names);
    hermes_access::declare_settings(&mut names);
    hermes_memory::declare_settings(&mut names);
    hermes_skills::declare_settings(&mut names);
    hermes_jobs::declare_settings(&mut names);
    hermes_tools::declare_settings(&mut names);
    hermes_runtime::declare_settings(&mut names);
    hermes_server::declare_settings(&mut names);
    hermes_api::declare_settings(&mut names);
    hermes_webhooks::declare_settings(&mut names);
    crate::log::declare_settings(&mut names);

    // The import reads this one, and itself reports the settings that are not known.
    names.variables.insert("<P>_ALLOW_ADMIN_FROM".into());

    names
}

/// The variable for each platform if the name has `<P>` in it, or else just that name.
pub(super) fn for_each_platform(variable: &str) -> Vec<String> {
    if !variable.contains("<P>") {
        return vec![variable.into()];
    }
    PLATFORMS.iter().map(|platform| variable.replace("<P>", platform.prefix)).collect()
}
