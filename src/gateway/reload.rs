//! Applies changed settings while an agent runs.
//!
//! Invariant: settings apply whole or not at all, so a broken edit leaves the last good ones in force.

use std::sync::Arc;

use anyhow::Result;
use hermes_adapter::text;
use hermes_base::{NoticeError, literal, notice, secrets};
use hermes_config::Config;
use hermes_model::Model;
use hermes_store::Db;
use hermes_types::OutgoingMessage;
use tokio::task::spawn_blocking;
use tracing::Instrument;

use crate::{agent_settings::AgentSettings, owner_chat, runtime::Runtime};

impl Runtime {
    /// Builds the agent's settings anew, and goes by them. It does not wait for the store.
    pub async fn reload(self: &Arc<Self>, config: Arc<Config>, model: Model) -> Result<()> {
        let runtime = self.clone();
        let settings = spawn_blocking(move || runtime.build_settings(config, model)).await??;
        let runtime = self.clone();
        tokio::spawn(
            async move {
                let current = runtime.agent.clone();
                let activate = move |db: &Db| {
                    // Settings that are newer still may have overtaken these while the store was away.
                    if settings.built_at > current.latest().built_at {
                        settings.access.activate(db)?;
                        db.after_commit(move || current.replace(settings));
                    }
                    db.wake_scheduler()
                };
                if let Err(error) = runtime.store.write_with_retry(activate).await {
                    return tracing::error!("keeping the last good settings: {error:#}");
                }
                tracing::info!("the changed settings are in force");
            }
            .in_current_span(),
        );
        Ok(())
    }

    /// Whoever has the agent change a setting from a chat does not see the log.
    pub async fn tell_owner_of_refusal(&self, refusal: NoticeError) -> Result<()> {
        let agent = self.agent.latest();
        let tell = move |db: &Db| {
            let Some(bot) = agent.bots.first() else { return Ok(()) };
            let Some((chat, language)) = owner_chat::find(&agent, db, &bot.id)? else { return Ok(()) };
            let cause = literal(text::preview(&secrets::redact(refusal.text(language)), 500));
            let text = notice!(language, "settings-refused", cause = cause);
            db.enqueue_outgoing(OutgoingMessage::new(chat, text, language)).map(drop)
        };
        self.store.write(tell).await
    }

    /// The MCP servers are replaced only once nothing else in the settings can be refused.
    fn build_settings(&self, config: Arc<Config>, model: Model) -> Result<Arc<AgentSettings>> {
        let settings = AgentSettings::new(config, model, &self.bots, &self.services)?;
        let servers = &self.services.mcp_servers;
        servers.replace(&settings.config, &servers.all())?;
        settings.models.keep_cooldowns_of(&self.agent.latest().models);
        Ok(settings.into())
    }
}
