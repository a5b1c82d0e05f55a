//! Sends one message to its platform, part by part, and retries each part as `send_state` decides.
//!
//! Invariant: a part's state on disk says that it may have arrived before the platform sees it, and every try in
//! one form, rich or plain, has the same send key. Once the platform no longer honours that key, a part that may have
//! arrived is labelled as a possible repeat, unless a look in the chat settles it. So is one that a draft may still
//! show. A file cannot carry a label, so a notice follows it.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_adapter::{Address, DraftId, Form, MAX_BUTTONS, Markdown, MessageId, Outgoing, ReadBack, SendError, Stage};
use hermes_base::{backoff, clock, literal, notice};
use hermes_store::{Db, OutboxEntry, Part, SendState, ShownButtons, Store};
use hermes_tools::attach;
use hermes_types::{OutgoingMessage, UnconfirmedDraft};
use tokio::{
    sync::Semaphore,
    time::{sleep, sleep_until, timeout},
};
use tracing::warn;

use crate::{
    agent_settings::AgentSettings,
    bot::{in_flight::SendInFlight, state::Bot},
    outbox::{
        finish::finish,
        mention_notice, read_back,
        reply_window::WindowCheck,
        send_state::{self, AfterError, FEW_TRIES, LONGEST_WAIT},
        split::{labelled_as_repeat, split},
    },
    queue::retry_for_ever,
};

const CONNECTION_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a platform is given to hand over what was written while it was not connected.
const BACKLOG_DELAY: Duration = Duration::from_secs(2);

/// This bounds the memory that files take.
static UPLOADS: Semaphore = Semaphore::const_new(3);

pub(crate) struct MessageSender<'a> {
    pub store: &'a Store,
    pub agent: &'a Arc<AgentSettings>,
    pub bot: &'a Arc<Bot>,
    pub entry: &'a OutboxEntry,
    pub address: Address,
    /// Whether this process receives what is written on the platform.
    pub reads_platform: bool,
}

/// What has become of a part.
enum Outcome {
    Arrived(Box<Arrival>),
    /// It never will arrive, for this reason.
    Failed(String),
    /// The reply window does not allow it now. This holds the platform's refusal, if that is how it is known.
    Waits(Option<String>),
}

#[derive(Clone, Default)]
struct Arrival {
    /// Set if a reaction or a press may name the part later.
    id: Option<MessageId>,
    buttons: Option<ShownButtons>,
    may_be_repeat: bool,
}

