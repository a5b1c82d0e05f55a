//! Reads earlier posts: for the model, for a quotation, for catching up, and to find a send whose response was lost.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, SystemTime},
};

use anyhow::ensure;
use hermes_adapter::{Excerpt, MessageId, Outgoing, PastMessage, Place, ReadBack, json::non_empty};

use crate::{
    api::{self, Api, unless_gone},
    content,
    payloads::{KEY_PROPERTY, Post},
};

/// The most that the server gives.
const PAGE_SIZE: usize = 200;
pub(crate) const MAX_POSTS: usize = 2000;
/// How far the server's clock may be behind ours.
const CLOCK_SKEW: Duration = Duration::from_hours(1);

pub(crate) struct Recent {
    /// Oldest first.
    pub posts: Vec<Post>,
    /// False if there are more than [`MAX_POSTS`], and the oldest are left out.
    pub is_complete: bool,
}

/// A channel's posts that are newer than `time`, with those in threads.
///
/// It pages backwards, because the server's own `since` gives at most 1,000 posts, and not the first or the last.
pub(crate) async fn posts_after(api: &Api, channel: &str, time: u64) -> api::Result<Recent> {
    let mut found = BTreeMap::new();
    let (page_size, mut before) = (PAGE_SIZE.to_string(), String::new());
    let mut is_complete = false;
    for _ in 0..=MAX_POSTS / PAGE_SIZE {
        let query = [("per_page", page_size.as_str()), ("before", &before), ("skipFetchThreads", "true")];
        let page = api.channel_posts(channel, &query).await?;
        let oldest = page.first().map_or(0, |post| post.create_at);
        is_complete = page.len() < PAGE_SIZE || oldest <= time;
        // `before` compares only times, so the next page starts with the millisecond in which this one was cut.
        let boundary = page.iter().find(|post| post.create_at > oldest).or(page.first());
        before = boundary.map(|post| post.id.clone()).unwrap_or_default();
        let newer = page.into_iter().filter(|post| post.create_at > time);
        found.extend(newer.map(|post| ((post.create_at, post.id.clone()), post)));
        if is_complete {
            break;
        }
    }
    let surplus = found.len().saturating_sub(MAX_POSTS);
    Ok(Recent { posts: found.into_values().skip(surplus).collect(), is_complete: is_complete && surplus == 0 })
}

pub(crate) async fn read_back(api: &Api, message: &Outgoing, since: SystemTime) -> anyhow::Result<ReadBack> {
    let since = since.duration_since(SystemTime::UNIX_EPOCH)?.saturating_sub(CLOCK_SKEW).as_millis().try_into()?;
    let bot = api.me().await?;
    let recent = posts_after(api, message.to.place.chat.as_str(), since).await?;
    Ok(match recent.posts.iter().find(|post| post.is_by(&bot) && post.props[KEY_PROPERTY] == message.key) {
        Some(post) => ReadBack::Arrived(Some(MessageId::new(&post.id))),
        None if recent.is_complete => ReadBack::Absent,
        None => ReadBack::Unknown,
    })
}

pub(crate) async fn read(
    api: &Api,
    place: &Place,
    before: Option<&MessageId>,
    limit: usize,
) -> anyhow::Result<Vec<PastMessage>> {
    let before = before.map_or("", MessageId::as_str);
    // Some of the posts will be the server's own notes.
    let page_size = (2 * limit).min(PAGE_SIZE).to_string();
    let mut posts = match &place.thread {
        None => {
            let query = [("per_page", page_size.as_str()), ("before", before), ("collapsedThreads", "true")];
            api.channel_posts(place.chat.as_str(), &query).await?
        }
        Some(root) if root.as_str() == before => Vec::new(),
        Some(root) => {
            let end = if before.is_empty() { None } else { unless_gone(api.post(before).await)? };
            let end = end.map_or(0, |post| post.create_at).to_string();
            let query = [("perPage", page_size.as_str()), ("direction", "up"), ("fromCreateAt", &end)];
            api.thread_posts(root.as_str(), &query).await?
        }
    };
    posts.retain(Post::is_message);
    let kept_at_start = usize::from(place.thread.is_some()).min(limit).min(posts.len());
    posts.drain(kept_at_start..kept_at_start + posts.len().saturating_sub(limit));
    let excerpts = excerpts(api, &posts).await?;
    let past =
        |(post, excerpt): (&Post, _)| PastMessage { id: MessageId::new(&post.id), sent_at: post.sent_at(), excerpt };
    Ok(posts.iter().zip(excerpts).map(past).collect())
}

/// The post behind a permalink.
pub(crate) async fn look_up(api: &Api, place: &Place, id: &MessageId) -> anyhow::Result<Vec<Excerpt>> {
    let post = api.post(id.as_str()).await?;
    // The bot may be in channels that the people here are not.
    ensure!(post.channel_id == place.chat.as_str(), "the linked post is in another channel");
    Ok(excerpts(api, &[post]).await?)
}

async fn excerpts(api: &Api, posts: &[Post]) -> api::Result<Vec<Excerpt>> {
    let bot = api.me().await?;
    let authors: BTreeSet<_> = posts.iter().map(|post| post.user_id.as_str()).collect();
    let users = api.users_by_id(&Vec::from_iter(authors)).await?;
    let author = |post: &Post| {
        if post.is_from_webhook() {
            return Some(format!("{} (webhook)", non_empty(&post.props["override_username"]).unwrap_or("somebody")));
        }
        users.iter().find(|user| user.id == post.user_id).map(|user| user.username.clone())
    };
    let excerpt = |post| Excerpt {
        author: author(post),
        is_ours: post.is_by(&bot),
        text: content::text(post),
        attachments: content::attachments(post),
    };
    Ok(posts.iter().map(excerpt).collect())
}
