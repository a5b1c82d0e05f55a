//! Recalls the facts that bear on a message before its turn begins, so that the store's thread does not wait for that.

use anyhow::Result;
use hermes_access::Toolset;
use hermes_store::{Db, InboxEntry, MemoryUsed, Session, Store, Work};
use hermes_types::{Caller, InboxId, MEMORY_HEADING};
use tracing::warn;

use crate::{agent_settings::AgentSettings, turn::subject::Subject};

/// Each fact's id and text.
#[derive(Clone, Default)]
pub(crate) struct RecalledFacts(Vec<(i64, String)>);

impl RecalledFacts {
    /// If the facts cannot be read, the turn goes on without them.
    pub(crate) async fn find(
        store: &Store,
        agent: &AgentSettings,
        entry: &InboxEntry,
        subject: &Subject,
        caller: &Caller,
    ) -> Self {
        let is_new = entry.started.is_none() && matches!(entry.work, Work::Message(_) | Work::Job { .. });
        if is_new
            && agent.memories.keeps_facts
            && agent.grants.of(caller).contains(&Toolset::Memory)
            && let Some(memory) = agent.memories.of(caller)
        {
            match memory.recall(store, subject.words().to_owned()).await {
                Ok(facts) => return Self(facts),
                Err(error) => warn!("recalled no facts: {error:#}"),
            }
        }
        Self::default()
    }

    /// The facts that the session has not been told yet.
    pub(crate) fn new_to_session(self, db: &Db, entry: InboxId, session: &Session) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        let mut used = MemoryUsed { notes: session.prompt.system.contains(MEMORY_HEADING), facts: Vec::new() };
        for (id, text) in self.0 {
            used.facts.push(id);
            let line = format!("#{id} {text}");
            if !session.prompt.system.contains(&text) && !db.has_user_message_with(&session.id, &line)? {
                lines.push(line);
            }
        }
        db.trace_memory(entry, &used)?;
        Ok(lines)
    }
}
