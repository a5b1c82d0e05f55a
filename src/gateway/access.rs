//! Who is an owner, who a member and who a stranger. Nobody is let in unless a setting says so.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use hermes_adapter::{UserId, Vars};

use crate::{
    identity::{Person, Role, TERMINAL},
    registry,
    store::Db,
};

const OWNERS: &str = "GATEWAY_OWNERS";
const EVERYWHERE: &str = "GATEWAY";
/// A longer list is not repeated in the log.
const MAX_LISTED: usize = 20;

pub struct Access(HashMap<&'static str, Door>);

/// Who may come in by one platform.
#[derive(Default)]
struct Door {
    owners: HashSet<UserId>,
    members: HashSet<UserId>,
    is_open: bool,
}

impl Access {
    pub fn new(vars: &Vars) -> Result<Self> {
        let owners = vars.list(OWNERS);
        for owner in &owners {
            owner.split_once(':').filter(|(platform, _)| platform.chars().all(char::is_alphabetic)).with_context(
                || format!("{OWNERS} holds `{owner}`, but each entry must be <platform>:<id>, as /whoami shows it"),
            )?;
        }
        let door = |platform: &'static str| -> Result<(&str, Door)> {
            let mut door = Door::default();
            for prefix in [platform, EVERYWHERE] {
                let listed = vars.list(&registry::variable(prefix, "ALLOWED_USERS"));
                let ids =
                    || listed.iter().filter(|id| **id != "*").map(|id| UserId::new(id_on(platform, id).unwrap_or(id)));
                door.owners.extend(ids().take(usize::from(owners.is_empty())));
                door.members.extend(ids());
                door.is_open |=
                    listed.contains(&"*") || vars.flag(&registry::variable(prefix, "ALLOW_ALL_USERS"))? == Some(true);
            }
            door.owners.extend(owners.iter().filter_map(|owner| id_on(platform, owner)).map(UserId::new));
            Ok((platform, door))
        };
        registry::PLATFORMS.iter().map(|platform| door(platform.name)).collect::<Result<_>>().map(Self)
    }

    /// A person's present role, by any id that the platform has ever given for them or gives now.
    pub fn role(&self, db: &Db, person: &Person, aliases: &[UserId]) -> Result<Option<Role>> {
        if person.platform == TERMINAL {
            return Ok(Some(Role::Owner));
        }
        let Some(door) = self.0.get(person.platform.as_str()) else { return Ok(None) };
        let known = db.profile(person)?.aliases;
        let is_in =
            |list: &HashSet<UserId>| [&person.id].into_iter().chain(aliases).chain(&known).any(|id| list.contains(id));
        Ok(if is_in(&door.owners) {
            Some(Role::Owner)
        } else {
            (door.is_open || is_in(&door.members)).then_some(Role::Member)
        })
    }

    pub fn lets_nobody_in(&self, platform: &str) -> bool {
        self.0.get(platform).is_some_and(|door| !door.is_open && door.members.is_empty() && door.owners.is_empty())
    }
}

/// The line of `.env` that would let this person in as well.
pub fn line_to_admit(person: &Person, vars: &Vars) -> String {
    let variable = registry::variable(&person.platform, "ALLOWED_USERS");
    let mut ids = vars.list(&variable);
    if ids.len() > MAX_LISTED {
        ids = vec!["<the ids already there>"];
    }
    ids.push(person.id.as_str());
    format!("{variable}={}", ids.join(","))
}

/// The id in `<platform>:<id>`, if it is on this platform.
fn id_on<'a>(platform: &str, entry: &'a str) -> Option<&'a str> {
    entry.split_once(':').filter(|(name, _)| name.eq_ignore_ascii_case(platform)).map(|(_, id)| id.trim())
}
