//! Finds a request's route, and decides whether the request is genuine and wanted.
//!
//! Invariant: nothing that is counted, stored or run for a route follows from a request whose signature is wrong.

use std::{collections::HashMap, num::NonZeroU32, sync::Arc};

use anyhow::Context;
use axum::{
    Json,
    body::Body,
    extract::Request,
    http::{HeaderMap, StatusCode, header},
};
use futures_util::StreamExt;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use hermes_adapter::text;
use hermes_config::{Config, FileVersion};
use hermes_runtime::Runtime;
use hermes_supervisor::{Gateway, NotServed};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::{sync::watch, task::spawn_blocking};
use tracing::{debug, error, warn};

use crate::{
    deliver::{Deliveries, Delivery},
    payload::Payload,
    response::{Answer, Refused},
    route::Route,
    routes::Routes,
    signature::{self, Identity},
    subscriptions::SUBSCRIPTIONS_FILE,
};

const MAX_ID_BYTES: usize = 256;
/// How many refusals with one status are logged in a minute, so that strangers cannot fill the log.
const LOGGED_REFUSALS: NonZeroU32 = NonZeroU32::new(20).expect("it is not zero");

#[derive(Deserialize)]
pub(crate) struct RoutePath {
    profile: Option<String>,
    name: String,
}

pub(crate) struct Receiver {
    gateway: watch::Receiver<Arc<Gateway>>,
    /// Where the listener is. The settings may have changed since it was bound.
    is_on_loopback: bool,
    /// By the name of the profile.
    readings: Mutex<HashMap<String, Reading>>,
    deliveries: Arc<Deliveries>,
    logged_refusals: DefaultKeyedRateLimiter<StatusCode>,
}

/// A home's routes, with what they were read from.
struct Reading {
    config: Arc<Config>,
    subscriptions: Option<FileVersion>,
    routes: Arc<Routes>,
}

impl Receiver {
    pub(crate) fn new(gateway: watch::Receiver<Arc<Gateway>>, is_on_loopback: bool) -> Self {
        let logged_refusals = RateLimiter::keyed(Quota::per_minute(LOGGED_REFUSALS));
        Self {
            gateway,
            is_on_loopback,
            readings: Mutex::default(),
            deliveries: Arc::new(Deliveries::new()),
            logged_refusals,
        }
    }

    /// Logs what is wrong with the routes of every agent, and learns their secrets.
    pub(crate) async fn read_routes_at_start(self: &Arc<Self>) {
        let gateway = self.gateway.borrow().clone();
        let further = gateway.agents.iter().skip(1).filter_map(|agent| agent.runtimes.first());
        let configs = [gateway.config.clone()].into_iter().chain(further.map(|it| it.agent.latest().config.clone()));
        for config in configs.collect::<Vec<_>>() {
            if let Err(error) = self.routes_of(config).await {
                error!("cannot read the webhooks' routes: {error:#}");
            }
        }
    }

    pub(crate) async fn receive(self: Arc<Self>, path: RoutePath, request: Request) -> Result<Answer, Refused> {
        let outcome = self.take(&path, request).await;
        if let Err(refused) = &outcome
            && self.logged_refusals.check_key(&refused.status).is_ok()
        {
            let (name, status) = (text::preview(&path.name, 80), refused.status.as_u16());
            warn!("webhook {name}: refused a delivery with {status}: {}", refused.cause);
        }
        outcome
    }

    async fn take(self: &Arc<Self>, path: &RoutePath, request: Request) -> Result<Answer, Refused> {
        let (runtime, routes, route) = self.find(path).await?;
        let (parts, body) = request.into_parts();
        if route.secret.is_none() {
            self.ensure_local(&parts.headers)?;
        }
        let body = read_body(body, routes.settings.max_body_bytes).await?;
        let shared = route.clone();
        let examined = spawn_blocking(move || examine(&shared, &parts.headers, &body)).await;
        let (identity, payload, ignored_for) = examined.context("the request could not be examined")??;
        if let Some(reason) = ignored_for {
            debug!("webhook {}: ignored {} for its {reason}", route.name, payload.event);
            let body = json!({"status": "ignored", "reason": reason, "route": route.name, "event": payload.event});
            return Ok((StatusCode::OK, Json(body)));
        }
        self.deliveries.take(Delivery { runtime, routes, route, identity, payload }).await
    }

    /// Fails where the agent's deliveries would, so that a load balancer sends them to another node.
    pub(crate) fn check_health(&self, profile: Option<&str>) -> Result<(), Refused> {
        runtime_of(&self.gateway.borrow(), profile).map(drop)
    }

