//! `/members`, `/allow`, `/refuse` and `/remove`, by which an owner decides who may use the bot, and `/claim`, by which
//! the first owner is made.

use anyhow::Result;
use hermes_access::{KnownPerson, Standing};
use hermes_adapter::{ChatKind, Mention, text};
use hermes_base::{literal, notice};
use hermes_types::{BotId, Person, Role};

use crate::commands::context::Context;

/// The limit holds for each heading of a list.
const MAX_LISTED: usize = 100;
const OWNER_WORDS: [&str; 3] = ["owner", "--owner", "所有者"];

/// The people whom a command names, or else the notice that says why that is not clear.
type Named = Result<Vec<KnownPerson>, String>;

pub(crate) fn members(cx: &Context<'_>) -> Result<Option<String>> {
    if cx.incoming.chat_kind == ChatKind::Group {
        return Ok(Some(notice!(cx.language, "members-in-private", slash = cx.slash())));
    }
    let people = cx.agent.access.known_people(cx.db)?;
    let standings = [Standing::Waiting, Standing::Owner, Standing::Member, Standing::Removed];
    let mut sections: Vec<_> = standings.into_iter().filter_map(|standing| section(cx, &people, standing)).collect();
    let open = cx.agent.open_platforms();
    if !open.is_empty() {
        sections.push(notice!(cx.language, "members-everybody", platforms = open.join(", ")));
    }
    sections.push(notice!(cx.language, "members-how", slash = cx.slash()));
    Ok(Some(sections.join("\n\n")))
}

pub(crate) fn allow(cx: &Context<'_>) -> Result<Option<String>> {
    let (written, role) = split_role(cx.arguments, &cx.incoming.mentions);
    if written.is_empty() && cx.incoming.chat_kind == ChatKind::Direct {
        return members(cx);
    }
    // Anybody can take a colleague's name, so a name alone makes no owner.
    for_each(named(cx, written, role == Role::Member)?, |known| {
        let role = cx.agent.access.let_in(cx.db, known, role)?;
        Ok(notice!(cx.language, "paired", who = literal(known.label()), role = role.name()))
    })
}

pub(crate) fn refuse(cx: &Context<'_>) -> Result<Option<String>> {
    for_each(named(cx, cx.arguments, true)?, |known| {
        let who = literal(known.label());
        if !cx.agent.access.refuse(cx.db, known)? {
            return Ok(notice!(cx.language, "refuse-no-request", who = who, slash = cx.slash()));
        }
        Ok(notice!(cx.language, "refused", who = who))
    })
}

pub(crate) fn remove(cx: &Context<'_>) -> Result<Option<String>> {
    for_each(named(cx, cx.arguments, true)?, |known| {
        if let Err(error) = cx.db.savepoint(|| cx.runtime.remove_person(cx.db, known, &cx.incoming.sender))? {
            return Ok(cx.failure(&error));
        }
        Ok(notice!(cx.language, "removed", who = literal(known.label()), slash = cx.slash()))
    })
}

/// The inbox takes a right code before any command runs, as it may come from a stranger.
pub(crate) fn claim(cx: &Context<'_>) -> Result<Option<String>> {
    Ok(Some(notice!(cx.language, if cx.role == Role::Owner { "claimed" } else { "wrong-code" }, slash = cx.slash())))
}

/// Takes a last word such as `owner` off. People choose their own names, so one within a mention does not count.
fn split_role<'a>(arguments: &'a str, mentions: &[Mention]) -> (&'a str, Role) {
    let is_in_a_name = |word: &str| mentions.iter().any(|mention| mention.name.contains(word));
    match arguments.rsplit_once(char::is_whitespace) {
        Some((written, last)) if OWNER_WORDS.contains(&last) && !is_in_a_name(last) => (written.trim(), Role::Owner),
        _ => (arguments, Role::Member),
    }
}

fn for_each(named: Named, decide: impl Fn(&KnownPerson) -> Result<String>) -> Result<Option<String>> {
    Ok(Some(match named {
        Ok(people) => people.iter().map(decide).collect::<Result<Vec<_>>>()?.join("\n"),
        Err(notice) => notice,
    }))
}

/// Finds the people whom the message mentions, or else the one whose code, id or name is `written`.
fn named(cx: &Context<'_>, written: &str, takes_names: bool) -> Result<Named> {
    let people = cx.agent.access.known_people(cx.db)?;
    let known_or_new = |person: Person, name: Option<String>| {
        let known = people.iter().find(|known| known.person.bot == person.bot && known.has_id(person.id.as_str()));
        let known = known.cloned().unwrap_or_else(|| KnownPerson::unknown(person, None));
        known.with_name_if_none(name)
    };
    let mut mentioned = Vec::new();
    for mention in cx.incoming.mentions.iter().filter(|mention| !mention.is_username) {
        let person = Person { bot: cx.incoming.chat.bot.clone(), id: mention.id.clone() };
        mentioned.push(known_or_new(person, Some(mention.name.clone())));
    }
    if !mentioned.is_empty() {
        return Ok(Ok(mentioned));
    }
    if written.is_empty() {
        return Ok(Err(notice!(cx.language, "members-how", slash = cx.slash())));
    }

    let mut found: Vec<_> = people.iter().filter(|known| known.has_id(written)).cloned().collect();
    if found.is_empty()
        && let Some((platform, id)) = written.split_once(':')
        && let Some(platform) = cx.agent.config.platforms.find(platform)
        && let id = cx.agent.config.platforms.user_id(platform.name, id)
        && !id.as_str().is_empty()
        && !id.as_str().contains(' ')
    {
        found.push(known_or_new(Person { bot: BotId::of_platform(platform.name), id }, None));
    }
    let is_by_name = found.is_empty();
    if is_by_name {
        let name = written.trim_start_matches(['@', '＠']).to_lowercase();
        let has_name = |known: &&KnownPerson| known.name.as_ref().is_some_and(|own| own.to_lowercase() == name);
        found.extend(people.iter().filter(has_name).cloned());
    }
    Ok(match found.len() {
        0 => {
            Err(notice!(cx.language, "person-unknown", name = literal(text::preview(written, 40)), slash = cx.slash()))
        }
        1 if takes_names || !is_by_name => Ok(found),
        _ => Err(format!("{}\n{}", notice!(cx.language, "person-unclear"), lines(found.iter()))),
    })
}

fn section(cx: &Context<'_>, people: &[KnownPerson], standing: Standing) -> Option<String> {
    let listed = people.iter().filter(|known| known.standing == standing && cx.agent.serves(&known.person));
    let count = listed.clone().count();
    let heading = notice!(cx.language, &format!("members-{}", standing.name()), count = count);
    if count == 0 { None } else { Some(format!("{heading}\n{}", lines(listed))) }
}

fn lines<'a>(people: impl Iterator<Item = &'a KnownPerson>) -> String {
    let line = |known: &KnownPerson| match &known.code {
        Some(code) if known.standing == Standing::Waiting => format!("\n- {} `{code}`", literal(known.label())),
        _ => format!("\n- {}", literal(known.label())),
    };
    people.take(MAX_LISTED).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_ends_in_owner_makes_no_owner() {
        let role = |arguments, name| split_role(arguments, &[Mention::new("7", name)]).1;
        assert_eq!(role("@Carol - product owner", "Carol - product owner"), Role::Member);
        assert_eq!(role("@Carol owner", "Carol"), Role::Owner);
    }
}
