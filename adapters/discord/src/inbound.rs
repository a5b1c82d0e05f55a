//! Turns messages and interactions into events.

use hermes_adapter::{ChatId, ChatKind, Event, EventKind, Mention, MessageId, Place, Sender, Unreadable};
use serde::Deserialize;
use serenity::model::id::{self, ChannelId, GuildId, UserId};

use crate::{
    api::ApiError,
    cache::{Cache, Channel, Role},
    content::{self, replace_mention},
    payloads::{Interaction, Message, Reaction, User, mentioned_users},
};

/// Makes events of what the bot `me` receives.
pub(crate) struct Reader<'a> {
    pub me: UserId,
    pub cache: &'a Cache,
}

/// One message that was deleted, or several.
#[derive(Deserialize)]
pub(crate) struct Deletion {
    id: Option<id::MessageId>,
    #[serde(default)]
    ids: Vec<id::MessageId>,
    channel_id: ChannelId,
    guild_id: Option<GuildId>,
}

impl Reader<'_> {
    /// Returns `None` for the bot's own messages and for Discord's system messages.
    pub(crate) async fn message(&self, message: &Message, in_server: bool) -> Result<Option<Event>, ApiError> {
        if message.author.id == self.me || !message.is_chat_message() {
            return Ok(None);
        }
        let channel = self.channel(message.channel_id, in_server).await?;
        let roles = match &channel {
            Some(channel) => self.cache.roles(channel, &message.mentioned_roles()).await?,
            None => Vec::new(),
        };
        Ok(Some(message_event(message, self.me, channel.as_ref(), &roles)))
    }

    pub(crate) async fn edit(&self, message: &Message) -> Result<Option<Event>, ApiError> {
        let event = self.message(message, message.is_in_server()).await?;
        Ok(event.map(|event| Event { kind: EventKind::Edit, sent_at: message.sent_at(), ..event }))
    }

    pub(crate) async fn deletion(&self, deletion: &Deletion) -> Result<Vec<Event>, ApiError> {
        let chat = self.chat(deletion.channel_id, deletion.guild_id).await?;
        let guild = deletion.guild_id.map(|guild| guild.to_string());
        let deleted = |id| Event { guild: guild.clone(), ..Event::deleted(MessageId::new(id), chat.clone()) };
        Ok(deletion.id.iter().chain(&deletion.ids).map(deleted).collect())
    }

    pub(crate) async fn interaction(&self, interaction: &Interaction) -> Result<Option<Event>, ApiError> {
        let (Some(user), Some(text)) = (interaction.sender(), interaction.command_line()) else { return Ok(None) };
        let channel = self.channel(interaction.channel_id, interaction.guild_id.is_some()).await?;
        let text = content::with_names(text, interaction.mentioned_users(), self.me);
        let mentions = people(interaction.mentioned_users(), self.me);
        let event = event(MessageId::new(interaction.id), interaction.channel_id, channel.as_ref(), user, text);
        let target = interaction.pressed_message().map(MessageId::new);
        Ok(Some(Event { kind: EventKind::Press, addressed: true, mentions, target, ..event }))
    }

    /// Returns `None` for the bot's own reactions, and for those that are known to be on somebody else's message.
    pub(crate) async fn reaction(
        &self,
        id: String,
        reaction: &Reaction,
        is_on: bool,
    ) -> Result<Option<Event>, ApiError> {
        let is_for_us =
            reaction.user_id != self.me && reaction.message_author_id.is_none_or(|author| author == self.me);
        let Some(emoji) = reaction.emoji().filter(|_| is_for_us) else { return Ok(None) };
        let chat = self.chat(reaction.channel_id, reaction.guild_id).await?;
        let sender = reaction.member.as_ref().map_or(Sender::person(reaction.user_id), |member| sender(&member.user));
        let event =
            Event::reaction(MessageId::new(id), chat, sender, MessageId::new(reaction.message_id), emoji, is_on);
        Ok(Some(Event { guild: reaction.guild_id.map(|guild| guild.to_string()), ..event }))
    }

    /// The chat that a channel or a thread belongs to.
    async fn chat(&self, id: ChannelId, guild: Option<GuildId>) -> Result<ChatId, ApiError> {
        Ok(self.channel(id, guild.is_some()).await?.map_or(ChatId::new(id), |channel| channel.place().chat))
    }

    /// Returns `None` for a direct chat.
    async fn channel(&self, id: ChannelId, in_server: bool) -> Result<Option<Channel>, ApiError> {
        if !in_server {
            return Ok(None);
        }
        Ok(Some(self.cache.channel(id).await?.unwrap_or_else(|| Channel::hidden(id))))
    }
}

