//! The schema `hermes`, which all agents share, and a schema for each agent. All have one format.
//!
//! Invariant: a version writes only to the format that it knows, and upgrades a database only while no node runs.

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::postgres::{connection::Connection, server::Server, values};

/// A released migration never changes: add another. Each has the number of SQLite's with the same tables.
const MIGRATIONS: &[Migration] = &[
    Migration {
        format: 5,
        shared: include_str!("migrations/005_shared.sql"),
        agent: include_str!("migrations/005_agent.sql"),
    },
    Migration { format: 6, shared: "", agent: include_str!("migrations/006_agent.sql") },
    Migration { format: 7, shared: "", agent: include_str!("migrations/007_agent.sql") },
    Migration { format: 8, shared: "", agent: include_str!("migrations/008_agent.sql") },
];
pub(crate) const FORMAT: i64 = MIGRATIONS[MIGRATIONS.len() - 1].format;

const PREFIX: &str = "hermes_agent_";
/// PostgreSQL cuts a longer name short.
const MAX_NAME_BYTES: usize = 63;
const OLDEST_SERVER: i32 = 14;

#[derive(Clone, Copy)]
struct Migration {
    format: i64,
    shared: &'static str,
    /// It runs in each agent's schema.
    agent: &'static str,
}

/// The schema that holds one profile's tables.
#[derive(Clone)]
pub(crate) struct Schema(String);

impl Schema {
    pub(crate) fn of_profile(profile: &str) -> Self {
        let name = format!("{PREFIX}{profile}");
        if name.len() <= MAX_NAME_BYTES {
            return Self(name);
        }
        // No profile's name has a `#`.
        let hash: String = Sha256::digest(profile).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        Self(format!("{}#{hash}", hermes_adapter::text::head(&name, MAX_NAME_BYTES - hash.len() - 1)))
    }

    pub(crate) fn name(&self) -> &str {
        &self.0
    }

    fn quoted(&self) -> String {
        format!("\"{}\"", self.0.replace('"', "\"\""))
    }
}

impl Server {
    /// Whether the profile has tables here.
    pub fn has_profile(&self, profile: &str) -> Result<bool> {
        has_schema(&mut *self.connection("")?, &Schema::of_profile(profile))
    }

    /// Deletes all that the profile has stored here.
    pub fn delete_profile(&self, profile: &str) -> Result<()> {
        let sql = format!("DROP SCHEMA IF EXISTS {} CASCADE", Schema::of_profile(profile).quoted());
        self.connection("")?.run_script(&sql)
    }

    pub fn rename_profile(&self, old: &str, new: &str) -> Result<()> {
        let [old, new] = [old, new].map(|profile| Schema::of_profile(profile).quoted());
        self.connection("")?.run_script(&format!("ALTER SCHEMA {old} RENAME TO {new}"))
    }

    /// Makes sure that the database has this version's format. Only a gateway `may_upgrade` an older one.
    pub fn prepare(&self, may_upgrade: bool) -> Result<()> {
        self.prepare_as_of(MIGRATIONS, may_upgrade)
    }

    /// Makes the schema's tables, unless it has them. The database must be prepared.
    pub(crate) fn create_schema(&self, schema: &Schema) -> Result<()> {
        self.change_schemas(|connection| {
            // No upgrade begins meanwhile, but other agents' schemas can be made.
            connection.run("SELECT pg_advisory_xact_lock_shared(hashtextextended('hermes', 0))", &[])?;
            connection.run("SELECT hermes.begin_write(?, ?, NULL)", &[&schema.name(), &FORMAT])?;
            if !has_schema(connection, schema)? {
                connection.run_script(&format!("CREATE SCHEMA {}", schema.quoted()))?;
                migrate_agent(connection, schema, MIGRATIONS)?;
            }
            Ok(())
        })
    }

    fn prepare_as_of(&self, migrations: &[Migration], may_upgrade: bool) -> Result<()> {
        let latest = migrations.last().map_or(0, |migration| migration.format);
        if stored_format(&mut *self.connection("")?)? == latest {
            return Ok(());
        }
        self.change_schemas(|connection| {
            connection.run("SELECT pg_advisory_xact_lock(hashtextextended('hermes', 0))", &[])?;
            match stored_format(connection)? {
                0 => create_shared_schema(connection)?,
                format if format == latest => return Ok(()),
                format => ensure_upgradable(connection, format, latest, may_upgrade)?,
            }
            upgrade(connection, migrations)
        })
    }

