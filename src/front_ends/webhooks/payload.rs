//! Reads a request's body as fields, and finds its event.

use std::{borrow::Cow, sync::LazyLock};

use anyhow::{Result, bail, ensure};
use axum::http::HeaderMap;
use encoding_rs::{Encoding, UTF_8};
use hermes_adapter::text;
use mime::Mime;
use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

use crate::signature::header;

const MAX_EVENT_CHARS: usize = 200;
const COMPRESSIONS: [&str; 4] = ["gzip", "deflate", "br", "zstd"];

pub(crate) struct Payload {
    pub fields: Value,
    pub event: String,
}

impl Payload {
    /// A body that is neither JSON nor a form becomes the field `text`.
    pub(crate) fn read(headers: &HeaderMap, body: &[u8]) -> Result<Self> {
        ensure!(
            header(headers, "content-encoding").is_none_or(|it| !COMPRESSIONS.iter().any(|name| it.contains(name))),
            "the body is compressed; send JSON or a form, uncompressed"
        );
        let content_type = header(headers, "content-type").unwrap_or_default().to_lowercase();
        // A byte-order mark counts before either encoding.
        let (body, ..) = declared_encoding(&content_type).unwrap_or(UTF_8).decode(body);
        let body = body.trim();
        let is_form =
            body.contains('=') && (content_type.contains("urlencoded") || !body.contains(char::is_whitespace));
        let fields = match parse_json(body) {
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

/// JavaScript writes half a surrogate pair where a text was cut inside an emoji, and the parser refuses that.
fn parse_json(text: &str) -> serde_json::Result<Value> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\(?:ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?<half>ud[89a-f][0-9a-f]{2})|\\)")
            .expect("the pattern is valid")
    });
    let mend =
        |found: &Captures<'_>| if found.name("half").is_some() { "\u{fffd}".into() } else { found[0].to_owned() };
    serde_json::from_str(&ESCAPE.replace_all(text, mend))
}

fn declared_encoding(content_type: &str) -> Option<&'static Encoding> {
    let content_type: Mime = content_type.parse().ok()?;
    Encoding::for_label_no_replacement(content_type.get_param(mime::CHARSET)?.as_str().as_bytes())
}

/// GitHub's default is a form whose only field holds the JSON.
fn read_form(body: &str) -> Value {
    let pairs = url::form_urlencoded::parse(body.as_bytes());
    let form: Map<_, _> = pairs.map(|(name, value)| (name.into_owned(), Value::from(value))).collect();
    let wrapped = form.get("payload").and_then(Value::as_str).and_then(|json| parse_json(json).ok());
    match wrapped {
        Some(fields @ Value::Object(_)) if form.len() == 1 => fields,
        _ => Value::Object(form),
    }
}
