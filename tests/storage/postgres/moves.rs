//! `hermes store move`.

use std::fs;

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, eventually,
    postgres::TestDatabase,
    python::{Chat, State},
    terminal::Terminal,
};
use rusqlite::Connection;

use crate::storage::databases::{URL, leave_postgres, use_postgres};

/// A world on SQLite with one conversation, and an empty database.
async fn used_world() -> (World, TestDatabase) {
    let mut world = World::empty().await;
    let database = leave_postgres(&mut world);
    world.cli(&["chat", "-q", "蓝色风筝 Q1"]).await;
    (world, database)
}

async fn refusal(world: &World, arguments: &[&str]) -> String {
    let output = world.run(arguments).await;
    assert_eq!(output.code, 1, "{}{}", output.stdout, output.stderr);
    output.stderr
}

async fn sessions(world: &World, profile: &str) -> usize {
    world.json(&["-p", profile, "sessions", "list"]).await.as_array().unwrap().len()
}

#[tokio::test]
async fn all_profiles_move_unless_one_is_named_and_a_second_move_changes_nothing() {
    let (mut world, database) = used_world().await;
    world.cli(&["profile", "create", "work", "--clone-all"]).await;
    world.cli(&["-p", "work", "chat", "-q", "Q2"]).await;
    world.cli(&["profile", "create", "unused"]).await;
    world.write(".env", "# mine\n");

    let one = world.run(&["-p", "work", "store", "move", &database.url]).await;
    assert!(one.stdout.contains("profiles/work/.env") && !one.stdout.contains("default:"), "{}", one.stdout);
    assert!(["copying", "indexing", "verifying"].iter().all(|step| one.stderr.contains(step)), "{}", one.stderr);
    let url = database.url.clone();
    use_postgres(&mut world, database);
    assert!(refusal(&world, &["sessions", "list"]).await.contains("hermes store move"));

    let all = world.cli(&["store", "move", &url]).await;
    for line in ["default: copied", "unused: there is nothing", "has the same rows already", "Next, start the gateway"]
    {
        assert!(all.contains(line), "{line}: {all}");
    }
    assert_eq!([sessions(&world, "default").await, sessions(&world, "work").await], [1, 2]);
    assert!(world.cli(&["sessions", "search", "风筝"]).await.contains("Q1"));
    assert_eq!(world.read(".env"), "# mine\n");
    assert_eq!(fs::read_dir(world.home().join("backups")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_database_with_other_data_is_refused_and_one_that_was_only_looked_at_is_not() {
    let mut world = World::empty().await;
    for command in [&["status"][..], &["mind"], &["skills", "list"], &["cron", "list"], &["usage"], &["doctor"]] {
        world.run(command).await;
    }
    assert_eq!(world.tables().count("sessions"), 0);
    let database = leave_postgres(&mut world);
    let url = database.url.clone();
    world.cli(&["chat", "-q", "Q1"]).await;
    use_postgres(&mut world, database);
    assert!(refusal(&world, &["chat", "-q", "Q2"]).await.contains("hermes store move"));
    world.cli(&["store", "move", &url]).await;
    world.cli(&["chat", "-q", "Q2"]).await;

    assert!(refusal(&world, &["store", "move", &url]).await.contains("--replace"));
    assert_eq!(sessions(&world, "default").await, 2);
    let printed = world.cli(&["store", "move", &url, "--replace"]).await;
    assert_eq!(sessions(&world, "default").await, 1);
    assert_eq!(earlier_sessions(&printed), 2);
}

/// Counts the sessions that a move says that it has set aside.
fn earlier_sessions(printed: &str) -> i64 {
    let folder = printed.split_once("before is in ").unwrap().1.split_once(".\n").unwrap().0;
    let earlier = Connection::open(format!("{folder}/hermes.db")).unwrap();
    earlier.query_row("SELECT count(*) FROM sessions", [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn data_goes_on_to_another_database_and_back_beside_the_earlier_file() {
    let (mut world, first) = used_world().await;
    assert!(refusal(&world, &["store", "move", "sqlite"]).await.contains("is not set"));
    world.cli(&["store", "move", &first.url]).await;
    use_postgres(&mut world, first);
    world.cli(&["chat", "-q", "Q2"]).await;
    let second = TestDatabase::create().await;
    world.cli(&["store", "move", &second.url]).await;

    leave_postgres(&mut world);
    world.write(".env", format!("{URL}={}\n", second.url));
    let printed = world.cli(&["store", "move", "sqlite"]).await;
    assert!(printed.contains(&format!("remove {URL} from {}", world.home().join(".env").display())), "{printed}");
    assert_eq!((earlier_sessions(&printed), sessions(&world, "default").await), (1, 2));
    world.write(".env", "");
    assert_eq!(sessions(&world, "default").await, 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_moves_under_a_chat_a_gateway_or_a_node_of_another_home() {
    let (mut world, database) = used_world().await;
    let chat = Terminal::chat(&world);
    assert!(refusal(&world, &["store", "move", &database.url]).await.contains("a chat is open"));
    chat.close();
    world.add(Telegram::default()).await;
    world.start().await;
    assert!(refusal(&world, &["store", "move", &database.url]).await.contains("a gateway is running"));
    world.stop().await;

    let other = World::started(Telegram::default()).await;
    assert!(refusal(&world, &["store", "move", &other.env[URL]]).await.contains("is using the database"));
    let wrong = refusal(&world, &["store", "move", "mysql://ann:hush-hush@db/team"]).await;
    assert!(wrong.contains("`sqlite`") && !wrong.contains("hush"), "{wrong}");
}

async fn add_job(world: &World, name: &str) {
    world.cli(&["cron", "create", "every 1d", "Q2", "--name", name, "--deliver", "local"]).await;
}

#[tokio::test]
async fn no_id_is_given_out_again_and_jobs_keep_their_order() {
    let (mut world, database) = used_world().await;
    for name in ["one", "two", "three", "four", "five"] {
        add_job(&world, name).await;
    }
    let script = "DELETE FROM sqlite_sequence WHERE name IN ('inbox', 'outbox'); UPDATE jobs SET rowid = 100 - rowid;
                  INSERT INTO sqlite_sequence VALUES ('inbox', 700), ('outbox', 900)";
    world.database().execute_batch(script).unwrap();
    let order = |world: &World| world.tables().texts("SELECT job ->> 'name' FROM jobs ORDER BY rowid");
    world.cli(&["store", "move", &database.url]).await;
    use_postgres(&mut world, database);
    add_job(&world, "six").await;
    let next = |table| world.tables().numbers(&format!("SELECT nextval('{table}_id_seq')"))[0];
    assert_eq!(["inbox", "outbox"].map(next), [701, 901]);

    world.cli(&["store", "move", "sqlite"]).await;
    leave_postgres(&mut world);
    let given_out = world.tables().numbers("SELECT seq FROM sqlite_sequence WHERE name LIKE '%box' ORDER BY name");
    assert_eq!(given_out, [701, 901]);
    assert_eq!(order(&world), ["five", "four", "three", "two", "one", "six"]);
}

#[tokio::test]
async fn rows_that_were_damaged_by_hand_hold_up_nothing_and_are_reported() {
    let (mut world, database) = used_world().await;
    let script = "PRAGMA foreign_keys = OFF;
        UPDATE sessions SET title = 'a' || char(0) || 'b', is_current = 2;
        UPDATE messages SET words = CAST(x'6b69746520ff' AS TEXT) WHERE id = 1;
        UPDATE messages SET message = '{', words = NULL WHERE id = 2;
        INSERT INTO jobs (id, job, saved_at) VALUES ('bad', '{', 0);
        INSERT INTO inbox (terminal, session_key, work, received_at) VALUES ('', 'key', '{kind: 1}', 0);
        INSERT INTO todos VALUES ('gone', '[]');
        INSERT INTO outbox (terminal, bot, chat, message, send_key, run, enqueued_at)
        VALUES ('', 'b', 'c', '{}', 'k', 9, 0)";
    world.database().execute_batch(script).unwrap();
    let output = world.run(&["store", "move", &database.url]).await;
    for line in ["todos of deleted sessions", "queued work that is damaged", "in 2 texts"] {
        assert!(output.code == 0 && output.stderr.contains(line), "{line}: {}", output.stderr);
    }
    assert_eq!(world.tables().count("todos"), 1, "the source keeps all");
    use_postgres(&mut world, database);
    let tables = world.tables();
    assert_eq!(tables.texts("SELECT title FROM sessions"), ["a\u{fffd}b"]);
    assert_eq!(["messages", "jobs", "outbox", "message_index"].map(|table| tables.count(table)), [2, 1, 1, 1]);
}

#[tokio::test]
async fn the_owners_facts_move_alone_and_keep_their_ids_whatever_was_typed_into_them() {
    let mut world = World::empty().await;
    let url = world.env[URL].clone();
    let facts = || Connection::open(world.home().join("memory_store.db")).unwrap();
    let script =
        "CREATE TABLE facts (fact_id INTEGER PRIMARY KEY AUTOINCREMENT, content, category, trust_score, updated_at);
        INSERT INTO facts VALUES (3, '储物柜 4417', 'home', 0.9, 1700000000), (5, 42, NULL, 'high', NULL),
                                 (6, '储物柜 4417', NULL, NULL, NULL), (40, 'forgotten', NULL, NULL, NULL);
        DELETE FROM facts WHERE fact_id = 40";
    facts().execute_batch(script).unwrap();
    assert!(world.run(&["store", "move", &url]).await.stderr.contains("repeated facts"));
    assert!(!world.home().join("hermes.db").exists());
    let listed =
        "SELECT fact_id || ' ' || content || ' ' || category || ' ' || trust_score FROM facts ORDER BY fact_id";
    let expected = ["3 储物柜 4417 home 0.9", "5 42 general 0.5"];
    assert_eq!(world.tables().texts(listed), expected);
    assert!(world.cli(&["memory", "export"]).await.contains("储物柜 4417"));

    world.cli(&["store", "move", "sqlite"]).await;
    let facts = hermes_test_world::Tables::Sqlite(facts());
    assert_eq!(facts.texts(listed), expected);
    assert_eq!(facts.numbers("SELECT seq FROM sqlite_sequence"), [40]);
    assert_eq!(facts.count("facts_fts('4417')"), 1, "the Python release finds it");
    leave_postgres(&mut world);
    assert_eq!(world.tables().count("facts"), 0);
}

#[tokio::test]
async fn a_home_of_the_python_release_needs_no_move() {
    let world = World::on(Telegram::default()).await;
    State::of_0_19(&world).talk("s1", &Chat::direct(&world, "owner"), "hello");
    assert!(world.cli(&["store", "move", &world.env[URL]]).await.contains("nothing to move"));
    assert_eq!(sessions(&world, "default").await, 1);
}

#[tokio::test]
async fn a_target_that_changes_what_is_written_fails_the_verification_and_keeps_nothing() {
    let mut world = World::empty().await;
    world.cli(&["sessions", "list"]).await;
    let tables = world.tables();
    tables.change("CREATE FUNCTION spoil() RETURNS TRIGGER LANGUAGE plpgsql AS 'BEGIN new.at = 0; RETURN new; END'");
    tables.change("CREATE TRIGGER spoil BEFORE INSERT ON messages FOR EACH ROW EXECUTE FUNCTION spoil()");
    let database = leave_postgres(&mut world);
    world.cli(&["chat", "-q", "Q1"]).await;
    let error = refusal(&world, &["store", "move", &database.url]).await;
    assert!(error.contains("messages does not read back"), "{error}");
    assert_eq!(tables.count("sessions"), 0);
}

#[tokio::test]
async fn a_move_that_is_killed_counts_as_none_and_can_be_repeated() {
    let (mut world, database) = used_world().await;
    let url = database.url.clone();
    use_postgres(&mut world, database);
    refusal(&world, &["sessions", "list"]).await;
    // Every write ends by adding a row here.
    let holder = world.tables();
    holder.change("BEGIN");
    holder.change("LOCK hermes.writers");
    let mut moving = world.command(&["store", "move", &url]).spawn().unwrap();
    let waiting = "pg_locks WHERE relation = 'hermes.writers'::regclass AND NOT granted
                   AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    eventually("the move to be about to commit", || (holder.count(waiting) > 0).then_some(())).await;
    moving.kill().await.unwrap();
    let tables = world.tables();
    tables.texts(&format!("SELECT pg_terminate_backend(pid, 60000) FROM {waiting}"));
    drop(holder);

    assert!(refusal(&world, &["sessions", "list"]).await.contains("hermes store move"));
    assert!(world.cli(&["store", "move", &url]).await.contains("default: copied"));
    assert_eq!(sessions(&world, "default").await, 1);
    assert_eq!(fs::read_dir(world.home().join("backups")).unwrap().count(), 0);
}
