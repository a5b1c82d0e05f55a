//! The service's messages as posts, and what people see of the bot's.

use std::sync::LazyLock;

use hermes_test_world::service::{Change, GROUPS, IncomingMessage, Media, PEOPLE};
use regex::Regex;
use serde_json::{Value, json};

use crate::{
    ids::{self, BOT},
    server::Server,
};

impl Server {
    /// All posts that are not deleted, oldest first.
    pub(crate) fn posts(&self) -> Vec<Value> {
        let history = self.service.read(|state| state.history.clone());
        let mut posts: Vec<Value> = Vec::new();
        for incoming in history.iter().filter(|incoming| incoming.reacts_to.is_none()) {
            let post = self.post(incoming);
            match incoming.change {
                None => posts.push(post),
                Some(Change::Delete(_)) => posts.retain(|old| old["id"] != post["id"]),
                Some(Change::Edit(_)) => {
                    posts.iter_mut().filter(|old| old["id"] == post["id"]).for_each(|old| *old = post.clone());
                }
            }
        }
        posts.extend(self.own_posts.lock().unwrap().values().cloned());
        posts.sort_by_key(|post| post["create_at"].as_u64());
        posts
    }

    pub(crate) fn find_post(&self, id: &str) -> Option<Value> {
        if !id.starts_with('t') {
            return self.posts().into_iter().find(|post| post["id"] == id);
        }
        let name = ids::thread(id);
        let chat = self.service.read(|state| {
            state.history.iter().find(|incoming| incoming.thread.as_deref() == Some(name)).map(IncomingMessage::chat)
        });
        let chat = chat.filter(|_| !self.condition(|conditions| conditions.deleted_threads.contains(&name)))?;
        Some(bare_post(id, "member", chat, &format!("thread {name}"), self.start - 86_400_000))
    }

    /// The post as it is after this message, edit or deletion.
    pub(crate) fn post(&self, incoming: &IncomingMessage) -> Value {
        let number = match incoming.change {
            Some(Change::Edit(number) | Change::Delete(number)) => number,
            None => incoming.number,
        };
        let mut text = match &incoming.text {
            text if incoming.mention => format!("@{BOT} {text}"),
            // A client takes a leading slash for a command to the server.
            text if text.starts_with('/') => format!(" {text}"),
            text => text.clone(),
        };
        if let Some(quoted) = &incoming.quotes {
            text = format!("{text}\n{}/demo/pl/{}", self.origin, ids::incoming(quoted.number));
        }
        let mut post = bare_post(&ids::incoming(number), incoming.user, incoming.chat(), &text, self.time_of(number));
        post["root_id"] = incoming.thread.as_deref().map(ids::root).unwrap_or_default().into();
        if let Some(Change::Edit(_)) = incoming.change {
            post["edit_at"] = self.time_of(incoming.number).into();
        }
        if incoming.user == "robot" {
            post["props"]["from_bot"] = "true".into();
        }
        if self.condition(|conditions| conditions.webhooks_of.contains(&incoming.user)) {
            post["props"] = json!({"from_webhook": "true", "override_username": "alerts"});
        }
        if let Some(file) = &incoming.file {
            let id = ids::id('f', &number.to_string());
            let mime = match file.kind {
                Media::Picture => "image/png",
                Media::Voice => "audio/ogg",
                Media::File => "",
            };
            post["file_ids"] = json!([id]);
            post["metadata"]["files"] =
                json!([{"id": id, "name": file.name, "mime_type": mime, "size": file.bytes.len()}]);
        }
        post
    }
}

pub(crate) fn bare_post(id: &str, user: &str, chat: &str, message: &str, time: u64) -> Value {
    json!({"id": id, "create_at": time, "update_at": time, "edit_at": 0, "delete_at": 0, "is_pinned": false,
        "user_id": ids::user(user), "channel_id": ids::channel(chat), "root_id": "", "original_id": "",
        "message": message, "type": "", "props": {}, "file_ids": null, "pending_post_id": "", "metadata": {}})
}

/// The type of a chat's channel, and its team.
pub(crate) fn type_and_team(chat: &str) -> (&'static str, String) {
    if GROUPS.contains(&chat) { ("O", ids::id('m', "demo")) } else { ("D", String::new()) }
}

/// Markdown without its invisible spaces and the backslashes of its escapes, which code does not have.
pub(crate) fn shown(markdown: &str) -> String {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\\([[:punct:]])|(```.*?```|`[^`]*`)").unwrap());
    ESCAPES.replace_all(markdown, "$1$2").replace('\u{200b}', "")
}

/// Whom a message notifies. The server cuts its text into words, and skips code and the targets of links.
pub(crate) fn pings(markdown: &str) -> Vec<String> {
    static SKIPPED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)\\([[:punct:]])|```.*?```|`[^`]*`|\]\([^ )]*\)").unwrap());
    let text = SKIPPED.replace_all(markdown, "$1").replace("&#64;", "@").replace("&commat;", "@").to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_@".contains(c));
    let names = words.filter_map(|word| word.trim_matches('_').strip_prefix('@'));
    let ping = |name| match name {
        "all" | "channel" | "here" => Some("everyone".to_owned()),
        name => PEOPLE.contains(&name).then(|| name.to_owned()),
    };
    let mut pings: Vec<_> = names.filter_map(ping).collect();
    pings.sort();
    pings.dedup();
    pings
}
