//! Sends and edits messages, and sets a reaction as the typing indicator, since Slack's bots have no real one.

use anyhow::anyhow;
use hermes_adapter::{
    Address, Button, DraftId, Form, MessageId, Outgoing, SendError, TypingState,
    text::{clip, head},
};
use slack_morphism::prelude::*;

use crate::{
    api::{Api, MessageRef, Post},
    markup::{Bare, Rich},
    read_back,
    settings::is_ts,
};

const MAX_LABEL: usize = 75;
/// An edit's `text` may be 4,000 long, and Slack may count that in bytes.
const MAX_SUMMARY_BYTES: usize = 3_000;

pub(crate) async fn send(api: &Api, message: &Outgoing) -> Result<MessageRef, SendError> {
    api.post(post(message)).await
}

pub(crate) async fn remove_buttons(api: &Api, id: &MessageId, message: &Outgoing) -> Result<(), SendError> {
    let sent = MessageRef { channel: api.conversation(message.to.place.chat.as_str()).await?, ts: id.to_string() };
    edit(api, &sent, &Outgoing { buttons: Vec::new(), ..message.clone() }).await
}

/// A draft is an ordinary message. Slack's own streams need a thread, only grow, and end after five minutes.
pub(crate) async fn open_draft(api: &Api, message: &Outgoing) -> Result<DraftId, SendError> {
    let MessageRef { channel, ts } = send(api, message).await?;
    Ok(DraftId(format!("{channel}:{ts}")))
}

pub(crate) async fn edit_draft(api: &Api, draft: &DraftId, message: &Outgoing) -> Result<(), SendError> {
    edit(api, &parse_draft_id(draft)?, message).await
}

/// An edit cannot switch off the markup of `text`, so it always sends blocks, and `text` is only their summary.
async fn edit(api: &Api, sent: &MessageRef, message: &Outgoing) -> Result<(), SendError> {
    let text = message.body.print(&Bare);
    api.update(sent, head(&text, MAX_SUMMARY_BYTES), &blocks(message)).await
}

pub(crate) async fn delete_draft(api: &Api, draft: &DraftId) -> Result<(), SendError> {
    api.delete(&parse_draft_id(draft)?).await
}

pub(crate) async fn set_typing(api: &Api, to: &Address, message: &MessageId, state: TypingState) -> anyhow::Result<()> {
    // A press or a slash command leaves no message to react to.
    if is_ts(message.as_str()) {
        api.set_reaction(to.place.chat.as_str(), message.as_str(), "eyes", state == TypingState::On).await?;
    }
    Ok(())
}

/// Slack's only kind of reply is a thread, which the place names already, so `reply_to` goes unused.
fn post(message: &Outgoing) -> Post {
    let place = &message.to.place;
    let needs_blocks = message.form == Form::Rich || !message.buttons.is_empty();
    let blocks = if needs_blocks { Some(blocks(message)) } else { None };
    let content = SlackMessageContent::new().with_text(message.body.print(&Bare)).opt_blocks(blocks);
    let request = SlackApiChatPostMessageRequest::new(place.chat.as_str().into(), content)
        .opt_thread_ts(place.thread.as_ref().map(|thread| thread.as_str().into()))
        // For a link preview, Slack would fetch any address that the model writes, leaking whatever is hidden in it.
        .with_unfurl_links(false)
        .with_unfurl_media(false);
    Post { request, mrkdwn: false, metadata: Some(read_back::metadata(message)) }
}

pub(crate) fn parse_draft_id(DraftId(id): &DraftId) -> Result<MessageRef, SendError> {
    let (channel, ts) = id.split_once(':').ok_or_else(|| SendError::Rejected(anyhow!("`{id}` names no draft")))?;
    Ok(MessageRef { channel: channel.into(), ts: ts.into() })
}

/// The body and the buttons as blocks. A message that has blocks shows only those, and not its `text`.
fn blocks(message: &Outgoing) -> Vec<SlackBlock> {
    let buttons: Vec<_> = message.buttons.iter().enumerate().map(button).collect();
    let body = match message.form {
        Form::Rich => SlackMarkdownBlock::new(message.body.print(&Rich)).into(),
        Form::Plain => SlackRichTextBlock::new(vec![SlackRichTextSection::from(message.body.plain()).into()]).into(),
    };
    if buttons.is_empty() { vec![body] } else { vec![body, SlackActionsBlock::new(buttons).into()] }
}

fn button((index, button): (usize, &Button)) -> SlackActionBlockElement {
    SlackBlockButtonElement::new(clip(&button.label, MAX_LABEL).as_ref().into())
        .with_action_id(index.to_string().into())
        .with_value(button.command.clone())
        .into()
}

#[cfg(test)]
mod tests {
    use hermes_adapter::{Markdown, Place};
    use serde_json::json;

    use super::*;

    #[test]
    fn buttons_stand_under_the_text_in_either_form() {
        let plain = json!([{"type": "rich_text_section", "elements": [{"type": "text", "text": "rm a"}]}]);
        let button = json!({"type": "button", "action_id": "0", "value": "/deny 7",
            "text": {"type": "plain_text", "text": "拒绝"}});
        for (form, body) in [
            (Form::Rich, json!({"type": "markdown", "text": "`rm a`"})),
            (Form::Plain, json!({"type": "rich_text", "elements": plain})),
        ] {
            let message = Outgoing {
                to: Address { place: Place::chat("C1"), kind: None, handle: None },
                reply_to: None,
                body: Markdown::parse("`rm a`"),
                form,
                buttons: vec![Button { label: "拒绝".into(), command: "/deny 7".into() }],
                key: "1".into(),
            };
            assert_eq!(json!(blocks(&message)), json!([body, {"type": "actions", "elements": [button]}]));
        }
    }
}
