//! Who is an owner, who a member and who a stranger. Nobody is let in unless a setting says so.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, Result, bail};
use hermes_adapter::{UserId, Vars};

use super::pairing;
use crate::{
    config::Config,
    identity::{Location, Person, Role, TERMINAL},
    registry,
    store::{Db, Taken},
    tools::Caller,
};

const OWNERS: &str = "GATEWAY_OWNERS";
const EVERYWHERE: &str = "GATEWAY";
/// A longer list is not repeated in the log.
const MAX_LISTED: usize = 20;

pub struct Access {
    doors: HashMap<&'static str, Door>,
    has_named_owners: bool,
    /// Whether strangers are offered pairing, if the config says. Else they are where there is no allowlist.
    offers_pairing: Option<bool>,
    /// What makes its bearer the first owner, while there is none.
    claim_code: Arc<Mutex<Option<String>>>,
}

/// Who may come in by one platform.
#[derive(Default)]
struct Door {
    owners: HashSet<UserId>,
    members: HashSet<UserId>,
    is_open: bool,
}

impl Access {
    pub fn new(config: &Config) -> Result<Self> {
        let vars = &config.vars;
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
        let offers_pairing = match config.yaml.word("unauthorized_dm_behavior")?.as_deref() {
            None => None,
            Some("pair") => Some(true),
            Some("ignore") => Some(false),
            Some(other) => {
                bail!("`unauthorized_dm_behavior` in config.yaml is `{other}`, but must be pair or ignore")
            }
        };
        let doors = registry::PLATFORMS.iter().map(|platform| door(platform.name)).collect::<Result<_>>()?;
        Ok(Self { doors, has_named_owners: !owners.is_empty(), offers_pairing, claim_code: Arc::default() })
    }

    /// A person's present role, by any id that the platform has ever given for them or gives now.
    pub fn role(&self, db: &Db, person: &Person, aliases: &[UserId]) -> Result<Option<Role>> {
        if person.platform == TERMINAL {
            return Ok(Some(Role::Owner));
        }
        let Some(door) = self.doors.get(person.platform.as_str()) else { return Ok(None) };
        let known = db.profile(person)?.aliases;
        let mut role = door.is_open.then_some(Role::Member);
        for id in [&person.id].into_iter().chain(aliases).chain(&known).collect::<HashSet<_>>() {
            let person = Person { platform: person.platform.clone(), id: id.clone() };
            let is_listed = door.members.contains(id);
            // The Python release had no members, so who was listed there stays an owner until owners are named.
            let was_owner =
                is_listed && !self.has_named_owners && db.taken(Taken::Owner, &person.to_string())?.is_some();
            let listed = if was_owner || door.owners.contains(id) {
                Some(Role::Owner)
            } else {
                is_listed.then_some(Role::Member)
            };
            role = role.max(listed).max(db.paired_role(&person)?);
        }
        Ok(role)
    }

    /// Whether `GATEWAY_OWNERS` is set.
    pub fn has_named_owners(&self) -> bool {
        self.has_named_owners
    }

    /// All who are on an allowlist.
    pub fn listed(&self) -> impl Iterator<Item = Person> {
        self.doors.iter().flat_map(|(platform, door)| {
            door.members.iter().map(|id| Person { platform: (*platform).into(), id: id.clone() })
        })
    }

    pub fn is_open_to_all(&self, platform: &str) -> bool {
        self.doors.get(platform).is_some_and(|door| door.is_open)
    }

    /// Their role in one chat. Where an owner has opened that, everybody is at least a member.
    pub fn role_in(&self, db: &Db, at: Option<&Location>, person: &Person, aliases: &[UserId]) -> Result<Option<Role>> {
        match (self.role(db, person, aliases)?, at) {
            (None, Some(at)) => Ok(self.is_open(db, at)?.then_some(Role::Member)),
            (role, _) => Ok(role),
        }
    }

    /// The role that the caller has now.
    pub fn role_of(&self, db: &Db, caller: &Caller) -> Result<Option<Role>> {
        self.role_in(db, caller.origin.as_ref(), &caller.person, &[])
    }

    /// Opens a group to all its people, or closes it again. True if it is open now.
    pub fn toggle_open(&self, db: &Db, at: &Location) -> Result<bool> {
        let is_open = !self.is_open(db, at)?;
        db.save_note(&at.platform, "", &format!("open {}", at.place.chat), &is_open.to_string()).map(|()| is_open)
    }

    fn is_open(&self, db: &Db, at: &Location) -> Result<bool> {
        Ok(db.note(&at.platform, "", &format!("open {}", at.place.chat))?.is_some_and(|note| note == "true"))
    }

    pub fn offers_pairing(&self, platform: &str) -> bool {
        self.offers_pairing.unwrap_or_else(|| self.doors.get(platform).is_some_and(|door| door.members.is_empty()))
    }

    pub fn has_owner_on(&self, db: &Db, platform: &str) -> Result<bool> {
        let is_listed = self.doors.get(platform).is_some_and(|door| !door.owners.is_empty());
        Ok(is_listed || db.paired()?.iter().any(|it| it.role == Role::Owner && it.person.platform == platform))
    }

    /// Makes a code by which somebody can become the owner, if there is no owner.
    pub fn open_claim(&self, db: &Db) -> Result<Option<String>> {
        let has_owner = self.lists_owner() || db.paired()?.iter().any(|paired| paired.role == Role::Owner);
        let code = (!has_owner).then(pairing::new_code);
        self.claim_code.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&code);
        Ok(code)
    }

    /// A code that was given out stays good, unless the new settings name an owner.
    pub(super) fn go_on_from(&mut self, earlier: &Self) {
        if !self.lists_owner() {
            self.claim_code = earlier.claim_code.clone();
        }
    }

    fn lists_owner(&self) -> bool {
        self.doors.values().any(|door| !door.owners.is_empty())
    }

    pub fn is_unclaimed(&self) -> bool {
        self.claim_code.lock().unwrap_or_else(PoisonError::into_inner).is_some()
    }

    /// Makes this person an owner if the code is right. It works once, and not after an owner was made another way.
    pub fn claim(&self, db: &Db, person: &Person, name: Option<&str>, code: &str) -> Result<()> {
        let taken = self
            .claim_code
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take_if(|right| right.eq_ignore_ascii_case(code));
        if taken.is_some() && db.paired()?.iter().all(|paired| paired.role != Role::Owner) {
            db.pair(person, name, Role::Owner)?;
        }
        Ok(())
    }
}

/// Whether the next id to be put on this platform's allowlist becomes an owner.
pub fn next_listed_is_owner(platform: &str, vars: &Vars) -> bool {
    vars.list(OWNERS).is_empty() && vars.list(&registry::variable(platform, "ALLOWED_USERS")).is_empty()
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
