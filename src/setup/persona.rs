//! Reads and writes `SOUL.md`.

use anyhow::Result;
use hermes_agent::DEFAULT_PERSONA;
use hermes_base::{Home, read_text, replace_text};

/// Without the file, it gives what stands in for it.
pub fn read(home: &Home) -> Result<String> {
    Ok(read_text(&home.persona_file())?.unwrap_or_else(|| DEFAULT_PERSONA.into()))
}

/// `may_replace` gets the present text, and fails if that is not the one that the person has edited.
pub fn save(home: &Home, text: &str, may_replace: impl FnOnce(&str) -> Result<()>) -> Result<()> {
    let _lock = home.lock_settings()?;
    may_replace(&read(home)?)?;
    replace_text(&home.persona_file(), text)
}
