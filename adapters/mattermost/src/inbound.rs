//! Turns posts, their changes and reactions into events.

use std::collections::{BTreeSet, HashMap};

use hermes_adapter::{ChatId, ChatKind, Event, EventKind, Mention, MessageId, Place, Quote, Sender, ThreadId};

use crate::{
    api::{self, Api, unless_gone},
    content,
    payloads::{Channel, Post, Reaction, User},
};

const MAX_NAMES_PER_POST: usize = 50;

pub(crate) enum Update {
    /// History does not give the sender's name.
    Posted {
        post: Post,
        sender_name: Option<String>,
    },
    Edited(Post),
    Deleted(Post),
    Reacted {
        reaction: Reaction,
        channel: String,
        is_on: bool,
    },
}

pub(crate) struct Inbound<'a> {
    api: &'a Api,
    pub bot: User,
    /// The bot's channels, since neither a post nor its edit says what kind it is in.
    channels: HashMap<String, Channel>,
}

impl<'a> Inbound<'a> {
    pub(crate) fn new(api: &'a Api, bot: User) -> Self {
        Self { api, bot, channels: HashMap::new() }
    }

    pub(crate) fn learn(&mut self, channel: Channel) {
        self.channels.insert(channel.id.clone(), channel);
    }

    /// A look-up that fails for the moment fails the batch, whose posts the next connection then fetches.
    pub(crate) async fn events(&self, updates: Vec<Update>) -> api::Result<Vec<Event>> {
        let mut events = Vec::new();
        for update in updates {
            events.extend(match update {
                Update::Posted { post, sender_name } => self.message(&post, sender_name).await?,
                // Pinning a post is announced as an edit too.
                Update::Edited(post) if post.edit_at == 0 => None,
                Update::Edited(post) => {
                    self.message(&post, None).await?.map(|event| Event { kind: EventKind::Edit, ..event })
                }
                Update::Deleted(post) if post.is_by(&self.bot) => None,
                Update::Deleted(post) => Some(Event::deleted(MessageId::new(post.id), ChatId::new(post.channel_id))),
                Update::Reacted { reaction, channel, is_on } => self.reaction(reaction, &channel, is_on),
            });
        }
        Ok(events)
    }

    async fn message(&self, post: &Post, sender_name: Option<String>) -> api::Result<Option<Event>> {
        if post.is_from_webhook() {
            tracing::debug!("ignored a post from a webhook in {}", post.channel_id);
            return Ok(None);
        }
        let (written, attachments) = (content::text(post), content::attachments(post));
        if post.is_by(&self.bot) || !post.is_message() || (written.trim().is_empty() && attachments.is_empty()) {
            return Ok(None);
        }
        let channel = self.channels.get(&post.channel_id);
        let kind = if channel.is_some_and(Channel::is_direct) { ChatKind::Direct } else { ChatKind::Group };
        let (text, names_bot) = content::without_mention(&written, &self.bot.username);
        let thread = Some(&post.root_id).filter(|root| !root.is_empty()).map(ThreadId::new);
        let place = Place { chat: ChatId::new(&post.channel_id), thread };
        let sender = Sender { name: sender_name, is_bot: post.is_from_program(), ..Sender::person(&post.user_id) };
        Ok(Some(Event {
            guild: channel.map(|channel| channel.team_id.clone()).filter(|team| !team.is_empty()),
            addressed: names_bot || (kind == ChatKind::Group && self.is_under_own_post(post).await?),
            mentions: self.mentioned_people(&text).await?,
            attachments,
            sent_at: post.sent_at(),
            quotes: content::linked_post(&text).map(|id| Quote::Named(MessageId::new(id))).into_iter().collect(),
            ..Event::new(MessageId::new(&post.id), place, kind, sender, text)
        }))
    }

    async fn is_under_own_post(&self, post: &Post) -> api::Result<bool> {
        if post.root_id.is_empty() {
            return Ok(false);
        }
        Ok(unless_gone(self.api.post(&post.root_id).await)?.is_some_and(|root| root.is_by(&self.bot)))
    }

    /// A mention is only text here, so the server is asked which of the names are people's, and not groups'.
    async fn mentioned_people(&self, text: &str) -> api::Result<Vec<Mention>> {
        let names: BTreeSet<_> = content::mentioned_names(text).into_iter().take(MAX_NAMES_PER_POST).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let users = unless_gone(self.api.users_by_name(&names).await)?.unwrap_or_default();
        Ok(users.into_iter().map(|user| Mention::new(user.id, user.username)).collect())
    }

    fn reaction(&self, reaction: Reaction, channel: &str, is_on: bool) -> Option<Event> {
        let Reaction { user_id, post_id, emoji_name, create_at } = reaction;
        let emoji = content::emoji(&emoji_name).filter(|_| user_id != self.bot.id)?;
        let id = MessageId::new(format!("{post_id} {user_id} {emoji_name} {is_on} {create_at}"));
        Some(Event::reaction(id, ChatId::new(channel), Sender::person(user_id), MessageId::new(post_id), emoji, is_on))
    }
}
