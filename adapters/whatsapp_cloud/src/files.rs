//! Downloads and uploads.

use anyhow::{Context, anyhow, ensure};
use hermes_adapter::{
    Attachment, Media, Outgoing, SendError, Upload,
    json::{non_empty, str_or_empty},
    net::{self, TRANSFER_TIMEOUT},
};
use reqwest::{
    Method,
    multipart::{Form, Part},
};
use serde_json::json;
use url::Url;

use crate::{
    api::{self, Api, ApiError},
    outbound,
    settings::is_digits,
};

pub(crate) const MAX_UPLOAD: usize = 100_000_000;
const MAX_IMAGE: usize = 5_000_000;
const MAX_AUDIO: usize = 16_000_000;
/// How the types of the documents that Meta lists begin.
const DOCUMENT_TYPES: [&str; 4] =
    ["application/pdf", "application/msword", "application/vnd.ms-", "application/vnd.openxmlformats-officedocument."];

/// A file's address lasts five minutes, so it is asked for only now.
pub(crate) async fn download(api: &Api, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
    ensure!(is_digits(&attachment.source), "the file's id is not valid");
    let media = api.get(&attachment.source).await?;
    let url = Url::parse(str_or_empty(&media["url"])).context("Meta gave no address for the file")?;
    ensure!(may_see_token(&url, &api.settings.api_url), "the file is not on a server of Meta's");
    let request = api.http.get(url).bearer_auth(&api.settings.access_token).timeout(TRANSFER_TIMEOUT);
    net::file(request.send().await.map_err(reqwest::Error::without_url)?, limit).await
}

fn may_see_token(url: &Url, api_url: &str) -> bool {
    let is_metas = |host: &str| [".fbsbx.com", ".facebook.com", ".whatsapp.net"].iter().any(|end| host.ends_with(end));
    (url.scheme() == "https" && url.domain().is_some_and(is_metas))
        || Url::parse(api_url).is_ok_and(|api| api.origin() == url.origin())
}

pub(crate) async fn upload(api: &Api, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
    let (size, mime) = (file.bytes.len(), file.mime.as_str());
    let (kind, mime, mut content) = match (file.kind, mime) {
        (Media::Picture, "image/jpeg" | "image/png") if size <= MAX_IMAGE => ("image", mime, json!({})),
        (Media::Voice, "audio/ogg") if size <= MAX_AUDIO => ("audio", mime, json!({ "voice": true })),
        (Media::Voice, "audio/mpeg" | "audio/mp4" | "audio/aac" | "audio/amr") if size <= MAX_AUDIO => {
            ("audio", mime, json!({}))
        }
        // Meta refuses a type that it does not list, and the phone goes by the name.
        _ => {
            let is_listed = DOCUMENT_TYPES.iter().any(|start| mime.starts_with(start));
            ("document", if is_listed { mime } else { "text/plain" }, json!({ "filename": file.name }))
        }
    };
    let part = Part::bytes(file.bytes.clone()).file_name(file.name.clone()).mime_str(mime)?;
    let form = Form::new().text("messaging_product", "whatsapp").text("type", mime.to_owned()).part("file", part);
    let request = api.request(Method::POST, &format!("{}/media", api.settings.phone_number_id));
    let uploaded =
        api::call(request.multipart(form).timeout(TRANSFER_TIMEOUT)).await.map_err(ApiError::into_retryable)?;
    let id = non_empty(&uploaded["id"]).ok_or_else(|| SendError::Unclassified(anyhow!("Meta gave the file no id")))?;
    content["id"] = id.into();
    outbound::deliver(api, message, kind, content).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_only_to_meta() {
        for (url, expected) in [
            ("https://lookaside.fbsbx.com/whatsapp_business/attachments/?mid=1", true),
            ("https://graph.example.com/file", true),
            ("http://lookaside.fbsbx.com/a", false),
            ("https://notfbsbx.com/a", false),
            ("https://lookaside.fbsbx.com.example.org/a", false),
        ] {
            assert_eq!(may_see_token(&url.parse().unwrap(), "https://graph.example.com/v25.0"), expected, "{url}");
        }
    }
}
