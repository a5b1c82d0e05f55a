//! What the migration to format 3 does with rows that no home in `tests/homes` has.

use hermes_adapter::{MessageId, Place};
use hermes_base::{Home, Language};
use hermes_types::{BotId, ChatRef, InboxId, JobId, OutboxId, OutgoingMessage};
use jiff::Timestamp;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::{Database, Db, Handler, QuestionKind, SendState, Work, outbox::DeliveryStatus};

const CHAT: &str = r#"{"platform":"slack","chat":"C1","thread":null}"#;
const PERSON: &str = r#"{"platform":"slack","id":"U1"}"#;

/// Writes `rows` into a database of format 2, and opens that.
fn migrated(rows: &str) -> (Db, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path());
    let old = Connection::open(home.join("hermes.db")).unwrap();
    let formats = [include_str!("sqlite/migrations/001.sql"), include_str!("sqlite/migrations/002.sql")].concat();
    old.execute_batch(&format!("BEGIN; {formats}; PRAGMA user_version = 2; COMMIT")).unwrap();
    old.execute_batch(&rows.replace("CHAT", CHAT).replace("PERSON", PERSON)).unwrap();
    drop(old);
    (Database::Sqlite.open(&home, None).unwrap(), folder)
}

fn chat() -> ChatRef {
    ChatRef { bot: BotId::of_platform("slack"), place: Place::chat("C1") }
}

#[test]
fn a_waiting_message_keeps_its_downloads_its_question_and_its_mark_of_untrusted_input() {
    let (db, _folder) = migrated(
        r#"INSERT INTO inbox (id, server, lane, received_at, work) VALUES (7, '', 'slack:dm:C1', 0, '{
               "kind":"message","sender":PERSON,"name":"Ann","is_bot":false,"at":CHAT,"chat_kind":"direct",
               "message":"12","text":"hi","language":"en","album":null,"trace":null,
               "wanted":{"attachments":[],"quotes":[],"thread_before":"12"},
               "brought":{"context":"> quoted","lines":[],"pictures":[],"has_others_words":true}}');
           INSERT INTO questions (turn, call, platform, chat, seconds_left, is_shown, question)
           VALUES (7, 'a', 'slack', 'C1', 60, 1,
               '{"at":CHAT,"lane":"slack:dm:C1","about":{"clarification":{"of":PERSON,"choices":["tea"]}}}');
           INSERT INTO applicants VALUES ('slack', 'U1',
               '{"person":PERSON,"name":null,"at":CHAT,"language":"en",
                 "code":"AB","asked_at":"2027-01-01T00:00:00Z"}', 1)"#,
    );
    let entry = db.waiting_message(&chat(), &MessageId::new("12")).unwrap().unwrap();
    let incoming = entry.incoming().unwrap();
    assert_eq!(incoming.sender_name.as_deref(), Some("Ann"));
    assert_eq!(incoming.downloaded.context, "> quoted");
    assert!(incoming.downloaded.has_untrusted_input);
    assert_eq!(db.entries_with_pending_downloads(&Handler::Gateway).unwrap()[0].0, InboxId(7));

    let (_, question) = db.open_questions(&chat()).unwrap().remove(0);
    assert_eq!(question.session_key, entry.session_key);
    let QuestionKind::Clarification { asked_of, choices } = question.kind else { panic!("it is no clarification") };
    assert_eq!(asked_of, incoming.sender);
    assert_eq!(choices, ["tea"]);
    assert_eq!(db.applicants(Timestamp::UNIX_EPOCH).unwrap()[0].chat, Some(chat()));
}

#[test]
fn the_outbox_keeps_its_parts_and_uses_no_id_again() {
    let (db, _folder) = migrated(
        r#"INSERT INTO outbox (id, server, platform, chat, key, posted_at, letter) VALUES (3, '', 'slack', 'C1', 'k', 0,
               '{"to":CHAT,"text":"hi","language":"en","buttons":[],"drafts":[],"reports_refusal_of":2}');
           INSERT INTO outbox (id, server, platform, chat, key, posted_at, letter, state, refusal)
           SELECT 2, server, platform, chat, key, 0, letter, 'parked', 'kicked' FROM outbox;
           INSERT INTO parts VALUES (3, 0, '[]', '{"since":"2027-01-01T00:00:00Z"}', 0),
               (3, 1, '[]', '{"labelled":2}', 0), (3, 2, '[]', '"none"', 0);
           UPDATE sqlite_sequence SET seq = 40 WHERE name = 'outbox'"#,
    );
    let entry = db.next_to_send(&chat()).unwrap().unwrap();
    assert_eq!(entry.send_key, "k");
    assert_eq!(entry.message.reports_failure_of, Some(OutboxId(2)));
    let states: Vec<_> = entry.parts.iter().map(|part| part.send_state).collect();
    assert!(matches!(states[..], [SendState::UnknownSince(_), SendState::Labelled(2), SendState::Unsent]));
    let failed = db.delivery(OutboxId(2), &chat()).unwrap();
    assert!(failed.state == DeliveryStatus::Failed && failed.cause.as_deref() == Some("kicked"));

    let next = db.enqueue_outgoing(OutgoingMessage::new(chat(), "next".into(), Language::English)).unwrap();
    assert_eq!(next, OutboxId(41));
    db.delete_outgoing(entry.id).unwrap();
    assert!(!db.has_parts_to_send(entry.id).unwrap(), "parts go with their message");
}

#[test]
fn a_job_keeps_its_mark_of_untrusted_input() {
    let (db, _folder) = migrated(r#"INSERT INTO jobs (id, job, saved_at) VALUES ('a', '{"is_swayed":true}', 0)"#);
    let job: String = db.one("SELECT job FROM jobs", [], |row| row.get(0)).unwrap();
    assert_eq!(job, r#"{"has_untrusted_input":true}"#);
}

#[test]
fn damaged_rows_do_not_stop_the_migration() {
    // The index would refuse the damaged work, so it is replaced by one that does not read it.
    let (db, _folder) = migrated(
        "PRAGMA foreign_keys = OFF;
         DROP INDEX inbox_that_wants;
         CREATE INDEX inbox_that_wants ON inbox (server);
         INSERT INTO inbox (id, server, lane, received_at, work) VALUES (1, '', 'a', 0, '{'), (2, '', 'a', 0, '[1]');
         INSERT INTO questions (turn, call, platform, chat, seconds_left, question) VALUES (1, '', '', '', 0, '{');
         INSERT INTO outbox (server, platform, chat, key, posted_at, letter, run) VALUES ('', '', '', '', 0, '{', 99);
         INSERT INTO parts VALUES (99, 0, '{', '{', 0);
         INSERT INTO drafts VALUES (1, '', '{');
         INSERT INTO farewells VALUES ('', '', '{');
         INSERT INTO applicants VALUES ('', '', '{', 0);
         INSERT INTO jobs (id, job, saved_at) VALUES ('a', '{', 0)",
    );
    let entries = db.all_entries().unwrap();
    assert_eq!(entries.iter().filter(|entry| matches!(entry.work, Work::Undecodable { .. })).count(), 2);
    assert!(db.job(&JobId("a".into())).unwrap().is_none());
    assert_eq!(db.count_outgoing(&Handler::Gateway).unwrap(), (1, 0));
    assert_eq!(db.first("PRAGMA foreign_key_check", [], |row| row.get::<String>(0)).unwrap(), None);
}
