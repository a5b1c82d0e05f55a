//! Shows an answer while it is written, as a stream.
//!
//! Invariant: a stream is closed while WeCom still allows it, since one that is left open shows as typing for ever.

use std::{
    collections::HashSet,
    convert::Infallible,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use anyhow::anyhow;
use hermes_adapter::{DraftId, Outgoing, SendError, Stage};

use crate::{
    api::ApiError,
    bubbles::{Bubbles, Claim},
    connection::Connection,
    inbound::Handle,
    markup, outbound,
    stream::{AUTO_CLOSE_AGE, LIFETIME, MAX_EDIT_AGE, PLACEHOLDER, Stream},
};

const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

/// The streams that are open.
pub(crate) struct Streams {
    pub bubbles: Bubbles,
    /// Those that this process has put text into, and so knows to be unfinished.
    unfinished: Mutex<HashSet<Stream>>,
}

impl Streams {
    pub(crate) fn new() -> Self {
        Self { bubbles: Bubbles::new(), unfinished: Mutex::default() }
    }

    pub(crate) async fn open(&self, connection: &Connection, message: &Outgoing) -> Result<DraftId, SendError> {
        let Handle { req_id, .. } = Handle::of(&message.to, SystemTime::now())
            .ok_or_else(|| SendError::Rejected(anyhow!("only a reply to a message of the last day can be a stream")))?;
        // A second attempt gets the same stream, and so makes no second bubble.
        let claim = self.bubbles.claim(&message.to.place.chat, &message.key, req_id).await.map_err(SendError::retry)?;
        let (Claim::Dots(stream) | Claim::Nothing(stream) | Claim::Repeat(stream)) = &claim;
        let written = self.write(connection, stream, &markup::frame(message, Stage::Streaming), Stage::Streaming).await;
        match (&written, &claim) {
            (Ok(()) | Err(SendError::Unknown(_)), _) | (_, Claim::Repeat(_)) => {}
            (_, Claim::Dots(_)) => {
                self.streams().remove(stream);
                self.bubbles.return_dots(stream);
            }
            (_, Claim::Nothing(_)) => {
                self.streams().remove(stream);
                self.bubbles.finish(stream);
            }
        }
        written.map(|()| DraftId::of(stream))
    }

    pub(crate) async fn edit(
        &self,
        connection: &Connection,
        draft: &DraftId,
        message: &Outgoing,
        stage: Stage,
    ) -> Result<(), SendError> {
        let stream = read(draft)?;
        if stream.age() >= MAX_EDIT_AGE {
            return Err(SendError::Rejected(anyhow!("a stream lasts only a few minutes")));
        }
        self.write(connection, &stream, &markup::frame(message, stage), stage).await?;
        if stage == Stage::Final {
            outbound::send_buttons(connection, message).await;
        }
        Ok(())
    }

    pub(crate) async fn delete(&self, connection: &Connection, draft: &DraftId) -> Result<(), SendError> {
        self.close(connection, &read(draft)?).await
    }

    /// Closes the streams that grow old in silence, as during a long tool call.
    pub(crate) async fn sweep(&self, connection: &Connection) -> Infallible {
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            let old_streams: Vec<_> =
                self.streams().iter().filter(|stream| stream.age() >= AUTO_CLOSE_AGE).cloned().collect();
            for stream in old_streams {
                if let Err(error) = self.close(connection, &stream).await {
                    tracing::warn!(%error, "an old stream could not be closed");
                }
            }
        }
    }

    async fn close(&self, connection: &Connection, stream: &Stream) -> Result<(), SendError> {
        if stream.age() >= LIFETIME {
            self.streams().remove(stream);
            return Ok(());
        }
        self.write(connection, stream, PLACEHOLDER, Stage::Final).await
    }

    async fn write(
        &self,
        connection: &Connection,
        stream: &Stream,
        content: &str,
        stage: Stage,
    ) -> Result<(), SendError> {
        let finish = stage == Stage::Final;
        // If the last frame's response is lost, the whole answer may be showing, so the sweep must not overwrite it.
        if finish {
            self.streams().remove(stream);
        } else {
            self.streams().insert(stream.clone());
        }
        match connection.call(stream.frame(content, finish)).await {
            Ok(_) if finish => self.bubbles.finish(stream),
            Ok(_) => {}
            Err(ApiError::Transport(error)) => return Err(error),
            Err(ApiError::Refused(error)) if error.is_temporary() => return Err(SendError::retry(error)),
            Err(ApiError::Refused(error)) => {
                self.streams().remove(stream);
                return Err(SendError::Rejected(error.into()));
            }
        }
        Ok(())
    }

    fn streams(&self) -> MutexGuard<'_, HashSet<Stream>> {
        self.unfinished.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read(draft: &DraftId) -> Result<Stream, SendError> {
    draft.parts("a WeCom stream")
}

#[cfg(test)]
mod tests {
    use hermes_adapter::{Address, Form, Markdown, Place, Vars, net::Net};

    use super::*;
    use crate::settings::{BOT_ID, SECRET, Settings};

    /// The connection is never run, so a frame that would be written comes back as `Retry`.
    #[tokio::test]
    async fn an_old_stream_takes_no_text_but_is_closed_while_it_can_be() {
        let vars = Vars::from_iter([(BOT_ID, "aib"), (SECRET, "secret")]);
        let connection = Connection::new(Settings::read(&vars).unwrap(), Net::new(&vars, "WECOM_PROXY").unwrap());
        let to = Address { place: Place::chat("woAda"), kind: None, handle: None };
        let body = Markdown::literal("hi");
        let message = Outgoing { to, reply_to: None, body, form: Form::Rich, buttons: Vec::new(), key: "k".into() };
        let streams = Streams::new();
        for (seconds, edited, deleted) in
            [(10, "Err(Retry", "Err(Retry"), (310, "Err(Rejected", "Err(Retry"), (400, "Err(Rejected", "Ok")]
        {
            let opened = SystemTime::now() - Duration::from_secs(seconds);
            let draft = DraftId::of(&Stream { req_id: "r".into(), id: "s".into(), opened });
            let outcome = streams.edit(&connection, &draft, &message, Stage::Streaming).await;
            assert!(format!("{outcome:?}").starts_with(edited), "{seconds}: {outcome:?}");
            let outcome = streams.delete(&connection, &draft).await;
            assert!(format!("{outcome:?}").starts_with(deleted), "{seconds}: {outcome:?}");
        }
    }
}
