//! Each session's to-do list.

use anyhow::Result;
use hermes_types::SessionId;
use serde::{Deserialize, Serialize};

use crate::{columns::Json, db::Db};

#[derive(Serialize, Deserialize)]
pub struct Todo {
    pub id: String,
    pub content: String,
    pub status: TodoStatus,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
    Cancelled,
}

impl Db {
    pub fn todos(&self, session: &SessionId) -> Result<Vec<Todo>> {
        Ok(self.first("SELECT list FROM todos WHERE session = ?", [&session.0], |row| row.json(0))?.unwrap_or_default())
    }

    pub fn save_todos(&self, session: &SessionId, list: &[Todo]) -> Result<()> {
        self.execute(
            "INSERT INTO todos (session, list) VALUES (?1, ?2) ON CONFLICT (session) DO UPDATE SET list = ?2",
            (&session.0, Json(list)),
        )
    }
}
