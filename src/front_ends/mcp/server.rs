//! Speaks MCP on standard input and output, and hands each call to its tool.
//!
//! Invariant: a result is one JSON text. That of a call which failed has `error`, and is marked as an error.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use hermes_adapter::text;
use hermes_base::secrets;
use hermes_config::{Config, read_section};
use hermes_store::{Db, Store};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::{RequestContext, ServerInitializeError},
    transport::async_rw::AsyncRwTransport,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::{
    io::{stdin, stdout},
    sync::Semaphore,
};
use tokio_util::{io::InspectReader, sync::CancellationToken};

use crate::{
    agent::Agent,
    ask, catalog, conversations,
    events::Events,
    permissions, sending,
    settings::{Program, Settings},
    visibility::{Included, Visibility},
};

const MAX_LINE_BYTES: usize = 4 << 20;
const MAX_CALLS_AT_ONCE: usize = 64;
const MAX_ERROR_CHARS: usize = 2000;

struct Server {
    store: Store,
    settings: Settings,
    events: Events,
    agent: Agent,
    calls: Semaphore,
    /// This is cancelled at the end of the input. Calls that wait then end, and the others still get their results.
    closing: CancellationToken,
}

/// Serves one client, until it closes standard input or `stop` completes.
pub async fn serve(
    config: Config,
    store: Store,
    program: Program,
    included: Included,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let closing = CancellationToken::new();
    let server = Arc::new(Server {
        settings: Settings::new(config, program, included),
        events: Events::starting_now(store.clone()).await?,
        agent: Agent::new(store.clone(), closing.clone()),
        calls: Semaphore::new(MAX_CALLS_AT_ONCE),
        store,
        closing,
    });
    let speaking = async {
        let _closes_at_end = server.closing.drop_guard_ref();
        tokio::select! {
            outcome = speak(server.clone()) => outcome,
            () = stop => Ok(()),
            never = server.store.watch_other_processes() => match never {},
        }
    };
    let (spoken, stopped) = tokio::join!(speaking, server.agent.stop_when_closing());
    spoken.and(stopped)
}

async fn speak(server: Arc<Server>) -> Result<()> {
    // The library tells of the input's end only after it has waited 5 s for the calls that run.
    let closing = server.closing.clone();
    let input = InspectReader::new(stdin(), move |read: &[u8]| {
        if read.is_empty() {
            closing.cancel();
        }
    });
    let transport = AsyncRwTransport::new_server(input, stdout()).with_max_line_length(MAX_LINE_BYTES);
    match server.serve(transport).await {
        Ok(running) => running.waiting().await.map(drop).context("an internal error stopped the MCP server"),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(anyhow!("the MCP client did not open the connection as the protocol asks: {}", short(error))),
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("hermes", env!("CARGO_PKG_VERSION")))
            .with_instructions(catalog::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(catalog::tools()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(call.arguments.unwrap_or_default());
        let result = match Box::pin(self.call(&call.name, &arguments, &request)).await {
            Ok(result) => result,
            Err(error) => match error.downcast::<ErrorData>() {
                Ok(of_protocol) => return Err(of_protocol),
                Err(error) => json!({"error": short(error)}),
            },
        };
        let content = vec![ContentBlock::text(result.to_string())];
        Ok(if result["error"].is_null() { CallToolResult::success(content) } else { CallToolResult::error(content) }
            .into())
    }
}

impl Server {
    async fn call(&self, tool: &str, arguments: &Value, request: &RequestContext<RoleServer>) -> Result<Value> {
        let Self { store, settings, events, agent, calls, closing } = self;
        let _permit =
            calls.try_acquire().map_err(|_| anyhow!("{MAX_CALLS_AT_ONCE} calls are running; wait for one to end"))?;
        match tool {
            "conversations_list" => self.read(conversations::list, arguments).await,
            "conversation_get" => self.read(conversations::get, arguments).await,
            "messages_read" => self.read(conversations::read, arguments).await,
            "attachments_fetch" => self.read(conversations::fetch_attachments, arguments).await,
            "events_poll" => events.poll(settings, parse(arguments)?).await,
            "events_wait" => {
                let wait = closing.run_until_cancelled(events.wait(settings, parse(arguments)?));
                request.ct.run_until_cancelled(wait).await.flatten().context("the call was cancelled")?
            }
            "channels_list" => sending::list(store, settings, parse(arguments)?).await,
            "messages_send" => sending::send(store, settings, parse(arguments)?).await,
            "permissions_list_open" => permissions::list(store, &settings.visibility().await?).await,
            "permissions_respond" => {
                permissions::respond(store, &settings.visibility().await?, agent, parse(arguments)?).await
            }
            "ask" => ask::ask(agent, settings, parse(arguments)?, request).await,
            _ => {
                let message = format!("there is no tool `{}`; tools/list gives their names", text::preview(tool, 60));
                Err(ErrorData::invalid_params(message, None).into())
            }
        }
    }

    /// Runs a tool that only reads the store.
    async fn read<A: DeserializeOwned + Send + 'static>(
        &self,
        tool: fn(&Db, &Visibility, A) -> Result<Value>,
        arguments: &Value,
    ) -> Result<Value> {
        let (arguments, visibility) = (parse(arguments)?, self.settings.visibility().await?);
        self.store.read(move |db| tool(db, &visibility, arguments)).await
    }
}

/// Reads them as leniently as settings, since models write `"5"` for 5, and null or `""` for what they leave out.
fn parse<A: DeserializeOwned>(arguments: &Value) -> Result<A> {
    read_section(arguments)
        .map_err(|error| anyhow!("wrong arguments: {}", error.to_string().trim_start_matches("``: ")))
}

/// An error may repeat a whole argument.
fn short(error: impl std::fmt::Display) -> String {
    text::clip(&secrets::redact(&format!("{error:#}")), MAX_ERROR_CHARS).into_owned()
}
