//! Fetches the files of people's messages, and uploads the bot's.

use anyhow::{Context, Result};
use hermes_adapter::{Attachment, Media, MessageId, TooLarge, Upload, net};
use reqwest::{
    Method,
    multipart::{Form, Part},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    api::{Api, Data},
    error::ApiError,
};

pub(crate) const MAX_FILE: usize = 30_000_000;
const MAX_PICTURE: usize = 10_000_000;

/// Feishu serves a file only together with the id of its message.
pub(crate) fn attachment(message: &MessageId, kind: Media, key: &str, name: Option<String>) -> Attachment {
    Attachment { kind, name, size: None, source: format!("{message}/{key}") }
}

pub(crate) async fn download(api: &Api, attachment: &Attachment, limit: usize) -> Result<Vec<u8>> {
    let (message, key) = attachment.source.split_once('/').context("it is not a file on Feishu")?;
    let query = [("type", if attachment.kind == Media::Picture { "image" } else { "file" })];
    let request = || api.request(Method::GET, "im/v1/messages/{}/resources/{}", &[message, key]).query(&query);
    match api.fetch(|| request().timeout(net::TRANSFER_TIMEOUT)).await {
        Ok(response) => net::file(response, limit).await,
        Err(ApiError::Refused(error)) if error.is_too_large() => Err(TooLarge.into()),
        Err(failure) => Err(failure.into()),
    }
}

/// Uploads a file, and returns the type and the content of a message that shows it.
pub(crate) async fn upload(api: &Api, file: &Upload) -> Result<(&'static str, Value), ApiError> {
    if file.kind == Media::Picture && file.bytes.len() <= MAX_PICTURE {
        match upload_bytes(api, "image", &[("image_type", "message")], file).await {
            Err(ApiError::Refused(error)) if error.is_invalid_picture() => {}
            outcome => return Ok(("image", json!({ "image_key": outcome? }))),
        }
    }
    let name = ("file_name", file.name.as_str());
    if file.kind == Media::Voice
        && let Some(duration) = opus_milliseconds(&file.bytes)
    {
        let key = upload_bytes(api, "file", &[("file_type", "opus"), name, ("duration", &duration.to_string())], file)
            .await?;
        return Ok(("audio", json!({ "file_key": key })));
    }
    let key = upload_bytes(api, "file", &[("file_type", "stream"), name], file).await?;
    Ok(("file", json!({ "file_key": key })))
}

/// Uploads the bytes as the `kind` `image` or `file`, and returns Feishu's key for them.
async fn upload_bytes(
    api: &Api,
    kind: &'static str,
    fields: &[(&'static str, &str)],
    file: &Upload,
) -> Result<String, ApiError> {
    #[derive(Deserialize)]
    struct Stored {
        #[serde(alias = "image_key")]
        file_key: String,
    }
    let request = || {
        let form = fields.iter().fold(Form::new(), |form, &(name, value)| form.text(name, value.to_owned()));
        let form = form.part(kind, Part::bytes(file.bytes.clone()).file_name(file.name.clone()));
        api.request(Method::POST, &format!("im/v1/{kind}s"), &[]).multipart(form).timeout(net::TRANSFER_TIMEOUT)
    };
    Ok(api.call::<Data<Stored>>(request).await.map_err(ApiError::into_retryable)?.data.file_key)
}

/// The length of an Ogg Opus recording, the only kind that Feishu plays. Its last page counts samples at 48 kHz.
fn opus_milliseconds(bytes: &[u8]) -> Option<u64> {
    if !bytes.starts_with(b"OggS") || !bytes.get(28..)?.starts_with(b"OpusHead") {
        return None;
    }
    let last_page = bytes.windows(5).rposition(|window| window == b"OggS\0")?;
    Some(u64::from_le_bytes(*bytes.get(last_page + 6..)?.first_chunk()?) / 48)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_opus_is_a_voice_note() {
        let page =
            |samples: u64, body: &[u8]| [b"OggS\0\0".as_slice(), &samples.to_le_bytes(), &[0; 14], body].concat();
        assert_eq!(opus_milliseconds(&[page(0, b"OpusHead"), page(96_000, b"sound")].concat()), Some(2000));
        for other in [page(0, b"\x01vorbis"), b"OggS".to_vec(), b"ID3".to_vec()] {
            assert_eq!(opus_milliseconds(&other), None);
        }
    }
}
