//! The chats and threads in which somebody has written to a bot, and the groups that its platform lists.
//!
//! Invariant: all rows of a chat have the same kind and name, and a chat that changes its kind loses its name.

use anyhow::Result;
use hermes_adapter::{Address, ChatId, ChatKind, Event, EventKind, Group, MessageId, Place, ThreadId, UserId, text};
use hermes_base::{Language, notice};
use hermes_types::{BotId, ChatRef, Person};

use crate::{
    columns::{Json, chat_columns, now},
    db::Db,
    row::Row,
};

const MAX_NAME_CHARS: usize = 60;
/// The start of a query that [`known_chat`] reads. Earlier formats gave each thread a name of its own, or none.
const KNOWN_CHATS: &str = "SELECT chats.bot, chat, max(kind), max(person),
        coalesce(max(people.name), max(chats.name) FILTER (WHERE thread = ''), max(chats.name))
    FROM chats LEFT JOIN people ON people.bot = chats.bot AND people.id = person";

/// A chat from which somebody has written to the bot, or a group that the bot is in.
#[derive(Clone)]
pub struct KnownChat {
    pub chat: ChatRef,
    pub kind: ChatKind,
    /// The name of the group, or of the person. People choose it, so it may hold any character.
    pub name: Option<String>,
    /// Whose direct chat it is.
    pub person: Option<UserId>,
}

impl KnownChat {
    /// The chat's name as a target spells it, such as `#team`.
    pub fn label(&self) -> String {
        let sign = if self.kind == ChatKind::Group { '#' } else { '@' };
        self.name.as_ref().map(|name| format!("{sign}{}", text::preview(name, MAX_NAME_CHARS))).unwrap_or_default()
    }

    /// Whether the label has this name after its sign, in any letter case.
    pub fn has_name(&self, name: &str) -> bool {
        let comparable = |name: &str| text::preview(name, MAX_NAME_CHARS).to_lowercase();
        self.name.as_deref().is_some_and(|own| comparable(own) == comparable(name))
    }

    /// Says that it is a group, or whose direct chat it is. The name stands in quotes that it cannot close.
    pub fn description(&self, language: Language) -> String {
        let name = match (&self.name, &self.person) {
            (Some(_), _) => Some(format!("{:?}", self.label())),
            (None, person) => person.as_ref().map(UserId::to_string),
        };
        match (self.kind, name) {
            (ChatKind::Group, Some(name)) => notice!(language, "chat-group", name = name),
            (ChatKind::Group, None) => notice!(language, "chat-group-unnamed"),
            (ChatKind::Direct, Some(name)) => notice!(language, "chat-direct", name = name),
            (ChatKind::Direct, None) => notice!(language, "chat-direct-unnamed"),
        }
    }

    /// The chat's id as a target, and its description.
    pub fn entry(&self, language: Language) -> String {
        format!("{} ({})", self.chat, self.description(language))
    }
}

impl Db {
    /// Records that `event` was accepted in this chat or thread. What the event does not say stays as it was.
    /// The chat's reply window opens.
    pub fn record_chat(&self, chat: &ChatRef, event: &Event) -> Result<()> {
        let (bot, chat_id, thread) = chat_columns(chat);
        let (name, person) = match event.chat_kind {
            ChatKind::Direct => (&event.sender.name, Some(event.sender.id.as_str())),
            ChatKind::Group => (&event.chat_name, None),
        };
        let name = self.update_kind_and_name(chat, event.chat_kind, name.as_deref(), person)?;
        let message = if event.kind == EventKind::Message { Some(event.id.as_str()) } else { None };
        let sql = "INSERT INTO chats (bot, chat, thread, kind, name, person, handle, last_message, active_at)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
                   ON CONFLICT (bot, chat, thread) DO UPDATE SET kind = excluded.kind,
                       name = coalesce(excluded.name, chats.name), person = excluded.person,
                       handle = coalesce(excluded.handle, chats.handle), active_at = excluded.active_at,
                       last_message = coalesce(excluded.last_message, chats.last_message)";
        self.execute(sql, (bot, chat_id, thread, Json(event.chat_kind), name, person, &event.handle, message, now()))?;
        self.open_window(chat)
    }

