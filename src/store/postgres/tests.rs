//! What the store promises on PostgreSQL alone. These need `HERMES_TEST_POSTGRES`.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicU8, Ordering},
    },
    thread,
};

use anyhow::Result;
use hermes_base::Home;

use crate::{Database, Db, Node, Server, Store, Unavailable, testing::TestHome};

const PASS_ALL: u8 = 0;
/// The next write's `COMMIT` never reaches the server.
const CUT_BEFORE_COMMIT: u8 = 1;
/// It does, and its answer is lost.
const CUT_AFTER_COMMIT: u8 = 2;

fn server(home: &TestHome) -> &Server {
    home.database.server().expect("HERMES_TEST_POSTGRES is set")
}

fn join(home: &TestHome, name: &str) -> Arc<Node> {
    Node::join(server(home), &home.home, name, true).unwrap()
}

fn run_script(home: &TestHome, sql: &str) {
    server(home).connection("").unwrap().run_script(sql).unwrap();
}

fn leases(node: &Node) -> Vec<(String, Vec<String>)> {
    let names = |node: crate::NodeRecord| (node.name, node.leases.into_iter().map(|lease| lease.name).collect());
    node.nodes().unwrap().into_iter().map(names).collect()
}

fn add_one(db: &Db) -> Result<()> {
    db.save_home_state("count", &format!("{}1", db.home_state("count")?.unwrap_or_default()))
}

