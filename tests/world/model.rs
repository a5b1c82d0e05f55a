//! A model server that follows a script, on all three wires. Unless told otherwise, it answers each `Q7` with `A7`.
//!
//! Scripts see every request and write every reply in the form of Chat Completions, which `wires` translates.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Body,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use base64::prelude::*;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, watch},
    time::timeout,
};

use crate::{loopback::serve, wait::TIMEOUT, wires::Writer};

pub use crate::wires::Wire;

/// Any key that starts with this is accepted.
pub const KEY: &str = "sk-test-0123456789abcdef";
/// How the user message of a background review starts.
pub const REVIEW: &str = "[Review.";
const EVENT_STREAM: [(&str, &str); 1] = [("content-type", "text/event-stream")];

#[derive(Clone)]
pub struct Model {
    pub origin: String,
    shared: Shared,
}

#[derive(Clone)]
struct Shared {
    script: Arc<Mutex<Script>>,
    seen: watch::Sender<Seen>,
}

type Script = Box<dyn FnMut(&Call) -> Reply + Send>;

#[derive(Default)]
struct Seen {
    calls: Vec<Call>,
    violations: Vec<String>,
    /// Requests whose user message holds any of these get no answer for now.
    held: Vec<String>,
    delay: Duration,
}

pub struct StreamedReply(mpsc::UnboundedSender<String>);

impl StreamedReply {
    pub fn write(&self, text: &str) {
        self.0.send(text.into()).unwrap();
    }

    /// Waits until the program has given up the request.
    pub async fn cancelled(&self) {
        timeout(TIMEOUT, self.0.closed()).await.expect("the request is cancelled");
    }

    pub fn finish(self, text: &str) {
        self.write(text);
    }
}

/// One request to the model.
#[derive(Clone, Debug)]
pub struct Call {
    /// The request in the form of Chat Completions, whichever wire format it came in.
    pub json: Value,
    pub raw: RawRequest,
}

#[derive(Clone, Debug)]
pub struct RawRequest {
    pub wire: Wire,
    pub headers: HeaderMap,
    pub key: Option<String>,
    pub body: Value,
}

pub enum Reply {
    Text(String),
    /// On the wires that sign or encrypt it, reasoning comes first.
    Tools(Vec<(&'static str, Value)>),
    Status(u16, String),
    /// Status 429, with this `Retry-After`.
    RateLimit(u32),
    /// These events and no others, sent one byte at a time.
    Events(Vec<Value>),
    /// Keep-alive lines without end.
    Stall,
    /// The usual answer, after a block of reasoning of which nothing comes for this long. Anthropic pings meanwhile.
    HiddenThinking(Duration),
    /// Text, piece by piece as the test gives it, until the sender is dropped.
    Streamed(mpsc::UnboundedReceiver<String>),
    /// One JSON document in place of a stream.
    Whole(Value),
}

impl Reply {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    /// A stream of these deltas that ends for this reason.
    pub fn deltas(deltas: impl IntoIterator<Item = Value>, reason: &str) -> Self {
        let last = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]});
        Self::Events(deltas.into_iter().map(chunk).chain([last]).collect())
    }

    pub fn echo(call: &Call) -> Self {
        let answers: Vec<_> = markers('Q', &call.user_message()).iter().map(|number| format!("A{number}")).collect();
        Self::Text(if answers.is_empty() { "ok".into() } else { answers.join(" ") })
    }

    /// The usual answer, for 1,000 tokens and a cent.
    pub fn priced(call: &Call) -> Self {
        let Self::Text(text) = Self::echo(call) else { unreachable!() };
        let usage = json!({
            "prompt_tokens": 900, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 450}, "cost": 0.01,
        });
        let end = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage});
        Self::Events(vec![chunk(json!({"content": text})), end])
    }
}

