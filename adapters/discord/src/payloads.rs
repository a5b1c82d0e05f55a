//! Discord's payloads, with only the fields that are read.
//!
//! serenity's types fail to parse a whole message over a field that is never read here, such as an avatar or an embed's
//! video.

use std::time::{Duration, SystemTime};

use hermes_adapter::json::items;
use serde::Deserialize;
use serde_json::Value;
use serenity::model::{
    Timestamp,
    id::{ApplicationId, ChannelId, GuildId, InteractionId, MessageId, RoleId, UserId},
};

/// The required fields of a message. Everything else is read from `json`, where it is present.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Message {
    pub id: MessageId,
    pub channel_id: ChannelId,
    pub author: User,
    pub json: Value,
}

#[derive(Clone, Deserialize)]
pub(crate) struct User {
    pub id: UserId,
    #[serde(default)]
    pub username: String,
    global_name: Option<String>,
    pub bot: Option<bool>,
}

#[derive(Deserialize)]
pub(crate) struct Ready {
    pub user: User,
    pub session_id: String,
    pub resume_gateway_url: String,
    pub application: Application,
}

#[derive(Deserialize)]
pub(crate) struct Application {
    pub id: ApplicationId,
}

/// A command from the menu, or a press on a button.
#[derive(Deserialize)]
pub(crate) struct Interaction {
    pub id: InteractionId,
    pub token: String,
    pub channel_id: ChannelId,
    pub guild_id: Option<GuildId>,
    #[serde(rename = "type")]
    kind: u8,
    /// The sender, in a direct chat.
    user: Option<User>,
    /// The sender, in a server.
    member: Option<Member>,
    #[serde(default)]
    data: Value,
    /// The message whose button was pressed.
    #[serde(default)]
    message: Value,
}

/// A reaction that was added or taken back.
#[derive(Deserialize)]
pub(crate) struct Reaction {
    pub user_id: UserId,
    pub channel_id: ChannelId,
    pub message_id: MessageId,
    pub guild_id: Option<GuildId>,
    /// Only an added reaction has it.
    pub message_author_id: Option<UserId>,
    /// The sender of a reaction that was added in a server.
    pub member: Option<Member>,
    emoji: Value,
}

#[derive(Deserialize)]
pub(crate) struct Member {
    pub user: User,
}

impl TryFrom<Value> for Message {
    type Error = serde_json::Error;

    fn try_from(json: Value) -> serde_json::Result<Self> {
        Ok(Self {
            id: Deserialize::deserialize(&json["id"])?,
            channel_id: Deserialize::deserialize(&json["channel_id"])?,
            author: Deserialize::deserialize(&json["author"])?,
            json,
        })
    }
}

impl Message {
    /// Whether somebody wrote this: a plain message, a reply, or a bot's answer to a command. System messages have a
    /// user as their author too.
    pub(crate) fn is_chat_message(&self) -> bool {
        matches!(self.json["type"].as_u64(), Some(0 | 19 | 20 | 23))
    }

    /// This is reliable only for a message that came through the socket, since a fetched one has no `guild_id`.
    pub(crate) fn is_in_server(&self) -> bool {
        !self.json["guild_id"].is_null()
    }

    pub(crate) fn sent_at(&self) -> Option<SystemTime> {
        let seconds = Timestamp::parse(self.json["timestamp"].as_str()?).ok()?.unix_timestamp();
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds.try_into().ok()?))
    }

    pub(crate) fn mentioned_roles(&self) -> Vec<RoleId> {
        items(&self.json["mention_roles"]).filter_map(|id| Deserialize::deserialize(id).ok()).collect()
    }

    pub(crate) fn replied_to(&self) -> Option<Self> {
        Deserialize::deserialize(&self.json["referenced_message"]).ok()
    }
}

impl User {
    pub(crate) fn name(&self) -> &str {
        self.global_name.as_deref().unwrap_or(&self.username)
    }
}

impl Reaction {
    /// Returns `None` for a server's own emoji, whose name is no character.
    pub(crate) fn emoji(&self) -> Option<&str> {
        self.emoji["name"].as_str().filter(|_| self.emoji["id"].is_null())
    }
}

impl Interaction {
    pub(crate) fn pressed_message(&self) -> Option<&str> {
        self.message["id"].as_str().filter(|_| !self.is_from_menu())
    }

    pub(crate) fn sender(&self) -> Option<&User> {
        self.member.as_ref().map(|member| &member.user).or(self.user.as_ref())
    }

    pub(crate) fn is_from_menu(&self) -> bool {
        self.kind == 2
    }

    /// The people whom the command's argument mentions.
    pub(crate) fn mentioned_users(&self) -> impl Iterator<Item = User> {
        let users = self.data["resolved"]["users"].as_object().into_iter().flat_map(|users| users.values());
        users.filter_map(|user| User::deserialize(user).ok())
    }

    /// The command as it would have been typed, or `None` for other kinds of interaction.
    pub(crate) fn command_line(&self) -> Option<String> {
        if !self.is_from_menu() {
            return self.data["custom_id"].as_str().map(str::to_owned);
        }
        let mut words = vec![self.data["name"].as_str()?];
        words.extend(items(&self.data["options"]).filter_map(|option| option["value"].as_str()));
        Some(format!("/{}", words.join(" ")))
    }
}

/// The people whom a message mentions.
pub(crate) fn mentioned_users(message: &Value) -> impl Iterator<Item = User> {
    items(&message["mentions"]).filter_map(|user| User::deserialize(user).ok())
}
