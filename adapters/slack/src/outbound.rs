//! Sends and edits messages, and sets a reaction as the typing indicator, since Slack's bots have no real one.

use hermes_adapter::{Address, Form, MessageId, Outgoing, SendError, TypingState, text::head};
use serde_json::Value;
use slack_morphism::prelude::*;

use crate::{
    api::{Api, MessageRef, Post},
    blocks,
    markup::Bare,
    read_back,
    settings::is_ts,
};

/// An edit's `text` may be 4,000 long, and Slack may count that in bytes.
const MAX_SUMMARY_BYTES: usize = 3_000;

pub(crate) async fn send(api: &Api, message: &Outgoing) -> Result<MessageRef, SendError> {
    with_blocks(message, |blocks| api.post(post(message, blocks))).await
}

/// An edit cannot switch off the markup of `text`, so it always sends blocks, and `text` is only their summary.
pub(crate) async fn edit(api: &Api, sent: &MessageRef, message: &Outgoing) -> Result<(), SendError> {
    let text = message.body.print(&Bare);
    with_blocks(message, |blocks| api.update(sent, head(&text, MAX_SUMMARY_BYTES), blocks)).await
}

pub(crate) async fn remove_buttons(api: &Api, id: &MessageId, message: &Outgoing) -> Result<(), SendError> {
    let sent = MessageRef { channel: api.conversation(message.to.place.chat.as_str()).await?, ts: id.to_string() };
    edit(api, &sent, &Outgoing { buttons: Vec::new(), ..message.clone() }).await
}

pub(crate) async fn set_typing(api: &Api, to: &Address, message: &MessageId, state: TypingState) -> anyhow::Result<()> {
    // A press or a slash command leaves no message to react to.
    if is_ts(message.as_str()) {
        api.set_reaction(to.place.chat.as_str(), message.as_str(), "eyes", state == TypingState::On).await?;
    }
    Ok(())
}

/// Calls `attempt` with the message's tables drawn, and once more with them as text if Slack refuses that.
async fn with_blocks<T, F>(message: &Outgoing, attempt: impl Fn(Vec<Value>) -> F) -> Result<T, SendError>
where
    F: Future<Output = Result<T, SendError>>,
{
    if let Some(blocks) = blocks::with_tables(message) {
        match attempt(blocks).await {
            Err(SendError::Markup(cause) | SendError::Unclassified(cause)) => {
                tracing::debug!("a table goes as text: {cause:#}");
            }
            outcome => return outcome,
        }
    }
    attempt(blocks::simple(message)).await
}

/// Slack's only kind of reply is a thread, which the place names already, so `reply_to` goes unused.
fn post(message: &Outgoing, blocks: Vec<Value>) -> Post {
    let place = &message.to.place;
    let needs_blocks = message.form == Form::Rich || !message.buttons.is_empty();
    let content = SlackMessageContent::new().with_text(message.body.print(&Bare));
    let request = SlackApiChatPostMessageRequest::new(place.chat.as_str().into(), content)
        .opt_thread_ts(place.thread.as_ref().map(|thread| thread.as_str().into()))
        // For a link preview, Slack would fetch any address that the model writes, leaking whatever is hidden in it.
        .with_unfurl_links(false)
        .with_unfurl_media(false);
    Post {
        request,
        mrkdwn: false,
        blocks: needs_blocks.then_some(blocks),
        metadata: Some(read_back::metadata(message)),
    }
}
