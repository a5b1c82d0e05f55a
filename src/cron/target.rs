//! Where a result goes: targets as people write them, and the chats that they mean at the time.

use std::fmt;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::{gateway::Homes, identity::Location, registry};

#[derive(Clone, Serialize, Deserialize)]
pub struct Targets(Vec<Target>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Target {
    /// No chat.
    Local,
    /// The chat where the job was made, else the first home chat.
    Origin,
    /// Every home chat.
    All,
    /// The job's origin if that is on this platform, else the platform's home chat.
    Platform(String),
    Chat(Location),
}

impl Targets {
    /// Without any, a result goes to its origin, else to the home chats.
    pub fn parse(list: Option<&str>, origin: Option<&Location>) -> Result<Self> {
        let words = list.unwrap_or_default().split([',', '，']).map(str::trim).filter(|word| !word.is_empty());
        let mut targets = words.map(Target::parse).collect::<Result<Vec<_>>>()?;
        if targets.is_empty() {
            targets.push(if origin.is_some() { Target::Origin } else { Target::All });
        }
        Ok(Self(targets))
    }

    /// Each distinct chat once, and an error for each target that means none.
    pub fn resolve(&self, origin: Option<&Location>, homes: &Homes) -> Vec<Result<Location>> {
        let mut chats: Vec<Result<Location>> = Vec::new();
        for chat in self.0.iter().flat_map(|target| target.resolve(origin, homes)) {
            if !chats.iter().flatten().any(|earlier| chat.as_ref().is_ok_and(|chat| chat == earlier)) {
                chats.push(chat);
            }
        }
        chats
    }

    /// Whether they mean the same chats whichever become home chats.
    pub fn are_fixed(&self) -> bool {
        !self.0.contains(&Target::All)
    }
}

impl Target {
    fn parse(word: &str) -> Result<Self> {
        let (name, place) =
            word.split_once([':', '：']).map_or((word, None), |(name, place)| (name, Some(place.trim())));
        match (name.trim().to_lowercase().as_str(), place) {
            ("local", None) => Ok(Self::Local),
            ("origin", None) => Ok(Self::Origin),
            ("all", None) => Ok(Self::All),
            (name, place) => {
                let Some(platform) = registry::find(name) else {
                    let names: Vec<_> = registry::PLATFORMS.iter().map(|platform| platform.name).collect();
                    bail!(
                        "`{word}` is not a target; use all, origin, local, {}, or <platform>:<chat>",
                        names.join(", ")
                    );
                };
                let Some(place) = place else { return Ok(Self::Platform(platform.name.into())) };
                let place = (platform.parse_place)(place).with_context(|| {
                    format!("`{place}` is not a chat id on {}; /whoami in the chat shows it", platform.title)
                })?;
                Ok(Self::Chat(Location { platform: platform.name.into(), place }))
            }
        }
    }

    fn resolve(&self, origin: Option<&Location>, homes: &Homes) -> Vec<Result<Location>> {
        let chats =
            match self {
                Self::Local => Vec::new(),
                Self::Origin => origin.cloned().into_iter().chain(homes.all()).take(1).collect(),
                Self::All => homes.all(),
                Self::Chat(chat) => vec![chat.clone()],
                Self::Platform(name) => {
                    let chat = origin.filter(|origin| origin.platform == *name).cloned().or_else(|| homes.on(name));
                    return vec![chat.with_context(|| {
                        format!("{name} has no home chat; send /sethome in the chat that should be it")
                    })];
                }
            };
        chats.into_iter().map(Ok).collect()
    }
}

impl fmt::Display for Targets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |target: &Target| match target {
            Target::Local => "local".to_owned(),
            Target::Origin => "origin".to_owned(),
            Target::All => "all".to_owned(),
            Target::Platform(name) => name.clone(),
            Target::Chat(chat) => chat.to_string(),
        };
        f.pad(&self.0.iter().map(word).collect::<Vec<_>>().join(","))
    }
}
