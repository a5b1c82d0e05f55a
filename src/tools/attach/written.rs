//! The documents that a turn wrote go out with its answer, though the answer does not name them.
//!
//! They are known by the tool's results in history, so a turn that goes on after a crash sends them too.

use std::path::Path;

use anyhow::Result;
use hermes_media::folder;
use hermes_store::{Store, TurnStart};

use crate::attach::markers::MARKER;

const START: &str = "Written, and sent with your answer: ";

/// The line with which a tool's result begins to have `file` sent.
pub(crate) fn first_line(file: &Path) -> String {
    format!("{START}{}", file.display())
}

/// A marker on a line for each document that the turn wrote into `scope_folder`. Of several with one name, the last is
/// taken to correct the others.
pub async fn markers(turn: Option<TurnStart>, scope_folder: &Path, store: &Store) -> Result<String> {
    let Some(turn) = turn else { return Ok(String::new()) };
    let results = store.read_with_retry(move |db| db.results_starting_with(&turn, START)).await?;
    let created = scope_folder.join(folder::CREATED);
    let mut files: Vec<&Path> = Vec::new();
    for file in results.iter().filter_map(|result| result.lines().next()?.strip_prefix(START)).map(Path::new) {
        // A command can print the same words, so they count only for a file that a tool made for this scope.
        if file.parent().filter(|own| own.file_name().is_some()).and_then(Path::parent) == Some(&created) {
            files.retain(|earlier| earlier.file_name() != file.file_name());
            files.push(file);
        }
    }
    Ok(files.iter().map(|file| format!("{MARKER}:\"{}\"\n", file.display())).collect())
}
