//! Checks of the database's health, for `hermes doctor`, the monitor and the retry of writes.

use anyhow::Result;
use hermes_types::ChatRef;

use crate::db::Db;

impl Db {
    /// Returns the first fault that SQLite finds in the file. It reads the whole file, and blocks no writer.
    /// PostgreSQL has no such check.
    pub fn integrity_error(&self) -> Result<Option<String>> {
        if self.sqlite().is_none() {
            return Ok(None);
        }
        let verdict: String = self.one("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        Ok(if verdict == "ok" { None } else { Some(verdict) })
    }

    /// Lists the chats whose messages are held or have met an error, each with the reason, the longest wait first.
    pub fn stuck_messages(&self, limit: usize) -> Result<Vec<(ChatRef, String)>> {
        let sql = "SELECT message -> 'to', last_error FROM outbox WHERE id IN (
                       SELECT min(id) FROM outbox WHERE state = 'waiting' AND last_error IS NOT NULL GROUP BY bot, chat)
                   ORDER BY id LIMIT ?";
        self.all(sql, [limit], |row| Ok((row.json(0)?, row.get(1)?)))
    }

    /// Tests whether the database can be written. It needs more room than a usual commit, and changes nothing.
    pub fn try_writing(&self) -> Result<()> {
        self.save_home_state("ballast", &"0".repeat(128 << 10))?;
        self.execute("DELETE FROM bot_state WHERE bot = '' AND account = '' AND key = 'ballast'", [])
    }

    pub fn size_in_bytes(&self) -> Result<u64> {
        let sql = match self.sqlite() {
            Some(_) => "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
            None => {
                "SELECT CAST(sum(pg_total_relation_size(pg_class.oid)) AS BIGINT)
                 FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
                 WHERE nspname = current_schema AND relkind = 'r'"
            }
        };
        self.one(sql, [], |row| row.get(0))
    }

    /// The least that shows that the database answers.
    pub fn ping(&self) -> Result<()> {
        self.home_state("").map(drop)
    }
}
