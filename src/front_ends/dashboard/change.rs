//! What happens around each change, and what a form is told of it.
//!
//! Invariant: a change is in the audit trail before it begins, and a request that comes twice is carried out once.

use axum::{
    Json,
    extract::Request,
    http::{HeaderMap, StatusCode},
    middleware::Next,
    response::{IntoResponse, Response},
};
use hermes_adapter::text;
use hermes_base::{notice, notice_error, secrets};
use hermes_store::CallOutcome;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::Value;

use crate::{failure::Failure, visit::Visit};

const MAX_SUBJECT_CHARS: usize = 300;

pub(crate) type Answer = Result<Done, Failure>;

/// What the script does once a form has been taken.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Done {
    /// It shows this for a moment.
    pub notice: Option<String>,
    /// It goes to this address.
    pub go: Option<String>,
    /// It puts this into the form's place for a result.
    pub html: Option<String>,
    /// It types these values into the fields of the form that this one names.
    pub fill: Option<Value>,
    /// What the audit trail gets beside the path.
    #[serde(skip)]
    pub detail: String,
}

impl Done {
    pub(crate) fn saying(visit: &Visit, id: &str) -> Self {
        Self { notice: Some(notice!(visit.language, id)), ..Self::default() }
    }

    pub(crate) fn going_to(self, visit: &Visit, path: &str) -> Self {
        Self { go: Some(format!("{}{path}", visit.base)), ..self }
    }

    pub(crate) fn with_detail(self, detail: impl ToString) -> Self {
        Self { detail: detail.to_string(), ..self }
    }
}

impl IntoResponse for Done {
    fn into_response(self) -> Response {
        let mut response = Json(&self).into_response();
        response.extensions_mut().insert(self);
        response
    }
}

/// The script gives each submission of a form an id, which it keeps until the gateway has answered.
pub(crate) fn request_id(headers: &HeaderMap) -> Option<String> {
    let id = headers.get("hermes-request")?.to_str().ok()?;
    ((16..=64).contains(&id.len()) && id.chars().all(|c| c.is_ascii_hexdigit())).then(|| id.into())
}

pub(crate) async fn record(visit: Visit, request: Request, next: Next) -> Result<Response, Failure> {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    // A task of its own finishes the change, also if the browser hangs up.
    tokio::spawn(carry_out(visit, request, next)).await?
}

async fn carry_out(visit: Visit, request: Request, next: Next) -> Result<Response, Failure> {
    let id = request_id(request.headers()).ok_or_else(Failure::signed_out)?;
    let (person, own_id) = (visit.person()?, id.clone());
    let path = percent_decode_str(request.uri().path()).decode_utf8_lossy().replace('/', " ");
    let subject = text::preview(&secrets::redact(&path), MAX_SUBJECT_CHARS);
    if let Some(earlier) = visit.write(move |_, db| db.start_change(&own_id, &person, &subject)).await? {
        return match earlier.outcome {
            Some(CallOutcome::Done) => Ok(Done::saying(&visit, "dashboard-done-already").into_response()),
            Some(_) => Err(notice_error!("dashboard-failed-before").into()),
            None => Err(Failure::new(StatusCode::LOCKED, notice_error!("dashboard-outcome-unknown"))),
        };
    }
    let mut response = next.run(request).await;
    let (outcome, detail) = match response.extensions_mut().remove::<Done>() {
        Some(done) => (CallOutcome::Done, text::preview(&secrets::redact(&done.detail), MAX_SUBJECT_CHARS)),
        None => (CallOutcome::Failed, String::new()),
    };
    visit.runtime.store.write_with_retry(move |db| db.finish_change(&id, outcome, &detail)).await?;
    Ok(response)
}