impl<'a> MessageSender<'a> {
    /// `parts` are those that are stored as still to be sent. There are none before the first attempt.
    ///
    /// It stops early at the end of the reply window, and gives the refusal if it was the platform that said so.
    pub(crate) async fn deliver(&self, mut parts: Vec<Part>) -> Result<Option<String>> {
        let OutboxEntry { id, is_question, message: ref outgoing, .. } = *self.entry;
        self.require_commands_for_earlier_approvals().await?;
        let mut unsaved = Vec::new();
        if parts.is_empty() {
            parts = self.make_parts().await?;
            unsaved = parts.clone();
        }
        let sent_before = parts.first().map_or(0, |part| part.number);
        let mut drafts = outgoing.drafts.get(sent_before..).unwrap_or_default();
        // The drafts that no part will fill are deleted first, while the message's row still records them.
        for draft in drafts.split_off(parts.len().min(drafts.len())..).unwrap_or_default() {
            self.delete_draft(&self.address, draft).await?;
        }
        if parts.is_empty() {
            let agent = self.agent.clone();
            let outgoing = outgoing.clone();
            return self.store.write(move |db| finish(&agent, db, id, &outgoing)).await.map(|()| None);
        }
        for index in 0..parts.len() {
            let number = parts[index].number;
            let is_last = index + 1 == parts.len();
            let draft = if outgoing.are_drafts_void { None } else { drafts.first() };
            let mut in_flight = Vec::new();
            let mut follow_up = None;
            let filled_id =
                draft.and_then(|draft| self.bot.adapter.message_of_draft(draft)).filter(|_| self.takes_reactions());
            in_flight.extend(filled_id.as_ref().map(|_| self.bot.targets_in_flight.begin(&self.address.place.chat)));
            let outcome = if self.fill_draft(draft, &parts[index]).await? {
                drafts.split_off_first();
                follow_up = mention_notice::for_filled_draft(outgoing, &parts[index].body);
                // The part was delivered by editing its draft. It was never sent, so it cannot be a repeat.
                Outcome::Arrived(Arrival { id: filled_id, ..Arrival::default() }.into())
            } else {
                in_flight.clear();
                self.void_drafts(std::mem::take(&mut drafts), &mut parts[index..]).await?;
                self.send_part(&parts[index], is_last, &mut unsaved, &mut in_flight).await?
            };
            let (arrival, failure) = match outcome {
                Outcome::Arrived(arrival) => (*arrival, None),
                Outcome::Failed(failure) => (Arrival::default(), Some(failure)),
                Outcome::Waits(refusal) => return Ok(refusal),
            };
            let agent = self.agent.clone();
            let outgoing = outgoing.clone();
            let unsaved = std::mem::take(&mut unsaved);
            let record = move |db: &Db| {
                db.save_parts(id, &unsaved)?;
                db.finish_part(id, number, failure.as_deref())?;
                if let Some(sent) = &arrival.id {
                    db.record_sent(id, &outgoing, sent, arrival.buttons.as_ref())?;
                }
                if arrival.may_be_repeat
                    && let Some(file) = &outgoing.file
                {
                    let text = notice!(outgoing.language, "possible-repeat-file", name = literal(&file.name));
                    db.enqueue_outgoing(OutgoingMessage::new(outgoing.to.clone(), text, outgoing.language))?;
                }
                db.enqueue_all_outgoing(Vec::from_iter(follow_up))?;
                // The rest of a question is of no use without this part.
                if is_question && failure.is_some() {
                    db.drop_parts_from(id, number + 1)?;
                }
                // The database is asked, since `/stop` may have dropped the rest too.
                let is_finished = !db.has_parts_to_send(id)?;
                if is_finished {
                    finish(&agent, db, id, &outgoing)?;
                }
                Ok(is_finished)
            };
            // Giving up here would leave a part that has arrived with an unknown outcome.
            if retry_for_ever("recording a delivery", || self.store.write(record.clone())).await {
                break;
            }
        }
        Ok(None)
    }

    /// A bare "yes" beneath a push or a message with buttons may be meant for that, and not for an approval above.
    /// This is stored before the message is sent, as a person can read it before the platform has confirmed it.
    async fn require_commands_for_earlier_approvals(&self) -> Result<()> {
        let outgoing = &self.entry.message;
        if outgoing.pushed_by.is_none() && outgoing.buttons.is_empty() {
            return Ok(());
        }
        let chat = outgoing.to.clone();
        let require = move |db: &Db| {
            db.approvals_shown_in(&chat)?.into_iter().try_for_each(|id| db.require_command(id).map(drop))
        };
        self.store.write(require).await
    }

    /// A file is one part with an empty body.
    async fn make_parts(&self) -> Result<Vec<Part>> {
        let outgoing = &self.entry.message;
        let bodies =
            if outgoing.file.is_some() { vec![Markdown::default()] } else { split(self.bot, outgoing).await? };
        let still_shown = match &outgoing.unconfirmed_draft {
            Some(draft) if !self.delete_unconfirmed_draft(draft).await? => Some(outgoing.drafts.len()),
            _ => None,
        };
        let part = |(number, body)| {
            let send_state = if still_shown == Some(number) { SendState::Labelled(0) } else { SendState::Unsent };
            Part { number, body, send_state }
        };
        Ok(bodies.into_iter().enumerate().map(part).collect())
    }

