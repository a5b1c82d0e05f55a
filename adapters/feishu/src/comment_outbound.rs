//! Sends a message as comments on a document, which hold only bare text.
//!
//! Invariant: a repeated send shows once, as it does in a chat. A comment takes no send key, so each send first looks
//! for what an earlier attempt has left.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hermes_adapter::{Markdown, Outgoing, text};

use crate::{
    buttons,
    comments::{Comments, Reply},
    error::ApiError,
    outbound::SentMessages,
};

/// The longest comment to write, counted as it is sent.
const MAX_CHARS: usize = 4000;
/// An attempt is looked for this far back, which covers the time in which the core counts on a send key.
const LOOK_BACK: Duration = Duration::from_hours(1);

pub(crate) async fn send(comments: &Comments<'_>, sent: &SentMessages, message: &Outgoing) -> Result<(), ApiError> {
    if let Some(thread) = &message.to.place.thread {
        match add_missing(comments, sent, message, Some(thread.as_str())).await {
            // Whoever can read a comment can read those on the whole document.
            Err(ApiError::Refused(error)) if error.rules_out_comment_reply() => {
                tracing::warn!("the comment {} takes no reply, so the message goes to its document", message.to.place);
            }
            outcome => return outcome,
        }
    }
    add_missing(comments, sent, message, None).await
}

async fn add_missing(
    comments: &Comments<'_>,
    sent: &SentMessages,
    message: &Outgoing,
    thread: Option<&str>,
) -> Result<(), ApiError> {
    let mut leftovers = leftovers(comments, sent, message, thread).await.map_err(ApiError::into_retryable)?;
    let mut ids = Vec::new();
    for piece in pieces(message) {
        let is_same = |reply: &Reply| reply.text(str::to_owned).split_whitespace().eq(piece.split_whitespace());
        ids.push(match leftovers.iter().position(is_same) {
            Some(position) => Some(leftovers.remove(position).reply_id),
            None => comments.add(thread, &piece).await?,
        });
    }
    // Until the message is complete, its pieces must count as left over.
    for id in ids {
        sent.add(id);
    }
    Ok(())
}

/// The bot's recent replies that may stem from an earlier attempt at `message`.
async fn leftovers(
    comments: &Comments<'_>,
    sent: &SentMessages,
    message: &Outgoing,
    thread: Option<&str>,
) -> Result<Vec<Reply>, ApiError> {
    let bot = &comments.api.bot().await?.open_id;
    let mut replies = comments.replies(thread).await?;
    let question = message.reply_to.as_ref().and_then(|id| replies.iter().position(|it| it.reply_id == id.as_str()));
    replies.drain(..question.unwrap_or(0));
    let start = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().saturating_sub(LOOK_BACK).as_secs();
    replies.retain(|reply| reply.is_by(bot) && reply.create_time >= Some(start) && !sent.has(&reply.reply_id));
    Ok(replies)
}

fn pieces(message: &Outgoing) -> Vec<String> {
    let fits = |piece: &Markdown| text::escape_html(&piece.plain()).chars().count() <= MAX_CHARS;
    Markdown::literal(buttons::as_text(message)).split(&fits).iter().map(Markdown::plain).collect()
}
