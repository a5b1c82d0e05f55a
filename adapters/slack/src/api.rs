//! The Web API's methods, Socket Mode's payloads, and what each of Slack's errors means.
//!
//! Messages have their own types here, with only the fields that are read, because slack-morphism's types lose a
//! message's text to a single block or file that they do not know.

use anyhow::anyhow;
use hermes_adapter::{ChatId, Disconnect, Place, SendError, ThreadId, wording};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json};
use slack_morphism::prelude::*;
use url::Url;

use crate::{
    connector::{ApiError, Connector},
    settings::{APP_TOKEN, BOT_TOKEN, Settings, is_id},
};

pub(crate) const GRANT_SCOPES: &str = "add that under OAuth & Permissions at api.slack.com/apps, and reinstall the app";

/// A part of a query string, which is left out if it has no value.
type Parameter<'a> = (&'a str, Option<&'a str>);

pub(crate) struct Api {
    client: SlackClient<Connector>,
    bot_token: SlackApiToken,
    app_token: SlackApiToken,
}

/// The bot's identity in the workspace.
#[derive(Clone)]
pub(crate) struct Bot {
    pub user: String,
    pub bot_id: Option<String>,
    pub workspace: String,
    pub name: String,
    /// The token's scopes, separated by commas, if Slack listed them.
    pub scopes: Option<String>,
}

#[derive(Default)]
pub(crate) struct User {
    pub name: Option<String>,
    pub is_bot: bool,
}

/// A frame of the socket, or a request of the Events API in that shape.
#[derive(Default, Deserialize)]
pub(crate) struct Frame {
    #[serde(rename = "type")]
    pub kind: String,
    pub envelope_id: Option<String>,
    #[serde(default)]
    pub payload: Value,
    pub reason: Option<String>,
    pub num_connections: Option<u32>,
}

/// A `message` or `app_mention` event, or an entry of a chat's history, which lacks the channel.
#[derive(Deserialize)]
pub(crate) struct Message {
    pub ts: String,
    pub channel: Option<String>,
    pub thread_ts: Option<String>,
    pub subtype: Option<String>,
    pub user: Option<String>,
    pub bot_id: Option<String>,
    pub parent_user_id: Option<String>,
    pub text: Option<String>,
    pub edited: Option<IgnoredAny>,
    #[serde(default)]
    pub username: Value,
    #[serde(default)]
    pub bot_profile: Value,
    #[serde(default)]
    pub files: Value,
    #[serde(default)]
    pub blocks: Value,
    #[serde(default)]
    pub attachments: Value,
    #[serde(default)]
    pub metadata: Value,
    /// The sender's workspace, which is another in a channel that is shared.
    #[serde(default)]
    pub team: Value,
}

/// An `agent_session_stopped` event: the stop button of a thread was pressed.
#[derive(Deserialize)]
pub(crate) struct Stop {
    pub channel: String,
    pub thread_ts: Option<String>,
    pub user: String,
    pub event_ts: String,
}

/// A `reaction_added` or `reaction_removed` event.
#[derive(Deserialize)]
pub(crate) struct Reaction {
    pub user: String,
    /// The emoji's name.
    pub reaction: String,
    /// Who wrote the message.
    pub item_user: Option<String>,
    /// A reaction to a file has no channel.
    pub item: Value,
    pub event_ts: String,
}

/// A `message_changed` or `message_deleted` event.
#[derive(Deserialize)]
pub(crate) struct Change {
    pub channel: String,
    pub deleted_ts: Option<String>,
    pub message: Option<Message>,
    pub previous_message: Option<Message>,
}

/// A `block_actions` payload.
#[derive(Deserialize)]
pub(crate) struct Press {
    pub trigger_id: String,
    pub user: SlackBasicUserInfo,
    pub channel: SlackBasicChannelInfo,
    pub message: Message,
    pub actions: Vec<SlackInteractionActionInfo>,
}

#[derive(Deserialize)]
pub(crate) struct History {
    pub messages: Vec<Value>,
    pub has_more: Option<bool>,
    #[serde(default)]
    pub response_metadata: Value,
}

/// The address of a sent message. The channel differs from the one in the request if that named a user.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
pub(crate) struct MessageRef {
    pub channel: String,
    pub ts: String,
}

