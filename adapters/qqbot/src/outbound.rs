//! Sends as a passive reply while QQ takes one, and then once as a proactive message. If that is refused too, the
//! message waits for the chat's next.

use anyhow::anyhow;
use hermes_adapter::{Address, Button, ChatKind, Form, MessageId, Outgoing, SendError, TypingState, Upload, text};
use serde_json::{Value, json};
use tracing::warn;

use crate::{
    api::{Api, Chat},
    error::{ApiError, IN_REVIEW, LINK_REFUSED, PROACTIVE_REFUSED, REPEATED, REPLY_EXPIRED},
    files,
    inbound::ReplyTo,
    markup,
    sequence::SequenceNumbers,
};

const TEXT: u8 = 0;
const MARKDOWN: u8 = 2;
const TYPING: u8 = 6;
const MEDIA: u8 = 7;

const MAX_LABEL_CHARS: usize = 10;
const BUTTONS_IN_ROW: usize = 2;

/// One attempt to deliver one message.
pub(crate) struct Outbound<'a> {
    pub api: &'a Api,
    pub numbers: &'a SequenceNumbers,
    pub message: &'a Outgoing,
}

impl Outbound<'_> {
    /// Sends the file if there is one, and else the message's body.
    pub(crate) async fn send(&self, file: Option<&Upload>) -> Result<(), SendError> {
        if let Some(kind) = self.message.to.kind {
            return self.send_to(kind, file).await;
        }
        // An id does not show whether it is a person's or a group's, and QQ refuses it on the wrong path.
        match self.send_to(ChatKind::Direct, file).await {
            Err(SendError::Rejected(_) | SendError::Unclassified(_)) => self.send_to(ChatKind::Group, file).await,
            outcome => outcome,
        }
    }

    async fn send_to(&self, kind: ChatKind, file: Option<&Upload>) -> Result<(), SendError> {
        let chat = Chat::new(&self.message.to.place.chat, kind)?;
        let Some(file) = file else { return Ok(self.send_text(&chat).await?) };
        let file_info = files::upload(self.api, &chat, file).await.map_err(ApiError::into_retryable)?;
        Ok(self.deliver(&chat, json!({ "msg_type": MEDIA, "media": { "file_info": file_info } })).await?)
    }

    async fn send_text(&self, chat: &Chat) -> Result<(), ApiError> {
        let Outgoing { body, form, buttons, .. } = self.message;
        let as_text = |content: String| json!({ "msg_type": TEXT, "content": content });
        let request = if *form == Form::Rich && self.api.settings.has_markdown {
            let mut request = json!({ "msg_type": MARKDOWN, "markdown": { "content": markup::rich(body) } });
            if !buttons.is_empty() {
                request["keyboard"] = keyboard(buttons);
            }
            request
        } else {
            as_text(markup::plain(body))
        };
        match self.deliver(chat, request).await {
            Err(ApiError::Refused(error)) if error.is(LINK_REFUSED) => {
                warn!(%error, "QQ refused a link, so the message is sent without its links");
                self.deliver(chat, as_text(markup::without_links(body))).await
            }
            outcome => outcome,
        }
    }

    async fn deliver(&self, chat: &Chat, request: Value) -> Result<(), ApiError> {
        for target in self.reply_targets() {
            let mut reply = json!(target);
            let name = format!("{} {reply}", self.message.key);
            reply["msg_seq"] = json!(self.numbers.of(&name));
            request.as_object().into_iter().flatten().for_each(|(field, value)| reply[field] = value.clone());
            match self.post(chat, &reply).await {
                Err(ApiError::Refused(error)) if error.is(REPLY_EXPIRED) => {}
                Err(ApiError::Refused(error)) if error.is(REPEATED) => return Ok(()),
                Err(ApiError::Refused(error)) => {
                    self.numbers.record_refusal(name);
                    return Err(ApiError::Refused(error));
                }
                outcome => return outcome,
            }
        }
        match self.post(chat, &request).await {
            Err(ApiError::Refused(error)) if error.is(PROACTIVE_REFUSED) => {
                let cause = anyhow!(error).context("QQ takes no more replies here, and refuses proactive messages");
                Err(SendError::WindowClosed(cause).into())
            }
            outcome => outcome,
        }
    }

    /// The message that is answered comes first, since it stays the same when the chat's newest changes.
    fn reply_targets(&self) -> Vec<ReplyTo> {
        let answered = self.message.reply_to.as_ref().map(|id| ReplyTo::Message(id.to_string()));
        let newest = self.message.to.handle.as_deref().and_then(|handle| serde_json::from_str(handle).ok());
        let mut targets: Vec<_> = answered.into_iter().chain(newest).collect();
        targets.dedup();
        targets
    }

    async fn post(&self, chat: &Chat, request: &Value) -> Result<(), ApiError> {
        match self.api.post(chat, "messages", request).await {
            Err(ApiError::Refused(error)) if error.is(IN_REVIEW) => Ok(()),
            outcome => outcome.map(drop),
        }
    }
}

/// Only a direct chat has an indicator. It shows for a minute or until the next message, and is not renewed, since it
/// may count as one of the few replies.
pub(crate) async fn set_typing(api: &Api, to: &Address, message: &MessageId, state: TypingState) -> anyhow::Result<()> {
    if state == TypingState::On && to.kind == Some(ChatKind::Direct) {
        let request = json!({
            "msg_type": TYPING,
            "input_notify": { "input_type": 1, "input_second": 60 },
            "msg_id": message,
            "msg_seq": 1,
        });
        api.post(&Chat::new(&to.place.chat, ChatKind::Direct)?, "messages", &request).await?;
    }
    Ok(())
}

fn keyboard(buttons: &[Button]) -> Value {
    let button = |(index, Button { label, command }): (usize, &Button)| {
        let label = text::clip(label, MAX_LABEL_CHARS);
        json!({
            "id": index.to_string(),
            "render_data": { "label": label, "visited_label": label, "style": 1 },
            // A press comes back as an event, and anybody may press: the core checks who did.
            "action": { "type": 1, "permission": { "type": 2 }, "data": command, "unsupport_tips": command },
            // After a press, QQ greys out the other buttons of the group.
            "group_id": "choice",
        })
    };
    let buttons: Vec<_> = buttons.iter().enumerate().map(button).collect();
    let rows: Vec<_> = buttons.chunks(BUTTONS_IN_ROW).map(|row| json!({ "buttons": row })).collect();
    json!({ "content": { "rows": rows } })
}
