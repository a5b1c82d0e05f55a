//! Keeps the saving of a form from losing what the form did not show.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use anyhow::{Result, ensure};
use hermes_base::{ChangedMeanwhile, notice_error, secrets};

/// Stands for what a form showed, so that saving it replaces nothing newer.
pub(crate) fn version_of(shown: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(shown))
}

pub(crate) fn ensure_version(present: impl Hash, version: &str) -> Result<()> {
    ensure!(version_of(present) == version, ChangedMeanwhile);
    Ok(())
}

/// For a form that replaces a whole text.
pub(crate) fn ensure_may_replace(present: &str, typed: &str, version: &str) -> Result<()> {
    ensure_nothing_hidden(present, typed)?;
    ensure_version(present, version)
}

/// Screens hide secrets, so a text that comes back with one hidden would replace the secret with the mark.
pub(crate) fn ensure_nothing_hidden(stored: &str, typed: &str) -> Result<()> {
    let was_hidden = secrets::redact(stored) != stored && typed.contains(secrets::REDACTED);
    ensure!(!was_hidden, notice_error!("dashboard-holds-hidden-secret"));
    Ok(())
}
