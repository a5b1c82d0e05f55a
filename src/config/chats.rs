//! What `config.yaml` says of single chats, under `chats` and by the Python release's keys.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Result, ensure};
use hermes_base::notice_error;
use hermes_types::ChatRef;
use serde::Deserialize;

use crate::{
    chat_allowlists::{ChatAllowlists, OwnKeys},
    chat_names::names_of,
    platforms::Platforms,
    python_chats::{self, PythonKeys},
    setting_names::SettingNames,
    yaml::Yaml,
};

pub struct Chats {
    /// The settings of each chat, by `<platform>:<chat>`.
    chats: BTreeMap<String, Chat>,
    pub allowlists: Arc<ChatAllowlists>,
}

#[derive(Default, Deserialize)]
pub struct Chat {
    pub require_mention: Option<bool>,
    /// Whether its people share a session, as they do in a thread.
    pub shared_session: Option<bool>,
    /// The text to use in place of `SOUL.md`.
    pub persona: Option<String>,
    pub prompt: Option<String>,
    pub model: Option<String>,
    pub provider: Option<String>,
    /// The upper limit for everybody in the chat.
    pub toolsets: Option<Vec<String>>,
    /// The skills that each conversation there starts with.
    pub skills: Option<Vec<String>>,
    /// The chat's whole section, from which the model crate reads the fallbacks and the auxiliary models.
    #[serde(skip)]
    pub section: Yaml,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Keys {
    chats: BTreeMap<String, Yaml>,
}

pub(crate) fn declare_settings(names: &mut SettingNames) {
    names.add_keys::<Keys>();
    names.add_keys_in::<Chat>("chats.*");
    names.add_keys_in::<OwnKeys>("chats.*");
    python_chats::declare_settings(names);
}

impl Chat {
    pub fn has_own_model(&self) -> bool {
        self.model.is_some() || self.provider.is_some()
    }
}

impl Chats {
    pub(crate) fn new(yaml: &Yaml, platforms: Platforms) -> Result<Self> {
        let keys: Keys = yaml.keys()?;
        let mut chats = BTreeMap::new();
        let mut allowlists = ChatAllowlists::default();
        for (name, section) in keys.chats {
            let (platform, id) = name.split_once([':', '：']).unwrap_or_default();
            let (platform, id) = (platform.trim().to_lowercase(), id.trim());
            ensure!(!id.is_empty(), notice_error!("setting-not-a-chat", name = name.as_str()));
            let chat: Option<Chat> = section.read(&format!("chats.{name}"))?;
            allowlists.add_own(platforms, &platform, id, &section)?;
            chats.insert(format!("{platform}:{id}"), Chat { section, ..chat.unwrap_or_default() });
        }

        for (platform, section, keys) in PythonKeys::all(yaml, platforms)? {
            let name = |id: &str| format!("{platform}:{}", id.trim());
            for (id, skills) in keys.skills(&section)? {
                chats.entry(name(&id)).or_default().skills.get_or_insert(skills);
            }
            for (id, prompt) in keys.channel_prompts {
                let chat = chats.entry(name(&id)).or_default();
                chat.prompt = chat.prompt.take().or(prompt);
            }
            for (id, rule) in keys.group_rules.into_iter().filter_map(|(id, rule)| Some((id, rule?))) {
                allowlists.add_rule(platforms, platform, &id, &rule);
                let chat = chats.entry(name(&id)).or_default();
                chat.require_mention = chat.require_mention.or(rule.require_mention);
            }
            for (id, group) in keys.groups.into_iter().filter_map(|(id, group)| Some((id, group?))) {
                allowlists.add_group(platforms, platform, &id, &group);
            }
            allowlists.add_default_policy(platform, &keys.default_group_policy);
        }
        Ok(Self { chats, allowlists: allowlists.into() })
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Chat)> {
        self.chats.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.chats.is_empty() && self.allowlists.is_empty()
    }

    pub fn has_entry(&self, chat: &ChatRef) -> bool {
        self.chats.contains_key(&chat.without_thread().to_string()) || self.allowlists.has_entry(chat)
    }

    /// The names of the chats that have a model of their own.
    pub fn with_own_model(&self) -> impl Iterator<Item = &str> {
        self.iter().filter(|(_, chat)| chat.has_own_model()).map(|(name, _)| name.as_str())
    }

    /// The text that `pick` takes from the settings of the thread, or else from those of its chat.
    pub fn text(&self, chat: Option<&ChatRef>, pick: fn(&Chat) -> &Option<String>) -> Option<&str> {
        self.find(chat?, pick).map(String::as_str)
    }

    /// The skills that are bound to the thread, or else to its chat.
    pub fn skills(&self, chat: &ChatRef) -> &[String] {
        self.find(chat, |chat| &chat.skills).map_or(&[], Vec::as_slice)
    }

    fn find<T>(&self, chat: &ChatRef, pick: fn(&Chat) -> &Option<T>) -> Option<&T> {
        names_of(chat).iter().find_map(|name| pick(self.chats.get(name)?).as_ref())
    }
}
