//! Changes which database a world uses.

use hermes_test_world::{World, postgres::TestDatabase};

pub(super) const URL: &str = "HERMES_DATABASE_URL";

/// Puts the world on SQLite, and gives the database that it had.
pub(super) fn leave_postgres(world: &mut World) -> TestDatabase {
    let database = world.postgres.take().expect("this test needs PostgreSQL; run it through scripts/postgres");
    world.use_sqlite();
    database
}

pub(super) fn use_postgres(world: &mut World, database: TestDatabase) {
    world.set(URL, &database.url);
    world.postgres = Some(database);
}

/// Deletes the home, and gives a world on PostgreSQL an empty database.
pub(super) async fn lose_everything(world: &mut World) {
    std::fs::remove_dir_all(world.home()).unwrap();
    if world.postgres.is_some() {
        use_postgres(world, TestDatabase::create().await);
    }
}
