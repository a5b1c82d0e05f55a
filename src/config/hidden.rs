//! Settings as they may be shown: without their secrets.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::secrets::{self, REDACTED};

/// Whether the variable or key of this name holds a secret here, and not the name of a variable or a file.
pub fn is_secret(name: &str, value: &str) -> bool {
    let is_header = ["authorization", "cookie"].iter().any(|header| name.to_lowercase().ends_with(header));
    let is_elsewhere = name.ends_with("_env") || name.to_lowercase().ends_with("ssh_key") || value.contains("${");
    (secrets::is_secret_name(name) || is_header) && !is_elsewhere && !value.is_empty()
}

/// `value`, which stands at a key or a variable named `name`.
pub fn hidden(name: &str, value: &Value) -> Value {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("://[^/ ]+@").expect("the pattern is valid"));
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), hidden(name, value))).collect(),
        Value::Array(items) => items.iter().map(|item| hidden(name, item)).collect(),
        Value::String(text) if !is_secret(name, text) => {
            PASSWORD.replace_all(&secrets::redact_lookalikes(text), format!("://{REDACTED}@")).into()
        }
        Value::String(_) => REDACTED.into(),
        Value::Number(number) if is_secret(name, &number.to_string()) => REDACTED.into(),
        _ => value.clone(),
    }
}
