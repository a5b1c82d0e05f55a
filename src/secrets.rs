//! Keeps the configured secrets out of logs, chats and history, by their values.

use std::{
    borrow::Cow,
    sync::{PoisonError, RwLock},
};

/// Longest first, so that a secret that contains another is hidden whole.
static KNOWN: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// Whether a variable or a config key of this name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let is_telling =
        |word: &str| ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIALS"].contains(&word);
    name.to_uppercase().split(['_', '-']).any(is_telling)
}

pub fn register(value: &str) {
    // Local servers get stand-ins such as `not-needed`, and hiding those would garble ordinary text.
    let is_real = value.len() >= 16 || (value.len() >= 8 && value.contains(|c: char| c.is_ascii_digit()));
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    if is_real && !value.starts_with(['/', '~']) && !known.iter().any(|secret| secret == value) {
        known.push(value.to_owned());
        known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }
}

pub fn redact(text: &str) -> Cow<'_, str> {
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    let hide = |text: Cow<'_, str>, secret: &String| text.replace(secret, "[redacted]").into();
    known.iter().filter(|secret| text.contains(*secret)).fold(text.into(), hide)
}
