//! Files, which travel in base64 within calls. A path would be one on the daemon's machine, and is never sent.

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_adapter::{Attachment, ChatId, Media, SendError, TooLarge, Upload, net};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use url::form_urlencoded::byte_serialize;

use crate::{
    api::{self, Api},
    ids, m4a,
};

/// The daemon's JSON parser takes no string of more than 20 million characters.
pub(crate) const MAX_UPLOAD: usize = 14_000_000;
/// The room for the JSON around a file.
const ENVELOPE_BYTES: usize = 4096;

/// Gives the time by which Signal knows the message.
pub(crate) async fn upload(api: &Api, chat: &ChatId, file: &Upload) -> Result<Option<u64>, SendError> {
    let mime = file.mime.split(';').next().unwrap_or_default();
    let name: String = byte_serialize(file.name.as_bytes()).collect();
    let mut uri = format!("data:{mime};filename={name};base64,");
    BASE64_STANDARD.encode_string(&file.bytes, &mut uri);
    let mut params = ids::recipient(chat);
    params["attachment"] = Value::Array(vec![uri.into()]);
    // Not every client plays other formats.
    params["voiceNote"] =
        (file.kind == Media::Voice && ["audio/aac", "audio/mp4", "audio/mpeg"].contains(&mime)).into();
    Ok(api.call_within(net::TRANSFER_TIMEOUT, "send", params).await?["timestamp"].as_u64())
}

pub(crate) async fn download(api: &Api, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
    // The daemon reads the whole file into memory before it answers.
    ensure!(attachment.size.is_none_or(|size| size <= limit as u64), TooLarge);
    let response = api.begin_transfer("getAttachment", json!({"id": attachment.source})).await?;
    let body = net::file(response, limit.div_ceil(3).saturating_mul(4).saturating_add(ENVELOPE_BYTES)).await?;
    let is_voice = attachment.kind == Media::Voice;
    let decode = move || {
        let result = api::result(&body)?;
        drop(body);
        let bytes = BASE64_STANDARD.decode(result["data"].as_str().context("signal-cli gave no file")?)?;
        ensure!(bytes.len() <= limit, TooLarge);
        Ok(if is_voice { m4a::from_adts(&bytes).unwrap_or(bytes) } else { bytes })
    };
    spawn_blocking(decode).await?
}
