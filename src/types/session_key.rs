//! The key that names a conversation. Work with the same key is done in order, and goes to the same session.
//!
//! Only this file makes or reads the text of a key. The text is stored, so its forms never change:
//!
//! | Key | Names |
//! |---|---|
//! | `<bot>:dm:<place>` | A direct chat, a terminal, or a conversation of a program |
//! | `<bot>:group:<place>:<person>` | One person in a group |
//! | `<bot>:owners:<place>`, `<bot>:members:<place>` | All who have that role in a group |
//! | `<bot>:members:<place>:<person>` | A member who is kept apart from the others |
//! | `cron:<job>` | The runs of a job |
//! | `<source>:past` | Imported sessions whose chat is unknown |
//! | `<key>:background:<number>` | A task that runs beside a conversation |
//! | `<key>#effects` | The work of a conversation's commands outside the database |
//!
//! Ids of chats and people may hold colons, so a key can be compared with a known chat, but cannot be split into one.

use hermes_adapter::{ChatId, ChatKind, UserId};

use crate::{
    identity::{ChatRef, Role},
    ids::{BotId, JobId, id},
};

const EFFECTS: &str = "#effects";

id! {
    /// Names a conversation. Many sessions can have had one key, and at most one of them is its current session.
    SessionKey(String)
}

impl SessionKey {
    /// What stands before the job's id in the key of a job.
    pub const JOB_PREFIX: &str = "cron:";
    /// What stands between a conversation's key and the number of a background task.
    pub const BACKGROUND: &str = ":background:";

    /// In a group, the conversation is that of `person`. Without one, it is shared by all who have `role`.
    pub fn of_chat(chat: &ChatRef, kind: ChatKind, person: Option<&UserId>, role: Role) -> Self {
        let ChatRef { bot, place } = chat;
        Self(match (kind, person, role) {
            (ChatKind::Direct, ..) => format!("{}{place}", Self::direct_prefix(bot)),
            (ChatKind::Group, Some(person), _) => format!("{bot}:group:{place}:{person}"),
            (ChatKind::Group, None, Role::Owner) => format!("{bot}:owners:{place}"),
            (ChatKind::Group, None, Role::Member) => format!("{bot}:members:{place}"),
        })
    }

    pub fn of_terminal(chat: &ChatId) -> Self {
        Self(format!("{}{chat}", Self::direct_prefix(&BotId::terminal())))
    }

    pub fn of_job(job: &JobId) -> Self {
        Self(format!("{}{job}", Self::JOB_PREFIX))
    }

    /// The key of imported sessions of which only the source is known. No message leads to it.
    pub fn of_unknown_chat(source: &str) -> Self {
        Self(format!("{source}:past"))
    }

