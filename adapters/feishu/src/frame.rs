//! The protobuf frames of the long connection, and the reassembly of events that are split over several frames.

use std::{
    collections::{BTreeMap, HashMap},
    mem,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use prost::Message;
use serde_json::Value;

const CONTROL: i32 = 0;

/// An event whose parts take longer than this is dropped. It was not acknowledged, so it comes again.
const PARTS_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_UNFINISHED_EVENTS: usize = 1024;
const MAX_UNFINISHED_BYTES: usize = 16 << 20;

/// The `required` fields are written even when they are zero, as proto2 demands.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Frame {
    #[prost(uint64, required, tag = "1")]
    seq_id: u64,
    #[prost(uint64, required, tag = "2")]
    log_id: u64,
    #[prost(int32, required, tag = "3")]
    service: i32,
    #[prost(int32, required, tag = "4")]
    method: i32,
    #[prost(message, repeated, tag = "5")]
    headers: Vec<Header>,
    #[prost(string, optional, tag = "6")]
    payload_encoding: Option<String>,
    #[prost(string, optional, tag = "7")]
    payload_type: Option<String>,
    #[prost(bytes = "vec", tag = "8")]
    pub payload: Vec<u8>,
    #[prost(string, optional, tag = "9")]
    log_id_new: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
struct Header {
    #[prost(string, required, tag = "1")]
    key: String,
    #[prost(string, required, tag = "2")]
    value: String,
}

impl Frame {
    pub(crate) fn ping(service: i32) -> Self {
        Self { service, method: CONTROL, ..Self::default() }.with_header("type", "ping")
    }

    /// Whether the frame is a ping or a pong, and not an event.
    pub(crate) fn is_control(&self) -> bool {
        self.method == CONTROL
    }

    /// Feishu routes an acknowledgement by the fields and headers of the event's own frame.
    pub(crate) fn into_acknowledgement(self, body: &Value, took: Duration) -> Self {
        Self { payload: body.to_string().into_bytes(), ..self }.with_header("biz_rt", took.as_millis())
    }

    pub(crate) fn with_header(mut self, key: &str, value: impl ToString) -> Self {
        self.headers.push(Header { key: key.to_owned(), value: value.to_string() });
        self
    }

    fn header(&self, key: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.key == key).map(|header| header.value.as_str())
    }

    fn number(&self, key: &str) -> Option<usize> {
        self.header(key)?.parse().ok()
    }
}

/// The events of which only some parts have arrived, by the id that their frames share.
#[derive(Default)]
pub(crate) struct PartialEvents(HashMap<String, Unfinished>);

struct Unfinished {
    since: Instant,
    bytes: usize,
    parts: BTreeMap<usize, Vec<u8>>,
}

impl PartialEvents {
    /// Adds a frame. If that completes an event, returns the frame with the whole event as its payload.
    pub(crate) fn join(&mut self, mut frame: Frame, now: Instant) -> Result<Option<Frame>> {
        let count = frame.number("sum").unwrap_or(1);
        let position = frame.number("seq").unwrap_or(0);
        if count <= 1 {
            return Ok(Some(frame));
        }
        self.0.retain(|_, event| now - event.since < PARTS_TIMEOUT);
        let held: usize = self.0.values().map(|event| event.bytes).sum();
        ensure!(
            self.0.len() < MAX_UNFINISHED_EVENTS && held < MAX_UNFINISHED_BYTES,
            "too many events arrived in parts and were never finished"
        );

        let id = frame.header("message_id").unwrap_or_default().to_owned();
        let mut event = self.0.remove(&id).unwrap_or(Unfinished { since: now, bytes: 0, parts: BTreeMap::new() });
        event.bytes += frame.encoded_len();
        event.parts.insert(position, mem::take(&mut frame.payload));
        if event.parts.len() < count {
            self.0.insert(id, event);
            return Ok(None);
        }
        // A split can fall inside a character, so the parts are joined as bytes.
        frame.payload = event.parts.into_values().flatten().collect();
        Ok(Some(frame))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(id: &str, position: usize, count: usize, payload: &[u8]) -> Frame {
        let frame = Frame { method: 1, payload: payload.to_vec(), ..Frame::default() };
        frame.with_header("message_id", id).with_header("seq", position).with_header("sum", count)
    }

    #[test]
    fn a_ping_spells_out_its_zeros() {
        assert!(Frame::ping(7).encode_to_vec().starts_with(&[0x08, 0, 0x10, 0, 0x18, 7, 0x20, 0]));
    }

    #[test]
    fn parts_are_joined_however_they_are_ordered_repeated_and_mixed() {
        let (mut parts, now) = (PartialEvents::default(), Instant::now());
        let (start, end) = "你好".as_bytes().split_at(4);
        let frames = [part("a", 1, 2, end), part("b", 0, 2, b"x"), part("a", 1, 2, end), part("a", 0, 2, start)];
        let joined = frames.map(|frame| parts.join(frame, now).unwrap().map(|whole| whole.payload));
        assert_eq!(joined, [None, None, None, Some("你好".into())]);
    }

    #[test]
    fn unfinished_events_are_held_within_limits_and_then_forgotten() {
        let (mut parts, now) = (PartialEvents::default(), Instant::now());
        assert!(parts.join(part("a", 0, 3, &vec![0; MAX_UNFINISHED_BYTES]), now).is_ok());
        assert!(parts.join(part("a", 1, 3, b"x"), now).is_err());
        assert!(parts.join(part("b", 0, 2, b"x"), now + PARTS_TIMEOUT).is_ok());
    }
}
