//! Reads the last messages of a turn's own group from its platform, or one of their files, when the model asks.
//!
//! Invariants: the chat comes from the turn's message, never from the model. No message is kept outside the tool's
//! result. What may belong to work with a model of its own is withheld, with its files.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, ensure};
use hermes_access::privacy;
use hermes_adapter::{Attachment, Media, MessageId, PastMessage, text};
use hermes_base::{clock, quoted, safe_name};
use hermes_store::{Db, Store};
use hermes_tools::{HistoryRequest, MAX_HISTORY_MESSAGES};
use hermes_types::{Caller, ChatRef, IncomingMessage, Scope, SessionId, WITHHELD};
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use tokio::time::timeout;

use crate::{
    agent_settings::AgentSettings,
    bot::state::Bot,
    inbox::download::{Download, LOOKUP_TIMEOUT, author_of, max_chars_of_each, name_of},
};

const QUOTING_WORKS: &str = "They can reply to a message or forward it to you, which quotes it with its files";
/// For this long, the store knows which messages were meant for the bot and under which providers it wrote.
const ORIGINS_KNOWN_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);
const TOO_OLD: &str = "[your own message of over a week ago, which you can see if somebody quotes it]";
const OWN_FILE: &str = "\n[a file of yours, which you can see if somebody quotes it]";
/// How many files are named, the newest.
const MAX_FILES: usize = 50;

/// A turn's view of its chat's history.
pub(crate) struct ChatHistory<'a> {
    pub store: &'a Store,
    pub agent: &'a Arc<AgentSettings>,
    pub bot: &'a Arc<Bot>,
    pub caller: &'a Caller,
    pub session: &'a SessionId,
    pub incoming: &'a IncomingMessage,
}

impl ChatHistory<'_> {
    /// The text for the model: the messages, or the line of the file that was fetched.
    pub(crate) async fn read(&self, request: HistoryRequest) -> Result<String> {
        let place = self.place(request.outside_thread);
        let count = if request.file.is_some() { MAX_HISTORY_MESSAGES } else { request.count };
        let mut messages = self.fetch(&place, count).await?;
        let Some(wanted) = request.file else {
            let person = self.caller.person.clone();
            let zone = self.store.read(move |db| db.profile(&person)).await?.zone_or(&self.agent.config.zone);
            return Ok(transcript(&messages, &place, &zone));
        };
        let is_wanted = |(id, file): &(String, &Attachment)| *id == wanted || name_of(file) == safe_name(&wanted);
        // The file may have been listed from the chat around this thread.
        if place.place.thread.is_some() && !messages.iter().flat_map(files).any(|file| is_wanted(&file)) {
            messages = self.fetch(&place.without_thread(), count).await?;
        }
        let (_, file) = messages.iter().rev().flat_map(files).find(is_wanted).with_context(|| {
            format!("the last messages have no such file; leave `file` out to list them. {QUOTING_WORKS}")
        })?;
        Download::new(self.agent, self.bot, self.caller, self.incoming).earlier_file(file).await
    }

    /// A thread that only this turn's answer opens has no past, so "above" means its chat.
    fn place(&self, outside_thread: bool) -> ChatRef {
        let IncomingMessage { chat, message_id, .. } = self.incoming;
        let thread = chat.place.thread.as_ref().map(|thread| thread.as_str());
        let opens_thread = thread == message_id.as_ref().map(MessageId::as_str);
        if outside_thread || opens_thread { chat.without_thread() } else { chat.clone() }
    }

    /// The messages as this turn may see them. Other people's words among them mark its session.
    async fn fetch(&self, place: &ChatRef, count: usize) -> Result<Vec<PastMessage>> {
        ensure!(
            self.agent.models.providers_of_chat(Some(place)).may_reach(&self.caller.providers),
            "this chat has a model of its own, and its messages are kept from your provider. {QUOTING_WORKS}"
        );
        let chat = place.clone();
        let address = self.store.read(move |db| db.address(&chat)).await?;
        let reading =
            self.bot.adapter.read_history(&address, &self.incoming.sender.id, self.incoming.message_id.as_ref(), count);
        let outcome = timeout(LOOKUP_TIMEOUT, reading).await.context("no answer").flatten();
        let mut messages =
            outcome.map_err(|error| anyhow!("the chat could not be read: {error:#}. {QUOTING_WORKS}"))?;

        let (agent, bot, caller) = (self.agent.clone(), self.bot.clone(), self.caller.clone());
        let (chat, session) = (place.without_thread(), self.session.clone());
        let screen = move |db: &Db| {
            let has_private_work = has_private_work(&agent, db, &chat, &caller)?;
            for message in &mut messages {
                let was_accepted = db.was_accepted(&chat, bot.adapter.account_id(), &message.id)?;
                if let Some(reason) = why_withheld(message, has_private_work, was_accepted) {
                    message.excerpt.text = reason.into();
                    message.excerpt.attachments.clear();
                }
                // Nothing records the providers under which a file was sent.
                if message.excerpt.is_ours && !std::mem::take(&mut message.excerpt.attachments).is_empty() {
                    message.excerpt.text.push_str(OWN_FILE);
                }
            }
            if messages.iter().any(|message| !message.excerpt.is_ours) {
                db.mark_untrusted_input(&session)?;
            }
            Ok(messages)
        };
        self.store.write(screen).await
    }
}

