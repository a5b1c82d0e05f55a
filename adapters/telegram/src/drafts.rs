//! Shows an answer while it is written, by editing one message. That serves wherever there is no
//! [preview](crate::previews).

use anyhow::anyhow;
use hermes_adapter::{DraftId, Outgoing, SendError};
use teloxide::{
    payloads::DeleteMessage,
    types::{ChatId, MessageId},
};

use crate::{
    api::{Api, ignore_error},
    outbound::{self, Sent},
};

pub(crate) async fn open(api: &Api, message: &Outgoing) -> Result<DraftId, SendError> {
    // The chat is part of the id, since the message may have followed a group that became a supergroup.
    let Sent { message_id, chat } = outbound::send(api, message).await?;
    Ok(DraftId(format!("{}:{message_id}", chat.id)))
}

pub(crate) async fn edit(api: &Api, draft: &DraftId, message: &Outgoing) -> Result<(), SendError> {
    let (chat, id) = parse_draft_id(draft)?;
    Ok(outbound::edit(api, chat.into(), id, message).await?)
}

pub(crate) async fn delete(api: &Api, draft: &DraftId) -> Result<(), SendError> {
    let (chat, id) = parse_draft_id(draft)?;
    Ok(ignore_error("message to delete not found", api.call(&DeleteMessage::new(chat, id)).await)?)
}

pub(crate) fn message(draft: &DraftId) -> Option<hermes_adapter::MessageId> {
    parse_draft_id(draft).ok().map(|(_, id)| hermes_adapter::MessageId::new(id.0))
}

fn parse_draft_id(DraftId(draft): &DraftId) -> Result<(ChatId, MessageId), SendError> {
    let ids = draft.split_once(':').and_then(|(chat, id)| chat.parse().ok().zip(id.parse().ok()));
    let (chat, id) = ids.ok_or_else(|| SendError::Rejected(anyhow!("`{draft}` is not a Telegram message")))?;
    Ok((ChatId(chat), MessageId(id)))
}
