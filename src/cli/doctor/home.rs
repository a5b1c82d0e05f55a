//! Probes of this machine: the settings, who can read the home, and the sandbox.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use anyhow::{Context, Result, bail};
use hermes_adapter::Finding;
use hermes_base::Home;
use hermes_config::Config;
use hermes_shell::ShellEnvironment;

use crate::{
    cli::shared::language::{LANGUAGE, say},
    known_settings,
    validate::Validation,
};

pub(crate) const SETTINGS: &str = "doctor-correct-settings";
pub(crate) const FILES: &str = "doctor-run-as-owner";
pub(crate) const SANDBOX: &str = "doctor-check-terminal";

/// The files that hold keys or conversations.
const PRIVATE: [&str; 9] = [
    ".env",
    "config.yaml",
    "mcp.json",
    hermes_webhooks::SUBSCRIPTIONS_FILE,
    "auth.json",
    "hermes.db",
    "hermes.db-wal",
    "hermes.db-shm",
    "memory_store.db",
];
const GROUP_AND_OTHERS: u32 = 0o077;
/// A home of the Python release has hundreds of settings that mean nothing here.
const MAX_NAMED: usize = 5;

pub(crate) fn settings(config: &Config) -> Result<Vec<Finding>> {
    // The model and the platforms have probes of their own.
    if let Some(wrong) = Validation::in_language(config.load_again(), *LANGUAGE).wrong {
        bail!(wrong);
    }
    let mut findings = vec![Finding::ok(say!("doctor-settings-read", path = config.home.path().display().to_string()))];
    let mut ineffective = Vec::new();
    for setting in known_settings::unused(config)? {
        let suggestion = setting.suggestion.as_ref().map(|name| say!("doctor-did-you-mean", name = name));
        let named = if setting.name == setting.file {
            say!("doctor-unread-file", file = setting.file)
        } else {
            say!("doctor-setting-in", name = &setting.name, file = setting.file)
                + suggestion.as_deref().unwrap_or_default()
        };
        if setting.is_safety {
            let text = say!("doctor-protects-nothing", setting = named);
            findings.push(Finding::warning(text, say!("doctor-see-security")));
        } else if setting.suggestion.is_some() {
            findings
                .push(Finding::warning(say!("doctor-no-effect", setting = named), say!("doctor-correct-or-remove")));
        } else {
            ineffective.push(setting.name);
        }
    }
    if !ineffective.is_empty() {
        let more = ineffective.len().saturating_sub(MAX_NAMED);
        ineffective.truncate(MAX_NAMED);
        let text = say!("doctor-no-effects", names = ineffective.join(", "), more = more);
        findings.push(Finding::warning(text, say!("doctor-can-stay")));
    }
    Ok(findings)
}

/// Checks file modes by path and opens no file, since closing a database's file would cancel SQLite's locks on it.
pub(crate) fn modes(home: &Home, fixes: bool) -> Result<Vec<Finding>> {
    let is_home_open = fs::metadata(home.path())?.permissions().mode() & 0o011 != 0;
    let mut findings = Vec::new();
    for path in [home.path().to_owned()].into_iter().chain(PRIVATE.map(|name| home.join(name))) {
        let Ok(mode) = fs::metadata(&path).map(|file| file.permissions().mode() & 0o7777) else { continue };
        let private = mode & !GROUP_AND_OTHERS;
        if mode == private {
            continue;
        }
        let name = path.display().to_string();
        let about = |id: &str| say!(id, path = &name, mode = format!("{mode:o}"), private = format!("{private:o}"));
        let remedy = about("doctor-chmod");
        findings.push(if fixes {
            fs::set_permissions(&path, Permissions::from_mode(private))
                .with_context(|| about("doctor-cannot-chmod"))?;
            Finding::ok(about("doctor-made-private"))
        } else if is_home_open && path.is_file() {
            Finding::failure(about("doctor-open-to-others"), remedy)
        } else {
            Finding::warning(about("doctor-not-private"), remedy)
        });
    }
    if findings.is_empty() {
        findings.push(Finding::ok(say!("doctor-private")));
    }
    Ok(findings)
}

pub(crate) async fn sandbox(config: &Config) -> Result<Vec<Finding>> {
    Ok(vec![match ShellEnvironment::new(config)?.sandbox_problem(&config.operator()).await? {
        None if ShellEnvironment::is_backend_local(config)? => Finding::ok(say!("doctor-in-sandbox")),
        None => Finding::ok(say!("doctor-on-back-end")),
        Some(sandbox_problem) => Finding::warning(sandbox_problem.effect, sandbox_problem.remedy),
    }])
}
