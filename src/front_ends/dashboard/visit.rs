//! What a screen knows of its request: which agent it is about, who asks, and in which language.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::{
    extract::FromRequestParts,
    http::{Uri, request::Parts},
};
use hermes_base::{Language, clock};
use hermes_config::Config;
use hermes_jobs::StoredJobs;
use hermes_runtime::{AgentSettings, Runtime};
use hermes_store::{Db, SignIn};
use hermes_supervisor::Gateway;
use hermes_types::{Caller, Person};
use jiff::Timestamp;
use tokio::task::spawn_blocking;
use tracing::subscriber::{NoSubscriber, with_default};

use crate::failure::Failure;

#[derive(Clone)]
pub(crate) struct Visit {
    pub gateway: Arc<Gateway>,
    pub runtime: Arc<Runtime>,
    pub agent: Arc<AgentSettings>,
    pub language: Language,
    /// A watcher, who has the monitor's token, is none.
    pub owner: Option<Owner>,
    /// What the agent's addresses start with.
    pub base: String,
    /// The address without `base`.
    pub uri: Uri,
}

#[derive(Clone)]
pub(crate) struct Owner {
    pub sign_in: SignIn,
    /// The agent whose store has the sign-in.
    pub signed_in_to: Arc<Runtime>,
}

impl Visit {
    pub(crate) fn new(gateway: Arc<Gateway>, runtime: Arc<Runtime>, uri: &Uri, language: Language) -> Self {
        let agent = runtime.agent.latest();
        Self { gateway, runtime, agent, language, owner: None, base: String::new(), uri: uri.clone() }
    }

    pub(crate) fn person(&self) -> Result<Person> {
        Ok(self.owner.as_ref().context("nobody is signed in")?.sign_in.person.clone())
    }

    pub(crate) fn has_all_agents(&self) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.has_all_agents(&self.gateway))
    }

    /// A watcher sees the jobs that the operator does, and reaches no route that changes one.
    pub(crate) fn jobs(&self) -> StoredJobs {
        let person = self.person().unwrap_or_else(|_| Person::operator());
        self.agent.stored_jobs(self.runtime.store.clone(), Caller { person, ..Caller::operator(self.language) })
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self, &Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let visit = self.clone();
        self.runtime.store.read(move |db| work(&visit, db)).await
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self, &Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let visit = self.clone();
        self.runtime.store.write(move |db| work(&visit, db)).await
    }

    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let visit = self.clone();
        spawn_blocking(move || work(&visit)).await?
    }

    /// The settings as they are on disk, which may be newer than those in force. It blocks, and logs nothing, since an
    /// open screen would repeat the same warnings.
    pub(crate) fn saved_config(&self) -> Result<Config> {
        with_default(NoSubscriber::new(), || self.agent.config.load_again())
    }

    /// In the agent's zone, with as much of the date as differs from today's.
    pub(crate) fn time(&self, time: Timestamp) -> String {
        let zone = &self.agent.config.zone;
        let (then, today) = (zone.to_datetime(time), clock::now_in(zone).date());
        let format = match then.date() {
            date if date == today => "%H:%M",
            date if date.year() == today.year() => "%m-%d %H:%M",
            _ => "%F %H:%M",
        };
        then.strftime(format).to_string()
    }
}

impl Owner {
    pub(crate) fn has_all_agents(&self, gateway: &Gateway) -> bool {
        self.sign_in.person == Person::operator()
            && *self.signed_in_to.agent.latest().name == *gateway.config.home.profile()
    }
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        parts.extensions.get().cloned().ok_or_else(Failure::signed_out)
    }
}
