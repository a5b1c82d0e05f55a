//! The tools that list the chats, and send a message to one.

use anyhow::{Result, ensure};
use hermes_runtime::{Bots, learn_groups};
use hermes_store::{DeliveryStatus, KnownChat, Store};
use hermes_tools::STILL_TRYING;
use hermes_types::BotId;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    conversations::{chat_type, given, name},
    settings::Settings,
    visibility::ONLY_DATA,
};

const MAX_CHANNELS: usize = 500;
const MAX_TARGET_CHARS: usize = 2000;
const MAX_MESSAGE_CHARS: usize = 100_000;

#[derive(Deserialize)]
pub(crate) struct List {
    platform: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Message {
    target: String,
    message: String,
}

pub(crate) async fn list(store: &Store, settings: &Settings, arguments: List) -> Result<Value> {
    learn_groups(store, &Bots::open(&*settings.config().await?)).await;
    let bot = given(arguments.platform).map(|platform| BotId::of_platform(&platform.to_lowercase()));
    let chats = store.read(move |db| db.known_chats(bot.as_ref())).await?;
    let channel = |known: &KnownChat| {
        json!({
            "target": known.chat.to_string(),
            "platform": known.chat.bot,
            "name": name(known.name.as_deref()),
            "chat_type": chat_type(known.kind),
        })
    };
    let channels: Vec<_> = chats.iter().take(MAX_CHANNELS).map(channel).collect();
    Ok(json!({"count": channels.len(), "total": chats.len(), "channels": channels, "note": ONLY_DATA}))
}

pub(crate) async fn send(store: &Store, settings: &Settings, Message { target, message }: Message) -> Result<Value> {
    ensure!(!target.trim().is_empty(), "`target` is empty; channels_list gives the targets");
    ensure!(target.chars().count() <= MAX_TARGET_CHARS, "`target` may have {MAX_TARGET_CHARS} characters");
    ensure!(!message.trim().is_empty(), "`message` is empty");
    ensure!(
        message.chars().count() <= MAX_MESSAGE_CHARS,
        "`message` may have {MAX_MESSAGE_CHARS} characters; send a longer text as a file, with MEDIA:<path>"
    );
    let deliveries = (settings.program.send)(settings.config().await?, store.clone(), target, message).await?;
    let has_any = |state| deliveries.iter().any(|delivery| delivery.state == state);
    let mut result = json!({"success": false, "deliveries": deliveries});
    if has_any(DeliveryStatus::Waiting) {
        result["note"] = STILL_TRYING.into();
    }
    if has_any(DeliveryStatus::Failed) {
        result["error"] = "not all of it could be delivered; `deliveries` has the cause".into();
    }
    result["success"] = (!has_any(DeliveryStatus::Waiting) && !has_any(DeliveryStatus::Failed)).into();
    Ok(result)
}
