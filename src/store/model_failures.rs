//! The last failure of each model, for the status and so that an owner is told of an outage once.

use anyhow::Result;
use hermes_base::{Language, notice};
use jiff::Timestamp;

use crate::{columns::days_ago, db::Db, row::Row};

const COLUMNS: &str = "model, notice, detail, failed_at, has_recovered, owner_told_at";
const KEPT_DAYS: i64 = 7;

pub struct ModelFailure {
    pub model: String,
    /// The id of the notice that says what kind of failure it was.
    pub notice: String,
    /// The line that was logged, with the server's own words.
    pub detail: String,
    pub failed_at: Timestamp,
    /// Whether the model has answered since.
    pub has_recovered: bool,
    pub owner_told_at: Option<Timestamp>,
}

impl Db {
    pub fn save_model_failure(&self, failure: &ModelFailure) -> Result<()> {
        let ModelFailure { model, notice, detail, failed_at, has_recovered, owner_told_at } = failure;
        let owner_told_at = owner_told_at.map(Timestamp::as_millisecond);
        let row = (model, notice, detail, failed_at.as_millisecond(), has_recovered, owner_told_at);
        self.execute("DELETE FROM model_failures WHERE model = ?", [model])?;
        self.execute(&format!("INSERT INTO model_failures ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)"), row)
    }

    pub fn model_failure(&self, model: &str) -> Result<Option<ModelFailure>> {
        self.first(&format!("SELECT {COLUMNS} FROM model_failures WHERE model = ?"), [model], read)
    }

    /// Returns the latest failure, preferring one from which the model has not recovered.
    pub fn last_model_failure(&self) -> Result<Option<ModelFailure>> {
        self.first(&format!("SELECT {COLUMNS} FROM model_failures ORDER BY has_recovered, failed_at DESC"), [], read)
    }

    pub(super) fn record_model_recovery(&self, model: &str) -> Result<()> {
        self.execute("UPDATE model_failures SET has_recovered = TRUE WHERE model = ? AND NOT has_recovered", [model])
    }

    pub(super) fn expire_model_failures(&self) -> Result<()> {
        self.execute("DELETE FROM model_failures WHERE failed_at < ?", [days_ago(KEPT_DAYS)])
    }
}

fn read(row: &Row) -> Result<ModelFailure> {
    Ok(ModelFailure {
        model: row.get(0)?,
        notice: row.get(1)?,
        detail: row.get(2)?,
        failed_at: row.time(3)?,
        has_recovered: row.get(4)?,
        owner_told_at: row.optional_time(5)?,
    })
}

impl ModelFailure {
    /// What kind of failure it was, as a sentence.
    pub fn kind(&self, language: Language) -> String {
        notice!(language, &format!("model-{}", self.notice))
    }
}