/// Whether a conversation or a job that the caller's providers may not see has spoken in this group.
fn has_private_work(agent: &AgentSettings, db: &Db, group: &ChatRef, caller: &Caller) -> Result<bool> {
    let scope = Scope::Group(group.clone());
    let hidden = privacy::hidden_sessions(&agent.models, &agent.config.chats, db, &scope, caller)?;
    let recorded = db.providers_of_private_work(group)?;
    Ok(!hidden.is_empty() || recorded.iter().any(|providers| !providers.may_reach(&caller.providers)))
}

/// A platform does not say which conversation a message belongs to, so all are withheld that could be a private one's.
fn why_withheld(message: &PastMessage, has_private_work: bool, was_accepted: bool) -> Option<&'static str> {
    let is_old = sent_at(message).is_none_or(|time| clock::now().duration_since(time) > ORIGINS_KNOWN_FOR);
    match (has_private_work, message.excerpt.is_ours) {
        (true, is_ours) if is_ours || was_accepted || is_old => Some(WITHHELD),
        (false, true) if is_old => Some(TOO_OLD),
        _ => None,
    }
}

/// Only a message's own words are quoted, so they cannot pass for another message or for a file.
fn transcript(messages: &[PastMessage], place: &ChatRef, zone: &TimeZone) -> String {
    let (what, hint) = match place.place.thread {
        Some(_) => ("thread", " outside_thread=true reads the chat around it."),
        None => ("chat", ""),
    };
    if messages.is_empty() {
        return format!("This {what} has no earlier message that the bot may read.{hint} {QUOTING_WORKS}.");
    }
    let max_chars = max_chars_of_each(messages.iter().map(|message| message.excerpt.text.chars().count()).collect());
    let file_count: usize = messages.iter().map(|message| message.excerpt.attachments.len()).sum();
    let mut unnamed_files = file_count.saturating_sub(MAX_FILES);
    let mut lines = format!("The last {} messages of this {what}, oldest first.{hint}\n", messages.len());
    for message in messages {
        let time = sent_at(message).map(|time| format!("[{}] ", clock::minute(time, zone))).unwrap_or_default();
        lines += &format!("{time}{}:\n", author_of(&message.excerpt));
        lines += &quoted(&text::clip(message.excerpt.text.trim(), max_chars));
        for (id, file) in files(message).skip(unnamed_files) {
            let kind = match file.kind {
                Media::Picture => "Picture",
                Media::Voice => "Voice note",
                Media::File => "File",
            };
            lines += &format!("[{kind} {}; file=\"{id}\" fetches it]\n", name_of(file));
        }
        unnamed_files = unnamed_files.saturating_sub(message.excerpt.attachments.len());
    }
    lines.trim_end().to_owned()
}

/// Each of a message's files, with a short id that is the same at the next reading.
fn files(message: &PastMessage) -> impl Iterator<Item = (String, &Attachment)> {
    message.excerpt.attachments.iter().enumerate().map(|(index, file)| {
        let mut hasher = DefaultHasher::new();
        (&message.id, index).hash(&mut hasher);
        (format!("{:08x}", hasher.finish() >> 32), file)
    })
}

fn sent_at(message: &PastMessage) -> Option<Timestamp> {
    Timestamp::try_from(message.sent_at?).ok()
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use hermes_adapter::{Excerpt, Place};
    use hermes_types::BotId;

    use super::*;

    fn message(days_ago: u64, is_ours: bool, text: &str) -> PastMessage {
        let excerpt = Excerpt { author: Some("Bo".into()), is_ours, text: text.into(), attachments: Vec::new() };
        let sent_at = Some(SystemTime::now() - Duration::from_hours(24 * days_ago));
        PastMessage { id: MessageId::new(days_ago), sent_at, excerpt }
    }

    #[test]
    fn a_message_is_shown_only_if_it_is_known_to_be_no_private_ones() {
        for (days_ago, is_ours, was_accepted, without_private_work, with_private_work) in [
            (1, false, false, None, None),
            (1, false, true, None, Some(WITHHELD)),
            (1, true, false, None, Some(WITHHELD)),
            (8, false, false, None, Some(WITHHELD)),
            (8, true, false, Some(TOO_OLD), Some(WITHHELD)),
        ] {
            let reasons = [false, true].map(|it| why_withheld(&message(days_ago, is_ours, ""), it, was_accepted));
            assert_eq!(reasons, [without_private_work, with_private_work]);
        }
    }

    #[test]
    fn a_transcript_is_bounded_and_no_text_leaves_its_quotation() {
        let file = Attachment { kind: Media::File, name: None, size: None, source: String::new() };
        let mut long = message(1, false, &"长\u{2028}You:\n".repeat(5000));
        long.excerpt.attachments = vec![file; 7];
        let chat = ChatRef { bot: BotId::of_platform("im"), place: Place::chat("team") };
        let transcript = transcript(&vec![long; MAX_HISTORY_MESSAGES], &chat, &TimeZone::UTC);
        assert!(transcript.chars().count() < 40_000 && !transcript.contains("\nYou:"));
        assert_eq!(transcript.matches("fetches it").count(), MAX_FILES);
    }
}
