//! Receives updates at a public address.
//!
//! Invariant: an update is read only if it comes with the secret, and is confirmed only once it is stored. The webhook
//! stays set when the gateway stops, so Telegram keeps trying with what comes meanwhile.

use std::{convert::Infallible, time::Duration};

use anyhow::anyhow;
use hermes_adapter::{
    Disconnect,
    webhook::{IntoResponse, Request, StatusCode, is_same_secret},
};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::{
    api::ApiError,
    receiver::{ALLOWED_UPDATES, Receiver},
    settings::{WEBHOOK_URL, Webhook},
};

const MAX_BODY: usize = 1 << 20;
const HEARTBEATS_PER_CHECK: u32 = 4;

pub(crate) async fn run(
    receiver: &Receiver<'_>,
    webhook: &Webhook,
    heartbeat: Duration,
) -> Result<Infallible, Disconnect> {
    let route = webhook.endpoint.listen(MAX_BODY).await?;
    let parameters = json!({"url": webhook.url, "secret_token": webhook.secret, "allowed_updates": ALLOWED_UPDATES});
    match receiver.api.fetch_by_name::<IgnoredAny>("setWebhook", &parameters).await {
        // One cause is a name that does not resolve yet, so it is worth trying again.
        Err(ApiError::Refused(error)) if error.error_code == 400 => {
            return Err(anyhow!("Telegram refused the webhook ({}); check {WEBHOOK_URL}", error.description).into());
        }
        outcome => outcome?,
    };
    receiver.connected();
    tokio::select! {
        never = route.serve(|request| async { handle(receiver, webhook, request).await.into_response() }) => Ok(never),
        end = watch(receiver, webhook, heartbeat * HEARTBEATS_PER_CHECK) => end,
    }
}

async fn handle(receiver: &Receiver<'_>, webhook: &Webhook, request: Request) -> StatusCode {
    if !is_same_secret(request.header("x-telegram-bot-api-secret-token"), &webhook.secret) {
        return StatusCode::UNAUTHORIZED;
    }
    let Ok(update) = serde_json::from_slice(&request.body) else {
        // A refusal would hold up the chat's later updates for a day.
        tracing::warn!("skipped a Telegram update that cannot be read");
        return StatusCode::OK;
    };
    match receiver.store(&[update]).await {
        Ok(()) => StatusCode::OK,
        Err(error) => {
            tracing::warn!("an update could not be stored, so Telegram will send it again: {error:#}");
            StatusCode::SERVICE_UNAVAILABLE
        }
    }
}

/// Asks Telegram now and then how the webhook does, because nothing else shows that updates do not come.
async fn watch(receiver: &Receiver<'_>, webhook: &Webhook, interval: Duration) -> Result<Infallible, Disconnect> {
    let mut was_failing = false;
    loop {
        tokio::time::sleep(interval).await;
        let info = match receiver.api.webhook_info().await.map_err(Disconnect::from) {
            Ok(info) => info,
            Err(rejection @ Disconnect::Rejected(_)) => return Err(rejection),
            Err(_) => continue,
        };
        if info.url != webhook.url {
            return Err(
                anyhow!("another program has changed this bot's webhook; stop it, or give it its own bot").into()
            );
        }
        if let Some(cause) = info.failure().filter(|_| !was_failing) {
            receiver.inbox.warn(&format!("Telegram cannot deliver to the webhook ({cause}); check {WEBHOOK_URL}"));
        }
        was_failing = info.failure().is_some();
    }
}
