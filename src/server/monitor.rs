//! The routes of the monitoring listener, with their token and their headers.

use std::{convert::Infallible, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::{FromRef, Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_adapter::listener::{self, Limits};
use hermes_config::Config;
use hermes_runtime::Health;
use hermes_supervisor::Gateway;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::{net::TcpListener, sync::watch, time::timeout};
use tracing::{info, warn};

use crate::{
    metrics,
    settings::{MonitorSettings, token},
};

const TIMEOUT: Duration = Duration::from_secs(10);
const LIMITS: Limits = Limits { max_connections: 32, caller_timeout: TIMEOUT };
const POLICY: &str = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub struct Monitor {
    listener: std::net::TcpListener,
}

#[derive(Clone)]
struct Latest(watch::Receiver<Arc<Gateway>>);

/// A request that could not be answered. Its cause goes only to the log.
struct Unavailable(anyhow::Error);

impl Monitor {
    /// Nothing unless a port is set.
    pub async fn bind(config: &Config) -> Result<Option<Self>> {
        let Some(MonitorSettings { host, port }) = MonitorSettings::new(config)? else { return Ok(None) };
        let listener = TcpListener::bind((host.as_str(), port)).await.with_context(|| {
            format!("cannot listen on {host}:{port}; check HERMES_MONITOR_HOST and HERMES_MONITOR_PORT")
        })?;
        let address = listener.local_addr()?;
        info!("monitoring at http://{address}");
        if token(config)?.is_some() && !address.ip().is_loopback() {
            warn!("the monitor speaks plain HTTP, so keep {address} to a network that you trust or behind HTTPS");
        }
        hermes_runtime::metrics::start_counting();
        Ok(Some(Self { listener: listener.into_std()? }))
    }

    /// Tells a probe that the process is alive and not ready, for as long as this is polled.
    pub async fn serve_while_starting(&self) -> Infallible {
        let router = Router::new()
            .route("/healthz", get(async || plain(StatusCode::OK, "ok")))
            .fallback(async || plain(StatusCode::SERVICE_UNAVAILABLE, "not ready\nwaiting for the database"));
        self.serve_routes(router).await
    }

    pub async fn serve(self, gateway: watch::Receiver<Arc<Gateway>>) -> Infallible {
        let check_token = middleware::from_fn_with_state(Latest(gateway.clone()), admit_to_screens);
        let router = Router::new()
            .route("/healthz", get(health))
            .route("/readyz", get(readiness))
            .route("/metrics", get(show_metrics))
            .fallback_service(hermes_dashboard::read_only(gateway.clone()).layer(check_token))
            .with_state(Latest(gateway));
        self.serve_routes(router).await
    }

    async fn serve_routes(&self, router: Router) -> Infallible {
        match self.listener.try_clone().and_then(TcpListener::from_std) {
            Ok(listener) => listener::serve(listener, router.layer(middleware::from_fn(guard)), LIMITS).await,
            Err(error) => {
                warn!("the monitor cannot listen: {error}");
                std::future::pending().await
            }
        }
    }
}

impl FromRef<Latest> for Arc<Gateway> {
    fn from_ref(latest: &Latest) -> Self {
        latest.0.borrow().clone()
    }
}

/// Refuses methods that would change something, limits each handler's time, and adds the headers of every response.
async fn guard(request: Request, next: Next) -> Response {
    let mut response = if [Method::GET, Method::HEAD].contains(request.method()) {
        timeout(TIMEOUT, next.run(request)).await.unwrap_or_else(|late| Unavailable(late.into()).into_response())
    } else {
        let rejection = plain(StatusCode::METHOD_NOT_ALLOWED, "nothing can be changed here");
        ([(header::ALLOW, "GET, HEAD")], rejection).into_response()
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn health(State(gateway): State<Arc<Gateway>>) -> Result<Response, Unavailable> {
    gateway.check_alive().await?;
    Ok(plain(StatusCode::OK, "ok"))
}

/// A gateway with one agent is ready once all its bots are connected. One that serves several agents, or is a node, is
/// ready once it takes work, since one agent's wrong token must not hold up a rollout.
async fn readiness(State(gateway): State<Arc<Gateway>>) -> Response {
    let mut lines = String::new();
    let mut are_all_connected = true;
    for agent in gateway.statuses() {
        let prefix = if gateway.config.multiplex.is_on { format!("{}/", agent.name) } else { String::new() };
        lines.extend(agent.fault.iter().map(|_| format!("\n{}: not running", agent.name)));
        lines.extend(agent.platforms.iter().map(|it| format!("\n{prefix}{}: {}", it.platform, it.health.name())));
        are_all_connected &=
            !agent.platforms.is_empty() && agent.platforms.iter().all(|it| it.health == Health::Connected);
    }
    if gateway.is_stopping || !(are_all_connected || gateway.is_node || gateway.config.multiplex.is_on) {
        return plain(StatusCode::SERVICE_UNAVAILABLE, &format!("not ready{lines}"));
    }
    plain(StatusCode::OK, &format!("ready{lines}"))
}

async fn show_metrics(State(gateway): State<Arc<Gateway>>, headers: HeaderMap) -> Result<Response, Unavailable> {
    if token(&gateway.config)?.is_some_and(|token| !has_token(&headers, &token)) {
        return Ok(ask_for_token());
    }
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics::render(&gateway).await?).into_response())
}

/// The token is that of the gateway's own agent, and so are the screens.
async fn admit_to_screens(
    State(gateway): State<Arc<Gateway>>,
    request: Request,
    next: Next,
) -> Result<Response, Unavailable> {
    Ok(match token(&gateway.config)? {
        None => {
            plain(StatusCode::NOT_FOUND, "there are /healthz, /readyz and /metrics; HERMES_MONITOR_TOKEN adds pages")
        }
        Some(token) if has_token(request.headers(), &token) => next.run(request).await,
        Some(_) => ask_for_token(),
    })
}

fn has_token(headers: &HeaderMap, token: &str) -> bool {
    // Digests have one length, so the time taken does not tell the token's either.
    given_token(headers).is_some_and(|given| Sha256::digest(given.trim()).ct_eq(&Sha256::digest(token)).into())
}

/// The token comes in a header, since an address would be kept by browsers and proxies.
fn given_token(headers: &HeaderMap) -> Option<String> {
    let (scheme, value) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(value.to_owned()),
        "basic" => {
            let credentials = String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
            credentials.split_once(':').map(|(_user, password)| password.to_owned())
        }
        _ => None,
    }
}

fn ask_for_token() -> Response {
    let rejection = plain(StatusCode::UNAUTHORIZED, "give the token as the password, with any user name");
    ([(header::WWW_AUTHENTICATE, r#"Basic realm="hermes", charset="UTF-8""#)], rejection).into_response()
}

fn plain(status: StatusCode, text: &str) -> Response {
    (status, format!("{text}\n")).into_response()
}

impl From<anyhow::Error> for Unavailable {
    fn from(cause: anyhow::Error) -> Self {
        Self(cause)
    }
}

impl IntoResponse for Unavailable {
    fn into_response(self) -> Response {
        warn!("the monitor could not answer: {:#}", self.0);
        plain(StatusCode::SERVICE_UNAVAILABLE, "the log has the cause")
    }
}
