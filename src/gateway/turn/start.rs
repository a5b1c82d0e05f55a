//! Starts the turn at the head of a queue, or takes it up again after a restart.
//!
//! Invariant: an attempt is counted before it is made, and a turn's user message enters history only once.
//!
//! A turn starts in two transactions. `open` counts the attempt and finds the session, and `begin` stores the user
//! message. Files are read between them, off the store's thread. The first is not synced to disk, because the count
//! has to survive only a crash of the process, not a power cut.

use std::sync::Arc;

use anyhow::Result;
use hermes_adapter::text;
use hermes_base::{explain, literal, notice};
use hermes_skills::MessageWithSkills;
use hermes_store::{Db, InboxEntry, KnownChat, Session, TraceOutcome, TurnStart, UseOutcome, Work};
use hermes_types::{Caller, ChatRef, Message, OutgoingMessage, Prompt, ReplyWithAttachments, Run, SessionKey};
use tokio::task::spawn_blocking;
use tracing::{Span, error, warn};

use crate::{
    agent_settings::AgentSettings,
    commands::run::Commands,
    inbox::{
        enqueue::{notify, notify_of_failure},
        prefetch,
    },
    jobs::results,
    outbox::draft::Draft,
    runtime::Runtime,
    session::{current::session_for, prompt},
    turn::{facts::RecalledFacts, slots::LAST_ATTEMPT, span, state::Turn, subject::Subject, user_message},
};

/// A turn whose attempt has been counted.
struct Opened {
    entry: InboxEntry,
    subject: Subject,
    caller: Caller,
    session: Session,
    chat: Option<KnownChat>,
    /// What is asked, with the messages that are merged into it. `None` for a resumed turn and for a compaction.
    task: Option<String>,
}

/// What was read for a turn between its two transactions.
#[derive(Clone, Default)]
struct Prepared {
    /// `None` if the session's stored prompt is still right.
    prompt: Option<Prompt>,
    message: MessageWithSkills,
    facts: RecalledFacts,
}

/// Gives the turn with its history. Work that needs no turn is finished here.
pub(crate) async fn start(
    runtime: &Arc<Runtime>,
    agent: &Arc<AgentSettings>,
    session_key: SessionKey,
) -> Result<Option<(Arc<Turn>, Vec<Message>)>> {
    let store = &runtime.store;
    let commands = Commands::new(runtime);
    let shared = agent.clone();
    let open = move |db: &Db| open_or_count_failure(&commands, &shared, db, &session_key);
    let Some(opened) = store.write_without_sync(open).await?? else { return Ok(None) };
    let opened = Arc::new(opened);
    let facts = RecalledFacts::find(store, agent, &opened.entry, &opened.subject, &opened.caller).await;
    let shared = (runtime.clone(), agent.clone(), opened);
    let (runtime, agent, opened) = shared.clone();
    let prepared = Prepared { facts, ..spawn_blocking(move || read_files(&runtime, &agent, &opened)).await?? };
    let (runtime, agent, opened) = shared;
    store.write_with_retry(move |db| begin(runtime, agent, db, &opened, prepared)).await
}

/// The inner error is the entry's own, such as a session that cannot be decoded. It is committed as an attempt.
fn open_or_count_failure(
    commands: &Commands,
    agent: &Arc<AgentSettings>,
    db: &Db,
    session_key: &SessionKey,
) -> Result<Result<Option<Opened>>> {
    let entries = db.queued_entries(session_key)?;
    // The queue may have changed during the wait for a slot.
    if !prefetch::is_ready(&entries) || db.has_effects_under_way(session_key)? {
        return Ok(Ok(None));
    }
    let Some(entry) = entries.first() else { return Ok(Ok(None)) };
    span::record_entry(&Span::current(), entry);
    let outcome = db.savepoint(|| open(commands, agent, db, entry, &entries))?;
    let Err(cause) = &outcome else { return Ok(outcome) };
    if entry.attempts < LAST_ATTEMPT {
        db.set_attempts(entry.id, entry.attempts + 1)?;
        return Ok(outcome);
    }
    error!("given up: {cause:#}");
    db.set_entry_outcome(entry.id, TraceOutcome::Failed, Some(&format!("{cause:#}")))?;
    db.finish_entry(entry.id)?;
    if let Some(incoming) = entry.incoming() {
        notify_of_failure(db, incoming, notice!(incoming.language, "message-failed"))?;
    }
    Ok(Ok(None))
}

