//! Lets a `hermes` that an agent's command starts notice that the database's address is kept from it.

use anyhow::{Result, ensure};

/// It is set for the commands of an agent whose store is in PostgreSQL.
pub const HIDDEN_DATABASE_VARIABLE: &str = "HERMES_DATABASE_IS_HIDDEN";

/// Call this where no address was found. A new store in SQLite would take writes that no gateway ever reads.
pub fn ensure_database_is_visible() -> Result<()> {
    ensure!(
        std::env::var_os(HIDDEN_DATABASE_VARIABLE).is_none(),
        "the store is in PostgreSQL, whose address an agent's commands do not get; run this in your own shell"
    );
    Ok(())
}
