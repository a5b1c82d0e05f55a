//! Sends messages and the typing notice. The SDK encrypts where the room asks for it.

use std::time::Duration;

use anyhow::{Context, anyhow};
use futures_util::FutureExt;
use hermes_adapter::{Activity, Address, MessageId, Outgoing, SendError, ThreadId};
use matrix_sdk::ruma::{
    OwnedRoomId, RoomId,
    api::client::typing::create_typing_event::v3::{self as typing, Typing, TypingInfo},
};
use serde_json::{Value, json};

use crate::{inbound::LOCKED_SUFFIX, markup, session::Session, wire::Fault};

pub const TYPING_LIFETIME: Duration = Duration::from_secs(30);
/// The first message to an encrypted room takes several requests, to hand the key to every device there.
const SEND_DEADLINE: Duration = Duration::from_secs(120);

pub async fn send(session: &Session, message: &Outgoing) -> Result<(), SendError> {
    let mut content = markup::content(&message.body, message.form);
    if let Some(relation) = relation(message.to.place.thread.as_ref(), message.reply_to.as_ref()) {
        content["m.relates_to"] = relation;
    }
    let delivery = async {
        let room = session.room(&room_id(&message.to)?).await?;
        room.send_raw("m.room.message", content).with_transaction_id(message.key.as_str().into()).await?;
        Ok::<_, Fault>(())
    };
    let outcome = tokio::time::timeout(SEND_DEADLINE, delivery.boxed()).await;
    Ok(outcome.map_err(|_| SendError::Unknown(anyhow!("the homeserver did not answer in time")))??)
}

pub async fn indicate(session: &Session, to: &Address, activity: Activity) -> Result<(), Fault> {
    // The SDK's own notice lasts four seconds.
    let state = match activity {
        Activity::Working => Typing::Yes(TypingInfo::new(TYPING_LIFETIME)),
        Activity::Done => Typing::No,
    };
    session.client.send(typing::Request::new(session.user.clone(), room_id(to)?, state)).await?;
    Ok(())
}

fn room_id(to: &Address) -> Result<OwnedRoomId, SendError> {
    let chat = &to.place.chat;
    RoomId::parse(chat.as_str())
        .with_context(|| format!("`{chat}` is not a room id, such as !abc:example.org"))
        .map_err(SendError::Rejected)
}

fn relation(thread: Option<&ThreadId>, reply_to: Option<&MessageId>) -> Option<Value> {
    let root = thread.map(|root| root.as_str().trim_end_matches(LOCKED_SUFFIX));
    let reply_to = reply_to.map(|id| id.as_str().trim_end_matches(LOCKED_SUFFIX));
    // A client without threads shows a message in one as a reply.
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
