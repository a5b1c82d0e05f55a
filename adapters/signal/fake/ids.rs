//! The tests' short names and numbers as Signal's ids and times.

use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_test_world::service::{GROUPS, PEOPLE};

pub(crate) const BOT: &str = "Demo Bot";

fn everybody() -> impl Iterator<Item = &'static str> {
    PEOPLE.into_iter().chain([BOT])
}

fn index(name: &str) -> usize {
    everybody().position(|known| known == name).unwrap()
}

pub(crate) fn uuid(name: &str) -> String {
    format!("{0}{0}c0ffee-5e1f-4bad-8ace-00000000000{0}", index(name) + 1)
}

pub fn number(name: &str) -> String {
    format!("+1555555010{}", index(name))
}

/// The person who has this UUID or number.
pub(crate) fn person(id: &str) -> Option<&'static str> {
    everybody().find(|name| uuid(name) == id || number(name) == id)
}

/// Its first bytes come out as `+` and `/`.
pub(crate) fn group(name: &str) -> Option<String> {
    let id = [&[0xfb, 0xff], format!("{name:.>30}").as_bytes()].concat();
    GROUPS.contains(&name).then(|| BASE64_STANDARD.encode(id))
}

/// The time of the person's message with this number.
pub fn time_of(number: u64) -> u64 {
    1_700_000_000_000 + number
}

/// The time of the bot's message with this number.
pub(crate) fn own_time_of(number: usize) -> u64 {
    1_710_000_000_000 + number as u64
}
