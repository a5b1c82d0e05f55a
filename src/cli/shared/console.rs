//! Prints results and warnings, reads standard input, and asks for confirmation.
//!
//! Invariant: text is printed without control characters, as names, messages and skills come from other people and must
//! not steer the terminal. Nothing panics when the reader has gone, as in `hermes cron list | head`.

use std::{
    fmt::Display,
    io::{IsTerminal, Read, Write, stderr, stdin, stdout},
};

use anyhow::{Context, Result, ensure};
use hermes_base::encoding;
use serde::Serialize;

const MAX_INPUT_BYTES: u64 = 4 << 20;

/// Prints a line of the result.
pub(crate) fn print(line: impl Display) {
    let _ = writeln!(stdout(), "{}", harmless(&line.to_string()));
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    let _ = writeln!(stdout(), "{}", serde_json::to_string_pretty(value)?);
    Ok(())
}

/// Prints `value` as JSON, or else the text for people.
pub(crate) fn show(value: &impl Serialize, json: bool, text: impl FnOnce() -> String) -> Result<()> {
    if json {
        return print_json(value);
    }
    print(text());
    Ok(())
}

/// Prints a line that is not part of the result.
pub(crate) fn warn_user(line: impl Display) {
    let _ = writeln!(stderr(), "{}", harmless(&line.to_string()));
}

/// Like [`warn_user`], but dimmed on a terminal.
pub(crate) fn murmur(line: impl Display) {
    let (dim, reset) = if stderr().is_terminal() { ("\x1b[2m", "\x1b[0m") } else { ("", "") };
    let _ = writeln!(stderr(), "{dim}{}{reset}", harmless(&line.to_string()));
}

/// Like [`warn_user`], for a picture in block characters. The two colours are among those that no theme changes.
pub(crate) fn warn_black_on_white(picture: &str) {
    for line in harmless(picture).lines() {
        let _ = writeln!(stderr(), "\x1b[38;5;16m\x1b[48;5;231m{line}\x1b[0m");
    }
}

/// Aligns the columns, also with Chinese in them. Returns `None` if there are no rows.
pub(crate) fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Option<String> {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header).add_rows(rows);
    if table.is_empty() { None } else { Some(table.trim_fmt()) }
}

/// The count with its noun, whose plural must end in `s`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Removes the control characters, except newlines and tabs.
pub(crate) fn harmless(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !['\n', '\t'].contains(&c), "")
}

pub(crate) fn piped_text() -> Result<String> {
    let mut bytes = Vec::new();
    stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_INPUT_BYTES,
        "standard input holds more than {} MiB; pass less",
        MAX_INPUT_BYTES >> 20
    );
    Ok(encoding::decode(&bytes).context("standard input is not text")?.text)
}

/// Whether a person sees a question, and can answer it.
pub(crate) fn can_ask() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// Whether the person says yes. Enter, Esc and Ctrl-C all mean no.
pub(crate) fn confirm(question: &str) -> bool {
    inquire::Confirm::new(&harmless(question)).with_default(false).prompt().ok() == Some(true)
}

/// Whether to go on with a deletion. Without a terminal, it needs `-y`.
pub(crate) fn confirm_deletion(what: &str, is_confirmed: bool) -> Result<bool> {
    ensure!(is_confirmed || can_ask(), "this would delete {what} for good; add -y to do it");
    let is_confirmed = is_confirmed || confirm(&format!("Delete {what} for good?"));
    if !is_confirmed {
        print("Nothing was deleted.");
    }
    Ok(is_confirmed)
}

/// The error of a command that lacks settings or arguments. The program exits with 2 for it, as the parser does.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct WrongUsage(pub String);
