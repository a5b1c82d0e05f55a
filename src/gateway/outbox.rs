//! Delivers stored letters, oldest first within each chat.
//!
//! Invariant: a part is marked as in doubt on disk before the platform sees it, and keeps its key for ever.
//! A part in doubt is sent again unlabelled only while the platform still honours that key.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_adapter::{Address, Form, Markdown, Outgoing, SendError, text};
use jiff::SignedDuration;
use tokio::time::{sleep, timeout};
use tracing::{error, warn};

use super::{
    Gateway, Health, Link,
    errand::Duty,
    lanes::{self, Step},
};
use crate::{
    backoff, clock, cron,
    identity::{Location, TERMINAL},
    notice::notice,
    store::{Db, Doubt, Letter, Overheard, Part, Posted, Topic},
};

/// A letter that has failed for this long is parked, once it has had a few tries in this process.
const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(24);
const FEW_TRIES: u32 = 10;
/// Guards against an adapter or a platform that would hold a chat's queue for ever.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// A longer text is split away from the runtime's threads.
const QUICK_TO_SPLIT: usize = 8 << 10;
const MAX_OVERHEARD_CHARS: usize = 6000;

pub async fn serve(gateway: Arc<Gateway>) {
    let (server, shared) = (gateway.server.clone(), gateway.clone());
    let find = move |db: &Db, after| db.chats_with_letters(&server, after);
    let step = move |chat| send_next(shared.clone(), chat);
    lanes::serve(&gateway.store, Topic::Outbox, find, step, std::future::pending()).await;
}

async fn send_next(gateway: Arc<Gateway>, chat: Location) -> Result<Step> {
    // A stand-in may lack credentials that the gateway has, and must not give up its letters for that.
    if gateway.duty != Duty::Everything && gateway.link(&chat.platform).is_none() {
        return Ok(Step::Idle);
    }
    let store = &gateway.store;
    let next =
        move |db: &Db| db.next_to_send(&chat)?.map(|posted| Ok((db.address(&posted.letter.to)?, posted))).transpose();
    let Some((address, mut posted)) = store.read(next).await? else { return Ok(Step::Idle) };
    let id = posted.id;
    match gateway.link(&posted.letter.to.platform) {
        Some(link) => {
            let stored = std::mem::take(&mut posted.parts);
            Box::pin(Courier { gateway: &gateway, link, posted: &posted, address }.deliver(stored)).await?;
        }
        None => {
            let refusal = format!("{} is not set up in this gateway", posted.letter.to.platform);
            let gateway = gateway.clone();
            store.write(move |db| give_up(&gateway, db, id, &posted.letter, &refusal)).await?;
        }
    }
    Ok(Step::Worked)
}

/// Records a letter that cannot even be tried.
pub fn park(gateway: &Gateway, db: &Db, letter: Letter, refusal: &str) -> Result<()> {
    give_up(gateway, db, db.post(letter.clone())?, &letter, refusal)
}

fn give_up(gateway: &Gateway, db: &Db, id: i64, letter: &Letter, refusal: &str) -> Result<()> {
    db.refuse_letter(id, refusal)?;
    finish(gateway, db, id, letter)
}

fn finish(gateway: &Gateway, db: &Db, id: i64, letter: &Letter) -> Result<()> {
    match (db.finish_letter(id)?, letter.pushed_by) {
        (Some(refusal), _) => {
            error!("could not deliver to {}: {refusal}", letter.to);
            cron::undelivered(gateway, db, letter, &refusal)?;
        }
        (None, Some(role)) => {
            let text = format!("You sent: {}", text::clip(&letter.text, MAX_OVERHEARD_CHARS));
            db.overhear(&letter.to, &Overheard { source: String::new(), role, text })?;
        }
        (None, None) => {}
    }
    Ok(())
}

/// Carries one letter.
struct Courier<'a> {
    gateway: &'a Arc<Gateway>,
    link: &'a Arc<Link>,
    posted: &'a Posted,
    address: Address,
}

impl Courier<'_> {
    async fn deliver(&self, stored: Vec<Part>) -> Result<()> {
        let id = self.posted.id;
        let (parts, mut unsaved) = match stored.is_empty() {
            true => self.split().await.map(|parts| (parts.clone(), parts))?,
            false => (stored, Vec::new()),
        };
        for (index, part) in parts.iter().enumerate() {
            let (number, is_last) = (part.number, index + 1 == parts.len());
            let refusal = self.send(part, is_last, &mut unsaved).await?.err();
            let (gateway, letter) = (self.gateway.clone(), is_last.then(|| self.posted.letter.clone()));
            let record = move |db: &Db| {
                db.finish_part(id, number)?;
                refusal.as_ref().map(|refusal| db.refuse_letter(id, refusal)).transpose()?;
                letter.as_ref().map_or(Ok(()), |letter| finish(&gateway, db, id, letter))
            };
            // Giving up here would make a part that has arrived one in doubt.
            lanes::persist("recording a delivery", || self.gateway.store.write(record.clone())).await;
        }
        Ok(())
    }

    /// At least one part. Each leaves room for the label of a resend.
    async fn split(&self) -> Result<Vec<Part>> {
        let (link, letter) = (self.link.clone(), self.posted.letter.clone());
        let is_quick = letter.text.len() <= QUICK_TO_SPLIT;
        let split = move || {
            // Scripts read the terminal's output, so there the text stays exactly as the model wrote it.
            let parsed = (link.platform != TERMINAL).then(|| Markdown::parse(&letter.text));
            let mut body = parsed
                .filter(|body| !body.plain().trim().is_empty())
                .unwrap_or_else(|| Markdown::literal(&letter.text));
            if let Some((user, name)) = letter.mention.clone() {
                body.mention(user, name);
            }
            let bodies = body.split(&|part| link.adapter.fits(&labelled(part, &letter)));
            let bodies = if bodies.is_empty() { vec![Markdown::literal("…")] } else { bodies };
            bodies.into_iter().enumerate().map(|(number, body)| Part { number, body, doubt: Doubt::None }).collect()
        };
        Ok(if is_quick { split() } else { tokio::task::spawn_blocking(split).await? })
    }

    /// Tries until the part has arrived, or gives the reason why it never will. The first try saves `unsaved`.
    async fn send(&self, part: &Part, is_last: bool, unsaved: &mut Vec<Part>) -> Result<Result<(), String>> {
        let (id, number) = (self.posted.id, part.number);
        let (mut doubt, mut form, mut failures) = (part.doubt, Form::Rich, 0);
        loop {
            let Some(doubt_meanwhile) = self.doubt_during_attempt(doubt) else {
                return Ok(Err("the platform twice failed to say whether it had arrived".into()));
            };
            let body = if doubt_meanwhile == Doubt::Resent {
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
            let sent = timeout(LONGEST_WAIT, self.link.adapter.send(&message)).await;
            drop(permit);
            let Err(failure) = sent.unwrap_or_else(|late| Err(SendError::Unknown(late.into()))) else {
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

fn labelled(body: &Markdown, letter: &Letter) -> Markdown {
    let mut labelled = body.clone();
    labelled.blocks.extend(Markdown::literal(notice!(letter.language, "possible-repeat")).blocks);
    labelled
}
