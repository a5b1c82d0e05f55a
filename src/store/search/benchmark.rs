//! Times searches of a large made-up history through the store, and checks their hits against what was written.
//!
//! `HERMES_BENCH_SESSIONS` sets the size. Words are drawn with Zipf's law, half of them Chinese.

use std::time::{Duration, Instant};

use hermes_base::Home;
use hermes_types::{BotId, Caller, Message, Person, Prompt, Reply, Scope, SessionKey};

use crate::{search::*, sessions::UserMessage, store::Store};

const MESSAGES_PER_SESSION: usize = 20;
const WORDS_PER_MESSAGE: usize = 24;
const VOCABULARY: usize = 20_000;
const SESSIONS_PER_COMMIT: usize = 100;
const LIMIT: usize = 3;

/// The word of this rank, from 1. None is part of another, or arises where two meet.
fn word(rank: usize) -> String {
    let han = |offset: usize| char::from_u32(0x4e00 + offset as u32).unwrap();
    match rank % 2 {
        1 => [han(rank / 2 % 500), han(500 + (rank / 2 + rank / 1000) % 500)].iter().collect(),
        _ => format!("word{rank}x"),
    }
}

fn ranks(session: usize, message: usize) -> impl Iterator<Item = usize> {
    let mut random = fastrand::Rng::with_seed((session * MESSAGES_PER_SESSION + message) as u64);
    (0..WORDS_PER_MESSAGE).map(move |_| (VOCABULARY as f64).powf(random.f64()) as usize)
}

/// Four sessions in five are the owners', and a hundred members share the rest.
fn scope(session: usize) -> Scope {
    let member = Person { bot: BotId::of_platform("chat"), id: hermes_adapter::UserId::new(session / 5 % 100) };
    if session.is_multiple_of(5) { Scope::Member(member) } else { Scope::Owners }
}

fn session_key(number: usize) -> SessionKey {
    SessionKey::of_terminal(&hermes_adapter::ChatId::new(number))
}

fn write_session(db: &Db, number: usize) -> Result<()> {
    let prompt = Prompt { system: "Be helpful. ".repeat(200).into(), ..Prompt::default() };
    let caller = Caller { scope: Some(scope(number)), ..Caller::operator(Default::default()) };
    let session = db.start_session(&session_key(number), "chat", &caller, prompt)?;
    db.set_title(&session.id, &number.to_string())?;
    for message in 0..MESSAGES_PER_SESSION {
        let spaced = |rank: usize| if rank % 2 == 1 { word(rank) } else { format!(" {} ", word(rank)) };
        let text: String = ranks(number, message).map(spaced).collect();
        if message % 2 == 0 {
            let asked = UserMessage { kind: MessageKind::User, name: None, words: &text };
            db.append_user_message(&session, &Message::user(text.clone()), asked)?;
        } else {
            db.append_message(&session.id, &Message::Assistant(Reply::text(text)))?;
        }
    }
    Ok(())
}

/// Times one search for the words of these ranks.
async fn search(store: &Store, sessions: usize, within: &Scope, search_terms: &[usize]) -> Duration {
    let query = search_terms.iter().map(|rank| word(*rank)).collect::<Vec<_>>().join(" ");
    let search_scope = SearchScope { scope: Some(within.clone()), kinds: vec![MessageKind::User, MessageKind::Answer] };
    let search =
        Search { search_scope, query: query.clone(), sort: None, only: None, except: Vec::new(), limit: LIMIT };
    let began = Instant::now();
    let hits = store.read(|db| search.run(db)).await.unwrap().hits;
    let took = began.elapsed();

    let holds = |session: &usize| {
        let holds_all = |message| search_terms.iter().all(|rank| ranks(*session, message).any(|drawn| drawn == *rank));
        scope(*session) == *within && (0..MESSAGES_PER_SESSION).any(holds_all)
    };
    assert_eq!(hits.len(), (0..sessions).filter(holds).take(LIMIT).count(), "{query}");
    for hit in hits {
        assert!(holds(&hit.session.label().parse().unwrap()), "{query}");
        assert!(
            search_terms.iter().all(|rank| hit.message.text.contains(&word(*rank))),
            "{query}: {}",
            hit.message.text
        );
        assert!(hit.before.is_some() || hit.after.is_some());
    }
    took
}

fn report(what: &str, mut times: Vec<Duration>) {
    times.sort();
    let (median, slowest) = (times[times.len() / 2], times[times.len() - 1]);
    println!("{what}: median {median:.2?}, slowest {slowest:.2?}, of {}", times.len());
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn searching_a_long_history() {
    let sessions = std::env::var("HERMES_BENCH_SESSIONS").map_or(10_000, |number| number.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&Home::at(folder.path()), None).unwrap();
    let began = Instant::now();
    for first in (0..sessions).step_by(SESSIONS_PER_COMMIT) {
        let mut batch = first..sessions.min(first + SESSIONS_PER_COMMIT);
        store.write(move |db| batch.try_for_each(|number| write_session(db, number))).await.unwrap();
    }
    let (took, size) = (began.elapsed(), store.read(Db::size_in_bytes).await.unwrap() >> 20);
    println!("{sessions} sessions of {MESSAGES_PER_SESSION} messages: {size} MiB, written in {took:.1?}");

    let drawn: Vec<Vec<_>> = (0..100).map(|number| ranks(number * 7 % sessions, 0).take(2).collect()).collect();
    for (what, within, queries) in [
        ("one word", Scope::Owners, drawn.iter().map(|pair| vec![pair[0]]).collect()),
        ("two words", Scope::Owners, drawn.clone()),
        ("the commonest Chinese word", Scope::Owners, vec![vec![1]; 20]),
        ("the commonest English word", Scope::Owners, vec![vec![2]; 20]),
        ("the commonest word, as a member", scope(0), vec![vec![1]; 20]),
    ] {
        let mut times = Vec::new();
        for query in queries {
            times.push(search(&store, sessions, &within, &query).await);
        }
        report(what, times);
    }

    let session = store.read(|db| db.current_session(&session_key(1))).await.unwrap().unwrap().id;
    let mut times = Vec::new();
    for number in 0..200 {
        let text = ranks(sessions + number, 0).map(word).collect::<Vec<_>>().join(" ");
        let (session, began) = (session.clone(), Instant::now());
        store.write(move |db| db.append_message(&session, &Message::Assistant(Reply::text(text)))).await.unwrap();
        times.push(began.elapsed());
    }
    report("storing and indexing a message, with its commit", times);
}
