//! Finds the stored session behind a conversation that a client sends whole each time.
//!
//! Going on with it keeps the results of tools, which the client does not have, and lets the provider's cache hit.
//!
//! Invariant: a session is chosen only if exactly one turn of this client's had this history and gave this answer. So
//! two chats that open with the same words never share one.

use anyhow::Result;
use hermes_runtime::{GivenMessage, Input, Picture, Progress, Status};
use hermes_types::SubmissionId;
use sha2::{Digest, Sha256};

use crate::client::Client;

/// A history that was sent more often than this is taken as ambiguous.
const MAX_CANDIDATES: usize = 20;

/// A digest of a conversation up to one of its user messages.
pub(crate) fn digest(client: &Client, history: &[GivenMessage], last: &Input) -> String {
    let mut hasher = Sha256::new();
    add_field(&mut hasher, client.chat_id.as_deref().unwrap_or_default().as_bytes());
    for message in history {
        match message {
            GivenMessage::User(input) => add_input(&mut hasher, input),
            GivenMessage::Assistant(text) => add_field(&mut hasher, text.trim().as_bytes()),
        }
    }
    add_input(&mut hasher, last);
    hex::encode(hasher.finalize())
}

/// The turn with which this history ends.
pub(crate) async fn last_turn(client: &Client, history: &[GivenMessage]) -> Result<Option<SubmissionId>> {
    let [earlier @ .., GivenMessage::User(input), GivenMessage::Assistant(answer)] = history else { return Ok(None) };
    let digest = digest(client, earlier, input);
    let candidates = client.runtime.submissions_with_content(client.person(), &digest, MAX_CANDIDATES + 1).await?;
    let matching: Vec<_> = candidates.iter().filter(|candidate| has_answered(candidate, answer)).collect();
    Ok(match matching[..] {
        [only] if candidates.len() <= MAX_CANDIDATES => Some(only.record.id.clone()),
        _ => None,
    })
}

/// A stream also has the text beside the calls. Clients change white space.
fn has_answered(turn: &Progress, answer: &str) -> bool {
    let Status::Answered { text, .. } = &turn.status else { return false };
    let streamed = turn.replies().flat_map(|reply| reply.text.split_whitespace());
    text.split_whitespace().eq(answer.split_whitespace()) || streamed.eq(answer.split_whitespace())
}

fn add_input(hasher: &mut Sha256, input: &Input) {
    add_field(hasher, input.text.trim().as_bytes());
    hasher.update((input.pictures.len() as u64).to_le_bytes());
    for picture in &input.pictures {
        match picture {
            Picture::Bytes(bytes) => add_field(hasher, bytes),
            Picture::Url(url) => add_field(hasher, url.as_bytes()),
        }
    }
}

fn add_field(hasher: &mut Sha256, bytes: &[u8]) {
    hasher.update((bytes.len() as u64).to_le_bytes());
    hasher.update(bytes);
}
