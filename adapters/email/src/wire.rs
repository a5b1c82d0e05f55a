//! The connection that IMAP and SMTP both talk over: lines, TLS, and a bound on every wait.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use hermes_adapter::{net::Net, wording};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::{TlsConnector, rustls::pki_types::ServerName};

use crate::settings::{Security, Server};

/// Servers take their time over a greeting and a login, to slow guessing down.
const OPENING_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_LINE: u64 = 64 << 10;
/// The timeout counts for each piece of this size, so that a slow line can carry a large mail.
const PIECE: usize = 64 << 10;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) struct Wire {
    stream: BufReader<Box<dyn Stream>>,
    /// For how long the server may be silent when it owes an answer.
    pub timeout: Duration,
}

impl Wire {
    /// Connects, with TLS if that comes before the greeting. A server on this machine is never reached through a proxy,
    /// which would not find it, and would see a password that has no TLS.
    pub(crate) async fn open(net: &Net, server: &Server) -> Result<Self> {
        let Server { host, port, security } = server;
        let tcp = if server.is_on_this_machine() {
            let tcp = within(OPENING_TIMEOUT, TcpStream::connect((host.as_str(), *port))).await;
            tcp.with_context(|| wording!("cannot reach {host}:{port}", "连不上 {host}:{port}"))?
        } else if host.contains(':') {
            net.connect(&format!("[{host}]"), *port, true).await?
        } else {
            net.connect(host, *port, true).await?
        };
        tcp.set_nodelay(true)?;
        let wire = Self { stream: BufReader::new(Box::new(tcp)), timeout: OPENING_TIMEOUT };
        if *security == Security::Tls { wire.start_tls(net, server).await } else { Ok(wire) }
    }

    /// What has come unencrypted and is still unread is dropped, so that it cannot pass for the server's words.
    pub(crate) async fn start_tls(self, net: &Net, server: &Server) -> Result<Self> {
        let Server { host, port, .. } = server;
        let name = ServerName::try_from(host.clone())?;
        let handshake = TlsConnector::from(net.tls()).connect(name, self.stream.into_inner());
        let tls = within(self.timeout, handshake).await.with_context(|| {
            wording!(
                "no TLS connection could be made with {host}:{port}; check the port and the server's certificate",
                "无法与 {host}:{port} 建立 TLS 连接；请检查端口和服务器证书"
            )
        })?;
        Ok(Self { stream: BufReader::new(Box::new(tls)), timeout: self.timeout })
    }

    /// Adds a line, with its end, to `buffer`.
    pub(crate) async fn read_line(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        let length = within(self.timeout, (&mut self.stream).take(MAX_LINE).read_until(b'\n', buffer)).await?;
        ensure!(length as u64 != MAX_LINE, "the mail server sent a line without an end");
        ensure!(length > 0 && buffer.ends_with(b"\n"), "the mail server closed the connection");
        Ok(())
    }

    /// Adds `length` bytes to `buffer`.
    pub(crate) async fn read_bytes(&mut self, length: usize, buffer: &mut Vec<u8>) -> Result<()> {
        let start = buffer.len();
        buffer.resize(start + length, 0);
        for piece in buffer[start..].chunks_mut(PIECE) {
            within(self.timeout, self.stream.read_exact(piece)).await?;
        }
        Ok(())
    }

    /// Completes once there is something to read, or the connection has ended. It is safe to cancel.
    pub(crate) async fn readable(&mut self) -> Result<()> {
        Ok(self.stream.fill_buf().await.map(drop)?)
    }

    pub(crate) async fn write_line(&mut self, line: &str) -> Result<()> {
        ensure!(!line.contains(['\r', '\n']), "a command for the mail server holds a line break");
        self.write(format!("{line}\r\n").as_bytes()).await
    }

    pub(crate) async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.chunks(PIECE) {
            within(self.timeout, self.stream.write_all(piece)).await?;
        }
        within(self.timeout, self.stream.flush()).await
    }
}

async fn within<T>(limit: Duration, step: impl Future<Output = std::io::Result<T>>) -> Result<T> {
    Ok(timeout(limit, step).await.map_err(|_| anyhow!("the mail server was silent for {limit:.0?}"))??)
}
