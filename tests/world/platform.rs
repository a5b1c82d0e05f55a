//! A running fake platform, in the words that tests use.

use std::{ops::Deref, sync::Arc};

use super::{
    model::markers,
    service::{Fake, Fault, Post, Said, Service, State},
};

const ENTRIES: [hermes_adapter::Platform; 7] = [
    hermes_feishu::PLATFORM,
    hermes_telegram::PLATFORM,
    hermes_discord::PLATFORM,
    hermes_slack::PLATFORM,
    hermes_matrix::PLATFORM,
    hermes_dingtalk::PLATFORM,
    hermes_wecom::PLATFORM,
];

#[derive(Clone)]
pub struct Platform {
    pub fake: Arc<dyn Fake>,
    pub origin: String,
    service: Service,
}

/// A message in a person's direct chat.
pub fn direct(user: &'static str, text: &str) -> Said {
    Said { user, text: text.into(), ..Said::default() }
}

/// A message in the group `team` that mentions the bot.
pub fn mention(user: &'static str, text: &str) -> Said {
    Said { group: Some("team"), mention: true, ..direct(user, text) }
}

/// A mention in the thread `one` of that group.
pub fn in_thread(user: &'static str, text: &str) -> Said {
    Said { thread: Some("one".into()), ..mention(user, text) }
}

/// Bare text is said by ada, in her direct chat.
impl From<&str> for Said {
    fn from(text: &str) -> Self {
        direct("ada", text)
    }
}

impl Platform {
    pub async fn start(fake: impl Fake + 'static) -> Self {
        let service = Service::default();
        let origin = super::serve(|origin| fake.routes(service.clone(), origin)).await;
        Self { fake: Arc::new(fake), origin, service }
    }

    /// What the program's registry holds for it.
    pub fn entry(&self) -> hermes_adapter::Platform {
        ENTRIES.into_iter().find(|entry| entry.name == self.fake.name()).unwrap()
    }

    pub fn variable(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.fake.name().to_uppercase())
    }

    /// A chat as a delivery target.
    pub fn target(&self, chat: &str) -> String {
        format!("{}:{}", self.fake.name(), self.fake.chat_id(chat))
    }

    pub fn say(&self, said: impl Into<Said>) -> Said {
        self.service.say(said.into())
    }

    /// Says something that holds a marker such as `Q1`, and waits for the post that holds `A1`.
    pub async fn ask(&self, said: impl Into<Said>) -> Post {
        let said = self.say(said);
        self.shows(said.chat(), &format!("A{}", markers('Q', &said.text).pop().expect("a marker"))).await
    }

    /// Says something, and waits for the next post in its chat that holds `expected`.
    pub async fn tell(&self, said: impl Into<Said>, expected: &str) -> Post {
        let before = self.read(|state| state.posts.len());
        let said = self.say(said);
        self.until(expected, |state| find(&state.posts[before..], said.chat(), expected)).await
    }

    /// Waits for a post in `chat` that holds `text`.
    pub async fn shows(&self, chat: &str, text: &str) -> Post {
        self.until(text, |state| find(&state.posts, chat, text)).await
    }

    pub fn posts(&self, chat: &str) -> Vec<Post> {
        self.read(|state| state.posts.iter().filter(|post| post.chat == chat).cloned().collect())
    }

    /// All that the bot has said in `chat`.
    pub fn text(&self, chat: &str) -> String {
        self.posts(chat).iter().map(|post| post.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// The numbers of the answers in `chat`, in order.
    pub fn answers(&self, chat: &str) -> Vec<u32> {
        markers('A', &self.text(chat))
    }

    /// Lets the next sends meet these faults. `None` lets one through.
    pub fn fail_sends(&self, faults: impl IntoIterator<Item = Option<Fault>>) {
        self.change(|state| state.faults = faults.into_iter().collect());
    }

    /// Waits until a send that holds `text` has been tried.
    pub async fn attempted(&self, text: &str) {
        let is_tried = |state: &State| state.attempts.iter().any(|post| post.text.contains(text)).then_some(());
        self.until("an attempt to send", is_tried).await;
    }
}

impl Deref for Platform {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.service
    }
}

fn find(posts: &[Post], chat: &str, text: &str) -> Option<Post> {
    posts.iter().find(|post| post.chat == chat && post.text.contains(text)).cloned()
}
