//! The SDK's messages as the adapter's.

use hermes_adapter::{Media, Unreadable};
use whatsapp_rust::{
    Jid,
    proto_helpers::MessageExt,
    types::events::InboundMessage,
    waproto::whatsapp::{self as wa, message::protocol_message::Type},
};

use super::files;
use crate::{
    client::{Body, Content, Message},
    ids::Id,
};

pub(super) fn id_of(jid: &Jid) -> Option<Id> {
    Id::parse(&jid.to_string())
}

pub(super) fn read(inbound: &InboundMessage) -> Option<Message> {
    let (info, source) = (&inbound.info, &inbound.info.source);
    Some(Message {
        id: info.id.to_string(),
        chat: id_of(&source.chat)?,
        sender: id_of(&source.sender)?,
        sender_alt: source.sender_alt.as_ref().and_then(id_of),
        name: Some(info.push_name.to_string()).filter(|name| !name.is_empty()),
        is_from_me: source.is_from_me,
        sent_at: info.timestamp.into(),
        body: body(inbound.message.get_base_message())?,
    })
}

fn body(message: &wa::Message) -> Option<Body> {
    if let Some(reaction) = message.reaction_message.as_option() {
        let target = reaction.key.as_option()?.id.clone()?;
        return Some(Body::Reaction { target, emoji: reaction.text.clone().unwrap_or_default() });
    }
    let Some(protocol) = message.protocol_message.as_option() else { return with_context(message).map(Body::New) };
    let target = protocol.key.as_option()?.id.clone()?;
    match protocol.r#type? {
        Type::Revoke => Some(Body::Delete { target }),
        Type::MessageEdit => Some(Body::Edit { target, content: with_context(protocol.edited_message.as_option()?)? }),
        _ => None,
    }
}

fn with_context(message: &wa::Message) -> Option<Content> {
    let (mut content, context) = content(message)?;
    if let Some(context) = context {
        let author = context.participant.as_deref().and_then(Id::parse);
        let quoted = context.quoted_message.as_option().and_then(self::content);
        content.quoted = quoted.map(|(quoted, _)| (author, Box::new(quoted)));
        content.mentions = context.mentioned_jid.iter().filter_map(|jid| Id::parse(jid)).collect();
        content.is_forwarded = context.is_forwarded == Some(true);
    }
    Some(content)
}

/// Gives `None` for what no person wrote, such as the exchange of a group's keys.
fn content(message: &wa::Message) -> Option<(Content, Option<&wa::ContextInfo>)> {
    let message = message.get_base_message();
    let words = |text: &str| Content { text: text.to_owned(), ..Content::default() };
    let file = |attachment: Option<_>| Content {
        unreadable: attachment.is_none().then_some(Unreadable::Attachment),
        attachment,
        ..words(message.get_caption().unwrap_or_default())
    };
    let (content, context) = if let Some(text) = message.text_content() {
        return Some((
            words(text),
            message.extended_text_message.as_option().and_then(|it| it.context_info.as_option()),
        ));
    } else if let Some(image) = message.image_message.as_option() {
        (file(files::attachment(image, Media::Picture, None)), &image.context_info)
    } else if let Some(sticker) = message.sticker_message.as_option() {
        (file(files::attachment(sticker, Media::Picture, None)), &sticker.context_info)
    } else if let Some(video) = message.video_message.as_option().or(message.ptv_message.as_option()) {
        (file(files::attachment(video, Media::File, Some("video.mp4".into()))), &video.context_info)
    } else if let Some(document) = message.document_message.as_option() {
        (file(files::attachment(document, Media::File, document.file_name.clone())), &document.context_info)
    } else if let Some(audio) = message.audio_message.as_option() {
        (file(files::attachment(audio, Media::Voice, None)), &audio.context_info)
    } else if let Some(place) = message.location_message.as_option() {
        let (latitude, longitude) = (place.degrees_latitude?, place.degrees_longitude?);
        let details: String = [&place.name, &place.address].into_iter().flatten().map(|it| format!("\n{it}")).collect();
        (words(&format!("[Location: {latitude}, {longitude}]{details}")), &place.context_info)
    } else if let Some(contact) = message.contact_message.as_option() {
        (words(contact.vcard.as_deref()?), &contact.context_info)
    } else {
        let unreadable = Some(Unreadable::Unsupported(unsupported_kind(message)?.into()));
        return Some((Content { unreadable, ..Content::default() }, None));
    };
    Some((content, context.as_option()))
}

fn unsupported_kind(message: &wa::Message) -> Option<&'static str> {
    let kinds = [
        ("poll", message.poll_creation_message.is_set() || message.poll_creation_message_v3.is_set()),
        ("contacts", message.contacts_array_message.is_set()),
        ("live location", message.live_location_message.is_set()),
        ("event", message.event_message.is_set()),
    ];
    kinds.into_iter().find_map(|(kind, is_it)| is_it.then_some(kind))
}
