//! The files of an incoming MMS.
//!
//! Invariant: a file's address is built from two ids, so the credentials go only to Twilio's API.

use hermes_adapter::{
    Attachment, Media,
    net::{self, TRANSFER_TIMEOUT},
};
use percent_encoding::percent_decode_str;
use reqwest::{
    Method, Response,
    header::{CONTENT_DISPOSITION, CONTENT_TYPE},
};
use serde::Deserialize;
use tracing::warn;

use crate::{
    api::{Api, ApiError},
    settings::is_sid,
};

pub(crate) const MAX_MEDIA: usize = 10;

#[derive(Deserialize)]
struct MediaPage {
    media_list: Vec<MediaEntry>,
}

#[derive(Deserialize)]
struct MediaEntry {
    sid: String,
    content_type: Option<String>,
}

pub(crate) fn attachment(message: &str, media: &str, content_type: &str) -> Option<Attachment> {
    let kind = match content_type.split('/').next() {
        Some("image") => Media::Picture,
        Some("audio") => Media::Voice,
        _ => Media::File,
    };
    let source = format!("/Messages/{message}/Media/{media}");
    (is_sid(message) && is_sid(media)).then_some(Attachment { kind, name: None, size: None, source })
}

/// A refusal that may last gives no files, since it would otherwise hold up this text and all later ones for ever.
pub(crate) async fn list(api: &Api, message: &str) -> Result<Vec<Attachment>, ApiError> {
    let entries = match api.get::<MediaPage>(&format!("/Messages/{message}/Media.json"), &[]).await {
        Err(ApiError::Refused(error)) if !error.is_temporary() => {
            warn!("sms: could not list the files of a text: {error}");
            Vec::new()
        }
        page => page?.body.media_list,
    };
    let read = |entry: MediaEntry| attachment(message, &entry.sid, &entry.content_type.unwrap_or_default());
    Ok(entries.into_iter().take(MAX_MEDIA).filter_map(read).collect())
}

pub(crate) async fn download(api: &Api, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
    net::file(fetch(api, attachment).await?, limit).await
}

/// The name that the sender's phone gave, or else one that tells the file's type.
pub(crate) async fn name(api: &Api, attachment: &Attachment) -> Option<String> {
    let response = fetch(api, attachment).await.ok()?.error_for_status().ok()?;
    let header = |name| Some(String::from_utf8_lossy(response.headers().get(name)?.as_bytes()));
    let given = header(CONTENT_DISPOSITION).and_then(|disposition| {
        let name = disposition.split(';').find_map(|parameter| parameter.trim().strip_prefix("filename="))?;
        Some(percent_decode_str(name.trim_matches('"')).decode_utf8_lossy().into_owned())
    });
    given.or_else(|| Some(format!("file.{}", mime_guess::get_mime_extensions_str(&header(CONTENT_TYPE)?)?.first()?)))
}

/// Twilio redirects to another host, to which the client does not pass the credentials on.
async fn fetch(api: &Api, attachment: &Attachment) -> reqwest::Result<Response> {
    let request = api.request(Method::GET, &attachment.source).timeout(TRANSFER_TIMEOUT);
    request.send().await.map_err(reqwest::Error::without_url)
}