    /// Does `work` in a transaction that waits for as long as another process may take to upgrade.
    fn change_schemas(&self, work: impl FnOnce(&mut Connection) -> Result<()>) -> Result<()> {
        let mut connection = self.connection("")?;
        connection.run_script("BEGIN; SET LOCAL lock_timeout = '9min'")?;
        let outcome = work(&mut connection).and_then(|()| connection.run_script("COMMIT"));
        if outcome.is_err() {
            connection.discard();
        }
        outcome.with_context(|| format!("cannot set up the database at {}", self.name()))
    }
}

/// It is 0 for a database that hermes has not used.
fn stored_format(connection: &mut Connection) -> Result<i64> {
    let sql = "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'hermes' AND tablename = 'format')";
    if !connection.value::<bool>(sql, &[])? {
        return Ok(0);
    }
    connection.value("SELECT version FROM hermes.format", &[])
}

fn has_schema(connection: &mut Connection, schema: &Schema) -> Result<bool> {
    connection.value("SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = CAST(? AS TEXT))", &[&schema.name()])
}

fn create_shared_schema(connection: &mut Connection) -> Result<()> {
    let version: i32 =
        connection.value("SELECT CAST(current_setting('server_version_num') AS INTEGER) / 10000", &[])?;
    ensure!(version >= OLDEST_SERVER, "it is PostgreSQL {version}; use {OLDEST_SERVER} or later");
    let encoding: String = connection.value("SELECT current_setting('server_encoding')", &[])?;
    ensure!(encoding == "UTF8", "its encoding is {encoding}; make one with `createdb -E UTF8 -T template0`");
    let may_create: bool = connection.value("SELECT has_database_privilege(current_database(), 'CREATE')", &[])?;
    ensure!(may_create, "this user may not create schemas there; make it the database's owner");
    connection.run_script(
        "CREATE SCHEMA hermes; CREATE TABLE hermes.format (version BIGINT NOT NULL);
         INSERT INTO hermes.format VALUES (0)",
    )
}

fn ensure_upgradable(connection: &mut Connection, format: i64, latest: i64, may_upgrade: bool) -> Result<()> {
    ensure!(format < latest, "a newer version of hermes wrote it; use that version");
    ensure!(may_upgrade, "it has an older version's format; stop all nodes, and start a gateway of this version");
    // No node joins until this transaction ends.
    connection.run_script("LOCK hermes.nodes")?;
    let sql = "SELECT string_agg(name, ', ' ORDER BY name) FROM hermes.nodes WHERE expires_at > clock_timestamp()";
    if let Some(names) = connection.value::<Option<String>>(sql, &[])? {
        anyhow::bail!("an older version is using it, on {names}; stop all nodes, and then start this version");
    }
    Ok(())
}

fn upgrade(connection: &mut Connection, migrations: &[Migration]) -> Result<()> {
    let format = stored_format(connection)?;
    let sql = "SELECT nspname FROM pg_namespace WHERE starts_with(nspname, ?) ORDER BY nspname";
    let mut schemas = Vec::new();
    for row in connection.rows(sql, &[&PREFIX])? {
        let schema = Schema(values::of_column(&row, 0)?.as_str()?.into());
        // A command of the older version may be writing.
        connection.run("SELECT hermes.lock_schema(?)", &[&schema.name()])?;
        schemas.push(schema);
    }
    for migration in migrations.iter().filter(|migration| migration.format > format) {
        connection.run_script(migration.shared)?;
        schemas.iter().try_for_each(|schema| migrate_agent(connection, schema, &[*migration]))?;
        connection.run("UPDATE hermes.format SET version = ?", &[&migration.format])?;
    }
    Ok(())
}

fn migrate_agent(connection: &mut Connection, schema: &Schema, migrations: &[Migration]) -> Result<()> {
    connection.run_script(&format!("SET LOCAL search_path = {}, hermes", schema.quoted()))?;
    migrations.iter().try_for_each(|migration| connection.run_script(migration.agent))
}

#[cfg(test)]
impl Server {
    /// Opens the database as a gateway of the next format would, whose migration runs `agent_sql`.
    pub(crate) fn upgrade_to_next_format(&self, agent_sql: &'static str) -> Result<()> {
        let next = Migration { format: FORMAT + 1, shared: "", agent: agent_sql };
        self.prepare_as_of(&[MIGRATIONS, &[next]].concat(), true)
    }
}
