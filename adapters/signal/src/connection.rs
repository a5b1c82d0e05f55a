//! One event stream's life.
//!
//! The daemon has acknowledged a message to Signal by the time that it writes it here, and never writes it again. So
//! the stream is opened last, and what comes on it is stored at once.

use std::{
    convert::Infallible,
    io,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use anyhow::{Context, anyhow};
use futures_util::{StreamExt, stream};
use hermes_adapter::{Disconnect, Inbox, net::MAX_PAYLOAD};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::timeout;

use crate::{api::Api, inbound::Inbound};

const MAX_BATCH: usize = 128;

/// `max_silence` is for how long the daemon may write nothing, not even its keep-alive comment.
pub(crate) async fn run(
    api: &Api,
    inbound: &Inbound<'_>,
    max_silence: Duration,
    inbox: &dyn Inbox,
) -> Result<Infallible, Disconnect> {
    api.check().await?;
    let response = timeout(max_silence, api.events()).await.context("signal-cli did not open its stream")??;
    inbox.connected(&inbound.settings.account);

    // The parser holds an event until it is whole, so its size is checked as bytes arrive.
    let unparsed = &AtomicUsize::new(0);
    let chunks = stream::try_unfold(response, |mut response| async move {
        let silent = |_| io::Error::other(format!("it was silent for {max_silence:.0?}"));
        let chunk = timeout(max_silence, response.chunk()).await.map_err(silent)?;
        let Some(chunk) = chunk.map_err(|error| io::Error::other(error.without_url()))? else { return Ok(None) };
        if unparsed.fetch_add(chunk.len(), Relaxed) > MAX_PAYLOAD {
            return Err(io::Error::other("an event is too large"));
        }
        Ok(Some((chunk, response)))
    });
    let mut batches = SseByteStream::new(chunks).ready_chunks(MAX_BATCH).boxed();
    while let Some(batch) = batches.next().await {
        unparsed.store(0, Relaxed);
        let data = batch.iter().flatten().filter_map(|event| event.data.as_deref());
        let received: Vec<Value> = data.filter_map(|data| serde_json::from_str(data).ok()).collect();
        let events = inbound.events(&received, inbox).await;
        if !events.is_empty() {
            inbox.accept(events, Vec::new()).await?;
        }
        if let Some(error) = batch.into_iter().find_map(Result::err) {
            return Err(anyhow!("the stream from signal-cli broke off: {error}").into());
        }
    }
    Err(anyhow!("signal-cli closed its stream").into())
}
