//! The way in: decides what becomes of each event, within the transaction that stores it.
//!
//! Invariant: when `accept` returns, every event is on disk or was dropped on purpose. Nothing of a stranger's is stored.

use std::sync::{Arc, PoisonError};

use anyhow::Result;
use hermes_adapter::{
    Address, ChatKind, Event, Gesture, Inbox, MessageId, Note, Sender, Unreadable, async_trait, text,
};
use tracing::{debug, info, warn};

use super::{
    Gateway, Health, Link, access,
    commands::{self, Invocation},
};
use crate::{
    identity::{Location, Person, Role},
    language::Language,
    notice::notice,
    secrets,
    store::{Db, Letter, Said, Work},
};

/// The most messages that may wait in one session, and the most notices in one chat.
const MAX_WAITING: usize = 100;

/// The inbox as one platform's adapter sees it.
#[derive(Clone)]
pub struct Gate {
    pub(super) gateway: Arc<Gateway>,
    pub(super) link: Arc<Link>,
}

#[async_trait]
impl Inbox for Gate {
    fn connected(&self, bot_name: &str) {
        if self.link.health.send_replace(Health::Connected) != Health::Connected {
            info!("{}: connected as {}", self.link.platform, text::preview(bot_name, 60));
        }
    }

    fn warn(&self, problem: &str) {
        warn!("{}: {problem}", self.link.platform);
        *self.link.warning.lock().unwrap_or_else(PoisonError::into_inner) = Some(problem.to_owned());
    }

    async fn admits(&self, sender: &Sender) -> Result<bool> {
        let (gate, sender) = (self.clone(), sender.clone());
        self.gateway.store.read(move |db| Ok(gate.role(db, &sender, true)?.is_some())).await
    }

    async fn accept(&self, events: Vec<Event>, notes: Vec<Note>) -> Result<()> {
        let gate = self.clone();
        let store = move |db: &Db| {
            events.into_iter().try_for_each(|event| gate.admit(db, event))?;
            let (platform, account) = (gate.link.platform, gate.link.adapter.account());
            notes.iter().try_for_each(|note| db.save_note(platform, account, &note.key, &note.value))
        };
        self.gateway.store.write(store).await
    }

    async fn recall(&self, key: &str) -> Result<Option<String>> {
        let (link, key) = (self.link.clone(), key.to_owned());
        self.gateway.store.read(move |db| db.note(link.platform, link.adapter.account(), &key)).await
    }

    async fn known_places(&self, limit: usize) -> Result<Vec<(Address, MessageId)>> {
        let platform = self.link.platform;
        self.gateway.store.read(move |db| db.known_places(platform, limit)).await
    }
}

impl Gate {
    pub fn new(gateway: Arc<Gateway>, link: Arc<Link>) -> Self {
        Self { gateway, link }
    }

    fn admit(&self, db: &Db, mut event: Event) -> Result<()> {
        let (platform, manners) = (self.link.platform, &self.link.manners);
        let at = Location { platform: platform.into(), place: event.place.clone() };
        event.chat_kind = manners.chat_kind(&event);
        // Nobody can tell whether a message that stays encrypted is meant for the bot.
        event.addressed |= event.unreadable == Some(Unreadable::Encrypted);
        if !event.sender.is_bot {
            manners.person_spoke(&at.place.chat);
        }
        if !manners.is_for_us(&event, at.place.thread.is_some() && db.has_visited(&at)?) {
            debug!("{platform}: message {} in {} is not meant for the bot", event.id, at.place);
            return Ok(());
        }
        let is_explicit = event.addressed || event.chat_kind == ChatKind::Direct;
        let Some(role) = self.role(db, &event.sender, is_explicit)? else { return Ok(()) };
        if !db.is_new(&at, self.link.adapter.account(), &event.id)? {
            debug!("{platform}: message {} in {} came again", event.id, at.place);
            return Ok(());
        }
        if event.sender.is_bot && !manners.allows_bot_turn(&at.place.chat) {
            info!("{platform}: ignoring bots in {} until a person speaks there", at.place.chat);
            return Ok(());
        }

        db.visit(&at, &event)?;
        let mut said = self.hear(db, &event, at)?;
        info!("{platform}: received from {} in {}: {}", said.sender.id, said.at.place, text::preview(&said.text, 60));
        if let Some(unreadable) = event.unreadable {
            self.excuse(db, &mut said, unreadable)?;
        }
        let takes_bang = self.link.adapter.capabilities().bang_commands;
        if let Some(invocation) = Invocation::parse(&said.text, takes_bang).filter(|_| !said.is_bot) {
            let answer = commands::run(self, db, &said, role, &invocation)?;
            return answer.map_or(Ok(()), |answer| notify(db, &said, answer));
        }
        if let Some(thread) = manners.new_thread(&event) {
            said.at.place.thread = Some(thread);
            db.visit(&said.at, &event)?;
        }
        if said.text.is_empty() && event.unreadable.is_none() && is_explicit {
            said.text = "(They called you, and said nothing more.)".into();
        }
        if said.text.is_empty() { Ok(()) } else { self.enqueue(db, said, role, Work::Message) }
    }

