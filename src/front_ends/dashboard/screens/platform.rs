//! Connecting a platform: its login by QR code or its guide, and its credentials, which must work before they are saved.

use std::collections::HashMap;

use axum::{Extension, Form, extract::Path};
use hermes_adapter::{Credential, Finding, FixedWording, Platform, Variant, Wording};
use hermes_config::{Config, FileVersions, has_credential};
use hermes_setup::{
    Answers,
    login::can_paste,
    platform::{self, Checked, has_people, title_of},
};
use hermes_supervisor::AgentStatus;
use hermes_types::BotId;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use crate::{
    change::{Answer, Done},
    failure::Failure,
    logins::{Logins, Stage},
    render::Screen,
    screens::overview,
    version::{ensure_version, version_of},
    visit::Visit,
};

type Fields = Form<HashMap<String, String>>;

pub(crate) async fn show(visit: Visit, Extension(logins): Extension<Logins>, Path(name): Path<String>) -> Screen {
    let platform = find(&visit, &name)?;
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
    let adapter = visit.runtime.bots.get(&BotId::of_platform(platform.name)).map(|bot| &*bot.adapter);
    let takes_requests = adapter.is_none_or(|adapter| adapter.capabilities().answers_strangers);
    let allowlist =
        json!({"name": platform.variable("ALLOWED_USERS"), "hint": visit.language.word(platform.user_id_hint)});
    let contents = json!({
        "name": platform.name, "title": title_of(platform, visit.language), "bot": bot,
        "is_set_up": is_set_up, "disconnects": is_set_up && platform.check_disconnects_gateway,
        "steps": words(platform.guide.steps), "last_steps": words(platform.guide.last_steps),
        "variants": platform.guide.variants.iter().map(|it| visit.language.word(it.title)).collect::<Value>(),
        "variant": variant.map(|(number, _)| number), "fields": credentials.iter().map(field).collect::<Value>(),
        "version": version_of(&config.file_versions), "can_paste": can_paste(platform),
        "instruction": platform.guide.qr_login.map(|login| visit.language.word(login.instruction())),
        "login": describe_login(&visit, logins.stage(&visit, platform)),
        "has_people": adapter.is_none_or(has_people), "allowlist": (!takes_requests).then_some(allowlist),
    });
    visit.screen("platform", contents).await
}

pub(crate) async fn save(visit: Visit, Path(name): Path<String>, Form(form): Fields) -> Answer {
    let platform = Some(find(&visit, &name)?).filter(|it| can_paste(it)).ok_or_else(Failure::not_found)?;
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
    let checked = visit.blocking(save).await?;
    let html = Some(visit.part("platform_result", describe_check(&visit, &checked)).await?);
    Ok(Done { html, ..Done::saying(&visit, "dashboard-saved") }.with_detail(checked.bot_name))
}

pub(crate) async fn start_login(
    visit: Visit,
    Extension(logins): Extension<Logins>,
    Path(name): Path<String>,
    Form(form): Fields,
) -> Answer {
    let platform =
        Some(find(&visit, &name)?).filter(|it| it.guide.qr_login.is_some()).ok_or_else(Failure::not_found)?;
    let variant = variant(platform, &visit.agent.config, form.get("variant").map_or("", String::as_str));
    logins.start(&visit, platform, variant.map(|(_, variant)| variant));
    Ok(Done::default())
}

pub(crate) async fn reply_to_login(
    visit: Visit,
    Extension(logins): Extension<Logins>,
    Path(name): Path<String>,
    Form(form): Fields,
) -> Answer {
    logins.reply(&visit, find(&visit, &name)?, form.get("reply").map_or("", |text| text.trim()).into())?;
    Ok(Done::default())
}

pub(crate) async fn close_login(
    visit: Visit,
    Extension(logins): Extension<Logins>,
    Path(name): Path<String>,
) -> Answer {
    logins.remove(&visit, find(&visit, &name)?);
    Ok(Done::default())
}

fn find(visit: &Visit, name: &str) -> Result<&'static Platform, Failure> {
    visit.agent.config.platforms.find(name).ok_or_else(Failure::not_found)
}

fn describe_check(visit: &Visit, Checked { bot_name, warnings }: &Checked) -> Value {
    let word = |text: &Wording| visit.language.word(text);
    let describe = |it: &Finding| json!({"text": word(&it.text), "remedy": it.remedy.as_ref().map(word)});
    json!({"bot": bot_name, "warnings": warnings.iter().map(describe).collect::<Value>()})
}

fn describe_login(visit: &Visit, stage: Option<Stage>) -> Value {
    match stage {
        None => json!({}),
        Some(Stage::Waiting) => json!({"is_running": true}),
        Some(Stage::Code(code)) => json!({"is_running": true, "is_link": code.starts_with("https://"), "code": code}),
        Some(Stage::Question(question)) => json!({"question": visit.language.word(question)}),
        Some(Stage::CheckFailed(cause)) => json!({"error": cause.text(visit.language), "can_check_again": true}),
        Some(Stage::Failed(cause)) => json!({"error": cause.text(visit.language)}),
        Some(Stage::Saved(checked, owner)) => json!({"saved": describe_check(visit, &checked), "owner": owner}),
    }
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
