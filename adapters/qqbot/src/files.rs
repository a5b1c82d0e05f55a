//! Downloads the files of incoming messages, and uploads the bot's in parts.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use hermes_adapter::{
    Attachment, Media, SendError, Upload,
    json::items,
    net::{self, Net},
};
use md5::{Digest, Md5};
use reqwest::header::AUTHORIZATION;
use serde_json::{Value, json};
use tokio::{task::spawn_blocking, time::sleep};

use crate::{
    api::{Api, Chat, number, required},
    error::{ApiError, PART_NOT_READY},
};

pub(crate) const MAX_UPLOAD: usize = 50 << 20;
const MAX_PICTURE: usize = 20_000_000;
const MAX_VIDEO: usize = 30_000_000;
/// QQ wants a further hash of this many bytes at a file's start.
const HEAD_BYTES: usize = 10_002_432;
/// How often to ask, a second apart, whether a part has arrived.
const MAX_PART_CHECKS: usize = 60;

/// The client follows redirects, and drops the token at one that leads to another host.
pub(crate) async fn download(api: &Api, net: &Net, attachment: &Attachment, limit: usize) -> Result<Vec<u8>> {
    let url = net::web_address(&attachment.source).context("the file's address is not valid")?;
    let mut request = net.http()?.get(url.clone()).timeout(net::TRANSFER_TIMEOUT);
    if api.settings.trusts(&url) {
        request = request.header(AUTHORIZATION, api.authorization(None).await?);
    }
    net::file(request.send().await.map_err(reqwest::Error::without_url)?, limit).await
}

/// Uploads a file, which shows nothing yet, and gives what a message to the same chat calls it.
pub(crate) async fn upload(api: &Api, chat: &Chat, file: &Upload) -> Result<String, ApiError> {
    let size = file.bytes.len();
    // A voice note must be in SILK, so audio goes as a file.
    let file_type = match (file.kind, file.mime.as_str()) {
        (Media::Picture, "image/jpeg" | "image/png") if size <= MAX_PICTURE => 1,
        (_, "video/mp4") if size <= MAX_VIDEO => 2,
        _ => 4,
    };
    let (name, bytes) = (file.name.clone(), file.bytes.clone());
    let describe = move || {
        json!({
            "file_type": file_type,
            "file_name": name,
            "file_size": size,
            "md5": md5(&bytes),
            "sha1": hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &bytes)),
            "md5_10m": md5(&bytes[..size.min(HEAD_BYTES)]),
        })
    };
    let plan = api.post(chat, "upload_prepare", &spawn_blocking(describe).await.map_err(SendError::retry)?).await?;
    let id = required(&plan, "upload_id")?;
    let mut parts: Vec<_> = items(&plan["parts"]).collect();
    parts.sort_by_key(|part| number(&part["index"]));
    let part_size = number(&plan["block_size"]).and_then(|bytes| usize::try_from(bytes).ok());
    let Some(part_size) = part_size.filter(|&bytes| bytes > 0 && size.div_ceil(bytes) == parts.len()) else {
        return Err(SendError::Unclassified(anyhow!("QQ's plan for the upload does not fit the file")).into());
    };
    for (part, bytes) in parts.into_iter().zip(file.bytes.chunks(part_size)) {
        upload_part(api, chat, id, part, bytes.to_vec()).await?;
    }
    Ok(required(&api.post(chat, "files", &json!({ "upload_id": id })).await?, "file_info")?.to_owned())
}

/// The part's address is signed, so the token is not sent there.
async fn upload_part(api: &Api, chat: &Chat, id: &str, part: &Value, bytes: Vec<u8>) -> Result<(), ApiError> {
    let (hash, bytes) = spawn_blocking(move || (md5(&bytes), bytes)).await.map_err(SendError::retry)?;
    let finish = json!({ "upload_id": id, "part_index": part["index"], "block_size": bytes.len(), "md5": hash });
    let request = api.http.put(required(part, "presigned_url")?).body(bytes);
    let status = request.timeout(net::TRANSFER_TIMEOUT).send().await?.status();
    if !status.is_success() {
        return Err(SendError::Unclassified(anyhow!("a part of the file was not stored (status {status})")).into());
    }
    let mut checks = 1..MAX_PART_CHECKS;
    loop {
        match api.post(chat, "upload_part_finish", &finish).await {
            Err(ApiError::Refused(error)) if error.is(PART_NOT_READY) && checks.next().is_some() => {
                sleep(Duration::from_secs(1)).await;
            }
            outcome => return outcome.map(drop),
        }
    }
}

fn md5(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}
