//! What a reaction to one of the bot's messages means: feedback on an answer, or the answer to an approval.
//!
//! Invariant: a reaction allows nothing by itself. One on an approval becomes the command, and meets all its checks.

use anyhow::Result;
use hermes_access::Access;
use hermes_adapter::{Capabilities, ChatKind, Event, EventKind};
use hermes_store::{Db, Question, QuestionKind, Thumb};
use hermes_types::ChatRef;

use crate::bot::state::Bot;

/// Whether a platform's approvals can be answered by a reaction.
pub(crate) fn answer_approvals(capabilities: &Capabilities) -> bool {
    capabilities.reactions && !capabilities.buttons
}

/// Records a thumb on an answer. For a reaction that answers an approval, gives the press that it stands for.
pub(crate) fn take(access: &Access, db: &Db, bot: &Bot, chat: &ChatRef, event: Event) -> Result<Option<Event>> {
    let Some(target) = event.target.as_ref().filter(|_| !event.sender.is_bot) else { return Ok(None) };
    let Some(sent) = db.sent_message(chat, target)? else { return Ok(None) };
    let person = bot.person(&event.sender);
    if access.role_in(db, Some(&sent.chat), &person, &event.sender.aliases)?.is_none() {
        return Ok(None);
    }
    let is_on = event.kind == EventKind::Reaction;
    // A skin tone or a variation selector may follow.
    let emoji = event.text.chars().next().unwrap_or_default();

    if let Some(id) = sent.question {
        let command = match emoji {
            '👍' | '✅' => "approve",
            '👎' | '❌' => "deny",
            _ => return Ok(None),
        };
        let is_open = matches!(db.unanswered_question(id)?, Some(Question { kind: QuestionKind::Approval { .. }, .. }));
        if !is_on || !is_open || !answer_approvals(bot.adapter.capabilities()) {
            return Ok(None);
        }
        return Ok(Some(Event {
            kind: EventKind::Press,
            chat_kind: db.address(&sent.chat)?.kind.unwrap_or(ChatKind::Group),
            place: sent.chat.place,
            text: format!("/{command} #{id}"),
            addressed: true,
            ..event
        }));
    }

    let thumb = match emoji {
        '👍' => Thumb::Up,
        '👎' => Thumb::Down,
        _ => return Ok(None),
    };
    if let Some(trace) = sent.trace
        && db.mark_seen(&sent.chat, bot.adapter.account_id(), &event.id)?
    {
        if is_on {
            db.add_feedback(trace, &person, &sent.id, thumb)?;
        } else {
            db.remove_feedback(trace, &person, &sent.id, thumb)?;
        }
    }
    Ok(None)
}
