//! Makes a turn's user message from the messages at the head of its queue, or from its job.

use anyhow::Result;
use hermes_base::{as_context, clock};
use hermes_store::{Db, InboxEntry, Session, Work};
use hermes_types::{Caller, IncomingMessage, Message};

use crate::{
    agent_settings::AgentSettings,
    inbox::{group_context, prefetch::next_messages},
    session::speakers,
    turn::subject::Subject,
};

/// How many things that were said elsewhere in the chat a turn is told.
const MAX_CHAT_CONTEXT: usize = 6;

/// What is asked, before skills and context are added.
pub(crate) fn task(db: &Db, subject: &Subject, caller: &Caller, queue: &[InboxEntry]) -> Result<String> {
    match subject {
        Subject::Job(run) => hermes_jobs::task_of_run(db, run, caller),
        Subject::Chat(_) if caller.options.is_report => {
            Ok(as_context("An automatic report", &merged_words(subject, queue)).trim_end().to_owned())
        }
        Subject::Chat(_) => Ok(merged_words(subject, queue)),
    }
}

/// The subject's words, with the same sender's messages that wait right behind it. Those leave the inbox.
pub(crate) fn merge(db: &Db, subject: &Subject, queue: &[InboxEntry]) -> Result<String> {
    let merged = next_messages(queue).count();
    queue.iter().take(merged).skip(1).try_for_each(|entry| db.merge_entry(entry.id, queue[0].id))?;
    if merged > 1 {
        // Attempts that were cut short before this point do not count against the messages that join now.
        db.set_attempts(queue[0].id, 1)?;
    }
    Ok(merged_words(subject, queue))
}

fn merged_words(subject: &Subject, queue: &[InboxEntry]) -> String {
    let words: Vec<_> = next_messages(queue).map(IncomingMessage::words).collect();
    if words.is_empty() { subject.words().to_owned() } else { words.join("\n\n") }
}

/// Adds to `words` what varies from turn to turn: the time, the sender, facts, chat context, quotations and pictures.
pub(crate) fn compose(
    agent: &AgentSettings,
    db: &Db,
    session: &Session,
    queue: &[InboxEntry],
    subject: &Subject,
    facts: &[String],
    words: &str,
) -> Result<Message> {
    next_messages(queue).try_for_each(|incoming| db.record_mentions(&session.id, incoming))?;
    let follow_up = match &queue[0].work {
        Work::FollowUp { incoming, .. } => Some(incoming),
        _ => None,
    };
    let downloads = || next_messages(queue).chain(follow_up).map(|incoming| &incoming.downloaded);
    let may_be_forged = subject.incoming().is_some_and(|incoming| agent.access.has_weak_identity(&incoming.chat.bot));
    if may_be_forged || downloads().any(|downloaded| downloaded.has_untrusted_input) {
        db.mark_untrusted_input(&session.id)?;
    }
    let words: String = downloads().map(|downloaded| downloaded.context.as_str()).chain([words]).collect();
    let text = match subject {
        Subject::Chat(IncomingMessage { chat, sender, .. }) => {
            let name = speakers::label(db, sender)?.filter(|_| follow_up.is_none());
            let time = queue[0].received_at.to_zoned_datetime(db.profile(sender)?.zone_or(&agent.config.zone));
            let listens = agent.bot(&chat.bot).is_some_and(|bot| bot.rules.listened_to.contains(&chat.place.chat));
            let limit = if listens { group_context::MAX_KEPT } else { MAX_CHAT_CONTEXT };
            let providers = agent.models.providers_for(Some(chat), &session.preferences);
            let context = db.take_chat_context(session, &providers, chat, limit)?;
            hermes_agent::user_message(&time, name.as_deref(), facts, &context, &words)
        }
        Subject::Job(run) => hermes_agent::user_message(&clock::now_in(&run.job.zone()), None, facts, &[], &words),
    };
    Ok(Message::User { text, pictures: downloads().flat_map(|downloaded| downloaded.pictures.clone()).collect() })
}
