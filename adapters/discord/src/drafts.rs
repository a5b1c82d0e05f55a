//! Shows an answer while it is written, by editing one message.

use anyhow::anyhow;
use hermes_adapter::{DraftId, Outgoing, SendError};
use serenity::{
    http::{LightMethod, Request, Route},
    model::id::{ChannelId, MessageId},
};

use crate::{
    api::{Api, ApiError, ErrorResponse},
    cache::Cache,
    outbound::{self, id},
};

const UNKNOWN_MESSAGE: u32 = 10_008;

/// The draft's id names the channel too, because the message goes to the parent channel if its thread cannot be opened.
pub(crate) async fn open(api: &Api, cache: &Cache, message: &Outgoing) -> Result<DraftId, SendError> {
    let (channel, id) = outbound::send(api, cache, message).await?;
    Ok(DraftId(format!("{channel}:{id}")))
}

pub(crate) async fn edit(api: &Api, draft: &DraftId, message: &Outgoing) -> Result<(), SendError> {
    let (channel, id) = ids(draft)?;
    outbound::edit(api, channel, id, &message.body).await
}

pub(crate) async fn delete(api: &Api, draft: &DraftId) -> Result<(), SendError> {
    let (channel_id, message_id) = ids(draft)?;
    match api.call(Request::new(Route::ChannelMessage { channel_id, message_id }, LightMethod::Delete)).await {
        Ok(_) | Err(ApiError::Refused(ErrorResponse { code: Some(UNKNOWN_MESSAGE), .. })) => Ok(()),
        Err(failure) => Err(failure.into()),
    }
}

pub(crate) fn ids(DraftId(draft): &DraftId) -> Result<(ChannelId, MessageId), SendError> {
    let ids = draft.split_once(':').and_then(|(channel, message)| id(channel).zip(id(message)));
    ids.ok_or_else(|| SendError::Rejected(anyhow!("`{draft}` is not a Discord message")))
}