    /// A further agent's own route counts before one that the gateway's home has for it.
    async fn find(self: &Arc<Self>, path: &RoutePath) -> Result<(Arc<Runtime>, Arc<Routes>, Arc<Route>), Refused> {
        let RoutePath { profile, name } = path;
        let gateway = self.gateway.borrow().clone();
        let runtime = runtime_of(&gateway, profile.as_deref())?;
        let config = runtime.agent.latest().config.clone();
        let mut homes = vec![(config.clone(), None)];
        if config.is_further_agent {
            homes.push((gateway.config.clone(), Some(config.home.profile())));
        }
        for (config, for_profile) in homes {
            let routes = self.routes_of(config).await?;
            if !routes.settings.is_enabled {
                continue;
            }
            let Some(entry) = routes.entries.get(name).filter(|entry| entry.profile.as_deref() == for_profile) else {
                if let Some(cause) = &routes.unreadable {
                    return Err(Refused::unavailable(cause));
                }
                continue;
            };
            if !entry.is_enabled {
                return Err(Refused::new(StatusCode::FORBIDDEN, "the route is disabled"));
            }
            let route = entry.route.clone().map_err(|cause| Refused::unavailable(entry.naming(name, &cause)))?;
            return Ok((runtime, routes, route));
        }
        Err(unknown_route())
    }

    /// Reads them again only if the settings or the subscriptions have changed.
    async fn routes_of(self: &Arc<Self>, config: Arc<Config>) -> anyhow::Result<Arc<Routes>> {
        let receiver = self.clone();
        let read = move || {
            let subscriptions = FileVersion::of(&config.home.join(SUBSCRIPTIONS_FILE));
            let profile = config.home.profile().to_owned();
            let mut readings = receiver.readings.lock();
            let is_current = |it: &&Reading| Arc::ptr_eq(&it.config, &config) && it.subscriptions == subscriptions;
            if let Some(reading) = readings.get(&profile).filter(is_current) {
                return Ok(reading.routes.clone());
            }
            let routes = Arc::new(Routes::read(&config)?);
            if routes.settings.is_enabled {
                routes.faults(&config).iter().for_each(|fault| error!("{fault}"));
            }
            readings.insert(profile, Reading { config, subscriptions, routes: routes.clone() });
            Ok(routes)
        };
        spawn_blocking(read).await?
    }

    /// Any web page can make a browser post to loopback, and the browser then names the page's origin.
    fn ensure_local(&self, headers: &HeaderMap) -> Result<(), Refused> {
        if self.is_on_loopback && !headers.contains_key(header::ORIGIN) {
            return Ok(());
        }
        let reason = "a route without a secret is only for programs on this machine; give it a `secret`";
        Err(Refused::new(StatusCode::FORBIDDEN, reason))
    }
}

fn runtime_of(gateway: &Gateway, profile: Option<&str>) -> Result<Arc<Runtime>, Refused> {
    gateway.runtime_for_submissions(profile).map_err(|error| match error {
        NotServed::UnknownProfile => unknown_route(),
        error => Refused::new(StatusCode::SERVICE_UNAVAILABLE, error),
    })
}

fn unknown_route() -> Refused {
    Refused::new(StatusCode::NOT_FOUND, "there is no such route; `hermes webhook list` shows them")
}

async fn read_body(body: Body, limit: usize) -> Result<Vec<u8>, Refused> {
    let mut bytes = Vec::new();
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.next().await {
        let chunk =
            chunk.map_err(|_| Refused::new(StatusCode::REQUEST_TIMEOUT, "the body broke off, or came too slowly"))?;
        if bytes.len() + chunk.len() > limit {
            let reason = format!("the body is larger than {limit} bytes; send less, or raise `max_body_bytes`");
            return Err(Refused::new(StatusCode::PAYLOAD_TOO_LARGE, reason));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Also gives what makes the route ignore the delivery, if anything does. It blocks.
fn examine(
    route: &Route,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<(Identity, Payload, Option<&'static str>), Refused> {
    let identity = match &route.secret {
        Some(secret) => {
            signature::verify(secret, headers, body).map_err(|it| Refused::new(StatusCode::UNAUTHORIZED, it))?
        }
        None => Identity { is_digest_unique: false, ..Identity::of_body(headers, body) },
    };
    if identity.id.as_ref().is_some_and(|id| id.len() > MAX_ID_BYTES) {
        return Err(Refused::new(
            StatusCode::BAD_REQUEST,
            format!("the delivery's id is longer than {MAX_ID_BYTES} bytes"),
        ));
    }
    let payload = Payload::read(headers, body).map_err(|error| Refused::new(StatusCode::BAD_REQUEST, error))?;
    let mut ignored_for = None;
    if !route.events.is_empty() && !route.events.contains(&payload.event) {
        ignored_for = Some("event");
    } else if let Some(filter) = &route.filter
        && !filter.matches(&payload, headers)?
    {
        ignored_for = Some("filter");
    }
    Ok((identity, payload, ignored_for))
}
