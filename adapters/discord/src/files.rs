//! Describes the files of a message, and sends files.

use hermes_adapter::{Attachment, Media, Outgoing, SendError, Upload};
use serenity::{
    builder::CreateAttachment,
    http::{LightMethod, Multipart, MultipartUpload, Request, Route},
    model::channel,
};

use crate::{directory::Directory, outbound, wire::Api};

/// A server that is boosted takes more.
pub const MAX_UPLOAD: usize = 10 << 20;

pub fn attachment(file: &channel::Attachment) -> Attachment {
    // Only a voice message has a waveform, and only what Discord can draw has a width.
    let is_picture = file.width.is_some() && file.content_type.as_ref().is_some_and(|mime| mime.starts_with("image/"));
    let kind = match (&file.waveform, is_picture) {
        (Some(_), _) => Media::Voice,
        (None, true) => Media::Picture,
        (None, false) => Media::File,
    };
    Attachment { kind, name: Some(file.filename.clone()), size: Some(file.size.into()), source: file.url.clone() }
}

/// Discord shows a picture or a player by the file's type.
pub async fn upload(api: &Api, directory: &Directory, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
    let channel_id = outbound::destination(api, directory, message).await?;
    // The payload lists the file by its name alone.
    let payload = outbound::payload(message, channel_id).add_file(CreateAttachment::bytes([], &file.name));
    let form = Multipart {
        upload: MultipartUpload::Attachments(vec![CreateAttachment::bytes(file.bytes.clone(), &file.name)]),
        fields: Vec::new(),
        payload_json: serde_json::to_string(&payload).ok(),
    };
    api.submit(Request::new(Route::ChannelMessages { channel_id }, LightMethod::Post).multipart(Some(form))).await?;
    Ok(())
}