/// Counts the attempt at the first of a queue's `entries`, and finds its session. Nothing if it needs no turn.
fn open(
    commands: &Commands,
    agent: &Arc<AgentSettings>,
    db: &Db,
    entry: &InboxEntry,
    entries: &[InboxEntry],
) -> Result<Option<Opened>> {
    let session_key = &entry.session_key;
    let subject = match &entry.work {
        Work::Message(incoming) | Work::Compress(incoming) | Work::FollowUp { incoming, .. } => {
            Some(Subject::Chat(incoming.clone()))
        }
        Work::Job { run } => db.find_run(*run)?.map(|run| Subject::Job(run.into())),
        Work::Reset(incoming) => {
            db.end_session(session_key)?;
            notify(db, incoming, notice!(incoming.language, "new-session"))?;
            None
        }
        Work::Command(incoming) => {
            commands.run_queued(agent, db, session_key, incoming)?;
            None
        }
        Work::Effects(_) => return Ok(None),
        Work::Undecodable { chat, cause } => {
            drop_undecodable(agent, db, entry, chat.as_ref(), cause)?;
            return Ok(None);
        }
    };
    let Some(subject) = subject else {
        db.finish_entry(entry.id)?;
        return Ok(None);
    };
    if let Subject::Job(run) = &subject {
        span::record("job", &run.job.id);
    }
    let Some(caller) = subject.caller(agent, db)? else {
        warn!("dropped, because whoever asked is no longer let in");
        if let Subject::Job(run) = &subject {
            results::fail(agent, db, run, "its creator is no longer let in")?;
        }
        db.finish_entry(entry.id)?;
        return Ok(None);
    };
    if entry.attempts >= LAST_ATTEMPT {
        fail_after_last_attempt(agent, db, entry, &subject)?;
        return Ok(None);
    }
    if let Subject::Job(run) = &subject
        && !open_run(agent, db, entry, run, &caller)?
    {
        return Ok(None);
    }
    db.set_attempts(entry.id, entry.attempts + 1)?;

    let session = match &entry.started {
        Some(started) => db.session(&started.session)?,
        None => session_for(agent, db, session_key, &subject, &caller)?,
    };
    span::record("session", &session.id);
    if session.role > caller.role {
        warn!("stopped, because whoever asked is no longer an owner");
        db.cancel_entry(entry)?;
        match &subject {
            Subject::Chat(incoming) => notify_of_failure(db, incoming, notice!(incoming.language, "rights-changed"))?,
            Subject::Job(run) => results::fail(agent, db, run, "its creator's rights changed while it ran")?,
        }
        return Ok(None);
    }
    let needs_user_message = entry.started.is_none() && !matches!(entry.work, Work::Compress(_));
    let task = if needs_user_message { Some(user_message::task(db, &subject, &caller, entries)?) } else { None };
    let chat = caller.chat.as_ref().map(|chat| db.known_chat(&chat.chat_ref)).transpose()?.flatten();
    Ok(Some(Opened { entry: entry.clone(), subject, caller, session, chat, task }))
}

