//! Which model does which work.
//!
//! Invariant: what is said in a chat that has a model of its own reaches no other model, unless that chat's settings
//! name one.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Model, ModelSettings};
use crate::{config::Config, identity::Location, secrets, store::Session};

pub struct Models {
    pub main: Arc<Model>,
    /// Of the chats that have their own.
    chats: HashMap<String, Arc<Model>>,
    side: HashMap<Chore, Arc<Model>>,
}

/// Work beside the conversation, which a cheaper model can do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Chore {
    Title,
    Summary,
    Review,
    Vision,
}

/// What was chosen for one session. It is stored as JSON.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    pub provider: Option<String>,
    pub model: Option<String>,
}

impl Chore {
    const ALL: [Self; 4] = [Self::Title, Self::Summary, Self::Review, Self::Vision];

    fn section(self) -> &'static str {
        match self {
            Self::Title => "auxiliary.title_generation",
            Self::Summary => "auxiliary.compression",
            Self::Review => "auxiliary.background_review",
            Self::Vision => "auxiliary.vision",
        }
    }
}

impl Models {
    pub fn new(config: &Config, main: Model) -> Result<Self> {
        let mut models = Self { main: main.into(), chats: HashMap::new(), side: HashMap::new() };
        for (chat, own) in config.chats.iter().filter(|(_, own)| own.model.is_some() || own.provider.is_some()) {
            let settings = config.model.with(own.provider.clone(), own.model.clone());
            let model = Model::choose(&settings, &config.vars).and_then(|model| model.context("no provider is set"));
            let model = model.with_context(|| format!("the model of {chat} under `chats` in config.yaml"))?;
            models.chats.insert(chat.clone(), model.into());
        }
        for chore in Chore::ALL {
            let model = side(config, chore).with_context(|| format!("check `{}` in config.yaml", chore.section()))?;
            models.side.extend(model.map(|model| (chore, model.into())));
        }
        Ok(models)
    }

    pub fn for_turn(&self, at: Option<&Location>, _session: &Session) -> Arc<Model> {
        self.in_chat(at).clone()
    }

    /// The model that is set for this work, else the session's own.
    pub fn for_side_work(&self, chore: Chore, at: Option<&Location>, session: &Session) -> Arc<Model> {
        self.set_for(chore, at).unwrap_or_else(|| self.for_turn(at, session))
    }

    pub fn set_for(&self, chore: Chore, at: Option<&Location>) -> Option<Arc<Model>> {
        self.side.get(&chore).filter(|_| Arc::ptr_eq(self.in_chat(at), &self.main)).cloned()
    }

    pub fn in_chat(&self, at: Option<&Location>) -> &Arc<Model> {
        at.and_then(|at| self.chats.get(&at.chat().to_string())).unwrap_or(&self.main)
    }
}

/// Without a provider or an address of its own, it is another model on the main one's server.
fn side(config: &Config, chore: Chore) -> Result<Option<Model>> {
    let setting = |key: &str| config.yaml.text(&format!("{}.{key}", chore.section()));
    let Some(name) = setting("model")?.filter(|name| !name.trim().is_empty()) else { return Ok(None) };
    let provider = setting("provider")?.filter(|name| !["", "auto", "main"].contains(&name.trim()));
    let (base_url, api_key) = (setting("base_url")?.filter(|url| !url.is_empty()), setting("api_key")?);
    api_key.iter().for_each(|key| secrets::register(key));
    let server = match (&provider, &base_url) {
        (None, None) => config.model.clone(),
        _ => ModelSettings { provider, base_url, api_key, ..ModelSettings::default() },
    };
    Model::choose(&ModelSettings { name: Some(name), max_tokens: None, ..server }, &config.vars)
}
