//! Turns the notice of a comment into an event. A notice has only ids, so the words are fetched.
//!
//! A document is a group, because everybody who can read it sees the answer.

use std::time::Duration;

use anyhow::{Context, Result};
use hermes_adapter::{ChatId, ChatKind, Event, Excerpt, MessageId, Place, Quote, Sender, ThreadId, UserId};
use tokio::time::{sleep, timeout};

use crate::{
    api::Api,
    comments::{Comment, Comments, Reply},
    places::Document,
    users::UserCache,
};

/// Other events wait meanwhile. Feishu sends a notice again after a late acknowledgement, and the core drops that.
const TIMEOUT: Duration = Duration::from_secs(4);
/// A notice can come before its comment can be read.
const WAITS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(1)];
const MAX_EARLIER_REPLIES: usize = 10;

/// Somebody has written a comment, or a reply to one.
#[derive(Debug)]
pub(crate) struct Notice {
    pub document: ChatId,
    pub comment: String,
    /// Without it, the comment's first reply is meant.
    pub reply: Option<String>,
    pub sender: Sender,
    pub mentions_bot: bool,
}

impl Notice {
    pub(crate) async fn fetch(&self, api: &Api, users: &UserCache, bot: &str) -> Result<Event> {
        let comments = Comments { api, document: Document::of(&self.document).context("it names no document")? };
        let attempt = || async {
            let event = comments.get(&self.comment).await?.and_then(|comment| self.event(comment, users, bot));
            event.context("it is not there yet, was deleted, or is not its sender's")
        };
        let fetch = async {
            for wait in WAITS {
                match attempt().await {
                    Ok(event) => return Ok(event),
                    Err(_) => sleep(wait).await,
                }
            }
            attempt().await
        };
        timeout(TIMEOUT, fetch).await.context("no answer in time")?
    }

    fn event(&self, mut comment: Comment, users: &UserCache, bot: &str) -> Option<Event> {
        let thread = (comment.is_whole != Some(true)).then(|| ThreadId::new(&self.comment));
        let passage = comment.quote.take().filter(|passage| !passage.is_empty());
        let replies = comment.into_replies();
        let position = replies.iter().position(|reply| self.reply.as_ref().is_none_or(|id| *id == reply.reply_id))?;
        let (earlier, reply) = (&replies[..position], &replies[position]);
        // The words get the rights of the notice's sender, so they must not be somebody else's.
        let is_sender = |author: &UserId| *author == self.sender.id || self.sender.aliases.contains(author);
        if !reply.user_id.as_ref().is_none_or(is_sender) {
            return None;
        }

        let name = |id: &UserId| users.known_name(id).unwrap_or_else(|| id.to_string());
        let mention = |id: &str| if id == bot { String::new() } else { format!("@{}", name(&UserId::new(id))) };
        let excerpt = |author, text| Quote::Given(Excerpt { author, text, ..Excerpt::default() });
        // The bot's own replies are in the conversation that they belong to.
        let earlier: Vec<&Reply> = earlier.iter().filter(|reply| !reply.is_by(bot)).collect();
        let earlier = earlier.iter().skip(earlier.len().saturating_sub(MAX_EARLIER_REPLIES));
        let earlier = earlier.map(|reply| excerpt(reply.user_id.as_ref().map(name), reply.text(mention)));
        let passage = passage.map(|text| excerpt(Some("the document".to_owned()), text));

        let (id, place) = (MessageId::new(&reply.reply_id), Place { chat: self.document.clone(), thread });
        Some(Event {
            addressed: self.mentions_bot,
            quotes: passage.into_iter().chain(earlier).collect(),
            ..Event::new(id, place, ChatKind::Group, self.sender.clone(), reply.text(mention))
        })
    }
}