    pub(super) fn enqueue(&self, db: &Db, said: Said, role: Role, work: fn(Said) -> Work) -> Result<()> {
        let lane = self.link.manners.session_key(&said, role);
        if db.lane_length(&lane)? < MAX_WAITING {
            return db.enqueue(&lane, &work(said));
        }
        warn!("{}: refused a message in {}, where {MAX_WAITING} are waiting", self.link.platform, said.at.place);
        let slash = self.gateway.slash(self.link.platform);
        notify(db, &said, notice!(said.language, "queue-full", limit = MAX_WAITING, slash = slash))
    }

    /// A stranger who `meant_us` gets a line in the log that says how to let them in.
    fn role(&self, db: &Db, sender: &Sender, meant_us: bool) -> Result<Option<Role>> {
        let person = self.person(sender);
        let role = self.gateway.access.role(db, &person, &sender.aliases)?;
        if role.is_none() && meant_us && self.link.manners.is_refusal_news(&sender.id) {
            let config = &self.gateway.config;
            warn!(
                "{}: refused {}, who is not on the allowlist. To let them in, put this line in {} and restart: {}",
                person.platform,
                text::preview(sender.name.as_deref().unwrap_or(sender.id.as_str()), 60),
                config.home.dotenv().display(),
                access::line_to_admit(&person, &config.vars),
            );
        }
        Ok(role)
    }

    /// Learns what the event tells of its sender, and gives the message as it is stored.
    fn hear(&self, db: &Db, event: &Event, at: Location) -> Result<Said> {
        let sender = self.person(&event.sender);
        let known = db.profile(&sender)?;
        let mut profile = known.clone();
        profile.name = event.sender.name.clone().or(profile.name);
        profile.language = Language::of(&event.text).or(profile.language);
        profile.aliases.extend(event.sender.aliases.iter().filter(|id| !known.aliases.contains(id)).cloned());
        if profile != known {
            db.save_profile(&sender, &profile)?;
        }
        Ok(Said {
            sender,
            name: profile.name,
            is_bot: event.sender.is_bot,
            at,
            chat_kind: event.chat_kind,
            message: (event.gesture == Gesture::Message).then(|| event.id.clone()),
            text: secrets::redact(event.text.trim()).into_owned(),
            language: self.gateway.language(profile.language),
        })
    }

    /// Tells whoever needs to know that a part of the message could not be read.
    fn excuse(&self, db: &Db, said: &mut Said, unreadable: Unreadable) -> Result<()> {
        match unreadable {
            Unreadable::Attachment if said.text.is_empty() => {
                notify(db, said, notice!(said.language, "unreadable-attachment"))
            }
            Unreadable::Attachment => {
                said.text += "\n(A picture or file came with this, which you cannot see.)";
                Ok(())
            }
            Unreadable::Encrypted => {
                let chat = &said.at.place.chat;
                Inbox::warn(self, &format!("a message in {chat} could not be decrypted"));
                if db.is_first_time(self.link.platform, &format!("cannot-decrypt {chat}"))? {
                    notify(db, said, notice!(said.language, "unreadable-encrypted"))?;
                }
                Ok(())
            }
        }
    }

    fn person(&self, sender: &Sender) -> Person {
        Person { platform: self.link.platform.into(), id: sender.id.clone() }
    }
}

/// Answers with a notice of ours. A bot gets none, lest it answer back, and a flood of messages earns no flood of them.
pub fn notify(db: &Db, said: &Said, text: String) -> Result<()> {
    if said.is_bot || db.letters_waiting_for(&said.at)? >= MAX_WAITING {
        debug!("{}: withheld a notice: {}", said.at, text::preview(&text, 60));
        return Ok(());
    }
    db.post(Letter::answering(said, text)).map(drop)
}
