//! The objects that the server sends, as far as the adapter reads them.

use std::{
    collections::HashMap,
    time::{Duration, SystemTime},
};

use serde::Deserialize;
use serde_json::Value;

/// The property in which the bot's posts carry their send key.
pub(crate) const KEY_PROPERTY: &str = "hermes_key";

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct User {
    pub id: String,
    pub username: String,
    pub create_at: u64,
    pub is_bot: bool,
    /// Names with spaces between them.
    pub roles: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Channel {
    pub id: String,
    /// `D` is a direct chat, `G` a chat of several people, `P` a private channel and `O` an open one.
    #[serde(rename = "type")]
    pub kind: String,
    pub team_id: String,
    pub display_name: String,
    pub last_post_at: u64,
}

impl Channel {
    pub(crate) fn is_direct(&self) -> bool {
        self.kind == "D"
    }
}

/// Times are milliseconds on the server's clock.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Post {
    pub id: String,
    pub channel_id: String,
    /// It is empty outside a thread, and in a thread's first post.
    pub root_id: String,
    pub user_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    pub create_at: u64,
    pub edit_at: u64,
    pub delete_at: u64,
    pub file_ids: Option<Vec<String>>,
    pub props: Value,
    pub metadata: Value,
}

impl Post {
    /// An incoming webhook posts under the id of whoever made it, so that id proves nothing.
    pub(crate) fn is_from_webhook(&self) -> bool {
        self.has_flag("from_webhook")
    }

    /// Plugins and OAuth apps post under a person's id, and may pass on anybody's words.
    pub(crate) fn is_from_program(&self) -> bool {
        ["from_bot", "from_plugin", "from_oauth_app"].iter().any(|flag| self.has_flag(flag))
    }

    pub(crate) fn is_by(&self, user: &User) -> bool {
        self.user_id == user.id && !self.is_from_webhook()
    }

    /// False for what the server itself notes, such as that somebody has joined, and for a deleted post.
    pub(crate) fn is_message(&self) -> bool {
        !self.kind.starts_with("system_") && self.delete_at == 0
    }

    pub(crate) fn sent_at(&self) -> Option<SystemTime> {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(self.create_at))
    }

    fn has_flag(&self, name: &str) -> bool {
        self.props[name] == "true" || self.props[name] == true
    }
}

#[derive(Deserialize)]
pub(crate) struct PostList {
    order: Option<Vec<String>>,
    /// It also holds the first posts of the listed replies' threads.
    posts: Option<HashMap<String, Post>>,
}

impl PostList {
    pub(crate) fn oldest_first(self) -> Vec<Post> {
        let mut by_id = self.posts.unwrap_or_default();
        let mut posts: Vec<_> = self.order.iter().flatten().rev().filter_map(|id| by_id.remove(id)).collect();
        posts.sort_by_key(|post| post.create_at);
        posts
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Reaction {
    pub user_id: String,
    pub post_id: String,
    pub emoji_name: String,
    pub create_at: u64,
}