    /// The first try saves `unsaved`. What is left in `in_flight` is for the caller to drop once the outcome is stored.
    async fn send_part(
        &self,
        part: &Part,
        is_last: bool,
        unsaved: &mut Vec<Part>,
        in_flight: &mut Vec<SendInFlight<'a>>,
    ) -> Result<Outcome> {
        let OutboxEntry { id, is_question, enqueued_at, message: ref outgoing, .. } = *self.entry;
        let Part { number, send_state: mut state, .. } = *part;
        let completes_question = is_last && is_question;
        let capabilities = self.bot.adapter.capabilities();
        let window = WindowCheck::new(capabilities.reply_window, self.entry);
        let mut form = Form::Rich;
        let mut failures = 0;
        loop {
            if completes_question && self.reads_platform {
                self.wait_for_backlog().await;
            }
            self.wait_for_connection().await;
            if let Some(arrival) = Box::pin(self.look_in_chat(part, is_last, &mut state)).await {
                return Ok(arrival);
            }
            let permit = self.bot.pacing.acquire(&self.address).await?;
            let Some(state_meanwhile) = send_state::during_attempt(state, clock::now(), capabilities.key_lifetime)
            else {
                return Ok(Outcome::Failed("the platform kept failing to say whether it had arrived".into()));
            };
            let message = self.message(number, self.body(part, state_meanwhile), form, is_last);
            let chat = &self.address.place.chat;
            in_flight.extend(completes_question.then(|| self.bot.questions_in_flight.begin(chat)));
            in_flight.extend(self.may_be_target(&message).then(|| self.bot.targets_in_flight.begin(chat)));
            let parts = std::mem::take(unsaved);
            let check = window.clone();
            let mark = move |db: &Db| {
                db.save_parts(id, &parts)?;
                let may_send = check.begin_attempt(db)?;
                db.set_send_state(id, number, if may_send { state_meanwhile } else { state }).map(|()| may_send)
            };
            if !self.store.write(mark).await? {
                return Ok(Outcome::Waits(None));
            }
            let sent = with_timeout(self.attempt(&message)).await;
            drop(permit);
            let error = match sent {
                Ok(sent_id) => return Ok(self.arrival(sent_id, message, state_meanwhile)),
                Err(error) => error,
            };

            in_flight.clear();
            failures += 1;
            let may_have_arrived = matches!(error, SendError::Unknown(_));
            if may_have_arrived {
                state = state_meanwhile;
            }
            let (check, last_error) = (window.clone(), error.to_string());
            let record = move |db: &Db| {
                if !may_have_arrived {
                    check.uncount_attempt(db)?;
                }
                db.set_send_state(id, number, state)?;
                db.set_last_error(id, &last_error)
            };
            self.store.write_with_retry(record).await?;
            let age = clock::now().duration_since(enqueued_at);
            let wait = match send_state::after_error(&error, form, failures, age, backoff::after(failures)) {
                // The chat is told why its file did not come.
                AfterError::GiveUp(_) if outgoing.file.is_some() && matches!(error, SendError::Rejected(_)) => {
                    return Ok(Outcome::Failed(outgoing.language.word(&error)));
                }
                AfterError::GiveUp(reason) => return Ok(Outcome::Failed(reason)),
                AfterError::Hold => return Ok(Outcome::Waits(Some(error.to_string()))),
                AfterError::Retry(wait) => wait,
                AfterError::RetryPlain => {
                    form = Form::Plain;
                    Duration::ZERO
                }
            };
            warn!("could not send to {}: {error}; trying again in {wait:.1?}", outgoing.to);
            sleep(wait).await;
        }
    }

