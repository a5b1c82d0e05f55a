//! Copies a profile's store out of PostgreSQL into SQLite's files, and back. Moves, backups and imports all use this.
//!
//! Invariants: a copy is of one moment, and is read back before it is committed. A load takes effect whole or not at
//! all. Every function here blocks.

use std::path::Path;

use anyhow::{Result, ensure};
use hermes_base::{Home, create_folder};

use crate::{
    copy_rows::{self, Copied, OnProgress, Side},
    copy_source::CopySource,
    copy_tables,
    db::{Backend, Db, Mode},
    facts_file::{self, OWNERS_FACTS_FILE},
    postgres::{schema::Schema, server::Server, session::Session},
    sqlite,
};

impl Server {
    /// A schema that a command made only by looking at it holds none.
    pub fn holds_data(&self, profile: &str) -> Result<bool> {
        Ok(self.has_profile(profile)? && self.transact(Schema::of_profile(profile), Mode::Read, holds_data)?)
    }

    /// Whether the profile, which must have a schema, has exactly the rows of `source`.
    pub fn holds_copy_of(&self, profile: &str, source: &CopySource, report: OnProgress<'_>) -> Result<bool> {
        self.transact(Schema::of_profile(profile), Mode::Read, |db| {
            copy_rows::are_equal(&copy_tables::as_in(db)?, source.side(), Side::on_postgres(db), report)
        })
    }

    /// Writes the profile's store as a new `hermes.db` and `memory_store.db` into `scratch`, which must be nobody's
    /// home. Nobody who uses the store has to wait.
    pub fn save_as_files(&self, profile: &str, scratch: &Path, report: OnProgress<'_>) -> Result<Copied> {
        create_folder(scratch)?;
        let main = sqlite::open::connect(&Home::at(scratch), None)?;
        // The commit then leaves all in the one file.
        main.pragma_update(None, "journal_mode", "DELETE")?;
        let owners_facts = facts_file::create_file(&scratch.join(OWNERS_FACTS_FILE))?;
        facts_file::create_owners_table(&owners_facts)?;
        Db::on_sqlite(main).transact(Mode::Write, |main| {
            Db::on_sqlite(owners_facts).transact(Mode::Write, |owners_facts| {
                self.transact(Schema::of_profile(profile), Mode::Read, |db| {
                    copy_rows::copy(
                        &copy_tables::as_in(db)?,
                        Side::on_postgres(db),
                        Side { main, owners_facts },
                        report,
                    )
                })
            })
        })
    }

    /// Makes the rows of `source` the profile's store. It fails if the profile holds data, unless it `may_replace`
    /// that.
    pub fn load(
        &self,
        profile: &str,
        source: &CopySource,
        may_replace: bool,
        report: OnProgress<'_>,
    ) -> Result<Copied> {
        let schema = Schema::of_profile(profile);
        self.prepare(false)?;
        self.create_schema(&schema)?;
        self.transact(schema, Mode::Write, |db| {
            ensure!(may_replace || !holds_data(db)?, "another program has just written there; stop it first");
            let names: Vec<_> = copy_tables::of_this_format()?.into_iter().map(|table| table.name).collect();
            db.execute(&format!("TRUNCATE message_index, {}", names.join(", ")), [])?;
            copy_rows::copy(&copy_tables::as_in(db)?, source.side(), Side::on_postgres(db), report)
        })
    }

    fn transact<T>(&self, schema: Schema, mode: Mode, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.prepare(false)?;
        Db::new(Backend::Postgres(Session::new(self.clone(), schema, None).into())).transact(mode, work)
    }
}

fn holds_data(db: &Db) -> Result<bool> {
    let tables = copy_tables::of_this_format()?;
    let with_data = tables.iter().filter(|table| table.name != "bot_state");
    let tests: Vec<_> = with_data.map(|table| format!("EXISTS (SELECT 1 FROM {})", table.name)).collect();
    db.one(&format!("SELECT {}", tests.join(" OR ")), [], |row| row.get(0))
}
