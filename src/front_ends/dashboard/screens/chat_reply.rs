//! Streams the reply that is being written, as server-sent events. Everything else in a chat comes with its screen.

use std::{convert::Infallible, time::Duration};

use axum::response::{
    IntoResponse, Response,
    sse::{Event, Sse},
};
use futures_util::{StreamExt, stream};
use hermes_base::secrets;
use hermes_runtime::{Follower, Update};
use hermes_tools::attach;
use hermes_types::SubmissionId;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use crate::{failure::Failure, render, screens::chat, visit::Visit};

/// What arrives within this time goes out as one event.
const GATHER_FOR: Duration = Duration::from_millis(60);
/// The browser then connects again, and so passes the guard again.
const STREAM_LIFETIME: Duration = Duration::from_secs(25);
const RECONNECT_AFTER: Duration = Duration::from_millis(300);

struct Reply {
    follower: Follower,
    text: String,
    /// Whether something has happened that the screen shows.
    has_step: bool,
}

pub(crate) async fn stream(visit: Visit) -> Result<Response, Failure> {
    let submission = SubmissionId(visit.parameter("submission"));
    let follower = visit.runtime.follow(&chat::submitter(&visit)?.person, &submission);
    let replies = stream::unfold(Reply { follower, text: String::new(), has_step: false }, async |mut reply| {
        Some((reply.next_event().await?, reply))
    });
    let events = stream::iter([Event::default().retry(RECONNECT_AFTER)]).chain(replies);
    let events = events.take_until(sleep(STREAM_LIFETIME)).map(Ok::<_, Infallible>);
    // Without this header, nginx holds the events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events)).into_response())
}

impl Reply {
    async fn next_event(&mut self) -> Option<Event> {
        let first = self.follower.next().await.ok()??;
        self.take(first);
        let deadline = Instant::now() + GATHER_FOR;
        while let Ok(Ok(Some(update))) = timeout_at(deadline, self.follower.next()).await {
            self.take(update);
        }
        let (text, has_step) = (self.text.clone(), std::mem::take(&mut self.has_step));
        let render = move || render::html_of(&secrets::redact(&attach::split_markers(&text).0));
        let html = tokio::task::spawn_blocking(render).await.ok()?;
        Some(Event::default().data(json!({"html": html, "has_step": has_step}).to_string()))
    }

    fn take(&mut self, update: Update) {
        match update {
            Update::Text(text) => return self.text.push_str(&text),
            Update::Restart => return self.text.clear(),
            Update::ToolStarted(_) => self.text.clear(),
            _ => {}
        }
        self.has_step = true;
    }
}