impl Model {
    pub async fn start() -> Self {
        let shared = Shared { script: Arc::new(Mutex::new(Box::new(Reply::echo))), seen: Default::default() };
        let on = |wire| post(move |State(shared), headers, Json(body)| complete(shared, wire, headers, body));
        let routes = Router::new()
            .route("/v1/chat/completions", on(Wire::ChatCompletions))
            .route("/v1/messages", on(Wire::Messages))
            .route("/v1/responses", on(Wire::Responses))
            .route("/v1/models", get(list))
            .layer(DefaultBodyLimit::disable());
        Self { origin: serve(|_| routes.with_state(shared.clone())).await, shared }
    }

    /// The variables that make it the main model, on this wire.
    pub fn env(&self, wire: Wire) -> Vec<(String, String)> {
        let (prefix, model, provider) = match wire {
            Wire::ChatCompletions => ("OPENAI", "test-model", None),
            Wire::Messages => ("ANTHROPIC", "claude-test", Some("anthropic")),
            Wire::Responses => ("XAI", "grok-test", Some("xai")),
        };
        let mut env = vec![
            (format!("{prefix}_BASE_URL"), format!("{}/v1", self.origin)),
            (format!("{prefix}_API_KEY"), KEY.into()),
            ("HERMES_MODEL".into(), model.into()),
        ];
        env.extend(provider.map(|id| ("HERMES_PROVIDER".into(), id.into())));
        env
    }

    pub fn script(&self, script: impl FnMut(&Call) -> Reply + Send + 'static) {
        *self.shared.script.lock().unwrap() = Box::new(script);
    }

    /// The next requests get these replies, and later ones the usual answer. A review, which can come at any time, takes none.
    pub fn replies(&self, replies: impl IntoIterator<Item = Reply>) {
        let mut replies = Vec::from_iter(replies).into_iter();
        self.script(move |call| {
            let next = (!call.user_message().starts_with(REVIEW)).then(|| replies.next());
            next.flatten().unwrap_or_else(|| Reply::echo(call))
        });
    }

    /// The next request is answered piece by piece with what the test writes, until the handle is dropped.
    pub fn stream_reply(&self) -> StreamedReply {
        let (sender, pieces) = mpsc::unbounded_channel();
        self.replies([Reply::Streamed(pieces)]);
        StreamedReply(sender)
    }

    /// On each marker, the model calls that tool once and then answers.
    pub fn use_tools(&self, plan: impl IntoIterator<Item = (&'static str, &'static str, Value)>) {
        let plan: Vec<_> = plan.into_iter().collect();
        self.script(move |call| match plan.iter().find(|(marker, ..)| call.user_message().contains(marker)) {
            Some((_, tool, arguments)) if call.tool_result().is_none() => Reply::Tools(vec![(tool, arguments.clone())]),
            _ => Reply::echo(call),
        });
    }

    /// Keeps the model from answering user messages that hold `marker`, until [`release`](Self::release).
    pub fn hold(&self, marker: &str) {
        self.shared.seen.send_modify(|seen| seen.held.push(marker.into()));
    }

    /// From now on each reply begins only after this time.
    pub fn delay_replies(&self, delay: Duration) {
        self.shared.seen.send_modify(|seen| seen.delay = delay);
    }

    pub fn release(&self) {
        self.shared.seen.send_modify(|seen| seen.held.clear());
    }

    /// The requests whose user message holds `marker`. All of them, if that is empty.
    pub fn calls(&self, marker: &str) -> Vec<Call> {
        self.shared.seen.borrow().calls.iter().filter(|call| call.user_message().contains(marker)).cloned().collect()
    }

    /// The last request whose user message holds `marker`.
    pub fn last(&self, marker: &str) -> Call {
        self.calls(marker).pop().unwrap_or_else(|| panic!("the model was not asked {marker}"))
    }

    /// The tool result at the end of the [`last`](Self::last) request for `marker`.
    pub fn result(&self, marker: &str) -> String {
        self.last(marker).tool_result().expect("a tool was called").to_owned()
    }

    /// Waits for a request whose user message holds `marker`.
    pub async fn asked(&self, marker: &str) -> Call {
        self.asked_times(marker, 1).await
    }

