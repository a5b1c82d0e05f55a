//! The account, its ids, and what Twilio knows of its messages beyond what the chat service does.

use std::collections::BTreeMap;

use hermes_test_world::service::{File, Media, PEOPLE, State};
use jiff::Timestamp;

pub const ACCOUNT: &str = "AC0123456789abcdef0123456789abcdef";
pub const TOKEN: &str = "fedcba9876543210fedcba9876543210";
pub const NUMBER: &str = "+15550002222";
pub const WEBHOOK_URL: &str = "https://bot.example.com/webhooks/twilio";

pub struct Account {
    /// The number's webhook in the console. It is empty if there is none.
    pub webhook_url: String,
    /// The webhook is not called, as if the way to it were down.
    pub loses_webhooks: bool,
    /// Listing the files of a message fails.
    pub fails_media_lists: bool,
    /// The most messages on one page of the list.
    pub max_page_size: usize,
    /// The error with which the carrier refuses an outgoing text, by the text's number.
    pub undelivered: BTreeMap<usize, u32>,
    /// When each incoming message came, by its number.
    pub received_at: BTreeMap<u64, Timestamp>,
    pub(crate) sent_at: BTreeMap<usize, Timestamp>,
}

impl Default for Account {
    fn default() -> Self {
        Self {
            webhook_url: WEBHOOK_URL.into(),
            loses_webhooks: false,
            fails_media_lists: false,
            max_page_size: 1000,
            undelivered: BTreeMap::new(),
            received_at: BTreeMap::new(),
            sent_at: BTreeMap::new(),
        }
    }
}

impl Account {
    /// Gives the present date to the messages that have none yet.
    pub(crate) fn date_messages(&mut self, state: &State) {
        let now = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
        for incoming in &state.history {
            self.received_at.entry(incoming.number).or_insert(now);
        }
        for number in 1..=state.sent.len() {
            self.sent_at.entry(number).or_insert(now);
        }
    }
}

pub(crate) fn number_of(person: &str) -> String {
    format!("+1555010000{}", PEOPLE.iter().position(|name| *name == person).unwrap_or(9))
}

pub(crate) fn person_of(number: &str) -> Option<&'static str> {
    PEOPLE.into_iter().find(|person| number_of(person) == number)
}

pub(crate) fn incoming_sid(number: u64) -> String {
    format!("SMa{number:031}")
}

pub(crate) fn media_sid(number: u64) -> String {
    format!("MEa{number:031}")
}

/// The number in the id of an incoming message or of its file.
pub(crate) fn number_in(sid: &str) -> Option<u64> {
    sid.get(2..)?.strip_prefix('a')?.parse().ok()
}

pub(crate) fn content_type(file: &File) -> String {
    match file.kind {
        Media::Voice => "audio/ogg".into(),
        _ => mime_guess::from_path(&file.name).first_or_octet_stream().to_string(),
    }
}
