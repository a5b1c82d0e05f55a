//! Ends a turn. One transaction puts the answer into history and its messages into the outbox, and ends the entry.

use std::sync::Arc;

use anyhow::Result;
use hermes_adapter::{ChatKind, text};
use hermes_agent::TurnOutcome;
use hermes_base::{clock, notice, secrets};
use hermes_model::Failure;
use hermes_store::{CallOutcome, ChatContext, Db, TraceOutcome, UseOutcome, Work, Workload};
use hermes_tools::attach::written;
use hermes_types::{IncomingMessage, Message, OutgoingMessage, Reply, ReplyWithAttachments, Role};
use jiff::SignedDuration;
use tracing::{Instrument, info, warn};

use crate::{
    conversation::events::TurnEvent,
    inbox::enqueue::{notify_of_failure, unanswered_report},
    jobs::results,
    learning::review::Review,
    owner_alerts::{self, failure_notice},
    session::{speakers, title},
    submit,
    turn::{interim, state::Turn, subject::Subject},
};

/// How much of each side of a turn the other session of a shared thread is told.
const MAX_CHAT_CONTEXT_CHARS: usize = 2000;
/// After a turn this long, whoever asked has turned to something else, and is notified of the answer.
const LONG_TURN: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Default)]
struct Answer {
    /// What is left to send.
    unsent: ReplyWithAttachments,
    /// The text of that, after what the turn has sent already.
    whole_text: String,
}

pub(crate) async fn finish(turn: &Arc<Turn>, outcome: TurnOutcome) -> Result<()> {
    let answer = match &outcome {
        TurnOutcome::Answer(reply) => Box::pin(prepare_answer(turn, reply)).await?,
        _ => Answer::default(),
    };
    let make_title = title::after(turn, &answer.whole_text).map(Box::pin);
    let shared = turn.clone();
    let store = move |db: &Db| {
        if !db.is_in_inbox(shared.entry.id)? {
            return Ok(None);
        }
        let review = finish_skill_uses(&shared, db, &outcome)?;
        store_outcome(&shared, db, outcome, &answer)?;
        Ok(review)
    };
    if let Some(review) = turn.runtime.store.write_with_retry(store).await? {
        tokio::spawn(review.run().in_current_span());
    }
    if let Some(make_title) = make_title {
        tokio::spawn(make_title.in_current_span());
    }
    Ok(())
}

async fn prepare_answer(turn: &Arc<Turn>, reply: &Reply) -> Result<Answer> {
    // A message in a direct chat always gets an answer, even one that reads like a marker for silence.
    let may_stay_silent = is_follow_up(turn)
        || !turn.caller.options.deliver_to.is_empty()
        || turn.subject.incoming().is_none_or(|incoming| incoming.chat_kind == ChatKind::Group);
    let declines_report = turn.caller.options.is_report && results::asks_for_silence(&reply.text);
    if declines_report || (may_stay_silent && results::is_silence_marker(&reply.text)) {
        return Ok(Answer::default());
    }
    let turn_text = interim::with_answer(turn, &reply.text).await?;
    let mut text = secrets::redact(&turn_text.unsent).into_owned();
    if reply.cut_off {
        text.extend(["\n\n", &notice!(turn.caller.language, "cut-off")]);
    }
    if reply.has_call_in_text {
        text.extend(["\n\n", &notice!(turn.caller.language, "failed-call-in-text")]);
    }
    let unsent = match turn.subject.incoming() {
        Some(incoming) if incoming.chat.bot.is_front_end() => ReplyWithAttachments::text_only(text),
        _ => {
            let folder = turn.agent.shells.files(&turn.caller);
            let written = written::markers(turn.start_of_steps(), &folder, &turn.runtime.store).await?;
            turn.agent.toolbox.attach_files(&(written + &text), &turn.caller, Some(&turn.session.id)).await?
        }
    };
    let whole_text = format!("{}\n\n{}", turn_text.sent.join("\n\n"), unsent.text);
    Ok(Answer { whole_text: secrets::redact(whole_text.trim()).into_owned(), unsent })
}

