//! What the core can know of a platform without connecting to it.

use std::path::PathBuf;

use crate::{adapter::Adapter, ids::Place, login::QrLogin, net::Net, vars::Vars, wording::FixedWording};

/// A platform's entry in the registry.
pub struct Platform {
    /// The name as in delivery targets: lower-case letters and underscores.
    pub name: &'static str,
    /// What the platform's variables start with, such as `TELEGRAM` in `TELEGRAM_ALLOWED_USERS`.
    pub prefix: &'static str,
    /// The name to show to people.
    pub title: &'static str,
    /// What the bot signs in with. Setting any of them switches the platform on.
    pub credentials: &'static [Credential],
    /// The other variables that the adapter reads. It is given only these and its credentials.
    pub variables: &'static [&'static str],
    /// Variables that the Python release reads, each with the one that it stands in for here if that is not set.
    pub other_spellings: &'static [(&'static str, &'static str)],
    /// If there are any, the credentials switch the platform on only together with one of these variables, because
    /// other software uses them too.
    pub switches: &'static [&'static str],
    pub guide: Guide,
    /// Whether [`check`](Adapter::check) disconnects a running gateway, because a bot may have only one connection.
    pub check_disconnects_gateway: bool,
    /// One sentence on how a person finds the id that goes into the allowlist.
    pub user_id_hint: FixedWording,
    /// The variable that holds the home chat. With `_THREAD_ID` after it, it holds the thread.
    pub home_variable: &'static str,
    /// Parses what follows `<name>:` in a delivery target. It returns `None` if that is not an id on this platform.
    pub parse_place: fn(&str) -> Option<Place>,
    /// Reads the settings, without touching the network. An error names the variable to set or correct.
    pub open: fn(&AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>>,
}

impl Platform {
    /// The name of one of the platform's variables: `<PREFIX>_<suffix>`.
    pub fn variable(&self, suffix: &str) -> String {
        format!("{}_{}", self.prefix, suffix.to_uppercase())
    }

    pub fn own_variable_names(&self) -> impl Iterator<Item = &'static str> {
        let credentials = self.credentials.iter().map(|credential| credential.variable);
        credentials.chain(self.variables.iter().copied())
    }

    /// Those of `vars` that the adapter may see.
    pub fn own_variables(&self, vars: &Vars) -> Vars {
        self.own_variable_names().filter_map(|name| Some((name, vars.get(name)?))).collect()
    }
}

pub struct Credential {
    pub variable: &'static str,
    /// The prompt in `hermes setup`, which says what the value is and where to find it.
    pub prompt: FixedWording,
    pub secret: bool,
    /// How every valid value starts, which catches one that was pasted in the wrong place.
    pub prefix: &'static str,
}

impl Credential {
    pub const fn public(variable: &'static str, prompt: FixedWording) -> Self {
        Self { variable, prompt, secret: false, prefix: "" }
    }

    pub const fn secret(variable: &'static str, prompt: FixedWording) -> Self {
        Self { secret: true, ..Self::public(variable, prompt) }
    }

    pub const fn starting(self, prefix: &'static str) -> Self {
        Self { prefix, ..self }
    }
}

/// What `hermes setup` tells the person who makes the bot.
pub struct Guide {
    /// The platform's name in Chinese, if that is not its title.
    pub chinese_title: Option<&'static str>,
    /// The quicker way, which `hermes setup` offers first.
    pub qr_login: Option<&'static dyn QrLogin>,
    /// Where to click, up to the point at which the credentials show. There are none if a login is the only way.
    pub steps: &'static [FixedWording],
    /// The kinds of account to choose from, if there are several.
    pub variants: &'static [Variant],
    /// The steps that need the bot to be connected. The last one is to write to the bot.
    pub last_steps: &'static [FixedWording],
}

/// One kind of account on a platform, such as Feishu or Lark.
pub struct Variant {
    pub title: FixedWording,
    /// The variables that select this variant. An empty value means that the variable must be unset.
    pub settings: &'static [(&'static str, &'static str)],
    /// The credentials to ask for in place of [`Platform::credentials`].
    pub credentials: &'static [Credential],
}

/// What the core gives an adapter when it opens one.
pub struct AdapterContext<'a> {
    /// Only [the adapter's own variables](Platform::own_variables).
    pub vars: &'a Vars,
    /// The only way to the network, so that this platform's proxy settings hold.
    pub net: Net,
    /// A private folder for an SDK that needs files of its own. The folder may not exist yet.
    pub data_dir: PathBuf,
    /// The slash commands, for a platform that wants them registered.
    pub menu: &'a [MenuEntry],
}

#[derive(Clone, Debug)]
pub struct MenuEntry {
    /// Lower-case letters, without the slash.
    pub name: &'static str,
    pub description: String,
    pub takes_arguments: bool,
}
