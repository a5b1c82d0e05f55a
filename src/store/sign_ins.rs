//! The links to the dashboard, and the browsers that have used one. Only a digest of each secret is kept.

use anyhow::Result;
use hermes_types::Person;
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    columns::{Json, NO_LIMIT, now},
    db::Db,
    row::Row,
};

/// The limit holds for each person, and for links and sign-ins apart.
const MAX_KEPT: usize = 20;

#[derive(Clone, Serialize)]
pub struct SignIn {
    pub id: String,
    pub person: Person,
    /// A link that has not been used has none.
    pub browser: Option<String>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

impl Db {
    /// Replaces any row with that id, and deletes those that have expired and the person's oldest.
    pub fn save_sign_in(&self, sign_in: &SignIn, digest: &str) -> Result<()> {
        let SignIn { id, person, browser, created_at, expires_at } = sign_in;
        self.execute("DELETE FROM sign_ins WHERE id = ? OR expires_at <= ?", (id, now()))?;
        let sql = "DELETE FROM sign_ins WHERE id IN (SELECT id FROM sign_ins WHERE person = ? AND (browser IS NULL) = ?
                                                     ORDER BY created_at DESC LIMIT ? OFFSET ?)";
        self.execute(sql, (Json(person), browser.is_none(), NO_LIMIT, MAX_KEPT - 1))?;
        let row = (id, digest, Json(person), browser, created_at.as_millisecond(), expires_at.as_millisecond());
        self.execute("INSERT INTO sign_ins VALUES (?, ?, ?, ?, ?, ?)", row)
    }

    /// Nothing if it has expired.
    pub fn sign_in_with(&self, digest: &str) -> Result<Option<SignIn>> {
        self.first("SELECT * FROM sign_ins WHERE digest = ? AND expires_at > ?", (digest, now()), sign_in)
    }

    /// Lists those that have not expired, newest first.
    pub fn sign_ins(&self) -> Result<Vec<SignIn>> {
        self.all("SELECT * FROM sign_ins WHERE expires_at > ? ORDER BY created_at DESC, id", [now()], sign_in)
    }

    /// False if there is none with that id.
    pub fn delete_sign_in(&self, id: &str) -> Result<bool> {
        Ok(self.run("DELETE FROM sign_ins WHERE id = ?", [id])? == 1)
    }

    pub fn delete_all_sign_ins(&self) -> Result<()> {
        self.execute("DELETE FROM sign_ins", [])
    }
}

fn sign_in(row: &Row) -> Result<SignIn> {
    Ok(SignIn {
        id: row.get("id")?,
        person: row.json("person")?,
        browser: row.get("browser")?,
        created_at: row.time("created_at")?,
        expires_at: row.time("expires_at")?,
    })
}