fn is_follow_up(turn: &Turn) -> bool {
    matches!(turn.entry.work, Work::FollowUp { .. })
}

/// Records for the skills that the turn used how it went. Gives the review that the turn calls for.
fn finish_skill_uses(turn: &Turn, db: &Db, outcome: &TurnOutcome) -> Result<Option<Review>> {
    let Some(started) = &turn.entry.started else { return Ok(None) };
    if !matches!(outcome, TurnOutcome::Answer(_)) {
        db.finish_skill_uses(started, UseOutcome::Failed)?;
        return Ok(None);
    }
    let workload = if turn.start_of_steps().is_some() { db.workload(turn.entry.id)? } else { Workload::default() };
    db.finish_skill_uses(started, if workload.has_failures { UseOutcome::HadErrors } else { UseOutcome::Succeeded })?;
    Review::after(turn, started, &workload, db)
}

fn store_outcome(turn: &Turn, db: &Db, outcome: TurnOutcome, answer: &Answer) -> Result<()> {
    let Turn { agent, entry, caller, .. } = turn;
    db.finish_entry(entry.id)?;
    let traced = match &outcome {
        TurnOutcome::Answer(_) if answer.unsent.is_empty() && answer.whole_text.is_empty() => TraceOutcome::Silent,
        TurnOutcome::Answer(_) => TraceOutcome::Answered,
        TurnOutcome::Failed(error) if matches!(error.kind, Failure::OverBudget(_)) => TraceOutcome::OverBudget,
        _ => TraceOutcome::Failed,
    };
    let took = clock::now().duration_since(entry.received_at).unsigned_abs();
    let metrics = turn.agent.metrics.clone();
    db.after_commit(move || metrics.count_turn(traced, took));
    let cause = outcome.to_string();
    db.set_entry_outcome(
        entry.id,
        traced,
        if matches!(outcome, TurnOutcome::Answer(_)) { None } else { Some(&cause) },
    )?;
    // Sending such a turn's messages again would fail again, whatever is asked next.
    let mut would_fail_again = false;
    let notice_id = match outcome {
        TurnOutcome::Answer(reply) => return store_answer(turn, db, reply, answer),
        TurnOutcome::Empty => "failed-empty",
        TurnOutcome::CallInText => "failed-call-in-text",
        TurnOutcome::TooManySteps => "failed-endless",
        TurnOutcome::TimedOut => {
            db.finish_calls(entry.id, None, CallOutcome::Unknown)?;
            "failed-overdue"
        }
        TurnOutcome::NeedsCompaction => failure_notice(Failure::TooLong),
        TurnOutcome::Failed(error) => {
            would_fail_again = error.is_unexplained || matches!(error.kind, Failure::TooLong | Failure::Filtered);
            owner_alerts::report_failed_turn(agent, db, caller, turn.model().name(), &error)?
        }
    };
    if let Some(conversation) = turn.conversation.clone() {
        // Effects run before the outbox is woken, so this event comes ahead of the notice.
        db.after_commit(move || _ = conversation.push(TurnEvent::NoAnswer));
    }
    warn!("no answer: {cause}");
    match &entry.started {
        Some(started) if would_fail_again => db.withdraw_turn(started)?,
        _ => turn.append(db, &Message::Assistant(Reply::text("(No answer: an error occurred.)")))?,
    }
    let sentence = notice!(caller.language, notice_id, slash = agent.slash(&caller.person.bot));
    match &turn.subject {
        Subject::Chat(incoming) if incoming.submission.is_some() => notify_of_failure(db, incoming, sentence),
        Subject::Chat(incoming) => {
            let text = match incoming {
                _ if incoming.options.is_report => unanswered_report(incoming),
                // A bot gets no notice, since it might answer back.
                _ if incoming.is_bot => String::new(),
                _ => sentence,
            };
            enqueue_reply(turn, db, incoming, &ReplyWithAttachments::text_only(&text))
        }
        Subject::Job(run) => results::fail(agent, db, run, &sentence),
    }
}

