//! Which model does which work.
//!
//! Invariant: fallbacks and side models belong to the provider that they were set for. So what is said in a chat that
//! has its own model, or in a session that was switched to another provider, does not reach those of the main one.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex, PoisonError, RwLock},
};

use anyhow::{Context, Result};
use hermes_adapter::Vars;
use serde::{Deserialize, Serialize};

use super::{Effort, Model, ModelSettings, Source};
use crate::{
    config::{Config, Yaml},
    identity::Location,
    store::Session,
};

/// How many sessions' choices are kept ready, with their connections and what their servers have taught them.
const MAX_PICKED: usize = 64;

pub struct Models {
    main: RwLock<Arc<Model>>,
    /// Of the chats that have their own.
    chats: HashMap<String, Arc<Model>>,
    picked: Mutex<HashMap<Pick, Arc<Model>>>,
    vars: Vars,
}

/// A choice, with the chat that it was made in if that has its own model.
type Pick = (Option<String>, Preferences);

/// Work beside the conversation, which a cheaper model can do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Chore {
    Title,
    Summary,
    Review,
    Vision,
}

/// What was chosen for one session. It is stored as JSON, so a field may be added but never renamed.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub personality: Option<String>,
}

impl Chore {
    pub(super) const ALL: [Self; 4] = [Self::Title, Self::Summary, Self::Review, Self::Vision];

    pub(super) fn section(self) -> &'static str {
        match self {
            Self::Title => "auxiliary.title_generation",
            Self::Summary => "auxiliary.compression",
            Self::Review => "auxiliary.background_review",
            Self::Vision => "auxiliary.vision",
        }
    }
}

impl Models {
    /// A model that a chat is meant to have and cannot is an error, as no other may see that chat in its place.
    pub fn new(config: &Config, main: Model) -> Result<Self> {
        let mut chats = HashMap::new();
        for (chat, own) in config.chats.iter().filter(|(_, own)| own.model.is_some() || own.provider.is_some()) {
            let mut settings = config.model.with(own.provider.clone(), own.model.clone());
            settings.is_detour |= own.provider.as_deref().is_some_and(|provider| !main.settings.is_of(provider));
            let model = settings.with_helpers(&own.rest).and_then(|settings| Model::require(&settings, &config.vars));
            let model = model.with_context(|| format!("the model of {chat} under `chats` in config.yaml"))?;
            chats.insert(chat.clone(), model.into());
        }
        Ok(Self { main: RwLock::new(main.into()), chats, picked: Mutex::default(), vars: config.vars.clone() })
    }

    /// If the session's choice cannot be had, every call to what this gives fails.
    pub fn for_turn(&self, at: Option<&Location>, session: &Session) -> Arc<Model> {
        self.preferred(at, &session.preferences).unwrap_or_else(|error| {
            let Preferences { provider, model, .. } = session.preferences.clone();
            let cause = format!("the session's model: {error:#}; `/model default` ends that choice");
            Model::of(self.in_chat(at).settings.with(provider, model), Source::Missing(cause)).into()
        })
    }

    /// The model that is set for this work, else the session's own.
    pub fn for_side_work(&self, chore: Chore, at: Option<&Location>, session: &Session) -> Arc<Model> {
        self.set_for(chore, at, session).unwrap_or_else(|| self.for_turn(at, session))
    }

    pub fn set_for(&self, chore: Chore, at: Option<&Location>, session: &Session) -> Option<Arc<Model>> {
        self.for_turn(at, session).side.get(&chore).cloned()
    }

    /// The chat's model, as a session's choices change it.
    pub fn preferred(&self, at: Option<&Location>, preferences: &Preferences) -> Result<Arc<Model>> {
        let (usual, choice) = (self.in_chat(at), Preferences { personality: None, ..preferences.clone() });
        if choice == Preferences::default() {
            return Ok(usual);
        }
        let key = (at.map(|at| at.chat().to_string()).filter(|chat| self.chats.contains_key(chat)), choice.clone());
        let mut picked = self.picked.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(model) = picked.get(&key) {
            return Ok(model.clone());
        }
        let mut settings = usual.settings.with(choice.provider, choice.model);
        settings.effort = choice.effort.or(settings.effort);
        let model = Arc::new(Model::require(&settings, &self.vars)?);
        if picked.len() >= MAX_PICKED {
            picked.clear();
        }
        picked.insert(key, model.clone());
        Ok(model)
    }

    /// For a session that has made no choice.
    pub fn in_chat(&self, at: Option<&Location>) -> Arc<Model> {
        let own = at.and_then(|at| self.chats.get(&at.chat().to_string()));
        own.cloned().unwrap_or_else(|| self.main.read().unwrap_or_else(PoisonError::into_inner).clone())
    }

    /// Takes the main model from `config.yaml` again, after a command has changed it there. A terminal follows no
    /// edits, and a gateway only after a moment, by which time the next message may have been answered.
    pub fn reread(&self, file: &Path) -> Result<()> {
        self.set_main(&self.configured(file)?)
    }

    /// The same for its effort alone. The model stays, as the command line may have named another than the file does.
    pub fn reread_effort(&self, file: &Path) -> Result<()> {
        self.set_main(&ModelSettings { effort: self.configured(file)?.effort, ..self.in_chat(None).settings.clone() })
    }

    fn configured(&self, file: &Path) -> Result<ModelSettings> {
        ModelSettings::new(&Yaml::load(file, &self.vars)?, &self.vars)
    }

    fn set_main(&self, settings: &ModelSettings) -> Result<()> {
        let main = Model::require(settings, &self.vars)?;
        *self.main.write().unwrap_or_else(PoisonError::into_inner) = main.into();
        self.picked.lock().unwrap_or_else(PoisonError::into_inner).clear();
        Ok(())
    }
}
