//! Takes the editor's requests in the order in which they come, and keeps the sessions that are open.
//!
//! Invariant: however the connection ends, every session is closed before `serve` returns.

use std::{collections::HashMap, pin::pin};

use agent_client_protocol::{
    Agent, Client, Error, on_receive_notification, on_receive_request,
    schema::ProtocolVersion,
    v1::{
        ConnectionTo, Responder,
        schema::{
            AgentCapabilities, AuthMethod, AuthMethodTerminal, CancelNotification, ClientRequest, Implementation,
            InitializeRequest, InitializeResponse, McpCapabilities, PromptCapabilities, SessionCapabilities,
            SessionCloseCapabilities, SessionForkCapabilities, SessionId, SessionListCapabilities,
            SessionResumeCapabilities,
        },
    },
};
use anyhow::{Context, Result, bail};
use futures_util::future::join_all;
use hermes_base::Language;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::{
    errors::{for_editor, invalid, unknown_session},
    session::{Session, SessionHandle},
    sessions::{self, LoadSettings, Sessions, Source, Workspace},
    stdio::{self, Output},
};

const MAX_OPEN_SESSIONS: usize = 100;

type OpenSessions = HashMap<SessionId, SessionHandle>;

enum Incoming {
    Request(Box<(ClientRequest, Responder)>),
    Cancel(SessionId),
}

struct Server<'a> {
    sessions: Sessions,
    open: &'a mut OpenSessions,
    /// That of errors.
    language: Language,
}

/// Serves one editor until it closes standard input, or `stop` completes.
pub async fn serve(load_settings: LoadSettings, language: Language, stop: impl Future<Output = ()>) -> Result<()> {
    let output = Output::new();
    let mut open = OpenSessions::new();
    let (requests, mut incoming) = mpsc::channel(1);
    let cancels = requests.clone();
    let take_requests = async |connection: ConnectionTo<Client>| {
        let sessions = Sessions::new(load_settings, connection.clone(), output.clone());
        let mut server = Server { sessions, open: &mut open, language };
        let mut stop = pin!(stop);
        loop {
            tokio::select! {
                biased;
                () = &mut stop => break,
                Some(next) = incoming.recv() => server.take(next).await,
                () = connection.incoming_closed() => break,
            }
        }
        close_all(&mut open).await;
        Ok(())
    };
    let served = Agent
        .v1()
        .name("hermes")
        .on_receive_request(
            async move |request: ClientRequest, responder, _| {
                let sent = requests.send(Incoming::Request((request, responder).into())).await;
                sent.map_err(|_| Error::request_cancelled())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |cancel: CancelNotification, _| {
                let _ = cancels.send(Incoming::Cancel(cancel.session_id)).await;
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(stdio::lines(output.clone()), take_requests)
        .await;
    close_all(&mut open).await;
    served.context("the connection to the editor has failed")
}

async fn close_all(open: &mut OpenSessions) {
    join_all(open.drain().map(|(_, session)| session.close())).await;
}

impl Server<'_> {
    async fn take(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Request(request) => self.answer(request.0, request.1).await,
            Incoming::Cancel(id) => {
                if let Some(session) = self.open.get(&id) {
                    session.cancel().await;
                }
            }
        }
    }

    async fn answer(&mut self, request: ClientRequest, responder: Responder) {
        let (outcome, opened) = match request {
            ClientRequest::PromptRequest(prompt) => match self.open.get(&prompt.session_id) {
                Some(session) => return session.prompt(prompt.prompt, responder.cast()).await,
                None => (Err(unknown_session(&prompt.session_id, "that session is not open; load it first")), None),
            },
            request => match self.carry_out(request).await {
                Ok((response, opened)) => (Ok(response), opened),
                Err(error) => (Err(error), None),
            },
        };
        let _ = responder.respond_with_result(outcome.map_err(|error| for_editor(error, self.language)));
        // An editor drops the updates of a session until it has that session's id.
        if let Some(session) = opened {
            self.open.insert(session.updates.editor.session.clone(), SessionHandle::start(session));
        }
    }

    /// Gives the response, and the session if one was opened.
    async fn carry_out(&mut self, request: ClientRequest) -> Result<(Value, Option<Session>)> {
        let is_load = matches!(request, ClientRequest::LoadSessionRequest(_));
        let (source, cwd, mcp_servers) = match request {
            ClientRequest::NewSessionRequest(it) => (Source::New, it.cwd, it.mcp_servers),
            ClientRequest::LoadSessionRequest(it) => (Source::Existing(it.session_id), it.cwd, it.mcp_servers),
            ClientRequest::ResumeSessionRequest(it) => (Source::Existing(it.session_id), it.cwd, it.mcp_servers),
            ClientRequest::ForkSessionRequest(it) => (Source::CopyOf(it.session_id), it.cwd, it.mcp_servers),
            ClientRequest::InitializeRequest(it) => return Ok((json!(introduction(&it)), None)),
            ClientRequest::ListSessionsRequest(it) => return Ok((json!(self.sessions.list(it).await?), None)),
            ClientRequest::CloseSessionRequest(it) => {
                self.close(&it.session_id).await;
                return Ok((json!({}), None));
            }
            ClientRequest::AuthenticateRequest(_) => bail!(invalid("there is no login; run `hermes acp --setup`")),
            _ => bail!(Error::method_not_found()),
        };
        // It is opened anew, since its folder or its servers may have changed.
        if let Source::Existing(id) = &source
            && self.open.contains_key(id)
        {
            self.sessions.check(id, cwd.clone()).await?;
            self.close(id).await;
        }
        if self.open.len() >= MAX_OPEN_SESSIONS {
            bail!(invalid(format!("{MAX_OPEN_SESSIONS} sessions are open; close some, or restart the editor")));
        }
        let has_new_id = !matches!(source, Source::Existing(_));
        let mut session = self.sessions.open(source, Workspace { cwd, mcp_servers }).await?;
        if is_load {
            sessions::replay(&mut session).await?;
        }
        let response = if has_new_id { json!({"sessionId": session.updates.editor.session}) } else { json!({}) };
        Ok((response, Some(session)))
    }

    async fn close(&mut self, id: &SessionId) {
        if let Some(session) = self.open.remove(id) {
            session.close().await;
        }
    }
}

fn introduction(request: &InitializeRequest) -> InitializeResponse {
    let sessions = SessionCapabilities::new()
        .list(SessionListCapabilities::new())
        .resume(SessionResumeCapabilities::new())
        .fork(SessionForkCapabilities::new())
        .close(SessionCloseCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    let mut response = InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("hermes", env!("CARGO_PKG_VERSION")));
    if request.client_capabilities.auth.terminal {
        let setup = AuthMethodTerminal::new("hermes-setup", "Choose a model").args(vec!["--setup".into()]);
        response.auth_methods.push(AuthMethod::Terminal(setup));
    }
    response
}
