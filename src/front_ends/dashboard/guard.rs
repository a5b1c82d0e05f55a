//! What every request passes: the checks of its host and origin, and of who asks. It also words every failure.
//!
//! Invariant: without an owner's cookie, a request reaches only the assets and the screen for signing in. No page of
//! another origin can post a form, since that takes a header which only our own script may set.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Uri, header},
    middleware::Next,
    response::Response,
};
use hermes_access::sign_ins;
use hermes_base::{Language, notice_error};
use hermes_config::DashboardSettings;
use hermes_runtime::Runtime;
use hermes_supervisor::Gateway;
use tokio::{sync::watch, time::timeout};
use url::{Host, Url};

use crate::{
    change, cookie,
    failure::Failure,
    failure_response,
    visit::{Owner, Visit},
};

/// Erasing from a large store takes longest, and then a model's answer.
const TIMEOUT: Duration = Duration::from_mins(10);
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(crate) struct Guard {
    pub gateway: watch::Receiver<Arc<Gateway>>,
    pub settings: DashboardSettings,
}

pub(crate) async fn admit(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Response {
    let (language, is_form) = (language_of(request.headers()), !request.method().is_safe());
    let mut visit = None;
    let answer = async {
        guard.check_host_and_origin(&request)?;
        if !request.uri().path().starts_with("/assets/") {
            let admitted = guard.visit(&mut request, language).await?;
            request.extensions_mut().insert(visit.insert(admitted).clone());
        }
        Ok(next.run(request).await)
    };
    let response = within_timeout(answer).await;
    // Whoever is yet to sign in sees no screen's frame.
    let visit = visit.filter(|visit| visit.owner.is_some());
    with_headers(failure_response::of(response, visit.as_ref(), language, is_form).await)
}

/// Watchers see the gateway's own agent.
pub(crate) async fn admit_watcher(
    State(gateway): State<watch::Receiver<Arc<Gateway>>>,
    mut request: Request,
    next: Next,
) -> Response {
    let (gateway, language) = (gateway.borrow().clone(), language_of(request.headers()));
    let visit = runtime_of(&gateway, None).map(|runtime| Visit::new(gateway, runtime, request.uri(), language));
    let answer = async {
        request.extensions_mut().insert(visit.clone()?);
        Ok(next.run(request).await)
    };
    let response = within_timeout(answer).await;
    with_headers(failure_response::of(response, visit.as_ref().ok(), language, false).await)
}

impl Guard {
    /// A name that is not ours may be one that an attacker has pointed at this machine. An address cannot be.
    fn check_host_and_origin(&self, request: &Request) -> Result<(), Failure> {
        let DashboardSettings { host: bound, public_origin, .. } = &self.settings;
        let host = text_of(request.headers(), header::HOST);
        let public = public_origin.as_deref().and_then(|origin| Url::parse(origin).ok());
        let is_ours = Url::parse(&format!("http://{host}")).is_ok_and(|url| match url.host() {
            Some(Host::Domain(name)) => {
                name == "localhost" || name == bound || public.as_ref().and_then(Url::host_str) == Some(name)
            }
            address => address.is_some(),
        });
        if !is_ours {
            return Err(Failure::new(StatusCode::MISDIRECTED_REQUEST, notice_error!("dashboard-wrong-host")));
        }
        let origin = text_of(request.headers(), header::ORIGIN);
        let is_own_page = public_origin.as_deref() == Some(origin) || origin.strip_prefix("http://") == Some(host);
        if request.method().is_safe() || (is_own_page && change::request_id(request.headers()).is_some()) {
            return Ok(());
        }
        Err(Failure::new(StatusCode::FORBIDDEN, notice_error!("dashboard-wrong-origin")))
    }

    async fn visit(&self, request: &mut Request, language: Language) -> Result<Visit, Failure> {
        let gateway = self.gateway.borrow().clone();
        let profile = take_profile(request)?;
        let runtime = runtime_of(&gateway, profile.as_deref())?;
        let mut owner = signed_in(&runtime, request.headers()).await?;
        // The operator has every home on this machine anyway.
        if owner.is_none()
            && profile.is_some()
            && let Ok(own) = runtime_of(&gateway, None)
        {
            owner = signed_in(&own, request.headers()).await?.filter(|owner| owner.has_all_agents(&gateway));
        }
        if owner.is_none() && request.uri().path() != "/sign-in" {
            return Err(Failure::signed_out());
        }
        let visit = Visit::new(gateway, runtime, request.uri(), language);
        Ok(Visit { base: sign_ins::path_of(&visit.agent.name), owner, ..visit })
    }
}

async fn signed_in(runtime: &Arc<Runtime>, headers: &HeaderMap) -> Result<Option<Owner>, Failure> {
    let agent = runtime.agent.latest();
    let Some(secret) = cookie::read(headers, &agent.name) else { return Ok(None) };
    let sign_in = runtime.store.read(move |db| sign_ins::find(db, &agent.access, &secret)).await?;
    Ok(sign_in.map(|sign_in| Owner { sign_in, signed_in_to: runtime.clone() }))
}

/// On a node, any runtime of the agent will do, but the one with its jobs streams replies.
fn runtime_of(gateway: &Gateway, profile: Option<&str>) -> Result<Arc<Runtime>, Failure> {
    let agent = gateway.agents.iter().find(|agent| profile.is_none_or(|name| name == agent.name));
    let any = agent.ok_or_else(Failure::signed_out)?.runtimes.first().cloned();
    let not_running = || Failure::new(StatusCode::SERVICE_UNAVAILABLE, notice_error!("dashboard-not-running"));
    gateway.runtime_for_submissions(profile).ok().or(any).ok_or_else(not_running)
}

/// Takes `/p/<profile>` off the path.
fn take_profile(request: &mut Request) -> Result<Option<String>, Failure> {
    let Some(rest) = request.uri().path().strip_prefix("/p/") else { return Ok(None) };
    let (profile, path) = rest.split_once('/').unwrap_or((rest, ""));
    let (profile, query) = (profile.to_owned(), request.uri().query().unwrap_or_default());
    *request.uri_mut() = Uri::try_from(format!("/{path}?{query}")).map_err(|_| Failure::not_found())?;
    Ok(Some(profile))
}

/// The first of the browser's languages that we have. Browsers list them in the order of preference.
fn language_of(headers: &HeaderMap) -> Language {
    let mut tags = text_of(headers, header::ACCEPT_LANGUAGE).split(',').map(str::trim);
    tags.find(|tag| tag.starts_with("zh") || tag.starts_with("en")).and_then(Language::named).unwrap_or_default()
}

async fn within_timeout(answer: impl Future<Output = Result<Response, Failure>>) -> Result<Response, Failure> {
    timeout(TIMEOUT, answer).await.map_err(|late| Failure::new(StatusCode::SERVICE_UNAVAILABLE, late))?
}

fn with_headers(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn text_of(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
