//! Finds, opens and lists the conversations that an editor calls sessions.
//!
//! An editor's session id is the id of a conversation, not of one of its sessions. So it stays the same after `/new`,
//! and an editor that is only opened leaves no empty session for `hermes --continue` to find.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use agent_client_protocol::{
    Client,
    v1::{
        ConnectionTo,
        schema::{self, ListSessionsRequest, ListSessionsResponse, McpServer, SessionInfo},
    },
};
use anyhow::{Context, Result, bail, ensure};
use futures_util::future::LocalBoxFuture;
use hermes_adapter::ChatId;
use hermes_base::explain;
use hermes_config::Config;
use hermes_model::Model;
use hermes_runtime::{LocalConversation, Opening};
use hermes_shell::{Sandbox, ShellEnvironment};
use hermes_store::{Db, EditorSession, Store};
use hermes_types::{Role, SessionId, SessionKey, TurnOptions};
use serde_json::{Map, Value, json};
use tokio::task::spawn_blocking;

use crate::{
    editor::Editor,
    errors::{invalid, unknown_session},
    session::Session,
    stdio::Output,
    updates::Updates,
};

const PAGE_SIZE: usize = 50;
const MAX_REPLAYED_MESSAGES: usize = 2000;
const INSTRUCTIONS: &str = "It is in their code editor, which shows Markdown.";

/// Reads the settings as they are now, and chooses the model.
pub type LoadSettings = Box<dyn Fn() -> LocalBoxFuture<'static, Result<(Config, Model)>>>;

pub(crate) struct Sessions {
    load_settings: LoadSettings,
    connection: ConnectionTo<Client>,
    output: Output,
    /// It is opened when it is first needed, so that the editor is told what is wrong with it.
    store: Option<Store>,
}

pub(crate) enum Source {
    New,
    Existing(schema::SessionId),
    CopyOf(schema::SessionId),
}

/// What the editor gives a session each time that it opens it.
pub(crate) struct Workspace {
    pub cwd: PathBuf,
    pub mcp_servers: Vec<McpServer>,
}

impl Sessions {
    pub(crate) fn new(load_settings: LoadSettings, connection: ConnectionTo<Client>, output: Output) -> Self {
        Self { load_settings, connection, output, store: None }
    }

    pub(crate) async fn open(&mut self, source: Source, workspace: Workspace) -> Result<Session> {
        let (config, model, store) = self.load().await?;
        let (shared, cwd) = (config.clone(), workspace.cwd.clone());
        let workdir = spawn_blocking(move || working_folder(&shared, &cwd)).await??;
        let (opening, given_id) = match source {
            Source::New => (Opening::New, None),
            Source::Existing(id) => (find(&store, &id).await?, Some(id)),
            Source::CopyOf(id) => match find(&store, &id).await? {
                Opening::Resume(original) => (Opening::CopyOf(original), None),
                _ => (Opening::New, None),
            },
        };
        let conversation = LocalConversation::open(config.clone(), store.clone(), model, opening).await?;
        let session_key = SessionKey::of_terminal(&conversation.id);
        let (key, folder) = (session_key.clone(), stored_form(&workspace.cwd));
        store.write(move |db| db.save_editor_folder(&key, &folder)).await?;

        let mut remarks = Vec::new();
        if let Err(reason) = workdir {
            remarks.push(format!("I work in my usual folder and not in the editor's, because {reason}."));
        }
        for server in workspace.mcp_servers {
            if let Err(error) = add_mcp_server(&conversation, server) {
                let cause = explain(&error, config.operator().language);
                remarks.push(format!("One of the editor's MCP servers is left out: {cause}"));
            }
        }
        let session = given_id.unwrap_or_else(|| conversation.id.to_string().into());
        let editor = Editor { connection: self.connection.clone(), output: self.output.clone(), session };
        let options = TurnOptions {
            workdir: workdir.ok(),
            instructions: Some(INSTRUCTIONS.into()),
            takes_approvals: true,
            ..TurnOptions::default()
        };
        let updates = Updates::new(editor, conversation.local.runtime.clone(), session_key, workspace.cwd);
        Ok(Session { conversation, options, updates, remarks })
    }

    /// Fails if a session that is open could not be opened again, once it was closed.
    pub(crate) async fn check(&mut self, id: &schema::SessionId, cwd: PathBuf) -> Result<()> {
        let (config, model, store) = self.load().await?;
        find(&store, id).await?;
        LocalConversation::check_settings(config.clone(), store, model).await?;
        spawn_blocking(move || working_folder(&config, &cwd).map(drop)).await?
    }

