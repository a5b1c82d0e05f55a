//! Who may use the bot in one chat: `allowed_users` and `blocked_users` under `chats`, and the Python release's
//! `group_rules`, `default_group_policy` and `groups`.
//!
//! Invariant: a list only narrows who is let in anyway, and a doubt keeps people out. A list that is left blank admits
//! nobody, one that cannot be read starts nothing, and where several apply, each must admit the person.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use hermes_adapter::UserId;
use hermes_base::notice_error;
use hermes_types::ChatRef;
use serde::Deserialize;

use crate::{chat_names::names_of, lenient::Text, platforms::Platforms, yaml::Yaml};

/// In place of a chat's id, it means each group that has no entry. In a list of people, it means everybody.
const ANY: &str = "*";

/// The lists by the names of their chats, in lower case.
#[derive(Default)]
pub struct ChatAllowlists(BTreeMap<String, Vec<ChatAllowlist>>);

#[derive(Clone, Default)]
pub struct ChatAllowlist {
    /// Whether even owners are kept out.
    pub is_closed: bool,
    /// Without it, all are admitted who are not blocked.
    allowed: Option<HashSet<UserId>>,
    blocked: HashSet<UserId>,
}

/// These stand in a chat's section under `chats`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct OwnKeys {
    allowed_users: Vec<String>,
    blocked_users: Vec<String>,
}

/// An entry of `group_rules`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct GroupRule {
    policy: Option<Text>,
    allowlist: Vec<String>,
    blacklist: Vec<String>,
    pub require_mention: Option<bool>,
}

/// An entry of `groups`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Group {
    #[serde(alias = "allowFrom")]
    allow_from: Vec<String>,
}

impl ChatAllowlists {
    /// All that hold in this chat or thread. `is_group` is asked only if the answer depends on it.
    pub fn of(&self, chat: &ChatRef, is_group: impl FnOnce() -> Result<bool>) -> Result<Vec<&ChatAllowlist>> {
        let lists = |name: &str| self.0.get(&name.to_lowercase()).into_iter().flatten();
        let mut found: Vec<_> = names_of(chat).iter().flat_map(|name| lists(name)).collect();
        if let Some(for_others) = self.0.get(&format!("{}:{ANY}", chat.bot))
            && !self.has_entry(chat)
            && is_group()?
        {
            found.extend(for_others);
        }
        Ok(found)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has_entry(&self, chat: &ChatRef) -> bool {
        self.0.contains_key(&chat.without_thread().to_string().to_lowercase())
    }

    /// Takes the lists in the section of the chat `<platform>:<id>`, if it has any.
    pub(crate) fn add_own(&mut self, platforms: Platforms, platform: &str, id: &str, section: &Yaml) -> Result<()> {
        let has = |key: &str| section.root().get(key).is_some();
        if !has("allowed_users") && !has("blocked_users") {
            return Ok(());
        }
        let name = format!("{platform}:{id}");
        ensure!(platforms.find(platform).is_some(), notice_error!("setting-list-without-platform", name = name));
        let keys: OwnKeys = section.read(&format!("chats.{name}"))?;
        let allowed = has("allowed_users").then(|| ids(platforms, platform, &keys.allowed_users));
        let blocked = ids(platforms, platform, &keys.blocked_users);
        self.add(platform, id, ChatAllowlist { is_closed: false, allowed, blocked });
        Ok(())
    }

    /// As in the Python release, a rule without a policy is open. One with an unknown policy goes by its allowlist.
    pub(crate) fn add_rule(&mut self, platforms: Platforms, platform: &str, id: &str, rule: &GroupRule) {
        let open = ChatAllowlist::default();
        let list = match rule.policy.as_ref().map_or("open".into(), Text::word).as_str() {
            "open" => open,
            "blacklist" => ChatAllowlist { blocked: ids(platforms, platform, &rule.blacklist), ..open },
            policy => ChatAllowlist::of_policy(policy)
                .unwrap_or(ChatAllowlist { allowed: Some(ids(platforms, platform, &rule.allowlist)), ..open }),
        };
        self.add(platform, id, list);
    }

    /// Its other values mean the platform's allowlist, which holds anyway.
    pub(crate) fn add_default_policy(&mut self, platform: &str, policy: &Text) {
        if let Some(list) = ChatAllowlist::of_policy(&policy.word()) {
            self.add(platform, ANY, list);
        }
    }

    /// As in the Python release, a group with an empty list is open.
    pub(crate) fn add_group(&mut self, platforms: Platforms, platform: &str, id: &str, group: &Group) {
        let allowed = (!group.allow_from.is_empty()).then(|| ids(platforms, platform, &group.allow_from));
        self.add(platform, id, ChatAllowlist { allowed, ..ChatAllowlist::default() });
    }

    fn add(&mut self, platform: &str, id: &str, list: ChatAllowlist) {
        self.0.entry(format!("{platform}:{}", id.trim()).to_lowercase()).or_default().push(list);
    }
}

impl ChatAllowlist {
    /// `ids` are all that are known of one person who is no owner.
    pub fn admits(&self, ids: &[UserId]) -> bool {
        let any = UserId::new(ANY);
        let has = |list: &HashSet<UserId>| ids.iter().chain([&any]).any(|id| list.contains(id));
        self.allowed.as_ref().is_none_or(has) && !has(&self.blocked)
    }

    /// For the policies that need no list of people.
    fn of_policy(policy: &str) -> Option<Self> {
        let is_closed = policy == "disabled";
        (is_closed || policy == "admin_only").then(|| Self { is_closed, allowed: Some([].into()), ..Self::default() })
    }
}

/// An id may follow its platform's name, as `/whoami` shows it.
fn ids(platforms: Platforms, platform: &str, typed: &[String]) -> HashSet<UserId> {
    let prefix = format!("{platform}:");
    typed.iter().map(|id| platforms.user_id(platform, id.trim().trim_start_matches(&prefix))).collect()
}