fn store_answer(turn: &Turn, db: &Db, mut reply: Reply, answer: &Answer) -> Result<()> {
    reply.text = secrets::redact(&reply.text).into_owned();
    db.append_message(&turn.session.id, &Message::Assistant(reply))?;
    let incoming = match &turn.subject {
        Subject::Chat(incoming) => incoming,
        Subject::Job(run) => return results::deliver(&turn.agent, db, run, turn.caller.role, &answer.unsent),
    };
    let took = clock::now().duration_since(turn.entry.received_at).unsigned_abs();
    info!("{}: answered {} in {} after {took:.1?}", incoming.chat.bot, incoming.sender.id, incoming.chat.place);
    if incoming.submission.is_some() {
        return submit::finish::deliver(db, incoming, &turn.caller, &answer.unsent.text);
    }
    let is_shared = turn.agent.bot(&incoming.chat.bot).is_some_and(|bot| bot.rules.is_shared(incoming));
    if is_shared || turn.entry.session_key.is_background() {
        let [asked, answered] = [&turn.words, &answer.whole_text].map(|text| text::clip(text, MAX_CHAT_CONTEXT_CHARS));
        let speaker = speakers::label(db, &incoming.sender)?.unwrap_or_else(|| "Someone".into());
        let context = ChatContext {
            source: turn.session.session_key.to_string(),
            role: turn.caller.role,
            text: format!("{}: {asked}\nYou: {answered}", text::preview(&speaker, 60)),
            providers: turn.caller.providers.clone(),
        };
        db.add_chat_context(&incoming.chat, &context)?;
    }
    enqueue_reply(turn, db, incoming, &answer.unsent)?;
    suggest_home_chat(turn, db, incoming)
}

/// The reply replaces the turn's draft. Editing a message notifies nobody, so after a long turn a second message does.
fn enqueue_reply(turn: &Turn, db: &Db, incoming: &IncomingMessage, reply: &ReplyWithAttachments) -> Result<()> {
    let draft = db.take_draft(turn.entry.id)?;
    let stays = |draft| turn.bot.as_ref().is_none_or(|bot| !bot.adapter.is_preview(draft));
    let has_draft = draft.as_ref().is_some_and(|draft| draft.drafts.iter().any(stays));
    let is_long = clock::now().duration_since(turn.entry.received_at) > LONG_TURN && !reply.is_empty();
    let mut outgoing = if (is_long || is_follow_up(turn)) && !has_draft {
        OutgoingMessage::answering_with_mention(incoming, String::new())
    } else {
        OutgoingMessage::answering(incoming, String::new())
    };
    if let Some(draft) = draft {
        outgoing.drafts = draft.drafts;
        outgoing.unconfirmed_draft = draft.unconfirmed_draft;
    }
    outgoing.mentionable = db.mentionable_in_answer(&turn.session.id, incoming)?;
    // Scripts read the terminal's output, so there the text stays exactly as the model wrote it.
    outgoing.is_verbatim = incoming.chat.bot.is_terminal();
    // This is how a front end tells it from the answer that it is showing meanwhile.
    if turn.is_local_task() {
        outgoing.reply_to = incoming.message_id.clone();
    }
    let mut messages = reply.to_messages(outgoing);
    if is_long && has_draft && !incoming.is_bot {
        messages.push(OutgoingMessage::answering_with_mention(incoming, notice!(incoming.language, "turn-done")));
    }
    db.enqueue_all_outgoing(messages)
}

/// Tells an owner once that this platform has no home chat. While there is no owner, anybody may become one.
fn suggest_home_chat(turn: &Turn, db: &Db, incoming: &IncomingMessage) -> Result<()> {
    let bot = &incoming.chat.bot;
    let is_missing = !bot.is_terminal() && turn.agent.home_chats.on(bot.platform()).is_none();
    let can_set = turn.caller.role == Role::Owner || turn.agent.access.is_unclaimed();
    if is_missing
        && can_set
        && !incoming.is_bot
        && turn.agent.sends_asides(bot)
        && db.is_first_time(bot, "home-hint")?
    {
        let text = notice!(incoming.language, "home-hint", slash = turn.agent.slash(bot));
        db.enqueue_outgoing(OutgoingMessage::new(incoming.chat.clone(), text, incoming.language))?;
    }
    Ok(())
}
