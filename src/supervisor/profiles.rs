//! The profiles that the gateway serves, as their folders and files come, change and go.

use std::{sync::Arc, time::SystemTime};

use anyhow::Result;
use hermes_base::{Home, NoticeError};
use hermes_config::{Config, FileVersions, JOBS};
use hermes_runtime::{Bots, Runtime, Serves, lease_name};
use hermes_store::Store;
use tokio::task::spawn_blocking;
use tracing::{Instrument, Span, error, info, warn};

use crate::{
    credentials,
    hooks::Hooks,
    placement::Unit,
    profile::{ModelFlags, Profile, require_model},
};

pub(crate) struct Profiles {
    /// The gateway's own comes first, and the others by name.
    pub all: Vec<Profile>,
    /// The gateway's own settings.
    pub config: Arc<Config>,
    hooks: Hooks,
}

impl Profiles {
    pub(crate) fn new(config: Arc<Config>, model_flags: ModelFlags, hooks: Hooks) -> Self {
        Self { all: vec![Profile::main(config.clone(), model_flags)], config, hooks }
    }

    pub(crate) fn get_mut(&mut self, name: &str) -> Option<&mut Profile> {
        self.all.iter_mut().find(|profile| profile.name() == name)
    }

    /// Reads what has changed on disk, and gives new settings to the runtimes that `runtimes_of` names for an agent. It
    /// names none while the agent is starting, and the change then waits.
    pub(crate) async fn refresh(&mut self, runtimes_of: impl Fn(&str) -> Option<Vec<Arc<Runtime>>>) -> Result<()> {
        let config = self.config.clone();
        let found = spawn_blocking(move || look(&config)).await?;
        let mut known = std::mem::take(&mut self.all);
        let mut has_changed = known.len() != found.len();
        for (home, versions, is_withdrawn) in found {
            let position = known.iter().position(|profile| profile.home.path() == home.path());
            let mut profile = position.map_or_else(|| Profile::further(home), |index| known.remove(index));
            profile.set_withdrawn(is_withdrawn);
            if let Some(runtimes) = runtimes_of(profile.name())
                && profile.should_read(versions)
            {
                let span = profile.span();
                self.read(&mut profile, &runtimes).instrument(span).await;
                has_changed = true;
            }
            self.all.push(profile);
        }
        known.iter().for_each(|profile| info!("the profile {} is no longer served", profile.name()));
        if has_changed {
            self.refuse_duplicates().await?;
        }
        Ok(())
    }

    /// All agents' work, as it can be given to nodes.
    pub(crate) fn units(&self) -> Vec<Unit> {
        let routes = &self.config.multiplex.routes;
        let mut units: Vec<Unit> = Vec::new();
        for profile in self.all.iter().filter(|profile| profile.config.is_some()) {
            let agent = profile.name();
            let routed = routes.platforms_of(agent);
            let mut first_unit = None;
            for part in self.parts_of(profile) {
                let lent_bot = lease_name(self.config.home.profile(), part);
                let joins = match part {
                    JOBS => first_unit,
                    _ if routed.contains(&part) => units.iter().position(|unit| unit.leases[0] == lent_bot),
                    _ => None,
                };
                let index = joins.unwrap_or_else(|| {
                    units.push(Unit { agent: agent.into(), leases: Vec::new() });
                    units.len() - 1
                });
                units[index].leases.push(lease_name(agent, part));
                first_unit.get_or_insert(index);
            }
        }
        units
    }

