//! The client for OpenAI's Chat Completions, and for the many servers that imitate it.
//!
//! A server that only keeps the connection alive makes no progress, and is given up on like a silent one.

mod calls;
mod reply;
mod request;

use std::{
    io,
    num::NonZeroU32,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use futures_util::StreamExt;
use hermes_adapter::{
    Vars,
    net::{self, Net},
};
use reply::Assembly;
pub use request::transcript;
use reqwest::{Method, RequestBuilder, Response, header, redirect};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    Delta, OnDelta, Reply, Request, Tally,
    choice::Endpoint,
    failure::{Failure, Fault, Remedy},
    pictures,
    providers::Hosting,
};

const PATIENCE: Duration = Duration::from_secs(180);
/// Without a GPU, reading a long prompt alone can take many minutes.
const LOCAL_PATIENCE: Duration = Duration::from_secs(900);
/// How long a stream may stay open after the model said that it has finished.
const LINGER: Duration = Duration::from_secs(2);
const LONGEST_ATTEMPT: Duration = Duration::from_secs(3600);
const LISTING_TIMEOUT: Duration = Duration::from_secs(15);
/// A stream spends a few hundred bytes on each token.
const MAX_STREAM: usize = 64 << 20;

pub struct Client {
    pub endpoint: Box<Endpoint>,
    http: reqwest::Client,
    /// Marks this model's replies, so that what it wants back goes to no other.
    author: String,
    max_tokens: Option<u32>,
    /// How long the model may go without adding to its reply.
    patience: Duration,
    /// These are learnt from the server's refusals.
    takes_tools: AtomicBool,
    sees: AtomicBool,
    renames_cap: AtomicBool,
}

impl Client {
    pub fn new(endpoint: Box<Endpoint>, max_tokens: Option<u32>, vars: &Vars) -> anyhow::Result<Self> {
        let own_proxy = endpoint.provider.proxy_variable();
        let has_own_proxy = vars.get(&own_proxy).is_some();
        let net = Net::new(vars, if has_own_proxy { &own_proxy } else { "HERMES_MODEL_PROXY" })?;
        // A redirect would take the conversation to a server that the user never named.
        let mut http = net.http_builder()?.timeout(LONGEST_ATTEMPT).redirect(redirect::Policy::none());
        if endpoint.is_on_this_machine() && !has_own_proxy {
            http = http.no_proxy();
        }
        let is_local = endpoint.is_on_this_machine() || endpoint.provider.hosting == Hosting::Local;
        let patience = match vars.parse::<NonZeroU32>("HERMES_STREAM_STALE_TIMEOUT", "whole seconds, 1 or more")? {
            Some(seconds) => Duration::from_secs(seconds.get().into()),
            None if is_local => LOCAL_PATIENCE,
            None => PATIENCE,
        };
        Ok(Self {
            http: http.build()?,
            author: format!("{}@{}", endpoint.model, endpoint.host()),
            max_tokens,
            patience,
            takes_tools: true.into(),
            sees: true.into(),
            renames_cap: endpoint.provider.deviations.renames_cap.into(),
            endpoint,
        })
    }

