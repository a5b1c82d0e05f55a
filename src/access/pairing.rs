//! Requests to be let in. A stranger who addresses the bot makes one, and an owner allows or refuses it.
//!
//! Invariant: a request holds who asked and where, and none of their words.

use anyhow::Result;
use hermes_base::{Language, clock};
use hermes_store::{Applicant, Db};
use hermes_types::{ChatRef, Person};
use jiff::{SignedDuration, Timestamp};

/// The characters of a code. Letters and digits that look alike are left out.
const ALPHABET: &[u8; 32] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";
const REQUEST_LIFETIME: SignedDuration = SignedDuration::from_hours(7 * 24);
/// For this long, somebody who was refused cannot ask again.
const REFUSAL_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
/// The limit holds for each bot.
const MAX_PENDING: usize = 100;

/// Makes a code of eight characters from the system's random source.
pub(crate) fn new_code() -> String {
    // The lower five bits of a UUID's last eight bytes are all random.
    let uuid = uuid::Uuid::new_v4();
    uuid.as_bytes()[8..].iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
}

/// The requests that wait and those that were refused, oldest first.
pub fn all(db: &Db) -> Result<Vec<Applicant>> {
    let mut applicants = db.applicants(clock::now().checked_sub(REFUSAL_LIFETIME)?)?;
    applicants.retain(|applicant| applicant.is_refused || clock::is_within(REQUEST_LIFETIME, applicant.asked_at));
    Ok(applicants)
}

pub fn pending(db: &Db) -> Result<Vec<Applicant>> {
    Ok(all(db)?.into_iter().filter(|applicant| !applicant.is_refused).collect())
}

pub fn find(db: &Db, person: &Person) -> Result<Option<Applicant>> {
    Ok(all(db)?.into_iter().find(|applicant| applicant.person == *person))
}

/// What became of a stranger's attempt to ask.
pub enum Request {
    New(Applicant),
    Repeated(Applicant),
    /// They were refused, or too many others wait.
    Dropped,
}

pub fn request(
    db: &Db,
    person: Person,
    name: Option<String>,
    chat: Option<ChatRef>,
    language: Language,
) -> Result<Request> {
    let applicants = all(db)?;
    if let Some(earlier) = applicants.iter().find(|earlier| earlier.person == person) {
        return Ok(if earlier.is_refused { Request::Dropped } else { Request::Repeated(earlier.clone()) });
    }
    if applicants.iter().filter(|other| !other.is_refused && other.person.bot == person.bot).count() >= MAX_PENDING {
        return Ok(Request::Dropped);
    }
    let asked_at = clock::now();
    db.expire_applicants(asked_at.checked_sub(REFUSAL_LIFETIME)?)?;
    let applicant = Applicant {
        person,
        name,
        chat,
        language,
        code: new_code(),
        asked_at,
        answered_at: None,
        announced_at: None,
        is_refused: false,
    };
    db.save_applicant(&applicant)?;
    Ok(Request::New(applicant))
}

/// The applicant is not told.
pub(crate) fn refuse(db: &Db, applicant: Applicant) -> Result<()> {
    db.save_applicant(&Applicant { is_refused: true, asked_at: clock::now(), ..applicant })
}

/// Deletes every request, and with it every refusal. Returns the number of requests that were pending.
pub fn clear(db: &Db) -> Result<usize> {
    let count = pending(db)?.len();
    db.expire_applicants(Timestamp::MAX)?;
    Ok(count)
}
