//! The listener. It follows the settings, so switching the dashboard on or off needs no restart.

use std::{convert::Infallible, future::pending, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{Router, middleware};
use hermes_adapter::listener::{self, Limits};
use hermes_config::{Config, DashboardSettings};
use hermes_supervisor::Gateway;
use tokio::{net::TcpListener, sync::watch, time::sleep};
use tracing::{error, info, warn};

use crate::{
    guard::{self, Guard},
    routes,
};

/// A phone may need that long to send its files.
const LIMITS: Limits = Limits { max_connections: 128, caller_timeout: Duration::from_secs(120) };
const BIND_AGAIN_AFTER: Duration = Duration::from_secs(30);

/// The listener that the settings asked for at the start, if they did.
pub struct Dashboard(Option<(DashboardSettings, TcpListener)>);

impl Dashboard {
    pub async fn bind(config: &Config) -> Result<Self> {
        let Some(settings) = DashboardSettings::new(config)? else { return Ok(Self(None)) };
        let listener = bind(&settings).await?;
        Ok(Self(Some((settings, listener))))
    }

    pub async fn serve(mut self, mut gateway: watch::Receiver<Arc<Gateway>>) -> Infallible {
        // A reload refuses wrong settings, so those in force can be read.
        let settings_of = |gateway: &Gateway| DashboardSettings::new(&gateway.config).ok().flatten();
        loop {
            let settings = settings_of(&gateway.borrow_and_update());
            let bound = self.0.take().filter(|(earlier, _)| Some(earlier) == settings.as_ref());
            let serving = Box::pin(serve(settings.clone(), bound.map(|(_, listener)| listener), gateway.clone()));
            let changed = async { gateway.wait_for(|gateway| settings_of(gateway) != settings).await.map(drop) };
            tokio::select! {
                never = serving => return never,
                Ok(()) = changed => {}
            }
        }
    }
}

/// The screens that change nothing and show no conversation, for whoever the caller has let through.
pub fn read_only(gateway: watch::Receiver<Arc<Gateway>>) -> Router {
    routes::for_watchers().layer(middleware::from_fn_with_state(gateway, guard::admit_watcher))
}

async fn serve(
    settings: Option<DashboardSettings>,
    bound: Option<TcpListener>,
    gateway: watch::Receiver<Arc<Gateway>>,
) -> Infallible {
    let Some(settings) = settings else { return pending().await };
    let listener = match bound {
        Some(listener) => listener,
        None => bind_with_retry(&settings).await,
    };
    // The guard stands before the routes, since it takes the profile out of the path.
    let guard = middleware::from_fn_with_state(Arc::new(Guard { gateway, settings }), guard::admit);
    listener::serve(listener, Router::new().fallback_service(routes::for_owners()).layer(guard), LIMITS).await
}

async fn bind_with_retry(settings: &DashboardSettings) -> TcpListener {
    loop {
        match bind(settings).await {
            Ok(listener) => return listener,
            Err(error) => error!("{error:#}"),
        }
        sleep(BIND_AGAIN_AFTER).await;
    }
}

async fn bind(settings: &DashboardSettings) -> Result<TcpListener> {
    let DashboardSettings { host, port, public_origin } = settings;
    let listener = TcpListener::bind((host.as_str(), *port)).await.with_context(|| {
        format!("the dashboard cannot listen on {host}:{port}; check HERMES_DASHBOARD_HOST and HERMES_DASHBOARD_PORT")
    })?;
    let address = listener.local_addr()?;
    info!("the dashboard listens at http://{address}");
    if !address.ip().is_loopback() && !public_origin.as_ref().is_some_and(|origin| origin.starts_with("https:")) {
        warn!("the dashboard speaks plain HTTP, so keep {address} to a network that you trust or behind HTTPS");
    }
    Ok(listener)
}
