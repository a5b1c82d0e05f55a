//! Tells an owner that a stranger asks to be let in, with buttons to allow or refuse that.
//!
//! Invariant: each request is told once, as soon as an owner can be reached, and a day has only so many such notices.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;
use hermes_access::{KnownPerson, pairing};
use hermes_adapter::{Button, ChatKind, text};
use hermes_base::{clock, literal, notice};
use hermes_store::{Applicant, Db, Store, Topic};
use hermes_types::{OutgoingMessage, Person};
use jiff::SignedDuration;
use parking_lot::Mutex;

use crate::{
    agent_settings::{AgentSettings, CurrentSettings},
    bot::bots::Bots,
    owner_chat,
    queue::retry_for_ever,
};

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// Requests that were allowed do not count, so a whole team can join in one day.
const MAX_IN_A_DAY: usize = 10;

/// The codes of the pending requests whose names have been asked for.
type LookedUp = Arc<Mutex<HashSet<String>>>;

pub(crate) async fn serve(store: Store, bots: Arc<Bots>, agent: CurrentSettings) {
    let looked_up = LookedUp::default();
    loop {
        retry_for_ever("telling an owner of a request", || announce_next(&store, &bots, &agent, &looked_up)).await;
    }
}

async fn announce_next(store: &Store, bots: &Bots, settings: &CurrentSettings, looked_up: &LookedUp) -> Result<()> {
    let (shared, codes) = (settings.clone(), looked_up.clone());
    let next = store.until(Topic::Pairing, move |db| next(&shared.latest(), db, &codes)).await?;
    let Applicant { person, mut name, code, .. } = next;
    if let (None, Some(bot)) = (&name, bots.one_of_each_platform().find(|bot| bot.id == person.bot)) {
        name = bot.adapter.look_up_name(&person.id).await;
    }
    looked_up.lock().insert(code);
    let agent = settings.latest();
    store.write(move |db| announce(&agent, db, &person, name)).await
}

/// While no owner can be told, a request still gets its name, for the lists of requests.
fn next(agent: &AgentSettings, db: &Db, looked_up: &LookedUp) -> Result<Option<Applicant>> {
    let mut untold = pairing::pending(db)?;
    untold.retain(|applicant| applicant.announced_at.is_none());
    let mut looked_up = looked_up.lock();
    looked_up.retain(|code| untold.iter().any(|applicant| applicant.code == *code));
    match untold.first() {
        Some(first) if owner_chat::find_for_approval(agent, db, &first.person.bot)?.is_some() => {
            Ok(Some(first.clone()))
        }
        _ => Ok(untold.into_iter().find(|applicant| applicant.name.is_none() && !looked_up.contains(&applicant.code))),
    }
}

fn announce(agent: &AgentSettings, db: &Db, person: &Person, name: Option<String>) -> Result<()> {
    // They may have been put on an allowlist since they asked.
    if agent.access.role(db, person, &[])?.is_some() {
        return db.delete_applicant(person);
    }
    let Some(applicant) = pairing::find(db, person)?.filter(|applicant| !applicant.is_refused) else { return Ok(()) };
    let Some((chat, language)) = owner_chat::find_for_approval(agent, db, &person.bot)? else {
        return db.save_applicant(&Applicant { name, ..applicant });
    };
    let is_recent = |other: &Applicant| other.announced_at.is_some_and(|time| clock::is_within(DAY, time));
    let told_today = pairing::all(db)?.into_iter().filter(is_recent).count();
    let slash = agent.slash(&chat.bot);
    if told_today < MAX_IN_A_DAY {
        let who = literal(KnownPerson::unknown(person.clone(), name.clone()).label());
        let asked_in = applicant.chat.as_ref().map(|chat| db.known_chat(chat)).transpose()?.flatten();
        let request = match asked_in.filter(|chat| chat.kind == ChatKind::Group).and_then(|group| group.name) {
            Some(group) => notice!(language, "request-in-group", who = who, group = literal(text::preview(&group, 40))),
            None => notice!(language, "request", who = who),
        };
        let how = notice!(language, "request-how", slash = slash, code = applicant.code.as_str());
        let button = |name: &str| Button {
            label: notice!(language, &format!("button-{name}")),
            command: format!("/{name} {}", applicant.code),
        };
        let outgoing = OutgoingMessage::new(chat, format!("{request}\n\n{how}"), language);
        db.enqueue_outgoing(OutgoingMessage { buttons: vec![button("allow"), button("refuse")], ..outgoing })?;
    } else if db.is_first_time_within(&chat.bot, "requests-many", DAY)? {
        db.enqueue_outgoing(OutgoingMessage::new(chat, notice!(language, "requests-many", slash = slash), language))?;
    }
    db.save_applicant(&Applicant { name, announced_at: Some(clock::now()), ..applicant })
}
