//! Skills: their text, their versions with what each changed, and an owner's decisions on them.

use std::cmp::Reverse;

use anyhow::Result;
use axum::{Form, extract::Path};
use hermes_adapter::text;
use hermes_base::secrets;
use hermes_skills::{Skill, SkillEditor, SkillSource, SkillStats};
use hermes_store::{Db, SkillVersion};
use hermes_types::SKILL_FILE;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    change::{Answer, Done},
    failure::Failure,
    paging::PAGE_SIZE,
    render::{Screen, is_shown_in, segment},
    version::{ensure_may_replace, version_of},
    visit::Visit,
};

const MAX_DESCRIPTION_CHARS: usize = 200;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Keep,
    Share,
    Discard,
    Uninstall,
}

#[derive(Deserialize)]
pub(crate) struct Edit {
    text: String,
    version: String,
}

pub(crate) async fn list(visit: Visit) -> Screen {
    let catalog = visit.blocking(|visit| Ok(visit.agent.skills.catalog())).await?;
    let read = move |visit: &Visit, db: &Db| {
        let words = visit.parameter("q");
        let has_words = |skill: &Skill| is_shown_in(&format!("{} {}", skill.name(), description(skill)), &words);
        let mut skills: Vec<_> = catalog.owners.values().filter(|skill| has_words(skill)).collect();
        skills.sort_by_key(|skill| (Reverse(skill.source == SkillSource::Pending), skill.source.is_shared()));
        let (skills, pager) = visit.page_of(skills.into_iter().skip(visit.offset()));
        let rows = skills.into_iter().map(|skill| Ok(summary(skill, &db.skill_versions(skill.name())?)));
        let faults: Vec<_> = catalog.faults.iter().take(PAGE_SIZE).collect();
        Ok(
            json!({"q": visit.parameter("q"), "skills": rows.collect::<Result<Value>>()?, "faults": faults, "pager": pager}),
        )
    };
    visit.screen("skills", visit.read(read).await?).await
}

/// A skill that has been removed still has its versions.
pub(crate) async fn show(visit: Visit, Path(name): Path<String>) -> Screen {
    let (name, versions) = versions(&visit, name).await?;
    let gather = move |visit: &Visit| {
        let catalog = visit.agent.skills.catalog();
        let skill = catalog.find(&name);
        let (shown, pager) = visit.page_of(versions.iter().rev().skip(visit.offset()));
        Ok(json!({
            "name": name, "skill": skill.map(|skill| summary(skill, &versions)),
            "text": skill.map(|skill| skill.read(SKILL_FILE)).transpose()?, "files": skill.map(|skill| skill.paths()),
            "versions": shown.into_iter().map(|version| describe(visit, version)).collect::<Value>(), "pager": pager,
        }))
    };
    visit.screen("skill", visit.blocking(gather).await?).await
}

pub(crate) async fn show_version(visit: Visit, Path((name, number)): Path<(String, u32)>) -> Screen {
    let (name, versions) = versions(&visit, name).await?;
    let version = versions.iter().find(|version| version.number == number).ok_or_else(Failure::not_found)?;
    let own_name = name.clone();
    let read = move |db: &Db| Ok((db.skill_files(&own_name, number - 1)?, db.skill_files(&own_name, number)?));
    let (before, after) = visit.runtime.store.read(read).await?;
    let diff = visit.blocking(move |_| Ok(hermes_skills::diff(&before, &after))).await?;
    let is_latest = versions.last().is_some_and(|latest| latest.number == number);
    let contents = json!({"name": name, "version": describe(&visit, version), "is_latest": is_latest, "diff": diff});
    visit.screen("skill_version", contents).await
}

pub(crate) async fn show_editor(visit: Visit, Path(name): Path<String>) -> Screen {
    let skill = visit.blocking(move |visit| Ok(visit.agent.skills.catalog().find(&name).cloned())).await?;
    let skill = skill.ok_or_else(Failure::not_found)?;
    let read = move |_: &Visit| {
        let text = skill.read(SKILL_FILE)?;
        Ok(json!({"name": skill.name(), "version": version_of(&text), "text": text}))
    };
    visit.screen("skill_editor", visit.blocking(read).await?).await
}

pub(crate) async fn save(visit: Visit, Path(name): Path<String>, Form(Edit { text, version }): Form<Edit>) -> Answer {
    let done = saved(&visit, &name);
    let rewrite = move |editor: &SkillEditor<'_>| {
        editor.rewrite(&name, &text, |present| ensure_may_replace(present, &text, &version))
    };
    Ok(done.with_detail(edit(&visit, "edited by an owner", rewrite).await?))
}

pub(crate) async fn change(visit: Visit, Path((name, action)): Path<(String, Action)>) -> Answer {
    match action {
        Action::Keep => edit(&visit, "kept", move |editor| editor.keep(&name)).await?,
        Action::Share => edit(&visit, "shared", move |editor| editor.share(&name)).await?,
        Action::Discard => edit(&visit, "discarded", move |editor| editor.discard(&name)).await?,
        Action::Uninstall => edit(&visit, "uninstalled", move |editor| editor.uninstall(&name)).await?,
    }
    Ok(Done::saying(&visit, "dashboard-saved"))
}

pub(crate) async fn restore(visit: Visit, Path((name, number)): Path<(String, u32)>) -> Answer {
    let done = saved(&visit, &name);
    edit(&visit, "rolled back", move |editor| editor.rollback(&name, Some(number))).await?;
    Ok(done)
}

async fn edit<T: Send + 'static>(
    visit: &Visit,
    reason: &str,
    work: impl FnOnce(&SkillEditor<'_>) -> Result<T> + Send + 'static,
) -> Result<T> {
    SkillEditor::run(visit.agent.skills.clone(), visit.runtime.store.clone(), reason.into(), work).await
}

async fn versions(visit: &Visit, name: String) -> Result<(String, Vec<SkillVersion>), Failure> {
    let found = edit(visit, "", move |editor| editor.versions(&name)).await;
    found.map_err(|cause| Failure::new(axum::http::StatusCode::NOT_FOUND, cause))
}

fn saved(visit: &Visit, name: &str) -> Done {
    Done::saying(visit, "dashboard-saved").going_to(visit, &format!("/skills/{}", segment(name)))
}

fn summary(skill: &Skill, versions: &[SkillVersion]) -> Value {
    let uses = SkillStats::of(versions).total;
    json!({
        "name": skill.name(), "state": skill.state(), "uses": uses.finished(), "went_well": uses.succeeded,
        "description": description(skill),
    })
}

fn describe(visit: &Visit, version: &SkillVersion) -> Value {
    json!({
        "number": version.number, "time": visit.time(version.at), "reason": version.reason, "exists": version.exists,
        "uses": version.uses.finished(), "went_well": version.uses.succeeded,
    })
}

/// Secrets are hidden before the text is cut, since half of one would not be found.
fn description(skill: &Skill) -> String {
    text::preview(&secrets::redact(&skill.manifest.description), MAX_DESCRIPTION_CHARS)
}