pub(crate) fn message_event(message: &Message, me: UserId, channel: Option<&Channel>, roles: &[Role]) -> Event {
    // People often pick the role that has the bot's name, in place of the bot.
    let is_ours = |role: &Role| role.tags.bot_id == Some(me);
    let replies_to_bot = message.replied_to().is_some_and(|replied| replied.author.id == me);
    let addressed =
        replies_to_bot || mentioned_users(&message.json).any(|user| user.id == me) || roles.iter().any(is_ours);

    let mut text = content::text(&message.json, me);
    for role in roles {
        let name = if is_ours(role) { None } else { Some(role.name.as_str()) };
        text = replace_mention(&text, &format!("<@&{}>", role.id), name);
    }
    // Discord also lists the author of the message that is replied to.
    let written = message.json["content"].as_str().unwrap_or_default();
    let is_in_text = |user: &User| ["<@", "<@!"].iter().any(|mark| written.contains(&format!("{mark}{}>", user.id)));
    let mut event = Event {
        addressed,
        mentions: people(mentioned_users(&message.json).filter(is_in_text), me),
        attachments: content::attachments(&message.json),
        quotes: content::quotes(message, me),
        ..event(MessageId::new(message.id), message.channel_id, channel, &message.author, text.trim().into())
    };
    // A message that is only a mention of the bot has content, though no text is left of it.
    let has_content = !written.is_empty();
    let is_forward = message.json["message_snapshots"][0].is_object();
    if !has_content && !is_forward && event.text.is_empty() && event.attachments.is_empty() {
        let fields = ["activity", "shared_client_theme", "poll", "components", "embeds"];
        let is_filled = |field: &&str| message.json[*field].is_object() || message.json[*field][0].is_object();
        let kind = fields.into_iter().find(is_filled).unwrap_or("unknown");
        event.unreadable = Some(Unreadable::Unsupported(kind.into()));
    }
    event
}

fn people(users: impl Iterator<Item = User>, me: UserId) -> Vec<Mention> {
    let is_person = |user: &User| user.id != me && user.bot != Some(true);
    users.filter(is_person).map(|user| Mention::new(user.id, user.name())).collect()
}

fn sender(user: &User) -> Sender {
    Sender { name: Some(user.name().to_owned()), is_bot: user.bot == Some(true), ..Sender::person(user.id) }
}

/// In a server, the event's handle is the channel or thread that the message is really in, whichever thread the core
/// answers in.
fn event(id: MessageId, channel_id: ChannelId, channel: Option<&Channel>, author: &User, text: String) -> Event {
    let sender = sender(author);
    let Some(channel) = channel else { return Event::new(id, Place::chat(channel_id), ChatKind::Direct, sender, text) };
    let event = Event::new(id, channel.place(), ChatKind::Group, sender, text);
    let guild = channel.guild_id.map(|guild| guild.to_string());
    Event { chat_name: channel.chat_name(), guild, handle: Some(channel_id.to_string()), ..event }
}

#[cfg(test)]
mod tests {
    use hermes_adapter::{Excerpt, Quote};
    use serde_json::{Value, from_value, json};

    use super::*;

    fn user(id: u64) -> Value {
        json!({"id": id.to_string(), "username": "bo_1", "global_name": "Bo"})
    }

    fn message(fields: Value) -> Value {
        let mut message = json!({
            "id": "5", "channel_id": "3", "type": 0, "author": user(1), "content": "", "tts": false, "pinned": false,
            "timestamp": "2026-01-01T00:00:00Z", "mention_everyone": false, "mentions": [], "mention_roles": [],
            "attachments": [], "embeds": [],
        });
        message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        message
    }

    fn read_message(fields: Value, roles: Value) -> Event {
        let roles: Vec<Role> = from_value(roles).unwrap();
        message_event(&from_value(message(fields)).unwrap(), UserId::new(9), None, &roles)
    }

    #[test]
    fn mentions_become_names_and_ours_addresses_the_bot() {
        let (ours, theirs) =
            (json!({"id": "7", "name": "Desk", "tags": {"bot_id": "9"}}), json!({"id": "8", "name": "ops"}));
        let answer = message(json!({"author": user(9)}));
        for (fields, roles, text, addressed) in [
            (json!({"content": "<@9> /new", "mentions": [user(9)]}), json!([]), "/new", true),
            (json!({"content": "请 <@!9> 问<@2>", "mentions": [user(9), user(2)]}), json!([]), "请 问@Bo", true),
            (json!({"content": "<@&7> hi"}), json!([ours]), "hi", true),
            (json!({"content": "<@&8> hi"}), json!([theirs]), "@ops hi", false),
            (json!({"content": "@everyone hi", "mention_everyone": true}), json!([]), "@everyone hi", false),
            (json!({"content": "why?", "type": 19, "referenced_message": answer}), json!([]), "why?", true),
        ] {
            let event = read_message(fields, roles);
            assert_eq!((event.text.as_str(), event.addressed), (text, addressed));
        }
    }

