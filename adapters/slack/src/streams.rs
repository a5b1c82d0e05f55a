//! Shows an answer in a thread as one of Slack's streams.
//!
//! A stream only grows, and ends by itself after about five minutes. Whatever it cannot show is left to an edit, for
//! which it is stopped first.
//!
//! Invariant: text is appended only to a stream whose text is known for certain, so no piece shows twice. After a
//! restart or a lost response it is not.

use std::collections::HashMap;

use hermes_adapter::{Form, Outgoing, Place, SendError, Stage, markdown::Block};
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::{
    agent_status::AgentStatus,
    api::{Api, MessageRef, send_error},
    availability::Availability,
    connector::ApiError,
    inbound,
    markup::Rich,
};

/// Beyond this many, all are forgotten, and go on as edits.
const MAX_KNOWN: usize = 256;
const ENDED: [&str; 2] = ["message_not_in_streaming_state", "stopped_by_user"];

#[derive(Default)]
pub(crate) struct Streams {
    known: Mutex<HashMap<MessageRef, State>>,
    availability: Availability,
    /// Stopping a stream sets its thread's status too.
    pub status: AgentStatus,
}

enum State {
    /// With the text that it shows.
    Open(String),
    Stopped,
}

impl Streams {
    /// With `None` there can be no stream here, and nothing shows.
    pub(crate) async fn start(&self, api: &Api, message: &Outgoing) -> Result<Option<MessageRef>, SendError> {
        let Place { chat, thread: Some(thread) } = &message.to.place else { return Ok(None) };
        let text = text(message, Stage::Streaming).filter(|_| self.availability.is_worth_trying());
        let Some(text) = text else { return Ok(None) };
        let mut request = json!({"channel": chat, "thread_ts": thread, "markdown_text": text});
        match inbound::recipient(&message.to) {
            Some((user, team)) => {
                (request["recipient_user_id"], request["recipient_team_id"]) = (user.into(), team.into())
            }
            None if inbound::is_direct(chat) => {}
            None => return Ok(None),
        }
        let failure = match api.call::<MessageRef>("chat.startStream", &request).await {
            Ok(stream) => {
                self.remember(&stream, State::Open(text));
                return Ok(Some(stream));
            }
            Err(failure) => failure,
        };
        if let ApiError::Refused { code, .. } = &failure {
            self.availability.note_refusal(code);
        }
        match send_error(failure) {
            may_show @ SendError::Unknown(_) => Err(may_show),
            // That goes for a rate limit too, as messages have a limit of their own.
            error => {
                tracing::debug!("no stream could be started, so the answer is edited: {error}");
                Ok(None)
            }
        }
    }

    /// Makes the stream show `message`. If that is not possible, it stops the stream and returns false.
    pub(crate) async fn grow(
        &self,
        api: &Api,
        stream: &MessageRef,
        message: &Outgoing,
        stage: Stage,
    ) -> Result<bool, SendError> {
        let place = &message.to.place;
        let state = self.known.lock().remove(stream);
        let is_stopped = match (state, text(message, stage)) {
            (Some(State::Open(shown)), Some(text)) if text.starts_with(&shown) => {
                let more = text.split_at(shown.len()).1;
                let outcome = match stage {
                    Stage::Streaming if more.is_empty() => Ok(()),
                    Stage::Streaming => {
                        api.call::<IgnoredAny>("chat.appendStream", &request(stream, more)).await.map(drop)
                    }
                    Stage::Final => self.stop_with(api, stream, place, more).await,
                };
                match outcome {
                    Ok(()) => {
                        if stage == Stage::Streaming {
                            self.remember(stream, State::Open(text));
                        }
                        return Ok(true);
                    }
                    Err(ApiError::Refused { code, .. }) => ENDED.contains(&code.as_str()),
                    Err(ApiError::Http(error)) => {
                        // Only after a rate limit is it certain that nothing was appended.
                        if matches!(error, SendError::Retry { wait: Some(_), .. }) {
                            self.remember(stream, State::Open(shown));
                        }
                        return Err(error);
                    }
                }
            }
            (state, _) => matches!(state, Some(State::Stopped)),
        };
        if !is_stopped {
            self.stop(api, stream, place).await?;
        }
        if stage == Stage::Streaming {
            self.remember(stream, State::Stopped);
        }
        Ok(false)
    }

    /// It succeeds if the stream has ended already.
    pub(crate) async fn stop(&self, api: &Api, stream: &MessageRef, place: &Place) -> Result<(), SendError> {
        if matches!(self.known.lock().remove(stream), Some(State::Stopped)) {
            return Ok(());
        }
        match self.stop_with(api, stream, place, "").await {
            Err(ApiError::Refused { code, .. }) if ENDED.contains(&code.as_str()) => Ok(()),
            outcome => outcome.map_err(send_error),
        }
    }

    async fn stop_with(&self, api: &Api, stream: &MessageRef, place: &Place, last_text: &str) -> Result<(), ApiError> {
        let (mut request, status) = (request(stream, last_text), self.status.of(place));
        request["session_status"] = status.into();
        let outcome = api.call::<IgnoredAny>("chat.stopStream", &request).await;
        // The turn has ended or begun meanwhile, and this request may have overtaken the one that said so.
        if self.status.of(place) != status
            && let Err(error) = self.status.send(api, place).await
        {
            tracing::debug!("could not set a thread's status: {error}");
        }
        outcome.map(drop)
    }

    fn remember(&self, stream: &MessageRef, state: State) {
        let mut known = self.known.lock();
        if known.len() >= MAX_KNOWN {
            known.clear();
        }
        known.insert(stream.clone(), state);
    }
}

fn request(stream: &MessageRef, text: &str) -> Value {
    let mut request = json!({"channel": stream.channel, "ts": stream.ts});
    if !text.is_empty() {
        request["markdown_text"] = text.into();
    }
    request
}

/// The whole text of a stream that shows `message`, if one can. It is escaped as a whole, so no mention forms where two
/// pieces meet.
fn text(message: &Outgoing, stage: Stage) -> Option<String> {
    if message.form == Form::Plain || message.body.blocks.iter().any(|block| matches!(block, Block::Table(_))) {
        return None;
    }
    let text = message.body.print(&Rich);
    let is_fence = |line: &str| line.ends_with("```") && line.chars().all(|c| "`> ".contains(c));
    match text.rsplit_once('\n') {
        // A block of code at the end stays open, since more lines may follow.
        Some((open, last)) if stage == Stage::Streaming && is_fence(last) => Some(open.to_owned()),
        _ => Some(text),
    }
}
