//! What the store promises on either database.

use std::sync::mpsc;

use anyhow::{Result, bail};
use hermes_base::Language;
use hermes_types::{Caller, Message, Prompt, Reply, SessionId, SessionKey};

use crate::{
    Db, Search, SearchScope, Topic,
    testing::{TestHome, with_db},
};

/// A statement that both databases refuse.
const BAD_INSERT: &str = "INSERT INTO todos (session, list) VALUES ('no such session', '[]')";

fn session_with(db: &Db, text: &str) -> SessionId {
    let key = SessionKey::of_unknown_chat("test");
    let session = db.start_session(&key, "test", &Caller::operator(Language::English), Prompt::default()).unwrap();
    db.append_message(&session.id, &Message::Assistant(Reply::text(text))).unwrap();
    session.id
}

fn finds(db: &Db, query: &str) -> bool {
    let search_scope = SearchScope::everything();
    let search = Search { search_scope, query: query.into(), sort: None, only: None, except: Vec::new(), limit: 1 };
    !search.run(db).unwrap().hits.is_empty()
}

#[tokio::test(flavor = "multi_thread")]
async fn work_that_fails_leaves_nothing_and_costs_no_other_work_in_its_batch() -> Result<()> {
    let home = TestHome::new();
    let store = home.store();
    let save = |key: &'static str, then: fn(&Db) -> Result<()>| {
        store.write(move |db| db.save_home_state(key, "saved").and_then(|()| then(db)))
    };
    let outcomes = tokio::join!(
        save("first", |_| Ok(())),
        save("refused by its caller", |_| bail!("no")),
        save("refused by the database", |db| db.execute(BAD_INSERT, [])),
        save("panicked", |_| panic!("the walrus")),
        save("last", |_| Ok(())),
    );
    assert_eq!(<[_; 5]>::from(outcomes).map(|outcome| outcome.is_ok()), [true, false, false, false, true]);
    let keys =
        store.read(|db| db.all("SELECT key FROM bot_state ORDER BY key", [], |row| row.get::<String>(0))).await?;
    assert_eq!(keys, ["first", "last"]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_savepoint_takes_back_its_own_work_and_does_not_hide_an_earlier_failure() -> Result<()> {
    let home = TestHome::new();
    let store = home.store();
    let goes_on = store.write(|db| {
        db.save_home_state("before", "")?;
        let part = db.savepoint(|| db.save_home_state("within", "").and_then(|()| db.execute(BAD_INSERT, [])))?;
        db.save_home_state("after", "")?;
        Ok(part.is_err())
    });
    assert!(goes_on.await?);
    let fails = store.write(|db| {
        db.save_home_state("lost", "")?;
        db.execute(BAD_INSERT, [])?;
        db.savepoint(|| db.home_state("any")).map(drop)
    });
    assert!(fails.await.is_err());
    let keys =
        store.read(|db| db.all("SELECT key FROM bot_state ORDER BY key", [], |row| row.get::<String>(0))).await?;
    assert_eq!(keys, ["after", "before"]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn an_effect_runs_once_and_only_for_work_that_was_committed() -> Result<()> {
    let home = TestHome::new();
    let store = home.store();
    let (sender, effects) = mpsc::channel();
    let effect = move |name: &'static str| {
        let sender = sender.clone();
        move || sender.send(name).unwrap()
    };

    let of_failed_work = effect("failed");
    let failed = store.write(move |db| -> Result<()> {
        db.after_commit(of_failed_work);
        bail!("no")
    });
    assert!(failed.await.is_err());

    // A foreign key that is checked only at the end makes the commit itself fail.
    let of_failed_commit = effect("not committed");
    let uncommitted = store.write(move |db| {
        db.after_commit(of_failed_commit);
        db.execute("CREATE TABLE late (job TEXT REFERENCES jobs DEFERRABLE INITIALLY DEFERRED)", [])?;
        db.execute("INSERT INTO late VALUES ('no such job')", [])
    });
    assert!(uncommitted.await.is_err());

    let committed = store.write(move |db| {
        db.after_commit_blocking(effect("blocking"));
        db.after_commit(effect("quick"));
        let part = db.savepoint(|| -> Result<()> {
            db.after_commit(effect("taken back"));
            bail!("no")
        })?;
        Ok(part.is_err())
    });
    assert!(committed.await?);
    assert_eq!(effects.try_iter().collect::<Vec<_>>(), ["quick", "blocking"]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn two_processes_write_one_at_a_time_and_each_notices_the_other() -> Result<()> {
    const ROUNDS: u32 = 40;
    let home = TestHome::new();
    let [first, second, watcher] = [home.store(), home.store(), home.store()];
    let count = |db: &Db| anyhow::Ok(db.home_state("count")?.map_or(0, |count| count.parse::<u32>().unwrap()));
    let add = async |store: &crate::Store| {
        for _ in 0..ROUNDS {
            let add_one = move |db: &Db| {
                db.touch(Topic::Jobs);
                db.save_home_state("count", &(count(db)? + 1).to_string())
            };
            store.write(add_one).await.unwrap();
        }
    };
    let all_added = watcher.until(Topic::Jobs, move |db| Ok((count(db)? == 2 * ROUNDS).then_some(())));
    tokio::select! {
        (seen, (), ()) = async { tokio::join!(all_added, add(&first), add(&second)) } => seen,
        never = watcher.watch_other_processes() => match never {},
    }
}

#[test]
fn words_of_any_length_and_script_are_found() {
    with_db(|db| {
        session_with(
            db,
            "周五讨论了部署方案，重跑build任务。离开。会议 about C++ and the café's Ｖ２ at 10.0.0.7 Привет",
        );
        let found = "部|部署|部署方案|build|BUILD|重跑build|方案 周五|周五，任务|“方案，重跑”|部署？|\"about c++\"|bui*|cafe|v2|\
                     ｂｕｉｌｄ|10.0.0.7|回滚 OR 部署|部署 AND build|部署 NOT 回滚|\"部署|(部署)|部署 -|and|привет|\
                     回滚 NOT 周五 OR 任务|\"about c\"*";
        let missed = "署部|开会|部署 回滚|\"the about\"|bui|b*|部署 NOT build|words:部署|NEAR(部署 build)|OR|*|\"\"||\
                      回滚 OR 部署 NOT 任务|uild*";
        found.split('|').for_each(|query| assert!(finds(db, query), "{query}"));
        missed.split('|').for_each(|query| assert!(!finds(db, query), "{query}"));
    });
}

#[test]
fn a_phrase_is_found_at_the_end_of_a_long_text_that_often_has_its_words() {
    with_db(|db| {
        session_with(db, &format!("{}部署 {}", "署的部的".repeat(4500), "x".repeat(5000)));
        assert!(finds(db, "部署") && !finds(db, "署部"));
    });
}

#[test]
fn no_query_is_a_syntax_error() {
    with_db(|db| {
        session_with(db, "unrelated");
        let pieces = [
            "\"", "＂", "“", " ", " OR ", " NOT ", "AND", "*", "(", ")", ":", "^", "-", "\0", "a", "部", "。", "'",
            "\\", "&", "!", "\u{345}",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let query: String = (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(!finds(db, &query), "{query}");
        }
    });
}

#[test]
fn a_message_keeps_a_nul_and_the_text_of_its_escape() {
    with_db(|db| {
        let text = "before\0after \\u0000";
        let session = session_with(db, text);
        assert!(matches!(&db.history(&session).unwrap()[..], [Message::Assistant(reply)] if reply.text == text));
        assert_eq!(db.count_messages(&session).unwrap(), (1, 0));
        assert!(finds(db, "after"));
        assert_eq!(db.set_title(&session, "a\0b").map(drop).ok(), Some(()));
    });
}

#[test]
fn a_title_is_found_in_any_case_of_its_ascii_letters() {
    with_db(|db| {
        let session = session_with(db, "");
        db.set_title(&session, "École Plan").unwrap();
        assert_eq!(db.sessions_named("École pLAN").unwrap(), [session]);
    });
}
