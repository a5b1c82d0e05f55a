//! A TCP connection that goes through the proxy, for WebSockets and for protocols other than HTTP.

use std::sync::Arc;

use anyhow::{Context, Result};
use http::Uri;
use hyper_util::client::legacy::connect::{
    HttpConnector,
    proxy::{SocksV5, Tunnel},
};
use rustls::ClientConfig;
use tokio::{net::TcpStream, time::timeout};
use tower_service::Service;

use super::client::{CONNECT_TIMEOUT, Net};

impl Net {
    /// `is_secure` says that TLS will follow, which chooses between `HTTPS_PROXY` and `HTTP_PROXY`.
    pub async fn connect(&self, host: &str, port: u16, is_secure: bool) -> Result<TcpStream> {
        let scheme = if is_secure { "https" } else { "http" };
        let connect = async { self.connect_to(format!("{scheme}://{host}:{port}").parse()?).await };
        let outcome = timeout(CONNECT_TIMEOUT, connect).await.unwrap_or_else(|late| Err(late.into()));
        outcome.with_context(|| format!("cannot reach {host}"))
    }

    /// The TLS settings, which trust the system's certificates.
    pub fn tls(&self) -> Arc<ClientConfig> {
        self.tls.clone()
    }

    async fn connect_to(&self, target: Uri) -> Result<TcpStream> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let stream = match self.proxy_to(&target) {
            None => tcp.call(target).await?,
            Some(proxy) if proxy.uri().scheme_str() == Some("http") => {
                let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp);
                if let Some(auth) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(auth.clone());
                }
                tunnel.call(target).await.context("through the proxy")?
            }
            Some(proxy) => {
                let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
                if let Some((user, password)) = proxy.raw_auth() {
                    socks = socks.with_auth(user.into(), password.into());
                }
                socks.call(target).await.context("through the proxy")?
            }
        };
        Ok(stream.into_inner())
    }
}
