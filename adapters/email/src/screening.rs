//! Decides from a mail's header whether a person has provably written it to the bot.
//!
//! Anybody can put any address into `From`. A mail that is ignored here never becomes an event, so it can neither pass
//! for an owner's nor be answered in a loop.

use hermes_adapter::{Sender, text};
use mail_parser::{Addr, Message, MimeHeaders};

use crate::{
    address::{domain_of, normal_address},
    auth_results::Unproven,
    cursor::MAX_AGE_SECONDS,
    mime::{self, raw_values},
    settings::{ALIASES, Settings, Trust},
};

/// Only a program writes these.
const AUTOMATIC_HEADERS: [&str; 6] =
    ["List-Id", "List-Unsubscribe", "List-Post", "X-Autoreply", "X-Autorespond", "X-Failed-Recipients"];
/// What stands before the `@` of a program, without its punctuation.
const AUTOMATIC_NAMES: [&str; 6] = ["mailerdaemon", "postmaster", "noreply", "donotreply", "bounce", "bounces"];

#[derive(Debug, thiserror::Error)]
pub(crate) enum Ignored {
    #[error("a mail whose header is malformed")]
    Malformed,
    #[error("a mail that does not have exactly one plain address in its From")]
    NoSender,
    #[error("a mail from the bot's own address")]
    Own,
    #[error("a mail from {0}: a program or a list sent it ({1})")]
    Automatic(String, &'static str),
    #[error("a mail that claims to be from {0}: {1}")]
    Unproven(String, Unproven),
    #[error("a mail from {0}: the bot is in neither To nor Cc; if it has another address, put that into {ALIASES}")]
    NotAddressed(String),
    #[error("a mail from {0}: its Date is missing, or more than five days from its arrival")]
    Stale(String),
}

pub(crate) fn sender(raw: &[u8], arrived_at: i64, settings: &Settings) -> Result<Sender, Ignored> {
    let header = mime::header_of(raw).ok_or(Ignored::Malformed)?;
    if mime::has_broken_name(&header) {
        return Err(Ignored::Malformed);
    }
    let from = only_author(&header).ok_or(Ignored::NoSender)?;
    let address = from.address().and_then(normal_address).ok_or(Ignored::NoSender)?;
    if settings.is_own(&address) {
        return Err(Ignored::Own);
    }
    if let Some(sign) = sign_of_program(&header, &address) {
        return Err(Ignored::Automatic(address, sign));
    }
    let proof = match &settings.trust {
        Trust::Verifier(verifier) => verifier.check(raw_values(&header, "Authentication-Results"), domain_of(&address)),
        Trust::FromHeader => Ok(()),
        Trust::Unset => Err(Unproven::NoResults),
    };
    if let Err(unproven) = proof {
        return Err(Ignored::Unproven(address, unproven));
    }
    // A signature stays valid, so whoever has a mail of the sender's can send it here again. Of two headers with one
    // name, the parser gives the last, which is the one that a signature covers.
    let mut recipients = [header.to(), header.cc()].into_iter().flatten().flat_map(|list| list.iter());
    if !recipients.any(|recipient| recipient.address().is_some_and(|it| settings.is_own(it))) {
        return Err(Ignored::NotAddressed(address));
    }
    if header.date().is_none_or(|date| (arrived_at - date.to_timestamp()).abs() > MAX_AGE_SECONDS) {
        return Err(Ignored::Stale(address));
    }
    Ok(Sender {
        name: from.name().map(|name| text::preview(name, 100)).filter(|name| !name.is_empty()),
        ..Sender::person(&address)
    })
}

fn only_author<'a>(header: &'a Message<'a>) -> Option<&'a Addr<'a>> {
    let count = raw_values(header, "From").count();
    match header.from()?.as_list()? {
        [author] if count == 1 => Some(author),
        _ => None,
    }
}

/// What shows that no person wrote the mail (RFC 3834).
fn sign_of_program(header: &Message<'_>, address: &str) -> Option<&'static str> {
    let has = |name, is_sign: fn(&str) -> bool| raw_values(header, name).any(|it| is_sign(&it.trim().to_lowercase()));
    let name = address.split(['@', '+']).next().unwrap_or_default().replace(['-', '_', '.'], "");
    let signs = [
        ("Auto-Submitted", has("Auto-Submitted", |value| !text::starts_with_word(value, "no"))),
        ("Precedence", has("Precedence", |value| ["bulk", "list", "junk", "auto_reply"].contains(&value))),
        // Exchange puts `DR, RN` and the like on people's mail, and `All` on its own.
        ("X-Auto-Response-Suppress", has("X-Auto-Response-Suppress", |value| value == "all")),
        ("an empty Return-Path", has("Return-Path", |value| value == "<>")),
        ("a delivery report", header.is_content_type("multipart", "report")),
        ("its address", AUTOMATIC_NAMES.contains(&name.as_str()) || name.ends_with("noreply")),
    ];
    let headers = AUTOMATIC_HEADERS.map(|name| (name, has(name, |_| true)));
    signs.into_iter().chain(headers).find(|(_, is_there)| *is_there).map(|(sign, _)| sign)
}
