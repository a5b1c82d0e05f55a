//! Downloads and uploads files, each encrypted with a key of its own.
//!
//! Invariant: the file host never sees the bot's token, and no address that leads away from Tencent is opened.

use aes::{
    Aes128,
    cipher::{BlockDecryptMut, BlockEncryptMut, KeyInit, block_padding::Pkcs7},
};
use anyhow::{Context, Result, anyhow, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_adapter::{Attachment, ChatId, Media, SendError, TooLarge, Upload, json::non_empty, net};
use md5::{Digest, Md5};
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use url::Url;

use crate::{
    api::{Api, ApiError},
    content::{FILE, IMAGE, Key, Source, VIDEO},
    settings::{Hosts, below},
};

pub(crate) const MAX_UPLOAD: usize = 50 << 20;
const BLOCK: usize = 16;

pub(crate) async fn download(api: &Api, attachment: &Attachment, limit: usize) -> Result<Vec<u8>> {
    let Source { url, parameter, key } = serde_json::from_str(&attachment.source)?;
    let url = address(&api.hosts, url.as_deref(), "download", parameter.as_deref(), &[])?;
    let request = api.http.get(url).timeout(net::TRANSFER_TIMEOUT);
    let response = request.send().await.map_err(reqwest::Error::without_url)?;
    let mut file = net::file(response, limit.saturating_add(BLOCK)).await?;
    if let Some(key) = key {
        file = spawn_blocking(move || decrypt(file, &key)).await?.context("the file does not match its key")?;
    }
    ensure!(file.len() <= limit, TooLarge);
    Ok(file)
}

/// Uploads a file, which shows nothing yet, and gives the item that sends it.
pub(crate) async fn upload(api: &Api, to: &ChatId, file: &Upload) -> Result<Value, ApiError> {
    // An upload's types are numbered unlike the items'. A voice item is accepted and never shown, so audio is a file.
    let (item_type, upload_type) = match (file.kind, file.mime.as_str()) {
        (Media::Picture, "image/jpeg" | "image/png" | "image/gif") => (IMAGE, 1),
        (_, "video/mp4") => (VIDEO, 2),
        _ => (FILE, 3),
    };
    let (key, name, bytes) = (random()?, hex::encode(random()?), file.bytes.clone());
    let encrypted = spawn_blocking(move || (hex::encode(Md5::digest(&bytes)), encrypt(&bytes, &key))).await;
    let (md5, encrypted) = encrypted.map_err(SendError::retry)?;
    let size = encrypted.len();
    let plan = json!({
        "filekey": name,
        "media_type": upload_type,
        "to_user_id": to,
        "rawsize": file.bytes.len(),
        "rawfilemd5": md5,
        "filesize": size,
        "aeskey": hex::encode(key),
        "no_need_thumb": true,
    });
    let target = api.call("getuploadurl", plan).await?;
    let (url, parameter) = (non_empty(&target["upload_full_url"]), non_empty(&target["upload_param"]));
    let url = address(&api.hosts, url, "upload", parameter, &[("filekey", &name)]).map_err(SendError::Unclassified)?;
    let media = json!({
        "encrypt_query_param": store(api, url, encrypted).await?,
        // Clients expect this to encode the hex digits, and not the key itself.
        "aes_key": BASE64_STANDARD.encode(hex::encode(key)),
        "encrypt_type": 1,
    });
    Ok(match item_type {
        IMAGE => json!({ "type": IMAGE, "image_item": { "media": media, "mid_size": size } }),
        VIDEO => json!({ "type": VIDEO, "video_item": { "media": media, "video_size": size } }),
        _ => {
            let len = file.bytes.len().to_string();
            json!({ "type": FILE, "file_item": { "media": media, "file_name": file.name, "len": len } })
        }
    })
}

/// Gives the parameter by which the file can be downloaded.
async fn store(api: &Api, url: Url, encrypted: Vec<u8>) -> Result<String, SendError> {
    let request = api.http.post(url).header(CONTENT_TYPE, "application/octet-stream");
    let response = request.body(encrypted).timeout(net::TRANSFER_TIMEOUT).send().await?;
    let status = response.status();
    match response.headers().get("x-encrypted-param").and_then(|value| value.to_str().ok()) {
        Some(parameter) if status.is_success() => Ok(parameter.to_owned()),
        _ if status.is_client_error() => Err(SendError::Rejected(anyhow!("the file was refused with status {status}"))),
        _ => Err(SendError::Unclassified(anyhow!("the file was not stored (status {status})"))),
    }
}

/// The whole address that WeChat gave, or else one on the usual host.
fn address(
    hosts: &Hosts,
    whole: Option<&str>,
    action: &str,
    parameter: Option<&str>,
    more: &[(&str, &str)],
) -> Result<Url> {
    if let Some(url) = whole.and_then(|url| hosts.trusted(url)) {
        return Ok(url);
    }
    let parameter = parameter.context("WeChat gave no address of its own for the file")?;
    let mut url = below(&hosts.cdn, action);
    url.query_pairs_mut().append_pair("encrypted_query_param", parameter).extend_pairs(more);
    Ok(url)
}

fn random() -> Result<Key, SendError> {
    let mut bytes = Key::default();
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| SendError::retry(anyhow!("the system gave no random numbers")))?;
    Ok(bytes)
}

fn encrypt(file: &[u8], key: &Key) -> Vec<u8> {
    ecb::Encryptor::<Aes128>::new(key.into()).encrypt_padded_vec_mut::<Pkcs7>(file)
}

fn decrypt(mut file: Vec<u8>, key: &Key) -> Option<Vec<u8>> {
    let length = ecb::Decryptor::<Aes128>::new(key.into()).decrypt_padded_mut::<Pkcs7>(&mut file).ok()?.len();
    file.truncate(length);
    Some(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cipher_is_aes_128_and_a_damaged_file_is_refused() {
        // The example in FIPS 197, appendix C.1.
        let key = std::array::from_fn(|index| index as u8);
        let file = hex::decode("00112233445566778899aabbccddeeff").unwrap();
        let encrypted = encrypt(&file, &key);
        assert_eq!((hex::encode(&encrypted[..16]).as_str(), encrypted.len()), ("69c4e0d86a7b0430d8cdb78070b4c55a", 32));
        assert_eq!(decrypt(encrypted.clone(), &key), Some(file));
        assert_eq!([decrypt(encrypted[1..].to_vec(), &key), decrypt(Vec::new(), &key)], [None, None]);
    }
}
