//! `gateway.profile_routes`: which agent gets which chats of the default profile's bots.

use std::cmp::Reverse;

use anyhow::{Context, Result, ensure};
use hermes_adapter::Place;
use hermes_base::{DEFAULT_PROFILE, Home};
use serde::{Deserialize, Serialize};

use crate::{lenient::Text, platforms::Platforms, typed::read_section, yaml::Yaml};

/// The most specific comes first, and of two that are as specific, the one that is written first.
#[derive(Clone, Default, PartialEq)]
pub struct Routes(Vec<Route>);

/// What routes look at besides a message's place.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RouteOrigin {
    pub guild: Option<String>,
    pub user: Option<String>,
}

#[derive(Clone, PartialEq)]
struct Route {
    platform: &'static str,
    profile: String,
    guild: Option<String>,
    chat: Option<String>,
    thread: Option<String>,
    user: Option<String>,
}

/// A misspelt or blank id would give the profile more chats than were meant, so both are refused.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a route such as {platform: slack, chat_id: C0123, profile: support}")]
struct RouteKeys {
    #[serde(rename = "name")]
    _name: Option<Text>,
    enabled: Option<bool>,
    platform: Text,
    profile: Text,
    guild_id: Option<Text>,
    chat_id: Option<Text>,
    thread_id: Option<Text>,
    user_id: Option<Text>,
}

impl Routes {
    pub(crate) fn new(written: &[Yaml], home: &Home, platforms: Platforms) -> Result<Self> {
        let mut routes = Vec::new();
        for (index, yaml) in written.iter().enumerate() {
            let route = Route::new(yaml, home, platforms);
            routes.extend(
                route.with_context(|| format!("route {} of `gateway.profile_routes` in config.yaml", index + 1))?,
            );
        }
        routes.sort_by_key(|it| Reverse([&it.user, &it.thread, &it.chat, &it.guild].map(Option::is_some)));
        Ok(Self(routes))
    }

    /// The profile that gets a message. It is the default one unless a route says otherwise.
    pub fn profile_for(&self, platform: &str, place: &Place, origin: &RouteOrigin) -> &str {
        let route = self.on(platform).find(|route| route.matches(place, origin));
        route.map_or(DEFAULT_PROFILE, |route| &route.profile)
    }

    /// Whether the routes give the profile this place, of which no guild or sender is known.
    pub fn give_place(&self, platform: &str, place: &Place, profile: &str) -> bool {
        // A route that names a chat says itself which guild that is in.
        let named = self.on(platform).filter(|route| route.chat.is_some() || route.thread.is_some());
        let origins = named.filter(|route| route.matches_place(place)).map(Route::origin);
        origins.chain([RouteOrigin::default()]).any(|origin| self.profile_for(platform, place, &origin) == profile)
    }

    pub fn name_chat(&self, platform: &str, chat: &str) -> bool {
        self.on(platform).any(|route| route.chat.as_deref() == Some(chat))
    }

    /// The further profiles that get chats of this platform.
    pub fn profiles_on(&self, platform: &str) -> Vec<&str> {
        let mut profiles: Vec<_> = self.on(platform).map(|route| route.profile.as_str()).collect();
        profiles.retain(|profile| *profile != DEFAULT_PROFILE);
        profiles.sort_unstable();
        profiles.dedup();
        profiles
    }

    /// The platforms of which a further profile gets chats.
    pub fn platforms_of(&self, profile: &str) -> Vec<&'static str> {
        let own = self.0.iter().filter(|route| route.profile == profile && profile != DEFAULT_PROFILE);
        let mut platforms: Vec<_> = own.map(|route| route.platform).collect();
        platforms.sort_unstable();
        platforms.dedup();
        platforms
    }

    fn on(&self, platform: &str) -> impl Iterator<Item = &Route> {
        self.0.iter().filter(move |route| route.platform == platform)
    }
}

impl Route {
    /// Gives nothing for one that is switched off, or whose platform this build lacks.
    fn new(yaml: &Yaml, home: &Home, platforms: Platforms) -> Result<Option<Self>> {
        let keys: RouteKeys = read_section(yaml.root())?;
        if keys.enabled == Some(false) {
            return Ok(None);
        }
        let id = |key: &str, value: Option<Text>| {
            let value = value.map(|text| text.0.trim().to_owned()).filter(|text| !text.is_empty());
            ensure!(value.is_some() || yaml.root().get(key).is_none(), "`{key}` is blank; fill it in, or remove it");
            ensure!(!value.as_ref().is_some_and(|id| id.contains("${")), "`{key}` names a variable that is not set");
            Ok(value)
        };
        let Some(platform) = platforms.find(keys.platform.0.trim()) else {
            tracing::warn!(
                "a route of `gateway.profile_routes` has no effect: there is no platform `{}`",
                keys.platform.0
            );
            return Ok(None);
        };
        home.profile_home(&keys.profile.0)?;
        Ok(Some(Self {
            platform: platform.name,
            profile: keys.profile.0.trim().to_lowercase(),
            guild: id("guild_id", keys.guild_id)?,
            chat: id("chat_id", keys.chat_id)?,
            thread: id("thread_id", keys.thread_id)?,
            user: id("user_id", keys.user_id)?,
        }))
    }

    fn origin(&self) -> RouteOrigin {
        RouteOrigin { guild: self.guild.clone(), user: self.user.clone() }
    }

    fn matches(&self, place: &Place, origin: &RouteOrigin) -> bool {
        let holds = |wanted: &Option<String>, actual: &Option<String>| wanted.is_none() || wanted == actual;
        self.matches_place(place) && holds(&self.guild, &origin.guild) && holds(&self.user, &origin.user)
    }

    /// A chat's route takes its threads too. Where a thread is a channel of its own, `chat_id` may name it.
    fn matches_place(&self, place: &Place) -> bool {
        let thread = place.thread.as_ref().map(|thread| thread.as_str());
        self.chat.as_deref().is_none_or(|chat| chat == place.chat.as_str() || Some(chat) == thread)
            && self.thread.as_deref().is_none_or(|wanted| Some(wanted) == thread)
    }
}
