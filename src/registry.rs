//! The adapters of this build. It is the only file of the core that names a platform.

use hermes_config::Platforms;

macro_rules! platforms {
    ($($feature:literal: $adapter:ident $(, $fake:ty)?;)*) => {
        pub(crate) static PLATFORMS: Platforms = Platforms(&[$(#[cfg(feature = $feature)] $adapter::PLATFORM),*]);
    };
}

include!("../adapters/registry.rs");

/// Where the Python release names a platform's people and places otherwise than its adapter does.
pub(crate) struct Dialect {
    /// A person, and their direct chat, go by what that release keeps as their second id.
    pub goes_by_other_id: bool,
    /// The thread that stands there for the chat itself.
    pub plain_thread: Option<&'static str>,
}

pub(crate) fn python_dialect(platform: &str) -> Dialect {
    let goes_by_other_id = matches!(platform, "dingtalk" | "signal");
    Dialect { goes_by_other_id, plain_thread: (platform == "telegram").then_some("1") }
}
