//! Connecting a platform: its guide, and its credentials, which must work before they are saved.

use std::collections::HashMap;

use axum::{Form, extract::Path};
use hermes_adapter::{Credential, Finding, FixedWording, Platform, Variant};
use hermes_config::{Config, FileVersions, has_credential};
use hermes_setup::{
    Answers,
    platform::{self, Checked, title_of},
};
use hermes_supervisor::AgentStatus;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use crate::{
    change::{Answer, Done},
    failure::Failure,
    render::Screen,
    screens::overview,
    version::{ensure_version, version_of},
    visit::Visit,
};

pub(crate) async fn show(visit: Visit, Path(name): Path<String>) -> Screen {
    let platform = visit.agent.config.platforms.find(&name).ok_or_else(Failure::not_found)?;
    let config = visit.blocking(Visit::saved_config).await?;
    let words = |steps: &[FixedWording]| steps.iter().map(|step| visit.language.word(step)).collect::<Value>();
    let variant = variant(platform, &config, &visit.parameter("variant"));
    let credentials = variant.map_or(platform.credentials, |(_, variant)| variant.credentials);
    let field = |credential: &Credential| {
        let value = config.vars.get(credential.variable);
        json!({
            "name": credential.variable, "prompt": visit.language.word(credential.prompt), "is_secret": credential.secret,
            "is_set": value.is_some(), "value": value.filter(|_| !credential.secret),
        })
    };
    let is_set_up = has_credential(platform, &config.vars);
    let bot = bot(&visit, &overview::statuses(&visit), platform);
    let contents = json!({
        "name": platform.name, "title": title_of(platform, visit.language), "bot": bot,
        "is_set_up": is_set_up, "disconnects": is_set_up && platform.check_disconnects_gateway,
        "steps": words(platform.guide.steps), "last_steps": words(platform.guide.last_steps),
        "variants": platform.guide.variants.iter().map(|it| visit.language.word(it.title)).collect::<Value>(),
        "variant": variant.map(|(number, _)| number), "fields": credentials.iter().map(field).collect::<Value>(),
        "version": version_of(&config.file_versions),
    });
    visit.screen("platform", contents).await
}

pub(crate) async fn save(visit: Visit, Path(name): Path<String>, Form(form): Form<HashMap<String, String>>) -> Answer {
    let platform = visit.agent.config.platforms.find(&name).ok_or_else(Failure::not_found)?;
    let save = move |visit: &Visit| {
        let typed = |name: &str| form.get(name).map_or("", String::as_str);
        let config = visit.saved_config()?;
        let mut answers = Answers::new(&config);
        let variant = variant(platform, &config, typed("variant"));
        let credentials = variant.map_or(platform.credentials, |(_, it)| platform::choose_variant(&mut answers, it));
        platform::fill_in(&mut answers, platform, credentials, typed)?;
        let checked = Handle::current().block_on(platform::check(&answers, platform))?;
        let _lock = config.home.lock_settings()?;
        ensure_version(FileVersions::of(&config.home), typed("version"))?;
        answers.save()?;
        Ok(checked)
    };
    let Checked { bot_name, warnings } = visit.blocking(save).await?;
    let word = |finding: &Finding| json!({"text": visit.language.word(&finding.text), "remedy": finding.remedy.as_ref().map(|it| visit.language.word(it))});
    let result = json!({"bot": bot_name, "warnings": warnings.iter().map(word).collect::<Value>()});
    let html = Some(visit.part("platform_result", result).await?);
    Ok(Done { html, ..Done::saying(&visit, "dashboard-saved") }.with_detail(bot_name))
}

/// How the agent's bot on this platform is doing, if it has one.
pub(super) fn bot(visit: &Visit, agents: &[AgentStatus], platform: &Platform) -> Option<Value> {
    let bot = overview::own_bots(visit, agents).iter().find(|bot| bot.platform == platform.name)?;
    Some(overview::describe_bot(visit, bot))
}

/// The variant with this number, or else the one that the settings have, or else the first.
fn variant(platform: &Platform, config: &Config, number: &str) -> Option<(usize, &'static Variant)> {
    let mut variants = platform.guide.variants.iter().enumerate();
    let is_in_use = |(_, variant): &(usize, &Variant)| {
        let is_chosen =
            variant.settings.iter().all(|(name, value)| config.vars.get(name).unwrap_or_default() == *value);
        is_chosen && variant.credentials.iter().all(|credential| config.vars.get(credential.variable).is_some())
    };
    let chosen = variants.clone().find(|(own, _)| own.to_string() == number);
    chosen.or(variants.clone().find(is_in_use)).or(variants.next())
}
