//! Turns the daemon's envelopes into events.
//!
//! Invariant: of what the account's other devices send, only notes to self and messages in the bot's groups become
//! events. The rest is a person's own conversations.

use std::{
    collections::BTreeSet,
    time::{Duration, SystemTime},
};

use hermes_adapter::{
    ChatId, ChatKind, Event, EventKind, Inbox, MessageId, Place, Sender, UserId,
    json::{items, non_empty, str_or_empty},
    text,
};
use serde_json::{Value, json};

use crate::{
    api::{self, Api},
    content::{self, Names},
    ids,
    recent::Recent,
    settings::{ACCOUNT, Settings},
};

/// Messages are not stored yet while names are looked up.
const NAMES_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_NAMES: usize = 50;

pub(crate) struct Inbound<'a> {
    pub api: &'a Api,
    pub settings: &'a Settings,
    /// The times of the bot's own messages.
    pub sent: &'a Recent<u64>,
    /// For each edit, the time of the message's first version. A second edit may name the first as its target.
    pub originals: &'a Recent<MessageId, u64>,
}

/// What somebody sent to one of the bot's chats.
struct Received<'a> {
    /// The account's number, by which the daemon's payloads name the bot.
    own_number: &'a str,
    sender: Sender,
    chat: ChatId,
    data: &'a Value,
    /// The time of the message that this replaces.
    edits: Option<u64>,
}

impl Inbound<'_> {
    pub(crate) async fn events(&self, payloads: &[Value], inbox: &dyn Inbox) -> Vec<Event> {
        payloads.iter().filter_map(|payload| self.problem(payload)).for_each(|problem| inbox.warn(&problem));
        let received: Vec<_> = payloads.iter().filter_map(|payload| self.received(payload)).collect();
        let names = self.names(&received).await;
        received.into_iter().filter_map(|received| self.event(received, &names)).collect()
    }

    fn problem(&self, payload: &Value) -> Option<String> {
        let account = &self.settings.account;
        match non_empty(&payload["exception"]["type"]) {
            Some("UntrustedIdentityException") => {
                let person = text::preview(str_or_empty(&payload["envelope"]["sourceUuid"]), 40);
                Some(format!("a message was not read, as {}", api::untrusted(&person)))
            }
            Some(kind) => Some(format!("signal-cli could not read a message ({})", text::preview(kind, 60))),
            // A daemon that was started with `-a` serves that account, whichever it is asked for.
            None if account.starts_with('+') && payload["account"].as_str().is_some_and(|it| it != account) => {
                Some(format!("signal-cli serves another number than {ACCOUNT}; check its -a option"))
            }
            None => None,
        }
    }

    fn received<'a>(&self, payload: &'a Value) -> Option<Received<'a>> {
        let (own_number, envelope) = (non_empty(&payload["account"])?, &payload["envelope"]);
        let is_own = envelope["sourceNumber"] == own_number;
        let (body, unedited) = match &envelope["syncMessage"]["sentMessage"] {
            sent if is_own => (sent, sent),
            _ => (envelope, &envelope["dataMessage"]),
        };
        let edits = body["editMessage"]["targetSentTimestamp"].as_u64();
        let data = if edits.is_some() { &body["editMessage"]["dataMessage"] } else { unedited };
        if is_own && self.sent.get(&data["timestamp"].as_u64()?).is_some() {
            return None;
        }
        let uuid = non_empty(&envelope["sourceUuid"])?;
        let chat = match non_empty(&data["groupInfo"]["groupId"]) {
            Some(group) if self.settings.has_group(group) => ids::group_chat(group),
            None if !is_own || body["destinationNumber"] == own_number || body["destinationUuid"] == uuid => {
                ChatId::new(uuid)
            }
            _ => return None,
        };
        let sender = Sender {
            aliases: non_empty(&envelope["sourceNumber"]).map(UserId::new).into_iter().collect(),
            name: non_empty(&envelope["sourceName"]).map(str::to_owned),
            ..Sender::person(uuid)
        };
        Some(Received { own_number, sender, chat, data, edits })
    }

    /// The names of the people who are mentioned or quoted, which the payloads leave out.
    async fn names(&self, received: &[Received<'_>]) -> Names {
        let people = received.iter().flat_map(|it| content::people_to_name(it.data, it.own_number));
        let people: BTreeSet<_> = people.take(MAX_NAMES).collect();
        if people.is_empty() {
            return Names::default();
        }
        let params = json!({"recipient": people, "allRecipients": true});
        let contacts = self.api.call_within(NAMES_TIMEOUT, "listContacts", params).await;
        let contacts = contacts.inspect_err(|error| tracing::debug!("found no names: {error}")).unwrap_or_default();
        // The name in the address book is left out, as it is the account holder's private note.
        let name = |contact: &Value| {
            let parts = ["givenName", "familyName"].map(|part| str_or_empty(&contact["profile"][part]));
            (str_or_empty(&contact["uuid"]).to_owned(), text::preview(&parts.join(" "), 60))
        };
        items(&contacts).map(name).filter(|(_, name)| !name.is_empty()).collect()
    }

    fn event(&self, received: Received<'_>, names: &Names) -> Option<Event> {
        let Received { own_number, sender, chat, data, edits } = received;
        let author = sender.id.to_string();
        let time = data["timestamp"].as_u64()?;
        let id = ids::message(time, &author);
        let original = |time| self.originals.get(&ids::message(time, &author)).unwrap_or(time);
        if let Some(deleted) = data["remoteDelete"]["timestamp"].as_u64() {
            return Some(Event::deleted(ids::message(original(deleted), &author), chat));
        }
        if let Some(reaction) = data.get("reaction") {
            let target =
                reaction["targetSentTimestamp"].as_u64().filter(|_| reaction["targetAuthorNumber"] == own_number)?;
            let (emoji, is_on) =
                (content::without_skin_tone(non_empty(&reaction["emoji"])?), reaction["isRemove"] != true);
            return Some(Event::reaction(id, chat, sender, ids::own_message(target), &emoji, is_on));
        }
        let first_sent = edits.map_or(time, original);
        if edits.is_some() {
            self.originals.insert(id, first_sent);
        }
        let words = content::words(&data["message"], &data["mentions"], own_number, names);
        let (attachments, unreadable) = (content::attachments(data), content::unreadable(data));
        // Such a message only carries a change of a profile, a group or a timer.
        if words.text.is_empty() && !words.mentions_bot && attachments.is_empty() && unreadable.is_none() {
            return None;
        }
        // On a person's own number, a reply to them cannot be told from one to the bot.
        let is_reply = self.settings.is_dedicated && data["quote"]["authorNumber"] == own_number;
        let chat_kind = if ids::group_of(&chat).is_some() { ChatKind::Group } else { ChatKind::Direct };
        Some(Event {
            kind: if edits.is_some() { EventKind::Edit } else { EventKind::Message },
            chat_name: non_empty(&data["groupInfo"]["groupName"]).map(str::to_owned),
            addressed: words.mentions_bot || is_reply,
            mentions: words.mentions,
            attachments,
            sent_at: SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(first_sent)),
            quotes: content::quote(&data["quote"], own_number, names).into_iter().collect(),
            unreadable,
            ..Event::new(ids::message(first_sent, &author), Place::chat(chat), chat_kind, sender, words.text)
        })
    }
}
