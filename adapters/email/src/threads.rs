//! Which conversation a mail belongs to, and the headers that keep an answer in its thread.
//!
//! A chat is an address, and each thread of mails with it is a thread of that chat. What the bot writes to the address
//! itself, such as a job's result, is in no thread, and neither are the replies to that. The ids of the bot's mails say
//! which it is, so nothing has to be looked up.

use std::time::Duration;

use hermes_adapter::{Address, Place, ThreadId, text};
use mail_parser::{HeaderValue, Message};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::address::{domain_of, normal_address};

const MAX_REFERENCES: usize = 10;
/// Outside a thread, what the bot writes later than this after a person's mail is no answer to that.
const ANSWER_TIME: Duration = Duration::from_hours(1);
const REPLY_PREFIXES: [&str; 12] = ["re", "fw", "fwd", "aw", "wg", "sv", "tr", "回复", "答复", "回覆", "转发", "轉寄"];

/// The last mail of a place, which the core keeps as its handle.
#[derive(Serialize, Deserialize)]
pub(crate) struct Parent {
    /// Without `Re:` and the like.
    pub subject: String,
    /// The thread's first ids and its last, without angle brackets. They end with this mail's.
    pub references: Vec<String>,
    read_at: jiff::Timestamp,
}

impl Parent {
    pub(crate) fn of(header: &Message<'_>) -> Self {
        let mut references: Vec<_> = ancestors(header).into_iter().chain(own_id(header)).map(String::from).collect();
        if references.len() > MAX_REFERENCES {
            references.drain(1..=references.len() - MAX_REFERENCES);
        }
        let subject = text::preview(bare_subject(header.subject().unwrap_or_default()), 200);
        Self { subject, references, read_at: jiff::Timestamp::now() }
    }

    /// The mail that a message to this place replies to.
    pub(crate) fn at(to: &Address) -> Option<Self> {
        let parent: Self = serde_json::from_str(to.handle.as_ref()?).ok()?;
        let is_recent = jiff::Timestamp::now().duration_since(parent.read_at).unsigned_abs() < ANSWER_TIME;
        if to.place.thread.is_some() || is_recent { Some(parent) } else { None }
    }
}

/// Reads `address` or `address:thread`.
pub(crate) fn parse_place(target: &str) -> Option<Place> {
    let Place { chat, thread } = Place::split(target);
    let is_valid = thread.as_ref().is_none_or(|thread| is_thread_id(thread.as_str()));
    if is_valid { Some(Place { thread, ..Place::chat(normal_address(chat.as_str())?) }) } else { None }
}

/// The `Message-ID` of a mail of the bot's, which is the same for every attempt. Outside a thread it starts as those of
/// the Python release do, so that a reply to one of those goes on in its conversation.
pub(crate) fn message_id(place: &Place, key: &str, own_address: &str) -> String {
    let thread = place.thread.iter().filter(|it| is_thread_id(it.as_str())).map(|it| format!(".{it}"));
    format!("<hermes{}-{key}@{}>", thread.collect::<String>(), domain_of(own_address))
}

/// `id` names the mail itself, which starts a thread if it replies to none.
pub(crate) fn thread_of(header: &Message<'_>, id: &str, own_address: &str) -> Option<ThreadId> {
    let ancestors = ancestors(header);
    let by_bot = ancestors.iter().rev().find_map(|id| thread_in(id, own_address));
    by_bot.unwrap_or_else(|| Some(ThreadId::new(digest(ancestors.first().unwrap_or(&id).as_bytes()))))
}

/// Whether the mail replies to one of the bot's, as far as its sender says.
pub(crate) fn replies_to_bot(header: &Message<'_>, own_address: &str) -> bool {
    ancestors(header).last().is_some_and(|id| thread_in(id, own_address).is_some())
}

/// The subject of a mail that neither replies nor forwards, and so was typed by its sender.
pub(crate) fn new_subject<'a>(header: &'a Message<'a>) -> Option<&'a str> {
    let subject = header.subject()?.trim();
    if !subject.is_empty() && bare_subject(subject) == subject && ancestors(header).is_empty() {
        Some(subject)
    } else {
        None
    }
}

pub(crate) fn own_id<'a>(header: &'a Message<'a>) -> Option<&'a str> {
    header.message_id().filter(|id| is_message_id(id))
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}

/// It gives `None` if the id is not one of the bot's.
fn thread_in(id: &str, own_address: &str) -> Option<Option<ThreadId>> {
    let (thread, _key) = id.strip_prefix("hermes")?.split_once('-')?;
    match thread.strip_prefix('.') {
        _ if !domain_of(id).eq_ignore_ascii_case(domain_of(own_address)) => None,
        Some(thread) if is_thread_id(thread) => Some(Some(ThreadId::new(thread))),
        None if thread.is_empty() => Some(None),
        _ => None,
    }
}

/// The ids of the earlier mails of the thread, oldest first.
fn ancestors<'a>(header: &'a Message<'a>) -> Vec<&'a str> {
    let ids = |value: &'a HeaderValue<'a>| value.as_text_list().unwrap_or_default().iter().map(|id| id.as_ref());
    let mut ancestors: Vec<&str> = ids(header.references()).collect();
    ancestors.extend(ids(header.in_reply_to()).next().filter(|parent| !ancestors.contains(parent)));
    ancestors.retain(|id| is_message_id(id));
    ancestors
}

fn bare_subject(mut subject: &str) -> &str {
    while let Some((prefix, rest)) = subject.split_once([':', '：'])
        && REPLY_PREFIXES.contains(&prefix.trim().to_lowercase().as_str())
    {
        subject = rest;
    }
    subject.trim()
}

/// Whether it is fit to go into a header again.
fn is_message_id(id: &str) -> bool {
    (1..=250).contains(&id.len()) && id.chars().all(|c| c.is_ascii_graphic() && !"<>".contains(c))
}

fn is_thread_id(id: &str) -> bool {
    id.len() == 16 && id.chars().all(|c| c.is_ascii_hexdigit())
}
