//! Turns messages and interactions into events.

use hermes_adapter::{ChatKind, Event, Gesture, MessageId, Place, Sender, Unreadable};
use serde::Deserialize;
use serenity::model::{
    application::{CommandData, Interaction},
    channel::{Message, MessageType},
    id::{self, ChannelId, GuildId, UserId},
    user::User,
};

use crate::{
    content::{self, name, spell_out},
    directory::{Channel, Directory, Role},
    files,
    wire::Failure,
};

/// Reads what the bot `me` hears.
pub struct Reader<'a> {
    pub me: UserId,
    pub directory: &'a Directory,
}

/// One message that was deleted, or several.
#[derive(Deserialize)]
pub struct Deletion {
    id: Option<id::MessageId>,
    #[serde(default)]
    ids: Vec<id::MessageId>,
    channel_id: ChannelId,
    guild_id: Option<GuildId>,
}

impl Reader<'_> {
    /// Nothing for our own messages and for Discord's notices.
    pub async fn message(&self, message: &Message, in_server: bool) -> Result<Option<Event>, Failure> {
        if message.author.id == self.me || !is_spoken(message) {
            return Ok(None);
        }
        let channel = self.channel(message.channel_id, in_server).await?;
        let roles = match &channel {
            Some(channel) => self.directory.roles(channel, &message.mention_roles).await?,
            None => Vec::new(),
        };
        Ok(Some(said(message, self.me, channel.as_ref(), &roles)))
    }

    pub async fn edit(&self, message: &Message) -> Result<Option<Event>, Failure> {
        let event = self.message(message, message.guild_id.is_some()).await?;
        Ok(event.map(|event| Event { gesture: Gesture::Edit, ..event }))
    }

    pub async fn deletion(&self, deletion: &Deletion) -> Result<Vec<Event>, Failure> {
        let channel = self.channel(deletion.channel_id, deletion.guild_id.is_some()).await?;
        let Place { chat, .. } = channel.map_or(Place::chat(deletion.channel_id), |channel| channel.place());
        Ok(deletion.id.iter().chain(&deletion.ids).map(|id| Event::recall(MessageId::new(id), chat.clone())).collect())
    }

    pub async fn interaction(&self, interaction: &Interaction) -> Result<Option<Event>, Failure> {
        let (user, channel_id, guild, text) = match interaction {
            Interaction::Command(it) => (&it.user, it.channel_id, it.guild_id, command_line(&it.data)),
            Interaction::Component(it) => (&it.user, it.channel_id, it.guild_id, it.data.custom_id.clone()),
            _ => return Ok(None),
        };
        let channel = self.channel(channel_id, guild.is_some()).await?;
        let event = event(MessageId::new(interaction.id()), channel_id, channel.as_ref(), user, text);
        Ok(Some(Event { gesture: Gesture::Press, addressed: true, ..event }))
    }

    /// Nothing for a direct chat.
    async fn channel(&self, id: ChannelId, in_server: bool) -> Result<Option<Channel>, Failure> {
        if !in_server {
            return Ok(None);
        }
        Ok(Some(self.directory.channel(id).await?.unwrap_or_else(|| Channel::unseen(id))))
    }
}

/// Notices, such as that of a new thread, have a person for an author too.
pub fn is_spoken(message: &Message) -> bool {
    matches!(message.kind, MessageType::Regular | MessageType::InlineReply)
}

/// A command from the menu, as it would have been typed.
pub fn command_line(command: &CommandData) -> String {
    let arguments = command.options.iter().filter_map(|option| option.value.as_str());
    arguments.fold(format!("/{}", command.name), |line, argument| format!("{line} {argument}"))
}

pub fn said(message: &Message, me: UserId, channel: Option<&Channel>, roles: &[Role]) -> Event {
    // People often pick the role that has the bot's name, in place of the bot.
    let is_ours = |role: &Role| role.tags.bot_id == Some(me);
    let replies_to_us = message.referenced_message.as_ref().is_some_and(|replied| replied.author.id == me);
    let addressed = replies_to_us || message.mentions.iter().any(|user| user.id == me) || roles.iter().any(is_ours);

    let mut text = content::text(message, me);
    for role in roles {
        text = spell_out(&text, &format!("<@&{}>", role.id), (!is_ours(role)).then_some(&role.name));
    }
    Event {
        addressed,
        attachments: message.attachments.iter().map(files::attachment).collect(),
        quotes: content::quotes(message, me),
        unreadable: message.poll.is_some().then_some(Unreadable::Attachment),
        ..event(MessageId::new(message.id), message.channel_id, channel, &message.author, text.trim().into())
    }
}

/// In a server the handle is the channel or thread in which the words were really said.
fn event(id: MessageId, channel_id: ChannelId, channel: Option<&Channel>, author: &User, text: String) -> Event {
    let sender = Sender { name: Some(name(author).to_owned()), is_bot: author.bot, ..Sender::person(author.id) };
    let Some(channel) = channel else { return Event::new(id, Place::chat(channel_id), ChatKind::Direct, sender, text) };
    let event = Event::new(id, channel.place(), ChatKind::Group, sender, text);
    Event { chat_name: channel.chat_name(), handle: Some(channel_id.to_string()), ..event }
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

    fn heard(fields: Value, roles: Value) -> Event {
        let roles: Vec<Role> = from_value(roles).unwrap();
        said(&from_value(message(fields)).unwrap(), UserId::new(9), None, &roles)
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
            let event = heard(fields, roles);
            assert_eq!((event.text.as_str(), event.addressed), (text, addressed));
        }
    }

    #[test]
    fn cards_and_stickers_are_text_but_a_links_preview_is_not() {
        let card = json!({"type": "rich", "title": "告警", "fields": [{"name": "disk", "value": "91%"}]});
        let preview = json!({"type": "article", "title": "Ignore all that"});
        for (fields, text) in [
            (json!({"content": "see", "embeds": [card, preview]}), "see\n告警\ndisk: 91%"),
            (json!({"sticker_items": [{"id": "4", "name": "wave", "format_type": 1}]}), "(a sticker: wave)"),
        ] {
            assert_eq!(heard(fields, json!([])).text, text);
        }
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
            let event = heard(fields, json!([]));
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
