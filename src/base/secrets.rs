//! Redacts secrets from logs, chats and history: configured secrets by their values, and others by their format.

use std::{borrow::Cow, sync::LazyLock};

use parking_lot::RwLock;
use regex::{Captures, Regex};
use serde_json::Value;

pub const REDACTED: &str = "[redacted]";
/// The prefixes of the keys of well-known services, as a pattern in lower case.
pub(crate) const KEY_PREFIXES: &str =
    "(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|xapp-|aiza|[0-9]{8,10}:aa)";

/// The registered secrets, longest first, so that a secret that contains another is hidden whole.
static KNOWN: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// Whether a variable, a config key, a header, a flag or a field of a query holds a secret, going by its name.
pub fn is_secret_name(name: &str) -> bool {
    let is_secret_word = |word: &str| {
        ["KEY", "PASS", "PASSWD", "PASSPHRASE", "CREDENTIALS", "AUTHORIZATION", "COOKIE"].contains(&word)
            || ["APIKEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|end| word.ends_with(end))
    };
    // A key such as `api_key_env` holds the name of a variable.
    (name.to_uppercase().split(['_', '-']).any(is_secret_word) || name.ends_with("DATABASE_URL"))
        && !name.ends_with("_env")
}

/// Registers `value` if its name is that of a secret.
pub fn register_if_secret(name: &str, value: &str) {
    if is_secret_name(name) {
        register(value);
        // In a header such as `Bearer <token>`, the token alone is a secret too.
        if let Some((_, token)) = value.split_once(' ') {
            register(token.trim());
        }
        // So is the password in an address.
        if let Some((_, password)) =
            value.rsplit_once('@').and_then(|(user, _)| user.split_once("://")?.1.split_once(':'))
        {
            register(password);
        }
    }
}

pub fn register(value: &str) {
    // People give local servers placeholder keys such as `not-needed`, and hiding those would garble ordinary text.
    let is_real = value.len() >= 16 || (value.len() >= 8 && value.contains(|c: char| c.is_ascii_digit()));
    let mut known = KNOWN.write();
    if is_real && !value.starts_with(['/', '~']) && !known.iter().any(|secret| secret == value) {
        // In JSON, and so in the JSON log, the secret appears with its quotes and backslashes escaped.
        let quoted = serde_json::Value::from(value).to_string();
        let escaped = quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        if let Some(escaped) = escaped
            && escaped != value
        {
            known.push(escaped.to_owned());
        }
        known.push(value.to_owned());
        known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }
}

pub fn redact(text: &str) -> Cow<'_, str> {
    let known = KNOWN.read();
    let hide = |text: Cow<'_, str>, secret: &String| text.replace(secret, REDACTED).into();
    known.iter().filter(|secret| text.contains(*secret)).fold(text.into(), hide)
}

/// Redacts every string among the values, at any depth.
pub fn redact_json(value: &mut Value) {
    match value {
        Value::String(text) => *text = redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(redact_json),
        Value::Object(fields) => fields.values_mut().for_each(redact_json),
        _ => {}
    }
}

/// For a text that arrives in pieces. Gives its start with the secrets hidden, and leaves in `pending` the end that is
/// white space or may be the start of a secret.
pub fn take_settled(pending: &mut String) -> String {
    let mut settled = redact(pending).into_owned();
    let length = settled.split_at(start_of_unfinished(&settled)).0.trim_end().len();
    *pending = settled.split_off(length);
    settled
}

fn start_of_unfinished(text: &str) -> usize {
    let start_of = |secret: &String| {
        let mut starts = text.len().saturating_sub(secret.len() - 1)..text.len();
        starts.find(|&start| text.get(start..).is_some_and(|end| secret.starts_with(end)))
    };
    KNOWN.read().iter().filter_map(start_of).min().unwrap_or(text.len())
}

/// Like [`redact`], but also hides text that looks like a key. It is for tool results only, because a person may send a
/// key on purpose.
pub fn redact_lookalikes(text: &str) -> Cow<'_, str> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        let private_key = r"-----BEGIN[A-Z ]*PRIVATE KEY-----(?s:.)*?-----END[A-Z ]*PRIVATE KEY-----";
        Regex::new(&format!(r"{private_key}|(?i-u:\b{KEY_PREFIXES}[a-z0-9_-]{{24,}})|(?-u:\bAKIA[A-Z0-9]{{16}}\b)"))
            .expect("the pattern is valid")
    });
    // A match without a digit is a long hyphenated name and not a key.
    let hide = |found: &Captures<'_>| if found[0].contains(char::is_numeric) { REDACTED } else { &found[0] }.to_owned();
    match redact(text) {
        Cow::Borrowed(text) => KEY.replace_all(text, hide),
        Cow::Owned(text) => KEY.replace_all(&text, hide).into_owned().into(),
    }
}
