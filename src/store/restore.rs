//! What a backup and an import change in their copy of the database.

use std::path::Path;

use anyhow::Result;
use hermes_types::{API_SERVER, OutboxId, Role};
use rusqlite::Connection;

use crate::{
    columns::within_json,
    db::Db,
    inbox_entry::{InboxEntry, read_entry},
};

/// The key of the state that only a backup has: where the home was.
const HOME_PATH: &str = "home-path";
/// The folders of a home whose files are named by their whole paths.
const NAMED_FOLDERS: [&str; 4] = ["files/", "outputs/", "outgoing/", "workspace/"];
/// The tables and columns that hold JSON with paths of the home's files in it.
const JSON_WITH_PATHS: [(&str, &str); 5] =
    [("messages", "message"), ("compactions", "compaction"), ("inbox", "work"), ("outbox", "message"), ("jobs", "job")];
const TEXT_WITH_PATHS: [(&str, &str); 2] = [("messages", "words"), ("tool_calls", "subject")];

/// Writes into a snapshot where its home was. The snapshot may have any format, since a backup migrates nothing.
pub fn record_home_path(snapshot: &Path, home: &Path) -> Result<()> {
    let connection = Connection::open(snapshot)?;
    // The table of state is named `notes` before format 3, and has the same columns.
    for table in ["bot_state", "notes"] {
        if connection.table_exists(None, table)? {
            let sql = format!("REPLACE INTO {table} VALUES ('', '', ?, ?)");
            connection.execute(&sql, (HOME_PATH, home.to_string_lossy()))?;
        }
    }
    Ok(())
}

impl Db {
    /// Makes the paths of files in conversations, jobs and waiting messages lead into the home at `home`.
    pub fn move_paths_to(&self, home: &Path) -> Result<()> {
        let sql = "DELETE FROM bot_state WHERE bot = '' AND account = '' AND key = ? RETURNING value";
        let Some(old_home) = self.first(sql, [HOME_PATH], |row| row.get::<String>(0))? else { return Ok(()) };
        let old_home = Path::new(&old_home);
        if old_home == home {
            return Ok(());
        }
        let replace = |(table, column): (&str, &str), old: &str, new: &str| {
            let sql = format!("UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1) > 0");
            self.execute(&sql, (old, new))
        };
        for folder in NAMED_FOLDERS {
            let [old, new] = [old_home, home].map(|home| home.join(folder).to_string_lossy().into_owned());
            for column in JSON_WITH_PATHS {
                replace(column, &within_json(&old), &within_json(&new))?;
            }
            for column in TEXT_WITH_PATHS {
                replace(column, &old, &new)?;
            }
        }
        Ok(())
    }

    pub fn all_entries(&self) -> Result<Vec<InboxEntry>> {
        self.all("SELECT * FROM inbox ORDER BY id", [], read_entry)
    }

    /// Marks all waiting messages as failed, and counts them. Drafts and exit notices are deleted.
    pub fn fail_waiting_messages(&self, cause: &str) -> Result<usize> {
        let waiting = self.all("SELECT id FROM outbox WHERE state = 'waiting'", [], |row| row.get(0).map(OutboxId))?;
        for &id in &waiting {
            self.set_failure(id, cause)?;
            self.finish_outgoing(id)?;
        }
        self.execute("DELETE FROM drafts", [])?;
        self.execute("DELETE FROM exit_notices", [])?;
        Ok(waiting.len())
    }

    /// With an old cursor, an adapter would fetch again all that was said, and answered, since the backup.
    pub fn delete_adapter_cursors(&self) -> Result<()> {
        self.execute("UPDATE chats SET last_message = NULL", [])?;
        self.execute("DELETE FROM bot_state WHERE account != ''", [])
    }

    /// Revokes session approvals and sign-ins, and closes the groups that `/open` opened, since an owner may have done
    /// so after the backup. Returns the groups that were open.
    pub fn revoke_approvals_and_close_groups(&self) -> Result<Vec<String>> {
        self.execute("DELETE FROM session_approvals", [])?;
        self.delete_all_sign_ins()?;
        let sql = "DELETE FROM bot_state WHERE account = '' AND instr(key, 'open ') = 1 AND value = 'true'
                   RETURNING bot || ':' || substr(key, 6)";
        self.all(sql, [], |row| row.get(0))
    }

    /// Lists the keys of the API server too.
    pub fn describe_paired_people(&self) -> Result<Vec<String>> {
        let sql = "SELECT bot || ':' || id, name, role FROM paired
                   UNION ALL SELECT ? || name, NULL, role FROM api_keys WHERE revoked_at IS NULL ORDER BY 1";
        self.all(sql, [format!("{API_SERVER}:")], |row| {
            let person: String = row.get(0)?;
            let name = row.get::<Option<String>>(1)?.map(|name| format!(" {name}")).unwrap_or_default();
            Ok(format!("{person}{name} ({})", row.json::<Role>(2)?.name()))
        })
    }
}