    pub(crate) async fn list(&mut self, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
        let offset: u32 = match request.cursor {
            Some(cursor) => cursor.parse().map_err(|_| invalid("that is no `nextCursor`; list from the start"))?,
            None => 0,
        };
        let (offset, folder) = (offset as usize, request.cwd.as_deref().map(stored_form));
        let (_, _, store) = self.load().await?;
        let found = store.read(move |db| db.editor_sessions(folder.as_deref(), PAGE_SIZE + 1, offset)).await?;
        let next = if found.len() > PAGE_SIZE { Some((offset + PAGE_SIZE).to_string()) } else { None };
        let info = |EditorSession { session_key, folder, summary }| {
            SessionInfo::new(session_key.terminal_chat().to_string(), folder)
                .title(summary.label().to_owned())
                .updated_at(summary.active_at.to_string())
        };
        Ok(ListSessionsResponse::new(found.into_iter().take(PAGE_SIZE).map(info).collect()).next_cursor(next))
    }

    async fn load(&mut self) -> Result<(Arc<Config>, Model, Store)> {
        let (config, model) = (self.load_settings)().await?;
        let home = config.home.clone();
        let store = match self.store.take() {
            Some(store) => store,
            None => spawn_blocking(move || Store::open(&home, None)).await??,
        };
        self.store = Some(store.clone());
        Ok((config.into(), model, store))
    }
}

/// Shows the editor what has been said in a session that it has loaded.
pub(crate) async fn replay(session: &mut Session) -> Result<()> {
    let Some(current) = session.conversation.session().await? else { return Ok(()) };
    let read = move |db: &Db| {
        Ok((db.last_messages_as_written(&current.id, MAX_REPLAYED_MESSAGES)?, db.todos(&current.id)?.is_empty()))
    };
    let (history, lacks_plan) = session.conversation.local.runtime.store.read(read).await?;
    session.updates.replay(history).await;
    if !lacks_plan {
        session.updates.show_plan().await;
    }
    Ok(())
}

/// `id` may also be that of a terminal's session, as `hermes sessions list` shows it.
async fn find(store: &Store, id: &schema::SessionId) -> Result<Opening> {
    let chat = ChatId::new(id);
    let find = move |db: &Db| {
        let session_key = SessionKey::of_terminal(&chat);
        let named = db.session_if_kept(&SessionId(chat.to_string()))?.filter(|it| it.session_key.is_terminal());
        Ok(match db.current_session(&session_key)?.or(named) {
            Some(session) => Some(Opening::Resume(session)),
            None => db.editor_folder(&session_key)?.map(|_| Opening::Empty(chat)),
        })
    };
    store.read(find).await?.ok_or_else(|| unknown_session(id, "there is no such session; it may have been deleted"))
}

/// The inner error says why the agent does not work in a folder that exists. It blocks.
fn working_folder(config: &Config, cwd: &Path) -> Result<Result<PathBuf, &'static str>> {
    let folder = cwd.canonicalize().ok().filter(|folder| cwd.is_absolute() && folder.is_dir());
    let folder = folder.ok_or_else(|| invalid(format!("`cwd` is {cwd:?}; give the absolute path of a folder")))?;
    let sandbox = Sandbox::new(config)?;
    Ok(if !ShellEnvironment::is_backend_local(config)? {
        Err("`terminal.backend` has commands run on another machine")
    } else if sandbox.is_user_home_within(&folder) {
        // Writes in the working folder need no approval.
        Err("that holds your whole home folder; open a project's folder")
    } else if sandbox.working_folder(folder.clone())? != folder
        || sandbox.sandbox_rules_blocking(Role::Owner, Vec::new()).is_hidden(&folder)
    {
        Err("the sandbox hides that from commands")
    } else {
        Ok(folder)
    })
}

/// The same with a slash at its end as without.
fn stored_form(cwd: &Path) -> String {
    cwd.components().as_path().to_string_lossy().into_owned()
}

fn add_mcp_server(conversation: &LocalConversation, server: McpServer) -> Result<()> {
    let (name, fields) = match server {
        McpServer::Stdio(server) => {
            let env: Map<_, _> = server.env.into_iter().map(|it| (it.name, Value::from(it.value))).collect();
            (server.name, json!({"command": server.command, "args": server.args, "env": env}))
        }
        McpServer::Http(server) => {
            let headers: Map<_, _> = server.headers.into_iter().map(|it| (it.name, Value::from(it.value))).collect();
            (server.name, json!({"url": server.url, "headers": headers}))
        }
        _ => bail!("only a program or streamable HTTP can be used, and not SSE"),
    };
    ensure!(!name.trim().is_empty(), "it has no name");
    conversation.add_mcp_server(&name, &fields).with_context(|| format!("`{name}`"))
}
