//! What the store promises on either database.

use std::sync::mpsc;

use anyhow::{Result, bail};
use hermes_adapter::{ChatKind, MessageId, Place, UserId};
use hermes_base::Language;
use hermes_types::{
    BotId, Caller, ChatRef, InboxId, JobId, Message, OutgoingMessage, Person, Prompt, ProviderSet, Reply, Role, RunId,
    Scope, SessionId, SessionKey,
};
use jiff::Timestamp;

use crate::{
    CallOutcome, CallRecord, Db, Handler, ImportedSession, MessageKind, Profile, Search, SearchScope, Topic, TurnStart,
    UserMessage, Work,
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

fn chat(id: &str) -> ChatRef {
    ChatRef { bot: BotId::of_platform("im"), place: Place::chat(id) }
}

fn person(id: &str) -> Person {
    Person { bot: BotId::of_platform("im"), id: UserId::new(id) }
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
        save("panicked before any other", |_| panic!("the walrus")),
        save("refused before any other", |db| db.execute(BAD_INSERT, [])),
        save("first", |_| Ok(())),
        save("refused by its caller", |_| bail!("no")),
        save("refused by the database", |db| db.execute(BAD_INSERT, [])),
        save("panicked", |_| panic!("the walrus")),
        save("last", |_| Ok(())),
    );
    let were_kept = <[_; 7]>::from(outcomes).map(|outcome| outcome.is_ok());
    assert_eq!(were_kept, [false, false, true, false, false, false, true]);
    let keys =
        store.read(|db| db.all("SELECT key FROM bot_state ORDER BY key", [], |row| row.get::<String>(0))).await?;
    assert_eq!(keys, ["first", "last"]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_read_that_fails_costs_no_other_read_in_its_batch() {
    let home = TestHome::new();
    let store = home.store();
    let read = |sql: &'static str| store.read(move |db| db.one(sql, [], |row| row.get::<i64>(0)));
    let (good, bad) = ("SELECT count(*) FROM jobs", "SELECT count(*) FROM missing");
    let outcomes = tokio::join!(read(good), read(good), read(bad), read(good));
    assert_eq!(<[_; 4]>::from(outcomes).map(Result::ok), [Some(0), Some(0), None, Some(0)]);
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
        let read: String = db.one("SELECT message ->> 'text' FROM messages", [], |row| row.get(0)).unwrap();
        assert!(read.starts_with("before") && read.ends_with("after \\u0000"), "{read:?}");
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

/// PostgreSQL moves a row when it is changed.
#[test]
fn entries_and_calls_keep_their_order_when_an_earlier_one_is_changed() {
    with_db(|db| {
        let turn = TurnStart { session: session_with(db, ""), user_message_id: Default::default() };
        let key = SessionKey::of_unknown_chat("test");
        [1, 2].into_iter().for_each(|run| db.enqueue_work(&key, &Work::Job { run: RunId(run) }).unwrap());
        let ids: Vec<_> = db.queued_entries(&key).unwrap().iter().map(|entry| entry.id).collect();
        ids.iter().rev().for_each(|id| db.start_entry(*id, &turn).unwrap());
        assert_eq!(Vec::from_iter(db.started_entries(&Handler::Gateway).unwrap().iter().map(|entry| entry.id)), ids);
        assert_eq!(db.unfinished_runs().unwrap(), [RunId(1), RunId(2)]);

        for call in ["first", "second"] {
            let record = CallRecord {
                started_at: Timestamp::UNIX_EPOCH,
                session: turn.session.0.clone(),
                tool: "terminal".into(),
                subject: call.into(),
                asked_by: person("ann"),
                decided_by: None,
                outcome: None,
            };
            db.start_call(ids[0], call, &record).unwrap();
        }
        assert!(db.has_running_call(ids[0]).unwrap() && !db.has_running_call(InboxId(0)).unwrap());
        for call in ["second", "first"] {
            db.finish_calls(ids[0], Some(call), CallOutcome::Unknown).unwrap();
        }
        assert_eq!(db.interrupted_calls(ids[0]).unwrap(), ["first", "second"]);
    });
}

#[test]
fn only_the_turn_right_after_a_failed_one_follows_a_withdrawn_turn() {
    with_db(|db| {
        let session = db.session(&session_with(db, "")).unwrap();
        let begin_turn = || {
            let words = UserMessage { kind: MessageKind::User, name: None, words: "hello" };
            let user_message_id = db.append_user_message(&session, &Message::user("hello"), words).unwrap();
            let turn = TurnStart { session: session.id.clone(), user_message_id };
            (db.follows_withdrawn_turn(&turn).unwrap(), turn)
        };
        let (at_first, failed) = begin_turn();
        db.withdraw_turn(&failed).unwrap();
        let (after_failure, after_answer) = (begin_turn().0, begin_turn().0);
        db.undo_turns(&session.id, 1).unwrap();
        assert_eq!([at_first, after_failure, after_answer, begin_turn().0], [false, true, false, false]);
    });
}

#[test]
fn an_imported_session_is_found_and_moves_to_the_person_whose_alias_held_it() {
    with_db(|db| {
        let [alias, ann] = ["on_1", "ou_1"].map(person);
        let key_of = |it: &Person| SessionKey::of_chat(&chat("team"), ChatKind::Group, Some(&it.id), Role::Member);
        let imported = ImportedSession {
            id: SessionId("old".into()),
            session_key: SessionKey::of_unknown_chat("im"),
            source: "im".into(),
            role: Role::Member,
            scope: Scope::Member(alias.clone()),
            title: Some("Plans".into()),
            started_at: Timestamp::UNIX_EPOCH,
            has_untrusted_input: true,
        };
        assert_eq!([(); 2].map(|()| db.import_session(&imported).unwrap()), [true, false]);
        let (id, time) = (&imported.id, Timestamp::from_second(1_700_000_000).unwrap());
        let words = UserMessage { kind: MessageKind::User, name: Some("Ann"), words: "部署方案" };
        db.import_message(id, &Message::user("部署方案"), words, time).unwrap();
        db.make_current(id, "im", &key_of(&alias)).unwrap();
        for name in ["team", "renamed"] {
            db.import_chat(&chat("team"), ChatKind::Group, Some(name), Some(&alias)).unwrap();
        }
        assert_eq!(db.known_chat(&chat("team")).unwrap().unwrap().label(), "#team");

        db.save_profile(&alias, &Profile { name: Some("Ann".into()), ..Profile::default() }).unwrap();
        db.save_profile(&ann, &Profile { aliases: vec![alias.id.clone()], ..Profile::default() }).unwrap();
        assert!(db.person_by_alias(alias.clone()).unwrap() == ann);
        db.move_sessions_from_alias(&ann, &alias.id).unwrap();
        let session = db.current_session(&key_of(&ann)).unwrap().unwrap();
        assert_eq!((&session.id, session.active_at), (id, time));
        let own = SearchScope { scope: Some(Scope::Member(ann)), ..SearchScope::everything() };
        assert_eq!(db.matching_messages(&own, "部署", &Default::default(), 5).unwrap().len(), 1);
    });
}

#[test]
fn what_a_group_said_is_remembered_until_it_is_deleted() {
    with_db(|db| {
        let (team, [kept, deleted]) = (chat("team"), [1, 2].map(MessageId::new));
        db.mark_seen(&team, "bot", &kept).unwrap();
        assert_eq!([&kept, &deleted].map(|id| db.was_accepted(&team, "bot", id).unwrap()), [true, false]);

        let session = db.session(&session_with(db, "")).unwrap();
        db.save_message_as_context(&team, &kept, "kept", 5).unwrap();
        db.save_message_as_context(&team, &deleted, "deleted", 5).unwrap();
        db.delete_message_from_context(&team, &deleted).unwrap();
        assert_eq!(db.take_chat_context(&session, &ProviderSet::default(), &team, 5).unwrap(), ["kept"]);

        let private = ProviderSet::new(Default::default(), true);
        [&private, &private].into_iter().for_each(|it| db.record_private_work(&team, it).unwrap());
        assert_eq!(db.providers_of_private_work(&team).unwrap().len(), 1);
    });
}

#[test]
fn a_damaged_job_leaves_the_schedule() {
    with_db(|db| {
        db.execute("INSERT INTO jobs (id, job, next_run, saved_at) VALUES ('aa', '{', 1, 1)", []).unwrap();
        assert!(db.due_jobs(Timestamp::MAX, 5).unwrap().is_empty() && db.next_due().unwrap().is_none());
        assert!(db.expire_jobs().unwrap().is_empty());
    });
}

#[test]
fn an_erased_run_loses_its_result_and_keeps_the_record_of_its_delivery() {
    with_db(|db| {
        let job = JobId("aa".into());
        let stored = serde_json::json!({
            "id": job, "name": "", "prompt": "", "targets": ["local"], "creator": person("ann"),
            "schedule": {"kind": "recurring", "days": {"kind": "daily"}, "times": ["09:00:00"]},
            "language": "en", "state": "paused", "no_agent": false, "sees_previous": false, "skills": [],
            "approved_commands": [],
        });
        db.save_job(&serde_json::from_value(stored).unwrap()).unwrap();
        let run = db.add_run(&job, Timestamp::UNIX_EPOCH).unwrap().unwrap();
        let caller = Caller::operator(Language::English);
        let session = db.start_session(&SessionKey::of_job(&job), "cron", &caller, Prompt::default()).unwrap();
        db.finish_run(run, &hermes_types::RunOutcome::Reported).unwrap();
        db.set_last_result(&job, "walrus", &ProviderSet::default()).unwrap();
        let result =
            OutgoingMessage { run: Some(run), ..OutgoingMessage::new(chat("ann"), "walrus".into(), Language::English) };
        db.finish_outgoing(db.enqueue_outgoing(result).unwrap()).unwrap();

        assert_eq!(db.erase_result_of(&session.id).unwrap().map(|run| run.id), Some(run));
        assert_eq!(db.last_result(&job, &ProviderSet::default()).unwrap(), None);
        assert_eq!(db.one("SELECT count(*) FROM outbox", [], |row| row.get::<i64>(0)).unwrap(), 0);
        assert_eq!(db.deliveries_of_run(run).unwrap()[0].to_string(), "im:ann delivered");
    });
}
