//! WeChat's capabilities, and its implementation of [`Adapter`].

use std::{convert::Infallible, time::Duration};

use hermes_adapter::{
    Adapter, AdapterContext, Address, Attachment, Capabilities, Disconnect, Inbox, Markdown, MessageId, Outgoing, Pace,
    RecentMessages, ReplyWindow, SendError, TypingState, Upload, async_trait,
};
use serde_json::json;

use crate::{
    api::{Api, ApiError},
    connection::Poller,
    files, markup, outbound,
    settings::{ACCOUNT_ID, Hosts, TOKEN},
    typing::Typing,
};

const CAPABILITIES: Capabilities = Capabilities {
    direct_pace: Pace::new(3, 1000),
    typing_refresh: Some(Duration::from_secs(5)),
    max_upload: files::MAX_UPLOAD,
    are_messages_costly: true,
    reply_window: Some(ReplyWindow { lasts: Duration::from_hours(24), max_messages: Some(10) }),
    ..Capabilities::BASIC
};

struct Weixin {
    account_id: String,
    api: Api,
    poller: Poller,
    recent: RecentMessages,
    typing: Typing,
}

pub(crate) fn open(context: &AdapterContext<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let AdapterContext { vars, net, .. } = context;
    Ok(Box::new(Weixin {
        account_id: vars.require(ACCOUNT_ID)?.to_owned(),
        api: Api::new(Hosts::read(vars)?, vars.require(TOKEN)?, net)?,
        poller: Poller::new(net),
        recent: RecentMessages::default(),
        typing: Typing::default(),
    }))
}

#[async_trait]
impl Adapter for Weixin {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account_id(&self) -> &str {
        &self.account_id
    }

    /// No call describes the bot, and a poll would compete with the gateway's. So this asks for the settings of a chat
    /// that does not exist, and any answer but a refusal of the token will do.
    async fn check(&self) -> Result<String, Disconnect> {
        match self.api.call("getconfig", json!({ "ilink_user_id": self.account_id })).await {
            Ok(_) => {}
            Err(ApiError::Refused(error)) if error.has_code() && !error.is_stale_token() => {}
            Err(failure) => return Err(failure.into()),
        }
        Ok(self.account_id.clone())
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        self.poller.run(&self.api, &self.account_id, &self.recent, inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        outbound::send_text(&self.api, &self.recent, message).await
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        outbound::send_file(&self.api, &self.recent, message, file).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> anyhow::Result<Vec<u8>> {
        files::download(&self.api, attachment, limit).await
    }

    async fn set_typing(&self, to: &Address, _: &MessageId, state: TypingState) -> anyhow::Result<()> {
        self.typing.set(&self.api, to, state).await
    }
}
