//! The state of scheduled backups: when the next is due, and how the last one went.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hermes_base::Language;
use hermes_types::ChatRef;
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags};
use serde::{Deserialize, Serialize};

use crate::db::{Db, Topic};

const STATE_KEY: &str = "backups";

/// It is kept as JSON, so a new field needs a default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BackupState {
    /// There is none while backups are off.
    pub plan: Option<BackupPlan>,
    /// The chat that asked for a backup now, and is to be told how it went.
    pub request: Option<(ChatRef, Language)>,
    /// How often the backup that is under way has been started. It is 0 if none is.
    pub attempts: u8,
    /// The last backup that was verified.
    pub last_saved: Option<SavedBackup>,
    /// There is none unless the last backup failed.
    pub failure: Option<BackupFailure>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BackupPlan {
    /// The schedule in English, with its zone.
    pub schedule: String,
    pub next: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedBackup {
    pub at: Timestamp,
    pub file: PathBuf,
    pub bytes: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BackupFailure {
    pub at: Timestamp,
    pub english_cause: String,
    pub chinese_cause: String,
    /// When an owner was last told that backups fail.
    pub owner_told_at: Option<Timestamp>,
}

impl SavedBackup {
    /// Its size with one decimal, and never as nothing.
    pub fn mebibytes(&self) -> String {
        format!("{:.1}", (self.bytes as f64 / f64::from(1 << 20)).max(0.1))
    }
}

impl BackupFailure {
    pub fn cause(&self, language: Language) -> &str {
        match language {
            Language::English => &self.english_cause,
            Language::Chinese => &self.chinese_cause,
        }
    }
}

impl Db {
    /// A state that cannot be read counts as none, so that it stops no backup.
    pub fn backup_state(&self) -> Result<BackupState> {
        Ok(self.home_state(STATE_KEY)?.and_then(|state| serde_json::from_str(&state).ok()).unwrap_or_default())
    }

    pub fn save_backup_state(&self, state: &BackupState) -> Result<()> {
        self.save_home_state(STATE_KEY, &serde_json::to_string(state)?)
    }

    /// Has the gateway make a backup now, and tell this chat how it went.
    pub fn request_backup(&self, chat: ChatRef, language: Language) -> Result<()> {
        self.touch(Topic::Backups);
        self.save_backup_state(&BackupState { request: Some((chat, language)), ..self.backup_state()? })
    }
}

/// Like [`Db::integrity_error`], for any database that nobody else has open.
pub fn integrity_error_in(database: &Path) -> Result<Option<String>> {
    Db::on_sqlite(Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_WRITE)?).integrity_error()
}
