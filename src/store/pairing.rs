//! People who were let in by pairing, those who have asked to be, and those who were removed.

use anyhow::Result;
use hermes_adapter::UserId;
use hermes_base::Language;
use hermes_types::{BotId, ChatRef, Person, Role};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    columns::{Json, now},
    db::{Db, Topic},
    row::Row,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Applicant {
    pub person: Person,
    pub name: Option<String>,
    /// Where they asked, and are told that they were let in. One who only invited the bot has no such chat.
    pub chat: Option<ChatRef>,
    pub language: Language,
    pub code: String,
    pub asked_at: Timestamp,
    /// When they were last sent their code.
    #[serde(default)]
    pub answered_at: Option<Timestamp>,
    /// When an owner was told of the request, or would have been but for the limit on such notices.
    #[serde(default)]
    pub announced_at: Option<Timestamp>,
    #[serde(default)]
    pub is_refused: bool,
}

pub struct Paired {
    pub person: Person,
    pub name: Option<String>,
    pub role: Role,
}

impl Db {
    /// Lists the people who asked after `since`, oldest first.
    pub fn applicants(&self, since: Timestamp) -> Result<Vec<Applicant>> {
        let sql = "SELECT applicant FROM applicants WHERE asked_at > ? ORDER BY asked_at, bot, id";
        // A damaged request is passed over, and its sender can ask again.
        Ok(self.all(sql, [since.as_millisecond()], |row| Ok(row.json(0).ok()))?.into_iter().flatten().collect())
    }

    pub fn save_applicant(&self, applicant: &Applicant) -> Result<()> {
        let Applicant { person, asked_at, .. } = applicant;
        let row = (person.bot.as_str(), person.id.as_str(), Json(applicant), asked_at.as_millisecond());
        self.touch(Topic::Pairing);
        let sql = "INSERT INTO applicants VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT (bot, id) DO UPDATE SET applicant = ?3, asked_at = ?4";
        self.execute(sql, row)
    }

    /// Deletes the requests that were made up to `until`, and counts them.
    pub fn expire_applicants(&self, until: Timestamp) -> Result<usize> {
        self.run("DELETE FROM applicants WHERE asked_at <= ?", [until.as_millisecond()])
    }

    pub fn delete_applicant(&self, person: &Person) -> Result<()> {
        self.execute("DELETE FROM applicants WHERE bot = ? AND id = ?", (person.bot.as_str(), person.id.as_str()))
    }

    pub fn pair(&self, person: &Person, name: Option<&str>, role: Role) -> Result<()> {
        let bot = person.bot.as_str();
        let id = person.id.as_str();
        self.delete_applicant(person)?;
        self.unpair(person)?;
        self.execute("INSERT INTO paired VALUES (?, ?, ?, ?, ?)", (bot, id, name, Json(role), now()))
    }

    /// Returns false if the person was not paired.
    pub fn unpair(&self, person: &Person) -> Result<bool> {
        Ok(self.run("DELETE FROM paired WHERE bot = ? AND id = ?", (person.bot.as_str(), person.id.as_str()))? == 1)
    }

    pub fn paired_role(&self, person: &Person) -> Result<Option<Role>> {
        let sql = "SELECT role FROM paired WHERE bot = ? AND id = ?";
        self.first(sql, (person.bot.as_str(), person.id.as_str()), |row| row.json(0))
    }

    pub fn set_removed(&self, person: &Person, is_removed: bool) -> Result<()> {
        let sql = if is_removed {
            "INSERT INTO removed_people VALUES (?, ?) ON CONFLICT DO NOTHING"
        } else {
            "DELETE FROM removed_people WHERE bot = ? AND id = ?"
        };
        self.execute(sql, (person.bot.as_str(), person.id.as_str()))
    }

    pub fn is_removed(&self, person: &Person) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM removed_people WHERE bot = ? AND id = ?)";
        self.one(sql, (person.bot.as_str(), person.id.as_str()), |row| row.get(0))
    }

    pub fn removed_people(&self) -> Result<Vec<Person>> {
        self.all("SELECT bot, id FROM removed_people ORDER BY bot, id", [], read_person)
    }

    pub fn paired(&self) -> Result<Vec<Paired>> {
        self.all("SELECT bot, id, name, role FROM paired ORDER BY paired_at, bot, id", [], |row: &Row| {
            Ok(Paired { person: read_person(row)?, name: row.get(2)?, role: row.json(3)? })
        })
    }
}

/// Reads the first two columns: the bot and the id.
pub(crate) fn read_person(row: &Row) -> Result<Person> {
    Ok(Person { bot: BotId::from_stored(row.get(0)?), id: UserId::new(row.get::<String>(1)?) })
}