/// Reads the persona, the notes and the skills. A turn that is taken up again keeps its prompt. It blocks.
fn read_files(runtime: &Runtime, agent: &AgentSettings, opened: &Opened) -> Result<Prepared> {
    let Opened { entry, subject, caller, session, chat, task } = opened;
    let mut prepared = Prepared::default();
    let is_outdated = || prompt::is_outdated(agent, caller, subject.audience(), chat.as_ref(), &session.prompt);
    if session.prompt.system.is_empty() || (entry.started.is_none() && is_outdated()) {
        let personality = session.preferences.personality.as_deref();
        prepared.prompt = Some(prompt::build(
            agent,
            caller,
            subject.audience(),
            chat.as_ref(),
            session.prompt.tools.clone(),
            personality,
        ));
    }
    if let Some(task) = task {
        let chosen = match subject {
            Subject::Job(run) => run.job.skills.as_slice(),
            Subject::Chat(_) => &[],
        };
        let AgentSettings { skills, grants, .. } = agent;
        prepared.message =
            hermes_skills::prepend_skills(skills, grants, &runtime.store, caller, &session.id, chosen, task)?;
    }
    Ok(prepared)
}

/// Stores the user message. Nothing if the entry has ended since it was opened, or must be opened again.
fn begin(
    runtime: Arc<Runtime>,
    agent: Arc<AgentSettings>,
    db: &Db,
    opened: &Opened,
    prepared: Prepared,
) -> Result<Option<(Arc<Turn>, Vec<Message>)>> {
    let entries = db.queued_entries(&opened.entry.session_key)?;
    let Some(entry) = entries.first().filter(|entry| entry.id == opened.entry.id) else { return Ok(None) };
    let session =
        if is_unchanged(&agent, db, opened, &entries)? { db.session_if_kept(&opened.session.id)? } else { None };
    let Some(mut session) = session else {
        // The change is not the message's fault, so this attempt does not count.
        db.set_attempts(entry.id, opened.entry.attempts)?;
        return Ok(None);
    };
    let subject = opened.subject.clone();
    let mut caller = opened.caller.clone();
    if let Some(prompt) = prepared.prompt {
        session.prompt = prompt;
        db.save_prompt(&session)?;
    }
    let is_resumed = entry.started.is_some();
    let mut started = entry.started.clone();
    let mut words = String::new();
    if opened.task.is_some() {
        words = user_message::merge(db, &subject, &entries)?;
        let facts = prepared.facts.new_to_session(db, entry.id, &session)?;
        prepared.message.count_uses(db, &session.id)?;
        let message = user_message::compose(&agent, db, &session, &entries, &subject, &facts, &prepared.message.text)?;
        let user_message_id = db.append_user_message(&session, &message, subject.user_message(&words))?;
        db.start_entry(entry.id, started.insert(TurnStart { session: session.id.clone(), user_message_id }))?;
    } else if started.is_some() {
        words = subject.words().to_owned();
    }
    caller.providers = agent.models.providers_for(caller.origin.as_ref(), &session.preferences);
    if let Some(incoming) = subject.incoming() {
        db.record_private_work(&incoming.chat, &caller.providers)?;
    }
    let history = db.history(&session.id)?;
    // Restarts while a turn waits for a person do not count as attempts.
    if is_resumed && db.waits_for_answer(entry.id)? {
        db.set_attempts(entry.id, 0)?;
    }
    let mut address = None;
    let mut draft = None;
    let mut conversation = None;
    let mut bot = None;
    let mut live = None;
    if let Some(incoming) = subject.incoming() {
        let address = address.insert(db.address(&incoming.chat)?);
        bot = runtime.bots.for_answer(db, &incoming.chat)?;
        if started.is_some()
            && let Some(bot) = &bot
            && let Some(streaming) = agent.bot(&bot.id).and_then(|settings| settings.streaming)
        {
            draft = Some(Box::new(Draft::new(bot, streaming, db, entry, incoming, address)?));
        }
        if incoming.chat.bot.is_terminal() {
            let events = runtime.conversations.get(&incoming.chat.place.chat);
            conversation = Some(if entry.session_key.is_background() { events.for_task(entry.id) } else { events });
        }
        live = incoming.submission.as_ref().map(|id| runtime.live_turns.get(id));
    }
    let turn = Turn {
        runtime,
        agent,
        entry: InboxEntry { started, ..opened.entry.clone() },
        subject,
        words,
        caller,
        session,
        chat: opened.chat.clone(),
        bot,
        address,
        draft,
        conversation,
        live,
        slot: Default::default(),
        retaking_slot: Default::default(),
        suspended: Default::default(),
        stopped: Default::default(),
        stopped_outputs: Default::default(),
        has_withdrawn_approval: Default::default(),
        may_have_steps: is_resumed.into(),
    };
    Ok(Some((Arc::new(turn), history)))
}

