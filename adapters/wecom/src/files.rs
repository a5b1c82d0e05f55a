//! Downloads files, which come encrypted over HTTP, and uploads them in chunks over the socket.

use aes::{
    Aes256,
    cipher::{BlockDecryptMut, KeyIvInit, block_padding::NoPadding},
};
use anyhow::{Context, Result, anyhow, ensure};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use hermes_adapter::{Attachment, Media, Outgoing, SendError, TooLarge, Upload, net};
use percent_encoding::percent_decode_str;
use reqwest::header::CONTENT_DISPOSITION;
use serde_json::{Value, json};

use crate::{
    api::{ApiError, Request},
    connection::Connection,
    content::Source,
    outbound,
};

pub(crate) const MAX_UPLOAD: usize = 20 << 20;
const MAX_IMAGE: usize = 10 << 20;
const MAX_VOICE: usize = 2 << 20;
const CHUNK: usize = 512 << 10;
/// Files are padded to twice the cipher's block.
const PADDING: usize = 32;

pub(crate) async fn download(http: &reqwest::Client, attachment: &Attachment, limit: usize) -> Result<Vec<u8>> {
    let Source { url, aeskey } = serde_json::from_str(&attachment.source)?;
    let response = http.get(url).timeout(net::TRANSFER_TIMEOUT).send().await.map_err(reqwest::Error::without_url)?;
    let encrypted = net::file(response, limit.saturating_add(PADDING)).await?;
    let file = tokio::task::spawn_blocking(move || decrypt(encrypted, &aeskey)).await?;
    let file = file.context("the file does not match its key")?;
    ensure!(file.len() <= limit, TooLarge);
    Ok(file)
}

/// The address is signed for GET alone, so this starts a download and drops it after the headers.
pub(crate) async fn attachment_name(http: &reqwest::Client, attachment: &Attachment) -> Option<String> {
    let Source { url, .. } = serde_json::from_str(&attachment.source).ok()?;
    let response = http.get(url).send().await.ok()?;
    file_name(&String::from_utf8_lossy(response.headers().get(CONTENT_DISPOSITION)?.as_bytes()))
}

pub(crate) async fn upload(connection: &Connection, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
    let size = file.bytes.len();
    let msgtype = match (file.kind, file.mime.as_str()) {
        (Media::Picture, "image/jpeg" | "image/png" | "image/gif") if size <= MAX_IMAGE => "image",
        (Media::Voice, "audio/amr") if size <= MAX_VOICE => "voice",
        _ => "file",
    };
    let plan =
        json!({ "type": msgtype, "filename": file.name, "total_size": size, "total_chunks": size.div_ceil(CHUNK) });
    let upload_id = field(upload_step(connection, "init", plan).await?, "upload_id")?;
    for (index, chunk) in file.bytes.chunks(CHUNK).enumerate() {
        let chunk =
            json!({ "upload_id": upload_id, "chunk_index": index, "base64_data": BASE64_STANDARD.encode(chunk) });
        upload_step(connection, "chunk", chunk).await?;
    }
    let media_id = field(upload_step(connection, "finish", json!({ "upload_id": upload_id })).await?, "media_id")?;
    outbound::deliver(connection, &message.to, json!({ "msgtype": msgtype, msgtype: { "media_id": media_id } })).await
}

async fn upload_step(connection: &Connection, name: &str, body: Value) -> Result<Value, SendError> {
    let request = Request::new(&format!("aibot_upload_media_{name}"), Some(body));
    // The chat has seen nothing yet, so it is safe to retry whatever happened to this request.
    Ok(connection.call(request).await.map_err(ApiError::into_retryable)?)
}

fn field(response: Value, name: &str) -> Result<Value, SendError> {
    response
        .get(name)
        .cloned()
        .ok_or_else(|| SendError::Unclassified(anyhow!("the answer to an upload lacks its {name}")))
}

/// WeCom percent-encodes the name in both of its forms, and in the older one writes a space as `+`.
fn file_name(disposition: &str) -> Option<String> {
    let parameter = |name| disposition.split(';').find_map(|parameter| parameter.trim().strip_prefix(name));
    let name = match parameter("filename*=").and_then(|value| value.splitn(3, '\'').nth(2)) {
        Some(name) => name.to_owned(),
        None => parameter("filename=")?.replace('+', " "),
    };
    Some(percent_decode_str(name.trim_matches('"')).decode_utf8_lossy().into_owned())
}

fn decrypt(mut file: Vec<u8>, key: &str) -> Option<Vec<u8>> {
    let key = BASE64_STANDARD_NO_PAD.decode(key.trim_end_matches('=')).ok()?;
    let cipher = cbc::Decryptor::<Aes256>::new_from_slices(&key, key.get(..16)?).ok()?;
    // The library removes at most 16 bytes of padding, so it is removed here.
    let pad = *cipher.decrypt_padded_mut::<NoPadding>(&mut file).ok()?.last()?;
    let padding = file.split_off(file.len().checked_sub(pad.into())?);
    let is_valid = (1..=PADDING).contains(&padding.len()) && padding.iter().all(|byte| *byte == pad);
    if is_valid { Some(file) } else { None }
}

#[cfg(test)]
mod tests {
    use aes::cipher::BlockEncryptMut;

    use super::*;

    #[test]
    fn a_name_is_read_from_either_form_of_the_header() {
        for (header, name) in [
            ("attachment; filename=\"%E5%91%A8%20a.csv\"", Some("周 a.csv")),
            ("attachment;filename=a.csv; filename*=utf-8''%E5%91%A8.csv", Some("周.csv")),
            ("attachment; filename=C%2B%2B+plan.docx", Some("C++ plan.docx")),
            ("attachment; filename*=utf-8''C++.docx", Some("C++.docx")),
            ("inline", None),
        ] {
            assert_eq!(file_name(header).as_deref(), name);
        }
    }

    #[test]
    fn a_file_of_any_length_is_decrypted_and_a_damaged_one_refused() {
        let key = [7; 32];
        for length in 0..70 {
            let (file, pad) = (vec![b'x'; length], PADDING - length % PADDING);
            let cipher = cbc::Encryptor::<Aes256>::new_from_slices(&key, &key[..16]).unwrap();
            let encrypted = cipher.encrypt_padded_vec_mut::<NoPadding>(&[file.clone(), vec![pad as u8; pad]].concat());
            for encoded in [BASE64_STANDARD.encode(key), BASE64_STANDARD_NO_PAD.encode(key)] {
                assert_eq!(decrypt(encrypted.clone(), &encoded).as_ref(), Some(&file));
                assert_eq!(decrypt(encrypted[1..].to_vec(), &encoded), None);
            }
            assert_eq!(decrypt(encrypted, "c2hvcnQ"), None);
        }
    }
}
