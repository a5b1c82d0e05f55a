//! Downloads and uploads. WhatsApp's servers hold each file encrypted, and its key travels in the message.

use anyhow::{Result, ensure};
use hermes_adapter::{Attachment, Media, TooLarge, Upload};
use serde::{Deserialize, Serialize};
use whatsapp_rust::{
    Client, UploadOptions,
    download::{DownloadParams, Downloadable, MediaType},
    media::{self, AudioOptions, DocumentOptions, ImageOptions},
    waproto::whatsapp as wa,
};

use super::network::MAX_RESPONSE;

/// A stored source names its type by its index here, so keep the order.
const TYPES: [MediaType; 5] =
    [MediaType::Image, MediaType::Video, MediaType::Audio, MediaType::Document, MediaType::Sticker];
/// What padding and the MAC add to a file.
const ENCRYPTION_OVERHEAD: usize = 26;

/// The keys and hashes are hexadecimal.
#[derive(Serialize, Deserialize)]
struct Source {
    path: String,
    key: String,
    sha256: String,
    encrypted_sha256: String,
    media_type: usize,
}

pub(super) fn attachment(file: &dyn Downloadable, kind: Media, name: Option<String>) -> Option<Attachment> {
    let source = Source {
        path: file.direct_path().filter(|path| path.starts_with('/'))?.to_owned(),
        key: hex::encode(file.media_key()?),
        sha256: hex::encode(file.file_sha256()?),
        encrypted_sha256: hex::encode(file.file_enc_sha256()?),
        media_type: TYPES.iter().position(|known| *known == file.app_info())?,
    };
    Some(Attachment { kind, name, size: file.file_length(), source: serde_json::to_string(&source).ok()? })
}

pub(super) async fn download(client: &Client, attachment: &Attachment, limit: usize) -> Result<Vec<u8>> {
    let (source, size) = (serde_json::from_str::<Source>(&attachment.source)?, attachment.size.unwrap_or(0));
    ensure!(size <= limit as u64, TooLarge);
    let params = DownloadParams::encrypted(
        source.path,
        &hex::decode(source.key)?,
        &hex::decode(source.sha256)?,
        &hex::decode(source.encrypted_sha256)?,
        size,
        TYPES.get(source.media_type).copied().unwrap_or(MediaType::Document),
    );
    let download = client.download_from_params(&params);
    let bytes = MAX_RESPONSE.scope(limit.saturating_add(ENCRYPTION_OVERHEAD), download).await?;
    ensure!(bytes.len() <= limit, TooLarge);
    Ok(bytes)
}

/// Uploads the file, and gives the message that shows it.
pub(super) async fn upload(client: &Client, file: &Upload) -> Result<wa::Message> {
    let upload = |media_type| client.upload(file.bytes.clone(), media_type, UploadOptions::default());
    let mimetype = Some(file.mime.clone());
    Ok(match (file.kind, file.mime.as_str()) {
        (Media::Picture, "image/jpeg" | "image/png") => {
            media::image_message(upload(MediaType::Image).await?, ImageOptions { mimetype, ..Default::default() })
        }
        (Media::Voice, "audio/ogg") => {
            let mimetype = Some("audio/ogg; codecs=opus".into());
            let options = AudioOptions { mimetype, ptt: Some(true), ..Default::default() };
            media::audio_message(upload(MediaType::Audio).await?, options)
        }
        _ => {
            let options = DocumentOptions { mimetype, file_name: Some(file.name.clone()), ..Default::default() };
            media::document_message(upload(MediaType::Document).await?, options)
        }
    })
}
