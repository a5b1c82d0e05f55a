//! A stream, which is a reply whose every frame replaces the one before, and how long it lasts.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::Request;

/// WeCom takes no frame for a stream that is older.
pub(crate) const LIFETIME: Duration = Duration::from_secs(6 * 60);
/// From this age a stream takes no more text, which leaves time to close it.
pub(crate) const MAX_EDIT_AGE: Duration = Duration::from_secs(5 * 60);
/// From this age a stream is closed without the core asking. By then no frame with text is still in flight.
pub(crate) const AUTO_CLOSE_AGE: Duration = Duration::from_secs(5 * 60 + 20);
/// The text of an emptied stream, since a stream cannot be deleted and WeCom ignores a blank frame.
pub(crate) const PLACEHOLDER: &str = "…";

/// Its JSON is stored as a [`DraftId`](hermes_adapter::DraftId).
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Stream {
    /// The id of the message that it answers.
    pub req_id: String,
    pub id: String,
    pub opened: SystemTime,
}

impl Stream {
    pub(crate) fn new(req_id: String, id: String) -> Self {
        Self { req_id, id, opened: SystemTime::now() }
    }

    /// The first frame makes a bubble, and the one with `finish` freezes it.
    pub(crate) fn frame(&self, content: &str, finish: bool) -> Request {
        let stream = json!({ "id": self.id, "content": content, "finish": finish });
        Request::reply(&self.req_id, json!({ "msgtype": "stream", "stream": stream }))
    }

    pub(crate) fn age(&self) -> Duration {
        self.opened.elapsed().unwrap_or_default()
    }
}
