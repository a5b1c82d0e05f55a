//! Shows an answer while it is written: as a [stream](crate::streams) where there can be one, and else by edits.

use anyhow::anyhow;
use hermes_adapter::{DraftId, MessageId, Outgoing, Place, SendError, Stage};

use crate::{
    api::{Api, MessageRef},
    outbound,
    streams::Streams,
};

/// A draft's id is `<channel>:<ts>`, after this prefix if it began as a stream.
const STREAM_PREFIX: &str = "stream:";

pub(crate) async fn open(api: &Api, streams: &Streams, message: &Outgoing) -> Result<DraftId, SendError> {
    let (prefix, MessageRef { channel, ts }) = match streams.start(api, message).await? {
        Some(stream) => (STREAM_PREFIX, stream),
        None => ("", outbound::send(api, message).await?),
    };
    Ok(DraftId(format!("{prefix}{channel}:{ts}")))
}

pub(crate) async fn edit(
    api: &Api,
    streams: &Streams,
    draft: &DraftId,
    message: &Outgoing,
    stage: Stage,
) -> Result<(), SendError> {
    let sent = parse(draft)?;
    if is_stream(draft) && streams.grow(api, &sent, message, stage).await? {
        return Ok(());
    }
    outbound::edit(api, &sent, message).await
}

pub(crate) async fn delete(api: &Api, streams: &Streams, place: &Place, draft: &DraftId) -> Result<(), SendError> {
    let sent = parse(draft)?;
    if is_stream(draft)
        && let Err(error) = streams.stop(api, &sent, place).await
    {
        tracing::debug!("could not stop a stream before deleting it: {error}");
    }
    api.delete(&sent).await
}

pub(crate) fn message(draft: &DraftId) -> Option<MessageId> {
    parse(draft).ok().map(|sent| MessageId::new(sent.ts))
}

fn is_stream(DraftId(id): &DraftId) -> bool {
    id.starts_with(STREAM_PREFIX)
}

fn parse(DraftId(id): &DraftId) -> Result<MessageRef, SendError> {
    let ids = id.trim_start_matches(STREAM_PREFIX).split_once(':');
    let (channel, ts) = ids.ok_or_else(|| SendError::Rejected(anyhow!("`{id}` names no draft")))?;
    Ok(MessageRef { channel: channel.into(), ts: ts.into() })
}
