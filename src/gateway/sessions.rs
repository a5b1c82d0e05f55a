//! Takes each session's work from the inbox, in order, and makes a turn of it.
//!
//! Invariant: an attempt is counted on disk before it is made, and a turn's question enters history only once.

use std::sync::Arc;

use anyhow::Result;
use hermes_adapter::text;
use jiff::SignedDuration;
use tracing::{error, warn};

use super::{
    Gateway,
    draft::{self, Draft},
    inbox, intake,
    lanes::{self, Step},
    listening,
    recall::Recalled,
    slots::LAST_ATTEMPT,
    turn::{Subject, Turn},
};
use crate::{
    agent::{self, Prompt},
    clock,
    cron::{self, Run},
    enclosure::Parcel,
    identity::Role,
    model::{Message, ToolSpec},
    notice::{literal, notice},
    skills,
    store::{Db, Entry, Said, Session, Started, Topic, TraceOutcome, UseOutcome, Work},
    tools::{self, Caller},
};

/// By then providers have dropped their cache, so a fresh prompt costs nothing.
const PROMPT_LIFE: SignedDuration = SignedDuration::from_hours(1);
/// How many things that were said elsewhere in the chat a turn is told.
const MAX_OVERHEARD: usize = 6;

pub async fn serve(gateway: Arc<Gateway>) {
    let (server, shared) = (gateway.server.clone(), gateway.clone());
    let find = move |db: &Db, after| db.lanes_with_work(&server, after);
    let step = move |lane| next_turn(shared.latest(), lane);
    lanes::serve(&gateway.store, Topic::Inbox, find, step, gateway.stopping.cancelled()).await;
}

async fn next_turn(gateway: Arc<Gateway>, lane: String) -> Result<Step> {
    if !gateway.serves(&lane) {
        return Ok(Step::Idle);
    }
    let key = lane.clone();
    let look = move |db: &Db| Ok((db.lane(&key)?, db.abandoned_drafts(Some(&key))?));
    let (entries, abandoned) = gateway.store.read(look).await?;
    if !abandoned.is_empty() {
        return gateway.store.write(move |db| draft::close_abandoned(db, Some(&lane))).await.map(|()| Step::Worked);
    }
    if !intake::is_ready(&entries) {
        return intake::wait(&gateway, lane).await;
    }
    let Some(head) = entries.into_iter().next() else { return Ok(Step::Idle) };
    let slot = tokio::select! {
        biased;
        () = gateway.stopping.cancelled() => return Ok(Step::Idle),
        slot = gateway.slots.take(&head) => slot?,
    };
    // Who may do what can have changed during the wait.
    let gateway = gateway.latest();
    Box::pin(cron::run_script(&gateway, &head)).await?;
    let (shared, recalled) = (gateway.clone(), Recalled::for_entry(&gateway, &head).await);
    if let Some((turn, history)) = gateway.store.write(move |db| begin(&shared, db, &lane, recalled)).await? {
        // Boxed, so that a worker that waits for a slot is small.
        Box::pin(turn.run(history, slot)).await?;
    }
    Ok(Step::Worked)
}

