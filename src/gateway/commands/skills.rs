//! `/skills`: anybody lists the skills that they can call, and an owner decides what becomes of what was learnt.

use anyhow::Result;
use hermes_adapter::text;
use hermes_base::{literal, notice};
use hermes_skills::{Skill, SkillEditor, SkillReader, SkillSource};
use hermes_types::SKILL_FILE;

use crate::commands::context::{Context, EffectContext};

const MAX_LISTED: usize = 60;
const MAX_SHOWN_CHARS: usize = 6000;

pub(crate) fn skills(cx: &EffectContext<'_>) -> Result<Option<String>> {
    let (verb, name) = cx.verb();
    if matches!(verb.as_str(), "keep" | "discard" | "share" | "rollback")
        && let Some(refusal) = cx.refusal_if_forgeable(&format!("skills {verb}"))
    {
        return Ok(Some(refusal));
    }
    let caller = cx.caller();
    let reader = SkillReader::new(&cx.agent.skills, &cx.agent.grants, &caller);
    let editor = |reason| SkillEditor::lock(&cx.agent.skills, &cx.runtime.store, None, reason);
    let done = |id: &str| notice!(cx.language, id, name = literal(name), slash = cx.slash());
    let outcome = match (verb.as_str(), name.is_empty()) {
        ("" | "list", _) => {
            Ok(list(cx, "skills-list", reader.listed().filter(|skill| skill.source != SkillSource::Pending)))
        }
        ("show", false) => reader.find(name).and_then(|skill| skill.read(SKILL_FILE)).map(|main| quoted(&main)),
        // Even the names of what was learnt are the owners' own.
        ("pending" | "keep" | "discard" | "share" | "rollback", _) if !hermes_skills::may_learn(&caller) => {
            Ok(done("skills-not-here"))
        }
        ("pending", _) => {
            let catalog = cx.agent.skills.catalog();
            let pending = catalog.owners.values().filter(|skill| skill.source == SkillSource::Pending);
            Ok(list(cx, "skills-pending", pending.map(AsRef::as_ref)))
        }
        ("keep", false) => editor("kept")?.keep(name).map(|()| done("skill-kept")),
        ("discard", false) => editor("discarded")?.discard(name).map(|()| done("skill-discarded")),
        ("share", false) => editor("shared")?.share(name).map(|()| done("skill-shared")),
        ("rollback", false) => editor("rolled back")?.rollback(name, None).map(|_| done("skill-rolled-back")),
        _ => Ok(done("skills-usage")),
    };
    Ok(Some(outcome.unwrap_or_else(|error| cx.failure(&error))))
}

/// A new skill can be called at once, but a session's prompt lists only those that there were when it was built.
pub(crate) fn reload(cx: &Context<'_>) -> Result<Option<String>> {
    if cx.is_busy()? {
        return Ok(Some(cx.busy()));
    }
    let skills = cx.agent.skills.clone();
    cx.db.after_commit_blocking(move || drop(skills.rescan()));
    if let Some(session) = cx.db.current_session(&cx.session_key)?.filter(|session| session.role == cx.role) {
        cx.rebuild_prompt(session)?;
    }
    Ok(Some(notice!(cx.language, "reloaded-skills")))
}

fn list<'a>(cx: &EffectContext<'_>, heading: &str, skills: impl Iterator<Item = &'a Skill>) -> String {
    let skills: Vec<_> = skills.collect();
    let line =
        |skill: &&Skill| format!("\n- `{}` — {}", skill.name(), literal(text::clip(&skill.manifest.description, 80)));
    let lines: String = skills.iter().take(MAX_LISTED).map(line).collect();
    let more = if skills.len() > MAX_LISTED { "\n- …" } else { "" };
    format!("{}\n{lines}{more}", notice!(cx.language, heading, count = skills.len(), slash = cx.slash()))
}

/// As a block of code, so that an owner who is to keep a pending skill sees all that the model would, comments
/// included.
fn quoted(main: &str) -> String {
    text::clip(main, MAX_SHOWN_CHARS).lines().map(|line| format!("    {line}\n")).collect()
}
