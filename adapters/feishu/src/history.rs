//! Fetches earlier messages: one that is quoted, those in a forwarded chat (合并转发), and those of a chat or a thread.

use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use hermes_adapter::{Address, ChatKind, Event, Excerpt, MessageId, PastMessage, Place, Quote, UserId};
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    api::{Api, Data, Page},
    content::{self, FORWARD},
    content_builder::Content,
    error::ApiError,
    mentions::Mention,
    users::UserCache,
};

/// Without this parameter, Feishu leaves out the text of a 2.0 card.
const WHOLE_CARDS: (&str, &str) = ("card_msg_content_type", "raw_card_content");
/// Names that come with the messages cost no lookup, and need no scope for contacts.
const SENDER_NAMES: (&str, &str) = ("with_sender_name", "true");

/// Feishu gives at most 50 messages at a time.
const PAGE_SIZE: &str = "50";
const MAX_PAGES: usize = 3;

/// How long to wait for a quoted message's author. Feishu wants the event acknowledged within three seconds.
const AUTHOR_TIMEOUT: Duration = Duration::from_secs(2);

/// Marks a reply in a group as addressed if Feishu says that the bot wrote the quoted message.
pub(crate) async fn recognize_reply_to_bot(api: &Api, event: &mut Event) {
    let Some(Quote::Named(quoted)) = event.quotes.first() else { return };
    if event.addressed || event.chat_kind == ChatKind::Direct || *quoted == event.id {
        return;
    }
    let is_ours = |item: &Item| item.message_id == *quoted && item.is_by(api.app_id());
    let cause = match tokio::time::timeout(AUTHOR_TIMEOUT, get(api, quoted.as_str())).await {
        Ok(Ok(items)) => {
            event.addressed = items.iter().any(is_ours);
            return;
        }
        Ok(Err(failure)) => hermes_adapter::SendError::from(failure).to_string(),
        Err(_) => "no answer in time".to_owned(),
    };
    tracing::warn!("cannot tell whether Feishu message {} replies to the bot: {cause}", event.id);
}

pub(crate) async fn look_up(api: &Api, users: &UserCache, message: &MessageId) -> Result<Vec<Excerpt>, ApiError> {
    let items = get(api, message.as_str()).await?;
    // Feishu lists a forwarded chat along with its messages, at every depth, and that entry has no content itself.
    let messages = past_messages(api, users, items.into_iter().filter(|item| item.msg_type != FORWARD)).await?;
    Ok(messages.into_iter().map(|message| message.excerpt).collect())
}

pub(crate) async fn read(
    api: &Api,
    users: &UserCache,
    address: &Address,
    before: Option<&MessageId>,
    limit: usize,
) -> Result<Vec<PastMessage>, ApiError> {
    let mut items = newest_first(api, &address.place, before, |items| items.len() >= limit).await?.0;
    let mut start = None;
    if let (Some(_), Some(root)) = (&address.place.thread, &address.handle) {
        start = match items.iter().position(|item| item.message_id.as_str() == root) {
            Some(position) => Some(items.remove(position)),
            // If the event named no root, the handle is the message itself, so there is no earlier start to fetch.
            None if before.is_some_and(|before| before.as_str() == root) => None,
            None => get(api, root).await?.into_iter().find(|item| item.message_id.as_str() == root),
        };
    }
    items.truncate(limit.saturating_sub(usize::from(start.is_some())));
    past_messages(api, users, start.into_iter().chain(items.into_iter().rev()).take(limit)).await
}

/// The bot's own messages in a chat or a thread from `start` on. Returns `None` if there are too many to read them all.
pub(crate) async fn own_since(
    api: &Api,
    users: &UserCache,
    place: &Place,
    start: SystemTime,
) -> Result<Option<Vec<PastMessage>>, ApiError> {
    let is_earlier = |item: &Item| item.sent_at().is_some_and(|time| time < start);
    let (items, is_enough) = newest_first(api, place, None, |items| items.last().is_some_and(is_earlier)).await?;
    if !is_enough {
        return Ok(None);
    }
    let own = items.into_iter().filter(|item| item.is_by(api.app_id()) && !is_earlier(item));
    past_messages(api, users, own).await.map(Some)
}

