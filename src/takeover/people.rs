//! The Python release gives every tool to whoever is allowed or paired, so those people are owners here.

use std::{fs, path::PathBuf};

use anyhow::Result;
use hermes_adapter::UserId;

use super::{Takeover, text};
use crate::{
    config::Home,
    identity::{Person, Role},
    registry,
    store::Taken,
};

impl Takeover<'_> {
    pub(super) fn people(&mut self) -> Result<()> {
        // Once the home has been in use here, the allowlists also hold those who were let in as members.
        if self.report.is_first && !self.access.has_named_owners() && !self.db.has_gateway_sessions()? {
            for person in self.access.listed() {
                self.db.take(Taken::Owner, &person.to_string(), "")?;
                self.report.listed.insert(person.id);
            }
        }
        pairing_files(&self.config.home).into_iter().try_for_each(|(platform, path)| self.pairings(&platform, path))
    }

    fn pairings(&mut self, platform: &str, path: PathBuf) -> Result<()> {
        let Some(file) = self.read_json(&path) else { return Ok(()) };
        let Some(approved) = file.as_object().filter(|_| registry::find(platform).is_some()) else {
            let cause = if file.is_object() { "that platform is not served here" } else { "it is no JSON object" };
            self.report.skip(format_args!("The pairings of {platform}"), cause);
            return Ok(());
        };
        let role = if self.access.has_named_owners() { Role::Member } else { Role::Owner };
        let person = |id: &str| Person { platform: platform.into(), id: UserId::new(id.trim()) };
        let (prefix, mut present) = (person("").to_string(), Vec::new());
        for (person, about) in approved.iter().map(|(id, about)| (person(id), about)) {
            if self.db.take(Taken::Pairing, &person.to_string(), "")? && self.db.paired_role(&person)?.is_none() {
                self.db.pair(&person, text(&about["user_name"]).as_deref(), role)?;
                self.report.paired += 1;
            }
            present.push(person.to_string());
        }
        for revoked in self.db.forget_taken(Taken::Pairing, &prefix, &present)? {
            self.db.unpair(&person(revoked.trim_start_matches(&prefix)))?;
            self.report.note(format_args!("{revoked} is no longer paired there, and so not here"));
        }
        Ok(())
    }
}

/// Each platform's list of those who were approved. The older folder counts unless it is empty.
pub fn pairing_files(home: &Home) -> Vec<(String, PathBuf)> {
    let files = |folder| fs::read_dir(home.join(folder)).into_iter().flatten().flatten().collect::<Vec<_>>();
    let files = ["pairing", "platforms/pairing"].into_iter().map(files).find(|files| !files.is_empty());
    let list =
        |file: fs::DirEntry| Some((file.file_name().to_str()?.strip_suffix("-approved.json")?.into(), file.path()));
    let mut lists: Vec<_> = files.into_iter().flatten().filter_map(list).collect();
    lists.sort();
    lists
}
