//! The checkpoint of a batch: which lines it has, and how each ended.
//!
//! It is a file of SQLite beside the batch's output, whichever database the agent has. So it lasts as long as that
//! output, and a batch of any length needs little memory.

use std::path::Path;

use anyhow::Result;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    columns::Json,
    db::{Db, Mode},
    facts_file::create_file,
    row::Row,
};

const SCHEMA: &str = "
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS lines (
        id           INTEGER PRIMARY KEY,
        digest       BLOB NOT NULL,
        prompt       TEXT NOT NULL,
        label        TEXT,
        -- Where it stands in the file as that was last read. A line that has left the file has none.
        number       INTEGER,
        prompt_index INTEGER,
        place        INTEGER,
        -- How many attempts at it have ended.
        attempts     INTEGER NOT NULL DEFAULT 0,
        -- It is NULL while the line is yet to be run.
        is_completed INTEGER
    ) STRICT;
    CREATE INDEX IF NOT EXISTS lines_by_digest ON lines (digest, number);
    CREATE INDEX IF NOT EXISTS lines_by_place ON lines (place);
    CREATE TABLE IF NOT EXISTS batch (id INTEGER PRIMARY KEY, state TEXT NOT NULL) STRICT;";

pub struct BatchCheckpoint(Db);

pub struct NewBatchLine {
    /// What a line is known by, wherever it stands. Lines with the same digest are told apart by their order.
    pub digest: Vec<u8>,
    pub number: u64,
    pub prompt: String,
    /// The id that the file gives it.
    pub label: Option<String>,
}

#[derive(Clone)]
pub struct BatchLine {
    pub id: u64,
    pub number: u64,
    /// How many prompts stand before it.
    pub prompt_index: u64,
    /// The order in which this start runs the lines: those with the fewest attempts first, and then by their numbers.
    /// So lines that never get a reply cannot keep the later ones from running.
    pub place: u64,
    pub prompt: String,
    pub label: Option<String>,
    pub attempts: u32,
}

/// The lines that are in the file now.
#[derive(Clone, Copy, Default)]
pub struct BatchCounts {
    pub total: u64,
    pub completed: u64,
    pub failed: u64,
}

impl BatchCheckpoint {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = create_file(path)?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self(Db::on_sqlite(connection)))
    }

    /// Takes these as the lines of the file. One that was there before keeps its id and its outcome.
    pub fn set_lines(&self, lines: impl Iterator<Item = Result<NewBatchLine>>) -> Result<()> {
        self.write(|db| {
            db.execute("UPDATE lines SET number = NULL, place = NULL", [])?;
            for (index, line) in lines.enumerate() {
                let NewBatchLine { digest, number, prompt, label } = line?;
                let sql = "UPDATE lines SET number = ?1, prompt_index = ?2, place = (attempts << 40) + ?1
                           WHERE id = (SELECT min(id) FROM lines WHERE digest = ?3 AND number IS NULL)";
                if db.run(sql, (number, index, &digest))? == 0 {
                    let sql = "INSERT INTO lines (number, place, prompt_index, digest, prompt, label)
                               VALUES (?1, ?1, ?2, ?3, ?4, ?5)";
                    db.execute(sql, (number, index, digest, prompt, label))?;
                }
            }
            Ok(())
        })
    }

    pub fn retry_failed(&self) -> Result<()> {
        self.0.execute("UPDATE lines SET is_completed = NULL WHERE is_completed = FALSE AND number IS NOT NULL", [])
    }

    pub fn counts(&self) -> Result<BatchCounts> {
        let sql = "SELECT count(*), count(*) FILTER (WHERE is_completed), count(*) FILTER (WHERE NOT is_completed)
                   FROM lines WHERE number IS NOT NULL";
        let (total, completed, failed) = self.0.one(sql, [], |row| row.triple())?;
        Ok(BatchCounts { total, completed, failed })
    }

    /// The first line after this place that is yet to be run.
    pub fn waiting_line_after(&self, place: u64) -> Result<Option<BatchLine>> {
        let sql = "SELECT * FROM lines WHERE place > ? AND is_completed IS NULL ORDER BY place LIMIT 1";
        self.0.first(sql, [place], line)
    }

    /// Nothing if the line has left the file.
    pub fn line(&self, id: u64) -> Result<Option<BatchLine>> {
        self.0.first("SELECT * FROM lines WHERE id = ? AND number IS NOT NULL", [id], line)
    }

    /// How many attempts at the line have ended, whether or not it is still in the file.
    pub fn attempts(&self, id: u64) -> Result<Option<u32>> {
        self.0.first("SELECT attempts FROM lines WHERE id = ?", [id], |row| row.get(0))
    }

    /// Saves the end of an attempt together with the batch's state. Without an outcome, the line is yet to be run.
    pub fn end_attempt(&self, id: u64, is_completed: Option<bool>, state: &impl Serialize) -> Result<()> {
        self.write(|db| {
            db.execute("UPDATE lines SET attempts = attempts + 1, is_completed = ? WHERE id = ?", (is_completed, id))?;
            self.save_state(state)
        })
    }

    pub fn state<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.0.first("SELECT state FROM batch", [], |row| row.json(0))
    }

    pub fn save_state(&self, state: &impl Serialize) -> Result<()> {
        self.0.execute("INSERT OR REPLACE INTO batch VALUES (1, ?)", [Json(state)])
    }

    fn write(&self, work: impl FnOnce(&Db) -> Result<()>) -> Result<()> {
        let outcome = self.0.begin(Mode::Write).and_then(|()| work(&self.0)).and_then(|()| self.0.commit());
        self.0.reset();
        outcome
    }
}

fn line(row: &Row) -> Result<BatchLine> {
    Ok(BatchLine {
        id: row.get("id")?,
        number: row.get("number")?,
        prompt_index: row.get("prompt_index")?,
        place: row.get("place")?,
        prompt: row.get("prompt")?,
        label: row.get("label")?,
        attempts: row.get("attempts")?,
    })
}
