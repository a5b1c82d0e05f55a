//! An [`Outgoing`] as a mail.
//!
//! Invariant: a mail goes to its chat's address alone, never to a `Reply-To` or a `Cc`, and says that a program wrote it.

use anyhow::{Context, Result};
use hermes_adapter::{Markdown, Outgoing, SendError, Upload, markdown::Html, net::Net, text};
use lettre::message::{
    Attachment, Body, Mailbox, Message, MessageBuilder, MultiPart, SinglePart,
    header::{ContentTransferEncoding, ContentType, HeaderName, HeaderValue},
};
use tokio::task::spawn_blocking;

use crate::{
    address::normal_address,
    settings::Settings,
    smtp,
    threads::{self, Parent},
};

/// Most providers take 25 MB, and base64 adds more than a third.
pub(crate) const MAX_UPLOAD: usize = 18_000_000;
const MAX_CHARS: usize = 50_000;
const MAX_SUBJECT_CHARS: usize = 70;

pub(crate) fn fits(body: &Markdown) -> bool {
    body.plain().chars().count() <= MAX_CHARS
}

pub(crate) async fn send(
    net: &Net,
    settings: &Settings,
    message: &Outgoing,
    file: Option<&Upload>,
) -> Result<(), SendError> {
    let chat = &message.to.place.chat;
    let recipient = normal_address(chat.as_str()).with_context(|| format!("`{chat}` is not an email address"));
    let recipient = recipient.map_err(SendError::Rejected)?;
    let plain = message.body.plain();
    let title = file.map_or_else(|| plain.lines().next().unwrap_or_default(), |file| &file.name);
    let header = header(settings, message, &recipient, title).map_err(SendError::Rejected)?;
    let (html, file) = (message.body.print(&Html::ForBrowser), file.cloned());
    let compose = move || -> Result<Vec<u8>> {
        let parts = match file {
            Some(file) => file_parts(file),
            None => MultiPart::alternative()
                .singlepart(text_part(&plain, ContentType::TEXT_PLAIN))
                .singlepart(text_part(&html, ContentType::TEXT_HTML)),
        };
        Ok(header.multipart(parts)?.formatted())
    };
    let mail = spawn_blocking(compose).await.map_err(SendError::retry)?.map_err(SendError::Rejected)?;
    smtp::send(net, settings, &recipient, &mail).await
}

/// `title` becomes the subject of a mail that replies to none.
fn header(settings: &Settings, message: &Outgoing, recipient: &str, title: &str) -> Result<MessageBuilder> {
    let field = |name, value: &str| HeaderValue::new(HeaderName::new_from_ascii_str(name), value.to_owned());
    let header = Message::builder()
        .from(Mailbox::new(None, settings.login.parse()?))
        .to(Mailbox::new(None, recipient.parse()?))
        .message_id(Some(threads::message_id(&message.to.place, &message.key, &settings.address)))
        .raw_header(field("X-Auto-Response-Suppress", "All"));
    let Some(parent) = Parent::at(&message.to) else {
        let subject = text::preview(title, MAX_SUBJECT_CHARS);
        return Ok(header.subject(subject).raw_header(field("Auto-Submitted", "auto-generated")));
    };
    let subject = format!("Re: {}", parent.subject);
    let header = header.subject(subject.trim_end()).raw_header(field("Auto-Submitted", "auto-replied"));
    let ids: Vec<_> = parent.references.iter().map(|id| format!("<{id}>")).collect();
    Ok(match ids.last() {
        Some(last) => header.in_reply_to(last.clone()).references(ids.join(" ")),
        None => header,
    })
}

/// A bare carriage return is dropped, as some servers take it for the end of a line.
fn text_part(text: &str, content_type: ContentType) -> SinglePart {
    SinglePart::builder().header(content_type).body(text.replace('\r', ""))
}

fn file_parts(file: Upload) -> MultiPart {
    let unknown = || ContentType::parse("application/octet-stream").unwrap_or(ContentType::TEXT_PLAIN);
    // A mail within a mail may not be in base64, so such a file goes as bare bytes.
    let content_type = ContentType::parse(&file.mime).ok().filter(|_| !file.mime.starts_with("message/"));
    let body = Body::new_with_encoding(file.bytes, ContentTransferEncoding::Base64).unwrap_or_else(Body::new);
    MultiPart::mixed()
        .singlepart(text_part(&file.name, ContentType::TEXT_PLAIN))
        .singlepart(Attachment::new(file.name).body(body, content_type.unwrap_or_else(unknown)))
}
