//! Decides who is an owner, who a member and who a stranger.
//!
//! Invariant: the first id of an allowlist becomes an owner only while the home has never had one. That is recorded, so
//! no later change to a list makes an owner.

use std::{
    collections::{HashMap, HashSet},
    slice,
    sync::Arc,
};

use anyhow::{Result, ensure};
use hermes_adapter::{ChatKind, Identity, UserId};
use hermes_base::notice_error;
use hermes_config::{ChatAllowlists, Config, Platforms, has_credential};
use hermes_store::{Db, FirstOwners};
use hermes_types::{ApiUser, BotId, Caller, ChatRef, Person, Role, WEBHOOK};
use parking_lot::Mutex;
use tracing::warn;

use crate::{
    api_keys::ApiKeys,
    pairing,
    settings::{PlatformVariables, RoleKeys, StrangerPolicy, Variables},
};

const OWNERS: &str = "GATEWAY_OWNERS";
/// A longer allowlist is not repeated in the log.
const MAX_LISTED: usize = 20;

pub struct Access {
    pub api_keys: ApiKeys,
    allowlists: HashMap<&'static str, Allowlist>,
    /// How much an id proves on each platform that has a bot here.
    identities: HashMap<&'static str, Identity>,
    chat_allowlists: Arc<ChatAllowlists>,
    has_named_owners: bool,
    /// False for a gateway that only serves programs.
    may_have_bots: bool,
    stranger_policy: StrangerPolicy,
    claim_code: ClaimCode,
}

/// The code for `/claim`, which makes its sender the first owner. There is one only while the home has no owner.
#[derive(Clone, Default)]
pub struct ClaimCode(Arc<Mutex<Option<String>>>);

/// The people whom the settings allow on one platform.
#[derive(Default)]
struct Allowlist {
    /// The ids in `GATEWAY_OWNERS`.
    named_owners: HashSet<UserId>,
    /// The first id of the platform's own list, and that of `GATEWAY_ALLOWED_USERS`.
    first_listed: HashSet<UserId>,
    members: HashSet<UserId>,
    allows_everybody: bool,
    /// Whether its owners may approve, though their ids can be forged.
    allows_approvals: bool,
}

impl Allowlist {
    fn add(&mut self, platforms: Platforms, platform: &str, entries: &[String], allows_everybody: bool) {
        let listed = entries.iter().filter(|entry| *entry != "*");
        let ids = listed.map(|entry| platforms.user_id(platform, id_on(platform, entry).unwrap_or(entry)));
        self.first_listed.extend(ids.clone().take(1));
        self.members.extend(ids);
        self.allows_everybody |= allows_everybody || entries.iter().any(|entry| entry == "*");
    }
}

impl Access {
    pub fn new(config: &Config) -> Result<Self> {
        let variables: Variables = config.variables()?;
        let owners = &variables.gateway_owners;
        for owner in owners {
            let is_name = |name: &str| name.chars().all(|c| c.is_alphabetic() || c == '_');
            let has_platform = owner.split_once(':').is_some_and(|(name, _)| is_name(name));
            ensure!(
                has_platform,
                "{OWNERS} holds `{owner}`, but each entry must be <platform>:<id>, as /whoami shows it"
            );
        }
        let mut allowlists = HashMap::new();
        for platform in config.platforms.iter().map(|platform| platform.name) {
            let own: PlatformVariables = config.platform_variables(platform)?;
            let named = owners.iter().filter_map(|owner| id_on(platform, owner));
            let named_owners = named.map(|id| config.platforms.user_id(platform, id)).collect();
            let mut allowlist =
                Allowlist { named_owners, allows_approvals: own.allow_approvals, ..Allowlist::default() };
            allowlist.add(config.platforms, platform, &own.allowed_users, own.allow_all_users);
            allowlist.add(
                config.platforms,
                platform,
                &variables.gateway_allowed_users,
                variables.gateway_allow_all_users,
            );
            allowlists.insert(platform, allowlist);
        }
        let stranger_policy = config.keys::<RoleKeys>()?.unauthorized_dm_behavior;
        Ok(Self {
            api_keys: ApiKeys::new(config)?,
            allowlists,
            identities: HashMap::new(),
            chat_allowlists: config.chats.allowlists.clone(),
            has_named_owners: !owners.is_empty(),
            may_have_bots: config.shares_gateway()
                || config.platforms.iter().any(|it| has_credential(it, &config.vars)),
            stranger_policy,
            claim_code: ClaimCode::default(),
        })
    }

