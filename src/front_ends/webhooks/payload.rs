//! Reads a request's body as fields, and finds its event.

use std::borrow::Cow;

use anyhow::{Context, Result, bail};
use axum::http::HeaderMap;
use hermes_adapter::text;
use hermes_base::encoding;
use serde_json::{Map, Value, json};

use crate::signature::header;

const MAX_EVENT_CHARS: usize = 200;

pub(crate) struct Payload {
    pub fields: Value,
    pub event: String,
}

impl Payload {
    /// A body that is neither JSON nor a form becomes the field `text`.
    pub(crate) fn read(headers: &HeaderMap, body: &[u8]) -> Result<Self> {
        let body = encoding::decode(body).context("the body is not text; send JSON or a form, uncompressed")?.text;
        let body = body.trim();
        let content_type = header(headers, "content-type").unwrap_or_default().to_lowercase();
        let is_form =
            body.contains('=') && (content_type.contains("urlencoded") || !body.contains(char::is_whitespace));
        let fields = match serde_json::from_str(body) {
            Ok(fields) => fields,
            Err(_) if body.is_empty() => json!({}),
            Err(error) if content_type.contains("json") || body.starts_with('{') => {
                bail!("the body is not valid JSON: {error}")
            }
            Err(_) if is_form => read_form(body),
            Err(_) => json!({ "text": body }),
        };
        let in_header = header(headers, "x-github-event").or_else(|| header(headers, "x-gitlab-event"));
        let event = in_header.as_deref().or(event_in(&fields)).unwrap_or("unknown");
        Ok(Self { event: text::preview(event, MAX_EVENT_CHARS), fields })
    }
}

pub(crate) fn event_in(fields: &Value) -> Option<&str> {
    ["event_type", "type"].iter().filter_map(|name| fields[name].as_str()).find(|event| !event.is_empty())
}

/// Follows a path such as `commits.0.id`. The empty path leads to the whole.
pub(crate) fn find<'a>(fields: &'a Value, path: &str) -> Option<&'a Value> {
    path.split_terminator('.').try_fold(fields, |value, name| match value {
        Value::Array(items) => items.get(name.parse::<usize>().ok()?),
        _ => value.get(name),
    })
}

/// A string without its quotes, and any other value as JSON.
pub(crate) fn as_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
}

/// GitHub's default is a form whose only field holds the JSON.
fn read_form(body: &str) -> Value {
    let pairs = url::form_urlencoded::parse(body.as_bytes());
    let form: Map<_, _> = pairs.map(|(name, value)| (name.into_owned(), Value::from(value))).collect();
    let wrapped = form.get("payload").and_then(Value::as_str).and_then(|json| serde_json::from_str(json).ok());
    match wrapped {
        Some(fields) if form.len() == 1 => Value::Object(fields),
        _ => Value::Object(form),
    }
}
