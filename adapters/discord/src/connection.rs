//! The session with Discord's gateway, which outlives a socket.
//!
//! Invariant: a Resume names the last dispatch that is stored, so Discord resends whatever came after it.

use std::{
    convert::Infallible,
    sync::Once,
    time::{Duration, Instant},
};

use anyhow::anyhow;
use hermes_adapter::{
    AdapterContext, Disconnect, Inbox, MenuEntry,
    net::{Net, Socket},
};
use serde_json::{Value, json};
use serenity::{
    constants::Opcode,
    http::Route,
    model::gateway::{BotGateway, GatewayIntents},
};
use tokio::sync::{Mutex, mpsc, oneshot};

use crate::{
    api::Api,
    cache::Cache,
    catch_up,
    inbound::Reader,
    interactions::{self, Acknowledgement},
    payloads::{Ready, User},
    socket::{self, Dispatch, Payload},
};

const INTENTS: GatewayIntents = GatewayIntents::GUILDS
    .union(GatewayIntents::GUILD_MESSAGES)
    .union(GatewayIntents::DIRECT_MESSAGES)
    .union(GatewayIntents::GUILD_MESSAGE_REACTIONS)
    .union(GatewayIntents::DIRECT_MESSAGE_REACTIONS)
    .union(GatewayIntents::MESSAGE_CONTENT);
const IDENTIFY_GAP: Duration = Duration::from_secs(5);
/// Discord resets the token of a bot that uses up its day's Identifies, so the last few stay unused.
const SPARE_IDENTIFIES: u64 = 10;
/// How many dispatches may wait to be stored before the socket is left unread.
const QUEUE: usize = 512;
/// A session is dropped after this many Resumes in a row that brought nothing. The catch-up then fills the gap.
const MAX_FAILED_RESUMES: u32 = 3;

pub(crate) struct Connection {
    net: Net,
    menu: Vec<MenuEntry>,
    menu_sent: Once,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    session: Option<Session>,
    last_identify: Option<Instant>,
}

struct Session {
    id: String,
    resume_url: String,
    me: User,
    last_stored: u64,
    /// How many Resumes were tried since a dispatch was last stored.
    resumes: u32,
}

impl Connection {
    pub(crate) fn new(context: &AdapterContext<'_>) -> Self {
        Self { net: context.net.clone(), menu: context.menu.to_vec(), menu_sent: Once::new(), state: Mutex::default() }
    }

    pub(crate) async fn run(&self, api: &Api, cache: &Cache, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        let mut state = self.state.lock().await;
        state.session.take_if(|session| session.resumes >= MAX_FAILED_RESUMES);
        let (socket, handshake) = match &mut state.session {
            Some(session) => self.resume(api, session).await?,
            None => self.identify(api, &mut state.last_identify).await?,
        };
        // Reading and storing run side by side, so that heartbeats continue during a commit or a catch-up.
        let (queue, mut queued) = mpsc::channel(QUEUE);
        let listening = async { Ok(socket::listen(api, cache, socket, handshake, self.net.heartbeat(), queue).await) };
        let (ready_sender, ready_receiver) = oneshot::channel();
        let storing = async {
            let mut ready_sender = Some(ready_sender);
            let mut batch = Vec::new();
            while queued.recv_many(&mut batch, QUEUE).await > 0 {
                self.store(std::mem::take(&mut batch), &mut state.session, api, cache, inbox).await?;
                if let Some(ready_sender) = ready_sender.take()
                    && let Some(session) = &state.session
                {
                    let _ = ready_sender.send(session.me.id);
                }
            }
            Ok::<_, Disconnect>(())
        };
        let reading_backlog = async {
            if let Ok(me) = ready_receiver.await {
                catch_up::read_backlog(api, &Reader { me, cache }, inbox).await?;
            }
            std::future::pending().await
        };
        let (end, ()) = tokio::select! {
            ended = async { tokio::try_join!(listening, storing) } => ended,
            failed = reading_backlog => failed,
        }?;
        if !end.can_resume {
            state.session = None;
        }
        Err(end.reason)
    }