/// Where to send the bytes of one upload.
#[derive(Deserialize)]
pub(crate) struct UploadTarget {
    pub upload_url: String,
    pub file_id: String,
}

#[derive(Serialize)]
pub(crate) struct Post {
    #[serde(flatten)]
    pub request: SlackApiChatPostMessageRequest,
    /// Whether `text` holds markup. Slack assumes that it does, and slack-morphism has no field to say otherwise.
    pub mrkdwn: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocks: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

impl Api {
    pub(crate) fn new(settings: &Settings, http: reqwest::Client) -> Self {
        let token = |value: &str| SlackApiToken::new(value.into());
        Self {
            client: SlackClient::new(Connector { http, api_url: settings.api_url.clone() }),
            bot_token: token(&settings.bot_token),
            app_token: token(&settings.app_token),
        }
    }

    pub(crate) async fn identify(&self) -> Result<Bot, Disconnect> {
        let response = self
            .client
            .http_api
            .connector
            .call_with_headers::<SlackApiAuthTestResponse>("auth.test", &self.bot_token)
            .await;
        let (who, headers) = response.map_err(|failure| disconnect(failure, BOT_TOKEN))?;
        Ok(Bot {
            name: who.user.unwrap_or_else(|| who.user_id.0.clone()),
            user: who.user_id.0,
            bot_id: who.bot_id.map(|id| id.0),
            workspace: who.team_id.0,
            scopes: headers.get("x-oauth-scopes").and_then(|scopes| Some(scopes.to_str().ok()?.to_owned())),
        })
    }

    /// Requests an address that is good for one connection. The address holds a secret ticket.
    pub(crate) async fn socket_url(&self) -> Result<Url, Disconnect> {
        let session = self.client.open_session(&self.app_token);
        let response = session.apps_connections_open(&SlackApiAppsConnectionOpenRequest::new()).await;
        Ok(response.map_err(|error| disconnect(error.into(), APP_TOKEN))?.url.0)
    }

    /// A message whose metadata is refused goes without it.
    pub(crate) async fn post(&self, post: Post) -> Result<MessageRef, SendError> {
        match self.call("chat.postMessage", &post).await {
            Err(ApiError::Refused { code, .. }) if code.contains("metadata") => {
                self.call("chat.postMessage", &Post { metadata: None, ..post }).await.map_err(send_error)
            }
            outcome => outcome.map_err(send_error),
        }
    }

    pub(crate) async fn update(&self, address: &MessageRef, text: &str, blocks: Vec<Value>) -> Result<(), SendError> {
        let request = json!({"channel": address.channel, "ts": address.ts, "text": text, "blocks": blocks, "parse": "none",
            "unfurl_links": false, "unfurl_media": false});
        self.call::<IgnoredAny>("chat.update", &request).await.map(drop).map_err(send_error)
    }

    /// Deletes one of the bot's messages. It succeeds if the message is gone already.
    pub(crate) async fn delete(&self, address: &MessageRef) -> Result<(), SendError> {
        match self.call::<IgnoredAny>("chat.delete", &json!({"channel": address.channel, "ts": address.ts})).await {
            Err(ApiError::Refused { code, .. }) if code == "message_not_found" => Ok(()),
            other => other.map(drop).map_err(send_error),
        }
    }

    /// Turns a user's id into the id of the direct chat with them, since only `chat.postMessage` takes a user's id. A
    /// chat's id is returned as it is.
    pub(crate) async fn conversation(&self, chat: &str) -> Result<String, SendError> {
        if !is_id(chat, "UW") {
            return Ok(chat.to_owned());
        }
        let response: Value = self.call("conversations.open", &json!({"users": chat})).await.map_err(send_error)?;
        Ok(response["channel"]["id"].as_str().unwrap_or(chat).to_owned())
    }

    pub(crate) async fn upload_target(&self, name: &str, length: usize) -> Result<UploadTarget, SendError> {
        self.get("files.getUploadURLExternal", &[("filename", Some(name)), ("length", Some(&length.to_string()))]).await
    }

