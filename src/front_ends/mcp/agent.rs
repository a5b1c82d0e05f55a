//! The runtime that answers `ask`, and the conversations that the client names.
//!
//! A local runtime has a chat to itself, so each server takes the first of `mcp-1`, `mcp-2`, … that no other has. A
//! conversation's name is its session's title, and the session moves to the chat of whichever server goes on with it.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use hermes_adapter::{ChatId, Place, UserId};
use hermes_config::Config;
use hermes_runtime::{Accepted, Conversation, Follower, Input, LocalRuntime, Runtime, Submission, Submitter};
use hermes_store::{Db, Session, Store};
use hermes_types::{BotId, ChatRef, MCP_SERVER, Person, SessionId, TurnOptions};
use tokio::{sync::Mutex, task::spawn_blocking};
use tokio_util::sync::CancellationToken;

use crate::settings::Settings;

/// How many servers on one home can have been asked something.
const MAX_SERVERS: usize = 100;
const MAX_UNFINISHED: usize = 32;
const IN_USE: &str = "another MCP client waits for an answer in that conversation; try again later, or name another";

pub(crate) struct Agent {
    store: Store,
    started: Mutex<Option<Started>>,
    closing: CancellationToken,
}

struct Started {
    local: LocalRuntime,
    config: Arc<Config>,
    submitter: Submitter,
}

/// Who asks and decides, in the audit trail and in reports of usage.
pub(crate) fn client() -> Person {
    Person { bot: BotId::of_platform(MCP_SERVER), id: UserId::new("local") }
}

impl Agent {
    pub(crate) fn new(store: Store, closing: CancellationToken) -> Self {
        Self { store, started: Mutex::default(), closing }
    }

    pub(crate) async fn submit(
        &self,
        settings: &Settings,
        text: String,
        name: Option<String>,
    ) -> Result<(Arc<Runtime>, Accepted, Follower)> {
        let mut started = self.started.lock().await;
        let started = self.renew(&mut started, settings).await?;
        let mut session = None;
        if let Some(name) = &name {
            session = Some(started.session_named(name.clone()).await?);
        }
        let submission = Submission {
            input: Input { text, ..Input::default() },
            conversation: session.clone().map_or(Conversation::New, Conversation::Session),
            options: TurnOptions { takes_approvals: true, ..TurnOptions::default() },
            max_unfinished: Some(MAX_UNFINISHED),
            ..Submission::default()
        };
        let runtime = started.local.runtime.clone();
        let (accepted, follower) = runtime.submit(&started.submitter, submission).await?;
        // A session that had expired hands its name on.
        if let (Some(name), Some(successor)) = (name, accepted.session.clone())
            && accepted.session != session
        {
            self.store.write(move |db| db.set_title(&successor, &name)).await?;
        }
        Ok((runtime, accepted, follower))
    }

    pub(crate) async fn runtime(&self, settings: &Settings) -> Result<Arc<Runtime>> {
        let mut started = self.started.lock().await;
        Ok(self.renew(&mut started, settings).await?.local.runtime.clone())
    }

    pub(crate) async fn runtime_if_started(&self) -> Option<Arc<Runtime>> {
        self.started.lock().await.as_ref().map(|started| started.local.runtime.clone())
    }

    /// Stops the turns that are not finished, since nobody is left to read their answers.
    pub(crate) async fn stop_when_closing(&self) -> Result<()> {
        self.closing.cancelled().await;
        let Some(mut started) = self.started.lock().await.take() else { return Ok(()) };
        let closed = started.local.close_unfinished().await;
        started.local.stop().await.and(closed)
    }

