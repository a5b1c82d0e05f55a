//! Carries one letter to its platform, part by part.
//!
//! Invariant: a part is marked as in doubt on disk before the platform sees it, and keeps its key for ever.
//! A part in doubt is sent again unlabelled only while the platform still honours that key.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_adapter::{Address, DraftId, Form, Markdown, Outgoing, SendError, Stage};
use jiff::SignedDuration;
use tokio::{
    sync::Semaphore,
    time::{sleep, timeout},
};
use tracing::warn;

use super::{
    Gateway, Health, Link, lanes,
    outbox::{self, labelled},
};
use crate::{
    backoff, clock,
    store::{Db, Doubt, Part, Posted},
};

/// A letter that has failed for this long is parked, once it has had a few tries in this process.
const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(24);
const FEW_TRIES: u32 = 10;
/// Guards against an adapter or a platform that would hold a chat's queue for ever.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// This bounds the memory that files take.
static UPLOADS: Semaphore = Semaphore::const_new(3);

pub struct Courier<'a> {
    pub gateway: &'a Arc<Gateway>,
    pub link: &'a Arc<Link>,
    pub posted: &'a Posted,
    pub address: Address,
}

impl Courier<'_> {
    pub async fn deliver(&self, stored: Vec<Part>) -> Result<()> {
        let (id, letter) = (self.posted.id, &self.posted.letter);
        let (parts, mut unsaved) = match stored.is_empty() {
            true => self.split().await.map(|parts| (parts.clone(), parts))?,
            false => (stored, Vec::new()),
        };
        let sent_before = parts.first().map_or(0, |part| part.number);
        let mut drafts = letter.drafts.get(sent_before..).unwrap_or_default();
        // Those that no part will fill go first, while the letter still stands for them.
        self.withdraw(drafts.split_off(parts.len().min(drafts.len())..).unwrap_or_default()).await?;
        if parts.is_empty() {
            let (gateway, letter) = (self.gateway.clone(), letter.clone());
            return self.gateway.store.write(move |db| outbox::finish(&gateway, db, id, &letter)).await;
        }
        for (index, part) in parts.iter().enumerate() {
            let (number, is_last) = (part.number, index + 1 == parts.len());
            let draft = drafts.first().filter(|_| part.doubt == Doubt::None);
            let refusal = if self.fill(draft, part).await? {
                drafts.split_off_first();
                None
            } else {
                self.withdraw(std::mem::take(&mut drafts)).await?;
                self.send(part, is_last, &mut unsaved).await?.err()
            };
            let (gateway, letter) = (self.gateway.clone(), is_last.then(|| letter.clone()));
            let unsaved = std::mem::take(&mut unsaved);
            let record = move |db: &Db| {
                db.save_parts(id, &unsaved)?;
                db.finish_part(id, number, refusal.as_deref())?;
                letter.as_ref().map_or(Ok(()), |letter| outbox::finish(&gateway, db, id, letter))
            };
            // Giving up here would make a part that has arrived one in doubt.
            lanes::persist("recording a delivery", || self.gateway.store.write(record.clone())).await;
        }
        Ok(())
    }

    /// A file is one part with nothing in it.
    async fn split(&self) -> Result<Vec<Part>> {
        let letter = &self.posted.letter;
        let bodies =
            if letter.file.is_some() { vec![Markdown::default()] } else { outbox::split(self.link, letter).await? };
        Ok(bodies.into_iter().enumerate().map(|(number, body)| Part { number, body, doubt: Doubt::None }).collect())
    }

    /// Puts a part into its draft, for good. False if there is none, or the platform will not have it.
    async fn fill(&self, draft: Option<&DraftId>, part: &Part) -> Result<bool> {
        let Some(draft) = draft else { return Ok(false) };
        let revise = async |form| {
            self.link
                .adapter
                .revise(draft, &self.message(part.number, part.body.clone(), form, false), Stage::Final)
                .await
        };
        self.insist(revise).await
    }

    async fn withdraw(&self, drafts: &[DraftId]) -> Result<()> {
        for draft in drafts {
            self.insist(async |_| self.link.adapter.withdraw(&self.address, draft).await).await?;
        }
        Ok(())
    }

    /// Tries a change to a draft a few times, as repeating it does no harm. False if it never works.
    async fn insist<F>(&self, attempt: impl Fn(Form) -> F) -> Result<bool>
    where
        F: Future<Output = Result<(), SendError>>,
    {
        let mut form = Form::Rich;
        for failures in 1..=FEW_TRIES {
            self.connection().await;
            let permit = self.link.turn_to_send(&self.address).await?;
            let Err(failure) = in_time(attempt(form)).await else { return Ok(true) };
            drop(permit);
            warn!("could not finish a draft in {}: {failure}", self.posted.letter.to);
            match failure {
                SendError::Markup(_) if form == Form::Rich => form = Form::Plain,
                SendError::Retry { wait, .. } => {
                    sleep(backoff::after(failures).max(wait.unwrap_or_default()).min(LONGEST_WAIT)).await;
                }
                SendError::Unknown(_) => sleep(backoff::after(failures)).await,
                SendError::Markup(_) | SendError::Doubtful(_) | SendError::Rejected(_) => break,
            }
        }
        Ok(false)
    }

    /// Tries until the part has arrived, or gives the reason why it never will. The first try saves `unsaved`.
    async fn send(&self, part: &Part, is_last: bool, unsaved: &mut Vec<Part>) -> Result<Result<(), String>> {
        let (id, number) = (self.posted.id, part.number);
        let (mut doubt, mut form, mut failures) = (part.doubt, Form::Rich, 0);
        loop {
            let Some(doubt_meanwhile) = self.doubt_during_attempt(doubt) else {
                return Ok(Err("the platform twice failed to say whether it had arrived".into()));
            };
            let body = if doubt_meanwhile == Doubt::Resent && self.posted.letter.file.is_none() {
                labelled(&part.body, &self.posted.letter)
            } else {
                part.body.clone()
            };
            let message = self.message(number, body, form, is_last);
            self.connection().await;
            let permit = self.link.turn_to_send(&self.address).await?;
            let parts = std::mem::take(unsaved);
            self.gateway
                .store
                .write(move |db| db.save_parts(id, &parts).and_then(|()| db.set_doubt(id, number, doubt_meanwhile)))
                .await?;
            let sent = in_time(self.attempt(&message)).await;
            drop(permit);
            let Err(failure) = sent else {
                return Ok(Ok(()));
            };

            failures += 1;
            let is_old = clock::now().duration_since(self.posted.posted_at) > GIVE_UP_AFTER;
            let mut wait = backoff::after(failures);
            match &failure {
                SendError::Markup(_) if form == Form::Rich => (form, wait) = (Form::Plain, Duration::ZERO),
                SendError::Markup(_) | SendError::Rejected(_) => return Ok(Err(failure.to_string())),
                SendError::Doubtful(_) if failures >= FEW_TRIES => return Ok(Err(failure.to_string())),
                _ if is_old && failures >= FEW_TRIES => {
                    return Ok(Err(format!("it kept failing for a day: {failure}")));
                }
                SendError::Retry { wait: Some(asked), .. } => wait = wait.max(*asked).min(LONGEST_WAIT),
                SendError::Retry { wait: None, .. } | SendError::Doubtful(_) => {}
                SendError::Unknown(_) => doubt = doubt_meanwhile,
            }
            let trouble = failure.to_string();
            self.gateway
                .store
                .write(move |db| db.set_doubt(id, number, doubt).and_then(|()| db.set_trouble(id, &trouble)))
                .await?;
            warn!("could not send to {}: {failure}; trying again in {wait:.1?}", self.posted.letter.to);
            sleep(wait).await;
        }
    }

    async fn attempt(&self, message: &Outgoing) -> Result<(), SendError> {
        let adapter = &self.link.adapter;
        let Some(file) = &self.posted.letter.file else { return adapter.send(message).await };
        let _room = UPLOADS.acquire().await;
        let upload = file.open(&self.gateway.config.home, adapter.capabilities().max_upload).await;
        adapter.upload(message, &upload.map_err(SendError::Rejected)?).await
    }

    /// What must be assumed of a part if the next attempt gets no answer. Nothing if there may be no further attempt.
    fn doubt_during_attempt(&self, doubt: Doubt) -> Option<Doubt> {
        let is_honoured = |since| {
            let age = clock::now().duration_since(since).unsigned_abs();
            self.link.adapter.capabilities().key_lifetime.is_some_and(|lifetime| age < lifetime)
        };
        match doubt {
            Doubt::None => Some(Doubt::Since(clock::now())),
            Doubt::Since(since) if is_honoured(since) => Some(doubt),
            Doubt::Since(_) => Some(Doubt::Resent),
            Doubt::Resent => None,
        }
    }

    fn message(&self, number: usize, body: Markdown, form: Form, is_last: bool) -> Outgoing {
        let letter = &self.posted.letter;
        let has_buttons = is_last && self.link.adapter.capabilities().buttons;
        Outgoing {
            to: self.address.clone(),
            reply_to: letter.reply_to.clone().filter(|_| number == 0),
            body,
            form,
            buttons: if has_buttons { letter.buttons.clone() } else { Vec::new() },
            // A platform may remember a key with the refusal that it met.
            key: format!("{}-{number}{}", self.posted.key, if form == Form::Plain { "p" } else { "" }),
        }
    }

    /// Waits a while for the connection, on a platform that sends through it.
    async fn connection(&self) {
        if self.link.adapter.capabilities().sends_need_connection {
            let mut health = self.link.health.subscribe();
            let _ = timeout(Duration::from_secs(60), async {
                health.wait_for(|health| *health == Health::Connected).await.map(drop)
            })
            .await;
        }
    }
}

async fn in_time(attempt: impl Future<Output = Result<(), SendError>>) -> Result<(), SendError> {
    timeout(LONGEST_WAIT, attempt).await.unwrap_or_else(|late| Err(SendError::Unknown(late.into())))
}
