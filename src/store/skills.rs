//! The versions of skills, and their uses.

use std::ops::Add;

use anyhow::Result;
use hermes_types::{SKILL_FILE, SessionId, SkillFiles};
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    columns::{Json, days_ago, now},
    db::Db,
    inbox_entry::TurnStart,
};

pub struct NewSkillVersion<'a> {
    pub name: &'a str,
    pub category: &'a str,
    pub is_shared: bool,
    pub reason: &'a str,
    pub session: Option<&'a SessionId>,
    pub files: &'a SkillFiles,
}

pub struct SkillVersion {
    pub number: u32,
    pub at: Timestamp,
    pub category: String,
    /// Whether everybody had the skill, or only the owners.
    pub is_shared: bool,
    pub reason: String,
    pub session: Option<String>,
    /// False for the version that says that the skill was removed.
    pub exists: bool,
    pub uses: UseCounts,
    pub last_used: Option<Timestamp>,
}

/// How a turn ended that used a skill.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum UseOutcome {
    #[serde(rename = "well")]
    Succeeded,
    /// The turn was answered, but a call failed on the way.
    #[serde(rename = "errors")]
    HadErrors,
    /// The turn got no answer.
    Failed,
    /// A person stopped the turn, or undid it.
    Rejected,
}

/// How many uses had each outcome.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct UseCounts {
    #[serde(rename = "well")]
    pub succeeded: u32,
    #[serde(rename = "errors")]
    pub had_errors: u32,
    pub failed: u32,
    pub rejected: u32,
}

impl UseCounts {
    pub fn finished(self) -> u32 {
        self.succeeded + self.had_errors + self.failed + self.rejected
    }
}

impl Add for UseCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            succeeded: self.succeeded + other.succeeded,
            had_errors: self.had_errors + other.had_errors,
            failed: self.failed + other.failed,
            rejected: self.rejected + other.rejected,
        }
    }
}

impl Db {
    /// Returns the version's number. If the latest version holds the same files, no new one is added.
    pub fn add_skill_version(&self, new: &NewSkillVersion<'_>) -> Result<u32> {
        let NewSkillVersion { name, category, is_shared, reason, session, files } = *new;
        let sql = "SELECT number, files = ? FROM skill_versions WHERE name = ? ORDER BY number DESC LIMIT 1";
        let (latest, is_same): (u32, bool) =
            self.first(sql, (Json(files), name), |row| row.pair())?.unwrap_or_default();
        if is_same {
            let sql =
                "UPDATE skill_versions SET is_shared = is_shared OR ?, category = ? WHERE name = ? AND number = ?";
            self.execute(sql, (is_shared, category, name, latest))?;
            return Ok(latest);
        }
        let session = session.map(|session| &session.0);
        let row = (name, latest + 1, now(), category, is_shared, reason, session, files.get(SKILL_FILE), Json(files));
        self.execute("INSERT INTO skill_versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)?;
        Ok(latest + 1)
    }

    /// Finds how the stored versions spell the name that has this key. A key has `-` in place of `_` and `.`.
    pub fn skill_name(&self, key: &str) -> Result<Option<String>> {
        let sql =
            "SELECT name FROM skill_versions WHERE replace(replace(name, '_', '-'), '.', '-') = ? ORDER BY at DESC";
        self.first(sql, [key], |row| row.get(0))
    }

    /// Lists a skill's versions, oldest first.
    pub fn skill_versions(&self, name: &str) -> Result<Vec<SkillVersion>> {
        let sql = "SELECT number, v.at, category, is_shared, reason, v.session, main IS NOT NULL, max(u.at),
                          count(*) FILTER (WHERE outcome = ?2), count(*) FILTER (WHERE outcome = ?3),
                          count(*) FILTER (WHERE outcome = ?4), count(*) FILTER (WHERE outcome = ?5)
                   FROM skill_versions v LEFT JOIN skill_uses u USING (name, number)
                   WHERE name = ?1 GROUP BY v.name, v.number ORDER BY number";
        let [succeeded, had_errors, failed, rejected] =
            [UseOutcome::Succeeded, UseOutcome::HadErrors, UseOutcome::Failed, UseOutcome::Rejected].map(Json);
        self.all(sql, (name, succeeded, had_errors, failed, rejected), |row| {
            Ok(SkillVersion {
                number: row.get(0)?,
                at: row.time(1)?,
                category: row.get(2)?,
                is_shared: row.get(3)?,
                reason: row.get(4)?,
                session: row.get(5)?,
                exists: row.get(6)?,
                last_used: row.optional_time(7)?,
                uses: UseCounts {
                    succeeded: row.get(8)?,
                    had_errors: row.get(9)?,
                    failed: row.get(10)?,
                    rejected: row.get(11)?,
                },
            })
        })
    }

    /// Returns no files for a version that does not exist.
    pub fn skill_files(&self, name: &str, number: u32) -> Result<SkillFiles> {
        let sql = "SELECT files FROM skill_versions WHERE name = ? AND number = ?";
        Ok(self.first(sql, (name, number), |row| row.json(0))?.unwrap_or_default())
    }

    /// The latest version whose `SKILL.md` is `main`.
    pub fn skill_version_holding(&self, name: &str, main: &str) -> Result<Option<u32>> {
        self.one("SELECT max(number) FROM skill_versions WHERE name = ? AND main = ?", (name, main), |row| row.get(0))
    }

    /// Whether a session has read or written a version whose `SKILL.md` is `main`.
    pub fn knows_skill(&self, session: &SessionId, name: &str, main: &str) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM skill_versions v WHERE name = ?2 AND main = ?3 AND (session = ?1
                       OR number IN (SELECT number FROM skill_uses WHERE session = ?1 AND name = ?2)))";
        self.one(sql, (&session.0, name, main), |row| row.get(0))
    }

    /// A turn uses a version once, however often it reads it.
    pub fn start_skill_use(&self, name: &str, number: u32, session: &SessionId) -> Result<()> {
        let sql = "INSERT INTO skill_uses (name, number, session, at) SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS
                   (SELECT 1 FROM skill_uses WHERE session = ?3 AND name = ?1 AND number = ?2 AND outcome IS NULL)";
        self.execute(sql, (name, number, &session.0, now()))
    }

    /// Gives the uses in a turn that has ended their outcome.
    pub fn finish_skill_uses(&self, turn: &TurnStart, outcome: UseOutcome) -> Result<()> {
        let sql = "UPDATE skill_uses SET outcome = ?, user_message_id = ? WHERE session = ? AND outcome IS NULL";
        self.execute(sql, (Json(outcome), turn.user_message_id.0, &turn.session.0))
    }

    pub(super) fn expire_skill_uses(&self) -> Result<()> {
        self.execute("DELETE FROM skill_uses WHERE at < ?", [days_ago(365)])
    }

    /// Counts the answers from this turn on as rejected.
    pub(super) fn reject_skill_uses(&self, from: &TurnStart) -> Result<()> {
        let sql = "UPDATE skill_uses SET outcome = ? WHERE session = ? AND user_message_id >= ? AND outcome != ?";
        self.execute(
            sql,
            (Json(UseOutcome::Rejected), &from.session.0, from.user_message_id.0, Json(UseOutcome::Failed)),
        )
    }
}