    /// Asks for a reply. If the server refuses a part of the request that can be spared, it asks without.
    pub async fn attempt(&self, mut request: Request<'_>, on_delta: &mut OnDelta<'_>) -> Result<(Reply, Tally), Fault> {
        if !self.takes_tools.load(Relaxed) {
            request.tools = &[];
        }
        let pictures = pictures::load(request.messages).await;
        if !pictures.is_empty() && !self.sees.load(Relaxed) {
            return Err(Fault::new(Failure::Other, Remedy::DropPictures, "it has refused pictures before"));
        }
        let first_name = self.renames_cap.load(Relaxed);
        let mut options = request::Options {
            model: &self.endpoint.model,
            author: &self.author,
            pictures: Some(&pictures),
            max_tokens: self.max_tokens,
            deviations: self.endpoint.provider.deviations,
        };
        options.deviations.renames_cap = first_name;
        loop {
            let fault = match self.exchange(request, &options, on_delta).await {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            match fault.remedy {
                Remedy::DropTools if !request.tools.is_empty() => {
                    request.tools = &[];
                    if self.takes_tools.swap(false, Relaxed) {
                        on_delta(Delta::ToolsUnsupported);
                    }
                }
                Remedy::RenameCap if options.deviations.renames_cap == first_name => {
                    options.deviations.renames_cap = !first_name;
                    self.renames_cap.store(!first_name, Relaxed);
                }
                Remedy::DropCap if options.max_tokens.is_some() => options.max_tokens = None,
                Remedy::DropPictures => {
                    self.sees.store(false, Relaxed);
                    return Err(fault);
                }
                _ => return Err(fault),
            }
        }
    }

    pub async fn list_models(&self) -> Result<Vec<String>, Fault> {
        let response = send(self.to(Method::GET, "models").timeout(LISTING_TIMEOUT)).await?;
        let listing: Value = serde_json::from_str(&body(response).await?).map_err(|_| not_an_api())?;
        let models = listing["data"].as_array().into_iter().flatten();
        Ok(models.filter_map(|model| model["id"].as_str()).map(str::to_owned).collect())
    }

    async fn exchange(
        &self,
        request: Request<'_>,
        options: &request::Options<'_>,
        on_delta: &mut OnDelta<'_>,
    ) -> Result<(Reply, Tally), Fault> {
        let post = self.to(Method::POST, "chat/completions").json(&request::body(request, options));
        let response = timeout(self.patience, send(post)).await.map_err(|_| self.stalled())??;
        let mut assembly = Assembly::default();
        let content_type = response.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        match content_type.unwrap_or_default() {
            kind if kind.contains("html") => return Err(not_an_api()),
            kind if kind.contains("json") => {
                let whole = timeout(self.patience, body(response)).await.map_err(|_| self.stalled())??;
                assembly.add(&whole, on_delta)?;
            }
            _ => self.follow(response, &mut assembly, on_delta).await?,
        }
        let tally = assembly.tally;
        Ok((assembly.finish(options, on_delta), tally))
    }

    /// Reads a stream of events until the reply is complete.
    async fn follow(&self, response: Response, reply: &mut Assembly, on_delta: &mut OnDelta<'_>) -> Result<(), Fault> {
        let mut received = 0;
        let mut events = SseByteStream::new(response.bytes_stream().map(|chunk| {
            let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
            received += chunk.len();
            if received > MAX_STREAM { Err(io::Error::other("the stream has no end")) } else { Ok(chunk) }
        }));
        let mut last_progress = Instant::now();
        let fault = loop {
            let deadline = last_progress + if reply.is_finished() { LINGER } else { self.patience };
            let event = match timeout_at(deadline, events.next()).await {
                Ok(Some(Ok(event))) => event,
                Ok(Some(Err(error))) => break Fault::broken(format!("the answer broke off: {error}")),
                Ok(None) => break Fault::broken("the answer broke off"),
                Err(_) => break self.stalled(),
            };
            let size = reply.size();
            match event.data.as_deref().unwrap_or_default().trim() {
                data if event.event.as_deref() == Some("error") => return Err(Fault::stated(200, data)),
                "[DONE]" => return Ok(()),
                data if data.starts_with(['{', '[']) => reply.add(data, on_delta)?,
                _keep_alive => {}
            }
            if reply.size() > size {
                last_progress = Instant::now();
            }
        };
        if reply.is_finished() { Ok(()) } else { Err(fault) }
    }

    fn to(&self, method: Method, path: &str) -> RequestBuilder {
        let mut url = self.endpoint.address.clone();
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        let request = self.http.request(method, url);
        match &self.endpoint.key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    fn stalled(&self) -> Fault {
        let cause = format!("no progress for {} s (HERMES_STREAM_STALE_TIMEOUT)", self.patience.as_secs());
        Fault::new(Failure::Unreachable, Remedy::RetryOnce, cause)
    }
}

/// Gives the response only if its status is a success.
async fn send(request: RequestBuilder) -> Result<Response, Fault> {
    let response = request.send().await?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    if status.is_redirection() {
        return Err(Fault::new(Failure::Unreachable, Remedy::GiveUp, format!("HTTP {status}: the API is elsewhere")));
    }
    let wait = net::delay_header(response.headers(), "retry-after");
    let mut fault = Fault::stated(status.as_u16(), &body(response).await.unwrap_or_default());
    fault.wait = wait;
    Err(fault)
}

async fn body(response: Response) -> Result<String, Fault> {
    let bytes = net::body(response).await.map_err(|error| Fault::broken(error.to_string()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn not_an_api() -> Fault {
    Fault::new(Failure::Unreachable, Remedy::GiveUp, "a web page came back; the API's address usually ends in /v1")
}