    /// Starts the runtime if there is none. One whose settings have changed is replaced once it has no work.
    async fn renew<'a>(&self, started: &'a mut Option<Started>, settings: &Settings) -> Result<&'a Started> {
        ensure!(!self.closing.is_cancelled(), "the server is closing; keep its input open until the answer has come");
        let config = settings.config().await?;
        if let Some(old) = started.as_ref().filter(|old| !Arc::ptr_eq(&old.config, &config)) {
            let handler = old.local.runtime.handler.clone();
            let is_idle = self.store.read(move |db| db.inbox_is_empty(&handler)).await?;
            if let Some(mut old) = started.take_if(|_| is_idle) {
                old.local.stop().await?;
            }
        }
        let running = match started.take() {
            Some(running) => running,
            None => self.start(config, settings).await?,
        };
        Ok(started.insert(running))
    }

    async fn start(&self, config: Arc<Config>, settings: &Settings) -> Result<Started> {
        let (store, main_model) = (self.store.clone(), settings.program.main_model);
        let open = move || {
            for number in 1..=MAX_SERVERS {
                let chat = ChatId::new(format!("{MCP_SERVER}-{number}"));
                if let Some(local) = LocalRuntime::open(config.clone(), store.clone(), main_model(&config)?, &chat)? {
                    return Ok(Started { local, config, submitter: Submitter { person: client(), name: None, chat } });
                }
            }
            bail!("{MAX_SERVERS} other MCP clients are asking this agent; close one")
        };
        let mut new = spawn_blocking(open).await??;
        new.local.close_unfinished().await?;
        new.local.start();
        Ok(new)
    }
}

impl Started {
    /// Gives the session with this title or id, which is then in this server's chat. The first use of a name starts it.
    async fn session_named(&self, name: String) -> Result<SessionId> {
        let store = &self.local.runtime.store;
        let wanted = name.clone();
        let earlier = store.read(move |db| db.find_session(MCP_SERVER, Some(&wanted))).await?;
        if let Some(earlier) = &earlier {
            let own_chat = ChatRef { bot: client().bot, place: Place::chat(&self.submitter.chat) };
            if earlier.session_key.may_be_in(&own_chat) {
                return Ok(earlier.id.clone());
            }
            self.close_abandoned_turns(earlier).await?;
        } else if looks_like_session_id(&name) {
            bail!(
                "no conversation of `ask` has that session_id; it may have been deleted, or be a chat's. Leave out \
                 `conversation`, or give a name, to start a new one"
            );
        }
        let empty =
            self.local.runtime.start_session(&self.submitter, None, None).await?.context("no session was started")?;
        let take_over = move |db: &Db| {
            let Some(earlier) = earlier else { return db.set_title(&empty, &name).map(|_| empty) };
            ensure!(db.queue_length(&earlier.session_key)? == 0, IN_USE);
            let id = earlier.id.clone();
            db.resume_session(&Session { session_key: db.session(&empty)?.session_key, ..earlier })?;
            db.delete_session(&empty)?;
            Ok(id)
        };
        store.write(take_over).await
    }

    /// Closes what a server that was killed has left unfinished in the session. It fails if that server still runs.
    async fn close_abandoned_turns(&self, session: &Session) -> Result<()> {
        let (store, session_key) = (&self.local.runtime.store, session.session_key.clone());
        let entries = store.read(move |db| db.queued_entries(&session_key)).await?;
        let Some(incoming) = entries.iter().find_map(|entry| entry.incoming()) else { return Ok(()) };
        let (home, chat) = (self.config.home.clone(), incoming.chat.place.chat.clone());
        ensure!(!spawn_blocking(move || home.is_terminal_open(chat.as_str())).await??, IN_USE);
        store.write(move |db| entries.iter().try_for_each(|entry| db.cancel_entry(entry))).await
    }
}

/// A session's id starts with its date and time, as in `20270102_064621_8b3d7ca7`.
fn looks_like_session_id(name: &str) -> bool {
    let is_number = |part: &str, digits| part.len() == digits && part.bytes().all(|byte| byte.is_ascii_digit());
    let [date, time, rest] = name.splitn(3, '_').collect::<Vec<_>>()[..] else { return false };
    is_number(date, 8) && is_number(time, 6) && rest.chars().all(|c| c.is_ascii_hexdigit() || c == '_')
}