    /// Looks for a part whose next attempt would be labelled because of an earlier one. If the chat shows that an
    /// unlabelled part has not arrived, `state` says so afterwards.
    async fn look_in_chat(&self, part: &Part, is_last: bool, state: &mut SendState) -> Option<Outcome> {
        let key_lifetime = self.bot.adapter.capabilities().key_lifetime;
        let since = match *state {
            _ if self.entry.message.file.is_some() => return None,
            SendState::UnknownSince(since) if !send_state::is_key_valid(since, clock::now(), key_lifetime) => since,
            SendState::Labelled(1..) => self.entry.enqueued_at,
            _ => return None,
        };
        let body = self.body(part, *state);
        let in_form = |form| self.message(part.number, body.clone(), form, is_last);
        match read_back::look(&*self.bot.adapter, in_form, since).await {
            (ReadBack::Arrived(id), form) => return Some(self.arrival(id, in_form(form), *state)),
            (ReadBack::Absent, _) if matches!(state, SendState::UnknownSince(_)) => *state = SendState::Unsent,
            _ => {}
        }
        None
    }

    fn body(&self, part: &Part, state: SendState) -> Markdown {
        let outgoing = &self.entry.message;
        let needs_label = matches!(state, SendState::Labelled(_)) && outgoing.file.is_none();
        if needs_label { labelled_as_repeat(&part.body, outgoing) } else { part.body.clone() }
    }

    fn arrival(&self, id: Option<MessageId>, message: Outgoing, state: SendState) -> Outcome {
        let outgoing = &self.entry.message;
        let id = id.filter(|_| self.may_be_target(&message));
        let buttons = (!message.buttons.is_empty()).then(|| ShownButtons {
            buttons: message.buttons,
            body: message.body,
            is_plain: message.form == Form::Plain,
            language: outgoing.language,
            asked_by: outgoing.asked_by.clone(),
        });
        Outcome::Arrived(Arrival { id, buttons, may_be_repeat: matches!(state, SendState::Labelled(_)) }.into())
    }

    /// Whether a press or a reaction on this part would mean something.
    fn may_be_target(&self, message: &Outgoing) -> bool {
        !message.buttons.is_empty() || self.takes_reactions()
    }

    fn takes_reactions(&self) -> bool {
        let OutgoingMessage { trace, run, question, file, .. } = &self.entry.message;
        let is_of_turn = trace.is_some() || run.is_some() || question.is_some();
        self.bot.adapter.capabilities().reactions && is_of_turn && file.is_none()
    }

    async fn attempt(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        let adapter = &self.bot.adapter;
        let Some(file) = &self.entry.message.file else { return adapter.send(message).await };
        let _permit = UPLOADS.acquire().await;
        let upload = attach::read_copy(file, &self.agent.config.home, adapter.capabilities().max_upload).await;
        adapter.upload(message, &upload.map_err(SendError::Rejected)?).await.map(|()| None)
    }

    /// Learns the draft's id by opening it again under its key, and deletes it. False if it may still show.
    async fn delete_unconfirmed_draft(&self, draft: &UnconfirmedDraft) -> Result<bool> {
        let key_lifetime = self.bot.adapter.capabilities().drafts.and_then(|drafts| drafts.key_lifetime);
        let is_key_valid = || send_state::is_key_valid(draft.since, clock::now(), key_lifetime);
        if !is_key_valid() {
            return Ok(false);
        }
        let mut message = self.message(self.entry.message.drafts.len(), Markdown::literal("…"), Form::Rich, false);
        message.to.handle = draft.handle.clone();
        message.key = draft.key.clone();
        let Some(opened) = self.change_draft(async |_| self.bot.adapter.open_draft(&message).await).await? else {
            return Ok(false);
        };
        // If the key has expired during the tries, this was another draft.
        let is_same = is_key_valid();
        Ok(self.delete_draft(&message.to, &opened).await? && is_same)
    }

    /// Puts a part into its draft, for good. False if there is none, it is only a preview, or the platform refuses.
    async fn fill_draft(&self, draft: Option<&DraftId>, part: &Part) -> Result<bool> {
        let Some(draft) = draft.filter(|draft| !self.bot.adapter.is_preview(draft)) else { return Ok(false) };
        let edit = async |form| {
            let message = self.message(part.number, part.body.clone(), form, false);
            self.bot.adapter.edit_draft(draft, &message, Stage::Final).await
        };
        Ok(self.change_draft(edit).await?.is_some())
    }

