//! Profiles that have no gateway of their own, since the default profile's serves them.

use std::time::Duration;

use anyhow::{Context, Result};
use hermes_base::{DEFAULT_PROFILE, Home, Lock};
use hermes_config::Config;
use tokio::time::{sleep, timeout};

use crate::{registry::PLATFORMS, service::pid::PidLock};

/// This is longer than an agent's clean stop can take.
const PAUSE_TIMEOUT: Duration = Duration::from_secs(40);

/// While this lives, the gateway does not run the agent, and this process has the lock on its home.
pub(crate) struct PausedAgent {
    _lock: Lock,
    _withdrawal: Lock,
}

/// Whether the default profile's gateway is to serve this one, and no gateway of its own runs. The gateway itself must
/// not call this.
pub(crate) fn is_served_by_default(home: &Home) -> Result<bool> {
    if home.profile() == DEFAULT_PROFILE || PidLock::find_gateway(home)?.is_some() {
        return Ok(false);
    }
    Ok(Config::load_at(PLATFORMS, home.root(), false).is_ok_and(|default| default.multiplex.serves(home.profile())))
}

/// The home's settings as its gateway reads them, which gives a further agent none of the exported keys.
pub(crate) fn load_as_gateway(home: &Home) -> Result<Config> {
    Config::load_at(PLATFORMS, home.clone(), is_served_by_default(home)?)
}

/// The further profiles that this one's gateway serves.
pub(crate) fn further_homes(config: &Config) -> Vec<Home> {
    config.home.profiles().into_iter().filter(|home| config.multiplex.serves(home.profile())).collect()
}

impl PausedAgent {
    /// Waits until the agent has stopped, on every node.
    pub(crate) async fn pause(home: &Home) -> Result<Self> {
        let withdrawal = home.withdraw_from_gateway()?;
        let take = async {
            loop {
                match home.lock_gateway()? {
                    Some(lock) => return anyhow::Ok(lock),
                    None => sleep(Duration::from_millis(50)).await,
                }
            }
        };
        let lock = timeout(PAUSE_TIMEOUT, take).await.ok();
        let lock = lock.with_context(|| format!("the agent {} does not stop; see `hermes logs`", home.profile()))??;
        Ok(Self { _lock: lock, _withdrawal: withdrawal })
    }
}
