//! The variables that this process was started with.

use hermes_adapter::Vars;

pub fn exported() -> Vars {
    std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
}