/// Gives the address of a relay to the test's database, which cuts a connection once as `cut` says.
fn relay(home: &TestHome, cut: Arc<AtomicU8>) -> String {
    let mut url = url::Url::parse(home.url.as_ref().unwrap()).unwrap();
    let target = (url.host_str().unwrap().to_owned(), url.port().unwrap_or(5432));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    url.set_query(Some("sslmode=disable"));
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut server = TcpStream::connect(&target).unwrap();
            let (mut answers, mut to_client) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || std::io::copy(&mut answers, &mut to_client));
            let cut = cut.clone();
            thread::spawn(move || {
                let mut buffer = [0; 1 << 16];
                while let Ok(count @ 1..) = client.read(&mut buffer) {
                    let request = &buffer[..count];
                    let is_commit = request.windows(6).any(|bytes| bytes == b"COMMIT");
                    let how = if is_commit { cut.swap(PASS_ALL, Ordering::SeqCst) } else { PASS_ALL };
                    if how != PASS_ALL {
                        let _ = client.shutdown(Shutdown::Both);
                    }
                    if how != CUT_BEFORE_COMMIT {
                        server.write_all(request).unwrap();
                    }
                }
                let _ = server.shutdown(Shutdown::Write);
            });
        }
    });
    url.into()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_connection_that_is_lost_during_a_commit_doubles_nothing_and_loses_nothing() -> Result<()> {
    let home = TestHome::new();
    let cut = Arc::new(AtomicU8::new(PASS_ALL));
    let store = Store::open_in(&Database::at(&relay(&home, cut.clone()))?, &home.home, None)?;

    cut.store(CUT_AFTER_COMMIT, Ordering::SeqCst);
    store.write(add_one).await?;
    assert_eq!(cut.swap(CUT_BEFORE_COMMIT, Ordering::SeqCst), PASS_ALL);
    assert!(store.write(add_one).await.unwrap_err().is::<Unavailable>());
    for how in [CUT_BEFORE_COMMIT, CUT_AFTER_COMMIT] {
        cut.store(how, Ordering::SeqCst);
        store.write_with_retry(add_one).await?;
    }
    assert_eq!(store.read(|db| db.home_state("count")).await?.unwrap(), "111");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lease_has_one_holder_and_an_expired_node_commits_nothing() -> Result<()> {
    let home = TestHome::new();
    let [first, second] = ["first", "second"].map(|name| join(&home, name));
    let store = Store::open_in(&Database::of_node(&first), &home.home, None)?;
    first.take(&["a".into()])?;
    second.take(&["a".into(), "b".into()])?;
    assert_eq!(leases(&second), [("first".into(), vec!["a".into()]), ("second".into(), vec!["b".into()])]);
    store.write(add_one).await?;

    // The node itself has not noticed, as after a freeze that stopped its clock too.
    run_script(&home, "UPDATE hermes.nodes SET expires_at = now() WHERE name = 'first'");
    assert!(first.fence().holds());
    assert!(store.write(add_one).await.unwrap_err().to_string().contains("expired"));
    assert_eq!(leases(&second).len(), 1);
    second.take(&["a".into()])?;
    assert!(store.write(add_one).await.is_err());
    assert_eq!(home.store().read(|db| db.home_state("count")).await?.unwrap(), "1");

    first.clone().renew_until_expired().await;
    assert!(!first.fence().holds());
    assert_eq!(leases(&second), [("second".into(), vec!["a".into(), "b".into()])]);
    Ok(())
}

#[test]
fn a_release_that_comes_late_does_not_free_a_lease_that_was_taken_again() -> Result<()> {
    let home = TestHome::new();
    let node = join(&home, "only");
    node.take(&["a".into()])?;
    let earlier = node.nodes()?.remove(0).leases;
    node.release(&earlier)?;
    node.take(&["a".into()])?;
    node.release(&earlier)?;
    assert_eq!(leases(&node), [("only".into(), vec!["a".into()])]);
    Ok(())
}

#[test]
fn a_node_that_only_lost_its_connection_keeps_its_leases() -> Result<()> {
    let home = TestHome::new();
    let [first, second] = ["first", "second"].map(|name| join(&home, name));
    first.take(&["a".into()])?;
    let end_others = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
                      WHERE datname = current_database() AND pid != pg_backend_pid()";
    run_script(&home, end_others);
    assert_eq!(leases(&second)[0], ("first".into(), vec!["a".into()]));

    drop(first);
    assert_eq!(leases(&second).len(), 1, "a process that has ended need not expire first");
    Ok(())
}

#[test]
fn a_node_with_another_home_is_refused() {
    let home = TestHome::new();
    let _first = join(&home, "first");
    let elsewhere = tempfile::tempdir().unwrap();
    let error = Node::join(server(&home), &Home::at(elsewhere.path()), "second", true).err().unwrap().to_string();
    assert!(error.contains("first") && error.contains("one shared folder"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn versions_do_not_write_to_each_others_format() -> Result<()> {
    const MIGRATION: &str = "UPDATE bot_state SET value = 'upgraded'";
    let home = TestHome::new();
    let store = home.store();
    store.write(add_one).await?;
    let node = join(&home, "older");
    let refusal = format!("{:#}", server(&home).upgrade_to_next_format(MIGRATION).unwrap_err());
    assert!(refusal.contains("on older; stop all nodes"), "{refusal}");

    node.leave()?;
    assert!(server(&home).upgrade_to_next_format("UPDATE missing SET value = 1").is_err());
    store.write(add_one).await?;
    server(&home).upgrade_to_next_format(MIGRATION)?;
    let refusals = [
        store.write(add_one).await.unwrap_err(),
        Store::open_in(&home.database, &home.home, None).err().unwrap(),
        Node::join(server(&home), &home.home, "older", true).err().unwrap(),
    ];
    refusals.iter().for_each(|refusal| assert!(format!("{refusal:#}").contains("a newer version"), "{refusal:#}"));
    assert_eq!(store.read(|db| db.home_state("count")).await?.unwrap(), "upgraded");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_database_of_format_5_keeps_its_rows_and_gets_the_new_tables() -> Result<()> {
    let home = TestHome::new();
    home.store().write(|db| db.save_home_state("kept", "yes")).await?;
    let as_in_format_5 = "DROP TABLE hermes_agent_default.api_keys, hermes_agent_default.submissions;
                          DROP TABLE hermes_agent_default.sign_ins;
                          DROP INDEX hermes_agent_default.traces_by_time;
                          DROP TABLE hermes_agent_default.sent_messages, hermes_agent_default.feedback;
                          ALTER TABLE hermes_agent_default.chats DROP COLUMN sent_in_window;
                          ALTER TABLE hermes_agent_default.outbox DROP COLUMN hold;
                          UPDATE hermes.format SET version = 5";
    run_script(&home, as_in_format_5);
    assert!(server(&home).prepare(false).is_err(), "only a gateway upgrades it");

    server(&home).prepare(true)?;
    let (kept, keys) = home.store().read(|db| Ok((db.home_state("kept")?, db.api_keys()?))).await?;
    assert_eq!((kept.as_deref(), keys.len()), (Some("yes"), 0));
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_neither_sees_nor_waits_for_another_agents_writes() -> Result<()> {
    let home = TestHome::new();
    std::fs::write(home.home.config_file(), "")?;
    let long_name = "a".repeat(63);
    let stores = ["1", "2"].map(|end| {
        Store::open_in(&home.database, &home.home.profile_home(&format!("{long_name}{end}")).unwrap(), None).unwrap()
    });
    let (began, has_begun) = tokio::sync::oneshot::channel();
    let (finish, is_to_finish) = std::sync::mpsc::channel();
    let slow = stores[0].write(move |db| {
        add_one(db)?;
        db.finish_statements()?;
        let _ = began.send(());
        Ok(is_to_finish.recv()?)
    });
    let meanwhile = async {
        has_begun.await?;
        stores[1].write(|db| db.save_home_state("other", "")).await?;
        anyhow::Ok(finish.send(())?)
    };
    tokio::try_join!(slow, meanwhile)?;
    assert_eq!(stores[1].read(|db| db.home_state("count")).await?, None);
    Ok(())
}

#[test]
fn both_databases_have_the_same_tables_and_columns() -> Result<()> {
    let in_sqlite = "SELECT tables.name || '.' || columns.name
        FROM pragma_table_list AS tables, pragma_table_info(tables.name) AS columns
                     WHERE tables.type = 'table' AND tables.name NOT LIKE 'sqlite%' ORDER BY tables.name, cid";
    let in_postgres = "SELECT table_name || '.' || column_name FROM information_schema.columns
                       WHERE table_schema = current_schema AND table_name != 'message_index' AND column_name != 'rowid'
                       ORDER BY table_name, ordinal_position";
    let home = TestHome::new();
    let columns = |db: &Db, sql| db.all(sql, [], |row| row.get::<String>(0));
    assert_eq!(
        home.database.read_alone(&home.home, None, |db| columns(db, in_postgres))?,
        columns(&Db::in_memory()?, in_sqlite)?
    );
    Ok(())
}
