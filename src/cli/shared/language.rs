//! The language of setup, doctor and the usage report.

use std::sync::LazyLock;

use hermes_adapter::Platform;
use hermes_base::{Home, Language};
use hermes_config::{exported, language_despite_faults};

use crate::cli::shared::context::load_config;

/// The configured language, else the terminal's.
pub(crate) static LANGUAGE: LazyLock<Language> = LazyLock::new(|| {
    let (configured, vars) = match load_config() {
        Ok(config) => (config.language, config.vars),
        Err(_) => (Home::find().ok().and_then(|home| language_despite_faults(&home)), exported()),
    };
    let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(|name| vars.get(name));
    configured.or(locale.and_then(Language::named)).unwrap_or_default()
});

/// `say!("id", name = value, ...)` gives a notice in [`LANGUAGE`].
macro_rules! say {
    ($($arguments:tt)*) => {
        hermes_base::notice!(*$crate::cli::shared::language::LANGUAGE, $($arguments)*)
    };
}
pub(crate) use say;

/// The error with its causes, in [`LANGUAGE`].
pub(crate) fn explain(error: &anyhow::Error) -> String {
    hermes_base::explain(error, *LANGUAGE)
}

pub(crate) fn title_of(platform: &Platform) -> &'static str {
    hermes_setup::platform::title_of(platform, *LANGUAGE)
}
