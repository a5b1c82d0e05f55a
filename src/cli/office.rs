//! What the commands about jobs and messages share: the home, opened for whoever runs them.

use std::sync::Arc;

use anyhow::Result;

use super::console::warn_user;
use crate::{
    config::Config,
    cron::{self, Desk},
    gateway::{Access, Homes},
    store::Store,
    tools::Caller,
};

pub struct Office {
    pub config: Arc<Config>,
    pub store: Store,
}

impl Office {
    pub fn open(config: Config) -> Result<Self> {
        Ok(Self { store: Store::open(&config.home, None)?, config: config.into() })
    }

    /// Does `work` in one transaction.
    pub async fn at_desk<T: Send + 'static>(
        &self,
        work: impl FnOnce(Desk<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let config = self.config.clone();
        let (access, homes, caller) = (Access::new(&config)?, Homes::new(&config), Caller::operator(&config));
        self.store
            .write(move |db| work(Desk { db, config: &config, access: &access, homes: &homes, caller: &caller }))
            .await
    }

    pub fn warn_if_no_gateway(&self) -> Result<()> {
        if !self.config.home.is_gateway_running()? {
            warn_user(cron::NO_GATEWAY);
        }
        Ok(())
    }
}
