//! Probes of a gateway that serves several agents: whether each can run, and whether each route leads to one.

use anyhow::Result;
use hermes_adapter::Finding;
use hermes_base::Home;
use hermes_config::Config;
use hermes_runtime::{Health, is_platform_enabled};

use crate::{
    cli::shared::language::{LANGUAGE, say, title_of},
    registry::PLATFORMS,
    service::{Report, further_homes},
    validate::Validation,
};

/// No further agent's model or platform is asked. `hermes -p <name> doctor` does that.
pub(super) fn check(config: &Config, gateway: Option<&Report>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let mut can_run = 0;
    for home in further_homes(config) {
        let name = home.profile();
        let remedy = say!("doctor-run", command = format!("hermes -p {name} doctor"));
        let reported = gateway.and_then(|gateway| gateway.agents.iter().find(|agent| agent.name == name));
        match wrong_settings(&home).or(reported.and_then(|agent| agent.fault.clone())) {
            Some(cause) => {
                findings.push(Finding::failure(say!("doctor-agent-cannot-run", name = name, cause = cause), &remedy));
            }
            None => can_run += 1,
        }
        for bot in reported.iter().flat_map(|agent| &agent.platforms) {
            if let Health::Down(cause) | Health::Stopped(cause) = &bot.health {
                let text = say!("doctor-agent-bot-down", name = name, platform = &bot.platform, cause = cause);
                findings.push(Finding::failure(text, &remedy));
            }
        }
    }
    findings.insert(0, Finding::ok(say!("doctor-agents-can-run", count = can_run)));
    Ok(findings)
}

/// Settings without routes give no finding.
pub(super) fn routes(config: &Config) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let mut has_routes = false;
    for platform in PLATFORMS.iter() {
        let (profiles, title) = (config.multiplex.routes.profiles_on(platform.name), title_of(platform));
        has_routes |= !profiles.is_empty();
        if !profiles.is_empty() && !is_platform_enabled(platform, config)? {
            let remedy = say!("doctor-run", command = format!("hermes setup {}", platform.name));
            findings.push(Finding::warning(say!("doctor-route-without-bot", platform = title), remedy));
        }
        for name in profiles {
            let (text, remedy) = match config.home.existing_profile(name) {
                Err(_) => ("doctor-route-missing", "doctor-create-profile"),
                Ok(_) if !config.multiplex.serves(name) => ("doctor-route-unserved", "doctor-serve-profile"),
                Ok(_) => continue,
            };
            findings.push(Finding::failure(say!(text, platform = title, name = name), say!(remedy, name = name)));
        }
    }
    if has_routes && findings.is_empty() {
        findings.push(Finding::ok(say!("doctor-routes-work")));
    }
    Ok(findings)
}

fn wrong_settings(home: &Home) -> Option<String> {
    let validation = Validation::in_language(Config::load_at(PLATFORMS, home.clone(), true), *LANGUAGE);
    if validation.wrong.is_none() && validation.has_model {
        return None;
    }
    validation.wrong.or_else(|| Some(say!("settings-lack-model")))
}
