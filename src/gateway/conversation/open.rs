//! Opens a conversation of the operator's, as a terminal or an editor holds one.
//!
//! Invariant: it is open in one place at a time, and nothing that was left unfinished in it goes on.

use std::sync::Arc;

use anyhow::{Context, Result};
use hermes_adapter::{ChatId, MenuEntry};
use hermes_config::Config;
use hermes_mcp::settings::ServerSettings;
use hermes_model::Model;
use hermes_store::{Db, Session, Store};
use hermes_types::{Caller, Prompt, SessionKey, TERMINAL};
use serde_json::Value;
use tokio::task::spawn_blocking;

use crate::{
    bot::bots::Bots,
    commands::table,
    conversation::events::ConversationEvents,
    local::LocalRuntime,
    runtime::{Runtime, Serves},
};

pub struct LocalConversation {
    pub id: ChatId,
    pub local: LocalRuntime,
    /// The events that come outside any request.
    pub events: ConversationEvents,
}

#[derive(Clone)]
pub enum Opening {
    New,
    /// A conversation that has no session yet.
    Empty(ChatId),
    Resume(Session),
    /// A new conversation that begins with the finished turns of this session.
    CopyOf(Session),
}

impl LocalConversation {
    /// Nothing runs before [`LocalRuntime::start`].
    pub async fn open(config: Arc<Config>, store: Store, model: Model, opening: Opening) -> Result<Self> {
        let id = match &opening {
            Opening::New | Opening::CopyOf(_) => ChatId::new(format!("{:012x}", fastrand::u64(..1 << 48))),
            Opening::Empty(id) => id.clone(),
            Opening::Resume(session) => session.session_key.terminal_chat(),
        };
        let (operator, chat) = (config.operator(), id.clone());
        let local = spawn_blocking(move || LocalRuntime::open(config, store, model, &chat)).await??;
        let local = local.context("that session is open in another terminal or editor; close it there first")?;
        // Nobody is waiting any more for what is unfinished, and it carries the flags of whoever left it, such as
        // `--yolo`.
        local.close_unfinished().await?;
        let session_key = SessionKey::of_terminal(&id);
        let enter = move |db: &Db| match opening {
            Opening::New | Opening::Empty(_) => Ok(()),
            // A background task's session goes on as the conversation itself.
            Opening::Resume(session) => db.resume_session(&Session { session_key, ..session }),
            Opening::CopyOf(original) => copy(db, &original, &session_key, &operator),
        };
        local.runtime.store.write(enter).await?;
        Ok(Self { events: local.runtime.conversation_events(&id)?, id, local })
    }

    /// Fails if [`Self::open`] would because of a setting. It starts nothing, and takes no lock.
    pub async fn check_settings(config: Arc<Config>, store: Store, model: Model) -> Result<()> {
        let serves = Serves::Terminal(ChatId::new(TERMINAL));
        spawn_blocking(move || Runtime::new(config, store, model, Bots::default(), serves).map(drop)).await?
    }

    /// There is none until something is said, also after `/new`.
    pub async fn session(&self) -> Result<Option<Session>> {
        let session_key = SessionKey::of_terminal(&self.id);
        self.local.runtime.store.read(move |db| db.current_session(&session_key)).await
    }

    pub fn commands(&self) -> Vec<MenuEntry> {
        table::menu(self.local.runtime.agent.latest().language(None))
    }

    /// Gives this conversation alone a further MCP server. `fields` are those of an entry under `mcp_servers`.
    pub fn add_mcp_server(&self, name: &str, fields: &Value) -> Result<()> {
        let runtime = &self.local.runtime;
        runtime.services.mcp_servers.add(&runtime.agent.latest().config, ServerSettings::new(name, fields)?)
    }
}

fn copy(db: &Db, original: &Session, session_key: &SessionKey, operator: &Caller) -> Result<()> {
    let copy = db.start_session(session_key, TERMINAL, operator, Prompt::default())?;
    db.copy_history(&original.id, &copy.id, None)?;
    db.save_preferences(&copy.id, &original.preferences)
}
