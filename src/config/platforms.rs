//! The platforms that this build has. The program hands the list down, so that no other part names an adapter.

use std::slice;

use hermes_adapter::{Platform, Vars};

#[derive(Clone, Copy)]
pub struct Platforms(pub &'static [Platform]);

impl Platforms {
    pub fn iter(self) -> slice::Iter<'static, Platform> {
        self.0.iter()
    }

    pub fn find(self, name: &str) -> Option<&'static Platform> {
        self.iter().find(|platform| platform.name.eq_ignore_ascii_case(name))
    }

    /// The name of a variable of the platform, or of the front end, that has this name.
    pub fn variable(self, name: &str, suffix: &str) -> String {
        self.find(name).map_or_else(|| format!("{name}_{suffix}").to_uppercase(), |platform| platform.variable(suffix))
    }

    /// Gives each variable that is not set the value of its other spelling.
    pub(crate) fn apply_other_spellings(self, vars: &mut Vars) {
        for (other, name) in self.iter().flat_map(|platform| platform.other_spellings) {
            if let (Some(value), None) = (vars.get(other).map(String::from), vars.get(name)) {
                vars.set(*name, value);
            }
        }
    }
}

/// Whether a credential is set, and is meant for this platform.
pub fn has_credential(platform: &Platform, vars: &Vars) -> bool {
    let is_set = |variable: &str| vars.get(variable).is_some();
    platform.credentials.iter().any(|credential| is_set(credential.variable))
        && (platform.switches.is_empty() || platform.switches.iter().copied().any(is_set))
}

/// The variable that holds the thread of a platform's home chat.
pub fn home_thread_variable(platform: &Platform) -> String {
    format!("{}_THREAD_ID", platform.home_variable)
}
