//! Reads and writes `SOUL.md`.

use anyhow::{Result, ensure};
use hermes_agent::DEFAULT_PERSONA;
use hermes_base::{ChangedMeanwhile, Home, read_text, replace_text};

/// Without the file, it gives what stands in for it.
pub fn read(home: &Home) -> Result<String> {
    Ok(read_text(&home.persona_file())?.unwrap_or_else(|| DEFAULT_PERSONA.into()))
}

/// `was_shown` tells whether the present text is the one that the person has edited.
pub fn save(home: &Home, text: &str, was_shown: impl FnOnce(&str) -> bool) -> Result<()> {
    let _lock = home.lock_settings()?;
    ensure!(was_shown(&read(home)?), ChangedMeanwhile);
    replace_text(&home.persona_file(), text)
}
