//! Finds the file in a message, fetches it, and sends files.

use anyhow::Context;
use hermes_adapter::{Attachment, Media, Outgoing, SendError, TooLarge, Upload};
use reqwest::multipart::{Form, Part};
use serde::Deserialize;
use serde_json::json;
use teloxide::{
    payloads::GetFile,
    types::{FileId, FileMeta, Message},
};

use crate::{
    outbound::{self, Route},
    wire::{Api, Failure},
};

pub const MAX_UPLOAD: usize = 50_000_000;
const MAX_PHOTO: usize = 10_000_000;

/// A method, and the field in which it takes the file.
type Method = (&'static str, &'static str);
const PHOTO: Method = ("sendPhoto", "photo");
const VOICE: Method = ("sendVoice", "voice");
const DOCUMENT: Method = ("sendDocument", "document");

pub fn attachment(message: &Message) -> Option<Attachment> {
    let of = |kind, file: &FileMeta, name: Option<&str>| Attachment {
        kind,
        name: name.map(str::to_owned),
        // This is how teloxide reads a size that is missing.
        size: (file.size != u32::MAX).then_some(file.size.into()),
        source: file.id.0.clone(),
    };
    let named = |file, name: &Option<String>, otherwise| of(Media::File, file, name.as_deref().or(otherwise));
    let sizes = message.photo().unwrap_or_default().iter();
    let largest = sizes.max_by_key(|size| u64::from(size.width) * u64::from(size.height));
    (largest.map(|photo| of(Media::Picture, &photo.file, None)))
        .or_else(|| message.voice().map(|voice| of(Media::Voice, &voice.file, Some("voice.ogg"))))
        .or_else(|| message.document().map(|document| named(&document.file, &document.file_name, None)))
        .or_else(|| message.audio().map(|audio| named(&audio.file, &audio.file_name, None)))
        .or_else(|| message.video().map(|video| named(&video.file, &video.file_name, Some("video.mp4"))))
        .or_else(|| message.animation().map(|clip| named(&clip.file, &clip.file_name, Some("video.mp4"))))
        .or_else(|| message.video_note().map(|note| of(Media::File, &note.file, Some("video.mp4"))))
}

pub async fn download(api: &Api, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
    #[derive(Deserialize)]
    struct File {
        file_path: Option<String>,
    }

    let file: File = match api.fetch(&GetFile::new(FileId(attachment.source.clone()))).await {
        Err(Failure::Refused(refusal)) if refusal.description.contains("file is too big") => Err(TooLarge)?,
        outcome => outcome.map_err(SendError::from)?,
    };
    api.download(&file.file_path.context("Telegram no longer has the file")?, limit).await
}

pub async fn upload(api: &Api, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
    let method = match (file.kind, file.mime.as_str()) {
        (Media::Picture, "image/jpeg" | "image/png" | "image/webp") if file.bytes.len() <= MAX_PHOTO => PHOTO,
        (Media::Voice, "audio/ogg" | "audio/opus" | "audio/mpeg" | "audio/mp4") => VOICE,
        _ => DOCUMENT,
    };
    outbound::deliver(message, |route| async move {
        match post(api, method, &route, file).await {
            // A picture can be too long for its width, and a person can have voice notes switched off.
            Err(Failure::Refused(refusal)) if refusal.error_code == 400 && method != DOCUMENT => {
                post(api, DOCUMENT, &route, file).await
            }
            outcome => outcome,
        }
    })
    .await
}

async fn post(api: &Api, (method, field): Method, route: &Route, file: &Upload) -> Result<(), Failure> {
    let mut form = Form::new().text("chat_id", route.chat.to_string());
    if let Some(topic) = route.topic {
        form = form.text("message_thread_id", topic.0.0.to_string());
    }
    if let Some(reply) = &route.reply {
        form = form.text("reply_parameters", json!(reply).to_string());
    }
    api.submit(method, form.part(field, Part::bytes(file.bytes.clone()).file_name(file.name.clone()))).await
}
