//! The risks that an owner has approved until a session ends.

use anyhow::Result;
use hermes_types::SessionKey;

use crate::db::Db;

impl Db {
    pub fn session_approvals(&self, session_key: &SessionKey) -> Result<Vec<String>> {
        let sql = "SELECT risk FROM session_approvals WHERE session_key = ? ORDER BY risk";
        self.all(sql, [session_key.as_str()], |row| row.get(0))
    }

    pub fn add_session_approval(&self, session_key: &SessionKey, risk: &str) -> Result<()> {
        self.execute("INSERT INTO session_approvals VALUES (?, ?) ON CONFLICT DO NOTHING", (session_key.as_str(), risk))
    }

    pub fn revoke_session_approvals(&self, session_key: &SessionKey) -> Result<()> {
        self.execute("DELETE FROM session_approvals WHERE session_key = ?", [session_key.as_str()])
    }
}
