//! Fetches the posts that came while the bot had no socket, since the server keeps no events for it.
//!
//! Invariant: the socket is open before the channels are listed, and the stored cursor moves only once all have been
//! read. So each post is either in what is read here or comes on the socket, also after a crash halfway.

use hermes_adapter::{Disconnect, Inbox};

use crate::{
    api::{Api, unless_gone},
    cursor::Cursor,
    history::{self, MAX_POSTS},
    inbound::{Inbound, Update},
    payloads::Channel,
};

const POSTS_PER_COMMIT: usize = 100;

/// Passes on the missed posts of `channels`, and gives the cursor from which the socket's events go on.
pub(crate) async fn run(
    api: &Api,
    inbound: &Inbound<'_>,
    channels: &[Channel],
    inbox: &dyn Inbox,
) -> Result<Cursor, Disconnect> {
    let listed_at = channels.iter().map(|channel| channel.last_post_at).fold(inbound.bot.create_at, u64::max);
    // What was written before the first start is not answered.
    let stored = Cursor::load(inbox, &inbound.bot).await?.unwrap_or_else(|| Cursor::at(listed_at));
    let mut cursor = stored.clone();
    for channel in channels.iter().filter(|channel| channel.last_post_at > stored.complete_until()) {
        let reading = history::posts_after(api, &channel.id, stored.complete_until());
        let Some(mut missed) = unless_gone(reading.await)? else { continue };
        if !missed.is_complete {
            inbox.warn(&format!("only the last {MAX_POSTS} posts that the bot missed in {} were read", channel.id));
        }
        missed.posts.retain(|post| post.create_at <= listed_at && !stored.lists(post));
        for posts in missed.posts.chunks(POSTS_PER_COMMIT) {
            posts.iter().for_each(|post| cursor.record(post));
            let updates = posts.iter().map(|post| Update::Posted { post: post.clone(), sender_name: None });
            inbox.accept(inbound.events(updates.collect()).await?, Vec::new()).await?;
        }
    }
    inbox.accept(Vec::new(), vec![cursor.to_state(&inbound.bot)]).await?;
    Ok(cursor)
}
