//! A session's history as a chat shows it: words, tool calls with their results, and files.

use std::path::Path;

use hermes_adapter::text;
use hermes_store::IndexedMessage;
use hermes_tools::attach::{self, written};
use hermes_types::{Caller, Message, ToolCall, with_file_names};
use serde_json::{Value, json};

use crate::visit::Visit;

const MAX_TEXT_CHARS: usize = 100_000;
const MAX_SUBJECT_CHARS: usize = 80;
const MAX_DETAIL_CHARS: usize = 4000;

type Stored = (IndexedMessage, Message);

pub(super) fn entries(visit: &Visit, caller: &Caller, messages: &[Stored]) -> Value {
    let entry = |(at, (indexed, message)): (usize, &Stored)| {
        let (role, words, calls) = match message {
            Message::User { .. } => ("user", with_file_names(&indexed.text), &[][..]),
            Message::Assistant(reply) => ("assistant", attach::split_markers(&reply.text).0, &reply.calls[..]),
            Message::Tool { .. } => ("tool", String::new(), &[][..]),
        };
        let file = |path: &String| {
            let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
            json!({"name": name, "is_picture": picture_type(path).is_some()})
        };
        json!({
            "id": indexed.id, "role": role, "time": visit.time(indexed.at), "text": text::clip(&words, MAX_TEXT_CHARS),
            "calls": calls.iter().map(|call| describe_call(visit, call, &messages[at + 1..])).collect::<Value>(),
            "files": files_of(visit, caller, message).iter().map(file).collect::<Value>(),
        })
    };
    messages.iter().enumerate().map(entry).collect()
}

/// The paths of the files that came with a message of history, or that it sends.
pub(super) fn files_of(visit: &Visit, caller: &Caller, message: &Message) -> Vec<String> {
    let text_of = |path: &Path| path.to_string_lossy().into_owned();
    match message {
        Message::User { pictures, .. } => pictures.iter().map(|path| text_of(path)).collect(),
        Message::Assistant(reply) => attach::split_markers(&reply.text).1,
        Message::Tool { text, .. } => {
            Vec::from_iter(written::file_of(text, &visit.agent.shells.files(caller)).map(text_of))
        }
    }
}

/// Only these are shown in the page, since they can hold no script.
pub(super) fn picture_type(path: &str) -> Option<&'static str> {
    let kind = mime_guess::from_path(path).first_raw()?;
    ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&kind).then_some(kind)
}

/// `later` are the messages after the call's own.
fn describe_call(visit: &Visit, call: &ToolCall, later: &[Stored]) -> Value {
    let mut results = later.iter().map_while(|(_, message)| match message {
        Message::Tool { call_id, text, failure } => Some((call_id, text, failure)),
        _ => None,
    });
    let result = results.find(|(id, ..)| **id == call.id);
    let ToolCall { name, arguments, .. } = visit.agent.toolbox.normalize(call);
    let arguments = arguments.unwrap_or_default();
    let subject = arguments.values().find_map(Value::as_str).map(|first| text::preview(first, MAX_SUBJECT_CHARS));
    let state = match result {
        None => "running",
        Some((.., None)) => "done",
        Some((.., Some(hermes_types::ToolFailure::Refused))) => "refused",
        Some(_) => "failed",
    };
    json!({
        "name": name, "subject": subject, "state": state,
        "arguments": text::clip(&format!("{:#}", Value::Object(arguments)), MAX_DETAIL_CHARS),
        "result": result.map(|(_, output, _)| text::clip(output, MAX_DETAIL_CHARS)),
    })
}
