//! Which of the account's messages are the bot's to read, and those as [`Event`]s.
//!
//! Invariant: on the owner's own number, nothing leaves this file but what they write in the chat with themselves.

use anyhow::Result;
use hermes_adapter::{ChatKind, Event, EventKind, Excerpt, Mention, MessageId, Place, Quote, Sender, UserId};
use hermes_whatsapp_common::reactions;

use crate::{
    client::{Account, Body, Client, Content, Message},
    ids::{self, Id},
    settings::Mode,
};

pub(crate) struct Reader<'a> {
    pub client: &'a dyn Client,
    pub account: &'a Account,
    pub mode: Mode,
}

impl Reader<'_> {
    pub(crate) async fn events(&self, message: Message) -> Result<Vec<Event>> {
        let Some(sender) = self.sender(&message).await? else { return Ok(Vec::new()) };
        let is_group = matches!(message.chat, Id::Group(_));
        let (place, kind) = match is_group {
            true => (Place::chat(&message.chat), ChatKind::Group),
            false => (Place::chat(&sender.id), ChatKind::Direct),
        };
        // A sender chooses their ids, and must not be able to edit, delete or shadow another member's message.
        let own = |id: &str| MessageId::new(if is_group { format!("{id}:{}", message.sender) } else { id.to_owned() });
        let blank = Event::new(own(&message.id), place, kind, sender, String::new());
        Ok(match message.body {
            Body::New(content) => vec![Event { sent_at: Some(message.sent_at), ..self.with_content(blank, content) }],
            Body::Edit { target, content } => {
                vec![Event { id: own(&target), kind: EventKind::Edit, ..self.with_content(blank, content) }]
            }
            Body::Delete { target } => vec![Event::deleted(own(&target), blank.place.chat)],
            Body::Reaction { target, emoji } if ids::is_own_message(&target) => {
                reactions::events(&blank.id, &blank.place.chat, &blank.sender, &MessageId::new(target), &emoji)
            }
            Body::Reaction { .. } => Vec::new(),
        })
    }

    /// Gives `None` for a message that is not the bot's to read.
    async fn sender(&self, message: &Message) -> Result<Option<Sender>> {
        let (number, lid) = match self.mode {
            Mode::SelfChat if self.is_note_to_self(message).await? => {
                (Some(self.account.number.clone()), self.account.lid.clone())
            }
            Mode::Bot if !message.is_from_me => {
                let ids = || [&message.sender].into_iter().chain(&message.sender_alt).cloned();
                let lid = ids().find(|id| matches!(id, Id::Lid(_)));
                match (ids().find(|id| matches!(id, Id::Number(_))), &lid) {
                    (None, Some(known)) => (self.client.number_of(known).await?, lid),
                    (number, _) => (number, lid),
                }
            }
            _ => return Ok(None),
        };
        let numbers = number.iter().flat_map(|number| [number.to_string(), number.jid()]);
        let mut ids = numbers.chain(lid.as_ref().map(Id::to_string)).map(UserId::new);
        Ok(ids.next().map(|id| Sender { id, aliases: ids.collect(), name: message.name.clone(), is_bot: false }))
    }

    /// The owner's messages to others are from them too, so the chat decides. It may go by an earlier LID of theirs.
    async fn is_note_to_self(&self, message: &Message) -> Result<bool> {
        let Message { id, chat, is_from_me, .. } = message;
        Ok(*is_from_me
            && !ids::is_own_message(id)
            && (self.account.is(chat)
                || (matches!(chat, Id::Lid(_))
                    && self.client.number_of(chat).await?.is_some_and(|number| self.account.is(&number)))))
    }

    fn with_content(&self, blank: Event, content: Content) -> Event {
        let Content { mut text, attachment, unreadable, mentions, quoted, is_forwarded } = content;
        let blank = Event { attachments: Vec::from_iter(attachment), unreadable, ..blank };
        // Forwarded words are somebody else's, so they are never a command.
        if is_forwarded && !text.is_empty() {
            return Event { quotes: vec![Quote::Given(Excerpt { text, ..Excerpt::default() })], ..blank };
        }
        let (ours, others): (Vec<_>, Vec<_>) = mentions.into_iter().partition(|id| self.account.is(id));
        for id in &ours {
            text = text.replace(&format!("@{}", id.user()), "");
        }
        let is_reply = matches!(&quoted, Some((Some(author), _)) if self.account.is(author));
        let excerpt = |(_, quoted): (_, Box<Content>)| Excerpt {
            text: quoted.text,
            attachments: Vec::from_iter(quoted.attachment),
            ..Excerpt::default()
        };
        Event {
            text: text.trim().to_owned(),
            addressed: !ours.is_empty() || is_reply,
            mentions: others.iter().map(|id| Mention::new(id, id.user())).collect(),
            quotes: Vec::from_iter(quoted.map(excerpt).map(Quote::Given)),
            ..blank
        }
    }
}
