//! Delivers stored letters, oldest first within each chat, and sees that somebody hears of one that cannot be.

use std::sync::Arc;

use anyhow::Result;
use hermes_adapter::{Markdown, text};
use tracing::error;

use super::{
    Gateway, Link,
    courier::Courier,
    errand::Duty,
    lanes::{self, Step},
};
use crate::{
    cron,
    identity::Location,
    monitor::metrics,
    notice::{literal, notice},
    store::{Db, Letter, Overheard, Topic},
};

/// A longer text is split away from the runtime's threads.
const QUICK_TO_SPLIT: usize = 8 << 10;
const MAX_OVERHEARD_CHARS: usize = 6000;

pub async fn serve(gateway: Arc<Gateway>) {
    let (server, shared) = (gateway.server.clone(), gateway.clone());
    let find = move |db: &Db, after| db.chats_with_letters(&server, after);
    let step = move |chat| send_next(shared.latest(), chat);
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

pub fn finish(gateway: &Gateway, db: &Db, id: i64, letter: &Letter) -> Result<()> {
    let refusal = db.finish_letter(id)?;
    metrics::count_letter(&letter.to.platform, refusal.is_none());
    match (refusal, letter.pushed_by) {
        (Some(refusal), _) => {
            error!("could not deliver to {}: {refusal}", letter.to);
            cron::undelivered(gateway, db, letter, &refusal)?;
            if let Some(file) = letter.file.as_ref().filter(|_| letter.run.is_none()) {
                let cause = literal(text::preview(&refusal, 300));
                let excuse = notice!(letter.language, "file-unsent", name = literal(&file.name), cause = cause);
                db.post(Letter::new(letter.to.clone(), excuse, letter.language))?;
            }
        }
        (None, Some(role)) => {
            let text = format!("You sent: {}", text::clip(&letter.text, MAX_OVERHEARD_CHARS));
            db.overhear(&letter.to, &Overheard { source: String::new(), role, text })?;
        }
        (None, None) => {}
    }
    Ok(())
}

/// The messages that a letter's text makes, each with room for the label of a resend. No text makes none.
pub async fn split(link: &Arc<Link>, letter: &Letter) -> Result<Vec<Markdown>> {
    if letter.text.is_empty() {
        return Ok(Vec::new());
    }
    let (is_quick, link, letter) = (letter.text.len() <= QUICK_TO_SPLIT, link.clone(), letter.clone());
    let split = move || {
        let parsed = (!letter.is_verbatim).then(|| Markdown::parse(&letter.text));
        let mut body =
            parsed.filter(|body| !body.plain().trim().is_empty()).unwrap_or_else(|| Markdown::literal(&letter.text));
        if let Some((user, name)) = letter.mention.clone().filter(|_| link.adapter.capabilities().mentions) {
            body.mention(user, name);
        }
        let bodies = body.split(&|part| link.adapter.fits(&labelled(part, &letter)));
        if bodies.is_empty() { vec![Markdown::literal("…")] } else { bodies }
    };
    Ok(if is_quick { split() } else { tokio::task::spawn_blocking(split).await? })
}

pub fn labelled(body: &Markdown, letter: &Letter) -> Markdown {
    let mut labelled = body.clone();
    labelled.blocks.extend(Markdown::literal(notice!(letter.language, "possible-repeat")).blocks);
    labelled
}
