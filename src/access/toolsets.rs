//! Tools are switched on and granted in sets. This file decides which sets a turn has.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};
use hermes_config::{Config, JOBS, OTHER_SOURCES, Platforms};
use hermes_types::{API_SERVER, Caller, Person, Role, TERMINAL, WEBHOOK};

use crate::settings::{ToolsetKeys, ToolsetLists};

pub(crate) type Toolsets = BTreeSet<Toolset>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Toolset {
    Terminal,
    File,
    CodeExecution,
    Web,
    Vision,
    Documents,
    Tts,
    Memory,
    Skills,
    Todo,
    SessionSearch,
    ChatHistory,
    Delegation,
    Clarify,
    Cronjob,
    Messaging,
    Status,
    /// All MCP servers. A list can also name one, as `mcp-<server>`.
    Mcp,
}

/// Each set with its name, and the least role that has it without a grant.
const TOOLSETS: &[(Toolset, &str, Role)] = &[
    (Toolset::Terminal, "terminal", Role::Owner),
    (Toolset::File, "file", Role::Owner),
    (Toolset::CodeExecution, "code_execution", Role::Owner),
    (Toolset::Web, "web", Role::Member),
    (Toolset::Vision, "vision", Role::Member),
    (Toolset::Documents, "documents", Role::Member),
    (Toolset::Tts, "tts", Role::Member),
    (Toolset::Memory, "memory", Role::Member),
    (Toolset::Skills, "skills", Role::Member),
    (Toolset::Todo, "todo", Role::Member),
    (Toolset::SessionSearch, "session_search", Role::Member),
    (Toolset::ChatHistory, "chat_history", Role::Member),
    (Toolset::Delegation, "delegation", Role::Owner),
    (Toolset::Clarify, "clarify", Role::Member),
    (Toolset::Cronjob, "cronjob", Role::Member),
    (Toolset::Messaging, "messaging", Role::Owner),
    (Toolset::Status, "status", Role::Member),
    (Toolset::Mcp, "mcp", Role::Owner),
];

/// What a turn does not have if it is isolated, since these keep words or read those of other turns.
const NEED_SCOPE: [Toolset; 5] =
    [Toolset::Memory, Toolset::SessionSearch, Toolset::ChatHistory, Toolset::Cronjob, Toolset::Status];

/// The Python release's word for leaving all MCP servers out of a list.
pub const NO_MCP: &str = "no_mcp";

impl Toolset {
    pub fn name(self) -> &'static str {
        TOOLSETS.iter().find(|(set, ..)| *set == self).map_or("", |(_, name, _)| name)
    }

    pub fn all() -> Toolsets {
        TOOLSETS.iter().map(|(set, ..)| *set).collect()
    }

    /// The sets of a platform or a front end for which the settings have no list.
    fn default_on(platform: &str) -> Toolsets {
        match platform {
            WEBHOOK => [Self::Web, Self::Vision].into(),
            API_SERVER => &Self::all() - &[Self::Messaging, Self::Tts].into(),
            _ => Self::all(),
        }
    }

    pub fn any_uses_shell(sets: &Toolsets) -> bool {
        sets.contains(&Self::Terminal) || sets.contains(&Self::File)
    }

    /// The sets that these names stand for.
    pub fn named<'a>(platforms: Platforms, names: impl IntoIterator<Item = &'a str>) -> Result<Toolsets> {
        let mut sets = Toolsets::new();
        for name in names.into_iter().map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty()) {
            if let Some(bundle) = bundle(platforms, &name) {
                sets.extend(bundle);
                continue;
            }
            let Some((set, ..)) = TOOLSETS.iter().find(|(_, known, _)| *known == name) else {
                let known: Vec<_> = TOOLSETS.iter().map(|(_, name, _)| *name).collect();
                bail!("there is no toolset `{name}`; there are {}", known.join(", "));
            };
            sets.insert(*set);
        }
        Ok(sets)
    }

    /// The sets in a list of the settings. Unknown names are ignored, since the Python release has more sets.
    pub fn configured(platforms: Platforms, names: &[String]) -> Toolsets {
        let mut sets: Toolsets =
            names.iter().filter_map(|name| Self::named(platforms, [name.as_str()]).ok()).flatten().collect();
        if names.iter().any(|name| name == NO_MCP) {
            sets.remove(&Self::Mcp);
        }
        sets
    }
}

pub struct Grants {
    platforms: Platforms,
    by_platform: HashMap<String, ToolsetList>,
    /// By `<platform>:<chat>`.
    by_chat: HashMap<String, ToolsetList>,
    disabled: ToolsetList,
    members: ToolsetList,
    /// What members have beyond `members`, by the `<platform>:<id>` of a person or a group.
    member_grants: HashMap<String, ToolsetList>,
}

/// A list of toolsets in the settings.
struct ToolsetList {
    sets: Toolsets,
    /// The names in the list that are not toolsets. They may name MCP servers.
    other_names: Vec<String>,
}

impl ToolsetList {
    fn new(platforms: Platforms, names: &[String]) -> Self {
        let is_other = |name: &&String| Toolset::named(platforms, [name.as_str()]).is_err();
        let other_names = names.iter().filter(is_other).map(|name| name.trim().to_owned()).collect();
        Self { sets: Toolset::configured(platforms, names), other_names }
    }

