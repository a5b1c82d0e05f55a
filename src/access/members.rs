//! Lets people in and shuts them out, and finds the person whom an owner names.

use std::collections::HashMap;

use anyhow::Result;
use hermes_adapter::{ChatKind, UserId, text};
use hermes_base::notice;
use hermes_store::{Db, Profile};
use hermes_types::{OutgoingMessage, Person, Role};

use crate::{pairing, roles::Access};

/// Strangers who addressed the bot are known by their traces, as far back as this.
const STRANGERS_DAYS: i64 = 30;
const MAX_STRANGERS: usize = 500;

/// Somebody whom the bot knows of.
#[derive(Clone)]
pub struct KnownPerson {
    pub person: Person,
    /// A display name, which they can choose freely.
    pub name: Option<String>,
    /// Their request's code, if they have asked to be let in.
    pub code: Option<String>,
    pub standing: Standing,
    aliases: Vec<UserId>,
}

/// Of two standings, the later one here holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// No list or pairing names them. An open group, or a platform that is open to all, may let them in.
    Unlisted,
    Waiting,
    Refused,
    Member,
    Removed,
    Owner,
}

impl KnownPerson {
    pub fn unknown(person: Person, name: Option<String>) -> Self {
        Self { person, name, code: None, standing: Standing::Unlisted, aliases: Vec::new() }
    }

    pub fn with_name_if_none(self, name: Option<String>) -> Self {
        Self { name: self.name.or(name), ..self }
    }

    /// The name with the id, which is all that they cannot choose.
    pub fn label(&self) -> String {
        match &self.name {
            Some(name) => format!("{} ({})", text::preview(name, 40), self.person),
            None => self.person.to_string(),
        }
    }

    /// Whether `written` is their code, or one of their ids with or without its platform.
    pub fn has_id(&self, written: &str) -> bool {
        let id = written.strip_prefix(&format!("{}:", self.person.bot)).unwrap_or(written);
        self.code.as_ref().is_some_and(|code| code.eq_ignore_ascii_case(written))
            || self.aliases.iter().chain([&self.person.id]).any(|own| own.as_str() == id)
    }
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unlisted => "unlisted",
            Self::Waiting => "waiting",
            Self::Refused => "refused",
            Self::Member => "member",
            Self::Removed => "removed",
            Self::Owner => "owner",
        }
    }
}

impl Access {
    /// Everybody who is listed or paired, or has addressed the bot. Each is there once, whichever ids they have.
    pub fn known_people(&self, db: &Db) -> Result<Vec<KnownPerson>> {
        let mut people = People::default();
        for (person, Profile { name, aliases, .. }) in db.profiles()? {
            people.add_profile(KnownPerson { aliases, ..KnownPerson::unknown(person, name) });
        }
        for trace in db.latest_rejections(STRANGERS_DAYS, MAX_STRANGERS)? {
            if let Some(person) = Person::from_stored(&trace.sender) {
                people.add(person, trace.name, Standing::Unlisted);
            }
        }
        for applicant in pairing::all(db)? {
            let standing = if applicant.is_refused { Standing::Refused } else { Standing::Waiting };
            people.add(applicant.person, applicant.name, standing).code = Some(applicant.code);
        }
        for paired in db.paired()? {
            people.add(paired.person, paired.name, Standing::Member);
        }
        for (persons, standing) in [
            (self.listed().collect(), Standing::Member),
            (db.removed_people()?, Standing::Removed),
            (self.owners(db)?, Standing::Owner),
        ] {
            for person in persons {
                people.add(person, None, standing);
            }
        }
        people.all.retain(|known| !known.person.bot.is_front_end());
        Ok(people.all)
    }

    /// Gives a person at least `role`, and tells them if they had asked. Returns the role that they have then.
    pub fn let_in(&self, db: &Db, known: &KnownPerson, role: Role) -> Result<Role> {
        let person = &known.person;
        if let Some(applicant) = pairing::find(db, person)?
            && let Some(chat) = applicant.chat
        {
            let text = notice!(applicant.language, "pairing-approved");
            let is_group = db.address(&chat)?.kind == Some(ChatKind::Group);
            let mention = is_group.then(|| (person.id.clone(), known.name.clone().unwrap_or_default()));
            db.enqueue_outgoing(OutgoingMessage { mention, ..OutgoingMessage::new(chat, text, applicant.language) })?;
        }
        db.delete_applicant(person)?;
        self.undo_removal(db, person)?;
        match self.role(db, person, &[])? {
            Some(present) if present >= role || self.is_machine(person.bot.platform()) => Ok(present),
            _ => db.pair(person, known.name.as_deref(), role).map(|()| role),
        }
    }

    /// Refuses the person's request. Returns false if they have none, or are let in already.
    pub fn refuse(&self, db: &Db, known: &KnownPerson) -> Result<bool> {
        let applicant = pairing::find(db, &known.person)?.filter(|_| known.standing < Standing::Member);
        applicant.map_or(Ok(false), |applicant| pairing::refuse(db, applicant).map(|()| true))
    }

    /// Shuts a person out everywhere until they are let in again. It fails for one whom the settings name as an owner.
    pub fn remove(&self, db: &Db, known: &KnownPerson) -> Result<()> {
        let person = &known.person;
        if self.role(db, person, &[])? == Some(Role::Owner) {
            self.demote(db, person)?;
        }
        for id in known.aliases.iter().chain([&person.id]) {
            db.unpair(&Person { bot: person.bot.clone(), id: id.clone() })?;
        }
        db.delete_applicant(person)?;
        db.set_removed(person, true)
    }
}

/// The known people while they are gathered.
#[derive(Default)]
struct People {
    all: Vec<KnownPerson>,
    /// The place in `all` for each id and alias.
    places: HashMap<Person, usize>,
}

impl People {
    fn add_profile(&mut self, known: KnownPerson) {
        for id in known.aliases.iter().chain([&known.person.id]) {
            self.places.insert(Person { bot: known.person.bot.clone(), id: id.clone() }, self.all.len());
        }
        self.all.push(known);
    }

    fn add(&mut self, person: Person, name: Option<String>, standing: Standing) -> &mut KnownPerson {
        if !self.places.contains_key(&person) {
            self.add_profile(KnownPerson::unknown(person.clone(), None));
        }
        let known = &mut self.all[self.places[&person]];
        known.name = known.name.take().or(name);
        known.standing = known.standing.max(standing);
        known
    }
}