    /// Shows an uploaded file in a chat.
    pub(crate) async fn share(
        &self,
        id: &str,
        name: &str,
        chat: &str,
        thread: Option<&ThreadId>,
    ) -> Result<(), SendError> {
        let mut request = json!({"files": [{"id": id, "title": name}], "channel_id": chat});
        if let Some(thread) = thread {
            request["thread_ts"] = thread.as_str().into();
        }
        self.call::<IgnoredAny>("files.completeUploadExternal", &request).await.map(drop).map_err(send_error)
    }

    pub(crate) async fn file(&self, id: &str) -> Result<Value, SendError> {
        Ok(self.get::<Value>("files.info", &[("file", Some(id))]).await?["file"].take())
    }

    /// Adds or removes the bot's reaction. It succeeds if the reaction is in that state already.
    pub(crate) async fn set_reaction(&self, chat: &str, ts: &str, name: &str, present: bool) -> Result<(), SendError> {
        let response = if present {
            let request = SlackApiReactionsAddRequest::new(chat.into(), name.into(), ts.into());
            self.bot().reactions_add(&request).await.map(drop)
        } else {
            let request = SlackApiReactionsRemoveRequest::new(name.into()).with_channel(chat.into());
            self.bot().reactions_remove(&request.with_timestamp(ts.into())).await.map(drop)
        };
        match response.map_err(ApiError::from) {
            Err(ApiError::Refused { code, .. }) if matches!(code.as_str(), "already_reacted" | "no_reaction") => Ok(()),
            other => other.map_err(send_error),
        }
    }

    pub(crate) async fn user(&self, user: &str) -> Result<User, SendError> {
        let user = self.bot().users_info(&SlackApiUsersInfoRequest::new(user.into())).await.map_err(send_error)?.user;
        let names = [user.profile.and_then(|profile| profile.display_name), user.real_name, user.name];
        let name = names.into_iter().flatten().find(|name| !name.is_empty());
        Ok(User { name, is_bot: user.flags.is_bot == Some(true) })
    }

    /// Fetches one page of the public and private channels that the bot is in. Group chats have no names to list.
    pub(crate) async fn own_channels(&self, cursor: Option<&str>) -> Result<Value, SendError> {
        let query = [
            ("types", Some("public_channel,private_channel")),
            ("exclude_archived", Some("true")),
            ("limit", Some("200")),
            ("cursor", cursor),
        ];
        self.get("users.conversations", &query).await
    }

    /// Fetches up to `limit` messages after `since`. A chat's history leaves out replies in threads, and a thread's
    /// history repeats its first message.
    pub(crate) async fn history(&self, place: &Place, since: &str, limit: usize) -> Result<History, SendError> {
        self.page(place, &[("oldest", Some(since)), ("limit", Some(&limit.to_string()))]).await
    }

    /// Whether Slack says that the bot cannot write in a chat. The bot has no scope to ask that of a direct chat, so
    /// this tries to read the chat.
    pub(crate) async fn cannot_write_in(&self, chat: &ChatId, bot: &Bot) -> bool {
        let query = [("channel", Some(chat.as_str())), ("limit", Some("1"))];
        let session = self.bot();
        let response: ClientResult<IgnoredAny> =
            session.http_session_api.http_get("conversations.history", &query, None).await;
        let Err(ApiError::Refused { code, .. }) = response.map_err(ApiError::from) else { return false };
        code == "channel_not_found" || (code == "not_in_channel" && !bot.has_scope("chat:write.public"))
    }

    /// Fetches one page of the messages strictly between two times. A thread's page has the oldest of them, and also
    /// the thread's first message. A chat's page has the newest.
    pub(crate) async fn page_between(
        &self,
        place: &Place,
        after: Option<u64>,
        before: u64,
        cursor: Option<&str>,
    ) -> Result<History, SendError> {
        let (after, before) = (after.map(ts_of), ts_of(before));
        let query =
            [("oldest", after.as_deref()), ("latest", Some(&before)), ("limit", Some("200")), ("cursor", cursor)];
        self.page(place, &query).await
    }

    /// Fetches one page of the messages after a time, with their metadata.
    pub(crate) async fn page_with_metadata(
        &self,
        place: &Place,
        after: u64,
        cursor: Option<&str>,
    ) -> Result<History, SendError> {
        let (after, with_metadata) = (ts_of(after), ("include_all_metadata", Some("true")));
        self.page(place, &[("oldest", Some(&after)), ("limit", Some("200")), ("cursor", cursor), with_metadata]).await
    }

