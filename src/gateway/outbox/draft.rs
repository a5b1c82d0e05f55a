//! Shows an answer while it is being written, and one quiet line for the tool that is at work.
//!
//! Invariant: a draft's message is on disk before the platform sees it, and its id before it is changed, so a turn that
//! goes on after a crash finishes the same one or deletes it. A draft uses only the pace that is to spare, and no
//! failure of it touches the answer.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_adapter::{Address, ChatKind, Form, Markdown, Outgoing, SendError, Stage, markdown, text};
use hermes_base::{clock, literal, notice, secrets};
use hermes_store::{Db, InboxEntry, Store, new_send_key};
use hermes_tools::attach;
use hermes_types::{InboxId, IncomingMessage, OutgoingMessage, SessionKey, ToolCall, UnconfirmedDraft};
use tokio::{
    sync::{Mutex, watch},
    time::{Instant, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use crate::{
    bot::state::Bot,
    outbox::{split::split, streaming::Streaming},
    settings::ToolProgress,
};

/// An answer that is complete sooner than this is one plain message.
const TEXT_DELAY: Duration = Duration::from_secs(1);
const TOOL_DELAY: Duration = Duration::from_secs(3);
/// The rest of a longer answer comes when it is complete.
const MAX_MESSAGES: usize = 5;
const MAX_BYTES: usize = 64 << 10;
const MAX_FAILURES: u32 = 5;

pub(crate) struct Draft {
    bot: Arc<Bot>,
    settings: Streaming,
    address: Address,
    content: watch::Sender<Content>,
    /// This is held while a request is under way.
    shown: Mutex<Shown>,
    ended: CancellationToken,
}

/// What there is to show.
#[derive(Default)]
struct Content {
    text: String,
    /// The text came with tool calls and was not sent by itself, so it gives way to whatever the model says next.
    is_stale: bool,
    /// The line for the tool that is at work.
    status: String,
    /// When it is first worth showing.
    due: Option<Instant>,
}

/// What the chat shows.
struct Shown {
    outgoing: OutgoingMessage,
    bodies: Vec<Markdown>,
}

impl Draft {
    /// The draft of the answer to `incoming`. It takes up the one that the turn had before a restart.
    pub(crate) fn new(
        bot: &Arc<Bot>,
        settings: Streaming,
        db: &Db,
        entry: &InboxEntry,
        incoming: &IncomingMessage,
        address: &Address,
    ) -> Result<Self> {
        let before_restart = if entry.started.is_some() { db.draft(entry.id)? } else { None };
        let outgoing = before_restart.unwrap_or_else(|| OutgoingMessage::answering(incoming, String::new()));
        Ok(Self {
            bot: bot.clone(),
            settings,
            address: address.clone(),
            content: Default::default(),
            shown: Mutex::new(Shown { outgoing, bodies: Vec::new() }),
            ended: CancellationToken::new(),
        })
    }

    pub(crate) fn add_text(&self, piece: &str) {
        if !self.settings.shows_text {
            return;
        }
        self.content.send_modify(|content| {
            if content.is_stale {
                *content = Content::default();
            }
            content.text.push_str(text::head(piece, MAX_BYTES.saturating_sub(content.text.len())));
            content.due.get_or_insert(Instant::now() + TEXT_DELAY);
        });
    }

    pub(crate) fn clear_text(&self) {
        self.content.send_modify(|content| content.text.clear());
    }

    pub(crate) fn show_call(&self, call: &ToolCall) {
        self.content.send_modify(|content| {
            content.is_stale = true;
            let preview = match self.settings.tools {
                ToolProgress::Off => return,
                // A call's arguments may be private, so a group sees only its name.
                ToolProgress::WithArguments if self.address.kind == Some(ChatKind::Direct) => call.preview(),
                _ => text::preview(&call.name, 40),
            };
            content.status = format!("⏳ {}", literal(preview));
            content.due.get_or_insert(Instant::now() + TOOL_DELAY);
        });
    }

    /// Keeps the chat up to date while `work` runs. A request that is under way is seen to its end.
    pub(crate) async fn stream_during<T>(&self, store: &Store, entry: &InboxEntry, work: impl Future<Output = T>) -> T {
        let work = async {
            let _ends_the_draft = self.ended.clone().drop_guard();
            work.await
        };
        let stream = async {
            if let Err(error) = self.keep_updating(store, entry).await {
                warn!("the answer will show when it is complete: {error:#}");
            }
        };
        tokio::join!(work, stream).0
    }

    /// Closes what is shown, so that the answer comes below the question that is about to be asked.
    pub(crate) async fn close_before_question(&self, store: &Store, turn: InboxId) -> Result<()> {
        self.content.send_replace(Content::default());
        let mut shown = self.shown.lock().await;
        if shown.outgoing.may_show_draft() {
            shown.forget();
            let enqueue = move |db: &Db| db.enqueue_all_outgoing(db.take_draft(turn)?.into_iter().collect());
            store.write_with_retry(enqueue).await?;
        }
        Ok(())
    }

    /// Edits nothing while `enqueue` gives the draft to an outgoing message. What comes next starts a new draft.
    pub(crate) async fn hand_over<T>(&self, enqueue: impl Future<Output = Result<T>>) -> Result<T> {
        self.content.send_replace(Content::default());
        let mut shown = self.shown.lock().await;
        let result = enqueue.await?;
        shown.forget();
        Ok(result)
    }

    async fn keep_updating(&self, store: &Store, entry: &InboxEntry) -> Result<()> {
        let mut changes = self.content.subscribe();
        let mut pause = Duration::ZERO;
        let mut failures = 0;
        loop {
            let wait = async {
                sleep(pause).await;
                let _ = changes.changed().await;
                let due = changes.borrow().due;
                sleep_until(due.unwrap_or_else(Instant::now)).await;
            };
            tokio::select! {
                biased;
                () = self.ended.cancelled() => return Ok(()),
                () = wait => pause = self.settings.interval,
            }
            match Box::pin(self.update(store, entry)).await {
                Ok(true) => failures = 0,
                Ok(false) => changes.mark_changed(),
                Err(error) => {
                    match error.downcast_ref() {
                        _ if failures >= MAX_FAILURES => return Err(error),
                        Some(SendError::Retry { wait, .. }) => {
                            pause = pause.max(wait.unwrap_or_default());
                            changes.mark_changed();
                        }
                        // The platform may take the markup once more text has come.
                        Some(SendError::Markup(_)) => {}
                        _ => return Err(error),
                    }
                    failures += 1;
                }
            }
        }
    }

    /// False if something is left to show that could not be sent yet.
    async fn update(&self, store: &Store, entry: &InboxEntry) -> Result<bool> {
        let mut shown = self.shown.lock().await;
        let Shown { outgoing, bodies } = &mut *shown;
        let (written, text, due) = {
            let content = self.content.borrow();
            let written = content.written();
            let text = format!("{written}\n\n{}", secrets::redact(&content.status)).trim().to_owned();
            (written, text, content.due)
        };
        if text.is_empty() {
            return Ok(true);
        }
        if outgoing.drafts.is_empty() {
            let chat = outgoing.to.clone();
            // A draft must not overtake what the chat has yet to get.
            if due > Some(Instant::now()) || store.read(move |db| db.count_waiting_for(&chat)).await? > 0 {
                return Ok(false);
            }
        }
        let mut new_bodies = split(&self.bot, &OutgoingMessage { text, ..outgoing.clone() }).await?;
        // A chat has one preview, so that shows the end of a long text.
        if self.is_preview(outgoing) {
            new_bodies.drain(..new_bodies.len().saturating_sub(1));
        }
        // What is saved stays in the chat if the turn ends here, and the tool's line should not.
        outgoing.text = written;
        for (number, body) in new_bodies.into_iter().enumerate().take(MAX_MESSAGES) {
            if bodies.get(number) == Some(&body) {
                continue;
            }
            if self.ended.is_cancelled() || !self.bot.pacing.try_acquire(&self.address) {
                return Ok(false);
            }
            let message = Outgoing {
                to: self.address.clone(),
                reply_to: if number == 0 { outgoing.reply_to.clone() } else { None },
                body,
                form: Form::Rich,
                buttons: Vec::new(),
                // An attempt that is repeated has other text, so it is another message.
                key: new_send_key(),
            };
            match outgoing.drafts.get(number) {
                Some(draft) => self.bot.adapter.edit_draft(draft, &message, Stage::Streaming).await?,
                // Another message would show the same words twice.
                None if outgoing.unconfirmed_draft.is_some() => break,
                None if self.is_preview(outgoing) => return Ok(false),
                None => self.open(store, entry, outgoing, &message).await?,
            }
            bodies.resize(bodies.len().max(number + 1), Markdown::default());
            bodies[number] = message.body;
            save(store, entry, outgoing).await?;
        }
        Ok(true)
    }

    fn is_preview(&self, outgoing: &OutgoingMessage) -> bool {
        outgoing.drafts.first().is_some_and(|draft| self.bot.adapter.is_preview(draft))
    }

    /// Adds a message to the draft. It stays unconfirmed unless the platform says what has become of it.
    async fn open(
        &self,
        store: &Store,
        entry: &InboxEntry,
        outgoing: &mut OutgoingMessage,
        message: &Outgoing,
    ) -> Result<()> {
        let unconfirmed =
            UnconfirmedDraft { key: message.key.clone(), handle: message.to.handle.clone(), since: clock::now() };
        let meanwhile = OutgoingMessage { unconfirmed_draft: Some(unconfirmed.into()), ..outgoing.clone() };
        save(store, entry, &meanwhile).await?;
        let opened = self.bot.adapter.open_draft(message).await;
        match &opened {
            Ok(_) => {}
            Err(SendError::Unknown(_)) => *outgoing = meanwhile,
            Err(_) => save(store, entry, outgoing).await?,
        }
        outgoing.drafts.push(opened?);
        Ok(())
    }
}

async fn save(store: &Store, entry: &InboxEntry, outgoing: &OutgoingMessage) -> Result<()> {
    let entry = entry.clone();
    let outgoing = outgoing.clone();
    store.write_with_retry(move |db| db.save_draft(&entry, &outgoing)).await
}

impl Shown {
    fn forget(&mut self) {
        self.outgoing.drafts.clear();
        self.outgoing.unconfirmed_draft = None;
        self.bodies.clear();
    }
}

impl Content {
    /// As much of the answer as can be shown.
    fn written(&self) -> String {
        let mut text = if self.is_stale { &self.text } else { markdown::complete_prefix(&self.text) };
        let (whole_lines, last_line) = text.rsplit_once('\n').unwrap_or(("", text));
        if text.len() < 12 && text.is_ascii() {
            // So short a text may yet turn out to be the marker for silence.
            text = "";
        } else if !self.is_stale && last_line.contains(attach::MARKER) {
            text = whole_lines;
        }
        let (text, _files) = attach::split_markers(text);
        secrets::redact(text.trim()).into_owned()
    }
}

/// Closes the drafts of turns that ended without an answer, and marks them as unfinished.
pub(crate) fn close_orphaned(db: &Db, session_key: &SessionKey) -> Result<()> {
    for turn in db.orphaned_drafts(session_key)? {
        let Some(mut outgoing) = db.take_draft(turn)? else { continue };
        let fence = if markdown::ends_in_code(&outgoing.text) { "\n```" } else { "" };
        let unfinished = notice!(outgoing.language, "unfinished");
        outgoing.text = format!("{}{fence}\n\n{unfinished}", outgoing.text).trim_start().to_owned();
        db.enqueue_outgoing(outgoing)?;
    }
    Ok(())
}