    /// The list's sets. Given an MCP server, they include `mcp` if the list names that server.
    fn sets(&self, server: Option<&str>) -> Toolsets {
        let mut sets = self.sets.clone();
        if server.is_some_and(|server| self.names_server(server)) {
            sets.insert(Toolset::Mcp);
        }
        sets
    }

    fn names_server(&self, server: &str) -> bool {
        let is_server = |name: &str| name.eq_ignore_ascii_case(server);
        self.other_names.iter().any(|name| is_server(name) || name.strip_prefix("mcp-").is_some_and(is_server))
    }
}

impl Grants {
    pub fn new(config: &Config) -> Result<Self> {
        let keys: ToolsetKeys = config.keys()?;
        let list = |names: &Vec<String>| ToolsetList::new(config.platforms, names);
        let lists =
            |lists: ToolsetLists| lists.into_iter().filter_map(|(name, names)| Some((name, list(&names?)))).collect();
        let by_chat = config.chats.iter().map(|(name, chat)| (name.clone(), chat.toolsets.clone())).collect();
        let members = keys.members.toolsets.unwrap_or_else(|| {
            let of_members = TOOLSETS.iter().filter(|(.., role)| *role == Role::Member);
            of_members.map(|(_, name, _)| name.to_string()).collect()
        });
        Ok(Self {
            platforms: config.platforms,
            by_platform: lists(keys.platform_toolsets),
            by_chat: lists(by_chat),
            disabled: list(&keys.agent.disabled_toolsets),
            members: list(&members),
            member_grants: lists(keys.members.grants),
        })
    }

    /// The sets that an owner has on this platform.
    pub fn enabled_on(&self, platform: &str) -> Toolsets {
        self.on_platform(platform, None)
    }

    pub fn of(&self, caller: &Caller) -> Toolsets {
        self.of_caller(caller, None)
    }

    pub fn has_server_on(&self, platform: &str, server: &str) -> bool {
        self.on_platform(platform, Some(server)).contains(&Toolset::Mcp)
    }

    pub fn has_server(&self, caller: &Caller, server: &str) -> bool {
        self.of_caller(caller, Some(server)).contains(&Toolset::Mcp)
    }

    fn on_platform(&self, platform: &str, server: Option<&str>) -> Toolsets {
        let listed =
            self.by_platform.get(platform).map_or_else(|| Toolset::default_on(platform), |list| list.sets(server));
        &listed - &self.disabled.sets(server)
    }

    fn of_caller(&self, caller: &Caller, server: Option<&str>) -> Toolsets {
        // In the dashboard, people have the tools of the platform on which they signed in.
        let bot = caller.person.signed_in_as().bot;
        let mut sets = match &caller.options.toolsets {
            Some(names) => Toolset::configured(self.platforms, names),
            None if bot.is_local() => self.on_platform(TERMINAL, server),
            None => self.on_platform(bot.platform(), server),
        };
        if caller.is_submitter() {
            sets.remove(&Toolset::Clarify);
        }
        // Only the operator's own flag, on this machine, overrides that setting.
        if !caller.person.bot.is_local() {
            sets = &sets - &self.disabled.sets(server);
        }
        if caller.options.is_isolated {
            sets.retain(|set| !NEED_SCOPE.contains(set));
        }
        let chat = caller.origin.as_ref().map(|origin| origin.without_thread().to_string());
        if let Some(allowed) = chat.as_ref().and_then(|chat| self.by_chat.get(chat)) {
            sets = &sets & &allowed.sets(server);
        }
        if caller.is_job() {
            // A job has no more than its creator, so that scheduling is no way round a limit.
            sets = &sets & &self.on_platform(JOBS, server);
            sets.remove(&Toolset::Clarify);
        }
        if !caller.toolsets.is_empty() {
            sets = &sets & &ToolsetList::new(self.platforms, &caller.toolsets).sets(server);
        }
        if caller.role == Role::Member {
            let mut granted = self.members.sets(server);
            for holder in chat.into_iter().chain([caller.person.to_string()]) {
                granted.extend(self.member_grants.get(&holder).into_iter().flat_map(|list| list.sets(server)));
            }
            sets = &sets & &granted;
        }
        sets
    }

    /// Whether `members.grants` names this person.
    pub fn has_personal_grant(&self, person: &Person) -> bool {
        self.member_grants.contains_key(&person.to_string())
    }
}

/// The sets that a name for several stands for. The Python release calls a platform's default sets
/// `hermes-<platform>`. Any other name that starts so may be an MCP server's.
fn bundle(platforms: Platforms, name: &str) -> Option<Toolsets> {
    if name == "all" {
        return Some(Toolset::all());
    }
    let platform = name.strip_prefix("hermes-")?.replace('-', "_");
    let is_known = OTHER_SOURCES.contains(&&*platform) || platform == "gateway" || platforms.find(&platform).is_some();
    if is_known { Some(Toolset::default_on(&platform)) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn granting_a_server_whose_name_starts_with_hermes_grants_nothing_else() {
        let list = ToolsetList::new(Platforms(&[]), &["hermes-notes".into()]);
        assert_eq!((list.sets(None), list.sets(Some("hermes-notes"))), ([].into(), [Toolset::Mcp].into()));
        assert_eq!(ToolsetList::new(Platforms(&[]), &["hermes-cli".into()]).sets(None), Toolset::all());
    }
}
