//! What sessions must know of each scope's memory: when a person edited it, and whether it holds untrusted input.

use anyhow::Result;
use hermes_adapter::{ChatKind, Place, UserId};
use hermes_types::{BotId, ChatRef, Person, Scope};
use jiff::Timestamp;

use crate::{
    columns::{Json, now},
    db::Db,
};

impl Db {
    /// Records that a person has erased or changed something. A memory that is empty afterwards holds no untrusted input.
    pub fn record_memory_edit(&self, scope: &Scope, is_empty: bool) -> Result<()> {
        let sql = "INSERT INTO memories (scope, erased_at) VALUES (?1, ?2)
                   ON CONFLICT (scope)
                   DO UPDATE SET erased_at = ?2, has_untrusted_input = memories.has_untrusted_input AND NOT ?3";
        self.execute(sql, (scope.name(), now(), is_empty))
    }

    pub fn was_memory_edited_since(&self, scope: &Scope, time: Timestamp) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM memories WHERE scope = ? AND erased_at >= ?)";
        self.one(sql, (scope.name(), time.as_millisecond()), |row| row.get(0))
    }

    pub fn mark_untrusted_input_in_memory(&self, scope: &Scope) -> Result<()> {
        let sql = "INSERT INTO memories (scope, has_untrusted_input) VALUES (?, TRUE)
                   ON CONFLICT (scope) DO UPDATE SET has_untrusted_input = TRUE";
        self.execute(sql, [scope.name()])
    }

    pub fn memory_has_untrusted_input(&self, scope: &Scope) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM memories WHERE scope = ? AND has_untrusted_input)";
        self.one(sql, [scope.name()], |row| row.get(0))
    }

    /// The names of the scopes that have facts in this store.
    pub fn scopes_with_facts(&self) -> Result<Vec<String>> {
        self.all("SELECT DISTINCT scope FROM facts", [], |row| row.get(0))
    }

    /// The scope that each known person would have as a member, and that of each known group, with their names.
    pub fn known_scopes(&self) -> Result<Vec<(Scope, Option<String>)>> {
        let mut scopes = self.all("SELECT bot, id, name FROM people ORDER BY bot, id", [], |row| {
            let person = Person { bot: BotId::from_stored(row.get(0)?), id: UserId::new(row.get::<String>(1)?) };
            Ok((Scope::Member(person), row.get(2)?))
        })?;
        let sql = "SELECT bot, chat, max(name) FROM chats WHERE kind = ? GROUP BY bot, chat ORDER BY bot, chat";
        scopes.extend(self.all(sql, [Json(ChatKind::Group)], |row| {
            let chat = ChatRef { bot: BotId::from_stored(row.get(0)?), place: Place::chat(row.get::<String>(1)?) };
            Ok((Scope::Group(chat), row.get(2)?))
        })?);
        Ok(scopes)
    }
}