    async fn page(&self, place: &Place, query: &[Parameter<'_>]) -> Result<History, SendError> {
        let thread = place.thread.as_ref().map(|thread| thread.as_str());
        let method = if thread.is_some() { "conversations.replies" } else { "conversations.history" };
        self.get(method, &[&[("channel", Some(place.chat.as_str())), ("ts", thread)], query].concat()).await
    }

    pub(crate) async fn call<T: DeserializeOwned + Send>(
        &self,
        method: &str,
        request: &(impl Serialize + Send + Sync),
    ) -> Result<T, ApiError> {
        Ok(self.bot().http_session_api.http_post(method, request, None).await?)
    }

    /// Calls one of the methods that take a query string and ignore a JSON body.
    async fn get<T: DeserializeOwned + Send>(&self, method: &str, query: &[Parameter<'_>]) -> Result<T, SendError> {
        self.bot().http_session_api.http_get(method, &query.to_vec(), None).await.map_err(send_error)
    }

    fn bot(&self) -> SlackClientSession<'_, Connector> {
        self.client.open_session(&self.bot_token)
    }
}

/// The time that a message's `ts` stands for, in microseconds since 1970.
pub(crate) fn microseconds(ts: &str) -> Option<u64> {
    let (seconds, fraction) = ts.split_once('.')?;
    seconds.parse::<u64>().ok()?.checked_mul(1_000_000)?.checked_add(fraction.parse().ok()?)
}

fn ts_of(microseconds: u64) -> String {
    format!("{}.{:06}", microseconds / 1_000_000, microseconds % 1_000_000)
}

impl Frame {
    /// Whether somebody waits for the acknowledgement, and sees a failure if it is late.
    pub(crate) fn is_urgent(&self) -> bool {
        matches!(self.kind.as_str(), "slash_commands" | "interactive")
    }
}

impl Message {
    /// The name under which an app wrote this.
    pub(crate) fn app_name(&self) -> Option<&str> {
        self.bot_id.as_ref().and(self.username.as_str().or(self.bot_profile["name"].as_str()))
    }
}

impl Bot {
    pub(crate) fn has_scope(&self, scope: &str) -> bool {
        self.scopes.iter().flat_map(|scopes| scopes.split(',')).any(|granted| granted.trim() == scope)
    }

