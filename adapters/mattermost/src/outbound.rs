//! Creates, changes and deletes the bot's posts.

use hermes_adapter::{ApiError, DraftId, Outgoing, Place, SendError, ThreadId, Upload, UserId};
use reqwest::StatusCode;
use serde_json::json;

use crate::{
    api::{self, Api, unless_gone},
    markup,
    payloads::KEY_PROPERTY,
};

/// Gives the new post's id, or that of the first post with this key.
pub(crate) async fn send(api: &Api, message: &Outgoing) -> Result<String, SendError> {
    Ok(create(api, message, &render(api, message).await?, &[]).await?)
}

pub(crate) async fn upload(api: &Api, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
    let id = api.upload(message.to.place.chat.as_str(), file).await.map_err(ApiError::into_retryable)?;
    create(api, message, "", &[id]).await?;
    Ok(())
}

pub(crate) async fn edit(api: &Api, draft: &DraftId, message: &Outgoing) -> Result<(), SendError> {
    Ok(api.edit_post(&draft.0, &render(api, message).await?).await?)
}

pub(crate) async fn delete(api: &Api, draft: &DraftId) -> Result<(), SendError> {
    match api.delete_post(&draft.0).await {
        Err(ApiError::Refused(refusal)) if refusal.status == StatusCode::NOT_FOUND => Ok(()),
        other => Ok(other?),
    }
}

pub(crate) fn root_id(place: &Place) -> &str {
    place.thread.as_ref().map_or("", ThreadId::as_str)
}

/// People are mentioned by their present usernames, since a name that was given up may be somebody else's by now.
async fn render(api: &Api, message: &Outgoing) -> Result<String, SendError> {
    let ids: Vec<_> = message.body.mentions().into_iter().map(UserId::as_str).collect();
    let people = unless_gone(api.users_by_id(&ids).await).map_err(|error| match error.into() {
        SendError::Unknown(cause) => SendError::retry(cause),
        other => other,
    })?;
    Ok(markup::render(&message.body, &people.unwrap_or_default()))
}

async fn create(api: &Api, message: &Outgoing, text: &str, file_ids: &[String]) -> api::Result<String> {
    let mut post = json!({
        "channel_id": message.to.place.chat,
        "root_id": root_id(&message.to.place),
        "message": text,
        "file_ids": file_ids,
        // The server keeps these keys for all its users together.
        "pending_post_id": format!("hermes:{}", message.key),
        // Without `unsafe_links` the server fetches a post's first link, and with it whatever a model was led to put
        // into that address.
        "props": {"unsafe_links": "true", KEY_PROPERTY: message.key},
    });
    let created = match api.create_post(&post).await {
        Err(ApiError::Refused(refusal)) if refusal.id.ends_with("root_id.app_error") => {
            // The thread has been deleted.
            post["root_id"] = "".into();
            api.create_post(&post).await
        }
        other => other,
    };
    Ok(created?.id)
}
