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
    let mut files: Vec<&Path> = Vec::new();
    for file in results.iter().filter_map(|result| file_of(result, scope_folder)) {
        files.retain(|earlier| earlier.file_name() != file.file_name());
        files.push(file);
    }
    Ok(files.iter().map(|file| format!("{MARKER}:\"{}\"\n", file.display())).collect())
}

/// The document that a tool's result says it has written. A command can print the same words, so they count only for a
/// file that a tool made for this scope.
pub fn file_of<'a>(result: &'a str, scope_folder: &Path) -> Option<&'a Path> {
    let file = Path::new(result.lines().next()?.strip_prefix(START)?);
    let folder = file.parent().filter(|own| own.file_name().is_some())?.parent()?;
    if folder == scope_folder.join(folder::CREATED) { Some(file) } else { None }
}
