//! The words and the file of each type of message.

use hermes_adapter::{
    Attachment, Media, Unreadable,
    json::{items, non_empty, str_or_empty},
    text,
};
use serde_json::Value;

#[derive(Default)]
pub(crate) struct Content {
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub unreadable: Option<Unreadable>,
}

pub(crate) fn read(message: &Value) -> Content {
    let kind = str_or_empty(&message["type"]);
    let body = &message[kind];
    let words = |text: &str| Content { text: text.to_owned(), ..Content::default() };
    match kind {
        "text" => words(str_or_empty(&body["body"])),
        // A template's quick reply.
        "button" => words(str_or_empty(&body["text"])),
        "image" | "sticker" => file(body, Media::Picture),
        "audio" if body["voice"] == true => file(body, Media::Voice),
        "audio" | "video" | "document" => file(body, Media::File),
        "location" => {
            let details = ["name", "address", "url"].into_iter().filter_map(|field| non_empty(&body[field]));
            let place: String = details.map(|detail| format!("\n{detail}")).collect();
            words(&format!("[Location: {}, {}]{place}", body["latitude"], body["longitude"]))
        }
        "contacts" => words(&items(body).map(contact).collect::<Vec<_>>().join("\n")),
        _ => Content { unreadable: Some(Unreadable::Unsupported(text::preview(kind, 30))), ..Content::default() },
    }
}

fn file(body: &Value, kind: Media) -> Content {
    let subtype = str_or_empty(&body["mime_type"]).split(['/', ';']).nth(1);
    let by_type = subtype.filter(|_| kind == Media::File).map(|subtype| format!("file.{subtype}"));
    let name = non_empty(&body["filename"]).map(String::from).or(by_type);
    let attachment = non_empty(&body["id"]).map(|id| Attachment { kind, name, size: None, source: id.to_owned() });
    Content {
        text: str_or_empty(&body["caption"]).to_owned(),
        unreadable: attachment.is_none().then_some(Unreadable::Attachment),
        attachments: Vec::from_iter(attachment),
    }
}

fn contact(card: &Value) -> String {
    let phones = items(&card["phones"]).map(|phone| &phone["phone"]);
    let emails = items(&card["emails"]).map(|email| &email["email"]);
    let details = [&card["name"]["formatted_name"]].into_iter().chain(phones).chain(emails).filter_map(non_empty);
    format!("[Contact: {}]", details.collect::<Vec<_>>().join(", "))
}
