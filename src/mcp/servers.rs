//! The MCP servers that the settings switch on.

use std::sync::Arc;

use anyhow::{Result, ensure};
use hermes_base::notice_error;
use hermes_config::Config;
use parking_lot::RwLock;

use crate::{
    names::label,
    process::Launcher,
    server::Server,
    settings::{self, MAX_SERVERS, ServerSettings},
};

/// The servers that are switched on, in the order of their names.
pub struct Servers {
    all: RwLock<Vec<Arc<Server>>>,
    /// Those that a front end has brought. They follow the others, and stay when those are replaced.
    added: RwLock<Vec<Arc<Server>>>,
}

impl Servers {
    pub fn new(config: &Config) -> Result<Self> {
        Ok(Self { all: RwLock::new(configured(config, &[])?), added: RwLock::default() })
    }

    pub fn all(&self) -> Vec<Arc<Server>> {
        let mut all = self.all.read().clone();
        for server in self.added.read().iter() {
            if !all.iter().any(|other| label(&other.settings.name) == label(&server.settings.name)) {
                all.push(server.clone());
            }
        }
        all
    }

    /// Adds a server that no settings file names. It is not used while another one has its name.
    pub fn add(&self, config: &Config, settings: ServerSettings) -> Result<()> {
        ensure!(self.added.read().len() < MAX_SERVERS, notice_error!("mcp-too-many", count = MAX_SERVERS));
        let server = Server::new(settings, Launcher::new(config)?, config);
        self.added.write().push(server);
        Ok(())
    }

    /// Replaces the servers with those that `config` names. A server in `running` is kept if its settings are
    /// unchanged. Any other stops after its last call.
    pub fn replace(&self, config: &Config, running: &[Arc<Server>]) -> Result<()> {
        *self.all.write() = configured(config, running)?;
        Ok(())
    }
}

fn configured(config: &Config, running: &[Arc<Server>]) -> Result<Vec<Arc<Server>>> {
    let host = Launcher::new(config)?;
    let mut servers = Vec::new();
    for settings in settings::read(config)?.into_iter().filter(|settings| settings.is_enabled) {
        let unchanged =
            running.iter().find(|server| server.settings == settings && server.host.has_same_settings(&host));
        servers.push(match unchanged {
            Some(server) => server.clone(),
            None => Server::new(settings, host.clone(), config),
        });
    }
    Ok(servers)
}