    pub async fn asked_times(&self, marker: &str, times: usize) -> Call {
        let is_asked =
            |seen: &Seen| seen.calls.iter().filter(|call| call.user_message().contains(marker)).count() >= times;
        let _ = timeout(TIMEOUT, self.shared.seen.subscribe().wait_for(is_asked)).await;
        self.calls(marker)
            .get(times - 1)
            .cloned()
            .unwrap_or_else(|| panic!("the model was not asked {marker} {times} times"))
    }

    /// Forgets the requests so far, which a long run could not hold.
    pub fn forget(&self) {
        self.shared.seen.send_modify(|seen| seen.calls.clear());
    }

    pub fn violations(&self) -> Vec<String> {
        self.shared.seen.borrow().violations.clone()
    }
}

impl Call {
    pub fn messages(&self) -> &[Value] {
        self.json["messages"].as_array().unwrap()
    }

    pub fn system(&self) -> &str {
        content(&self.messages()[0])
    }

    pub fn transcript(&self) -> String {
        self.messages().iter().map(content).collect::<Vec<_>>().join("\n")
    }

    /// The last user message, without the quoted lines of its chat context.
    pub fn user_message(&self) -> String {
        let asked = self.messages().iter().rfind(|message| message["role"] == "user").map_or("", content);
        own_lines(asked).collect::<Vec<_>>().join("\n")
    }

    /// The bytes of the pictures in all its messages.
    pub fn pictures(&self) -> Vec<Vec<u8>> {
        let parts = self.messages().iter().filter_map(|message| message["content"].as_array()).flatten();
        let encoded = parts.filter_map(|part| part["image_url"]["url"].as_str()?.split_once(";base64,"));
        encoded.map(|(_, data)| BASE64_STANDARD.decode(data).unwrap()).collect()
    }

    /// The last message, if it is a tool's result.
    pub fn tool_result(&self) -> Option<&str> {
        self.messages().last().filter(|message| message["role"] == "tool").map(content)
    }

    pub fn tools(&self) -> Vec<&str> {
        self.json["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|tool| tool["function"]["name"].as_str().unwrap())
            .collect()
    }

    /// Providers answer 400 unless each tool call is followed by exactly its result.
    fn fault(&self) -> Option<&'static str> {
        let mut open: Vec<&Value> = Vec::new();
        for message in self.messages() {
            if message["role"] == "tool" {
                let Some(index) = open.iter().position(|id| **id == message["tool_call_id"]) else {
                    return Some("a result answers no call");
                };
                open.remove(index);
            } else if open.is_empty() {
                open = message["tool_calls"].as_array().into_iter().flatten().map(|call| &call["id"]).collect();
                if message["role"] == "assistant" && open.is_empty() && content(message).is_empty() {
                    return Some("an assistant message is empty");
                }
            } else {
                break;
            }
        }
        (!open.is_empty()).then_some("a call has no result")
    }
}

/// The numbers of the words such as `Q7` in `text`.
pub fn markers(prefix: char, text: &str) -> Vec<u32> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter_map(|word| word.strip_prefix(prefix)?.parse().ok())
        .collect()
}

/// The event that carries one delta.
pub fn chunk(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]})
}

fn content(message: &Value) -> &str {
    message["content"].as_str().or(message["content"][0]["text"].as_str()).unwrap_or_default()
}

async fn list() -> Json<Value> {
    Json(json!({"data": [{"id": "other-model"}, {"id": "test-model"}]}))
}

