//! How long the dashboard's screens take with a large store, and what it costs while nobody looks.

use std::time::Instant;

use hermes_telegram_fake::Telegram;
use hermes_test_world::World;

use super::{
    idle::{print_idle_cost, store_jobs},
    megabytes,
};

const REQUESTS: usize = 21;

/// A million messages in 50,000 sessions, of which four in five are the owners', and one more session with 10,000.
/// Traces are as many as are kept. 1,000 people use it on each of 400 days, and each job has run weekly, 20 times.
const FILL: &str = r#"
    CREATE TEMP TABLE n AS WITH RECURSIVE n (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n WHERE n < 1010000) SELECT n FROM n;
    CREATE TEMP TABLE now AS SELECT unixepoch() * 1000 AS now;
    INSERT INTO sessions (id, session_key, source, is_current, role, scope, started_at, active_at, context_up_to, preferences, prompt)
        SELECT 's' || n, 'telegram:dm:' || n, 'telegram', 1, role, iif(n % 5, scope, 'member-x'), now - n * 600000, now - n * 600000,
               0, preferences, prompt
        FROM n, now, (SELECT * FROM sessions LIMIT 1) WHERE n <= 50001;
    CREATE TEMP TABLE said AS
        SELECT n, 's' || min((n - 1) / 20 + 1, 50001) AS session,
               'Please look at report' || (n * 7919 % 20000) || ' again, and say what the **quarter** shows for team' || (n % 97)
               || ', with the totals by region and what has changed since the last one.' AS words FROM n;
    INSERT INTO messages (id, session, kind, at, words, message)
        SELECT n + 100, session, iif(n % 2, '"question"', '"answer"'), now, iif(n % 2, words, NULL),
               json_object('role', iif(n % 2, 'user', 'assistant'), 'text', words) FROM said, now;
    INSERT INTO message_index (rowid, words, tags)
        SELECT n + 100, words, char(0xe002) || iif(((n - 1) / 20 + 1) % 5, 'owners ', 'memberx ') || char(0xe001)
                               || iif(n % 2, 'Question', 'Answer') FROM said;
    INSERT INTO people (bot, id, name, aliases) SELECT 'telegram', n, 'Person ' || n, '[]' FROM n WHERE n <= 1000;
    INSERT INTO chats (bot, chat, thread, kind, person, active_at) SELECT 'telegram', n, '', '"direct"', n, n FROM n WHERE n <= 1000;
    INSERT INTO traces (id, received_at, sender, name, chat, session, user_message_id, outcome, started_at, ended_at)
        SELECT n + 100, now - n * 4000, 'telegram:' || (n % 1000), 'Person ' || (n % 1000), 'telegram:' || (n % 1000),
               's' || ((n * 50 - 2) / 20 + 1), n * 50 + 99, iif(n % 1000, '"answered"', '"failed"'), now, now
        FROM n, now WHERE n <= 19900;
    INSERT INTO deliveries (outbox_id, trace, target, enqueued_at, ended_at)
        SELECT id + 1000, id, chat, received_at, received_at FROM traces WHERE id > 100;
    INSERT INTO runs (job, due_at, started_at, finished_at, outcome)
        SELECT id, now - n * 604800000, now, now, '"reported"' FROM n, jobs, now WHERE n <= 20;
    INSERT INTO tool_calls (turn, call, session, tool, subject, asked_by, started_at, outcome)
        SELECT n, 'call', 's' || (n / 4), 'terminal', 'ls', '{"platform":"telegram","id":"1"}', now, '"done"'
        FROM n, now WHERE n <= 200000;
    INSERT INTO usage
        SELECT date('now', -(n / 1000) || ' days'), 'telegram:' || (n % 1000), 'telegram:' || (n % 1000), '', 'model' || (n % 3),
               'answer', 2, 9000, 4000, 300, 0.01, 0, 0.0 FROM n WHERE n < 400000;
    INSERT INTO usage
        SELECT date('now', -(n * 7 - jobs.rowid % 7 - 1) || ' days'), 'cli:local', '', id, 'model0', 'answer', 1, 900, 0, 30,
               0.001, 0, 0.0 FROM n, jobs WHERE n <= 20;
"#;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn dashboard_screens_with_a_million_messages_and_ten_thousand_jobs() {
    let mut world = World::on(Telegram::default()).await;
    world.cli(&["chat", "-q", "Q1"]).await;
    store_jobs(&world, 10_000, "every monday at 9am").await;
    world.database().execute_batch(FILL).unwrap();
    world.start_with_dashboard().await;
    let operator = world.signed_in_operator().await;
    let own_chat = operator.say("Q2").await;
    world.model.asked("Q2").await;

    for (path, expected) in [
        ("/", "got no answer"),
        (own_chat.as_str(), "Q2"),
        ("/chat", "Q2"),
        ("/chat/s50001", "Earlier messages"),
        ("/chat/sessions", "20 messages"),
        ("/chat/sessions?q=quarter", "quarter"),
        ("/chat/sessions?q=report777", "report777"),
        ("/messages", "Person 1"),
        ("/messages?page=700", "Person"),
        ("/messages?show=problems", "failed"),
        ("/messages?q=Person+999", "Person 999"),
        ("/messages?q=absent", "Nothing matches"),
        ("/messages/5000", "What happened"),
        ("/people", "Person"),
        ("/jobs", "Next:"),
        ("/jobs?page=400", "Next:"),
        ("/jobs?q=q9999", "Next:"),
        ("/jobs/77", "Runs"),
        ("/jobs/new", "Person"),
        ("/memory", "Notes"),
        ("/skills", "translate"),
        ("/usage", "model2"),
        ("/usage?by=person", "Person"),
        ("/usage?by=job", "copy"),
        ("/settings", "Persona"),
        ("/settings/audit", "dashboard"),
    ] {
        let mut times = Vec::new();
        for _ in 0..REQUESTS {
            let began = Instant::now();
            let html = operator.screen(path).await;
            times.push(began.elapsed());
            assert!(html.contains(expected), "{path}: {html}");
        }
        let first = times[0];
        times.sort();
        println!("{path}: median {:.1?}, first {first:.1?}, slowest {:.1?}", times[REQUESTS / 2], times[REQUESTS - 1]);
    }
    println!("afterwards: {:.1} MB", megabytes(&world, "VmRSS"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn dashboard_idle_memory_while_off_on_and_after_a_visit() {
    let mut world = World::on(Telegram::default()).await;
    world.env.remove("HERMES_HEARTBEAT_SECONDS");
    world.start().await;
    print_idle_cost(&world, "off").await;
    world.stop().await;
    world.start_with_dashboard().await;
    print_idle_cost(&world, "on").await;
    let operator = world.signed_in_operator().await;
    for path in ["/", "/chat", "/messages", "/people", "/jobs", "/memory", "/skills", "/usage", "/settings"] {
        operator.screen(path).await;
    }
    print_idle_cost(&world, "after each screen").await;
}
