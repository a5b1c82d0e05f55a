//! Where a route's message goes.
//!
//! Invariant: a payload chooses a chat, a thread or a repository only from the route's list of them. It may choose any
//! issue or pull request of such a repository, since all of them have the same readers.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use hermes_access::HomeChats;
use hermes_adapter::{Place, Platform, ThreadId, text};
use hermes_config::{Config, Platforms};
use hermes_runtime::enabled_platforms;
use hermes_types::{BotId, ChatRef};
use serde::Deserialize;

use crate::{
    github::{Issue, is_repository},
    payload::Payload,
    send_only::{chat_of_issue, chat_of_log},
    template::{Reader, fill, has_fields},
};

const LOG: &str = "log";
const GITHUB_COMMENT: &str = "github_comment";

/// A route's `deliver_extra`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ExtraKeys {
    chat_id: Option<String>,
    #[serde(alias = "message_thread_id")]
    thread_id: Option<String>,
    repo: Option<String>,
    pr_number: Option<String>,
}

/// A route's `deliver_allowed`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AllowedKeys {
    chat_id: Vec<String>,
    thread_id: Vec<String>,
    repo: Vec<String>,
}

pub(crate) enum Target {
    Log,
    /// Without a chat, it is the platform's home chat.
    Chat {
        platform: &'static Platform,
        chat: Option<Choice>,
        thread: Option<Choice>,
    },
    Comment {
        repo: Choice,
        number: String,
    },
}

/// A part of a target. It is fixed, or else a template with the values that it may give.
pub(crate) struct Choice {
    key: &'static str,
    template: String,
    allowed: Vec<String>,
}

impl Target {
    pub(crate) fn new(
        deliver: Option<&str>,
        extra: ExtraKeys,
        allowed: AllowedKeys,
        platforms: Platforms,
    ) -> Result<Self> {
        let name = deliver.unwrap_or(LOG).trim().to_lowercase();
        if name == LOG {
            ensure_all_used(&name, &[], &extra, &allowed)?;
            return Ok(Self::Log);
        }
        if name == GITHUB_COMMENT {
            ensure_all_used(&name, &["repo", "pr_number"], &extra, &allowed)?;
            let (Some(repo), Some(number)) = (extra.repo, extra.pr_number) else {
                bail!("`{GITHUB_COMMENT}` needs `repo` and `pr_number` under `deliver_extra`")
            };
            let repo = Choice::new("repo", repo, allowed.repo)?;
            for one in &repo.allowed {
                let owner = one.strip_suffix("/*").filter(|_| has_fields(&repo.template));
                let example = owner.map_or_else(|| one.clone(), |owner| format!("{owner}/name"));
                ensure!(is_repository(&example), "`{one}` is no repository; write it as owner/name");
            }
            ensure!(has_fields(&number) || Issue::number(&number).is_some(), "`pr_number` must be a number or a field");
            return Ok(Self::Comment { repo, number });
        }
        let platform = platforms.find(&name).with_context(|| {
            let names: Vec<_> = platforms.iter().map(|platform| platform.name).collect();
            format!("`deliver` is `{name}`, but must be {LOG}, {GITHUB_COMMENT} or one of {}", names.join(", "))
        })?;
        ensure_all_used(&name, &["chat_id", "thread_id"], &extra, &allowed)?;
        let chat = extra.chat_id.map(|it| Choice::new("chat_id", it, allowed.chat_id)).transpose()?;
        let thread = extra.thread_id.map(|it| Choice::new("thread_id", it, allowed.thread_id)).transpose()?;
        for id in chat.iter().flat_map(|chat| &chat.allowed) {
            place_on(platform, id)?;
            for thread in thread.iter().flat_map(|thread| &thread.allowed) {
                place_on(platform, &format!("{id}:{thread}"))?;
            }
        }
        Ok(Self::Chat { platform, chat, thread })
    }

    /// Fails if nothing could be delivered under these settings. A platform that is only down passes. It blocks.
    pub(crate) fn ensure_ready(&self, config: &Config, home_chats: &HomeChats) -> Result<()> {
        let Self::Chat { platform: Platform { name, title, .. }, chat, .. } = self else { return Ok(()) };
        let has_bot = enabled_platforms(config).any(|it| it.name == *name) || config.routed_platforms().contains(name);
        ensure!(has_bot, "{title} is not set up; run `hermes setup`, or change `deliver`");
        ensure!(
            chat.is_some() || home_chats.on(name).is_some(),
            "{title} has no home chat; send /sethome in one, or give `chat_id` under `deliver_extra`"
        );
        Ok(())
    }

