//! The HTTP listeners of a gateway. Each has a port of its own, so that one can be opened to the world without the others.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::OptionFuture;
use hermes_api::ApiServer;
use hermes_config::{Config, DashboardSettings};
use hermes_dashboard::Dashboard;
use hermes_server::{Monitor, MonitorSettings};
use hermes_supervisor::Gateway;
use hermes_types::{API_SERVER, DASHBOARD, WEBHOOK};
use hermes_webhooks::WebhookServer;
use tokio::sync::watch;

/// One that is switched off is `None`.
pub(crate) struct Listeners {
    pub monitor: Option<Monitor>,
    api: Option<ApiServer>,
    webhooks: Option<WebhookServer>,
    dashboard: Dashboard,
}

impl Listeners {
    pub(crate) async fn bind(config: &Config) -> Result<Self> {
        Ok(Self {
            monitor: Monitor::bind(config).await?,
            api: ApiServer::bind(config).await?,
            webhooks: WebhookServer::bind(config).await?,
            dashboard: Dashboard::bind(config).await?,
        })
    }

    pub(crate) async fn serve(self, gateway: watch::Receiver<Arc<Gateway>>) {
        tokio::join!(
            OptionFuture::from(self.monitor.map(|monitor| monitor.serve(gateway.clone()))),
            OptionFuture::from(self.api.map(|api| api.serve(gateway.clone()))),
            OptionFuture::from(self.webhooks.map(|webhooks| webhooks.serve(gateway.clone()))),
            self.dashboard.serve(gateway.clone()),
        );
    }
}

/// Whether requests can come in, so that a gateway has work without a platform. A wrong setting is an error.
pub(crate) fn take_requests(config: &Config) -> Result<bool> {
    let are_on = [ApiServer::is_on(config)?, WebhookServer::is_on(config)?, DashboardSettings::new(config)?.is_some()];
    Ok(are_on.contains(&true))
}

/// Where the settings have requests come in, by the name of each front end.
pub(crate) fn addresses(config: &Config) -> Result<Vec<(&'static str, String)>> {
    let mut addresses = Vec::from_iter(ApiServer::address(config)?.map(|address| (API_SERVER, address)));
    if hermes_webhooks::is_enabled(config)? {
        addresses.push((WEBHOOK, hermes_webhooks::address_of(config, "<route>", None)?));
    }
    addresses.extend(DashboardSettings::new(config)?.map(|settings| (DASHBOARD, settings.origin())));
    Ok(addresses)
}

/// Refuses wrong settings. A reload does not move a listener, so it warns of another address.
pub(crate) fn check_reload(old: &Config, new: &Config) -> Result<()> {
    take_requests(new)?;
    if new.is_further_agent {
        return Ok(());
    }
    MonitorSettings::warn_if_address_changed(old, new)?;
    ApiServer::warn_if_address_changed(old, new)?;
    WebhookServer::warn_if_address_changed(old, new)
}
