//! Loads the skills that a person names, as `/name` or ahead of the turn. They are put into the user message, so the
//! prompt stays as it is.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use hermes_access::Grants;
use hermes_config::Config;
use hermes_store::{Db, Store};
use hermes_types::{Caller, Message, Role, SessionId};
use tracing::warn;

use crate::{
    library::SkillLibrary, manifest::name_key, reader::SkillReader, skill::SkillSource, versions::version_with_text,
};

/// The most skills that one message loads.
const MAX_INVOKED: usize = 5;

/// A user message, preceded by the instructions of the skills that it invokes.
#[derive(Clone, Default)]
pub struct MessageWithSkills {
    pub text: String,
    /// The name and the version of each skill.
    versions: Vec<(String, u32)>,
}

impl MessageWithSkills {
    /// Counts each skill as used by the session's running turn.
    pub fn count_uses(&self, db: &Db, session: &SessionId) -> Result<()> {
        self.versions.iter().try_for_each(|(name, version)| db.start_skill_use(name, *version, session))
    }
}

/// The instructions of these skills, or an error that names one which the caller lacks.
fn instructions(reader: &SkillReader<'_>, store: &Store, names: &[String]) -> Result<MessageWithSkills> {
    let mut seen = HashSet::new();
    let mut loaded = MessageWithSkills::default();
    for name in names.iter().filter(|name| seen.insert(name_key(name))) {
        let (skill, main, text) = reader.load(name)?;
        loaded.versions.push((skill.name().to_owned(), version_with_text(store, &skill, &main)?));
        loaded.text.extend(["Follow this skill:\n", &text, "\n\n"]);
    }
    Ok(loaded)
}

/// The exact names of the skills that are to be preloaded. It fails with the name of one that the caller cannot load.
pub fn resolve_names(
    library: &SkillLibrary,
    grants: &Grants,
    caller: &Caller,
    names: &[String],
) -> Result<Vec<String>> {
    let mut resolved = Vec::new();
    for name in names.iter().filter(|name| !name.trim().is_empty()) {
        library.catalog().get(name)?;
        let (skill, ..) = SkillReader::for_chosen_skills(library, grants, caller).load(name)?;
        resolved.push(skill.name().to_owned());
    }
    Ok(resolved)
}

/// Fails with the name of the first of these skills that somebody with this role does not have.
pub fn ensure_known(config: &Config, role: Role, names: &[String]) -> Result<()> {
    let catalog = SkillLibrary::new(config)?.catalog();
    let known = if role == Role::Owner { &catalog.owners } else { &catalog.shared };
    for name in names {
        let skill = known.get(&name_key(name));
        let skill = skill.with_context(|| format!("there is no skill `{name}`; list the skills to see their names"))?;
        ensure!(skill.source != SkillSource::Pending, "`{name}` is pending; keep it first");
    }
    Ok(())
}

/// Puts three kinds of skills before `words`: the `chosen` ones, those that the words invoke, and the preloaded ones
/// that the session's history lacks. It blocks.
pub fn prepend_skills(
    library: &SkillLibrary,
    grants: &Grants,
    store: &Store,
    caller: &Caller,
    session: &SessionId,
    chosen: &[String],
    words: &str,
) -> Result<MessageWithSkills> {
    // Messages that waited together are joined as paragraphs.
    let first_words = words.split("\n\n").filter_map(|paragraph| paragraph.split_whitespace().next());
    let mut invoked = first_words.filter_map(|word| word.strip_prefix(['/', '／', '!'])).peekable();
    let mut names = chosen.to_vec();
    if invoked.peek().is_some() {
        let reader = SkillReader::new(library, grants, caller);
        names.extend(invoked.filter(|name| reader.find(name).is_ok()).take(MAX_INVOKED).map(str::to_owned));
    }
    if !caller.options.skills.is_empty() {
        let reader = SkillReader::for_chosen_skills(library, grants, caller);
        names.extend(missing_from_history(&reader, store, session, &caller.options.skills)?);
    }
    let mut message = MessageWithSkills::default();
    if !names.is_empty() {
        match instructions(&SkillReader::for_chosen_skills(library, grants, caller), store, &names) {
            Ok(loaded) => message = loaded,
            Err(error) => message.text = format!("(A skill was asked for, but {error:#}. Say so in your answer.)\n\n"),
        }
    }
    message.text.push_str(words);
    Ok(message)
}

/// Those of the skills that the model would not be sent in their present form, as after a compaction or an edit. One that
/// cannot be loaded is left out, or it would spoil every answer in its chat.
fn missing_from_history(
    reader: &SkillReader<'_>,
    store: &Store,
    session: &SessionId,
    names: &[String],
) -> Result<Vec<String>> {
    let session = session.clone();
    let history = store.read_blocking(move |db| db.history(&session))?;
    let is_sent =
        |skill: &str| history.iter().any(|it| matches!(it, Message::User { text, .. } if text.contains(skill)));
    let mut missing = Vec::new();
    for name in names {
        match reader.load(name) {
            Ok((.., text)) if is_sent(&text) => {}
            Ok(_) => missing.push(name.clone()),
            Err(error) => warn!("answering without the skill `{name}`: {error:#}"),
        }
    }
    Ok(missing)
}
