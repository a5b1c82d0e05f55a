//! Who speaks through the API server: a key, or one of the people for whom a key's holder passes requests on.
//!
//! As a person, they have the id `<key>` or `<key>/<user>`. The name of a key has no `/`.

use hermes_adapter::UserId;

use crate::{
    identity::Person,
    ids::{API_SERVER, BotId},
};

/// The name of the key in `API_SERVER_KEY`.
pub const MAIN_API_KEY: &str = "default";

#[derive(Clone, Copy)]
pub struct ApiUser<'a> {
    pub key: &'a str,
    pub user: Option<&'a str>,
}

impl<'a> ApiUser<'a> {
    pub fn of(person: &'a Person) -> Option<Self> {
        if person.bot.platform() != API_SERVER {
            return None;
        }
        Some(match person.id.as_str().split_once('/') {
            Some((key, user)) => Self { key, user: Some(user) },
            None => Self { key: person.id.as_str(), user: None },
        })
    }

    pub fn person(self) -> Person {
        let id = self.user.map_or(self.key.into(), |user| format!("{}/{user}", self.key));
        Person { bot: BotId::of_platform(API_SERVER), id: UserId::new(id) }
    }
}

impl Person {
    /// Whose limits the person counts against. The holder of a further API key could name a new user in each request,
    /// so all its users count as the key.
    pub fn limit_holder(&self) -> Self {
        match ApiUser::of(self) {
            Some(ApiUser { key, .. }) if key != MAIN_API_KEY => ApiUser { key, user: None }.person(),
            _ => self.clone(),
        }
    }
}
