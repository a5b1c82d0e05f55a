//! Routes on which platforms deliver events by HTTP. Those with the same host and port share one listener, so that one
//! public address serves them all.
//!
//! Invariant: a request gets the status that its handler returned, or else a 5xx. A handler that stores its event
//! before it returns therefore acknowledges nothing that is not stored.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    net::SocketAddr,
    sync::{Arc, Weak},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use axum::{
    Router,
    body::to_bytes,
    extract::{self, State},
};
pub use axum::{
    body::Bytes,
    http::{HeaderMap, Method, StatusCode},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream::FuturesUnordered};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
    task::{AbortHandle, JoinHandle},
    time::timeout,
};

use crate::{
    listener::{self, Limits},
    vars::Vars,
};

/// The timeout for receiving a request, and for handling it. Platforms give up sooner, and send the event again.
const TIMEOUT: Duration = Duration::from_secs(5);
const LIMITS: Limits = Limits { max_connections: 64, caller_timeout: TIMEOUT };

/// The listeners by host and port, each with its task. A port belongs to the process, so this does too.
static LISTENERS: tokio::sync::Mutex<BTreeMap<(String, u16), ListenerEntry>> =
    tokio::sync::Mutex::const_new(BTreeMap::new());

type ListenerEntry = (Weak<Listener>, JoinHandle<Infallible>);
/// By path, without the slashes at its ends.
type Routes = Arc<Mutex<BTreeMap<String, Queue>>>;

/// Where a platform's requests come in.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// The prefix of the variables `<prefix>_WEBHOOK_HOST`, `_PORT` and `_PATH`.
    prefix: &'static str,
    host: String,
    port: u16,
    path: String,
}

impl Endpoint {
    /// Reads `<prefix>_WEBHOOK_HOST`, `_PORT` and `_PATH`, whose defaults are loopback, `port` and `path`.
    pub fn read(vars: &Vars, prefix: &'static str, port: u16, path: &str) -> Result<Self> {
        let name = |end| format!("{prefix}_WEBHOOK_{end}");
        Ok(Self {
            prefix,
            host: vars.get(&name("HOST")).unwrap_or("127.0.0.1").to_owned(),
            port: vars.parse(&name("PORT"), "a port number")?.unwrap_or(port),
            path: vars.get(&name("PATH")).unwrap_or(path).trim_matches('/').to_owned(),
        })
    }

    /// Starts to take requests of up to `max_body` bytes. They wait until [`Route::serve`] is called.
    pub async fn listen(&self, max_body: usize) -> Result<Route> {
        let Self { prefix, path, .. } = self;
        let listener = self.shared_listener().await?;
        let (sender, requests) = mpsc::channel(LIMITS.max_connections);
        let mut routes = listener.routes.lock();
        ensure!(!routes.contains_key(path), "another bot takes requests at /{path}; change {prefix}_WEBHOOK_PATH");
        routes.insert(path.clone(), Queue { sender, max_body });
        drop(routes);
        tracing::info!("listening for {} at http://{}/{path}", prefix.to_lowercase(), listener.address);
        Ok(Route { listener, path: path.clone(), requests })
    }

    async fn shared_listener(&self) -> Result<Arc<Listener>> {
        let Self { prefix, host, port, .. } = self;
        let (key, mut listeners) = ((host.clone(), *port), LISTENERS.lock().await);
        if let Some(listener) = listeners.get(&key).and_then(|(listener, _)| listener.upgrade()) {
            return Ok(listener);
        }
        // The port is free only once the last listener's task has ended.
        if let Some((_, task)) = listeners.remove(&key) {
            let _ = task.await;
        }
        let socket = TcpListener::bind((host.as_str(), *port)).await.with_context(|| {
            format!("cannot listen on {host}:{port}; check {prefix}_WEBHOOK_HOST and {prefix}_WEBHOOK_PORT")
        })?;
        let (address, routes) = (socket.local_addr()?, Routes::default());
        // A path comes from the settings, and may hold characters to which a router gives a meaning.
        let router = Router::new().fallback(pass_on).with_state(routes.clone());
        let task = tokio::spawn(listener::serve(socket, router, LIMITS));
        let listener = Arc::new(Listener { address, routes, task: task.abort_handle() });
        listeners.insert(key, (Arc::downgrade(&listener), task));
        Ok(listener)
    }
}