/// Messages may have come or been edited while the files were read, and rights may have gone.
fn is_unchanged(agent: &AgentSettings, db: &Db, opened: &Opened, entries: &[InboxEntry]) -> Result<bool> {
    let Opened { subject, caller, task, .. } = opened;
    let role = subject.caller(agent, db)?.map(|caller| caller.role);
    if role != Some(caller.role) {
        return Ok(false);
    }
    if task.is_none() || subject.incoming().is_none() {
        return Ok(true);
    }
    Ok(prefetch::is_ready(entries) && *task == Some(user_message::task(db, subject, caller, entries)?))
}

/// Says whether the run needs a turn now. It is finished here if it may not go on, or has its result without a model.
fn open_run(agent: &AgentSettings, db: &Db, entry: &InboxEntry, run: &Run, caller: &Caller) -> Result<bool> {
    if let Err(cause) = agent.run_policy().check(db, run, caller) {
        results::fail(agent, db, run, &explain(&cause, caller.language))?;
        db.finish_entry(entry.id)?;
        return Ok(false);
    }
    if entry.started.is_none() && run.awaits_script() {
        return Ok(false);
    }
    db.start_run(run.id)?;
    if entry.started.is_none()
        && let Some(result) = run.ready_result()
    {
        results::deliver(agent, db, run, caller.role, &ReplyWithAttachments::text_only(result))?;
        db.finish_entry(entry.id)?;
        return Ok(false);
    }
    Ok(true)
}

fn drop_undecodable(
    agent: &AgentSettings,
    db: &Db,
    entry: &InboxEntry,
    chat: Option<&ChatRef>,
    cause: &str,
) -> Result<()> {
    let cause = format!("its row in the inbox cannot be decoded: {cause}");
    error!("given up: {cause}");
    db.set_entry_outcome(entry.id, TraceOutcome::Failed, Some(&cause))?;
    db.cancel_entry(entry)?;
    let Some(chat) = chat.filter(|chat| !chat.bot.takes_submissions()) else { return Ok(()) };
    let language = agent.language(None);
    db.enqueue_outgoing(OutgoingMessage::new(chat.clone(), notice!(language, "message-failed"), language)).map(drop)
}

fn fail_after_last_attempt(agent: &AgentSettings, db: &Db, entry: &InboxEntry, subject: &Subject) -> Result<()> {
    error!("the turn has failed, after {LAST_ATTEMPT} attempts that were all cut short");
    if let Some(started) = &entry.started {
        db.finish_skill_uses(started, UseOutcome::Failed)?;
        db.withdraw_turn(started)?;
    }
    db.set_entry_outcome(entry.id, TraceOutcome::TooManyAttempts, None)?;
    db.finish_entry(entry.id)?;
    match subject {
        Subject::Chat(incoming) => {
            let texts = [&incoming.text].into_iter().chain(&incoming.merged);
            let previews: Vec<_> = texts.map(|text| literal(text::preview(text, 40))).collect();
            notify_of_failure(
                db,
                incoming,
                notice!(incoming.language, "too-many-attempts", text = previews.join("” “")),
            )
        }
        Subject::Job(run) => results::fail(agent, db, run, "it was interrupted three times"),
    }
}
