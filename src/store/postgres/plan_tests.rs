//! A turn's queries cost the same however full the store is, whatever the server believed when it planned them.

use std::time::Duration;

use anyhow::{Context, Result};
use hermes_adapter::{ChatKind, MessageId, Place, ThreadId};
use hermes_base::Language;
use hermes_types::{
    BotId, Caller, ChatRef, IncomingMessage, Message, OutgoingMessage, Prompt, ProviderSet, Reply, SessionKey,
    SubmissionId,
};
use serde_json::json;

use crate::{
    CallOutcome, CallRecord, Db, Handler, MessageKind, NewSubmission, Question, QuestionKind, TurnStart, UserMessage,
    Work, testing::TestHome,
};

/// Each table, and each index with a chat or a session in it, then has more than [`MAX_PAGES`] pages.
const FILL: &str = "
    INSERT INTO sessions (id, session_key, source, is_current, role, scope, started_at, active_at, context_up_to,
                          prompt)
    VALUES (repeat('x', 200), '', '', FALSE, '', '', 0, 0, 0, '');
    WITH filler AS (SELECT -n AS n, repeat('x', 200) AS x FROM generate_series(1, 6000) AS n),
    a AS (INSERT INTO messages (session, kind, at, message) SELECT x, '', 0, '{}' FROM filler),
    b AS (INSERT INTO inbox (terminal, session_key, work, received_at) SELECT '', x, '{}', 0 FROM filler),
    c AS (INSERT INTO chat_context (bot, chat, thread, source, role, text, at)
          SELECT 'im', x, '', '', '', '', 0 FROM filler),
    d AS (INSERT INTO outbox (terminal, bot, chat, message, send_key, enqueued_at, state)
          SELECT '', 'im', x, '{}', '', 0, state FROM filler, (VALUES ('waiting'), ('sent')) AS states (state)),
    e AS (INSERT INTO tool_calls (turn, call, session, tool, subject, asked_by, started_at)
          SELECT n, '', x, '', '', '', 0 FROM filler),
    g AS (INSERT INTO sent_messages (bot, chat, thread, message, sent_at) SELECT 'im', x, '', x || n, 0 FROM filler),
    f AS (INSERT INTO traces (received_at, sender, chat, outcome, entry) SELECT 0, x, '', '', n FROM filler
          RETURNING id, sender AS x)
    INSERT INTO submissions SELECT id, 'cli:local', id, x, id, x, id FROM f";
const MAX_PAGES: i64 = 120;
const PAGES_READ: &str = "SELECT CAST(relname AS TEXT), pg_stat_get_xact_blocks_fetched(oid) FROM pg_class
                          WHERE relnamespace = CAST(current_schema AS REGNAMESPACE) ORDER BY oid";

