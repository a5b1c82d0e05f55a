//! Stores a delivery that is genuine and wanted, as a turn or as a message.
//!
//! Invariant: a delivery is on disk before its sender is told that it was taken, and a repeat of it is never stored.

use std::{collections::HashMap, num::NonZeroU32, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use axum::{Json, http::StatusCode};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use hermes_adapter::{ChatId, UserId};
use hermes_base::{KeyedSemaphore, secrets};
use hermes_runtime::{Input, Refusal, Runtime, Submission, Submitter, one_shot::await_deliveries};
use hermes_store::{Db, DeliveryStatus, IdempotencyKey};
use hermes_types::{BotId, ChatRef, OutboxId, Person, TurnOptions, WEBHOOK};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{task::spawn_blocking, time::timeout};

use crate::{
    payload::Payload,
    response::{Answer, Refused},
    route::Route,
    routes::Routes,
    signature::Identity,
    template::{INSTRUCTIONS, Reader, fill},
};

/// The most turns of one route that wait or run.
const MAX_UNFINISHED: usize = 1000;
const MAX_SCRIPTS_PER_ROUTE: usize = 4;
/// How many of a route's deliveries go on if their senders hang up. Further ones wait, each on its connection.
const MAX_DETACHED_PER_ROUTE: usize = 32;
/// How long a delivery may take beyond the time of its script.
const STORE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long the sender waits to hear that a message has arrived. GitHub hangs up after ten seconds.
const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(5);
/// How much a script may print beyond the size of a body.
const MAX_ADDED_BY_SCRIPT: usize = 64 << 10;
const SILENT: &str = "[SILENT]";

pub(crate) struct Delivery {
    pub runtime: Arc<Runtime>,
    pub routes: Arc<Routes>,
    pub route: Arc<Route>,
    pub identity: Identity,
    pub payload: Payload,
}

/// What the deliveries of all routes share.
pub(crate) struct Deliveries {
    /// By the limit that is counted against, so that a reload gives no route a fresh allowance.
    rates: Mutex<HashMap<NonZeroU32, DefaultKeyedRateLimiter<String>>>,
    /// Requests with one digest take turns, so that the second finds the first in the store.
    digests: KeyedSemaphore,
    detached: KeyedSemaphore,
    scripts: KeyedSemaphore,
}

impl Deliveries {
    pub(crate) fn new() -> Self {
        Self {
            rates: Mutex::default(),
            digests: KeyedSemaphore::new(1),
            detached: KeyedSemaphore::new(MAX_DETACHED_PER_ROUTE),
            scripts: KeyedSemaphore::new(MAX_SCRIPTS_PER_ROUTE),
        }
    }

    pub(crate) async fn take(self: &Arc<Self>, delivery: Delivery) -> Result<Answer, Refused> {
        let limit = delivery.routes.settings.script_timeout + STORE_TIMEOUT;
        let work = async {
            let permit = self.digests.acquire(format!("{} {}", delivery.route_key(), delivery.identity.digest)).await?;
            if let Some(reason) = delivery.repeats().await? {
                return Ok(delivery.answer(StatusCode::OK, "duplicate", Some(reason)));
            }
            let detached = self.detached.acquire(delivery.route_key()).await?;
            // The rest goes on if the sender hangs up, as GitHub does during a slow script and never tries again.
            let deliveries = self.clone();
            let rest = tokio::spawn(timeout(limit, async move {
                let _permits = (permit, detached);
                deliveries.store(delivery).await
            }));
            rest.await.context("the delivery was cut short")?.context("the delivery took too long")?
        };
        timeout(limit, work).await.context("the delivery took too long")?
    }

    /// Only what is about to be stored counts against the route's rate, so that nothing that is dropped uses it up.
    fn count(&self, delivery: &Delivery) -> Result<(), Refused> {
        let limit = delivery.routes.settings.rate_limit;
        let mut rates = self.rates.lock();
        let limiter = rates.entry(limit).or_insert_with(|| RateLimiter::keyed(Quota::per_minute(limit)));
        if limiter.check_key(&delivery.route_key()).is_ok() || !delivery.runtime.agent.latest().config.rate_limits {
            return Ok(());
        }
        let reason = format!("the route takes {limit} deliveries a minute; try again later, or raise `rate_limit`");
        Err(Refused::new(StatusCode::TOO_MANY_REQUESTS, reason))
    }

    async fn store(&self, mut delivery: Delivery) -> Result<Answer, Refused> {
        let (runtime, route) = (delivery.runtime.clone(), delivery.route.clone());
        let (agent, own_route) = (runtime.agent.latest(), route.clone());
        let home_chats = agent.home_chats.clone();
        let check = move || own_route.target.ensure_ready(&agent.config, &agent.home_chats);
        spawn_blocking(check).await.context("its target could not be checked")??;
        if let Some(script) = &route.script {
            let _permit = self.scripts.acquire(delivery.route_key()).await?;
            let fields = delivery.run_script(script).await.context("its script failed")?;
            let Some(fields) = fields else { return Ok(delivery.answer(StatusCode::OK, "ignored", Some("script"))) };
            delivery.payload.fields = fields;
        }
        let to = route.target.choose(&route.name, &delivery.payload, &home_chats);
        let to = to.map_err(|error| Refused::new(StatusCode::FORBIDDEN, error))?;
        self.count(&delivery)?;
        let make = move || (delivery.submission(to), delivery);
        let (submission, delivery) = spawn_blocking(make).await.context("its prompt could not be filled")?;
        if route.is_deliver_only {
            return delivery.relay(submission).await;
        }
        let (accepted, _) = runtime.submit(&delivery.submitter(), submission).await.map_err(refused_by_runtime)?;
        if accepted.is_repeat {
            return Ok(delivery.answer(StatusCode::OK, "duplicate", Some("id")));
        }
        Ok(delivery.answer(StatusCode::ACCEPTED, "accepted", None))
    }
}

impl Delivery {
    fn route_key(&self) -> String {
        format!("{}/{}", self.runtime.agent.latest().name, self.route.name)
    }

    /// Each route is a sender of its own, with its own ids, usage and budget.
    fn submitter(&self) -> Submitter {
        let name = &self.route.name;
        let person = Person { bot: BotId::of_platform(WEBHOOK), id: UserId::new(name) };
        Submitter { person, name: Some(name.clone()), chat: ChatId::new(name) }
    }

    fn idempotency_key(&self) -> Option<IdempotencyKey> {
        self.identity.id.clone().map(|key| IdempotencyKey { key, request_digest: None })
    }

    /// What it shares with an earlier delivery: its id, or what was signed.
    async fn repeats(&self) -> Result<Option<&'static str>> {
        let sender = self.submitter().person;
        if self.runtime.find_repeat(&sender, &self.idempotency_key()).await?.is_some() {
            return Ok(Some("id"));
        }
        let digest = self.identity.digest.clone();
        let earlier = self.runtime.store.read(move |db| db.submissions_with_content(&sender, &digest, 1)).await?;
        Ok(if earlier.is_empty() { None } else { Some("body") })
    }

    /// Gives the fields that replace the payload's, or nothing if the script drops the delivery.
    async fn run_script(&self, script: &Path) -> Result<Option<Value>> {
        let Self { runtime, routes, identity, payload, .. } = self;
        let agent = runtime.agent.latest();
        let variables = [
            format!("HERMES_WEBHOOK_EVENT_TYPE={}", payload.event),
            format!("HERMES_WEBHOOK_DELIVERY_ID={}", identity.id.as_deref().unwrap_or_default()),
        ];
        let input = format!("{}\n", payload.fields);
        let max_output = routes.settings.max_body_bytes + MAX_ADDED_BY_SCRIPT;
        // An owner wrote the script, so it has an owner's sandbox.
        let caller = agent.config.operator();
        let limit = routes.settings.script_timeout;
        let output = timeout(limit, agent.run_script(&caller, script, &variables, input.as_bytes(), max_output)).await;
        let Ok(output) = output else { bail!("it took more than {limit:?}; raise `script_timeout_seconds`") };
        let output = output?;
        if output.is_empty() || output == SILENT {
            return Ok(None);
        }
        if let Ok(fields @ Value::Object(_)) = serde_json::from_str(&output) {
            let is_dropped = fields[SILENT] == true || fields["__hermes_ignore__"] == true;
            return Ok(if is_dropped { None } else { Some(fields) });
        }
        let mut fields = payload.fields.as_object().cloned().unwrap_or_default();
        fields.insert("script_output".into(), secrets::redact_lookalikes(&output).into());
        Ok(Some(fields.into()))
    }

    fn submission(&self, to: ChatRef) -> Submission {
        let Self { route, identity, payload, .. } = self;
        let text = fill(&route.prompt, payload, if route.is_deliver_only { Reader::Chat } else { Reader::Model });
        Submission {
            input: Input { text, ..Input::default() },
            options: TurnOptions {
                toolsets: route.toolsets.clone(),
                skills: route.skills.clone(),
                instructions: Some(INSTRUCTIONS.into()),
                is_isolated: true,
                is_unattended: true,
                skips_review: true,
                deliver_to: vec![to],
                ..TurnOptions::default()
            },
            idempotency_key: self.idempotency_key(),
            // The store finds a submission by this digest too, which is how `repeats` knows a replay.
            content_digest: if identity.is_digest_unique { Some(identity.digest.clone()) } else { None },
            max_unfinished: Some(MAX_UNFINISHED),
            ..Submission::default()
        }
    }

    async fn relay(&self, submission: Submission) -> Result<Answer, Refused> {
        let relayed = self.runtime.relay(&self.submitter(), submission).await.map_err(refused_by_runtime)?;
        let Some(messages) = relayed else { return Ok(self.answer(StatusCode::OK, "duplicate", Some("id"))) };
        match timeout(ARRIVAL_TIMEOUT, self.has_arrived(messages)).await {
            Ok(Ok(true)) => Ok(self.answer(StatusCode::OK, "delivered", None)),
            Ok(Ok(false)) => {
                Err(Refused::new(StatusCode::BAD_GATEWAY, "the target refused the message; `hermes outbox` shows why"))
            }
            // It is stored, and the outbox goes on trying.
            Ok(Err(_)) | Err(_) => Ok(self.answer(StatusCode::ACCEPTED, "accepted", None)),
        }
    }

    async fn has_arrived(&self, messages: Vec<(OutboxId, ChatRef)>) -> Result<bool> {
        let find = move |db: &Db| messages.iter().map(|(id, to)| db.delivery(*id, to)).collect();
        let states: Vec<_> =
            await_deliveries(&self.runtime.store, find).await?.into_iter().map(|it| it.state).collect();
        ensure!(!states.contains(&DeliveryStatus::Waiting), "it is still waiting");
        Ok(!states.contains(&DeliveryStatus::Failed))
    }

    fn answer(&self, code: StatusCode, status: &str, reason: Option<&str>) -> Answer {
        let mut body = json!({
            "status": status,
            "route": self.route.name,
            "event": self.payload.event,
            "target": self.route.target.kind(),
            "delivery_id": self.identity.id,
        });
        if let Some(reason) = reason {
            body["reason"] = reason.into();
        }
        (code, Json(body))
    }
}

fn refused_by_runtime(error: anyhow::Error) -> Refused {
    match error.downcast_ref() {
        Some(Refusal::Busy(_)) => Refused::new(StatusCode::TOO_MANY_REQUESTS, error),
        Some(Refusal::Invalid(_)) => Refused::new(StatusCode::BAD_REQUEST, error),
        _ => error.into(),
    }
}
