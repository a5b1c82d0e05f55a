//! What every request passes: the choice of its agent, its key, and the limits on rate and on bodies in memory.

use std::{collections::HashMap, num::NonZeroU32, sync::Arc, time::Duration};

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use hermes_runtime::Runtime;
use hermes_store::Db;
use hermes_supervisor::{Gateway, NotServed};
use hermes_types::{ApiUser, Role};
use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, watch},
    time::timeout,
};

use crate::{client::Client, error::ApiError, info, settings::AgentOffer};

pub(crate) const MAX_BODY_BYTES: usize = 10_000_000;
const REQUESTS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(1200).expect("it is not zero");
/// A key's larger bodies share [`MAX_BYTES_IN_MEMORY`], and wait for their part of it.
const SMALL_BODY_BYTES: usize = 64 << 10;
const MAX_BYTES_IN_MEMORY: usize = 64 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Guard {
    gateway: watch::Receiver<Arc<Gateway>>,
    rates: DefaultKeyedRateLimiter<AgentAndKey>,
    body_bytes: Mutex<HashMap<AgentAndKey, Arc<Semaphore>>>,
}

type AgentAndKey = (Arc<str>, String);

pub(crate) async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = guard.admit(request, next).await.into_response();
    response.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

impl Guard {
    pub(crate) fn new(gateway: watch::Receiver<Arc<Gateway>>) -> Self {
        let rates = RateLimiter::keyed(Quota::per_minute(REQUESTS_PER_MINUTE));
        Self { gateway, rates, body_bytes: Mutex::default() }
    }

    async fn admit(&self, mut request: Request, next: Next) -> Result<Response, ApiError> {
        let profile = take_profile(&mut request);
        let runtime = match self.gateway.borrow().runtime_for_submissions(profile.as_deref()) {
            Ok(runtime) => runtime,
            // No key is right for such a profile, and nobody without one is to learn which profiles there are.
            Err(NotServed::UnknownProfile) => return Err(ApiError::wrong_key()),
            Err(cause) => return Err(ApiError::unavailable(cause)),
        };
        let is_read = [Method::GET, Method::HEAD].contains(request.method());
        if is_read && ["/health", "/v1/health"].contains(&request.uri().path()) {
            return Ok(Json(info::health()).into_response());
        }
        let secret = bearer_token(&request).ok_or_else(ApiError::wrong_key)?;
        let agent = runtime.agent.latest();
        let offer = AgentOffer::new(&agent.config)?;
        let found = timeout(TIMEOUT, identify(&runtime, secret)).await.map_err(|_| ApiError::timed_out(TIMEOUT))??;
        let (key, role) = found.filter(|_| !offer.is_switched_off).ok_or_else(ApiError::wrong_key)?;
        let holder = (agent.name.clone(), key.clone());
        if agent.config.rate_limits && self.rates.check_key(&holder).is_err() {
            let problem = format!("a key can make {REQUESTS_PER_MINUTE} requests a minute; slow down");
            return Err(ApiError::too_many(problem));
        }
        let memory = self.reserve_memory(holder, request.headers()).await?;
        let client = Client::new(runtime, offer, &key, role, request.headers(), memory)?;
        request.extensions_mut().insert(Arc::new(client));
        Ok(next.run(request).await)
    }

    /// A body that comes in chunks counts as the largest.
    async fn reserve_memory(
        &self,
        holder: AgentAndKey,
        headers: &HeaderMap,
    ) -> Result<Option<OwnedSemaphorePermit>, ApiError> {
        let length = headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
        let is_chunked = headers.contains_key(header::TRANSFER_ENCODING);
        let bytes: usize = if is_chunked { MAX_BODY_BYTES } else { length.unwrap_or(0) };
        if bytes <= SMALL_BODY_BYTES {
            return Ok(None);
        }
        let new = || Semaphore::new(MAX_BYTES_IN_MEMORY).into();
        let reserve = self
            .body_bytes
            .lock()
            .entry(holder)
            .or_insert_with(new)
            .clone()
            .acquire_many_owned(bytes.min(MAX_BODY_BYTES) as u32);
        match timeout(TIMEOUT, reserve).await {
            Ok(Ok(permit)) => Ok(Some(permit)),
            _ => Err(ApiError::too_many("too many large requests are being read; try again in a moment")),
        }
    }
}

/// Takes `/p/<profile>` off the start of the request's path.
fn take_profile(request: &mut Request) -> Option<String> {
    let (profile, rest) = request.uri().path_and_query()?.as_str().strip_prefix("/p/")?.split_once('/')?;
    let profile = profile.to_owned();
    *request.uri_mut() = format!("/{rest}").parse().ok()?;
    Some(profile)
}

fn bearer_token(request: &Request) -> Option<String> {
    let value = String::from_utf8_lossy(request.headers().get(header::AUTHORIZATION)?.as_bytes());
    let (scheme, token) = value.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") { Some(token.into()) } else { None }
}

/// The name and the role of the key with this secret.
async fn identify(runtime: &Runtime, secret: String) -> anyhow::Result<Option<(String, Role)>> {
    let access = runtime.agent.latest().access.clone();
    let identify = move |db: &Db| {
        let Some(key) = access.api_keys.identify(db, &secret)? else { return Ok(None) };
        let role = access.role(db, &ApiUser { key: &key, user: None }.person(), &[])?;
        Ok(role.map(|role| (key, role)))
    };
    runtime.store.read(identify).await
}