/// A request whose sender is not proven yet.
pub struct Request {
    pub method: Method,
    /// What follows the `?`, not decoded.
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    /// A header's value, which is empty if it is missing or is not text.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

/// Compares a signature or a token with the right one, in a time that tells nothing about either.
pub fn is_same_secret(given: impl AsRef<[u8]>, expected: impl AsRef<[u8]>) -> bool {
    given.as_ref().ct_eq(expected.as_ref()).into()
}

/// One path on a listener. Dropping the last one closes the port.
pub struct Route {
    listener: Arc<Listener>,
    path: String,
    requests: mpsc::Receiver<Call>,
}

impl Route {
    /// Handles requests side by side, until the future is dropped. A handler is cancelled when its request ends.
    pub async fn serve<F: Future<Output = Response>>(mut self, handle: impl Fn(Request) -> F) -> Infallible {
        let mut running = FuturesUnordered::new();
        loop {
            tokio::select! {
                Some((request, caller)) = self.requests.recv(), if running.len() < LIMITS.max_connections => {
                    running.push(respond(handle(request), caller));
                }
                Some(()) = running.next() => {}
            }
        }
    }
}

impl Drop for Route {
    fn drop(&mut self) {
        self.listener.routes.lock().remove(&self.path);
    }
}

struct Listener {
    address: SocketAddr,
    routes: Routes,
    task: AbortHandle,
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A handler borrows the inbox, so it runs in its adapter's task, and requests reach it through a queue.
#[derive(Clone)]
struct Queue {
    sender: mpsc::Sender<Call>,
    max_body: usize,
}

type Call = (Request, oneshot::Sender<Response>);

async fn respond(handling: impl Future<Output = Response>, mut caller: oneshot::Sender<Response>) {
    tokio::select! {
        response = handling => drop(caller.send(response)),
        () = caller.closed() => {}
    }
}

async fn pass_on(State(routes): State<Routes>, request: extract::Request) -> Result<Response, StatusCode> {
    let (head, body) = request.into_parts();
    let queue = routes.lock().get(head.uri.path().trim_matches('/')).cloned().ok_or(StatusCode::NOT_FOUND)?;
    let body = to_bytes(body, queue.max_body).await.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;
    let query = head.uri.query().unwrap_or_default().to_owned();
    let (caller, response) = oneshot::channel();
    let handled = async {
        queue.sender.send((Request { method: head.method, query, headers: head.headers, body }, caller)).await.ok()?;
        response.await.ok()
    };
    timeout(TIMEOUT, handled).await.ok().flatten().ok_or(StatusCode::INTERNAL_SERVER_ERROR)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::Net;

    async fn listen(path: &str) -> Result<Route> {
        Endpoint::read(&Vars::default(), "IM", 0, path)?.listen(4).await
    }

    async fn post(address: SocketAddr, path: &str, body: &'static str) -> (u16, String) {
        let http = Net::new(&Vars::default(), "NONE").unwrap().http().unwrap();
        let response = http.post(format!("http://{address}{path}")).body(body).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    #[tokio::test]
    async fn platforms_share_a_port_each_on_its_own_path() {
        let (first, second) = (listen("/a/{b}").await.unwrap(), listen("c/").await.unwrap());
        let address = first.listener.address;
        assert_eq!(second.listener.address, address);
        assert!(listen("/c").await.err().unwrap().to_string().contains("change IM_WEBHOOK_PATH"));

        tokio::spawn(second.serve(async |request| format!("{}{:?}", request.query, request.body).into_response()));
        assert_eq!(post(address, "/c?q=1", "hi").await, (200, "q=1b\"hi\"".into()));
        assert_eq!(post(address, "/c", "too long").await.0, 413);
        drop(first);
        assert_eq!(post(address, "/a/{b}", "").await.0, 404);
        assert_eq!(post(address, "/c/", "").await.0, 200);
    }
}
