//! What is known of the people who have written to a bot.

use anyhow::Result;
use hermes_adapter::UserId;
use hermes_base::Language;
use hermes_types::{BotId, Person};
use jiff::tz::TimeZone;

use crate::{columns::Json, db::Db, row::Row};

#[derive(Clone, Default, PartialEq)]
pub struct Profile {
    pub name: Option<String>,
    /// Every other id that the platform has ever given for the person.
    pub aliases: Vec<UserId>,
    /// The language that the person last wrote in.
    pub language: Option<Language>,
    /// The zone that the person gave to `/timezone`.
    pub timezone: Option<String>,
}

impl Profile {
    pub fn zone_or(&self, default: &TimeZone) -> TimeZone {
        self.timezone.as_deref().and_then(|name| hermes_base::zone(name).ok()).unwrap_or_else(|| default.clone())
    }
}

impl Db {
    /// People have their name, language and zone in the dashboard too.
    pub fn profile(&self, person: &Person) -> Result<Profile> {
        let person = person.signed_in_as();
        let sql = "SELECT name, aliases, language, timezone FROM people WHERE bot = ? AND id = ?";
        Ok(self.first(sql, (person.bot.as_str(), person.id.as_str()), read_profile)?.unwrap_or_default())
    }

    pub fn profiles(&self) -> Result<Vec<(Person, Profile)>> {
        self.all("SELECT name, aliases, language, timezone, bot, id FROM people ORDER BY bot, id", [], |row| {
            let person = Person { bot: BotId::from_stored(row.get(4)?), id: UserId::new(row.get::<String>(5)?) };
            Ok((person, read_profile(row)?))
        })
    }

    pub fn save_profile(&self, person: &Person, profile: &Profile) -> Result<()> {
        let person = person.signed_in_as();
        let Profile { name, aliases, language, timezone } = profile;
        let sql = "INSERT INTO people (bot, id, name, aliases, language, timezone) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                   ON CONFLICT (bot, id) DO UPDATE SET name = ?3, aliases = ?4, language = ?5, timezone = ?6";
        self.execute(sql, (person.bot.as_str(), person.id.as_str(), name, Json(aliases), language.map(Json), timezone))
    }

    /// Returns the person who is known to have this id as an alias, or else the person that it names.
    pub fn person_by_alias(&self, alias: Person) -> Result<Person> {
        let sql = "SELECT people.id FROM people, json_each(aliases) WHERE bot = ? AND value = ? ORDER BY people.id";
        let id = self.first(sql, (alias.bot.as_str(), alias.id.as_str()), |row| row.get::<String>(0))?;
        Ok(Person { id: id.map_or(alias.id, UserId::new), bot: alias.bot })
    }
}

fn read_profile(row: &Row) -> Result<Profile> {
    Ok(Profile { name: row.get(0)?, aliases: row.json(1)?, language: row.json(2)?, timezone: row.get(3)? })
}
