//! Downloads what came with a message straight after it is accepted, since the platforms' links expire.
//!
//! Invariant: an entry's turn does not begin while a download is pending for it, or for a message that will be merged
//! into it. Pending downloads are on disk, so after a crash they are made again.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::future::join;
use hermes_adapter::{Event, EventKind, Media};
use hermes_store::{Db, Handler, InboxEntry, Store, Topic, TraceOutcome, Work};
use hermes_types::{Caller, ChatRef, InboxId, IncomingMessage, PendingDownloads, Person, SpeechRecipient};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{
    agent_settings::CurrentSettings,
    bot::bots::Bots,
    inbox::{
        download::{Download, DownloadResult},
        enqueue::notify,
        split_messages::{self, ALBUM_GAP, TEXT_PART_GAP},
    },
    queue::{self, Step},
    turn::{ask, span, subject::Subject},
};

const NO_COMMENT: &str = "(They sent this without a comment.)";

pub(crate) struct Prefetch {
    pub store: Store,
    pub bots: Arc<Bots>,
    pub agent: CurrentSettings,
    pub stopping: CancellationToken,
}

impl Prefetch {
    pub(crate) async fn serve(self, handler: Handler) {
        let bots = self.bots.clone();
        let find = move |db: &Db, _| {
            let entries = db.entries_with_pending_downloads(&handler)?.into_iter();
            // Each entry is a queue of its own.
            Ok(entries.filter(|(_, session_key)| bots.share.has_queue(session_key)).map(|(id, _)| (id, id)).collect())
        };
        let prefetch = Arc::new(self);
        let shared = prefetch.clone();
        let step = move |id| shared.clone().fetch(id);
        queue::serve(&prefetch.store, Topic::Downloads, find, step, prefetch.stopping.cancelled()).await;
    }

    async fn fetch(self: Arc<Self>, id: InboxId) -> Result<Step> {
        let settings = self.agent.clone();
        let chosen = move |db: &Db| Ok(if awaits_choice_of_model(&settings, db, id)? { None } else { Some(()) });
        match self.stopping.run_until_cancelled(self.store.until(Topic::Progress, chosen)).await {
            Some(chosen) => chosen?,
            None => return Ok(Step::Idle),
        }
        let (agent, bots) = (self.agent.latest(), self.bots.clone());
        let read = move |db: &Db| {
            let Some(entry) = db.inbox_entry(id)? else { return Ok(None) };
            let Some(incoming) = entry.incoming().cloned() else { return Ok(None) };
            let Some(pending) = incoming.pending_downloads.clone() else { return Ok(None) };
            let session = db.current_session(&entry.session_key)?;
            let preferences = session.map(|session| session.preferences).unwrap_or_default();
            let providers = agent.models.providers_for(Some(&incoming.chat), &preferences);
            let caller = Subject::Chat(incoming.clone()).caller(&agent, db)?;
            let caller = caller.map(|caller| Caller { providers, ..caller });
            let (address, bot) = (db.address(&incoming.chat)?, bots.for_answer(db, &incoming.chat)?);
            Ok(Some((span::of_entry(&agent, &entry), agent, bot, address, caller, incoming, pending)))
        };
        let Some((span, agent, bot, address, caller, incoming, pending)) = self.store.read(read).await? else {
            return Ok(Step::Idle);
        };
        let download = async {
            match (&bot, caller) {
                (Some(bot), Some(caller)) => {
                    Download::new(&agent, bot, &caller, &incoming).run(&address, &pending).await
                }
                _ => DownloadResult::default(),
            }
        };
        let gap = sleep(match incoming.album {
            Some(_) => ALBUM_GAP,
            None if pending.next_text_part => TEXT_PART_GAP,
            None => Duration::ZERO,
        });
        let (result, ()) = tokio::select! {
            done = Box::pin(join(download.instrument(span.clone()), gap)) => done,
            cancelled = self.store.cancellation_of(id) => return cancelled.map(|()| Step::Idle),
        };
        self.store.write(move |db| save(db, id, &pending, result)).instrument(span).await?;
        Ok(Step::Worked)
    }
}

