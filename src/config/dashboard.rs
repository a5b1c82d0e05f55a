//! Where the dashboard listens, and the address at which people reach it.

use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use hermes_adapter::net;
use hermes_base::notice_error;

use crate::{config::Config, multiplex::is_served_by_default, settings::DashboardVariables};

const DEFAULT_PORT: u16 = 9119;

#[derive(Clone, PartialEq)]
pub struct DashboardSettings {
    pub host: String,
    pub port: u16,
    /// The scheme, host and port of a proxy or a tunnel in front of it, as a browser writes them in `Origin`.
    pub public_origin: Option<String>,
}

impl DashboardSettings {
    /// Nothing while it is switched off.
    pub fn new(config: &Config) -> Result<Option<Self>> {
        let variables: DashboardVariables = config.variables()?;
        if !variables.hermes_dashboard {
            return Ok(None);
        }
        let port = |text: String| {
            let port = text.parse().ok().filter(|port| *port != 0);
            port.with_context(|| notice_error!("dashboard-wrong-port", port = text.as_str()))
        };
        Ok(Some(Self {
            host: variables.hermes_dashboard_host.as_deref().unwrap_or("127.0.0.1").trim_matches(['[', ']']).into(),
            port: variables.hermes_dashboard_port.map_or(Ok(DEFAULT_PORT), port)?,
            public_origin: variables.hermes_dashboard_public_url.as_deref().map(origin).transpose()?,
        }))
    }

    /// Those of the gateway that serves this profile. It may read the default profile's files.
    pub fn serving(config: &Config) -> Result<Option<Self>> {
        if config.is_further_agent || is_served_by_default(&config.home) {
            return Self::new(&Config::load_at(config.platforms, config.home.root(), false)?);
        }
        Self::new(config)
    }

    /// What a link starts with.
    pub fn origin(&self) -> String {
        let Self { host, port, public_origin } = self;
        public_origin.clone().unwrap_or_else(|| match host.parse() {
            Ok(address) if IpAddr::is_unspecified(&address) => format!("http://127.0.0.1:{port}"),
            Ok(IpAddr::V6(_)) => format!("http://[{host}]:{port}"),
            _ => format!("http://{host}:{port}"),
        })
    }

    /// Whether a link opens only on the gateway's own machine.
    pub fn has_local_links(&self) -> bool {
        let is_local = |address: IpAddr| address.is_loopback() || address.is_unspecified();
        self.public_origin.is_none() && (self.host == "localhost" || self.host.parse().is_ok_and(is_local))
    }
}

fn origin(written: &str) -> Result<String> {
    let wrong = || notice_error!("dashboard-wrong-url", url = written);
    let address = net::web_address(written).with_context(wrong)?;
    ensure!(address.path() == "/" && address.query().is_none(), wrong());
    Ok(address.origin().ascii_serialization())
}
