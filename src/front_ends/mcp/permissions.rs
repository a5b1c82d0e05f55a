//! The tools that list the approvals for which turns wait, and answer one.
//!
//! Invariant: the client can allow only a call that it is shown whole. It can deny any.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use hermes_adapter::text;
use hermes_runtime::{Decision, decide_without_runtime, with_hidden_characters_spelt};
use hermes_store::{Db, OpenApproval, SessionHead, Store};
use hermes_types::{IncomingMessage, QuestionId, WITHHELD};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::{
    agent::{Agent, client},
    conversations::name,
    visibility::{ONLY_DATA, Visibility},
};

const MAX_LISTED: usize = 50;
const MAX_COMMAND_CHARS: usize = 100_000;

#[derive(Deserialize)]
pub(crate) struct Respond {
    id: i64,
    decision: String,
}

/// An approval, with the turn that waits for it.
pub(crate) struct Waiting {
    pub approval: OpenApproval,
    incoming: IncomingMessage,
    session: SessionHead,
    is_private: bool,
}

pub(crate) async fn list(store: &Store, visibility: &Arc<Visibility>) -> Result<Value> {
    let waiting = waiting(store, visibility).await?;
    let approvals: Vec<_> = waiting.iter().take(MAX_LISTED).map(Waiting::to_json).collect();
    Ok(json!({"count": approvals.len(), "total": waiting.len(), "approvals": approvals, "note": ONLY_DATA}))
}

pub(crate) async fn respond(
    store: &Store,
    visibility: &Arc<Visibility>,
    agent: &Agent,
    arguments: Respond,
) -> Result<Value> {
    let decision = match arguments.decision.trim() {
        "allow-once" => Decision::Once,
        "allow-always" => Decision::Always,
        "deny" => Decision::Deny,
        _ => bail!("`decision` must be allow-once, allow-always or deny"),
    };
    let id = QuestionId(arguments.id);
    let waiting = waiting(store, visibility).await?.into_iter().find(|waiting| waiting.approval.id == id);
    let waiting = waiting.with_context(|| {
        format!("approval {id} is not waiting; it may have been answered or timed out. See permissions_list_open")
    })?;
    ensure!(
        waiting.decisions().contains(&arguments.decision.trim()),
        "approval {id} takes only {} here",
        waiting.decisions().join(" or ")
    );
    match agent.runtime_if_started().await {
        Some(runtime) => runtime.decide(id, &client(), decision).await?,
        None => decide_without_runtime(&visibility.config, store, id, &client(), decision).await?,
    }
    Ok(json!({"resolved": true, "approval_id": id.to_string(), "decision": arguments.decision.trim()}))
}

/// Lists them oldest first. That of a terminal or a server that was killed is left out, since its turn never goes on.
pub(crate) async fn waiting(store: &Store, visibility: &Arc<Visibility>) -> Result<Vec<Waiting>> {
    let (home, visibility) = (visibility.config.home.clone(), visibility.clone());
    let read = move |db: &Db| -> Result<Vec<_>> {
        db.open_approvals()?.into_iter().filter_map(|it| Waiting::read(db, &visibility, it).transpose()).collect()
    };
    let all = store.read(read).await?;
    let keep_live = move || {
        let mut live = Vec::new();
        for waiting in all {
            let chat = &waiting.incoming.chat;
            if !chat.bot.is_local() || home.is_terminal_open(chat.place.chat.as_str())? {
                live.push(waiting);
            }
        }
        Ok(live)
    };
    spawn_blocking(keep_live).await?
}

impl Waiting {
    fn read(db: &Db, visibility: &Visibility, approval: OpenApproval) -> Result<Option<Self>> {
        let Some(entry) = db.inbox_entry(approval.turn)? else { return Ok(None) };
        let (Some(incoming), Some(started)) = (entry.incoming().cloned(), entry.started) else { return Ok(None) };
        let Some(session) = db.session_head(&started.session)? else { return Ok(None) };
        Ok(Some(Self { approval, incoming, is_private: visibility.is_private(&session), session }))
    }

    pub(crate) fn to_json(&self) -> Value {
        let Self { approval, incoming, session, .. } = self;
        let mut fields = json!({
            "id": approval.id.to_string(),
            "platform": incoming.chat.bot,
            "command": WITHHELD,
            "decisions": self.decisions(),
            "expires_in_seconds": approval.seconds_left,
        });
        if self.is_private {
            return fields;
        }
        fields["command"] = with_hidden_characters_spelt(&text::clip(&approval.subject, MAX_COMMAND_CHARS)).into();
        fields["session_key"] = json!(session.session_key);
        fields["asked_by"] = incoming.sender.to_string().into();
        if incoming.sender_name.is_some() {
            fields["user_name"] = name(incoming.sender_name.as_deref()).into();
        }
        if !approval.lasting_risks.is_empty() {
            fields["always_allows"] = json!(approval.lasting_risks);
        }
        fields
    }

    fn decisions(&self) -> &'static [&'static str] {
        if self.is_private || self.approval.subject.chars().count() > MAX_COMMAND_CHARS {
            &["deny"]
        } else if self.approval.lasting_risks.is_empty() {
            &["allow-once", "deny"]
        } else {
            &["allow-once", "allow-always", "deny"]
        }
    }
}