    pub(crate) fn wrote(&self, message: &Message) -> bool {
        message.user.as_ref() == Some(&self.user) || (message.bot_id.is_some() && message.bot_id == self.bot_id)
    }
}

fn is_bad_token(code: &str) -> bool {
    let codes =
        ["invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type"];
    codes.contains(&code)
}

/// What the failure of a call with the token in `variable` means for the connection.
fn disconnect(failure: ApiError, variable: &str) -> Disconnect {
    match failure {
        ApiError::Refused { code, .. } if is_bad_token(&code) => Disconnect::Rejected(wording!(
            "the token was rejected ({code}); check {variable} in .env",
            "令牌被拒绝（{code}）；请检查 .env 里的 {variable}"
        )),
        ApiError::Refused { code, .. } if code == "missing_scope" => Disconnect::Rejected(wording!(
            "{APP_TOKEN} lacks the scope connections:write; make an app-level token that has it under Basic \
             Information at api.slack.com/apps",
            "{APP_TOKEN} 缺少权限 connections:write；请在 api.slack.com/apps 的「Basic Information」里\
             生成带这个权限的应用级令牌"
        )),
        ApiError::Http(SendError::Retry { wait: Some(wait), cause }) => Disconnect::Pause { wait, cause },
        other => Disconnect::Lost(other.into()),
    }
}

pub(crate) fn send_error(failure: impl Into<ApiError>) -> SendError {
    let (code, needed) = match failure.into() {
        ApiError::Http(error) => return error,
        ApiError::Refused { code, needed } => (code, needed),
    };
    let cause = anyhow!("Slack answered {code}");
    match code.as_str() {
        "ratelimited" | "rate_limited" | "service_unavailable" | "request_timeout" => SendError::retry(cause),
        "message_limit_exceeded" => SendError::retry(cause),
        // The workspace is being moved.
        "team_added_to_org" | "org_login_required" | "external_channel_migrating" => SendError::retry(cause),
        // Slack says of these that a part of the operation may have succeeded.
        "internal_error" | "fatal_error" => SendError::Unknown(cause),
        "invalid_blocks" | "invalid_blocks_format" | "msg_blocks_too_long" | "msg_too_long" => SendError::Markup(cause),
        "missing_scope" => {
            let scope = needed.as_deref().unwrap_or("for this");
            SendError::Rejected(anyhow!("the bot lacks the scope {scope}; {GRANT_SCOPES}"))
        }
        "not_in_channel" | "channel_not_found" => {
            SendError::Rejected(anyhow!("{cause}; check the id, and add the bot to that channel with /invite"))
        }
        "messages_tab_disabled" => {
            SendError::Rejected(anyhow!("{cause}; switch on the Messages tab under App Home at api.slack.com/apps"))
        }
        "is_archived" | "no_text" | "no_permission" | "cannot_reply_to_message" => SendError::Rejected(cause),
        "message_not_found"
        | "cant_update_message"
        | "cant_delete_message"
        | "edit_window_closed"
        | "block_mismatch" => SendError::Rejected(cause),
        "posting_to_channel_denied" | "ekm_access_denied" | "invalid_channel" | "is_inactive" => {
            SendError::Rejected(cause)
        }
        "storage_limit_reached" | "file_type_not_allowed" | "blocked_file_type" | "missing_argument" => {
            SendError::Rejected(cause)
        }
        code if code.starts_with("slack_connect_") => SendError::Rejected(cause),
        code if code.starts_with("restricted_action") || code.starts_with("file_upload") => SendError::Rejected(cause),
        code if is_bad_token(code) => SendError::Unclassified(anyhow!("{cause}; check {BOT_TOKEN} in .env")),
        _ => SendError::Unclassified(cause),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use slack_morphism::errors::SlackClientError;

    use super::*;

    /// An error as slack-morphism returns it.
    fn refused(code: &str) -> SlackClientError {
        ApiError::Refused { code: code.into(), needed: Some("chat:write".into()) }.into()
    }

    #[test]
    fn a_refused_send_is_classed_and_names_its_remedy() {
        for (code, class, words) in [
            ("ratelimited", "Retry", "ratelimited"),
            ("invalid_blocks", "Markup", "invalid_blocks"),
            ("missing_scope", "Rejected", "the scope chat:write; add that under OAuth & Permissions"),
            ("not_in_channel", "Rejected", "/invite"),
            ("restricted_action_thread_locked", "Rejected", "thread_locked"),
            ("token_revoked", "Unclassified", "check SLACK_BOT_TOKEN"),
            ("internal_error", "Unknown", "internal_error"),
            ("fatal_error", "Unknown", "fatal_error"),
            ("team_added_to_org", "Retry", "team_added_to_org"),
            ("message_limit_exceeded", "Retry", "message_limit_exceeded"),
            ("ekm_access_denied", "Rejected", "ekm_access_denied"),
            ("slack_connect_file_upload_sharing_blocked", "Rejected", "sharing_blocked"),
            ("block_mismatch", "Rejected", "block_mismatch"),
            ("not_invented_yet", "Unclassified", "not_invented_yet"),
        ] {
            let error = send_error(refused(code));
            assert!(format!("{error:?}").starts_with(class) && error.to_string().contains(words), "{code}: {error:?}");
        }
    }

    #[test]
    fn only_a_bad_token_ends_the_attempts_to_connect() {
        let limited = SendError::Retry { wait: Some(Duration::from_secs(30)), cause: anyhow!("429") };
        for (failure, class, words) in [
            (refused("invalid_auth").into(), "Rejected", "check SLACK_APP_TOKEN"),
            (refused("not_allowed_token_type").into(), "Rejected", "check SLACK_APP_TOKEN"),
            (refused("missing_scope").into(), "Rejected", "connections:write"),
            (refused("internal_error").into(), "Lost", "internal_error"),
            (ApiError::Http(limited), "Pause { wait: 30s", "429"),
        ] {
            let end = disconnect(failure, APP_TOKEN);
            assert!(format!("{end:?}").starts_with(class) && end.to_string().contains(words), "{end:?}");
        }
    }
}
