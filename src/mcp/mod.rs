//! The client of the Model Context Protocol: other programs' tools, under the names `mcp__<server>__<tool>`.
//!
//! Invariant: nothing here starts a server or waits for one, except on behalf of a call that needs it.

mod catalogue;
mod connection;
mod process;
mod server;
pub mod settings;

use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak};

use anyhow::Result;
pub use catalogue::{Tool, label, label_in};
pub use server::Server;
use tokio::runtime::Handle;

use crate::config::Config;

/// The servers of this process, so that one runs on when other settings are read again.
static LIVING: Mutex<Vec<Weak<Server>>> = Mutex::new(Vec::new());

/// The servers that are switched on, in the order of their names.
pub struct Servers {
    all: RwLock<Vec<Arc<Server>>>,
    /// Commands run on the store's thread, which has none.
    pub runtime: Handle,
}

impl Servers {
    pub fn new(config: &Config) -> Result<Self> {
        Ok(Self { all: RwLock::new(configured(config)?), runtime: Handle::try_current()? })
    }

    pub fn all(&self) -> Vec<Arc<Server>> {
        self.all.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Takes the servers from these settings, and lets go of the present ones. Each ends after its last call.
    pub fn replace(&self, config: &Config) -> Result<()> {
        settings::read(config)?;
        LIVING.lock().unwrap_or_else(PoisonError::into_inner).clear();
        *self.all.write().unwrap_or_else(PoisonError::into_inner) = configured(config)?;
        Ok(())
    }
}

fn configured(config: &Config) -> Result<Vec<Arc<Server>>> {
    let mut living = LIVING.lock().unwrap_or_else(PoisonError::into_inner);
    living.retain(|server| server.strong_count() > 0);
    let find_or_make = |settings| {
        living.iter().filter_map(Weak::upgrade).find(|server| server.settings == settings).unwrap_or_else(|| {
            let server = Server::new(settings, config);
            living.push(Arc::downgrade(&server));
            server
        })
    };
    Ok(settings::read(config)?.into_iter().filter(|settings| settings.is_enabled).map(find_or_make).collect())
}
