//! Probes of what lies beyond this machine: proxies, models and platforms, and the running gateway's view of them.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use futures_util::future::join_all;
use hermes_adapter::{Finding, Platform, net::Net};
use hermes_config::Config;
use hermes_model::{Model, ModelSettings, PROVIDERS, Provider};
use hermes_runtime::{Bot, Health, enabled_platforms, is_platform_enabled};
use hermes_setup::platform::{check_credentials, check_permissions};
use tokio::net::TcpStream;

use crate::{
    cli::{
        doctor::{findings::failure, probes::Probes},
        shared::{
            language::{explain, say},
            model_picker,
        },
    },
    service::Report,
};

pub(crate) const NETWORK: &str = "doctor-check-proxy";
const MODEL: &str = "doctor-check-model";
const FALLBACK: &str = "doctor-check-fallback";
const RESTART: &str = "doctor-restart";

pub(crate) fn gateway(report: Option<&Report>, is_further_agent: bool) -> Finding {
    if let Some(fault) = report.filter(|report| report.served_by_default).and_then(|report| report.fault.as_ref()) {
        return Finding::failure(say!("doctor-this-agent-cannot-run", cause = fault), say!("doctor-see-logs"));
    }
    match report.map(|report| report.version.as_deref()) {
        None if is_further_agent => Finding::warning(say!("doctor-not-running"), say!("doctor-start-default")),
        None => Finding::warning(say!("doctor-not-running"), say!("doctor-start")),
        Some(None) => Finding::ok(say!("doctor-starting")),
        Some(Some(env!("CARGO_PKG_VERSION"))) => Finding::ok(say!("doctor-running")),
        Some(Some(other)) => Finding::warning(say!("doctor-other-version", version = other), say!(RESTART)),
    }
}

/// Checks that each proxy takes connections. The probes of models and platforms show whether it forwards them.
pub(crate) async fn proxies(config: &Config) -> Result<Vec<Finding>> {
    let general =
        ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"].into_iter().flat_map(|name| [name.into(), name.to_lowercase()]);
    let platforms = enabled_platforms(config).map(|platform| platform.variable("PROXY"));
    let mut proxies = BTreeMap::new();
    for name in general.chain(platforms).chain(PROVIDERS.iter().map(Provider::proxy_variable)) {
        if config.vars.get(&name).is_some()
            && let Some(url) = Net::new(&config.vars, &name)?.proxy()
            && let Some((host, port)) = url.host_str().zip(url.port_or_known_default())
        {
            proxies.entry(format!("{host}:{port}")).or_insert(name);
        }
    }
    if proxies.is_empty() {
        return Ok(vec![Finding::ok(say!("doctor-no-proxy"))]);
    }
    let reach = async |(address, name): (String, String)| match TcpStream::connect(&address).await {
        Ok(_) => Finding::ok(say!("doctor-proxy-works", address = address, variable = name)),
        Err(error) => Finding::failure(
            say!("doctor-proxy-unreachable", address = address, cause = error.to_string()),
            say!("doctor-start-proxy", variable = name),
        ),
    };
    Ok(join_all(proxies.into_iter().map(reach)).await)
}

pub(super) fn add_models<'a>(probes: &mut Probes<'a>, config: &'a Config) {
    let (configured, main) = match (ModelSettings::of(config), hermes_setup::model::current_settings(config)) {
        (Ok(configured), Ok(main)) => (configured, main),
        (Err(error), _) | (_, Err(error)) => return probes.add("model", MODEL, async move { Err(error) }),
    };
    let fallbacks: Vec<_> = configured.fallbacks.iter().map(|fallback| fallback.or_provider_of(&main)).collect();
    probes.add("model", MODEL, async move {
        let has_model = Model::choose(&main, &config.vars)?.is_some();
        if !has_model && serves_only_others(config) {
            return Ok(vec![Finding::ok(say!("doctor-only-others"))]);
        }
        ensure!(has_model, say!("doctor-no-model"));
        Ok(vec![Finding::ok(check_model(&main, config).await?)])
    });
    for fallback in fallbacks {
        probes.add_optional("fallback", FALLBACK, async move {
            Ok(vec![Finding::ok(check_model(&fallback, config).await?)])
        });
    }
}

pub(super) fn add_platforms<'a>(probes: &mut Probes<'a>, config: &'a Config, gateway: Option<&'a Report>) {
    let routed = config.routed_platforms();
    if !routed.is_empty() {
        probes.add_finding("platforms", Finding::ok(say!("doctor-routed-bots", platforms = routed.join(", "))));
    } else if serves_only_others(config) {
        probes.add_finding("platforms", Finding::ok(say!("doctor-only-others")));
    } else if enabled_platforms(config).next().is_none() {
        let finding = match crate::listeners::take_requests(config) {
            Ok(true) => Finding::ok(say!("doctor-only-programs")),
            _ => Finding::warning(say!("doctor-no-platform"), say!("doctor-add-platform")),
        };
        probes.add_finding("platforms", finding);
    }
    for platform in enabled_platforms(config) {
        let remedy = "doctor-check-network";
        probes.add(platform.name, remedy, probe(platform, config, gateway));
    }
}

async fn check_model(settings: &ModelSettings, config: &Config) -> Result<String> {
    let model = Model::require(settings, &config.vars)?;
    hermes_setup::model::check(settings, &config.vars).await?;
    Ok(say!("doctor-answers", name = model_picker::describe(&model)))
}

async fn probe(platform: &Platform, config: &Config, gateway: Option<&Report>) -> Result<Vec<Finding>> {
    let setup = say!("doctor-run", command = format!("hermes setup {}", platform.name));
    let adapter = match is_platform_enabled(platform, config).and_then(|_| Bot::open(platform, config)) {
        Ok(bot) => bot.adapter,
        Err(error) => return Ok(vec![failure(&explain(&error), &setup)]),
    };
    let mut findings = vec![if platform.check_disconnects_gateway && config.home.is_gateway_running()? {
        Finding::ok(say!("doctor-credentials-untried"))
    } else {
        let bot = check_credentials(&*adapter).await?;
        Finding::ok(say!("doctor-credentials-work", bot = bot))
    }];
    findings.extend(check_permissions(&*adapter).await);

    let Some(gateway) = gateway.filter(|gateway| gateway.version.is_some() && gateway.fault.is_none()) else {
        return Ok(findings);
    };
    let Some(reported) = gateway.platforms.iter().find(|reported| reported.platform == platform.name) else {
        findings.push(Finding::failure(say!("doctor-not-served"), say!(RESTART)));
        return Ok(findings);
    };
    let is_new = |warning: &&String| findings.iter().all(|finding| !warning.starts_with(&finding.text.english));
    let warning = reported.warning.as_ref().filter(is_new);
    let warning = warning
        .map(|warning| Finding::warning(say!("doctor-gateway-warns", warning = warning), say!("doctor-see-logs")));
    findings.push(match &reported.health {
        Health::Connected => Finding::ok(say!("doctor-connected")),
        Health::Connecting => Finding::warning(say!("doctor-connecting"), say!("doctor-ask-again")),
        Health::Down(cause) => failure(&say!("doctor-not-connected", cause = cause), &say!("doctor-keeps-connecting")),
        Health::Stopped(cause) => {
            Finding::failure(say!("doctor-gave-up", cause = cause), say!("doctor-restart-afterwards"))
        }
    });
    findings.extend(warning);
    Ok(findings)
}

/// A gateway for several profiles needs no agent of its own.
fn serves_only_others(config: &Config) -> bool {
    config.multiplex.is_on && enabled_platforms(config).next().is_none()
}
