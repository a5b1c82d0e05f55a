//! The owners among the people on the allowlists, and where an owner can be reached. Those who were paired as owners
//! are in `pairing.rs`.

use anyhow::Result;
use hermes_base::Language;
use hermes_types::{BotId, ChatRef, Person};

use crate::{
    db::{Db, Topic},
    pairing::read_person,
};

const FIRST_OWNERS: &str = "first-owners";
const OWNER_CHAT: &str = "owner-chat";

/// Whether the first id of an allowlist can still become an owner by being first.
#[derive(Clone, Copy, PartialEq)]
pub enum FirstOwners {
    /// The first id becomes an owner, unless there is another owner.
    Open,
    /// The first id is an owner beside any others, as the home comes from stored format 1.
    BesideOthers,
    Recorded,
}

impl Db {
    pub fn first_owners(&self) -> Result<FirstOwners> {
        Ok(match self.home_state(FIRST_OWNERS)?.as_deref() {
            None => FirstOwners::Open,
            Some("beside-others") => FirstOwners::BesideOthers,
            Some(_) => FirstOwners::Recorded,
        })
    }

    pub fn mark_first_owners_recorded(&self) -> Result<()> {
        self.save_home_state(FIRST_OWNERS, "recorded")
    }

    /// The owner who last wrote to this bot in a direct chat, with that chat and their language.
    pub fn owner_chat(&self, bot: &BotId) -> Result<Option<(Person, ChatRef, Language)>> {
        Ok(self.bot_state(bot, OWNER_CHAT)?.map(|state| serde_json::from_str(&state)).transpose()?)
    }

    pub fn save_owner_chat(&self, owner: &Person, chat: &ChatRef, language: Language) -> Result<()> {
        let state = serde_json::to_string(&(owner, chat, language))?;
        if self.bot_state(&chat.bot, OWNER_CHAT)?.as_ref() != Some(&state) {
            self.touch(Topic::Pairing);
            self.save_bot_state(&chat.bot, OWNER_CHAT, &state)?;
        }
        Ok(())
    }

    pub fn listed_owners(&self) -> Result<Vec<Person>> {
        self.all("SELECT bot, id FROM listed_owners ORDER BY bot, id", [], read_person)
    }

    pub fn add_listed_owner(&self, person: &Person) -> Result<()> {
        self.execute(
            "INSERT INTO listed_owners VALUES (?, ?) ON CONFLICT DO NOTHING",
            (person.bot.as_str(), person.id.as_str()),
        )
    }

    /// Returns false if the person was not recorded as an owner.
    pub fn remove_listed_owner(&self, person: &Person) -> Result<bool> {
        let sql = "DELETE FROM listed_owners WHERE bot = ? AND id = ?";
        Ok(self.run(sql, (person.bot.as_str(), person.id.as_str()))? == 1)
    }
}
