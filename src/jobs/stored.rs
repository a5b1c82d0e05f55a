//! Gives a front end a [`JobManager`] for the length of one transaction.

use std::sync::Arc;

use anyhow::Result;
use hermes_access::{Access, HomeChats};
use hermes_config::Config;
use hermes_store::{Db, Store};
use hermes_types::Caller;

use crate::{manager::JobManager, settings::JobSettings};

/// The jobs in a store, as one caller may see and change them.
#[derive(Clone)]
pub struct StoredJobs {
    pub store: Store,
    pub config: Arc<Config>,
    pub settings: Arc<JobSettings>,
    pub access: Arc<Access>,
    pub home_chats: Arc<HomeChats>,
    pub caller: Caller,
}

impl StoredJobs {
    pub fn of_operator(store: Store, config: Arc<Config>) -> Result<Self> {
        Ok(Self {
            store,
            settings: JobSettings::new(&config)?.into(),
            access: Access::new(&config)?.into(),
            home_chats: HomeChats::new(&config).into(),
            caller: config.operator(),
            config,
        })
    }

    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(JobManager<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let jobs = self.clone();
        self.store.read(move |db| work(jobs.manager(db))).await
    }

    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(JobManager<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let jobs = self.clone();
        self.store.write(move |db| work(jobs.manager(db))).await
    }

    fn manager<'a>(&'a self, db: &'a Db) -> JobManager<'a> {
        let Self { config, settings, access, home_chats, caller, .. } = self;
        JobManager { db, config, settings, access, home_chats, caller }
    }
}