    /// Takes in what the adapters say of their senders. No list counts on a platform where only a machine writes.
    pub fn with_identities(mut self, identities: impl IntoIterator<Item = (&'static str, Identity)>) -> Self {
        self.identities.extend(identities);
        self.allowlists.retain(|platform, _| self.identities.get(platform) != Some(&Identity::Machine));
        self
    }

    pub(crate) fn is_machine(&self, platform: &str) -> bool {
        self.identities.get(platform) == Some(&Identity::Machine)
    }

    /// Whether anybody could pose as a sender of this bot, and the settings do not accept that risk. An owner there
    /// approves nothing and gives nobody rights.
    pub fn has_weak_identity(&self, bot: &BotId) -> bool {
        self.identities.get(bot.platform()) == Some(&Identity::Weak)
            && !self.allowlists.get(bot.platform()).is_some_and(|allowlist| allowlist.allows_approvals)
    }

    /// The highest role that the person has under their id, the given aliases or any alias that is stored for them.
    pub fn role(&self, db: &Db, person: &Person, aliases: &[UserId]) -> Result<Option<Role>> {
        if person.bot.is_local() {
            return Ok(Some(Role::Owner));
        }
        if person.bot.is_dashboard() {
            let own = person.signed_in_as();
            let role = if own.bot.is_dashboard() { None } else { self.role(db, &own, &[])? };
            return Ok(role.filter(|role| *role == Role::Owner));
        }
        if let Some(user) = ApiUser::of(person) {
            return self.api_keys.role(db, user);
        }
        // A route's secret has been checked, but anybody may have written what its sender passes on.
        if person.bot.platform() == WEBHOOK {
            return Ok(Some(Role::Member));
        }
        if self.is_machine(person.bot.platform()) {
            return Ok(if db.is_removed(person)? { None } else { Some(Role::Member) });
        }
        let Some(allowlist) = self.allowlists.get(person.bot.platform()) else { return Ok(None) };
        let listed_owners = self.listed_owners(db)?;
        let is_owner = |person: &Person| allowlist.named_owners.contains(&person.id) || listed_owners.contains(person);
        if is_owner(person) {
            return Ok(Some(Role::Owner));
        }
        let stored_aliases = db.profile(person)?.aliases;
        let ids: HashSet<_> = [&person.id].into_iter().chain(aliases).chain(&stored_aliases).collect();
        let mut role = None;
        let mut is_removed = false;
        for id in ids {
            let person = Person { bot: person.bot.clone(), id: id.clone() };
            if is_owner(&person) {
                return Ok(Some(Role::Owner));
            }
            if allowlist.allows_everybody || allowlist.members.contains(id) {
                role = role.max(Some(Role::Member));
            }
            role = role.max(db.paired_role(&person)?);
            is_removed |= db.is_removed(&person)?;
        }
        Ok(role.filter(|role| *role == Role::Owner || !is_removed))
    }

    /// Whether an owner has shut the person out, under any of their ids.
    pub fn is_removed(&self, db: &Db, person: &Person, aliases: &[UserId]) -> Result<bool> {
        for id in aliases.iter().cloned().chain(db.profile(person)?.aliases).chain([person.id.clone()]) {
            if db.is_removed(&Person { bot: person.bot.clone(), id })? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(crate) fn undo_removal(&self, db: &Db, person: &Person) -> Result<()> {
        let known = db.person_by_alias(person.clone())?;
        let mut ids = db.profile(&known)?.aliases.into_iter().chain([known.id.clone()]);
        ids.try_for_each(|id| db.set_removed(&Person { bot: known.bot.clone(), id }, false))
    }

    /// The platforms on which everybody is a member.
    pub fn open_platforms(&self) -> Vec<&'static str> {
        let mut open: Vec<_> =
            self.allowlists.iter().filter(|(_, it)| it.allows_everybody).map(|(name, _)| *name).collect();
        open.sort_unstable();
        open
    }

    /// Everybody who is on an allowlist.
    pub fn listed(&self) -> impl Iterator<Item = Person> {
        self.people(|allowlist| &allowlist.members)
    }

    fn people(&self, ids: fn(&Allowlist) -> &HashSet<UserId>) -> impl Iterator<Item = Person> {
        self.allowlists.iter().flat_map(move |(platform, allowlist)| {
            ids(allowlist).iter().map(|id| Person { bot: BotId::of_platform(platform), id: id.clone() })
        })
    }

    fn is_listed(&self, person: &Person) -> bool {
        self.allowlists.get(person.bot.platform()).is_some_and(|allowlist| allowlist.members.contains(&person.id))
    }

    /// The owners on all platforms, sorted.
    pub fn owners(&self, db: &Db) -> Result<Vec<Person>> {
        let mut owners = self.listed_owners(db)?;
        owners.extend(self.people(|allowlist| &allowlist.named_owners));
        owners.extend(db.paired()?.into_iter().filter(|paired| paired.role == Role::Owner).map(|paired| paired.person));
        owners.retain(|owner| !self.is_machine(owner.bot.platform()));
        owners.sort_by_key(Person::to_string);
        owners.dedup();
        Ok(owners)
    }

    /// The owners among those on the allowlists. Before a gateway's first start, the first ids are not recorded yet.
    fn listed_owners(&self, db: &Db) -> Result<Vec<Person>> {
        if self.has_named_owners {
            return Ok(Vec::new());
        }
        let mut owners = db.listed_owners()?;
        owners.retain(|owner| self.is_listed(owner));
        let first = self.people(|allowlist| &allowlist.first_listed);
        let unrecorded: Vec<_> = first.filter(|person| !owners.contains(person)).collect();
        if !unrecorded.is_empty() && self.first_ids_are_owners(db)? {
            owners.extend(unrecorded);
        }
        Ok(owners)
    }

    /// Whether the first id of each allowlist is an owner by being first, and is not recorded as one yet.
    pub fn first_ids_are_owners(&self, db: &Db) -> Result<bool> {
        if self.has_named_owners {
            return Ok(false);
        }
        Ok(match db.first_owners()? {
            FirstOwners::Open => db.paired()?.iter().all(|paired| paired.role != Role::Owner),
            FirstOwners::BesideOthers => true,
            FirstOwners::Recorded => false,
        })
    }

    /// Whether the next id to be put on this platform's allowlist becomes an owner.
    pub fn next_listed_is_owner(&self, db: &Db, platform: &str) -> Result<bool> {
        Ok(self.can_start_allowlist(platform) && self.first_ids_are_owners(db)?)
    }

    /// Records the ids that are owners by being first. Once the home has an owner, being first makes nobody an owner.
    pub fn record_first_owners(&self, db: &Db) -> Result<()> {
        if self.first_ids_are_owners(db)? {
            self.people(|allowlist| &allowlist.first_listed).try_for_each(|owner| db.add_listed_owner(&owner))?;
        }
        if db.first_owners()? == FirstOwners::BesideOthers || !self.owners(db)?.is_empty() {
            db.mark_first_owners_recorded()?;
        }
        Ok(())
    }

    /// Makes a person an owner. Somebody on an allowlist stays one only while they are on it, and anybody else is
    /// paired as one.
    pub fn promote(&self, db: &Db, person: &Person) -> Result<()> {
        self.undo_removal(db, person)?;
        self.record_first_owners(db)?;
        db.mark_first_owners_recorded()?;
        if self.is_listed(person) && !self.has_named_owners {
            return db.add_listed_owner(person);
        }
        let paired = db.paired()?.into_iter().find(|paired| paired.person == *person);
        let name = db.profile(person)?.name.or(paired.and_then(|paired| paired.name));
        db.pair(person, name.as_deref(), Role::Owner)
    }

    /// Whether this platform has no allowlist yet, and somebody on one could be an owner.
    pub fn can_start_allowlist(&self, platform: &str) -> bool {
        !self.has_named_owners && self.allowlists.get(platform).is_some_and(|allowlist| allowlist.members.is_empty())
    }

    /// Records as an owner somebody who has just been put on an allowlist, and so needs no pairing.
    pub fn record_listed_owner(&self, db: &Db, person: &Person) -> Result<()> {
        db.unpair(person)?;
        self.record_first_owners(db)?;
        db.mark_first_owners_recorded()?;
        db.add_listed_owner(person)
    }

    /// Makes an owner a member, under every id that is known of them.
    pub fn demote(&self, db: &Db, person: &Person) -> Result<()> {
        self.record_first_owners(db)?;
        let known = db.person_by_alias(person.clone())?;
        let mut was_owner = false;
        for id in db.profile(&known)?.aliases.into_iter().chain([known.id.clone()]) {
            let person = Person { bot: known.bot.clone(), id };
            let is_named = self.people(|allowlist| &allowlist.named_owners).any(|named| named == person);
            ensure!(!is_named, notice_error!("owner-is-named", person = person.to_string()));
            was_owner |= db.remove_listed_owner(&person)?;
            let paired = db.paired()?.into_iter().find(|paired| paired.person == person && paired.role == Role::Owner);
            if let Some(paired) = paired {
                db.pair(&person, paired.name.as_deref(), Role::Member)?;
                was_owner = true;
            }
        }
        ensure!(was_owner, "{person} is no owner; `hermes pairing list` shows who is");
        self.end_sign_ins_of_former_owners(db)
    }

    /// Returns false if the person was not paired.
    pub fn unpair(&self, db: &Db, person: &Person) -> Result<bool> {
        let was_paired = db.unpair(person)?;
        self.end_sign_ins_of_former_owners(db)?;
        Ok(was_paired)
    }

    fn end_sign_ins_of_former_owners(&self, db: &Db) -> Result<()> {
        for sign_in in db.sign_ins()? {
            if self.role(db, &sign_in.person, &[])? != Some(Role::Owner) {
                db.delete_sign_in(&sign_in.id)?;
            }
        }
        Ok(())
    }

    /// The person's role in one chat. In a group that an owner has opened, everybody who was not removed is at least a
    /// member. A member whom the chat's own allowlist keeps out has none.
    pub fn role_in(
        &self,
        db: &Db,
        chat: Option<&ChatRef>,
        person: &Person,
        aliases: &[UserId],
    ) -> Result<Option<Role>> {
        let role = self.role(db, person, aliases)?;
        let Some(chat) = chat.filter(|_| role != Some(Role::Owner)) else { return Ok(role) };
        let is_member = role.is_some() || (is_open_group(db, chat)? && !self.is_removed(db, person, aliases)?);
        let is_group = || Ok(db.known_chat(chat)?.is_some_and(|known| known.kind == ChatKind::Group));
        Ok((is_member && !self.is_kept_out(db, chat, is_group, person, aliases)?).then_some(Role::Member))
    }

    /// Whether the chat's own allowlists keep the person out. They keep an owner out only of a chat that is closed.
    pub fn is_kept_out(
        &self,
        db: &Db,
        chat: &ChatRef,
        is_group: impl FnOnce() -> Result<bool>,
        person: &Person,
        aliases: &[UserId],
    ) -> Result<bool> {
        let lists = self.chat_allowlists.of(chat, is_group)?;
        if lists.is_empty() {
            return Ok(false);
        }
        let ids = [slice::from_ref(&person.id), aliases, &db.profile(person)?.aliases].concat();
        Ok(lists.iter().any(|list| list.is_closed)
            || (lists.iter().any(|list| !list.admits(&ids)) && self.role(db, person, aliases)? != Some(Role::Owner)))
    }

    /// The role that the caller has now.
    pub fn role_of(&self, db: &Db, caller: &Caller) -> Result<Option<Role>> {
        self.role_in(db, caller.origin.as_ref(), &caller.person, &[])
    }

    /// Opens a group to all its people, or closes it again. Returns whether it is open afterwards.
    pub fn toggle_open(&self, db: &Db, chat: &ChatRef) -> Result<bool> {
        let is_open = !is_open_group(db, chat)?;
        db.save_bot_state(&chat.bot, &open_group_key(chat), &is_open.to_string())?;
        Ok(is_open)
    }

    pub fn offers_pairing(&self) -> bool {
        self.stranger_policy == StrangerPolicy::Pair
    }

    pub fn has_owner_on(&self, db: &Db, platform: &str) -> Result<bool> {
        Ok(self.owners(db)?.iter().any(|owner| owner.bot.platform() == platform))
    }

    /// A gateway calls this before it goes by these settings. It records the first owners, and while there is none, it
    /// logs a code for `/claim`, or else what works instead.
    pub fn activate(&self, db: &Db) -> Result<()> {
        self.record_first_owners(db)?;
        self.end_sign_ins_of_former_owners(db)?;
        let mut needs_code = self.may_have_bots && self.owners(db)?.is_empty();
        if needs_code && let Some(platform) = self.platform_if_all_are_weak() {
            warn!(
                "the bot has no owner yet, and a sender can be forged on {platform}, so no message can make one. Run \
                 `hermes setup {platform}`, or set {OWNERS}={platform}:<your id> in .env"
            );
            needs_code = false;
        }
        let claim_code = self.claim_code.clone();
        db.after_commit(move || {
            let mut claim_code = claim_code.0.lock();
            if !needs_code {
                *claim_code = None;
            } else if claim_code.is_none() {
                let code = claim_code.insert(pairing::new_code());
                warn!("the bot has no owner yet. To become it, send the bot this message: /claim {code}");
            }
        });
        Ok(())
    }

    /// One of the platforms on which people write, if a sender can be forged on each of them.
    fn platform_if_all_are_weak(&self) -> Option<&'static str> {
        let mut platforms = self.identities.keys().copied().filter(|platform| !self.is_machine(platform));
        let first = platforms.clone().min();
        first.filter(|_| platforms.all(|platform| self.has_weak_identity(&BotId::of_platform(platform))))
    }

    /// Uses a code that the process owns, so that one which was logged stays valid across a reload of the settings.
    pub fn with_claim_code(self, claim_code: ClaimCode) -> Self {
        Self { claim_code, ..self }
    }

    pub fn is_unclaimed(&self) -> bool {
        self.claim_code.0.lock().is_some()
    }

    /// Makes this person an owner if the code is right. It works once, and not after an owner was made another way.
    pub fn claim(&self, db: &Db, person: &Person, name: Option<&str>, code: &str) -> Result<()> {
        let is_right = self.claim_code.0.lock().as_ref().is_some_and(|expected| expected.eq_ignore_ascii_case(code));
        if !is_right {
            return Ok(());
        }
        if self.has_weak_identity(&person.bot) {
            let platform = person.bot.platform();
            warn!("/claim does not count on {platform}, where ids can be forged; run `hermes setup {platform}`");
            return Ok(());
        }
        if self.owners(db)?.is_empty() {
            db.pair(person, name, Role::Owner)?;
            db.mark_first_owners_recorded()?;
        }
        let claim_code = self.claim_code.clone();
        db.after_commit(move || *claim_code.0.lock() = None);
        Ok(())
    }
}

/// The line of `.env` that would add this person to their platform's allowlist.
pub fn allowlist_line_with(person: &Person, config: &Config) -> String {
    let variable = config.platforms.variable(person.bot.platform(), "ALLOWED_USERS");
    let mut ids = config.vars.list(&variable);
    if ids.len() > MAX_LISTED {
        ids = vec!["<the ids already there>"];
    }
    ids.push(person.id.as_str());
    format!("{variable}={}", ids.join(","))
}

fn is_open_group(db: &Db, chat: &ChatRef) -> Result<bool> {
    Ok(db.bot_state(&chat.bot, &open_group_key(chat))?.as_deref() == Some("true"))
}

fn open_group_key(chat: &ChatRef) -> String {
    format!("open {}", chat.place.chat)
}

/// The id in `<platform>:<id>`, if it is on this platform.
fn id_on<'a>(platform: &str, entry: &'a str) -> Option<&'a str> {
    let (name, id) = entry.split_once(':')?;
    if name.eq_ignore_ascii_case(platform) { Some(id.trim()) } else { None }
}