    async fn identify(&self, api: &Api, last: &mut Option<Instant>) -> Result<(Socket, Value), Disconnect> {
        if let Some(wait) = last.and_then(|last| IDENTIFY_GAP.checked_sub(last.elapsed())) {
            return Err(Disconnect::Pause { wait, cause: anyhow!("a new session may start only every five seconds") });
        }
        let BotGateway { url, session_start_limit: limit, .. } = api.get(Route::GatewayBot).await?;
        if limit.remaining <= SPARE_IDENTIFIES {
            let cause =
                anyhow!("today's {} new sessions are nearly used up; has the bot kept restarting?", limit.total);
            return Err(Disconnect::Pause { wait: Duration::from_millis(limit.reset_after), cause });
        }
        let socket = self.open_socket(&url).await?;
        *last = Some(Instant::now());
        let properties = json!({"os": std::env::consts::OS, "browser": "hermes", "device": "hermes"});
        let data = json!({"token": api.token(), "intents": INTENTS.bits(), "properties": properties});
        Ok((socket, json!({"op": Opcode::Identify, "d": data})))
    }

    async fn resume(&self, api: &Api, session: &mut Session) -> Result<(Socket, Value), Disconnect> {
        let socket = match self.open_socket(&session.resume_url).await {
            Ok(socket) => socket,
            // The session's own server may be gone for good.
            Err(_) => self.open_socket(&api.get::<BotGateway>(Route::GatewayBot).await?.url).await?,
        };
        // Only a Resume that gets a socket counts, since a failure to connect is the network's fault, not the
        // session's.
        session.resumes += 1;
        let data = json!({"token": api.token(), "session_id": session.id, "seq": session.last_stored});
        Ok((socket, json!({"op": Opcode::Resume, "d": data})))
    }

    async fn open_socket(&self, url: &str) -> Result<Socket, Disconnect> {
        Ok(self.net.open_socket(&format!("{}/?v=10&encoding=json", url.trim_end_matches('/'))).await?)
    }

    async fn store(
        &self,
        batch: Vec<Dispatch>,
        session: &mut Option<Session>,
        api: &Api,
        cache: &Cache,
        inbox: &dyn Inbox,
    ) -> Result<(), Disconnect> {
        let mut events = Vec::new();
        let mut newest = None;
        let mut last_number = None;
        let mut acknowledgements = Vec::new();
        for Dispatch { number, payload, mut acknowledgement } in batch {
            last_number = Some(number);
            if let Payload::Ready(ready) = &payload {
                *session = Some(self.begin(ready, number, api, cache, inbox).await?);
            }
            let Session { id: session_id, me, .. } =
                session.as_ref().ok_or_else(|| anyhow!("the session did not begin with a readable READY"))?;
            let reader = Reader { me: me.id, cache };
            match payload {
                Payload::Message(message) => {
                    if let Some(event) = reader.message(&message, message.is_in_server()).await? {
                        events.push(event);
                        newest = newest.max(Some(message.id));
                    }
                }
                Payload::Edit(message) => events.extend(reader.edit(&message).await?),
                Payload::Deletion(deletion) => events.extend(reader.deletion(&deletion).await?),
                Payload::Reaction(reaction, is_on) => {
                    // A reaction has no id, but a Resume brings it again under the same number.
                    events.extend(reader.reaction(format!("reaction-{session_id}-{number}"), &reaction, is_on).await?);
                }
                Payload::Interaction(interaction) => {
                    if let Some(acknowledgement) = &mut acknowledgement
                        && acknowledgement.has_expired().await
                    {
                        tracing::warn!("skipped a Discord command or press that its sender has seen fail");
                        continue;
                    }
                    acknowledgements.extend(acknowledgement);
                    events.extend(reader.interaction(&interaction).await?);
                }
                Payload::Channel(channel) => cache.add_channel(channel),
                Payload::Resumed => inbox.connected(&me.username),
                Payload::Ready(_) | Payload::Other => {}
            }
        }
        if !events.is_empty() {
            let state = Vec::from_iter(newest.map(catch_up::cursor_state));
            inbox.accept(events, state).await?;
        }
        acknowledgements.into_iter().for_each(Acknowledgement::send);
        if let Some((session, number)) = session.as_mut().zip(last_number) {
            session.last_stored = number;
            session.resumes = 0;
        }
        Ok(())
    }

    /// Starts a session. It catches up before any live message is stored, which keeps each chat in order and leaves no
    /// gap after a crash.
    async fn begin(
        &self,
        ready: &Ready,
        number: u64,
        api: &Api,
        cache: &Cache,
        inbox: &dyn Inbox,
    ) -> Result<Session, Disconnect> {
        inbox.connected(&ready.user.username);
        self.menu_sent.call_once(|| interactions::register_menu(api, ready.application.id, &self.menu));
        catch_up::run(api, &Reader { me: ready.user.id, cache }, inbox).await?;
        Ok(Session {
            id: ready.session_id.clone(),
            resume_url: ready.resume_gateway_url.clone(),
            me: ready.user.clone(),
            last_stored: number,
            resumes: 0,
        })
    }
}
