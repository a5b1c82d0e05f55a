//! The keys of the API server. Only a digest of each secret is kept.

use anyhow::Result;
use hermes_types::Role;
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    columns::{Json, now},
    db::Db,
};

#[derive(Serialize)]
pub struct ApiKey {
    pub name: String,
    pub role: Role,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}

impl Db {
    /// Replaces any key of that name.
    pub fn save_api_key(&self, name: &str, digest: &str, role: Role) -> Result<()> {
        let sql = "INSERT INTO api_keys VALUES (?1, ?2, ?3, ?4, NULL)
                   ON CONFLICT (name) DO UPDATE SET digest = ?2, role = ?3, created_at = ?4, revoked_at = NULL";
        self.execute(sql, (name, digest, Json(role), now()))
    }

    /// False if no key of that name is in use.
    pub fn revoke_api_key(&self, name: &str) -> Result<bool> {
        Ok(self.run("UPDATE api_keys SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL", (now(), name))? == 1)
    }

    pub fn api_keys(&self) -> Result<Vec<ApiKey>> {
        self.all("SELECT * FROM api_keys ORDER BY name", [], |row| {
            Ok(ApiKey {
                name: row.get("name")?,
                role: row.json("role")?,
                created_at: row.time("created_at")?,
                revoked_at: row.optional_time("revoked_at")?,
            })
        })
    }

    /// The name of the key that has this digest, unless it was revoked.
    pub fn api_key_with(&self, digest: &str) -> Result<Option<String>> {
        self.first("SELECT name FROM api_keys WHERE digest = ? AND revoked_at IS NULL", [digest], |row| row.get(0))
    }

    /// Nothing if there is no such key, or it was revoked.
    pub fn role_of_api_key(&self, name: &str) -> Result<Option<Role>> {
        self.first("SELECT role FROM api_keys WHERE name = ? AND revoked_at IS NULL", [name], |row| row.json(0))
    }
}
