//! Backups and imports of homes on PostgreSQL.

use std::fs;

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    Tables, World,
    files::{FILE_MODE, raw_zip},
    postgres::TestDatabase,
};
use rusqlite::Connection;

use crate::storage::databases::{URL, leave_postgres};

async fn history(world: &World, profile: &str) -> String {
    world.cli(&["-p", profile, "sessions", "export", "-"]).await
}

#[tokio::test]
async fn a_backup_holds_each_profiles_own_rows_and_no_file_from_before_the_move() {
    let mut world = World::empty().await;
    let database = leave_postgres(&mut world);
    world.cli(&["chat", "-q", "Q1"]).await;
    world.cli(&["store", "move", &database.url]).await;
    world.set(URL, &database.url);
    world.cli(&["chat", "-q", "quince Q2"]).await;
    world.cli(&["profile", "create", "work"]).await;
    world.cli(&["-p", "work", "chat", "-q", "medlar Q3"]).await;
    world.cli(&["backup", "-o", "all"]).await;
    world.cli(&["backup", "--quick", "-o", "quick"]).await;
    world.cli(&["-p", "work", "backup", "-o", "work"]).await;

    world.env.remove(URL);
    for (archive, expected) in [("all", [true, false]), ("quick", [true, false]), ("work", [false, true])] {
        let home = world.home().with_file_name(archive).join("home");
        world.set("HERMES_HOME", home.display());
        world.cli(&["import", &format!("{archive}.zip")]).await;
        let history = history(&world, "default").await;
        assert_eq!(["quince", "medlar"].map(|word| history.contains(word)), expected, "{archive}");
        assert_eq!(home.join("profiles/work/hermes.db").exists(), archive == "all");
    }
}

#[tokio::test]
async fn an_import_never_changes_which_database_a_home_uses() {
    let mut world = World::empty().await;
    let production = leave_postgres(&mut world);
    world.write(".env", format!("export {URL}={}\nXAI_API_KEY=kept\n", production.url));
    world.cli(&["chat", "-q", "quince Q1"]).await;
    world.cli(&["backup", "-o", "b"]).await;
    world.cli(&["chat", "-q", "medlar Q2"]).await;

    let own = TestDatabase::create().await;
    for (name, settings) in [("laptop", String::new()), ("staging", format!("{URL}={}\n", own.url))] {
        let home = world.home().with_file_name(name);
        fs::create_dir(&home).unwrap();
        fs::write(home.join(".env"), &settings).unwrap();
        world.set("HERMES_HOME", home.display());
        assert!(world.run(&["import", "b.zip", "-f"]).await.stderr.contains("is commented out"));
        let expected = format!("# export {URL}={}\nXAI_API_KEY=kept\n{settings}", production.url);
        assert_eq!(fs::read_to_string(home.join(".env")).unwrap(), expected);
        assert_eq!(home.join("hermes.db").exists(), name == "laptop");
        let history = history(&world, "default").await;
        assert!(history.contains("quince") && !history.contains("medlar"), "{name}: {history}");
    }

    world.env.remove("HERMES_HOME");
    assert!(history(&world, "default").await.contains("medlar"));
    let output = world.run(&["import", "b.zip", "-f"]).await;
    assert!(output.code == 0 && !output.stderr.contains("commented out"), "{}", output.stderr);
    assert!(!history(&world, "default").await.contains("medlar"));
    let folder = output.stdout.trim().trim_end_matches('.').rsplit(' ').next().unwrap();
    assert_eq!(Tables::Sqlite(Connection::open(format!("{folder}/hermes.db")).unwrap()).count("sessions"), 2);
}

#[tokio::test]
async fn an_import_into_an_empty_home_asks_before_it_replaces_a_database_and_never_does_under_a_node() {
    let mut world = World::started(Telegram::default()).await;
    world.ask("Q1").await;
    world.cli(&["backup", "-o", "b"]).await;
    world.set("HERMES_HOME", world.home().with_file_name("elsewhere").display());
    assert!(world.run(&["import", "b.zip"]).await.stderr.contains("--force"));
    assert!(world.run(&["import", "b.zip", "-f"]).await.stderr.contains("is using the database"));
}

#[tokio::test]
async fn an_archive_with_only_the_owners_facts_leaves_the_rest_and_a_folder_that_is_no_profile_is_only_files() {
    let world = World::empty().await;
    world.write(".env", "# x");
    let facts = Connection::open(world.home().join("memory_store.db")).unwrap();
    facts
        .execute_batch(
            "CREATE TABLE facts (fact_id INTEGER PRIMARY KEY, content); INSERT INTO facts VALUES (1, 'sloe')",
        )
        .unwrap();
    world.cli(&["backup", "-o", "b"]).await;
    fs::remove_file(world.home().join("memory_store.db")).unwrap();
    world.cli(&["chat", "-q", "quince Q1"]).await;

    world.cli(&["import", "b.zip", "-f"]).await;
    assert!(world.cli(&["memory", "export"]).await.contains("sloe"));
    let odd = raw_zip(&[(".env", FILE_MODE, ""), ("profiles/default/hermes.db", FILE_MODE, "")], None);
    fs::write(world.workdir().join("odd.zip"), odd).unwrap();
    world.cli(&["import", "odd.zip", "-f"]).await;
    assert!(history(&world, "default").await.contains("quince"));
}

#[tokio::test]
async fn a_database_that_another_node_has_open_is_saved_without_its_locks() {
    let world = World::empty().await;
    world.write(".env", "# x");
    let name = "platforms/matrix/data.2/keys.sqlite3";
    world.write(name, "");
    let node = Connection::open(world.home().join(name)).unwrap();
    // SQLite could not open the file beside this connection.
    let script = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;
                  CREATE TABLE keys (key); INSERT INTO keys VALUES (1)";
    node.execute_batch(script).unwrap();
    world.cli(&["backup", "-o", "b"]).await;
    drop(node);
    fs::remove_dir_all(world.home().join("platforms")).unwrap();
    world.cli(&["import", "b.zip", "-f"]).await;
    assert_eq!(Tables::Sqlite(Connection::open(world.home().join(name)).unwrap()).count("keys"), 1);
}

#[tokio::test]
async fn a_backup_without_its_database_is_a_failure() {
    let mut world = World::empty().await;
    world.write(".env", "# x");
    let deleted = leave_postgres(&mut world).url.clone();
    world.cli(&["chat", "-q", "Q1"]).await;
    world.set(URL, deleted);
    let output = world.run(&["backup", "-o", "b"]).await;
    assert!(output.code == 1 && output.stderr.contains("the data of default"), "{}", output.stderr);
    assert!(!String::from_utf8_lossy(&fs::read(world.workdir().join("b.zip")).unwrap()).contains("hermes.db"));
}