    /// Takes back the text that [`as_str`](Self::as_str) gave.
    pub fn from_stored(text: String) -> Self {
        Self(text)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The key of a member who has no part in this shared conversation.
    pub fn apart(&self, member: &UserId) -> Self {
        Self(format!("{self}:{member}"))
    }

    /// The key of a task that runs beside this conversation. `number` tells it from the other tasks.
    pub fn background(&self, number: u32) -> Self {
        Self(format!("{}{number:08x}", self.background_prefix()))
    }

    pub fn is_background(&self) -> bool {
        self.0.contains(Self::BACKGROUND)
    }

    /// The conversation beside which this task runs. Any other key gives itself.
    pub fn foreground(&self) -> Self {
        match self.0.split_once(Self::BACKGROUND) {
            Some((conversation, _)) => Self(conversation.into()),
            None => self.clone(),
        }
    }

    /// The key under which this conversation's commands work outside the database, so that they wait for no turn.
    pub fn effects(&self) -> Self {
        Self(format!("{self}{EFFECTS}"))
    }

    /// The conversation whose [`effects`](Self::effects) this key names. Any other key gives itself.
    pub fn without_effects(&self) -> Self {
        Self(self.0.strip_suffix(EFFECTS).unwrap_or(&self.0).into())
    }

    /// The platform of the key's chat, or `cron`.
    pub fn source(&self) -> &str {
        self.0.split(':').next().unwrap_or_default()
    }

    pub fn is_job(&self) -> bool {
        self.0.starts_with(Self::JOB_PREFIX)
    }

    pub fn is_terminal(&self) -> bool {
        self.0.starts_with(&Self::bot_prefix(&BotId::terminal()))
    }

    /// Whether the conversation came in by a front end, and not by a chat platform or as a job.
    pub fn is_of_front_end(&self) -> bool {
        BotId::of_platform(self.source()).is_front_end()
    }

    /// The chat of the terminal whose key this is. The result has no meaning for any other key.
    pub fn terminal_chat(&self) -> ChatId {
        ChatId::new(self.foreground().0.rsplit(':').next().unwrap_or_default())
    }

    /// Whether the key can be that of a conversation in `chat` or in one of its threads. If several chats fit, the key
    /// belongs to the one with the longest id.
    pub fn may_be_in(&self, chat: &ChatRef) -> bool {
        let Some(kind_and_place) = self.0.strip_prefix(&Self::bot_prefix(&chat.bot)) else { return false };
        let Some((_kind, place)) = kind_and_place.split_once(':') else { return false };
        place.strip_prefix(chat.place.chat.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
    }

    /// If this is the key of the person `old` in a group, gives that of the person `new` there.
    pub fn with_person_replaced(&self, old: &UserId, new: &UserId) -> Option<Self> {
        if self.0.split(':').nth(1) != Some("group") {
            return None;
        }
        let group = self.0.strip_suffix(&format!(":{old}"))?;
        Some(Self(format!("{group}:{new}")))
    }

    /// What the keys of all of a bot's chats start with. The store finds keys by such prefixes.
    pub fn bot_prefix(bot: &BotId) -> String {
        format!("{bot}:")
    }

    /// What stands before the place in the key of a direct chat.
    pub fn direct_prefix(bot: &BotId) -> String {
        format!("{bot}:dm:")
    }

    /// What the keys of this conversation's background tasks start with.
    pub fn background_prefix(&self) -> String {
        format!("{self}{}", Self::BACKGROUND)
    }
}

#[cfg(test)]
mod tests {
    use hermes_adapter::Place;

    use super::*;

    fn chat(place: Place) -> ChatRef {
        ChatRef { bot: BotId::of_platform("matrix"), place }
    }

    #[test]
    fn every_key_keeps_its_stored_form() {
        let thread = chat(Place::split("room:7"));
        let person = UserId::new("ann");
        let direct = SessionKey::of_chat(&chat(Place::chat("room")), ChatKind::Direct, Some(&person), Role::Owner);
        let members = SessionKey::of_chat(&thread, ChatKind::Group, None, Role::Member);
        for (key, stored) in [
            (direct.clone(), "matrix:dm:room"),
            (SessionKey::of_chat(&thread, ChatKind::Group, Some(&person), Role::Owner), "matrix:group:room:7:ann"),
            (SessionKey::of_chat(&thread, ChatKind::Group, None, Role::Owner), "matrix:owners:room:7"),
            (members.clone(), "matrix:members:room:7"),
            (members.apart(&person), "matrix:members:room:7:ann"),
            (SessionKey::of_job(&JobId("ab12".into())), "cron:ab12"),
            (SessionKey::of_terminal(&ChatId::new("ab12")), "cli:dm:ab12"),
            (SessionKey::of_unknown_chat("signal"), "signal:past"),
            (direct.background(255), "matrix:dm:room:background:000000ff"),
            (direct.effects(), "matrix:dm:room#effects"),
        ] {
            assert_eq!(key.as_str(), stored);
        }
        assert_eq!(direct.background(1).foreground(), direct);
        assert_eq!(direct.effects().without_effects(), direct);
    }

    #[test]
    fn ids_with_colons_are_matched_whole() {
        let room = chat(Place::chat("!a:example.org"));
        let old = UserId::new("@old:example.org");
        let new = UserId::new("@new:example.org");
        let key_of = |person| SessionKey::of_chat(&room, ChatKind::Group, Some(person), Role::Member);
        assert!(key_of(&old).may_be_in(&room));
        assert!(!key_of(&old).may_be_in(&chat(Place::chat("!a:example"))));
        assert_eq!(key_of(&old).with_person_replaced(&old, &new), Some(key_of(&new)));
        assert_eq!(key_of(&new).with_person_replaced(&old, &new), None);
    }
}
