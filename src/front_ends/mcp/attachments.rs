//! Finds the files that came or went with a message. Only their paths are given, and no file is read.

use std::path::{Component, Path};

use hermes_store::{IndexedMessage, MessageKind};
use hermes_tools::attach::split_markers;
use hermes_types::with_file_names;
use serde_json::{Value, json};
use url::Url;

const MAX_ATTACHMENTS: usize = 100;

pub(crate) fn of(message: &IndexedMessage) -> Vec<Value> {
    if message.kind == MessageKind::User {
        return message.text.lines().filter_map(received).take(MAX_ATTACHMENTS).collect();
    }
    let paths = split_markers(&message.text).1.into_iter().take(MAX_ATTACHMENTS);
    paths.map(|path| json!({"type": "media", "path": path})).collect()
}

/// Reads a line such as `[Picture: /path]`. Anybody can type one, so it counts only if it names a received file.
fn received(line: &str) -> Option<Value> {
    let (kind, path) = line.strip_prefix('[')?.strip_suffix(']')?.split_once(": ")?;
    let name = with_file_names(line);
    if name == line || Path::new(path).components().any(|part| part == Component::ParentDir) {
        return None;
    }
    let kind = if kind == "Picture" { "image" } else { "file" };
    Some(json!({"type": kind, "name": name, "path": path, "url": Url::from_file_path(path).ok()?}))
}
