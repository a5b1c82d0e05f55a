//! `send_message`: says something in another chat, and tells whether it arrived.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use hermes_access::{Grants, Toolset};
use hermes_base::Language;
use hermes_jobs::has_chat_name;
use hermes_shell::ShellEnvironment;
use hermes_store::{Db, Delivery, DeliveryStatus, Store};
use hermes_types::{OutgoingMessage, Scope, ToolOutput};
use serde::Deserialize;
use serde_json::json;

use crate::{
    attach::{AllowedFiles, attach_files},
    built_in::typed::BuiltIn,
    effect::Reach,
    services::JobServices,
    tool::{Context, Loading, ToolInfo},
};

pub const STILL_TRYING: &str = "What is waiting stays in the outbox and is tried again, so do not send it twice.";
const MAX_LISTED: usize = 100;

pub(crate) struct SendMessage {
    pub store: Store,
    pub jobs: JobServices,
    pub grants: Arc<Grants>,
    pub shells: Arc<ShellEnvironment>,
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    action: Option<Verb>,
    target: Option<String>,
    message: Option<String>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Send,
    List,
}

impl BuiltIn for SendMessage {
    type Arguments = Arguments;

    fn info() -> ToolInfo {
        let description = "Send a message to another chat now, or list the chats. Your answer reaches this chat \
            without it.";
        let schema = json!({
            "type": "object",
            "properties": {
                "action": {"type": "string", "enum": ["send", "list"]},
                "target": {"type": "string", "description": "#group, @person, <platform>:<id, #group or @person>, or <platform> for its home chat"},
                "message": {"type": "string"},
            },
        });
        ToolInfo {
            loading: Loading::Deferred("write to another chat"),
            in_subagents: false,
            ..ToolInfo::new("send_message", Toolset::Messaging, description, schema)
        }
    }

    async fn reach(&self, arguments: &Arguments, cx: &Context<'_>) -> Result<Option<Reach>> {
        let target = arguments.target.clone().filter(|_| arguments.action != Some(Verb::List));
        let Some(target) = target else { return Ok(None) };
        let (jobs, caller) = (self.jobs.clone(), cx.caller.clone());
        let stays = move |db: &Db| Ok(jobs.manager(db, &caller).stays_in_chat(None, Some(&target)));
        Ok((!self.store.read(stays).await?).then_some(Reach::OtherChat))
    }

    async fn run(&self, arguments: Arguments, cx: &Context<'_>) -> Result<ToolOutput> {
        if arguments.action == Some(Verb::List) {
            return self.list(cx).await;
        }
        let target = arguments.target.context("give a `target`")?;
        let text = arguments.message.filter(|text| !text.trim().is_empty()).context("the `message` is empty")?;
        let allowed = AllowedFiles::of(cx.caller, Some(cx.session), &text, &self.grants, &self.store).await?;
        let reply = attach_files(&text, &allowed, cx.caller, &self.shells, &self.jobs.config.home).await;
        if has_chat_name(&target, self.jobs.config.platforms) {
            cx.turn.learn_groups().await;
        }

        let jobs = self.jobs.clone();
        let caller = cx.caller.clone();
        let session = cx.session.clone();
        let address = move |db: &Db| {
            let manager = jobs.manager(db, &caller);
            let mut messages = Vec::new();
            for to in manager.chats(&target)? {
                let mentionable = db.mentionable_in_session(&session, &caller.person, &to.bot)?;
                let outgoing = OutgoingMessage::new(to, String::new(), caller.language).pushed_by(&caller);
                messages.extend(reply.to_messages(OutgoingMessage { mentionable, ..outgoing }));
            }
            let chats: Vec<_> = messages.iter().map(|message| manager.describe_chat(&message.to)).collect();
            Ok((messages, chats))
        };
        let (messages, chats) = self.store.read(address).await?;
        let deliveries = cx.turn.deliver(messages).await?;
        let is_waiting = deliveries.iter().any(|delivery| delivery.state == DeliveryStatus::Waiting);
        let line = |(delivery, target)| Delivery { target, ..delivery }.to_string();
        let mut lines: Vec<_> = deliveries.into_iter().zip(chats).map(line).collect();
        if is_waiting {
            lines.push(STILL_TRYING.into());
        }
        Ok(lines.join("\n").into())
    }
}

impl SendMessage {
    async fn list(&self, cx: &Context<'_>) -> Result<ToolOutput> {
        ensure!(cx.caller.scope == Some(Scope::Owners), "the chats are listed only to an owner, in a direct chat");
        cx.turn.learn_groups().await;
        let chats = self.store.read(|db| db.known_chats(None)).await?;
        if chats.is_empty() {
            return Ok("No chat is known yet. Somebody must write to the bot, or add it to a group.".into());
        }
        let mut lines: Vec<_> = chats.iter().take(MAX_LISTED).map(|chat| chat.entry(Language::English)).collect();
        if chats.len() > MAX_LISTED {
            lines.push(format!("[These are the most recently used of {}. The others can be named too.]", chats.len()));
        }
        Ok(lines.join("\n").into())
    }
}
