//! Tells whether a name is that of a setting, and if not, which setting it may be a misspelling of.

use std::collections::BTreeSet;

use hermes_adapter::Platform;
use hermes_config::{Key, OTHER_SOURCES};

use crate::{
    known_settings::declared::{declared, for_each_platform},
    registry::PLATFORMS,
};

/// The Python release writes this at the top of every `config.yaml`, so it is no key that lacks its section.
const PYTHON_TOOLSETS: &str = "toolsets";

/// The declared names, with each platform's name filled in.
pub(crate) struct Known {
    /// Each is split at its dots, and may hold `*`.
    keys: Vec<Vec<String>>,
    variables: BTreeSet<String>,
}

impl Known {
    pub(crate) fn new() -> Self {
        let names = declared();
        let mut keys = BTreeSet::new();
        for key in names.keys.iter().chain(names.other_spellings.keys()) {
            for platform in PLATFORMS.iter().map(|platform| platform.name).chain(OTHER_SOURCES) {
                keys.insert(key.replace("<p>", platform));
            }
        }
        let keys = keys.iter().map(|key| key.split('.').map(String::from).collect()).collect();
        Self { keys, variables: names.variables.iter().flat_map(|name| for_each_platform(name)).collect() }
    }

    /// Whether this variable, or this key of `config.yaml`, has an effect.
    pub(crate) fn has(&self, key: &Key) -> bool {
        let names = without_gateway(key);
        variable_of(names).is_some_and(|variable| self.variables.contains(&variable))
            || self.keys.iter().any(|pattern| filled(pattern, names).as_deref() == Some(names))
    }

    /// The setting that was probably meant.
    pub(crate) fn nearest(&self, key: &Key) -> Option<String> {
        let names = without_gateway(key);
        let typed = names.join(".").to_lowercase();
        if typed == PYTHON_TOOLSETS {
            return None;
        }
        let candidates = self.candidates(names);
        let max_typos = if typed.len() < 16 { 1 } else { 2 };
        let of_like_length = candidates.iter().filter(|name| name.len().abs_diff(typed.len()) <= max_typos);
        let nearest = of_like_length.map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name)).min();
        match nearest {
            Some((typos, name)) if typos <= max_typos => Some(name.clone()),
            // A key at the top may lack its section.
            _ if names.len() == 1 => candidates.iter().find(|name| name.ends_with(&format!(".{typed}"))).cloned(),
            _ => None,
        }
    }

    /// The settings that a key with these names could be meant as.
    fn candidates(&self, names: &[String]) -> Vec<String> {
        // A section that exists is no misspelling of another, as `tts` might be of `stt`.
        let is_in_same_section = |pattern: &&Vec<String>| names.len() > 1 && pattern.first() == names.first();
        let mut patterns: Vec<_> = self.keys.iter().filter(is_in_same_section).collect();
        if patterns.is_empty() {
            patterns.extend(&self.keys);
        }
        let mut candidates: Vec<_> = patterns.iter().filter_map(|it| Some(filled(it, names)?.join("."))).collect();

        let section = names.split_last().map_or(names, |(_, section)| section);
        if section.is_empty() {
            candidates.extend(self.variables.iter().cloned());
        } else if let Some(platform) = platform_of(section) {
            let prefix = platform.variable("");
            let keys = self.variables.iter().filter_map(|variable| variable.strip_prefix(&prefix));
            candidates.extend(keys.map(|key| format!("{}.{}", section.join("."), key.to_lowercase())));
        }
        candidates
    }
}

/// Any key may also stand under `gateway:`.
fn without_gateway(key: &Key) -> &[String] {
    key.names().strip_prefix(&["gateway".to_owned()]).unwrap_or(key.names())
}

/// The variable that a key stands in for, by the rules of [`Yaml::variables`](hermes_config::Yaml::variables).
fn variable_of(names: &[String]) -> Option<String> {
    let (name, section) = names.split_last()?;
    if !section.is_empty() {
        return Some(platform_of(section)?.variable(name));
    }
    let is_proxy = ["https_proxy", "http_proxy", "all_proxy", "no_proxy"].contains(&name.as_str());
    Some(if is_proxy { name.to_uppercase() } else { name.clone() })
}

/// The platform whose block this section is.
fn platform_of(section: &[String]) -> Option<&'static Platform> {
    let names: Vec<_> = section.iter().map(String::as_str).collect();
    let ([name] | ["platforms", name] | ["platforms", name, "extra"]) = names[..] else { return None };
    PLATFORMS.iter().find(|platform| platform.name == name)
}

/// The pattern, with what `names` has in the place of each `*`.
fn filled(pattern: &[String], names: &[String]) -> Option<Vec<String>> {
    let mut key = Vec::new();
    for (index, name) in pattern.iter().enumerate() {
        match name.as_str() {
            "*" if index + 1 == pattern.len() => key.extend(names.iter().skip(index).cloned()),
            "*" => key.push(names.get(index)?.clone()),
            _ => key.push(name.clone()),
        }
    }
    Some(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_known_in_each_place_and_spelling() {
        let known = Known::new();
        for name in [
            "model",
            "gateway.model.api_base",
            "providers.box.apiKey",
            "mcp_servers.demo.env.PORT",
            "chats.feishu:oc_1.auxiliary.vision.model",
            "platforms.feishu.extra.base_url",
            "https_proxy",
        ] {
            assert!(known.has(&name.parse().unwrap()), "{name}");
        }
        for name in ["model.timeout", "providers.box.timeout", "chats.feishu:oc_1.allow", "stt.voice", "SLACK_DOMAIN"] {
            assert!(!known.has(&name.parse().unwrap()), "{name}");
        }
    }

    #[test]
    fn only_a_near_miss_gets_a_suggestion() {
        let known = Known::new();
        for (typed, meant) in [
            ("aprovals.mode", Some("approvals.mode")),
            ("max_turns", Some("agent.max_turns")),
            ("mcp_servers.demo.comand", Some("mcp_servers.demo.command")),
            ("feishu.alowed_users", Some("feishu.allowed_users")),
            ("TELEGRAM_ALLOWED_USER", Some("TELEGRAM_ALLOWED_USERS")),
            ("tts.language", None),
            ("toolsets", None),
        ] {
            assert_eq!(known.nearest(&typed.parse().unwrap()).as_deref(), meant, "{typed}");
        }
    }
}
