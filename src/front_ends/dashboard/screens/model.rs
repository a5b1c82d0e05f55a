//! The main model: a provider with its key, and one of its models, which must answer before it is saved.

use anyhow::{Context, Result};
use axum::Form;
use hermes_adapter::text;
use hermes_base::notice_error;
use hermes_config::{Config, FileVersions};
use hermes_model::{Model, Provider};
use hermes_setup::model::{Choice, Offer, current_settings, offers, takes_any_address};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use crate::{
    change::{Answer, Done},
    render::Screen,
    version::{ensure_version, version_of},
    visit::Visit,
};

const MAX_NAMES: usize = 1000;
const MAX_NAME_CHARS: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ModelForm {
    provider: String,
    /// What a new server is to be called.
    server: String,
    address: String,
    key: String,
    model: String,
    version: String,
}

pub(crate) async fn show(visit: Visit) -> Screen {
    visit.screen("model", visit.blocking(gather).await?).await
}

/// Asks the provider which models it has, with the key that has been typed.
pub(crate) async fn list(visit: Visit, Form(form): Form<ModelForm>) -> Answer {
    let ask =
        move |visit: &Visit| Handle::current().block_on(choice(visit, &visit.saved_config()?, &form)?.list_models());
    let names = visit.blocking(ask).await?;
    let names: Vec<_> = names.iter().take(MAX_NAMES).map(|name| text::preview(name, MAX_NAME_CHARS)).collect();
    Ok(Done { html: Some(visit.part("model_names", json!({"names": names})).await?), ..Done::default() })
}

pub(crate) async fn save(visit: Visit, Form(form): Form<ModelForm>) -> Answer {
    let save = move |visit: &Visit| {
        let config = visit.saved_config()?;
        let choice = choice(visit, &config, &form)?;
        let name = Some(form.model.trim().to_owned()).filter(|name| !name.is_empty());
        let mut model = Handle::current().block_on(choice.check(name))?;
        let _lock = config.home.lock_settings()?;
        ensure_version(FileVersions::of(&config.home), &form.version)?;
        choice.save(&mut model)?;
        let key = if form.key.trim().is_empty() { "" } else { ", with a new key" };
        Ok(format!("{} from {}{key}", model.name(), model.settings.provider.as_deref().unwrap_or_default()))
    };
    let detail = visit.blocking(save).await?;
    Ok(Done::saying(&visit, "dashboard-model-saved").going_to(&visit, "/settings").with_detail(detail))
}

fn gather(visit: &Visit) -> Result<Value> {
    let config = visit.saved_config()?;
    let offers = offers(&config, visit.language)?;
    let current = current_settings(&config)?;
    let is_current = |offer: &&Offer| !offer.is_new_server() && current.is_for_provider(&offer.id);
    let chosen = offers.iter().find(|offer| value_of(offer) == visit.parameter("provider"));
    let chosen = chosen.or(offers.iter().find(is_current)).or(offers.first()).context("there is no provider")?;
    let provider = chosen.provider.filter(|_| !chosen.is_new_server());
    let usual = Model::require(&current.with(Some(chosen.id.clone()), None), &config.vars).ok();
    let usual = usual.filter(|_| !chosen.is_new_server());
    Ok(json!({
        "offers": offers.iter().map(|offer| json!({"id": value_of(offer), "title": offer.title})).collect::<Value>(),
        "chosen": value_of(chosen), "is_new_server": chosen.is_new_server(),
        "model": usual.as_ref().map(Model::name).or(provider.and_then(|provider| provider.default_model)),
        "has_key": usual.as_ref().is_some_and(Model::has_key), "access": provider.map(|it| access(&config, it)).transpose()?,
        "version": version_of(&config.file_versions),
    }))
}

fn access(config: &Config, provider: &Provider) -> Result<Value> {
    let address = config.vars.get(&provider.address_variable()).or(provider.address);
    Ok(json!({
        "address": address.map(hermes_base::secrets::redact_lookalikes),
        "asks_address": takes_any_address(config, provider)?,
        "services": provider.china_address.zip(provider.address),
        "key_page": provider.key_page_for(address),
    }))
}

fn choice<'a>(visit: &Visit, config: &'a Config, form: &ModelForm) -> Result<Choice<'a>> {
    let offer = offers(config, visit.language)?.into_iter().find(|offer| value_of(offer) == form.provider);
    let offer = offer.with_context(|| notice_error!("dashboard-not-found"))?;
    if offer.is_new_server() {
        return Choice::of_new_server(config, form.server.trim(), &form.address, &form.key);
    }
    let mut choice = Choice::of_provider(config, &offer.id)?;
    offer.provider.map_or(Ok(()), |provider| choice.set_address(provider, &form.address))?;
    choice.set_key(&form.key)?;
    Ok(choice)
}

/// A present server may have the same id as a new one.
fn value_of(offer: &Offer) -> &str {
    if offer.is_new_server() { "new server" } else { &offer.id }
}