    /// Fails if the payload chooses what the route does not allow.
    pub(crate) fn choose(&self, route: &str, payload: &Payload, home_chats: &HomeChats) -> Result<ChatRef> {
        match self {
            Self::Log => Ok(chat_of_log(route)),
            Self::Comment { repo, number } => {
                let number = fill(number, payload, Reader::Target);
                let issue = Issue::new(&repo.choose(payload)?, &number);
                let issue = issue.with_context(|| {
                    format!("`repo` and `pr_number` name no issue; the number is `{}`", text::preview(&number, 80))
                })?;
                Ok(chat_of_issue(&issue))
            }
            Self::Chat { platform, chat, thread } => {
                let mut place = match chat {
                    Some(chat) => place_on(platform, &chat.choose(payload)?)?,
                    None => home_chats.on(platform.name).context("there is no home chat")?.place,
                };
                if let Some(thread) = thread {
                    place.thread = Some(ThreadId::new(thread.choose(payload)?));
                }
                Ok(ChatRef { bot: BotId::of_platform(platform.name), place })
            }
        }
    }

    /// The value of `deliver`.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Log => LOG,
            Self::Comment { .. } => GITHUB_COMMENT,
            Self::Chat { platform, .. } => platform.name,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.kind())?;
        match self {
            Self::Log => Ok(()),
            Self::Comment { repo, number } => write!(out, " {}#{number}", repo.template),
            Self::Chat { chat, thread, .. } => {
                write!(out, ":{}", chat.as_ref().map_or("home", |chat| &chat.template))?;
                thread.iter().try_for_each(|thread| write!(out, ":{}", thread.template))
            }
        }
    }
}

impl Choice {
    fn new(key: &'static str, template: String, allowed: Vec<String>) -> Result<Self> {
        let template = template.trim().to_owned();
        if !has_fields(&template) {
            return Ok(Self { key, allowed: vec![template.clone()], template });
        }
        let example = if key == "repo" { "my-name/my-repo, my-org/*" } else { "ID, ID" };
        ensure!(
            !allowed.is_empty(),
            "its `{key}` is `{template}`, so a payload could choose any; add `deliver_allowed: {{{key}: [{example}]}}` \
             to the route, or give `hermes webhook add` the option --allow-{}",
            key.trim_end_matches("_id")
        );
        Ok(Self { key, template, allowed })
    }

    fn choose(&self, payload: &Payload) -> Result<String> {
        let chosen = fill(&self.template, payload, Reader::Target);
        // GitHub ignores the case of names.
        let covers_repo = |allowed: &String| match allowed.strip_suffix('*') {
            Some(owner) => text::starts_with(&chosen, owner),
            None => allowed.eq_ignore_ascii_case(&chosen),
        };
        ensure!(
            if self.key == "repo" { self.allowed.iter().any(covers_repo) } else { self.allowed.contains(&chosen) },
            "the payload's `{0}` is `{1}`, which the route does not list under `deliver_allowed.{0}`",
            self.key,
            text::preview(&chosen, 80)
        );
        Ok(chosen)
    }
}

/// A key without effect shows that the message would not go where it was meant to. `used` are the keys that `deliver`
/// reads.
fn ensure_all_used(deliver: &str, used: &[&str], extra: &ExtraKeys, allowed: &AllowedKeys) -> Result<()> {
    for (key, value, list) in [
        ("chat_id", &extra.chat_id, allowed.chat_id.as_slice()),
        ("thread_id", &extra.thread_id, &allowed.thread_id),
        ("repo", &extra.repo, &allowed.repo),
        ("pr_number", &extra.pr_number, &[]),
    ] {
        ensure!(
            value.is_none() || used.contains(&key),
            "`deliver` is `{deliver}`, which has no `{key}`; set `deliver` to the target that you mean, or remove \
             `deliver_extra.{key}`"
        );
        ensure!(
            value.is_some() || list.is_empty(),
            "`deliver_allowed.{key}` lists values, but no field chooses one; give `deliver_extra.{key}`, or remove \
             the list"
        );
    }
    Ok(())
}

fn place_on(platform: &Platform, id: &str) -> Result<Place> {
    (platform.parse_place)(id)
        .with_context(|| format!("`{id}` is no id on {}; `hermes send --list` shows the chats", platform.title))
}
