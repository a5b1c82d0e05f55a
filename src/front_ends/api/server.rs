//! The listener, and the table of routes. `openapi.yaml` describes them.

use std::{convert::Infallible, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::{DefaultBodyLimit, Request, State},
    http::{HeaderName, StatusCode},
    middleware::{self, Next},
    response::Response,
    routing::{get, post},
};
use hermes_adapter::listener::{self, Limits};
use hermes_config::Config;
use hermes_supervisor::Gateway;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::{net::TcpListener, sync::watch, time::timeout};
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};
use tracing::{info, warn};

use crate::{
    chat_completions,
    error::ApiError,
    guard::{self, Guard, MAX_BODY_BYTES},
    headers::SESSION_ID,
    info, jobs, responses, runs, session_chat, sessions,
    settings::{AgentOffer, ListenerSettings},
    turn::MAX_TURN_TIME,
};

const TIMEOUT: Duration = Duration::from_secs(60);
const LIMITS: Limits = Limits { max_connections: 2048, caller_timeout: TIMEOUT };
/// Each stream also has a connection to its model, and the rest of the gateway needs some files too.
const OPEN_FILES: u64 = 4 * LIMITS.max_connections as u64;

pub struct ApiServer {
    listener: TcpListener,
    settings: ListenerSettings,
}

impl ApiServer {
    /// Reads all its settings, so that a wrong one is refused.
    pub fn is_on(config: &Config) -> Result<bool> {
        AgentOffer::new(config)?;
        Ok(ListenerSettings::new(config)?.is_some())
    }

    /// Where it is to listen, if it is on.
    pub fn address(config: &Config) -> Result<Option<String>> {
        Ok(ListenerSettings::new(config)?.map(|settings| format!("{}, port {}", settings.host, settings.port)))
    }

    pub async fn bind(config: &Config) -> Result<Option<Self>> {
        let Some(settings) = ListenerSettings::new(config)? else { return Ok(None) };
        let ListenerSettings { host, port, .. } = &settings;
        let listener = TcpListener::bind((host.as_str(), *port))
            .await
            .with_context(|| format!("cannot listen on {host}:{port}; check API_SERVER_HOST and API_SERVER_PORT"))?;
        let address = listener.local_addr()?;
        info!("the API server listens at http://{address}");
        if !address.ip().is_loopback() {
            warn!("the API server speaks plain HTTP, so keep {address} to a network that you trust or behind HTTPS");
        }
        let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, soft.max(OPEN_FILES.min(hard)), hard)?;
        Ok(Some(Self { listener, settings }))
    }

    pub async fn serve(self, gateway: watch::Receiver<Arc<Gateway>>) -> Infallible {
        // The guard stands before the routes, since it takes the profile out of the path.
        let guard = middleware::from_fn_with_state(Arc::new(Guard::new(gateway)), guard::admit);
        let mut router = Router::new().fallback_service(routes()).layer(guard);
        let origins = self.settings.cors_origins;
        if !origins.is_empty() {
            let origins = if origins.iter().any(|origin| origin == "*") {
                AllowOrigin::any()
            } else {
                AllowOrigin::list(origins)
            };
            let cors = CorsLayer::new()
                .allow_origin(origins)
                .allow_methods(AllowMethods::mirror_request())
                .allow_headers(AllowHeaders::mirror_request())
                .expose_headers([HeaderName::from_static(SESSION_ID)]);
            router = router.layer(cors);
        }
        listener::serve(self.listener, router, LIMITS).await
    }

    /// For a reload, which does not move the listener.
    pub fn warn_if_address_changed(old: &Config, new: &Config) -> Result<()> {
        if ListenerSettings::new(old)? != ListenerSettings::new(new)? {
            warn!("the API server's address and origins change only with `hermes gateway restart`");
        }
        Ok(())
    }
}

fn routes() -> Router {
    let waiting_for_turns = Router::new()
        .route("/v1/chat/completions", post(chat_completions::create))
        .route("/v1/responses", post(responses::create))
        .route("/api/sessions/{id}/chat", post(session_chat::chat))
        .layer(middleware::from_fn_with_state(MAX_TURN_TIME, limit_time));
    let no_route = "there is no such route; /openapi.json lists them";
    let no_method = "this route does not take that method; the header Allow lists those that it does";
    Router::new()
        .route("/openapi.json", get(info::openapi))
        .route("/health/detailed", get(info::detailed_health))
        .route("/v1/models", get(info::models))
        .route("/v1/capabilities", get(info::capabilities))
        .route("/v1/skills", get(info::skills))
        .route("/v1/toolsets", get(info::toolsets))
        .route("/v1/responses/{id}", get(responses::show).delete(responses::delete))
        .route("/v1/runs", post(runs::create))
        .route("/v1/runs/{id}", get(runs::show))
        .route("/v1/runs/{id}/events", get(runs::events))
        .route("/v1/runs/{id}/approval", post(runs::approve))
        .route("/v1/runs/{id}/stop", post(runs::stop))
        .route("/api/jobs", get(jobs::list).post(jobs::create))
        .route("/api/jobs/{id}", get(jobs::show).patch(jobs::change).delete(jobs::delete))
        .route("/api/jobs/{id}/pause", post(jobs::pause))
        .route("/api/jobs/{id}/resume", post(jobs::resume))
        .route("/api/jobs/{id}/run", post(jobs::run))
        .route("/api/sessions", get(sessions::list).post(sessions::create))
        .route("/api/sessions/{id}", get(sessions::show).patch(sessions::change).delete(sessions::delete))
        .route("/api/sessions/{id}/messages", get(sessions::messages))
        .route("/api/sessions/{id}/fork", post(sessions::fork))
        .route("/api/sessions/{id}/chat/stream", post(session_chat::stream))
        .layer(middleware::from_fn_with_state(TIMEOUT, limit_time))
        .merge(waiting_for_turns)
        .fallback(async move || ApiError::new(StatusCode::NOT_FOUND, "unknown_route", no_route))
        .method_not_allowed_fallback(async move || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", no_method)
        })
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

async fn limit_time(State(limit): State<Duration>, request: Request, next: Next) -> Result<Response, ApiError> {
    timeout(limit, next.run(request)).await.map_err(|_| ApiError::timed_out(limit))
}
