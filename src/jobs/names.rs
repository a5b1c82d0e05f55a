//! Names chats, and the creator of a job.
//!
//! Invariant: the names of other chats are shown only in the owners' scope.

use anyhow::Result;
use hermes_adapter::{ChatKind, text};
use hermes_base::Language;
use hermes_store::KnownChat;
use hermes_types::{ChatRef, Job, NoHomeChat, Scope};

use crate::manager::JobManager;

const MAX_NAME_CHARS: usize = 60;

impl JobManager<'_> {
    /// The chat's id, with its kind and its name as far as they are known and the caller's chat may be told them.
    pub fn describe_chat(self, chat: &ChatRef) -> String {
        if self.origin().is_some_and(|origin| origin.without_thread() == chat.without_thread()) {
            return format!("{chat} (this chat)");
        }
        let known = match self.db.known_chat(chat).ok().flatten() {
            Some(known) if self.may_see_all_chats() => known.description(Language::English),
            Some(KnownChat { kind: ChatKind::Group, .. }) => "a group".into(),
            Some(KnownChat { kind: ChatKind::Direct, .. }) => "a direct chat".into(),
            None => return chat.to_string(),
        };
        format!("{chat} ({known})")
    }

    /// The chats that the job's targets mean now, each [described](Self::describe_chat).
    pub fn describe_targets(self, job: &Job) -> String {
        let describe = |chat| match chat {
            Ok(chat) => self.describe_chat(&chat),
            Err(NoHomeChat(platform)) => format!("{platform} (no home chat)"),
        };
        let chats: Vec<_> = self.chats_of(job).into_iter().map(describe).collect();
        if chats.is_empty() { job.targets.to_string() } else { chats.join(", ") }
    }

    /// The name of each chat that the job reports to, or else its id.
    pub fn target_labels(self, job: &Job) -> Vec<String> {
        let label = |chat: ChatRef| match self.db.known_chat(&chat).ok().flatten() {
            Some(known) if known.name.is_some() && self.may_see_all_chats() => known.label(),
            _ => chat.to_string(),
        };
        self.chats_of(job).into_iter().flatten().map(label).collect()
    }

    /// The name of the job's creator, or else their id. There is none for a job that was made on the command line.
    pub fn creator_name(self, job: &Job) -> Result<Option<String>> {
        if job.creator.signed_in_as().bot.is_local() {
            return Ok(None);
        }
        let name = self.db.profile(&job.creator)?.name;
        Ok(Some(name.map_or_else(|| job.creator.to_string(), |name| text::preview(&name, MAX_NAME_CHARS))))
    }

    /// The job's creator with their present role, such as `Ada (member)`.
    pub fn describe_creator(self, job: &Job) -> Result<String> {
        let Some(name) = self.creator_name(job)? else { return Ok("the command line".into()) };
        let role = self.creators_role(job)?.map_or("no longer let in", |role| role.name());
        Ok(format!("{name} ({role})"))
    }

    pub(crate) fn chats_of(self, job: &Job) -> Vec<Result<ChatRef, NoHomeChat>> {
        job.targets.resolve(job.origin.as_ref(), &self.home_chats.all())
    }

    pub(crate) fn may_see_all_chats(self) -> bool {
        self.caller.scope == Some(Scope::Owners)
    }
}
