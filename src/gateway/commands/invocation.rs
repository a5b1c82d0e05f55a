//! Recognises a message that is a command.

use crate::{commands::table, settings::BusyMode};

pub(crate) struct Invocation {
    pub name: String,
    pub arguments: String,
}

impl Invocation {
    /// A path such as `/etc/hosts` is no command, and neither is `!important`.
    pub(crate) fn parse(text: &str, takes_bang: bool) -> Option<Self> {
        let (word, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let name = word.strip_prefix(['/', '／', '!'])?.to_lowercase();
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_known = table::find(&name).is_some();
        let is_command = if word.starts_with('!') { takes_bang && is_known } else { is_name || is_known };
        if is_command { Some(Self { name, arguments: arguments.trim().to_owned() }) } else { None }
    }

    /// Such a command needs no mention while a question is open.
    pub(crate) fn decides_approval(&self) -> bool {
        ["approve", "deny"].contains(&self.name.as_str())
    }

    /// The button of such a command helps to choose among the others, and so leaves them.
    pub(crate) fn only_shows(&self) -> bool {
        self.name == "skills" && self.arguments.starts_with("show ")
    }

    pub(crate) fn is_known(&self) -> bool {
        table::find(&self.name).is_some()
    }

    /// If the command only carries a message in its arguments, gives how that is to reach a busy session.
    pub(crate) fn busy_mode(&self) -> Option<BusyMode> {
        match table::find(&self.name)?.name {
            _ if self.arguments.is_empty() => None,
            "queue" => Some(BusyMode::Queue),
            "steer" => Some(BusyMode::Steer),
            "background" => Some(BusyMode::Background),
            _ => None,
        }
    }

    pub(crate) fn claim_code(&self) -> Option<&str> {
        if self.name == "claim" { Some(&self.arguments) } else { None }
    }
}
