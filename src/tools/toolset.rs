//! Tools are switched on and granted in sets. This decides which sets a turn has.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};

use super::Caller;
use crate::{
    config::Config,
    identity::{Person, Role},
};

pub type Toolsets = BTreeSet<Toolset>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Toolset {
    Terminal,
    File,
    Web,
    Vision,
    Documents,
    Tts,
    Memory,
    Skills,
    Todo,
    SessionSearch,
    Clarify,
    Cronjob,
    Messaging,
}

/// Each set with its name, and the least role that has it without a grant.
const TOOLSETS: &[(Toolset, &str, Role)] = &[
    (Toolset::Terminal, "terminal", Role::Owner),
    (Toolset::File, "file", Role::Owner),
    (Toolset::Web, "web", Role::Member),
    (Toolset::Vision, "vision", Role::Member),
    (Toolset::Documents, "documents", Role::Member),
    (Toolset::Tts, "tts", Role::Member),
    (Toolset::Memory, "memory", Role::Member),
    (Toolset::Skills, "skills", Role::Member),
    (Toolset::Todo, "todo", Role::Member),
    (Toolset::SessionSearch, "session_search", Role::Member),
    (Toolset::Clarify, "clarify", Role::Member),
    (Toolset::Cronjob, "cronjob", Role::Member),
    (Toolset::Messaging, "messaging", Role::Owner),
];

/// The name under `platform_toolsets` that holds for scheduled jobs.
pub const JOBS: &str = "cron";

impl Toolset {
    pub fn name(self) -> &'static str {
        TOOLSETS.iter().find(|(set, ..)| *set == self).map_or("", |(_, name, _)| name)
    }

    pub fn all() -> Toolsets {
        TOOLSETS.iter().map(|(set, ..)| *set).collect()
    }

    pub fn any_uses_machine(sets: &Toolsets) -> bool {
        sets.contains(&Self::Terminal) || sets.contains(&Self::File)
    }

    /// The sets that these names stand for. The Python release calls the full set `hermes-<platform>`.
    pub fn named<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Toolsets> {
        let mut sets = Toolsets::new();
        for name in names.into_iter().map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty()) {
            if name == "all" || name.starts_with("hermes-") {
                sets.extend(Self::all());
                continue;
            }
            let known = || TOOLSETS.iter().map(|(_, name, _)| *name).collect::<Vec<_>>().join(", ");
            let found = TOOLSETS.iter().find(|(_, known, _)| *known == name);
            sets.insert(found.with_context(|| format!("there is no toolset `{name}`; there are {}", known()))?.0);
        }
        Ok(sets)
    }

    /// A config may name sets that only the Python release has, and those are passed over.
    pub fn configured(names: &[String]) -> Toolsets {
        names.iter().filter_map(|name| Self::named([name.as_str()]).ok()).flatten().collect()
    }
}

pub struct Grants {
    /// What `--toolsets` asked for, in place of the config.
    pub chosen: Option<Toolsets>,
    by_platform: HashMap<String, Toolsets>,
    /// By `<platform>:<chat>`.
    by_chat: HashMap<String, Toolsets>,
    disabled: Toolsets,
    members: Toolsets,
    /// More for some members, by `<platform>:<id>` of a person or a group.
    extra: HashMap<String, Toolsets>,
}

impl Grants {
    pub fn new(config: &Config) -> Result<Self> {
        let list = |key: &str| {
            Ok::<_, anyhow::Error>(config.yaml.get::<Vec<String>>(key)?.map(|names| Toolset::configured(&names)))
        };
        let lists = |key: &str| -> Result<HashMap<String, Toolsets>> {
            let lists: HashMap<String, Option<Vec<String>>> = config.yaml.get(key)?.unwrap_or_default();
            Ok(lists.into_iter().filter_map(|(name, names)| Some((name, Toolset::configured(&names?)))).collect())
        };
        let usual = TOOLSETS.iter().filter(|(.., role)| *role == Role::Member).map(|(set, ..)| *set);
        Ok(Self {
            chosen: None,
            by_platform: lists("platform_toolsets")?,
            by_chat: config
                .chats
                .iter()
                .filter_map(|(name, chat)| Some((name.clone(), Toolset::configured(chat.toolsets.as_ref()?))))
                .collect(),
            disabled: list("agent.disabled_toolsets")?.unwrap_or_default(),
            members: list("members.toolsets")?.unwrap_or_else(|| usual.collect()),
            extra: lists("members.grants")?,
        })
    }

    /// What an owner has on this platform.
    pub fn enabled_on(&self, platform: &str) -> Toolsets {
        let configured = || &self.by_platform.get(platform).cloned().unwrap_or_else(Toolset::all) - &self.disabled;
        self.chosen.clone().unwrap_or_else(configured)
    }

    pub fn of(&self, caller: &Caller) -> Toolsets {
        let mut sets = self.enabled_on(&caller.person.platform);
        if let Some(allowed) = caller.origin.as_ref().and_then(|origin| self.by_chat.get(&origin.chat().to_string())) {
            sets = &sets & allowed;
        }
        if caller.is_job() {
            // A job has no more than its creator, so that scheduling is no way round a limit.
            sets = &sets & &self.enabled_on(JOBS);
            sets.remove(&Toolset::Clarify);
        }
        if caller.role == Role::Member {
            let holders =
                [Some(caller.person.to_string()), caller.origin.as_ref().map(|origin| origin.chat().to_string())];
            let granted: Toolsets =
                holders.iter().flatten().filter_map(|holder| self.extra.get(holder)).flatten().copied().collect();
            sets.retain(|set| self.members.contains(set) || granted.contains(set));
        }
        sets
    }

    pub fn are_personal(&self, person: &Person) -> bool {
        self.extra.contains_key(&person.to_string())
    }
}
