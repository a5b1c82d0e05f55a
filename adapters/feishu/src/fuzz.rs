//! Feishu's frames, events and markup, for the fuzzer.

use std::time::{Duration, Instant};

use hermes_adapter::{
    Markdown,
    fuzz::{Parsers, assert_is_storable},
};
use prost::Message;

use crate::{
    frame::{Frame, PartialEvents},
    inbound::{Inbound, Reader},
    markup::{Rich, break_mentions, post_rows},
    outbound::SentMessages,
};

pub const PARSERS: Parsers = Parsers { targets: &[("feishu", event), ("feishu-frames", frames)], print };

fn event(payload: &[u8]) {
    if let Ok(Some(Inbound::Event(event))) = (Reader { bot: "ou_bot", sent: &SentMessages::default() }).read(payload) {
        assert_is_storable(&event);
    }
}

/// The input is frames separated by `|`. Whatever unfinished events they leave behind must not corrupt another event.
fn frames(data: &[u8]) {
    let (mut parts, now) = (PartialEvents::default(), Instant::now());
    for frame in data.split(|byte| *byte == b'|').filter_map(|bytes| Frame::decode(bytes).ok()) {
        if let Ok(Some(whole)) = parts.join(frame, now) {
            let acknowledgement = whole.into_acknowledgement(&serde_json::Value::Null, Duration::ZERO);
            assert_eq!(Frame::decode(&*acknowledgement.encode_to_vec()), Ok(acknowledgement));
        }
    }

    // The input is also used as one event, whose parts arrive in an order that depends on their bytes.
    let mut pieces: Vec<_> = data.chunks(1 + data.len() / 5).enumerate().collect();
    pieces.sort_by_key(|(_, piece)| *piece);
    let joined = pieces.iter().filter_map(|(position, piece)| {
        let mut frame = Frame::default();
        frame.payload = piece.to_vec();
        let frame = frame.with_header("message_id", "|").with_header("seq", position).with_header("sum", pieces.len());
        parts.join(frame, now).expect("there is room")
    });
    assert!(data.is_empty() || joined.map(|whole| whole.payload).eq([data]));
}

fn print(body: &Markdown) -> Vec<String> {
    let rows = post_rows(body);
    let post: Vec<_> = rows.as_array().into_iter().flatten().filter_map(|row| row[0]["text"].as_str()).collect();
    let forms = vec![post.join("\n\n"), body.print(&Rich::Card), break_mentions(&body.plain())];
    for form in &forms {
        let read = form.to_ascii_lowercase();
        assert!(!["<at ", "<at>", "@_all"].iter().any(|ping| read.contains(ping)), "{form}");
    }
    forms
}