    /// Deletes the drafts that these parts were to fill. A part whose draft may still show is labelled.
    async fn void_drafts(&self, drafts: &[DraftId], parts: &mut [Part]) -> Result<()> {
        let id = self.entry.id;
        if !drafts.is_empty() {
            self.store.write(move |db| db.void_drafts(id)).await?;
        }
        for (draft, part) in drafts.iter().zip(parts) {
            if !self.delete_draft(&self.address, draft).await? && !matches!(part.send_state, SendState::Labelled(_)) {
                part.send_state = SendState::Labelled(0);
            }
        }
        Ok(())
    }

    /// False if it may still show.
    async fn delete_draft(&self, address: &Address, draft: &DraftId) -> Result<bool> {
        if self.bot.adapter.is_preview(draft) {
            return Ok(true);
        }
        Ok(self.change_draft(async |_| self.bot.adapter.delete_draft(address, draft).await).await?.is_some())
    }

    /// Tries a change to a draft a few times, as repeating it does no harm. Nothing if it never works.
    async fn change_draft<T, F>(&self, attempt: impl Fn(Form) -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<T, SendError>>,
    {
        let mut form = Form::Rich;
        for failures in 1..=FEW_TRIES {
            self.wait_for_connection().await;
            let permit = self.bot.pacing.acquire(&self.address).await?;
            let error = match with_timeout(attempt(form)).await {
                Ok(value) => return Ok(Some(value)),
                Err(error) => error,
            };
            drop(permit);
            warn!("could not finish a draft in {}: {error}", self.entry.message.to);
            match error {
                SendError::Markup(_) if form == Form::Rich => form = Form::Plain,
                SendError::Retry { wait, .. } => {
                    sleep(backoff::after(failures).max(wait.unwrap_or_default()).min(LONGEST_WAIT)).await;
                }
                SendError::Unknown(_) => sleep(backoff::after(failures)).await,
                SendError::Markup(_)
                | SendError::Unclassified(_)
                | SendError::WindowClosed(_)
                | SendError::Rejected(_) => break,
            }
        }
        Ok(None)
    }

    fn message(&self, number: usize, body: Markdown, form: Form, is_last: bool) -> Outgoing {
        let outgoing = &self.entry.message;
        let has_buttons = is_last && self.bot.adapter.capabilities().buttons;
        Outgoing {
            to: self.address.clone(),
            reply_to: if number == 0 { outgoing.reply_to.clone() } else { None },
            body,
            form,
            buttons: if has_buttons {
                outgoing.buttons.iter().take(MAX_BUTTONS).cloned().collect()
            } else {
                Vec::new()
            },
            // The plain form has a key of its own, since a platform may remember a key with the error that it gave.
            key: format!("{}-{number}{}", self.entry.send_key, if form == Form::Plain { "p" } else { "" }),
        }
    }

    /// Waits a while for the connection, on a platform that sends through it.
    async fn wait_for_connection(&self) {
        if self.bot.adapter.capabilities().sends_need_connection {
            self.bot.wait_until_connected(CONNECTION_TIMEOUT).await;
        }
    }

    /// Lets what was written during an outage come in first, so that it cannot pass for the answer to a later question.
    async fn wait_for_backlog(&self) {
        if self.bot.wait_until_connected(CONNECTION_TIMEOUT).await {
            sleep_until(self.bot.connected_at() + BACKLOG_DELAY).await;
        }
    }
}

async fn with_timeout<T>(attempt: impl Future<Output = Result<T, SendError>>) -> Result<T, SendError> {
    timeout(LONGEST_WAIT, attempt).await.unwrap_or_else(|late| Err(SendError::Unknown(late.into())))
}
