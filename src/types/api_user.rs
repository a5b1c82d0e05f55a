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

    /// The holder of a further key could name a new user in each request, so all its users spend its budget.
    pub(crate) fn budget_holder(self) -> Person {
        if self.key == MAIN_API_KEY { self.person() } else { Self { user: None, ..self }.person() }
    }
}
