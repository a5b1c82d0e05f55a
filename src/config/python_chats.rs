//! The keys by which the Python release sets up single chats. It reads each for a few platforms, and here all have them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use crate::{
    chat_allowlists::{Group, GroupRule},
    lenient::Text,
    platforms::Platforms,
    setting_names::SettingNames,
    yaml::Yaml,
};

/// The sections in which they may stand, strongest first.
const SECTIONS: [&str; 3] = ["<p>", "platforms.<p>.extra", "platforms.<p>"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct PythonKeys {
    pub channel_prompts: BTreeMap<String, Option<String>>,
    channel_skill_bindings: Vec<Binding>,
    dm_topics: Yaml,
    group_topics: Yaml,
    pub group_rules: BTreeMap<String, Option<GroupRule>>,
    pub default_group_policy: Text,
    pub groups: BTreeMap<String, Option<Group>>,
}

/// The skills of a channel or a thread.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Binding {
    id: String,
    skills: Vec<String>,
    skill: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ChatWithTopics {
    chat_id: String,
    topics: Vec<Topic>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Topic {
    /// The Python release makes a topic that has none, and then writes its id here.
    thread_id: Option<String>,
    skill: Option<String>,
}

pub(crate) fn declare_settings(names: &mut SettingNames) {
    let [first, others @ ..] = SECTIONS;
    names.add_keys_in::<PythonKeys>(first);
    let mut own = SettingNames::default();
    own.add_keys::<PythonKeys>();
    for (section, key) in others.iter().flat_map(|section| own.keys.iter().map(move |key| (section, key))) {
        names.other_spellings.insert(format!("{section}.{key}"), format!("{first}.{key}"));
    }
}

impl PythonKeys {
    /// Each section that a platform has, with the platform's name and its own.
    pub(crate) fn all(yaml: &Yaml, platforms: Platforms) -> Result<Vec<(&'static str, String, Self)>> {
        let mut all = Vec::new();
        for (platform, section) in platforms.iter().flat_map(|it| SECTIONS.map(|section| (it.name, section))) {
            let name = section.replace("<p>", platform);
            all.extend(yaml.sections(&name)?.into_iter().map(|keys| (platform, name.clone(), keys)));
        }
        Ok(all)
    }

    /// The id of each chat or thread that has skills, with their names. `section` is the name of this one.
    pub(crate) fn skills(&self, section: &str) -> Result<Vec<(String, Vec<String>)>> {
        let mut bound = Vec::new();
        for Binding { id, skills, skill } in &self.channel_skill_bindings {
            bound.push((id.clone(), if skills.is_empty() { skill.iter().cloned().collect() } else { skills.clone() }));
        }
        for (key, value) in [("dm_topics", &self.dm_topics), ("group_topics", &self.group_topics)] {
            for ChatWithTopics { chat_id, topics } in chats_in(value, &format!("{section}.{key}"))? {
                bound.extend(
                    topics.into_iter().filter_map(|it| Some((format!("{chat_id}:{}", it.thread_id?), vec![it.skill?]))),
                );
            }
        }
        bound.retain(|(_, skills)| !skills.is_empty());
        Ok(bound)
    }
}

/// The chats stand in a list, or in a map by their ids.
fn chats_in(value: &Yaml, name: &str) -> Result<Vec<ChatWithTopics>> {
    if !value.root().is_object() {
        return Ok(value.read::<Option<_>>(name)?.unwrap_or_default());
    }
    let by_id: BTreeMap<String, Option<Vec<Topic>>> = value.read(name)?;
    Ok(by_id
        .into_iter()
        .map(|(chat_id, topics)| ChatWithTopics { chat_id, topics: topics.unwrap_or_default() })
        .collect())
}