    /// The platforms on which the agent has or is lent a bot, and last its jobs.
    pub(crate) fn parts_of(&self, profile: &Profile) -> Vec<&'static str> {
        let mut parts: Vec<_> = profile.connections.iter().map(|connection| connection.platform).collect();
        for platform in self.config.multiplex.routes.platforms_of(profile.name()) {
            if !parts.contains(&platform) {
                parts.push(platform);
            }
        }
        parts.push(JOBS);
        parts
    }

    async fn read(&mut self, profile: &mut Profile, runtimes: &[Arc<Runtime>]) {
        let error = match self.apply(profile, runtimes).await {
            Ok(config) => {
                if profile.is_main {
                    self.config = config.clone();
                }
                return profile.accept(config);
            }
            Err(error) => error,
        };
        if profile.config.is_none() {
            return profile.fail_for_settings(&error);
        }
        error!("keeping the last good settings: {error:#}");
        let refusal = NoticeError::of(&error);
        if profile.refusal.replace(refusal.clone()).as_ref() != Some(&refusal)
            && let Some(runtime) = runtimes.iter().find(|runtime| runtime.bots.share.has(JOBS)).cloned()
        {
            tokio::spawn(async move {
                if let Err(error) = runtime.tell_owner_of_refusal(refusal).await {
                    warn!("cannot tell an owner that the settings were refused: {error:#}");
                }
            });
        }
    }

    /// Settings count as good once all that an agent needs has been built from them.
    async fn apply(&self, profile: &Profile, runtimes: &[Arc<Runtime>]) -> Result<Arc<Config>> {
        let (read, old, flags) =
            (profile.reader(self.config.platforms), profile.config.clone(), profile.model_flags.clone());
        let (hooks, is_running, span) = (self.hooks, !runtimes.is_empty(), Span::current());
        let check = move || -> Result<Arc<Config>> {
            let _in_span = span.enter();
            let config = Arc::new(read()?);
            old.iter().try_for_each(|old| (hooks.before_reload)(old, &config))?;
            // A gateway for several profiles works without an agent of its own.
            if !is_running && !config.multiplex.is_on {
                let model = require_model(&config, flags)?;
                Runtime::new(config.clone(), Store::closed(), model, Bots::open(&config), Serves::Outbox)?;
            }
            Ok(config)
        };
        let config = spawn_blocking(check).await??;
        for runtime in runtimes {
            runtime.reload(config.clone(), require_model(&config, profile.model_flags.clone())?).await?;
        }
        Ok(config)
    }

    /// Of two profiles with one bot, the older keeps it, so that a clone does not take it from its original.
    async fn refuse_duplicates(&mut self) -> Result<()> {
        let mut configs: Vec<_> = self.all.iter().filter_map(|profile| profile.config.clone()).collect();
        let find = move || {
            let created = |config: &Arc<Config>| config.home.path().metadata().and_then(|it| it.created()).ok();
            configs[1..].sort_by_cached_key(|config| created(config).unwrap_or(SystemTime::UNIX_EPOCH));
            let found = credentials::duplicates(&configs.iter().map(Arc::as_ref).collect::<Vec<_>>());
            let mut duplicates = Vec::new();
            for (config, found) in configs.iter().zip(found) {
                let name = config.home.profile();
                duplicates
                    .extend(found.into_iter().map(|(platform, other)| (lease_name(name, platform), other.to_owned())));
            }
            duplicates
        };
        let duplicates: std::collections::HashMap<_, _> = spawn_blocking(find).await?.into_iter().collect();
        for Profile { home, connections, .. } in &mut self.all {
            for connection in connections {
                connection.duplicate_of = duplicates.get(&lease_name(home.profile(), connection.platform)).cloned();
            }
        }
        Ok(())
    }
}

/// Lists the homes that are to be served, each with the versions of its files and whether it is withdrawn.
fn look(config: &Config) -> Vec<(Home, FileVersions, bool)> {
    let mut homes = vec![(config.home.clone(), FileVersions::of(&config.home), false)];
    if config.multiplex.is_on {
        for home in config.home.profiles().into_iter().filter(|home| config.multiplex.serves(home.profile())) {
            let (versions, is_withdrawn) = (FileVersions::of(&home), home.is_withdrawn_from_gateway().unwrap_or(false));
            // A command that has just deleted the home no longer withdraws it, and its agent would make it again.
            if home.path().is_dir() {
                homes.push((home, versions, is_withdrawn));
            }
        }
    }
    homes
}