/// Asks of the store what the gateway does for one message, with a tool call and a question.
fn play_turn(db: &Db) -> Result<()> {
    let chat = ChatRef { bot: BotId::of_platform("im"), place: Place::chat("ann") };
    let caller = Caller::operator(Language::English);
    let key = SessionKey::of_chat(&chat, ChatKind::Direct, None, caller.role);
    let incoming = json!({"sender": caller.person, "is_bot": false, "chat": chat, "chat_kind": ChatKind::Direct,
                          "text": "hello", "language": Language::English});
    let mut incoming: IncomingMessage = serde_json::from_value(incoming)?;
    db.mark_seen(&chat, "", &MessageId::new(1))?;
    incoming.trace = Some(db.open_trace(&incoming)?);
    db.queue_length(&key)?;
    db.enqueue_work(&key, &Work::Message(incoming.clone()))?;
    let entry = db.queued_entries(&key)?.pop().context("no entry")?;
    db.session_keys_with_work(&Handler::Gateway, entry.id)?;
    db.entries_with_pending_downloads(&Handler::Gateway)?;
    db.set_attempts(entry.id, 1)?;

    let session = db.start_session(&key, "im", &caller, Prompt::default())?;
    db.take_chat_context(&session, &ProviderSet::default(), &chat, 10)?;
    let words = UserMessage { kind: MessageKind::User, name: None, words: "hello" };
    let user_message_id = db.append_user_message(&session, &Message::user("hello"), words)?;
    let turn = TurnStart { session: session.id.clone(), user_message_id };
    db.start_entry(entry.id, &turn)?;
    db.follows_withdrawn_turn(&turn)?;
    db.history(&session.id)?;
    db.is_in_inbox(entry.id)?;
    play_submission(db, &incoming, &turn)?;

    let record = CallRecord {
        started_at: jiff::Timestamp::UNIX_EPOCH,
        session: session.id.0.clone(),
        tool: "clarify".into(),
        subject: String::new(),
        asked_by: caller.person.clone(),
        decided_by: None,
        outcome: None,
    };
    db.interrupted_calls(entry.id)?;
    db.start_call(entry.id, "call", &record)?;
    let kind = QuestionKind::Clarification { asked_of: caller.person, choices: Vec::new() };
    let question = Question { chat: chat.clone(), session_key: key.clone(), kind };
    let question = db.add_question(entry.id, "call", &question, Duration::ZERO)?;
    let outgoing =
        OutgoingMessage { trace: incoming.trace, ..OutgoingMessage::new(chat.clone(), "?".into(), Language::English) };
    db.set_question_message(question, db.enqueue_outgoing(outgoing)?)?;
    db.answer_to(question)?;
    db.finish_calls(entry.id, Some("call"), CallOutcome::Done)?;
    db.append_message(&session.id, &hermes_types::ToolOutput::from(String::new()).into_message("call".into()))?;
    db.append_message(&session.id, &Message::Assistant(Reply::text("hi")))?;
    db.replies_with_text(&turn)?;
    db.results_starting_with(&turn, "MEDIA")?;
    db.workload(entry.id)?;
    db.awaits_title(&turn)?;
    db.finish_entry(entry.id)?;
    db.orphaned_drafts(&key)?;

    let sending = db.next_to_send(&chat)?.context("nothing to send")?;
    db.chats_with_outgoing(&Handler::Gateway, sending.id)?;
    db.count_waiting_for(&chat)?;
    db.chats_with_released()?;
    db.open_window(&chat)?;
    db.record_sent(sending.id, &sending.message, &MessageId::new(2), None)?;
    db.sent_message(&chat, &MessageId::new(2))?;
    db.next_ended_buttons(&chat.bot)?;
    db.finish_outgoing(sending.id).map(drop)
}

/// What a program's request adds to that.
fn play_submission(db: &Db, incoming: &IncomingMessage, turn: &TurnStart) -> Result<()> {
    let (sender, trace) = (&incoming.sender, incoming.trace.context("no trace")?);
    let id = SubmissionId(format!("of {trace}"));
    db.count_entries_in_threads(&incoming.chat, &ThreadId::new(""))?;
    db.submission_with_key(sender, "key")?;
    db.submissions_with_content(sender, "digest", 20)?;
    let session = Some(&turn.session);
    db.add_submission(NewSubmission { id: &id, sender, trace, session, idempotency_key: None, content_digest: None })?;
    db.submission(sender, &id)?;
    db.turn_messages(&turn.session, turn.user_message_id)?;
    db.has_message_after(&turn.session, turn.user_message_id)?;
    db.usage_of_trace(trace).map(drop)
}

#[test]
fn a_turn_reads_only_a_few_pages_of_a_full_store() -> Result<()> {
    // A queue is mostly vacuumed while it is empty. A table that has just grown has no statistics yet.
    let cases: [(&[&str], &[&str]); 4] =
        [(&[], &[FILL]), (&["VACUUM ANALYZE inbox, outbox"], &[FILL]), (&[FILL], &[]), (&[FILL, "ANALYZE"], &[])];
    for (before_planning, after_planning) in cases {
        let TestHome { home, database, .. } = &TestHome::new();
        let server = database.server().expect("HERMES_TEST_POSTGRES is set");
        // Each of these gets the pool's only connection, which keeps its plans.
        let run = |sql: &&str| server.connection("hermes_agent_default")?.run_script(sql);
        database.write_alone(home, None, Db::ping)?;
        before_planning.iter().try_for_each(run)?;
        database.write_alone(home, None, play_turn)?;
        after_planning.iter().try_for_each(run)?;

        let read_much = database.write_alone(home, None, |db| {
            let pages_read = || db.all(PAGES_READ, [], |row| row.pair::<String, i64>());
            let before = pages_read()?;
            play_turn(db)?;
            let read = pages_read()?.into_iter().zip(before).map(|((name, after), (_, before))| (name, after - before));
            Ok(read.filter(|(_, pages)| *pages > MAX_PAGES).collect::<Vec<_>>())
        })?;
        assert_eq!(read_much, [], "planned after {before_planning:?}");
    }
    Ok(())
}