    /// Records all the groups that the bot's platform lists. One that it listed before and now does not is left out of
    /// [`known_chats`](Self::known_chats), or forgotten if nobody ever wrote there.
    pub fn record_groups(&self, bot: &BotId, groups: &[Group]) -> Result<()> {
        self.execute("UPDATE chats SET is_listed = FALSE WHERE bot = ? AND is_listed", [bot.as_str()])?;
        for group in groups {
            let chat = ChatRef { bot: bot.clone(), place: Place::chat(&group.id) };
            let name = self.update_kind_and_name(&chat, ChatKind::Group, group.name.as_deref(), None)?;
            let sql = "INSERT INTO chats (bot, chat, thread, kind, name, active_at, is_listed)
                       VALUES (?, ?, '', ?, ?, 0, TRUE) ON CONFLICT (bot, chat, thread) DO UPDATE SET is_listed = TRUE";
            self.execute(sql, (bot.as_str(), group.id.as_str(), Json(ChatKind::Group), name))?;
        }
        let sql = "DELETE FROM chats WHERE bot = ?1 AND is_listed = FALSE AND NOT EXISTS (
                       SELECT 1 FROM chats AS used
                       WHERE used.bot = ?1 AND used.chat = chats.chat AND used.active_at > 0)";
        self.execute(sql, [bot.as_str()])
    }

    /// Brings the rows that the chat has up to date, and gives its name.
    fn update_kind_and_name(
        &self,
        chat: &ChatRef,
        kind: ChatKind,
        name: Option<&str>,
        person: Option<&str>,
    ) -> Result<Option<String>> {
        let (bot, chat_id, _) = chat_columns(chat);
        let name = name.filter(|name| !name.trim().is_empty()).map(str::to_owned);
        let sql = "SELECT kind, name FROM chats WHERE bot = ? AND chat = ? ORDER BY thread LIMIT 1";
        let stored: Option<(ChatKind, Option<String>)> =
            self.first(sql, (bot, chat_id), |row| Ok((row.json(0)?, row.get(1)?)))?;
        match stored {
            Some((old_kind, _)) if old_kind != kind => {
                let sql =
                    "UPDATE chats SET kind = ?, name = ?, person = ?, is_listed = NULL WHERE bot = ? AND chat = ?";
                self.execute(sql, (Json(kind), &name, person, bot, chat_id))?;
            }
            Some((_, old_name)) if name.is_none() || name == old_name => return Ok(old_name),
            Some(_) => self.execute("UPDATE chats SET name = ? WHERE bot = ? AND chat = ?", (&name, bot, chat_id))?,
            None => {}
        }
        Ok(name)
    }

    pub fn is_known_chat(&self, chat: &ChatRef) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM chats WHERE bot = ? AND chat = ? AND thread = ?)";
        self.one(sql, chat_columns(chat), |row| row.get(0))
    }

    /// The chat's kind is known from any of its threads, but a handle holds only for its own place.
    pub fn address(&self, chat: &ChatRef) -> Result<Address> {
        let sql = "SELECT (SELECT kind FROM chats WHERE bot = ?1 AND chat = ?2 LIMIT 1),
                          (SELECT handle FROM chats WHERE bot = ?1 AND chat = ?2 AND thread = ?3)";
        self.one(sql, chat_columns(chat), |row| {
            Ok(Address { place: chat.place.clone(), kind: row.json(0)?, handle: row.get(1)? })
        })
    }

    /// Finds the person whose direct chat this is.
    pub fn person_in(&self, chat: &ChatRef) -> Result<Option<Person>> {
        let sql = "SELECT person FROM chats WHERE bot = ? AND chat = ? AND person IS NOT NULL ORDER BY active_at DESC";
        let person = |row: &Row| Ok(Person { bot: chat.bot.clone(), id: UserId::new(row.get::<String>(0)?) });
        self.first(sql, (chat.bot.as_str(), chat.place.chat.as_str()), person)
    }

    /// Lists the chats of one bot or of all, the most recently active first. Strangers' chats are left out, and so are
    /// the groups that the bot has left.
    pub fn known_chats(&self, bot: Option<&BotId>) -> Result<Vec<KnownChat>> {
        let sql = format!(
            "{KNOWN_CHATS} WHERE chats.bot = coalesce(?, chats.bot) AND chats.bot != ?
                 AND (person IS NULL OR people.id IS NOT NULL)
             GROUP BY chats.bot, chat HAVING count(*) FILTER (WHERE NOT is_listed) = 0
             ORDER BY max(active_at) DESC, chats.bot, chat"
        );
        self.all(&sql, (bot.map(BotId::as_str), BotId::terminal().as_str()), known_chat)
    }

    /// The chat that this is, or is a thread of.
    pub fn known_chat(&self, chat: &ChatRef) -> Result<Option<KnownChat>> {
        let sql = format!("{KNOWN_CHATS} WHERE chats.bot = ? AND chat = ? GROUP BY chats.bot, chat");
        self.first(&sql, (chat.bot.as_str(), chat.place.chat.as_str()), known_chat)
    }

    /// Leaves the place out of [`known_places`](Self::known_places), until a message is accepted there again.
    pub fn forget_last_message(&self, chat: &ChatRef) -> Result<()> {
        let sql = "UPDATE chats SET last_message = NULL
                   WHERE bot = ? AND chat = ? AND thread = ? AND last_message IS NOT NULL";
        self.execute(sql, chat_columns(chat))
    }

    pub fn known_places(&self, bot: &BotId, limit: usize) -> Result<Vec<(Address, MessageId)>> {
        let sql = "SELECT chat, thread, kind, handle, last_message FROM chats
                   WHERE bot = ? AND last_message IS NOT NULL ORDER BY active_at DESC LIMIT ?";
        self.all(sql, (bot.as_str(), limit), |row| {
            let address = Address { place: place(row)?, kind: row.json(2)?, handle: row.get(3)? };
            Ok((address, MessageId::new(row.get::<String>(4)?)))
        })
    }
}

