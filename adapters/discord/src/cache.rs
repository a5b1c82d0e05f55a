//! Caches what a message leaves out, such as which channel a thread is in and whose a role is. Each is requested once.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use hermes_adapter::{Place, ThreadId};
use serde::Deserialize;
use serenity::{
    http::Route,
    model::{
        channel::ChannelType,
        guild::RoleTags,
        id::{ChannelId, GuildId, InteractionId, RoleId},
    },
};

use crate::api::{Api, ApiError};

/// A map that reaches this size is cleared.
const MAX_ENTRIES: usize = 10_000;

pub(crate) struct Cache {
    api: Api,
    channels: BoundedMap<ChannelId, Channel>,
    roles: BoundedMap<RoleId, Role>,
    /// The threads that could not be opened, each with the channel that takes its messages instead.
    pub thread_fallbacks: BoundedMap<ChannelId, ChannelId>,
    pub acknowledged: Arc<BoundedMap<InteractionId, ()>>,
}

/// A channel of a server, or a thread.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Channel {
    pub id: ChannelId,
    #[serde(rename = "type")]
    kind: ChannelType,
    name: Option<String>,
    /// The channel that a thread is in. For a channel, this is its category.
    parent_id: Option<ChannelId>,
    pub guild_id: Option<GuildId>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Role {
    pub id: RoleId,
    pub name: String,
    #[serde(default)]
    pub tags: RoleTags,
}

pub(crate) struct BoundedMap<K, V>(Mutex<HashMap<K, V>>);

impl Cache {
    pub(crate) fn new(api: Api) -> Self {
        let acknowledged = Arc::new(BoundedMap::new());
        Self {
            api,
            channels: BoundedMap::new(),
            roles: BoundedMap::new(),
            thread_fallbacks: BoundedMap::new(),
            acknowledged,
        }
    }

    pub(crate) fn add_channel(&self, channel: Channel) {
        self.channels.set(channel.id, channel);
    }

    pub(crate) fn has_channel(&self, id: ChannelId) -> bool {
        self.channels.get(&id).is_some()
    }

    /// Returns `None` if the channel does not exist, or the bot may not see it.
    pub(crate) async fn channel(&self, id: ChannelId) -> Result<Option<Channel>, ApiError> {
        if let Some(channel) = self.channels.get(&id) {
            return Ok(Some(channel));
        }
        match self.api.get::<Channel>(Route::Channel { channel_id: id }).await {
            Ok(channel) => self.add_channel(channel),
            Err(failure) if failure.is_permanent() => {}
            Err(failure) => return Err(failure),
        }
        Ok(self.channels.get(&id))
    }

    /// Those of `ids` that are roles of the channel's server.
    pub(crate) async fn roles(&self, channel: &Channel, ids: &[RoleId]) -> Result<Vec<Role>, ApiError> {
        if let Some(guild_id) = channel.guild_id
            && ids.iter().any(|id| self.roles.get(id).is_none())
        {
            match self.api.get::<Vec<Role>>(Route::GuildRoles { guild_id }).await {
                Ok(roles) => roles.into_iter().for_each(|role| self.roles.set(role.id, role)),
                Err(failure) if failure.is_permanent() => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(ids.iter().filter_map(|id| self.roles.get(id)).collect())
    }
}

impl Channel {
    /// A placeholder for a channel that the bot may not see.
    pub(crate) fn hidden(id: ChannelId) -> Self {
        Self { id, ..Self::default() }
    }

    pub(crate) fn place(&self) -> Place {
        match self.parent_id {
            Some(parent) if self.is_thread() => Place { thread: Some(ThreadId::new(self.id)), ..Place::chat(parent) },
            _ => Place::chat(self.id),
        }
    }

    pub(crate) fn chat_name(&self) -> Option<String> {
        if self.is_thread() { None } else { self.name.clone() }
    }

    /// Whether people write here, or in its posts. Voice channels are left out, as they often share a text channel's
    /// name.
    pub(crate) fn holds_messages(&self) -> bool {
        matches!(self.kind, ChannelType::Text | ChannelType::News | ChannelType::Forum)
    }

    fn is_thread(&self) -> bool {
        matches!(self.kind, ChannelType::PublicThread | ChannelType::PrivateThread | ChannelType::NewsThread)
    }
}

impl<K: Eq + Hash, V: Clone> BoundedMap<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    pub(crate) fn get(&self, key: &K) -> Option<V> {
        self.entries().get(key).cloned()
    }

    pub(crate) fn set(&self, key: K, value: V) {
        let mut entries = self.entries();
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.insert(key, value);
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