async fn complete(shared: Shared, wire: Wire, headers: HeaderMap, body: Value) -> Response {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap().trim_start_matches("Bearer ").to_owned());
    let key = header(if wire == Wire::Messages { "x-api-key" } else { "authorization" });
    // Like a local server it needs no key, and like a provider it quotes a wrong one.
    if let Some(wrong) = key.as_ref().filter(|key| !key.starts_with(KEY)) {
        return error(401, &format!("Incorrect API key provided: {wrong}"));
    }
    let read = wire.read(&body).and_then(|request| {
        let call = Call { json: request, raw: RawRequest { wire, key, headers: headers.clone(), body: body.clone() } };
        let lacks_version = wire == Wire::Messages && header("anthropic-version").is_none();
        call.fault().or(lacks_version.then_some("anthropic-version is required")).map_or(Ok(call), Err)
    });
    let call = match read {
        Ok(call) => call,
        Err(fault) => {
            shared.seen.send_modify(|seen| seen.violations.push(format!("{fault}: {body}")));
            return error(400, fault);
        }
    };
    shared.seen.send_modify(|seen| seen.calls.push(call.clone()));
    let user_message = call.user_message();
    let _ =
        shared.seen.subscribe().wait_for(|seen| !seen.held.iter().any(|marker| user_message.contains(marker))).await;

    let delay = shared.seen.borrow().delay;
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }

    let reply = (shared.script.lock().unwrap())(&call);
    let mut writer = Writer::new(wire, body);
    let (mut delta, finish) = match reply {
        Reply::Text(text) => (json!({"content": text}), "stop"),
        Reply::Tools(tools) => {
            let tool_call = |(index, (name, arguments)): (usize, (&str, Value))| {
                let id = format!("call_{}_{index}", call.messages().len());
                json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments.to_string()}})
            };
            (json!({"tool_calls": tools.into_iter().enumerate().map(tool_call).collect::<Vec<_>>()}), "tool_calls")
        }
        Reply::Status(status, message) => return error(status, &message),
        Reply::RateLimit(seconds) => return ([("retry-after", seconds)], error(429, "Slow down")).into_response(),
        Reply::Events(events) => {
            let text: String = events.iter().map(|event| writer.write(event)).collect();
            return trickle(text.into_bytes().into_iter().map(|byte| vec![byte]), Duration::ZERO);
        }
        Reply::Stall => {
            let keep_alive = format!(": keep-alive\n\n{}", writer.write(&chunk(json!({"content": ""}))));
            return trickle(std::iter::repeat(keep_alive.into_bytes()), Duration::from_millis(100));
        }
        Reply::HiddenThinking(duration) => {
            let gap = Duration::from_millis(100);
            let start = writer.write(&chunk(json!({"reasoning_content": " "})));
            let ping = if wire == Wire::Messages { "event: ping\ndata: {\"type\": \"ping\"}\n\n" } else { ":\n\n" };
            let pings = std::iter::repeat_n(ping.to_owned(), duration.div_duration_f32(gap) as usize);
            let answer = json!({"content": format!("A{}", markers('Q', &user_message)[0])});
            let end = writer.write(&json!({"choices": [{"index": 0, "delta": answer, "finish_reason": "stop"}]}));
            return trickle([start].into_iter().chain(pings).chain([end]).map(String::into_bytes), gap);
        }
        Reply::Streamed(pieces) => {
            let pieces = stream::unfold(pieces, async |mut pieces| {
                Some((chunk(json!({"content": pieces.recv().await?})), pieces))
            });
            let end = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]});
            let events = pieces.chain(stream::iter([end])).map(move |event| Ok::<_, Infallible>(writer.write(&event)));
            return (EVENT_STREAM, Body::from_stream(events)).into_response();
        }
        Reply::Whole(document) => return Json(document).into_response(),
    };
    if finish == "tool_calls" && wire != Wire::ChatCompletions {
        delta["reasoning_content"] = "my plan".into();
    }
    let events = writer.write(&json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}));
    (EVENT_STREAM, format!("{events}{}", if wire == Wire::ChatCompletions { "data: [DONE]\n\n" } else { "" }))
        .into_response()
}

fn error(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"error": {"message": message}}))).into_response()
}

/// Sends each piece as an HTTP chunk of its own.
fn trickle(pieces: impl Iterator<Item = Vec<u8>> + Send + 'static, gap: Duration) -> Response {
    let pieces = stream::iter(pieces).then(move |piece| async move {
        if !gap.is_zero() {
            tokio::time::sleep(gap).await;
        }
        Ok::<_, Infallible>(piece)
    });
    (EVENT_STREAM, Body::from_stream(pieces)).into_response()
}

/// The lines of a user message without the quoted ones of its chat context. A machine's report is quoted whole, and stays.
pub fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    let is_report = text.contains("An automatic report");
    text.lines().filter(move |line| is_report || !line.starts_with('>'))
}
