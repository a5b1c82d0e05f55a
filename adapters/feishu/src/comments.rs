//! The API for comments on documents.
//!
//! A comment holds replies, the first of which has its own words. One on the whole document takes no further reply.

use hermes_adapter::{
    UserId,
    json::{items, str_or_empty},
    text,
};
use reqwest::{Method, RequestBuilder};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    api::{Api, Data, Page},
    error::ApiError,
    places::Document,
};

const COMMENTS: &str = "drive/v1/files/{}/comments";
const REPLIES: &str = "drive/v1/files/{}/comments/{}/replies";
const PAGE_SIZE: &str = "100";
const MAX_PAGES: usize = 5;

/// The comments of one document.
pub(crate) struct Comments<'a> {
    pub api: &'a Api,
    pub document: Document<'a>,
}

#[derive(Deserialize)]
pub(crate) struct Comment {
    pub is_whole: Option<bool>,
    /// The passage that the comment is on.
    pub quote: Option<String>,
    /// Whether `reply_list` leaves replies out.
    has_more: Option<bool>,
    reply_list: Option<ReplyList>,
}

#[derive(Deserialize)]
struct ReplyList {
    replies: Option<Vec<Reply>>,
}

#[derive(Deserialize)]
pub(crate) struct Reply {
    pub reply_id: String,
    /// The author's `open_id`.
    pub user_id: Option<UserId>,
    /// In seconds.
    pub create_time: Option<u64>,
    #[serde(default)]
    content: Value,
}

impl Comments<'_> {
    /// Returns `None` if there is no such comment, as also for a moment after it was written.
    pub(crate) async fn get(&self, id: &str) -> Result<Option<Comment>, ApiError> {
        let (route, body) = (format!("{COMMENTS}/batch_query"), json!({ "comment_ids": [id] }));
        let found: Data<Page<Comment>> = self.api.call(|| self.request(Method::POST, &route, "").json(&body)).await?;
        let Some(mut comment) = found.data.items.into_iter().flatten().next() else { return Ok(None) };
        if comment.has_more == Some(true) {
            comment.reply_list = Some(ReplyList { replies: Some(self.replies(Some(id)).await?) });
        }
        Ok(Some(comment))
    }

    /// What was written under the comment `thread`, or else on the whole document, oldest first.
    pub(crate) async fn replies(&self, thread: Option<&str>) -> Result<Vec<Reply>, ApiError> {
        let mut replies: Vec<Reply> = match thread {
            Some(id) => self.list(|| self.request(Method::GET, REPLIES, id)).await?,
            None => {
                let request = || self.request(Method::GET, COMMENTS, "").query(&[("is_whole", true)]);
                self.list(request).await?.into_iter().flat_map(Comment::into_replies).collect()
            }
        };
        replies.sort_by_key(|reply| reply.create_time);
        Ok(replies)
    }

    /// Writes under the comment `thread`, or else on the whole document. Returns the new reply's id if Feishu gives it.
    pub(crate) async fn add(&self, thread: Option<&str>, words: &str) -> Result<Option<String>, ApiError> {
        // Feishu refuses these characters unless they are escaped.
        let run = json!({ "type": "text_run", "text_run": { "text": text::escape_html(words) } });
        let reply = json!({ "content": { "elements": [run] } });
        let request = || match thread {
            Some(id) => self.request(Method::POST, REPLIES, id).json(&reply),
            None => self.request(Method::POST, COMMENTS, "").json(&json!({ "reply_list": { "replies": [reply] } })),
        };
        let Data { data } = self.api.call::<Data<Value>>(request).await?;
        Ok(data["reply_id"].as_str().or(data["reply_list"]["replies"][0]["reply_id"].as_str()).map(str::to_owned))
    }

    async fn list<T: DeserializeOwned>(&self, request: impl Fn() -> RequestBuilder) -> Result<Vec<T>, ApiError> {
        let (mut all, mut token) = (Vec::new(), None);
        for _ in 0..MAX_PAGES {
            let query = [("page_size", Some(PAGE_SIZE)), ("page_token", token.as_deref())];
            let page: Data<Page<T>> = self.api.call(|| request().query(&query)).await?;
            token = page.data.next_token();
            all.extend(page.data.items.unwrap_or_default());
            if token.is_none() {
                break;
            }
        }
        Ok(all)
    }

    fn request(&self, method: Method, route: &str, comment: &str) -> RequestBuilder {
        let query = [("file_type", self.document.kind), ("user_id_type", "open_id")];
        self.api.request(method, route, &[self.document.token, comment]).query(&query)
    }
}

impl Comment {
    pub(crate) fn into_replies(self) -> Vec<Reply> {
        self.reply_list.and_then(|list| list.replies).unwrap_or_default()
    }
}

impl Reply {
    pub(crate) fn is_by(&self, open_id: &str) -> bool {
        self.user_id.as_ref().is_some_and(|author| author.as_str() == open_id)
    }

    /// The words, with what `mention` gives for each `open_id` that they mention.
    pub(crate) fn text(&self, mention: impl Fn(&str) -> String) -> String {
        let piece = |element: &Value| match str_or_empty(&element["type"]) {
            "person" => mention(str_or_empty(&element["person"]["user_id"])),
            "docs_link" => str_or_empty(&element["docs_link"]["url"]).to_owned(),
            _ => unescape(str_or_empty(&element["text_run"]["text"])),
        };
        items(&self.content["elements"]).map(piece).collect::<String>().trim().to_owned()
    }
}

fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}
