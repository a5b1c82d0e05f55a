//! The typing indicator, which is a stream that shows moving dots until the chat's next text takes its bubble over.
//!
//! Invariant: a bubble is stored as taken before any text goes into it. So not even after a crash does one message
//! overwrite another, or go into a bubble that is frozen, and a draft's key always leads to the same bubble.

use std::{
    collections::HashSet,
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use hermes_adapter::{Address, ChatId, Inbox, MessageId, SendError, StateEntry};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{self, mpsc, oneshot},
    time::{sleep, timeout},
};

use crate::{
    api::{ApiError, unique_id},
    connection::Connection,
    inbound::Handle,
    stream::{AUTO_CLOSE_AGE, LIFETIME, MAX_EDIT_AGE, PLACEHOLDER, Stream},
};

/// Clients draw a thought without words as moving dots.
const DOTS: &str = "<think></think>";
const STATE_KEY: &str = "bubbles";
const SAVE_TIMEOUT: Duration = Duration::from_secs(5);
/// A turn ends before its answer is sent, so dots are closed only when two sweeps have found no turn.
const SWEEP_INTERVAL: Duration = Duration::from_secs(5);
/// With this many bubbles in use, no more dots are shown.
const MAX_IN_USE: usize = 200;

pub(crate) struct Bubbles {
    state: Mutex<State>,
    /// Only a running adapter has the inbox, so a save is a request to it, answered once the bubbles are stored.
    saves: mpsc::Sender<oneshot::Sender<()>>,
    queued_saves: sync::Mutex<mpsc::Receiver<oneshot::Sender<()>>>,
}

#[derive(Default)]
struct State {
    bubbles: Vec<Bubble>,
    /// The messages that the bot is working on.
    turns: HashSet<(ChatId, MessageId)>,
}

#[derive(Serialize, Deserialize)]
struct Bubble {
    chat: ChatId,
    stream: Stream,
    content: Content,
    /// It is held while the dots are on their way, since replies to one message must go one at a time.
    #[serde(skip)]
    opening: Arc<sync::Mutex<()>>,
    #[serde(skip)]
    was_idle: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Dots,
    /// The draft that was opened under this key.
    Draft(String),
    /// Its last frame may have been written. Such a bubble is not stored.
    Final,
}

/// The bubble for a draft, by what it has shown so far.
pub(crate) enum Claim {
    Dots(Stream),
    Nothing(Stream),
    /// An earlier attempt under the same key may have put text there.
    Repeat(Stream),
}

impl Bubbles {
    pub(crate) fn new() -> Self {
        let (saves, queued_saves) = mpsc::channel(64);
        Self { state: Mutex::default(), saves, queued_saves: sync::Mutex::new(queued_saves) }
    }

    /// Takes up what another process has stored. Dots that are no longer stored were taken there.
    pub(crate) async fn load(&self, inbox: &dyn Inbox) -> Result<()> {
        let json = inbox.load_state(STATE_KEY).await?.unwrap_or_default();
        let mut stored: Vec<Bubble> = serde_json::from_str(&json).unwrap_or_default();
        let bubbles = &mut self.state().bubbles;
        bubbles.retain(|own| own.content != Content::Dots || stored.iter().any(|it| it.has_dots(&own.stream)));
        stored.retain(|it| !bubbles.iter().any(|own| own.stream == it.stream));
        bubbles.extend(stored);
        Ok(())
    }

    /// Stores the bubbles when asked to, and closes the dots that no text has come for.
    pub(crate) async fn tend(&self, connection: &Connection, inbox: &dyn Inbox) -> Infallible {
        tokio::select! {
            never = self.serve_saves(inbox) => never,
            never = self.sweep(connection) => never,
        }
    }

    pub(crate) async fn show_dots(&self, connection: &Connection, to: &Address, message: &MessageId) -> Result<()> {
        let chat = &to.place.chat;
        self.state().turns.insert((chat.clone(), message.clone()));
        let Some(handle) = Handle::of(to, SystemTime::now()).filter(|_| connection.is_up()) else { return Ok(()) };
        let stream = Stream::new(handle.req_id, unique_id());
        let bubble = Bubble::new(chat, &stream, Content::Dots);
        let opening = bubble.opening.clone().lock_owned().await;
        if !self.state().add_if_needed(bubble) {
            return Ok(());
        }
        match connection.call(stream.frame(DOTS, false)).await {
            Ok(_) | Err(ApiError::Transport(SendError::Unknown(_))) => drop(opening),
            Err(failure) => {
                self.finish(&stream);
                return Err(failure.into());
            }
        }
        self.save().await
    }

    pub(crate) fn end_turn(&self, to: &Address, message: &MessageId) {
        self.state().turns.remove(&(to.place.chat.clone(), message.clone()));
    }

    /// The chat's dots, if it shows any, for a message that is complete.
    pub(crate) async fn take_dots(&self, chat: &ChatId) -> Option<Stream> {
        let stream = self.shown_dots(chat).await?;
        self.take(&stream, Content::Final).await.then_some(stream)
    }

