//! The one HTTP server: it serves an axum [`Router`], with one request on each connection.
//!
//! Invariant: the number of connections is bounded, and a caller that is slow to send its request or to read the
//! response loses its connection. A handler's own time is not limited, so a response may stream for as long as it
//! needs.

use std::{
    convert::Infallible,
    io,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::{Router, body::Body};
use futures_util::{StreamExt, stream};
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::AsyncWrite,
    net::{TcpListener, TcpStream, tcp::OwnedWriteHalf},
    task::JoinSet,
    time::{Instant, Sleep, sleep, timeout_at},
};
use tower_service::Service;

/// This bounds the size of a request's headers. A router bounds the body, with [`axum::extract::DefaultBodyLimit`].
const MAX_BUFFER_BYTES: usize = 32 << 10;
const PAUSE_AFTER_ACCEPT_ERROR: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Further callers wait in the system's queue, so they cannot use up the gateway's memory or file descriptors.
    pub max_connections: usize,
    /// How long a caller may take to send its whole request, and how long it may leave the response unread.
    pub caller_timeout: Duration,
}

/// Serves requests until the future is dropped, which closes the port and ends every connection.
pub async fn serve(listener: TcpListener, router: Router, limits: Limits) -> Infallible {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < limits.max_connections => match accepted {
                Ok((stream, _)) => {
                    connections.spawn(serve_connection(stream, router.clone(), limits.caller_timeout));
                }
                // The usual cause is a lack of file descriptors, which passes when connections end.
                Err(error) => {
                    tracing::warn!("cannot accept an HTTP connection: {error}");
                    sleep(PAUSE_AFTER_ACCEPT_ERROR).await;
                }
            },
            Some(_) = connections.join_next() => {}
        }
    }
}

async fn serve_connection(stream: TcpStream, router: Router, timeout: Duration) {
    let deadline = Instant::now() + timeout;
    let service = service_fn(move |request: Request<Incoming>| {
        router.clone().call(request.map(|body| with_deadline(body, deadline)))
    });
    // Each event of a stream is to leave at once.
    let _ = stream.set_nodelay(true);
    let (reader, writer) = stream.into_split();
    let stream = tokio::io::join(reader, TimeoutWriter { writer, timeout, stalled: None });
    let mut server = http1::Builder::new();
    server.keep_alive(false).max_buf_size(MAX_BUFFER_BYTES).timer(TokioTimer::new()).header_read_timeout(timeout);
    if let Err(error) = server.serve_connection(TokioIo::new(stream), service).await {
        tracing::debug!("an HTTP request broke off: {error}");
    }
}

/// Makes reading a request's body fail if it has not all arrived by `deadline`.
fn with_deadline(body: Incoming, deadline: Instant) -> Body {
    let chunks = stream::unfold(Body::new(body).into_data_stream(), move |mut chunks| async move {
        let chunk = match timeout_at(deadline, chunks.next()).await {
            Ok(chunk) => chunk?,
            Err(elapsed) => Err(axum::Error::new(elapsed)),
        };
        Some((chunk, chunks))
    });
    Body::from_stream(chunks.fuse())
}

/// Fails a write that has made no progress for `timeout`, which happens when the caller stops reading.
struct TimeoutWriter {
    writer: OwnedWriteHalf,
    timeout: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl AsyncWrite for TimeoutWriter {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let Self { writer, timeout, stalled } = &mut *self;
        let written = Pin::new(writer).poll_write(context, bytes);
        if written.is_ready() {
            *stalled = None;
            return written;
        }
        let timer = stalled.get_or_insert_with(|| Box::pin(sleep(*timeout)));
        ready!(timer.as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.writer).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.writer).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;

    use axum::routing::{get, post};
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        task::JoinHandle,
    };

    use super::*;

    const LIMITS: Limits = Limits { max_connections: 1, caller_timeout: Duration::from_millis(500) };

    async fn start() -> (SocketAddr, JoinHandle<Infallible>) {
        let late = || async {
            let chunk = stream::once(sleep(LIMITS.caller_timeout * 2)).map(|()| io::Result::Ok("late"));
            Body::from_stream(chunk)
        };
        let router = Router::new()
            .route("/echo", post(|body: String| async { body }))
            .route("/late", get(late))
            .route(
                "/endless",
                get(|| async { Body::from_stream(stream::repeat_with(|| io::Result::Ok(vec![0; 1 << 16]))) }),
            )
            .route("/silent", get(|| async { Body::from_stream(stream::pending::<io::Result<String>>()) }));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        (listener.local_addr().unwrap(), tokio::spawn(serve(listener, router, LIMITS)))
    }

    async fn send(address: SocketAddr, request: &str) -> TcpStream {
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.write_all(request.as_bytes()).await.unwrap();
        stream
    }

    async fn read_to_end(mut stream: TcpStream) -> String {
        let mut response = String::new();
        tokio::time::timeout(Duration::from_secs(60), stream.read_to_string(&mut response)).await.unwrap().unwrap();
        response
    }

    #[tokio::test]
    async fn a_caller_that_stalls_at_any_point_gives_up_its_connection() {
        let (address, _server) = start().await;
        let echo = "POST /echo HTTP/1.1\r\ncontent-length: 2\r\n\r\n";
        for request in ["", "POST /echo HTTP/1.1\r\n", echo, "GET /endless HTTP/1.1\r\n\r\n"] {
            let _stalled = send(address, request).await;
            let next = send(address, &format!("{echo}hi")).await;
            assert!(read_to_end(next).await.ends_with("\r\n\r\nhi"), "{request}");
        }
    }

    #[tokio::test]
    async fn a_response_may_stream_for_longer_than_the_timeout() {
        let (address, _server) = start().await;
        let response = read_to_end(send(address, "GET /late HTTP/1.1\r\n\r\n").await).await;
        assert!(response.ends_with("late\r\n0\r\n\r\n"), "{response}");
    }

    #[tokio::test]
    async fn dropping_the_server_ends_its_connections_and_frees_the_port() {
        let (address, server) = start().await;
        let stream = send(address, "GET /silent HTTP/1.1\r\n\r\n").await;
        stream.peek(&mut [0]).await.unwrap();
        server.abort();
        assert!(read_to_end(stream).await.starts_with("HTTP/1.1 200"));
        TcpListener::bind(address).await.unwrap();
    }
}
