//! What a takeover tells whoever started the program.

use std::{collections::BTreeSet, fmt::Display};

use anyhow::Result;
use hermes_adapter::{UserId, text};

use super::REPORT;
use crate::{
    config::{Config, known},
    identity::Role,
    store::Db,
};

/// Past this many lines of one kind, the rest are only counted.
const MAX_LINES: usize = 1000;
const USED_IN_PLACE: [&str; 7] = [".env", "config.yaml", "SOUL.md", "memories", "memory_store.db", "skills", "scripts"];

#[derive(Default)]
pub struct Report {
    pub is_first: bool,
    pub sessions: usize,
    pub messages: usize,
    /// Those that go on in their session.
    pub chats: usize,
    pub jobs: usize,
    pub paired: usize,
    /// Those who are owners for being on an allowlist.
    pub listed: BTreeSet<UserId>,
    pub lacks_file: bool,
    skipped: Lines,
    notes: Lines,
}

#[derive(Default)]
struct Lines {
    shown: Vec<String>,
    more: usize,
}

impl Report {
    pub fn new(is_first: bool) -> Self {
        Self { is_first, ..Self::default() }
    }

    pub fn skip(&mut self, record: impl Display, cause: impl Display) {
        self.skipped.push(format_args!("{record}: {cause}"));
    }

    pub fn skip_file(&mut self, name: impl Display, cause: impl Display) {
        self.lacks_file = true;
        self.skip(name, format_args!("{cause}. It is tried again at each start, until you mend it or move it away"));
    }

    /// Something that was taken over, but works otherwise here.
    pub fn note(&mut self, note: impl Display) {
        self.notes.push(note);
    }

    /// Nothing if a later takeover has found nothing new.
    pub fn text(self, config: &Config, db: &Db) -> Result<Option<String>> {
        let (mut taken, mut people, mut unused) = (Lines::default(), Lines::default(), Lines::default());
        let counts = [
            ("Sessions", self.sessions),
            ("Messages", self.messages),
            ("Chats that go on in their session", self.chats),
            ("Jobs", self.jobs),
            ("Pairings", self.paired),
        ];
        counts
            .iter()
            .filter(|(_, count)| *count > 0)
            .for_each(|(name, count)| taken.push(format_args!("{name}: {count}")));
        if self.is_first {
            let present: Vec<_> = USED_IN_PLACE.into_iter().filter(|name| config.home.join(name).exists()).collect();
            taken.shown.extend((!present.is_empty()).then(|| format!("Used where they are: {}", present.join(", "))));
            known::unused(config)?.iter().for_each(|setting| unused.push(setting));
            people = self.rights(db)?;
        }
        let sections = [
            (format!("Taken over from the Python release in {}", config.home.path().display()), taken),
            ("Not taken over from the Python release".into(), self.skipped),
            ("Different here".into(), self.notes),
            ("Who may do what".into(), people),
            ("Settings without effect here".into(), unused),
        ];
        let mut parts: Vec<_> = sections.into_iter().filter_map(|(heading, lines)| lines.under(&heading)).collect();
        parts.extend(self.is_first.then(|| {
            format!("state.db and cron/jobs.json are untouched, so you can go back. This report is kept as {REPORT} in the home.")
        }));
        Ok((!parts.is_empty()).then(|| parts.join("\n")))
    }

    fn rights(&self, db: &Db) -> Result<Lines> {
        let mut lines = Lines::default();
        if !self.listed.is_empty() {
            let ids: Vec<_> = self.listed.iter().map(UserId::as_str).collect();
            lines.push(format_args!(
                "All on the allowlists stay owners, with every tool: {}. To keep only some, name those in .env as \
                 GATEWAY_OWNERS=<platform>:<id>,… and the others become members, without shell or files",
                text::preview(&ids.join(", "), 200)
            ));
        }
        let owners = db.paired()?.into_iter().filter(|paired| paired.role == Role::Owner);
        let owners: Vec<_> = owners.map(|paired| paired.person.to_string()).collect();
        if !owners.is_empty() {
            lines.push(format_args!(
                "All who were paired stay owners, with every tool: {}. To narrow that, run `hermes pairing revoke \
                 <platform> <id>`; whoever pairs again is a member",
                text::preview(&owners.join(", "), 200)
            ));
        }
        lines.push(
            "Whoever is let in from now on, or only by …_ALLOW_ALL_USERS, is a member. But the first id on each \
             allowlist is an owner, also on one that is empty now, unless GATEWAY_OWNERS is set",
        );
        lines.push(
            "The memory is the owners' alone, and each group starts its own. `memory.shared: true` gives it to all",
        );
        Ok(lines)
    }
}

impl Lines {
    fn push(&mut self, line: impl Display) {
        match self.shown.len() < MAX_LINES {
            true => self.shown.push(text::preview(&line.to_string(), 500)),
            false => self.more += 1,
        }
    }

    fn under(mut self, heading: &str) -> Option<String> {
        self.shown.extend((self.more > 0).then(|| format!("And {} more", self.more)));
        (!self.shown.is_empty()).then(|| format!("{heading}:\n- {}", self.shown.join("\n- ")))
    }
}
