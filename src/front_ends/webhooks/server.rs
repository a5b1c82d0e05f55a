//! The webhooks' listener and its paths.

use std::{convert::Infallible, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{
    Json, Router,
    extract::{Path, Request, State, rejection::PathRejection},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use hermes_adapter::listener::{self, Limits};
use hermes_config::Config;
use hermes_supervisor::Gateway;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch};
use tracing::{info, warn};

use crate::{
    receive::{Receiver, RoutePath},
    response::Refused,
    routes::Routes,
    settings::Settings,
};

const LIMITS: Limits = Limits { max_connections: 128, caller_timeout: Duration::from_secs(15) };

pub struct WebhookServer {
    listener: TcpListener,
    is_on_loopback: bool,
}

impl WebhookServer {
    /// Reads all its settings, so that a wrong one is refused.
    pub fn is_on(config: &Config) -> Result<bool> {
        if !Settings::new(config)?.is_enabled {
            return Ok(false);
        }
        Routes::read(config)?.ensure_config_is_right()?;
        Ok(true)
    }

    pub async fn bind(config: &Config) -> Result<Option<Self>> {
        if !Self::is_on(config)? {
            return Ok(None);
        }
        let Settings { host, port, .. } = Settings::new(config)?;
        let listener = TcpListener::bind((host.as_str(), port)).await;
        let listener =
            listener.with_context(|| format!("cannot listen on {host}:{port}; check WEBHOOK_HOST and WEBHOOK_PORT"))?;
        let address = listener.local_addr()?;
        let is_on_loopback = address.ip().is_loopback();
        info!("webhooks at http://{address}");
        if is_on_loopback {
            info!("only this machine can reach the webhooks; for others, put a proxy in front or set WEBHOOK_HOST");
        } else {
            warn!("webhooks speak plain HTTP, so keep {address} to a network that you trust or behind HTTPS");
        }
        Ok(Some(Self { listener, is_on_loopback }))
    }

    pub async fn serve(self, gateway: watch::Receiver<Arc<Gateway>>) -> Infallible {
        let receiver = Arc::new(Receiver::new(gateway, self.is_on_loopback));
        receiver.read_routes_at_start().await;
        let router = Router::new()
            .route("/health", get(health))
            .route("/p/{profile}/health", get(health))
            .route("/webhooks/{name}", post(receive))
            .route("/p/{profile}/webhooks/{name}", post(receive))
            .fallback(async || Refused::new(StatusCode::NOT_FOUND, "there are POST /webhooks/NAME and GET /health"))
            .method_not_allowed_fallback(async || {
                Refused::new(StatusCode::METHOD_NOT_ALLOWED, "a webhook takes POST, and /health takes GET")
            })
            .with_state(receiver);
        listener::serve(self.listener, router, LIMITS).await
    }

    /// For a reload, which does not move the listener.
    pub fn warn_if_address_changed(old: &Config, new: &Config) -> Result<()> {
        let (old, new) = (Settings::new(old)?, Settings::new(new)?);
        if new.is_enabled && (!old.is_enabled || old.host != new.host || old.port != new.port) {
            warn!("the webhooks' listener starts or moves only with `hermes gateway restart`");
        }
        Ok(())
    }
}

async fn health(State(receiver): State<Arc<Receiver>>, profile: Option<Path<String>>) -> Result<Json<Value>, Refused> {
    receiver.check_health(profile.as_ref().map(|Path(name)| name.as_str()))?;
    Ok(Json(json!({"status": "ok", "platform": "webhook"})))
}

async fn receive(
    State(receiver): State<Arc<Receiver>>,
    path: Result<Path<RoutePath>, PathRejection>,
    request: Request,
) -> Response {
    match path {
        Ok(Path(path)) => receiver.receive(path, request).await.into_response(),
        Err(_) => Refused::new(StatusCode::NOT_FOUND, "the path is not UTF-8").into_response(),
    }
}
