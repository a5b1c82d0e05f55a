//! Sends messages, edits and the typing indicator. The SDK encrypts them where the room asks for it.

use std::time::Duration;

use anyhow::{Context, anyhow};
use futures_util::FutureExt;
use hermes_adapter::{Address, DraftId, MessageId, Outgoing, SendError, ThreadId, TypingState, Upload};
use matrix_sdk::ruma::{
    EventId, OwnedEventId, OwnedRoomId, OwnedTransactionId, RoomId, TransactionId,
    api::client::typing::create_typing_event::v3::{self as typing, Typing, TypingInfo},
};
use serde_json::{Value, json};

use crate::{api::ApiError, bot_mark::marked, files, inbound::UNDECRYPTED_SUFFIX, markup, session::Session};

pub(crate) const TYPING_LIFETIME: Duration = Duration::from_secs(30);
/// The first message to an encrypted room takes several requests, to hand the key to every device there.
const SEND_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) async fn send(session: &Session, message: &Outgoing) -> Result<OwnedEventId, SendError> {
    let content = with_relation(markup::content(&message.body, message.form), message);
    deliver(session, &message.to, content, message.key.as_str().into()).await
}

pub(crate) async fn upload(session: &Session, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
    let room = session.room(&room_id(&message.to)?).boxed().await?;
    let content = with_relation(files::upload(&room, file).boxed().await?, message);
    deliver(session, &message.to, content, message.key.as_str().into()).await.map(drop)
}

pub(crate) async fn open_draft(session: &Session, message: &Outgoing) -> Result<DraftId, SendError> {
    let content = with_relation(markup::content(&message.body, message.form), message);
    // The server answers a repeated transaction id with its first event, so a draft must not share the id of a whole
    // answer.
    let id = deliver(session, &message.to, content, format!("draft-{}", message.key).into()).await?;
    Ok(DraftId(id.into()))
}

/// Each attempt uses a new transaction id, since an edit that is made twice shows only once.
pub(crate) async fn edit_draft(session: &Session, DraftId(id): &DraftId, message: &Outgoing) -> Result<(), SendError> {
    let content = markup::replacement(id, &message.body, message.form);
    deliver(session, &message.to, content, TransactionId::new()).await.map(drop)
}

pub(crate) async fn delete_draft(session: &Session, to: &Address, DraftId(id): &DraftId) -> Result<(), ApiError> {
    let id = EventId::parse(id).map_err(|error| SendError::Rejected(error.into()))?;
    session.room(&room_id(to)?).boxed().await?.redact(&id, None, None).boxed().await?;
    Ok(())
}

pub(crate) async fn set_typing(session: &Session, to: &Address, state: TypingState) -> Result<(), ApiError> {
    // The request is made directly, because the SDK's own typing notice lasts only four seconds.
    let notice = match state {
        TypingState::On => Typing::Yes(TypingInfo::new(TYPING_LIFETIME)),
        TypingState::Off => Typing::No,
    };
    session.client.send(typing::Request::new(session.user.clone(), room_id(to)?, notice)).await?;
    Ok(())
}

async fn deliver(
    session: &Session,
    to: &Address,
    content: Value,
    key: OwnedTransactionId,
) -> Result<OwnedEventId, SendError> {
    let delivery = async {
        let room = session.room(&room_id(to)?).await?;
        let sent = room.send_raw("m.room.message", marked(content)).with_transaction_id(&key).await?;
        Ok::<_, ApiError>(sent.response.event_id)
    };
    match tokio::time::timeout(SEND_TIMEOUT, delivery.boxed()).await {
        Ok(outcome) => Ok(outcome?),
        Err(_) => Err(SendError::Unknown(anyhow!("the homeserver did not answer in time"))),
    }
}

fn with_relation(mut content: Value, message: &Outgoing) -> Value {
    if let Some(relation) = relation(message.to.place.thread.as_ref(), message.reply_to.as_ref()) {
        content["m.relates_to"] = relation;
    }
    content
}

pub(crate) fn room_id(to: &Address) -> Result<OwnedRoomId, SendError> {
    let chat = &to.place.chat;
    RoomId::parse(chat.as_str())
        .with_context(|| format!("`{chat}` is not a room id, such as !abc:example.org"))
        .map_err(SendError::Rejected)
}

fn relation(thread: Option<&ThreadId>, reply_to: Option<&MessageId>) -> Option<Value> {
    let root = thread.map(|root| root.as_str().trim_end_matches(UNDECRYPTED_SUFFIX));
    let reply_to = reply_to.map(|id| id.as_str().trim_end_matches(UNDECRYPTED_SUFFIX));
    // A client without threads shows a message in a thread as a reply.
    let original = reply_to.or(root)?;
    let mut relation = json!({ "m.in_reply_to": { "event_id": original } });
    if let Some(root) = root {
        relation["rel_type"] = "m.thread".into();
        relation["event_id"] = root.into();
        relation["is_falling_back"] = (original == root).into();
    }
    Some(relation)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_points_at_its_thread_and_at_what_it_answers() {
        let reply = |to: &str| json!({ "m.in_reply_to": { "event_id": to } });
        let in_thread = |to: &str, is_falling_back: bool| {
            json!({
                "rel_type": "m.thread",
                "event_id": "$root",
                "is_falling_back": is_falling_back,
                "m.in_reply_to": { "event_id": to },
            })
        };
        for (thread, reply_to, expected) in [
            (None, None, None),
            (None, Some("$1"), Some(reply("$1"))),
            (Some("$root"), None, Some(in_thread("$root", true))),
            (Some("$root"), Some("$1"), Some(in_thread("$1", false))),
            (Some("$root#locked"), Some("$root#locked"), Some(in_thread("$root", true))),
        ] {
            assert_eq!(relation(thread.map(ThreadId::new).as_ref(), reply_to.map(MessageId::new).as_ref()), expected);
        }
    }
}
