//! Settings: the persona, and the way to the model's and the platforms' screens.

use axum::Form;
use hermes_base::explain;
use hermes_setup::{persona, platform::title_of};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    change::{Answer, Done},
    render::Screen,
    screens::{overview, platform},
    version::{ensure_may_replace, version_of},
    visit::Visit,
};

#[derive(Deserialize)]
pub(crate) struct Persona {
    text: String,
    version: String,
}

pub(crate) async fn show(visit: Visit) -> Screen {
    let persona = match visit.blocking(|visit| persona::read(&visit.agent.config.home)).await {
        Ok(text) => json!({"version": version_of(&text), "text": text}),
        Err(error) => json!({"fault": explain(&error, visit.language)}),
    };
    let agents = overview::statuses(&visit);
    let platforms = visit.agent.config.platforms.iter().map(
        |it| json!({"name": it.name, "title": title_of(it, visit.language), "bot": platform::bot(&visit, &agents, it)}),
    );
    let (in_use, others): (Vec<_>, Vec<_>) = platforms.partition(|platform| !platform["bot"].is_null());
    let platforms = in_use.into_iter().chain(others);
    let model = visit.agent.models.for_chat(None);
    let contents = json!({
        "persona": persona, "model": model.name(), "provider": model.provider(), "platforms": platforms.collect::<Value>(),
    });
    visit.screen("settings", contents).await
}

pub(crate) async fn save_persona(visit: Visit, Form(Persona { text, version }): Form<Persona>) -> Answer {
    let save = move |visit: &Visit| {
        persona::save(&visit.agent.config.home, &text, |present| ensure_may_replace(present, &text, &version))
    };
    visit.blocking(save).await?;
    Ok(Done::saying(&visit, "dashboard-saved"))
}
