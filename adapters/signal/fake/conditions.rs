//! The account and the state of the daemon, which tests can change.

use std::collections::HashMap;

use axum::http::StatusCode;
use serde_json::Value;

use crate::ids::{self, BOT};

/// How a test makes the daemon unusual, and what only this daemon records.
#[derive(Default)]
pub struct Conditions {
    pub is_linked: bool,
    /// It was started with `-a`, and so ignores the account that it is asked for.
    pub serves_one_account: bool,
    /// It listens on another port than the one that is mapped to it.
    pub refuses_host: bool,
    /// It is the container signal-cli-rest-api.
    pub is_rest_wrapper: bool,
    /// Signal refuses its version.
    pub is_outdated: bool,
    pub hidden_numbers: Vec<&'static str>,
    /// The people whose safety numbers have changed.
    pub untrusted: Vec<&'static str>,
    /// The challenge that comes with a rate limit.
    pub captcha: Option<&'static str>,
    /// For a message with this text, the envelope's fields that take the place of its `dataMessage`.
    pub envelopes: HashMap<&'static str, Value>,
    /// The parameters of each `sendReaction`.
    pub reactions: Vec<Value>,
}

impl Conditions {
    /// Whose account the daemon has.
    pub(crate) fn account(&self) -> &'static str {
        if self.is_linked { "owner" } else { BOT }
    }

    /// The number that the daemon knows for a person.
    pub(crate) fn number(&self, name: &str) -> Option<String> {
        (!self.hidden_numbers.contains(&name)).then(|| ids::number(name))
    }

    pub(crate) fn has_account(&self, asked: Option<&str>) -> bool {
        self.serves_one_account || asked.is_none_or(|id| ids::person(id) == Some(self.account()))
    }

    /// The status with which every request to the API is refused.
    pub(crate) fn refusal(&self) -> Option<StatusCode> {
        let wrapper = self.is_rest_wrapper.then_some(StatusCode::NOT_FOUND);
        wrapper.or(self.refuses_host.then_some(StatusCode::MISDIRECTED_REQUEST))
    }
}
