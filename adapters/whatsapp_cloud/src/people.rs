//! The ids of a person: their number, which is missing once they hide it behind a username, and their business-scoped
//! id, such as `US.13491208655302741918`.
//!
//! A person and their chat go by the number wherever it is known, since that is what allowlists and targets name.

use hermes_adapter::{
    Address, Inbox, Place, Sender, UserId,
    json::{items, non_empty},
};
use serde_json::{Value, json};

use crate::settings::is_digits;

const MAX_PLACES: usize = 1000;

pub(crate) struct Person {
    number: Option<String>,
    /// It is the handle of the person's chat, by which their number is found again.
    pub scoped_id: Option<String>,
    name: Option<String>,
}

impl Person {
    /// The sender of `message`, of whom `contacts` may tell more.
    pub(crate) fn read(message: &Value, contacts: &Value) -> Self {
        let (from, from_user_id) = (non_empty(&message["from"]), non_empty(&message["from_user_id"]));
        let is_sender = |contact: &&Value| {
            let ids = [non_empty(&contact["wa_id"]), non_empty(&contact["user_id"])];
            [from, from_user_id].iter().any(|id| id.is_some() && ids.contains(id))
        };
        let contact = items(contacts).find(is_sender).unwrap_or(&Value::Null);
        let ids = [from, from_user_id, non_empty(&contact["wa_id"]), non_empty(&contact["user_id"])];
        let find = |is_kind: fn(&str) -> bool| ids.into_iter().flatten().find(|id| is_kind(id)).map(String::from);
        Self {
            number: find(is_digits),
            scoped_id: find(is_scoped_id),
            name: non_empty(&contact["profile"]["name"]).map(String::from),
        }
    }

    /// Finds the number under which the person wrote earlier, if this message lacks it.
    pub(crate) async fn recall_number(&mut self, inbox: &dyn Inbox) -> anyhow::Result<()> {
        if self.number.is_none() && self.scoped_id.is_some() {
            let places = inbox.known_places(MAX_PLACES).await?.into_iter().map(|(address, _)| address);
            let theirs = places.filter(|address| address.handle == self.scoped_id);
            self.number = theirs.map(|address| address.place.chat.to_string()).find(|chat| is_digits(chat));
        }
        Ok(())
    }

    pub(crate) fn sender(&self) -> Option<Sender> {
        let numbers = self.number.iter().flat_map(|number| [number.clone(), format!("+{number}")]);
        let mut ids = numbers.chain(self.scoped_id.clone()).map(UserId::new);
        Some(Sender { id: ids.next()?, aliases: ids.collect(), name: self.name.clone(), is_bot: false })
    }
}

/// The start of a message to `address`.
pub(crate) fn addressed_to(address: &Address) -> Value {
    let id = address.place.chat.as_str();
    // Without the plus, Meta may put the business's own country code in front.
    let (field, id) = if is_digits(id) { ("to", format!("+{id}")) } else { ("recipient", id.to_owned()) };
    json!({ "recipient_type": "individual", field: id })
}

pub(crate) fn parse_place(id: &str) -> Option<Place> {
    let id = id.trim_start_matches('+').trim_end_matches("@s.whatsapp.net");
    (is_digits(id) || is_scoped_id(id)).then(|| Place::chat(id))
}

fn is_scoped_id(id: &str) -> bool {
    id.split_once('.').is_some_and(|(country, rest)| {
        country.len() == 2
            && country.bytes().all(|byte| byte.is_ascii_uppercase())
            && !rest.is_empty()
            && rest.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}
