//! Takes the buttons off a message once they can do nothing more, and adds a line that says why.
//!
//! Invariant: what is to be removed is a row, so it outlives a restart. No failure here touches a message or a turn.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_adapter::{Address, Form, Markdown, MessageId, Outgoing, SendError};
use hermes_base::{Language, backoff, notice};
use hermes_store::{ButtonsOutcome, Db, ShownButtons, Store, Topic, new_send_key};
use hermes_types::BotId;
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::{
    bot::{bots::Bots, state::Bot},
    queue::retry_for_ever,
};

const MAX_TRIES: u32 = 5;
/// The most that one request, or one wait between two, holds up the bot's other buttons.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub(crate) async fn serve(store: Store, bots: Arc<Bots>, bot: BotId) {
    loop {
        retry_for_ever("removing buttons", || remove_next(&store, &bots, &bot)).await;
    }
}

async fn remove_next(store: &Store, bots: &Arc<Bots>, bot: &BotId) -> Result<()> {
    let (bots, bot) = (bots.clone(), bot.clone());
    let find = move |db: &Db| {
        let Some((sent, outcome)) = db.next_ended_buttons(&bot)? else { return Ok(None) };
        Ok(Some((bots.for_answer(db, &sent.chat)?, db.address(&sent.chat)?, sent, outcome)))
    };
    let (bot, address, mut sent, outcome) = store.until(Topic::Buttons, find).await?;
    if let (Some(bot), Some(shown)) = (bot, sent.buttons.take()) {
        Box::pin(remove(&bot, &sent.id, &without_buttons(&bot, address, shown, outcome))).await?;
    }
    store.write(move |db| db.forget_buttons(&sent)).await
}

async fn remove(bot: &Bot, id: &MessageId, message: &Outgoing) -> Result<()> {
    for failures in 1..=MAX_TRIES {
        let permit = bot.pacing.acquire(&message.to).await?;
        let removed = timeout(LONGEST_WAIT, bot.adapter.remove_buttons(id, message)).await;
        drop(permit);
        let Err(error) = removed.unwrap_or_else(|late| Err(SendError::Unknown(late.into()))) else { break };
        warn!("{}: could not remove the buttons of a message in {}: {error}", bot.platform, message.to.place);
        let asked = match error {
            SendError::Retry { wait, .. } => wait.unwrap_or_default(),
            SendError::Unknown(_) => Duration::ZERO,
            _ => break,
        };
        sleep(backoff::after(failures).max(asked).min(LONGEST_WAIT)).await;
    }
    Ok(())
}

/// The line is left out if the message has no room for it.
fn without_buttons(bot: &Bot, to: Address, shown: ShownButtons, outcome: ButtonsOutcome) -> Outgoing {
    let mut with_line = shown.body.clone();
    with_line.blocks.extend(Markdown::literal(line(outcome, shown.language)).blocks);
    Outgoing {
        to,
        reply_to: None,
        body: if bot.adapter.fits(&with_line) { with_line } else { shown.body },
        form: if shown.is_plain { Form::Plain } else { Form::Rich },
        buttons: Vec::new(),
        key: new_send_key(),
    }
}

/// It is plain text.
fn line(outcome: ButtonsOutcome, language: Language) -> String {
    let choice = match outcome {
        ButtonsOutcome::Chosen(label) => label,
        ButtonsOutcome::ApprovedOnce => notice!(language, "button-once"),
        ButtonsOutcome::ApprovedForSession => notice!(language, "button-session"),
        ButtonsOutcome::ApprovedAlways => notice!(language, "button-always"),
        ButtonsOutcome::Denied => notice!(language, "button-deny"),
        ButtonsOutcome::Expired => return notice!(language, "buttons-expired"),
        ButtonsOutcome::Withdrawn => return notice!(language, "buttons-withdrawn"),
    };
    notice!(language, "buttons-chosen", choice = choice)
}