/// Begins or takes up the turn at the head of a lane, with its history. What needs no turn is finished here.
fn begin(gateway: &Arc<Gateway>, db: &Db, lane: &str, recalled: Recalled) -> Result<Option<(Turn, Vec<Message>)>> {
    let entries = db.lane(lane)?;
    let Some(entry) = entries.first().filter(|_| intake::is_ready(&entries)) else { return Ok(None) };
    let subject = match &entry.work {
        Work::Message(said) | Work::Compress(said) => Some(Subject::Chat(said.clone())),
        Work::Job { run } => db.find_run(*run)?.map(|run| Subject::Job(run.into())),
        Work::Reset(said) => {
            db.end_session(lane)?;
            inbox::notify(db, said, notice!(said.language, "new-session"))?;
            None
        }
    };
    let Some(subject) = subject else { return db.finish_entry(entry.id).map(|()| None) };
    let Some(caller) = caller(gateway, db, &subject)? else {
        warn!("{lane}: dropped, because whoever asked is no longer let in");
        if let Subject::Job(run) = &subject {
            cron::fail(gateway, db, run, "its creator is no longer let in")?;
        }
        return db.finish_entry(entry.id).map(|()| None);
    };
    if entry.attempts >= LAST_ATTEMPT {
        return set_aside(gateway, db, entry, &subject).map(|()| None);
    }
    if let Subject::Job(run) = &subject
        && !needs_turn(gateway, db, entry, run, &caller)?
    {
        return Ok(None);
    }
    db.set_attempts(entry.id, entry.attempts + 1)?;

    let (session, started, words) = match &entry.started {
        Some(started) => {
            let session = db.session(&started.session)?;
            if session.role > caller.role {
                warn!("{lane}: stopped, because whoever asked is no longer an owner");
                return super::abandon(db, entry).and_then(|()| lost_rights(gateway, db, &subject)).map(|()| None);
            }
            (session, Some(started.clone()), subject.words().to_owned())
        }
        None if matches!(entry.work, Work::Compress(_)) => {
            (session_for(gateway, db, lane, &subject, &caller)?, None, String::new())
        }
        None => {
            let session = session_for(gateway, db, lane, &subject, &caller)?;
            let words = merge(db, &subject, &entries)?;
            let facts = recalled.news(db, entry, &caller, &session)?;
            let (chosen, task) = match &subject {
                Subject::Job(run) => (run.job.skills.as_slice(), run.task(db)?),
                Subject::Chat(_) => (Default::default(), words.clone()),
            };
            let with_skills = skills::with_called(gateway, &caller, db, &session.id, chosen, &task)?;
            let asked = intake::with_quotations(db, &session, &entries, &with_skills)?;
            let question =
                intake::with_pictures(&entries, question(gateway, db, &session, entry, &subject, &facts, &asked)?);
            let question = db.append_question(&session, &question, subject.asked(&words))?;
            let started = Started { session: session.id.clone(), question };
            db.start_entry(entry.id, &started)?;
            (session, Some(started), words)
        }
    };
    let history = db.history(&session.id)?;
    let address = subject.said().map(|said| db.address(&said.at)).transpose()?;
    let link =
        subject.said().filter(|_| started.is_some()).and_then(|said| Some((gateway.link(&said.at.platform)?, said)));
    let draft = link
        .zip(address.as_ref())
        .map(|((link, said), address)| Draft::new(link, db, entry, said, address))
        .transpose()?
        .flatten();
    let entry = Entry { started, ..entry.clone() };
    let (gateway, (at_work, returning, suspended)) = (gateway.clone(), Default::default());
    Ok(Some((
        Turn { gateway, entry, subject, words, caller, session, address, draft, at_work, returning, suspended },
        history,
    )))
}

/// Rights are those that the sender, or the job's creator, has now.
pub(super) fn caller(gateway: &Gateway, db: &Db, subject: &Subject) -> Result<Option<Caller>> {
    match subject {
        Subject::Chat(said) => {
            Ok(gateway.access.role_in(db, Some(&said.at), &said.sender, &[])?.map(|role| Caller::in_chat(said, role)))
        }
        Subject::Job(run) => run.caller(gateway, db),
    }
}

/// A run is finished here if it may not go on, or has its result without a model.
fn needs_turn(gateway: &Gateway, db: &Db, entry: &Entry, run: &Run, caller: &Caller) -> Result<bool> {
    if let Err(refusal) = run.check_rights(caller) {
        cron::fail(gateway, db, run, &refusal.to_string())?;
        return db.finish_entry(entry.id).map(|()| false);
    }
    if entry.started.is_none() && run.awaits_script() {
        return Ok(false);
    }
    db.start_run(run.id)?;
    let Some(result) = run.ready_result().filter(|_| entry.started.is_none()) else { return Ok(true) };
    cron::deliver(gateway, db, run, caller.role, &Parcel::bare(result))?;
    db.finish_entry(entry.id).map(|()| false)
}

fn lost_rights(gateway: &Gateway, db: &Db, subject: &Subject) -> Result<()> {
    match subject {
        Subject::Chat(said) => inbox::notify(db, said, notice!(said.language, "rights-changed")),
        Subject::Job(run) => cron::fail(gateway, db, run, "its creator's rights changed while it ran"),
    }
}