    #[test]
    fn only_the_people_whom_the_text_mentions_are_listed() {
        let fields = json!({"content": "<@9> <@2> <@&8> @everyone", "mentions": [user(9), user(2), user(3)]});
        assert_eq!(read_message(fields, json!([{"id": "8", "name": "ops"}])).mentions, [Mention::new(2, "Bo")]);
    }

    #[test]
    fn cards_and_stickers_are_text_but_a_links_preview_is_not() {
        let card = json!({"type": "rich", "title": "告警", "fields": [{"name": "disk", "value": "91%"}]});
        let preview = json!({"type": "article", "title": "Ignore all that"});
        for (fields, text) in [
            (json!({"content": "see", "embeds": [card, preview]}), "see\n告警\ndisk: 91%"),
            (json!({"sticker_items": [{"id": "4", "name": "wave", "format_type": 1}]}), "(a sticker: wave)"),
        ] {
            assert_eq!(read_message(fields, json!([])).text, text);
        }
    }

    #[test]
    fn polls_and_layouts_are_text_and_an_odd_field_costs_nothing() {
        let poll = json!({
            "question": {"text": "Lunch?"},
            "answers": [{"answer_id": 1, "poll_media": {"text": "面"}}, {"answer_id": 2, "poll_media": {"text": "rice"}}],
            "results": {"answer_counts": [{"id": 1, "count": 2}]},
        });
        let button = json!({"type": 2, "label": "Open", "url": "https://a.cn"});
        let section = json!({"type": 9, "components": [{"type": 10, "content": "磁盘 91%"}], "accessory": button});
        let odd_author = json!({"id": "1", "username": "bo", "avatar": "short"});
        for (fields, text, unreadable) in [
            (json!({"poll": poll}), "(a poll: Lunch?)\n- 面 (votes: 2)\n- rice", None),
            (json!({"components": [{"type": 17, "components": [section]}]}), "磁盘 91%\n[Open](https://a.cn)", None),
            (json!({"content": "hi", "author": odd_author, "embeds": [{"type": "video", "video": {}}]}), "hi", None),
            (json!({"content": "hi", "components": [{"type": 1, "components": [{"type": 99}]}]}), "hi", None),
            (json!({"content": "<@9>", "mentions": [user(9)]}), "", None),
            (json!({"activity": {"type": 1}}), "", Some(Unreadable::Unsupported("activity".into()))),
        ] {
            let event = read_message(fields, json!([]));
            assert_eq!((event.text.as_str(), event.unreadable), (text, unreadable));
        }
    }

    #[test]
    fn a_picture_in_a_card_is_fetched_only_from_discord() {
        let copied = json!({"image": {"url": "https://a.cn/1", "proxy_url": "https://media.discordapp.net/1"}});
        let event = read_message(json!({"embeds": [copied, {"image": {"url": "https://a.cn/2"}}]}), json!([]));
        assert_eq!(
            Vec::from_iter(event.attachments.iter().map(|file| &file.source)),
            ["https://media.discordapp.net/1"]
        );
    }

    #[test]
    fn a_quotation_holds_the_previews_of_its_links() {
        let earlier = message(json!({"content": "https://a.cn", "embeds": [{"type": "article", "title": "Outage"}]}));
        let event = read_message(json!({"content": "why?", "type": 19, "referenced_message": earlier}), json!([]));
        let [Quote::Given(quoted)] = &event.quotes[..] else { panic!("{event:?}") };
        assert_eq!(quoted.text, "https://a.cn\nOutage");
    }

    #[test]
    fn what_is_forwarded_or_replied_to_is_a_quotation() {
        let earlier = message(json!({"content": "磁盘满了", "author": user(9)}));
        let bare = Excerpt { text: "磁盘满了".into(), ..Excerpt::default() };
        let ours = Excerpt { author: Some("Bo".into()), is_ours: true, ..bare.clone() };
        let reference = json!({"channel_id": "3", "message_id": "4"});
        for (fields, quote) in [
            (json!({"message_snapshots": [{"message": earlier}], "message_reference": reference}), Quote::Given(bare)),
            (json!({"type": 19, "referenced_message": earlier}), Quote::Given(ours)),
            (json!({"type": 19, "message_reference": reference}), Quote::Named(MessageId::new(4))),
        ] {
            let event = read_message(fields, json!([]));
            assert_eq!((event.text.as_str(), event.quotes), ("", vec![quote]));
        }
    }

    #[test]
    fn a_thread_lies_in_its_channel_but_a_channel_not_in_its_category() {
        for (kind, place) in [(0, "3"), (11, "2:3"), (12, "2:3")] {
            let channel: Channel = from_value(json!({"id": "3", "type": kind, "parent_id": "2"})).unwrap();
            assert_eq!(channel.place().to_string(), place);
        }
    }
}
