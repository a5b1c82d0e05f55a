//! Turns errors into findings, and findings into rows of output.

use hermes_adapter::{Finding, Status, Wording, text};
use hermes_base::{Language, secrets};
use serde::Serialize;

use crate::{
    cli::shared::language::{LANGUAGE, say, title_of},
    registry::PLATFORMS,
};

/// In columns of a terminal.
const MIN_LABEL_WIDTH: usize = 9;

/// A finding as it is shown. Scripts rely on the names of the fields, and on the values of `check` and `status`.
#[derive(Serialize)]
pub(crate) struct Row {
    check: &'static str,
    pub status: Status,
    text: String,
    remedy: Option<String>,
}

/// Splits an error into its cause and the remedy that follows a semicolon. Without one, `usual_remedy` is given.
pub(crate) fn failure(error: &str, usual_remedy: &str) -> Finding {
    let semicolon = if *LANGUAGE == Language::Chinese { "；" } else { "; " };
    let (cause, remedy) = error.split_once(semicolon).unwrap_or((error, usual_remedy));
    Finding::failure(cause, remedy)
}

impl Row {
    /// Redacts and shortens the finding, which may quote servers and people.
    pub(crate) fn new(check: &'static str, finding: &Finding) -> Self {
        let clean = |text: &Wording| text::preview(&secrets::redact(&LANGUAGE.word(text)), 600);
        Self { check, status: finding.status, text: clean(&finding.text), remedy: finding.remedy.as_ref().map(clean) }
    }

    /// The text starts after `width` columns for the label, which [`label_width`] gives.
    pub(crate) fn line(&self, width: usize) -> String {
        let mark = match self.status {
            Status::Ok => '✓',
            Status::Warning => '!',
            Status::Failure => '✗',
        };
        let label = label(self.check);
        let padding = width.saturating_sub(columns(&label));
        let remedy = self.remedy.as_ref().map(|remedy| format!("\n  {:width$} → {remedy}", ""));
        format!("{mark} {label}{:padding$} {}{}", "", self.text, remedy.unwrap_or_default())
    }
}

/// The columns that the labels of these checks need.
pub(crate) fn label_width<'a>(checks: impl IntoIterator<Item = &'a str>) -> usize {
    checks.into_iter().map(|check| columns(&label(check))).fold(MIN_LABEL_WIDTH, usize::max)
}

fn label(check: &str) -> String {
    match PLATFORMS.find(check) {
        Some(platform) if *LANGUAGE == Language::Chinese => title_of(platform).to_owned(),
        _ => say!("doctor-check", check = check),
    }
}

/// A Chinese character takes two.
fn columns(text: &str) -> usize {
    text.chars().map(|c| if c.is_ascii() { 1 } else { 2 }).sum()
}