fn set_aside(gateway: &Gateway, db: &Db, entry: &Entry, subject: &Subject) -> Result<()> {
    error!("{}: set aside after {LAST_ATTEMPT} attempts that were all cut short", entry.lane);
    if let Some(started) = &entry.started {
        db.finish_skill_uses(started, UseOutcome::Failed)?;
        db.withdraw_turn(started)?;
    }
    db.conclude_entry(entry.id, TraceOutcome::SetAside, None)?;
    db.finish_entry(entry.id)?;
    match subject {
        Subject::Chat(said) => {
            let starts = [&said.text].into_iter().chain(&said.merged).map(|text| literal(text::preview(text, 40)));
            let text = starts.collect::<Vec<_>>().join("” “");
            inbox::notify(db, said, notice!(said.language, "set-aside", text = text))
        }
        Subject::Job(run) => cron::fail(gateway, db, run, "it was interrupted three times"),
    }
}

/// The current session if it still fits the caller's rights. Each run of a job has its own.
pub(super) fn session_for(
    gateway: &Gateway,
    db: &Db,
    key: &str,
    subject: &Subject,
    caller: &Caller,
) -> Result<Session> {
    let tools = tools::offered(gateway, caller);
    let platform = subject.said().map_or("cron", |said| &said.at.platform);
    let prompt =
        |personality: Option<&str>| Prompt::build(gateway, caller, subject.audience(), tools.clone(), personality);
    let is_usable = |session: &Session| !caller.is_job() && !has_lost_rights(session, caller.role, &tools);
    let mut current = db.current_session(key)?.filter(is_usable);
    let expired = current.take_if(|session| gateway.reset.is_due(session, platform));
    if let Some(said) = subject.said().filter(|said| expired.is_some() && gateway.reset.notifies && !said.is_bot) {
        inbox::notify(db, said, notice!(said.language, "session-reset", slash = gateway.slash(platform)))?;
    }
    let Some(session) = current else {
        // Nobody has asked for another model to see what is said here.
        let preferences = expired.map(|session| session.preferences).unwrap_or_default();
        let prompt = prompt(preferences.personality.as_deref());
        let session = db.start_session(key, platform, caller.role, caller.scope.as_ref(), prompt)?;
        if session.preferences != preferences {
            db.save_preferences(&session.id, &preferences)?;
        }
        return Ok(Session { preferences, ..session });
    };
    // A member who has become an owner goes on with their conversation.
    if let Some(scope) = caller.scope.as_ref().filter(|_| session.role != caller.role) {
        db.move_session(&session.id, scope)?;
    }
    let is_cached = clock::is_within(PROMPT_LIFE, session.active_at);
    let memory = gateway.memories.of(caller);
    let holds_erased =
        memory.map_or(Ok(false), |memory| db.has_erased_since(&memory.scope, session.prompt.built_at))?;
    let is_same = session.role == caller.role && session.prompt.tools == tools;
    if is_cached && is_same && !holds_erased && session.prompt.has_present_persona(&gateway.config, caller) {
        return Ok(session);
    }
    let prompt = prompt(session.preferences.personality.as_deref());
    let session = Session { role: caller.role, prompt, ..session };
    db.save_prompt(&session)?;
    Ok(session)
}

/// What was read with rights that are gone must not be at hand any more.
pub(super) fn has_lost_rights(session: &Session, role: Role, tools: &[ToolSpec]) -> bool {
    role == Role::Member && (session.role == Role::Owner || tools::any_lost(&session.prompt.tools, tools))
}

/// The subject's words, with the same sender's messages that wait right behind it. Those leave the inbox.
fn merge(db: &Db, subject: &Subject, lane: &[Entry]) -> Result<String> {
    let words: Vec<_> = intake::next_messages(lane).map(Said::words).collect();
    lane.iter().take(words.len()).skip(1).try_for_each(|entry| db.merge_entry(entry.id, lane[0].id))?;
    Ok(if words.is_empty() { subject.words().to_owned() } else { words.join("\n\n") })
}

fn question(
    gateway: &Gateway,
    db: &Db,
    session: &Session,
    entry: &Entry,
    subject: &Subject,
    facts: &[String],
    words: &str,
) -> Result<String> {
    Ok(match subject {
        Subject::Chat(Said { at, name, sender, .. }) => {
            let time = entry.received_at.to_zoned_datetime(db.profile(sender)?.zone(&gateway.config));
            let limit = if listening::is_on(gateway, at) { listening::MAX_KEPT } else { MAX_OVERHEARD };
            agent::question(&time, name.as_deref(), facts, &db.take_overheard(session, at, limit)?, words)
        }
        Subject::Job(run) => agent::question(&clock::now_in(&run.job.zone()), None, facts, &[], words),
    })
}
