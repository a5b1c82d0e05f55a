//! Skills that a person names, as `/name` or ahead of the turn. They enter the question, so the prompt stays as it is.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};

use super::{Library, Reader, Shelf, count_use, manifest::key};
use crate::{
    config::Config,
    gateway::Gateway,
    identity::Role,
    store::{Db, SessionId},
    tools::Caller,
};

/// The most skills that one message loads.
const MAX_CALLED: usize = 5;

/// The instructions of these skills, to be put before a question, or an error that names the one that the caller lacks.
/// Each counts as used by the session's running turn.
fn text_for(gateway: &Gateway, caller: &Caller, db: &Db, session: &SessionId, names: &[String]) -> Result<String> {
    let (reader, mut seen) = (Reader::of_chosen(gateway, caller), HashSet::new());
    let distinct = names.iter().filter(|name| seen.insert(key(name)));
    let mut sections = String::new();
    for (skill, main, text) in distinct.map(|name| reader.load(name)).collect::<Result<Vec<_>>>()? {
        count_use(db, &skill, &main, session)?;
        sections.extend(["Follow this skill:\n", &text, "\n\n"]);
    }
    Ok(sections)
}

/// Has every session of this process start with these skills.
pub fn preload(gateway: &mut Gateway, names: &[String]) -> Result<()> {
    let caller = Caller::operator(&gateway.config);
    for name in names.iter().filter(|name| !name.trim().is_empty()) {
        gateway.skills.catalogue().get(name)?;
        let (skill, ..) = Reader::of_chosen(gateway, &caller).load(name)?;
        gateway.skills.preloaded.push(skill.name().to_owned());
    }
    Ok(())
}

/// An error that names the first of these skills which somebody of this role does not have.
pub fn ensure_known(config: &Config, role: Role, names: &[String]) -> Result<()> {
    let catalogue = Library::new(config)?.catalogue();
    let known = if role == Role::Owner { &catalogue.owners } else { &catalogue.shared };
    for name in names {
        let skill = known.get(&key(name));
        let skill = skill.with_context(|| format!("there is no skill `{name}`; list the skills to see their names"))?;
        ensure!(skill.shelf != Shelf::Pending, "`{name}` is a draft; keep it first");
    }
    Ok(())
}

/// Puts before `words` the `chosen` skills, those that the words call, and the preloaded ones that the session has not had.
pub fn with_called(
    gateway: &Gateway,
    caller: &Caller,
    db: &Db,
    session: &SessionId,
    chosen: &[String],
    words: &str,
) -> Result<String> {
    // Messages that waited together are joined as paragraphs.
    let openings = words.split("\n\n").filter_map(|paragraph| paragraph.split_whitespace().next());
    let mut called = openings.filter_map(|word| word.strip_prefix(['/', '／', '!'])).peekable();
    let mut names = chosen.to_vec();
    if called.peek().is_some() {
        let reader = Reader::new(gateway, caller);
        names.extend(called.filter(|name| reader.find(name).is_ok()).take(MAX_CALLED).map(str::to_owned));
    }
    for name in &gateway.skills.preloaded {
        if !db.has_used_skill(session, name)? {
            names.push(name.clone());
        }
    }
    if names.is_empty() {
        return Ok(words.to_owned());
    }
    let lead = text_for(gateway, caller, db, session, &names)
        .unwrap_or_else(|error| format!("(A skill was asked for, but {error:#}. Say so in your answer.)\n\n"));
    Ok(format!("{lead}{words}"))
}
