//! Opens the settings and the store for a command.

use std::sync::Arc;

use anyhow::Result;
use hermes_config::Config;
use hermes_jobs::{JobManager, StoredJobs};
use hermes_store::Store;

use crate::{cli::shared::console::warn_user, registry::PLATFORMS};

/// Reads the settings of the home in use.
pub(crate) fn load_config() -> Result<Config> {
    Config::load(PLATFORMS)
}

/// What the commands about jobs and messages work with. They act as the operator, who is an owner.
pub(crate) struct CommandContext {
    pub config: Arc<Config>,
    pub store: Store,
}

impl CommandContext {
    pub(crate) fn open(config: Config) -> Result<Self> {
        Ok(Self { store: Store::open(&config.home, None)?, config: config.into() })
    }

    /// Does `work` in one transaction.
    pub(crate) async fn manage_jobs<T: Send + 'static>(
        &self,
        work: impl FnOnce(JobManager<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.jobs()?.write(work).await
    }

    pub(crate) fn jobs(&self) -> Result<StoredJobs> {
        StoredJobs::of_operator(self.store.clone(), self.config.clone())
    }

    /// Asks the platforms for their groups, if a target in the list is a name.
    pub(crate) async fn learn_groups_for(&self, targets: Option<&str>) {
        if targets.is_some_and(|list| hermes_jobs::has_chat_name(list, self.config.platforms)) {
            hermes_runtime::learn_groups(&self.store, &hermes_runtime::Bots::open(&self.config)).await;
        }
    }

    pub(crate) fn warn_if_no_gateway(&self) -> Result<()> {
        if !self.config.home.is_gateway_running()? {
            warn_user(hermes_jobs::NO_GATEWAY);
        }
        Ok(())
    }
}
