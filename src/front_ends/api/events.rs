//! Sends a turn's updates as server-sent events. Each protocol has its own [`Translate`].

use std::{convert::Infallible, time::Duration};

use axum::response::{
    IntoResponse, Response,
    sse::{Event, KeepAlive, Sse},
};
use futures_util::{StreamExt, stream};
use hermes_base::clock;
use hermes_runtime::{Follower, Position, Update};
use tokio::time::{Instant, timeout_at};

use crate::{error::ApiError, turn::MAX_TURN_TIME};

/// Proxies close a connection that stays silent.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

pub(crate) trait Translate: Send + 'static {
    fn opening(&mut self) -> Vec<Event> {
        Vec::new()
    }

    /// An error ends the stream, by way of [`Self::failure`].
    fn update(&mut self, update: Update, position: Position) -> Result<Vec<Event>, ApiError>;

    fn failure(&mut self, error: ApiError) -> Vec<Event>;
}

pub(crate) fn respond(follower: Follower, mut translator: impl Translate) -> Response {
    let deadline = Instant::now() + MAX_TURN_TIME;
    let opening = translator.opening();
    let rest = stream::unfold(Some((follower, translator)), move |state| async move {
        let (mut follower, mut translator) = state?;
        let events = match timeout_at(deadline, follower.next()).await {
            Ok(Ok(update)) => translator.update(update?, follower.position()),
            Ok(Err(error)) => Err(error.into()),
            Err(_) => Err(ApiError::timed_out(MAX_TURN_TIME)),
        };
        Some(match events {
            Ok(events) => (events, Some((follower, translator))),
            Err(error) => (translator.failure(error), None),
        })
    });
    let events = stream::iter([opening]).chain(rest).flat_map(stream::iter).map(Ok::<_, Infallible>);
    let events = Sse::new(events).keep_alive(KeepAlive::new().interval(KEEP_ALIVE).text("keepalive"));
    // Without this header, nginx holds the events back.
    ([("x-accel-buffering", "no")], events).into_response()
}

/// A time as the Python release gives it.
pub(crate) fn seconds(time: jiff::Timestamp) -> f64 {
    time.as_millisecond() as f64 / 1000.0
}

pub(crate) fn seconds_now() -> f64 {
    seconds(clock::now())
}
