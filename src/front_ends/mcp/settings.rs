//! What the server gets from the program around it, and the settings as they are now.
//!
//! Invariant: each call goes by the files as they are when it begins, so a chat that is made private is hidden at once.

use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::future::BoxFuture;
use hermes_config::{Config, FileVersions};
use hermes_model::{Model, ModelRouter};
use hermes_store::{Delivery, Store};
use tokio::{sync::Mutex, task::spawn_blocking};

use crate::visibility::{Included, Visibility};

/// What the server does in the same way as other commands.
#[derive(Clone, Copy)]
pub struct Program {
    /// Gives the main model, or says what is missing.
    pub main_model: fn(&Config) -> Result<Model>,
    pub send: SendText,
}

/// Sends a text, which is the last argument, to a target as `hermes send` does.
type SendText = fn(Arc<Config>, Store, String, String) -> BoxFuture<'static, Result<Vec<Delivery>>>;

pub(crate) struct Settings {
    pub program: Program,
    included: Included,
    latest: Mutex<Reading>,
}

/// One reading of the files.
struct Reading {
    config: Arc<Config>,
    /// It is made on first use, since sending works without it.
    visibility: Option<Arc<Visibility>>,
}

impl Settings {
    pub(crate) fn new(config: Config, program: Program, included: Included) -> Self {
        Self { program, included, latest: Mutex::new(Reading { config: config.into(), visibility: None }) }
    }

    /// The result is the same `Arc` for as long as the files have not changed.
    pub(crate) async fn config(&self) -> Result<Arc<Config>> {
        let mut latest = self.latest.lock().await;
        latest.renew().await?;
        Ok(latest.config.clone())
    }

    pub(crate) async fn visibility(&self) -> Result<Arc<Visibility>> {
        let mut latest = self.latest.lock().await;
        latest.renew().await?;
        if let Some(visibility) = &latest.visibility {
            return Ok(visibility.clone());
        }
        let (config, main_model) = (latest.config.clone(), self.program.main_model);
        // Without a main model, every conversation that has chosen a provider counts as private.
        let route = move || ModelRouter::new(&config, main_model(&config).unwrap_or_else(|_| Model::echo()));
        let models = spawn_blocking(route).await?.context("cannot tell which chats are private")?;
        let visibility = Arc::new(Visibility::new(latest.config.clone(), models, self.included));
        latest.visibility = Some(visibility.clone());
        Ok(visibility)
    }
}

impl Reading {
    async fn renew(&mut self) -> Result<()> {
        let config = self.config.clone();
        let read_if_changed = move || {
            if FileVersions::of(&config.home) == config.file_versions { Ok(None) } else { config.reload().map(Some) }
        };
        if let Some(config) = spawn_blocking(read_if_changed).await?? {
            *self = Self { config: config.into(), visibility: None };
        }
        Ok(())
    }
}