/// Fetches pages of a chat or a thread, for its messages from before `before`. Also tells whether those are enough or
/// all that there are, which they may not be after [`MAX_PAGES`].
async fn newest_first(
    api: &Api,
    place: &Place,
    before: Option<&MessageId>,
    is_enough: impl Fn(&[Item]) -> bool,
) -> Result<(Vec<Item>, bool), ApiError> {
    let (kind, container) = place.thread.as_ref().map_or(("chat", place.chat.as_str()), |id| ("thread", id.as_str()));
    let mut items: Vec<Item> = Vec::new();
    let mut token: Option<String> = None;
    for _ in 0..MAX_PAGES {
        let mut query = vec![
            ("container_id_type", kind),
            ("container_id", container),
            ("sort_type", "ByCreateTimeDesc"),
            ("page_size", PAGE_SIZE),
            WHOLE_CARDS,
            SENDER_NAMES,
        ];
        query.extend(token.as_deref().map(|token| ("page_token", token)));
        let page = list(api, "im/v1/messages", &[], &query).await?;
        token = page.next_token();
        items.extend(page.items.unwrap_or_default());
        if let Some(position) = items.iter().position(|item| Some(&item.message_id) == before) {
            items.drain(..=position);
        }
        items.retain(Item::is_shown);
        if token.is_none() || is_enough(&items) {
            return Ok((items, true));
        }
    }
    Ok((items, false))
}

/// Fetches one message and those that it forwards. The result is empty if the message was deleted.
async fn get(api: &Api, message: &str) -> Result<Vec<Item>, ApiError> {
    match list(api, "im/v1/messages/{}", &[message], &[WHOLE_CARDS, SENDER_NAMES]).await {
        Err(ApiError::Refused(error)) if error.is_deleted() => Ok(Vec::new()),
        outcome => Ok(outcome?.items.unwrap_or_default()),
    }
}

async fn list(api: &Api, route: &str, ids: &[&str], query: &[(&str, &str)]) -> Result<Page<Item>, ApiError> {
    Ok(api.call::<Data<Page<Item>>>(|| api.request(Method::GET, route, ids).query(query)).await?.data)
}

async fn past_messages(
    api: &Api,
    users: &UserCache,
    items: impl Iterator<Item = Item>,
) -> Result<Vec<PastMessage>, ApiError> {
    let bot = &api.bot().await?.open_id;
    let items: Vec<_> = items.filter(Item::is_shown).collect();
    Ok(join_all(items.into_iter().map(|item| item.into_past_message(api, users, bot))).await)
}

#[derive(Deserialize)]
struct Item {
    message_id: MessageId,
    msg_type: String,
    /// In milliseconds, as a string.
    #[serde(default)]
    create_time: Value,
    deleted: Option<bool>,
    sender: Option<Author>,
    body: Option<Body>,
    mentions: Option<Vec<Mention>>,
    /// The message that forwards this one.
    upper_message_id: Option<String>,
}

#[derive(Default, Deserialize)]
struct Author {
    /// A person's `open_id`, or an app's id.
    id: Option<String>,
    sender_name: Option<String>,
}

#[derive(Deserialize)]
struct Body {
    #[serde(default)]
    content: String,
}

impl Item {
    fn is_shown(&self) -> bool {
        self.deleted != Some(true) && self.msg_type != "system"
    }

    fn is_by(&self, author: &str) -> bool {
        self.sender.as_ref().and_then(|sender| sender.id.as_deref()) == Some(author)
    }

    fn sent_at(&self) -> Option<SystemTime> {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(self.create_time.as_str()?.parse().ok()?))
    }

    async fn into_past_message(self, api: &Api, users: &UserCache, bot: &str) -> PastMessage {
        let (id, sent_at) = (self.message_id.clone(), self.sent_at());
        PastMessage { id, sent_at, excerpt: self.into_excerpt(api, users, bot).await }
    }

    async fn into_excerpt(self, api: &Api, users: &UserCache, bot: &str) -> Excerpt {
        let source = self.body.map(|body| body.content).unwrap_or_default();
        let mentions = self.mentions.unwrap_or_default();
        let Content { mut text, mut attachments, contact, .. } =
            content::read(&self.message_id, &self.msg_type, &source, &mentions, bot);
        if let Some(contact) = contact
            && let Some(name) = users.name(api, &UserId::new(&contact)).await
        {
            text = format!("(a contact: {name}, {contact})");
        }
        // Feishu does not serve the files in a forwarded chat.
        if self.upper_message_id.is_some_and(|id| !id.is_empty()) {
            for file in attachments.drain(..) {
                let name = file.name.unwrap_or_else(|| format!("{:?}", file.kind).to_lowercase());
                text = format!("{text} (forwarded, and cannot be opened: {name})").trim_start().to_owned();
            }
        }
        if text.is_empty() && attachments.is_empty() {
            text = format!("(a message of the type {}, which cannot be read)", self.msg_type);
        }
        let Author { id, sender_name } = self.sender.unwrap_or_default();
        let author = id.filter(|id| !id.is_empty());
        let name = match (sender_name.filter(|name| !name.is_empty()), &author) {
            (None, Some(id)) => users.name(api, &UserId::new(id)).await,
            (name, _) => name,
        };
        Excerpt { is_ours: author.as_deref() == Some(api.app_id()), author: name.or(author), text, attachments }
    }
}
