//! The mails of the tests' people, as the provider has stored them.

use base64::prelude::*;
use hermes_test_world::service::{IncomingMessage, Media};

pub const BOT: &str = "bot@bot.test";
pub(crate) const AUTHSERV_ID: &str = "mx.bot.test";
pub(crate) const PEOPLES_DOMAIN: &str = "@people.test";
/// A test's message that is in no thread replies to this mail, which the bot wrote outside of one.
const PUSH: &str = "hermes-0123456789ab@bot.test";

pub fn address_of(user: &str) -> String {
    format!("{user}{PEOPLES_DOMAIN}")
}

/// A mail whose sender is proven. `rest` is further headers, an empty line and the body, with `\n` for line ends.
pub fn mail_from(user: &str, rest: &str) -> String {
    let (address, date) = (address_of(user), jiff::Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S +0000"));
    let mail = format!(
        "Return-Path: <{address}>\nAuthentication-Results: {AUTHSERV_ID};\n  dkim=pass header.i={PEOPLES_DOMAIN};\n  \
         dmarc=pass (p=NONE) header.from=people.test\nFrom: {user} <{address}>\nTo: {BOT}\nDate: {date}\n{rest}"
    );
    mail.replace('\n', "\r\n")
}

pub(crate) fn mail_of(incoming: &IncomingMessage) -> String {
    let IncomingMessage { number, user, text, .. } = incoming;
    let (subject, parent) = match &incoming.thread {
        Some(thread) => (thread.as_str(), address_of(thread)),
        None => ("Hermes", PUSH.into()),
    };
    let quoted = incoming.quotes.as_ref().map_or(String::new(), |quoted| {
        format!("\n\nOn 3 May 2027, {} wrote:\n> {}", quoted.user, quoted.text.replace('\n', "\n> "))
    });
    let mut content = part("text/plain; charset=utf-8", format!("{text}{quoted}").as_bytes());
    if let Some(file) = &incoming.file {
        let media_type = match file.kind {
            Media::Picture => "image/png",
            Media::Voice => "audio/ogg",
            Media::File => "application/octet-stream",
        };
        let file =
            part(&format!("{media_type}; name=\"=?utf-8?B?{}?=\"", BASE64_STANDARD.encode(&file.name)), &file.bytes);
        content = format!("Content-Type: multipart/mixed; boundary=b\n\n--b\n{content}\n--b\n{file}\n--b--\n");
    }
    let ids = format!("Message-ID: <msg{number}{PEOPLES_DOMAIN}>\nIn-Reply-To: <{parent}>\nReferences: <{parent}>");
    mail_from(user, &format!("{ids}\nSubject: Re: {subject}\n{content}"))
}

fn part(content_type: &str, bytes: &[u8]) -> String {
    let lines: Vec<_> = bytes.chunks(57).map(|line| BASE64_STANDARD.encode(line)).collect();
    format!("Content-Type: {content_type}\nContent-Transfer-Encoding: base64\n\n{}\n", lines.join("\n"))
}
