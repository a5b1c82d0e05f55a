//! The fakes of the platforms in the registry.

use std::sync::Arc;

use hermes_test_world::service::Fake;

macro_rules! platforms {
    ($($feature:literal: $adapter:ident $(, $fake:ty)?;)*) => {
        /// A new fake of each platform. Feishu is the first.
        pub(crate) fn fakes() -> Vec<Arc<dyn Fake>> {
            vec![$($(#[cfg(feature = $feature)] Arc::new(<$fake>::default()),)?)*]
        }
    };
}

include!("../adapters/registry.rs");
