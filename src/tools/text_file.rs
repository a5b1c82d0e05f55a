//! A text file as the file tools change it: whatever is put in takes on the file's own line ends, and its byte-order mark stays.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::{machine::Shell, secrets::REDACTED};

const MARK: &str = "\u{feff}";

#[derive(Clone, Default)]
pub struct TextFile {
    /// Without the mark, and with the line ends as they are.
    pub text: String,
    has_mark: bool,
}

impl TextFile {
    /// Nothing if there is no such file.
    pub async fn open(shell: Shell<'_>, path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = shell.read(path).await? else { return Ok(None) };
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.with_context(|| format!("{} is not UTF-8 text, so it was left alone", path.display()))?;
        Ok(Some(Self { has_mark: text.starts_with(MARK), text: text.strip_prefix(MARK).unwrap_or(&text).to_owned() }))
    }

    /// `text` with the line ends that most of this file has. A file of less than a line has no say.
    pub fn adapt(&self, text: &str) -> String {
        match (self.text.matches('\n').count(), self.text.matches("\r\n").count()) {
            (0, _) => text.to_owned(),
            (all, windows) if windows * 2 > all => text.replace("\r\n", "\n").replace('\n', "\r\n"),
            _ => text.replace("\r\n", "\n"),
        }
    }

    /// The bytes of this file once it holds `text`.
    pub fn holding(&self, text: &str) -> Result<Vec<u8>> {
        ensure!(
            self.text.is_empty() || text.matches(REDACTED).count() <= self.text.matches(REDACTED).count(),
            "that would put {REDACTED} in place of a secret that you were not shown; patch only the lines around it"
        );
        Ok([if self.has_mark { MARK } else { "" }, text].concat().into_bytes())
    }
}