fn known_chat(row: &Row) -> Result<KnownChat> {
    let chat = ChatRef { bot: BotId::from_stored(row.get(0)?), place: Place::chat(row.get::<String>(1)?) };
    let person = row.get::<Option<String>>(3)?.map(UserId::new);
    Ok(KnownChat { chat, kind: row.json(2)?, person, name: row.get(4)? })
}

fn place(row: &Row) -> Result<Place> {
    let thread: String = row.get("thread")?;
    Ok(Place {
        chat: ChatId::new(row.get::<String>("chat")?),
        thread: if thread.is_empty() { None } else { Some(ThreadId::new(thread)) },
    })
}

#[cfg(test)]
mod tests {
    use hermes_adapter::Sender;

    use super::*;
    use crate::testing::with_db;

    fn write_in(db: &Db, place: &str, kind: ChatKind, chat_name: Option<&str>) -> KnownChat {
        let chat = ChatRef { bot: BotId::of_platform("im"), place: Place::split(place) };
        let sender = Sender { name: Some("产品群".into()), ..Sender::person("mallory") };
        let event = Event::new(MessageId::new(1), chat.place.clone(), kind, sender, String::new());
        db.record_chat(&chat, &Event { chat_name: chat_name.map(Into::into), ..event }).unwrap();
        db.known_chat(&chat).unwrap().unwrap()
    }

    #[test]
    fn a_direct_chat_that_becomes_a_group_does_not_keep_its_persons_name() {
        with_db(|db| {
            assert_eq!(write_in(db, "room", ChatKind::Direct, None).label(), "@产品群");
            let group = write_in(db, "room:7", ChatKind::Group, None);
            assert_eq!((group.kind, group.name, group.person), (ChatKind::Group, None, None));
        });
    }

    #[test]
    fn a_rename_in_one_thread_holds_for_the_whole_group() {
        with_db(|db| {
            write_in(db, "team", ChatKind::Group, Some("old"));
            write_in(db, "team:1", ChatKind::Group, Some("new"));
            assert_eq!(write_in(db, "team:2", ChatKind::Group, None).label(), "#new");
        });
    }

    #[test]
    fn a_group_that_is_no_longer_listed_keeps_its_name_only_if_somebody_wrote_there() {
        with_db(|db| {
            let bot = BotId::of_platform("im");
            let group = |id: &str| Group { id: ChatId::new(id), name: Some(id.to_uppercase()) };
            let known = || Vec::from_iter(db.known_chats(None).unwrap().iter().map(|it| it.chat.place.to_string()));
            db.record_groups(&bot, &[group("quiet"), group("team")]).unwrap();
            write_in(db, "never-listed", ChatKind::Group, None);
            let team = write_in(db, "team:1", ChatKind::Group, None);

            db.record_groups(&bot, &[]).unwrap();
            assert_eq!(known(), ["never-listed"]);
            assert_eq!(db.known_chat(&team.chat).unwrap().unwrap().label(), "#TEAM");
            assert!(db.known_chat(&ChatRef { bot: bot.clone(), place: Place::chat("quiet") }).unwrap().is_none());

            db.record_groups(&bot, &[group("team")]).unwrap();
            assert_eq!(known().len(), 2);
        });
    }

    #[test]
    fn a_name_cannot_end_its_own_entry() {
        with_db(|db| {
            let chat = write_in(db, "team", ChatKind::Group, Some("a\")\nim:2 (group \"#b"));
            assert_eq!(chat.entry(Language::English), r##"im:team (group "#a\") im:2 (group \"#b")"##);
        });
    }
}