/// What is to be downloaded for an event. Call this before the event's chat is recorded as known.
pub(crate) fn pending_downloads(
    db: &Db,
    event: &Event,
    chat: &ChatRef,
    sender: &Person,
) -> Result<Option<Box<PendingDownloads>>> {
    let opens_thread = chat.place.thread.as_ref().is_some_and(|thread| thread.as_str() == event.id.as_str());
    let joins_thread =
        chat.place.thread.is_some() && !opens_thread && event.kind != EventKind::Press && !db.is_known_chat(chat)?;
    let pending = PendingDownloads {
        attachments: event.attachments.clone(),
        // Each part of an album replies to the same message.
        quotes: if split_messages::continues_album(db, event, sender)? { Vec::new() } else { event.quotes.clone() },
        thread_before: if joins_thread { Some(event.id.clone()) } else { None },
        next_text_part: event.may_continue,
    };
    Ok(if pending == PendingDownloads::default() { None } else { Some(pending.into()) })
}

/// Whether all has been downloaded for the queue's next turn.
pub(crate) fn is_ready(queue: &[InboxEntry]) -> bool {
    queue.first().is_none_or(|head| head.started.is_some())
        || next_messages(queue).all(|incoming| incoming.pending_downloads.is_none())
}

/// The messages that make the next turn of a queue: the first, and the same sender's right behind it. A submission
/// has a turn to itself.
pub(crate) fn next_messages(queue: &[InboxEntry]) -> impl Iterator<Item = &IncomingMessage> {
    let first = queue.first().and_then(InboxEntry::incoming);
    let sender = first.map(|incoming| &incoming.sender);
    let most = if first.is_some_and(|incoming| incoming.submission.is_some()) { 1 } else { queue.len() };
    queue.iter().take(most).map_while(move |entry| match &entry.work {
        Work::Message(incoming) if Some(&incoming.sender) == sender => Some(incoming),
        _ => None,
    })
}

/// Whether the entry may hold a voice note for a server to transcribe, while an earlier command may yet change which
/// servers are allowed to get it.
fn awaits_choice_of_model(settings: &CurrentSettings, db: &Db, id: InboxId) -> Result<bool> {
    let Some(entry) = db.inbox_entry(id)? else { return Ok(false) };
    let Some(pending) = entry.incoming().and_then(|incoming| incoming.pending_downloads.as_ref()) else {
        return Ok(false);
    };
    let agent = settings.latest();
    let recipient = agent.media.transcriber.as_ref().map(|transcriber| &transcriber.recipient);
    let may_hold_voice = !pending.quotes.is_empty() || pending.attachments.iter().any(|it| it.kind == Media::Voice);
    if !may_hold_voice || !matches!(recipient, Some(SpeechRecipient::Host(_))) {
        return Ok(false);
    }
    let is_earlier_command =
        |other: &InboxEntry| other.id < id && matches!(other.work, Work::Reset(_) | Work::Command(_));
    Ok(db.queued_entries(&entry.session_key)?.iter().any(is_earlier_command)
        || db.has_effects_under_way(&entry.session_key)?)
}

/// Makes the entry ready for its turn, or ends it if nothing is left to answer.
fn save(db: &Db, id: InboxId, pending: &PendingDownloads, result: DownloadResult) -> Result<()> {
    let Some(mut entry) = db.inbox_entry(id)? else { return Ok(()) };
    let Work::Message(incoming) = &mut entry.work else { return Ok(()) };
    // The message was edited meanwhile.
    if incoming.pending_downloads.take().as_deref() != Some(pending) {
        return Ok(());
    }
    if !result.notices.is_empty() {
        notify(db, incoming, result.notices.join("\n"))?;
    }
    if incoming.text.is_empty() && result.downloaded.lines.is_empty() {
        if result.downloaded.context.is_empty() || !pending.attachments.is_empty() {
            db.set_entry_outcome(id, TraceOutcome::Empty, None)?;
            return db.finish_entry(id);
        }
        incoming.text = NO_COMMENT.into();
    }
    if pending.attachments.len() == 1
        && let Some(transcript) = &result.transcript
        && ask::take_clarification(db, incoming, &entry.session_key, transcript, None)?
    {
        db.set_entry_outcome(id, TraceOutcome::Reply, None)?;
        return db.finish_entry(id);
    }
    *incoming.downloaded = result.downloaded;
    incoming.downloaded.lines.extend(result.lines_of_failures);
    db.save_downloads(&entry)
}
