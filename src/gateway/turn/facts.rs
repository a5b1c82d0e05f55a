//! Recalls the facts that bear on a message before its turn begins, so that the store's thread does not wait for that.

use std::sync::Arc;

use anyhow::Result;
use hermes_access::Toolset;
use hermes_store::{Db, InboxEntry, MemoryUsed, Session, Store, Work};
use hermes_types::{Caller, InboxId, MEMORY_HEADING, Scope};
use tracing::warn;

use crate::{agent_settings::AgentSettings, turn::subject::Subject};

#[derive(Clone, Default)]
pub(crate) struct RecalledFacts {
    /// The entry and the scope that they were found for.
    found_for: Option<(InboxId, Option<Scope>)>,
    facts: Vec<(i64, String)>,
}

impl RecalledFacts {
    /// If the facts cannot be read, the turn goes on without them.
    pub(crate) async fn for_entry(store: &Store, agent: &Arc<AgentSettings>, entry: &InboxEntry) -> Self {
        if !agent.memories.keeps_facts || entry.started.is_some() {
            return Self::default();
        }
        let found = Self::find(store, agent, entry).await;
        found.inspect_err(|error| warn!("recalled no facts: {error:#}")).unwrap_or_default()
    }

    /// The facts that the session has not been told yet. None if the entry or its sender's rights have changed since.
    pub(crate) fn new_to_session(
        self,
        db: &Db,
        entry: &InboxEntry,
        caller: &Caller,
        session: &Session,
    ) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        let mut used = MemoryUsed { notes: session.prompt.system.contains(MEMORY_HEADING), facts: Vec::new() };
        if self.found_for == Some((entry.id, caller.scope.clone())) {
            for (id, text) in self.facts {
                used.facts.push(id);
                let line = format!("#{id} {text}");
                if !session.prompt.system.contains(&text) && !db.has_user_message_with(&session.id, &line)? {
                    lines.push(line);
                }
            }
        }
        db.trace_memory(entry.id, &used)?;
        Ok(lines)
    }

    async fn find(store: &Store, agent: &Arc<AgentSettings>, entry: &InboxEntry) -> Result<Self> {
        let shared = agent.clone();
        let work = entry.work.clone();
        let read = move |db: &Db| {
            let subject = match work {
                Work::Message(incoming) => Some(Subject::Chat(incoming)),
                Work::Job { run } => db.find_run(run)?.map(|run| Subject::Job(run.into())),
                _ => None,
            };
            let Some(subject) = subject else { return Ok(None) };
            Ok(subject.caller(&shared, db)?.map(|caller| (caller, subject.words().to_owned())))
        };
        if let Some((caller, words)) = store.read(read).await?
            && agent.grants.of(&caller).contains(&Toolset::Memory)
            && let Some(memory) = agent.memories.of(&caller)
        {
            let facts = memory.recall(store, words).await?;
            return Ok(Self { found_for: Some((entry.id, caller.scope.clone())), facts });
        }
        Ok(Self::default())
    }
}
