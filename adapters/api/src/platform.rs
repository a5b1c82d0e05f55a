//! What the core can know of a platform without connecting to it.

use std::{path::PathBuf, time::Duration};

use crate::{Adapter, Place, Vars, net::Net};

/// A platform's entry in the registry.
pub struct Platform {
    /// Lower case, as in delivery targets. In upper case it starts the platform's variables.
    pub name: &'static str,
    /// As people write it.
    pub title: &'static str,
    /// What the bot signs in with. Setting any of them switches the platform on.
    pub credentials: &'static [Credential],
    pub guide: Guide,
    /// A bot has one connection, and [`check`](Adapter::check) takes it from whoever holds it.
    pub check_displaces: bool,
    /// One sentence on how a person finds the id that goes into the allowlist.
    pub user_id_hint: &'static str,
    /// The variable that holds the home chat. With `_THREAD_ID` after it, it holds the thread.
    pub home_variable: &'static str,
    /// Reads what follows `<name>:` in a delivery target, or gives nothing if that cannot be an id here.
    pub parse_place: fn(&str) -> Option<Place>,
    /// Reads the settings, without touching the network. An error names the variable to set or correct.
    pub open: fn(&Context<'_>) -> anyhow::Result<Box<dyn Adapter>>,
    #[cfg(any(fuzzing, clippy))]
    pub parsers: crate::fuzz::Parsers,
}

pub struct Credential {
    pub variable: &'static str,
    /// What it is and where to find it, as a prompt.
    pub prompt: &'static str,
    pub secret: bool,
    /// How every right value starts, which catches one that was pasted in the wrong place.
    pub prefix: &'static str,
}

impl Credential {
    pub const fn public(variable: &'static str, prompt: &'static str) -> Self {
        Self { variable, prompt, secret: false, prefix: "" }
    }

    pub const fn secret(variable: &'static str, prompt: &'static str) -> Self {
        Self { secret: true, ..Self::public(variable, prompt) }
    }

    pub const fn starting(self, prefix: &'static str) -> Self {
        Self { prefix, ..self }
    }
}

/// What `hermes setup` tells the person who makes the bot.
pub struct Guide {
    /// Where to click, up to the point at which the credentials show.
    pub steps: &'static [&'static str],
    /// The kinds of account to choose from, if there are several.
    pub variants: &'static [Variant],
    /// What is left to do while the bot is connected. The last is to write to it.
    pub last_steps: &'static [&'static str],
}

pub struct Variant {
    pub title: &'static str,
    /// The variables that tell it from the others. An empty value stands for one that must be unset.
    pub settings: &'static [(&'static str, &'static str)],
    /// They are asked for in place of the platform's.
    pub credentials: &'static [Credential],
}

/// What the core lends an adapter.
pub struct Context<'a> {
    pub vars: &'a Vars,
    /// The only way to the network, so that this platform's proxy settings hold.
    pub net: Net,
    /// A private folder for an SDK that insists on files of its own. It may not exist yet.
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

/// What sets one platform apart from another, as data for the core's rules.
#[derive(Clone, Debug)]
pub struct Capabilities {
    /// How fast messages may go to one direct chat.
    pub direct_pace: Pace,
    /// How fast messages may go to one group.
    pub group_pace: Pace,
    /// How fast messages may go to all chats together.
    pub overall_pace: Pace,
    /// For how long the platform shows messages that share a [`key`](crate::Outgoing::key) only once.
    pub key_lifetime: Option<Duration>,
    /// How often the sign of work must be renewed. Without this it stays until it is ended.
    pub activity_refresh: Option<Duration>,
    /// Sending to the thread whose id is that of a group message opens a thread on that message.
    pub opens_threads: bool,
    pub buttons: bool,
    /// Whether a [`Mention`](crate::markdown::Inline::Mention) notifies the person.
    pub mentions: bool,
    /// There are none where a message cannot be changed.
    pub drafts: Option<Drafts>,
    /// The largest file that can be sent, in bytes.
    pub max_upload: usize,
    /// Clients keep text that starts with `/` to themselves, so `!` starts a command too.
    pub bang_commands: bool,
    /// [`send`](crate::Adapter::send) works only while [`run`](crate::Adapter::run) is connected.
    pub sends_need_connection: bool,
}

/// How an answer can be shown while it is being written.
#[derive(Clone, Copy, Debug)]
pub struct Drafts {
    /// The least time between two changes of a message.
    pub interval: Duration,
    /// Each change spends a paid quota, so there are drafts only if the settings ask for them.
    pub are_metered: bool,
    /// For how long opening a draft again, with the same key and address, makes no second message but gives an id by
    /// which the first can be withdrawn.
    pub key_lifetime: Option<Duration>,
}

/// Up to `burst` messages at once, then one `every` so often.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub burst: u32,
    pub every: Duration,
}

impl Pace {
    pub const fn new(burst: u32, every_ms: u64) -> Self {
        Self { burst, every: Duration::from_millis(every_ms) }
    }
}
