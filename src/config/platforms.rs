//! The platforms that this build has. The program hands the list down, so that no other part names an adapter.

use std::slice;

use hermes_adapter::{Platform, UserId, Vars};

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

    /// The id that somebody means who has typed this for a person on the platform with this name. A phone number loses
    /// its spaces and dashes. Where a direct chat goes by its person's address, the platform's own spelling of that is
    /// taken, such as an email address in lower case.
    pub fn user_id(self, name: &str, typed: &str) -> UserId {
        let is_filler = |c: char| c.is_whitespace() || "-.()".contains(c);
        let typed = typed.trim();
        // Without the plus, digits with a space between them may be two ids, which must not become a third.
        let is_number =
            typed.strip_prefix('+').is_some_and(|it| it.chars().all(|c| c.is_ascii_digit() || is_filler(c)));
        let id = if is_number { typed.replace(is_filler, "") } else { typed.into() };
        let bare = |text: &str| text.replace(|c| c == '+' || is_filler(c), "").to_lowercase();
        let place = self.find(name).and_then(|platform| (platform.parse_place)(&id));
        match place.filter(|place| place.thread.is_none() && bare(place.chat.as_str()) == bare(&id)) {
            Some(place) => UserId::new(place.chat),
            None => UserId::new(id),
        }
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

/// Whether a credential is set, and is meant for this platform. `<PLATFORM>_ENABLED` says so as well as any switch.
pub fn has_credential(platform: &Platform, vars: &Vars) -> bool {
    let is_set = |variable: &str| vars.get(variable).is_some();
    let is_meant = || platform.switches.iter().copied().any(is_set) || is_set(&platform.variable("ENABLED"));
    platform.credentials.iter().any(|credential| is_set(credential.variable))
        && (platform.switches.is_empty() || is_meant())
}

/// The variable that holds the thread of a platform's home chat.
pub fn home_thread_variable(platform: &Platform) -> String {
    format!("{}_THREAD_ID", platform.home_variable)
}