    /// The bubble for the draft with this key: the one that it had, the chat's dots, or else a new reply to `req_id`.
    pub(crate) async fn claim(&self, chat: &ChatId, key: &str, req_id: String) -> Result<Claim> {
        let content = Content::Draft(key.to_owned());
        if let Some(bubble) = self.state().bubbles.iter().find(|bubble| bubble.content == content) {
            return Ok(Claim::Repeat(bubble.stream.clone()));
        }
        if let Some(stream) = self.shown_dots(chat).await
            && self.take(&stream, content.clone()).await
        {
            return Ok(Claim::Dots(stream));
        }
        let stream = Stream::new(req_id.clone(), format!("{key}-{req_id}"));
        self.state().bubbles.push(Bubble::new(chat, &stream, content));
        self.save().await.inspect_err(|_| self.finish(&stream))?;
        Ok(Claim::Nothing(stream))
    }

    /// Gives back dots into which WeCom is known to have put no text.
    pub(crate) fn return_dots(&self, stream: &Stream) {
        self.set(stream, Content::Dots);
    }

    pub(crate) fn finish(&self, stream: &Stream) {
        self.set(stream, Content::Final);
    }

    async fn shown_dots(&self, chat: &ChatId) -> Option<Stream> {
        let is_free = |it: &&Bubble| it.chat == *chat && it.content == Content::Dots && it.stream.age() < MAX_EDIT_AGE;
        let (stream, opening) =
            self.state().bubbles.iter().find(is_free).map(|it| (it.stream.clone(), it.opening.clone()))?;
        drop(opening.lock().await);
        Some(stream)
    }

    /// False if the dots are no longer free, or cannot be stored as taken.
    async fn take(&self, stream: &Stream, content: Content) -> bool {
        match self.state().bubbles.iter_mut().find(|bubble| bubble.has_dots(stream)) {
            Some(bubble) => bubble.content = content,
            None => return false,
        }
        self.save().await.inspect_err(|_| self.return_dots(stream)).is_ok()
    }

    fn set(&self, stream: &Stream, content: Content) {
        if let Some(bubble) = self.state().bubbles.iter_mut().find(|bubble| bubble.stream == *stream) {
            bubble.content = content;
        }
    }

    async fn save(&self) -> Result<()> {
        let (request, saved) = oneshot::channel();
        let save = async {
            self.saves.send(request).await.ok()?;
            saved.await.ok()
        };
        timeout(SAVE_TIMEOUT, save).await.ok().flatten().context("the open streams could not be stored")
    }

    async fn serve_saves(&self, inbox: &dyn Inbox) -> Infallible {
        let mut queued = self.queued_saves.lock().await;
        let mut requests = Vec::new();
        while queued.recv_many(&mut requests, MAX_IN_USE).await > 0 {
            let value = serde_json::json!(Vec::from_iter(self.state().in_use())).to_string();
            match inbox.accept(Vec::new(), vec![StateEntry { key: STATE_KEY.into(), value }]).await {
                Ok(()) => requests.drain(..).for_each(|request| _ = request.send(())),
                Err(_) => requests.clear(),
            }
        }
        std::future::pending().await
    }

    async fn sweep(&self, connection: &Connection) -> Infallible {
        loop {
            sleep(SWEEP_INTERVAL).await;
            let abandoned = self.state().sweep();
            for stream in abandoned {
                if self.take(&stream, Content::Final).await
                    && let Err(failure) = connection.call(stream.frame(PLACEHOLDER, true)).await
                    && matches!(SendError::from(failure), SendError::Retry { .. })
                {
                    self.return_dots(&stream);
                }
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn in_use(&self) -> impl Iterator<Item = &Bubble> {
        self.bubbles.iter().filter(|bubble| bubble.content != Content::Final)
    }

    /// A chat needs no further dots while it shows some, or the draft of an answer to the same message.
    fn add_if_needed(&mut self, dots: Bubble) -> bool {
        let shows_work = |it: &Bubble| {
            it.chat == dots.chat && (it.content == Content::Dots || it.stream.req_id == dots.stream.req_id)
        };
        let is_needed = !self.in_use().any(shows_work) && self.in_use().count() < MAX_IN_USE;
        self.bubbles.extend(is_needed.then_some(dots));
        is_needed
    }

    /// Forgets the bubbles that are past all use, and returns the dots that are to be closed.
    fn sweep(&mut self) -> Vec<Stream> {
        // A draft's key can be used for a while after it has taken the oldest dots.
        let lifetime = |it: &Bubble| if it.content == Content::Dots { LIFETIME } else { 2 * MAX_EDIT_AGE };
        self.bubbles.retain(|bubble| bubble.stream.age() < lifetime(bubble));
        let mut abandoned = Vec::new();
        for bubble in self.bubbles.iter_mut().filter(|bubble| bubble.content == Content::Dots) {
            let is_idle = !self.turns.iter().any(|(chat, _)| *chat == bubble.chat);
            if (is_idle && bubble.was_idle) || bubble.stream.age() >= AUTO_CLOSE_AGE {
                abandoned.push(bubble.stream.clone());
            }
            bubble.was_idle = is_idle;
        }
        abandoned
    }
}

impl Bubble {
    fn new(chat: &ChatId, stream: &Stream, content: Content) -> Self {
        Self { chat: chat.clone(), stream: stream.clone(), content, opening: Arc::default(), was_idle: false }
    }

    fn has_dots(&self, stream: &Stream) -> bool {
        self.stream == *stream && self.content == Content::Dots
    }
}
