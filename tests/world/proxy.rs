//! A proxy on loopback that speaks HTTP or SOCKS5, wants a password, and remembers what it carries.

use std::{
    io,
    net::Ipv4Addr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use base64::prelude::*;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};
use url::Url;

use crate::{service::Feature, world::World};

/// The prefix of the model's variables. Under a hidden host name the model counts as remote, so its requests show
/// whether the general proxy is in force.
pub const MODEL: &str = "OPENAI_";

/// A name for the loopback address that only the proxy knows.
pub const HIDDEN_HOST: &str = "platform.test";
const LOGIN: &str = "user:p@ss";

pub struct Proxy {
    /// With the user and the password, as it goes into a variable.
    pub url: String,
    carried: Arc<Mutex<Vec<Connection>>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Http,
    Socks,
}

struct Connection {
    port: u16,
    is_websocket: Arc<AtomicBool>,
    /// The bytes that went to the server, and that came back.
    traffic: Arc<[AtomicUsize; 2]>,
}

type Client = BufReader<TcpStream>;

impl Proxy {
    pub async fn start(kind: Kind) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let scheme = match kind {
            Kind::Http => "http",
            Kind::Socks => "socks5",
        };
        let url = format!("{scheme}://{}@{}", LOGIN.replace('@', "%40"), listener.local_addr().unwrap());
        let carried = Arc::<Mutex<_>>::default();
        let record = carried.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(kind, BufReader::new(client), record.clone()));
            }
        });
        Self { url, carried }
    }

    /// Whether anything went through the proxy to the server at `origin`.
    pub fn reached(&self, origin: &str) -> bool {
        let port = Url::parse(origin).unwrap().port();
        self.carried.lock().unwrap().iter().any(|connection| Some(connection.port) == port)
    }

    /// How many bytes it has carried to servers, and back.
    pub fn traffic(&self) -> [usize; 2] {
        [0, 1].map(|way| self.carried.lock().unwrap().iter().map(|it| it.traffic[way].load(SeqCst)).sum())
    }

    pub fn carried_a_websocket(&self) -> bool {
        self.carried.lock().unwrap().iter().any(|connection| connection.is_websocket.load(SeqCst))
    }
}

async fn carry(kind: Kind, mut client: Client, record: Arc<Mutex<Vec<Connection>>>) -> io::Result<()> {
    let (target, request) = match kind {
        Kind::Http => http(&mut client).await?,
        Kind::Socks => (socks(&mut client).await?, String::new()),
    };
    require(matches!(target.host_str(), Some(HIDDEN_HOST | "127.0.0.1")), "only loopback is served")?;
    let port = target.port().unwrap_or(80);
    let (traffic, is_websocket) = (Arc::<[AtomicUsize; 2]>::default(), Arc::<AtomicBool>::default());
    record.lock().unwrap().push(Connection { port, is_websocket: is_websocket.clone(), traffic: traffic.clone() });
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    server.write_all(request.as_bytes()).await?;
    let ((from_client, to_client), (from_server, to_server)) = (tokio::io::split(client), server.split());
    let sent = |bytes: &[u8]| {
        traffic[0].fetch_add(bytes.len(), SeqCst);
    };
    let received = |bytes: &[u8]| {
        traffic[1].fetch_add(bytes.len(), SeqCst);
        is_websocket.fetch_or(bytes.starts_with(b"HTTP/1.1 101"), SeqCst);
    };
    tokio::try_join!(pump(from_client, to_server, sent), pump(from_server, to_client, received)).map(drop)
}

async fn pump(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    record: impl Fn(&[u8]),
) -> io::Result<()> {
    let mut buffer = vec![0; 8192];
    while let length @ 1.. = from.read(&mut buffer).await? {
        record(&buffer[..length]);
        to.write_all(&buffer[..length]).await?;
    }
    to.shutdown().await
}

/// Gives the target, and the head of the request for it unless that opens a tunnel.
async fn http(client: &mut Client) -> io::Result<(Url, String)> {
    let request = head(client).await?;
    require(request.contains(&format!("Basic {}", BASE64_STANDARD.encode(LOGIN))), "wrong password")?;
    let target = request.split(' ').nth(1).unwrap();
    if !request.starts_with("CONNECT ") {
        return Ok((Url::parse(target).unwrap(), request));
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    Ok((Url::parse(&format!("tcp://{target}")).unwrap(), String::new()))
}

async fn socks(client: &mut Client) -> io::Result<Url> {
    const PASSWORD_METHOD: u8 = 2;
    require(client.read_u8().await? == 5 && counted(client).await?.contains(&PASSWORD_METHOD), "no password")?;
    client.write_all(&[5, PASSWORD_METHOD]).await?;
    client.read_u8().await?;
    let login = [counted(client).await?, counted(client).await?].join(&b':');
    require(login == LOGIN.as_bytes(), "wrong password")?;
    client.write_all(&[1, 0]).await?;
    let host = match client.read_u32().await?.to_be_bytes() {
        [5, 1, 0, 1] => Ipv4Addr::from(client.read_u32().await?).to_string(),
        [5, 1, 0, 3] => String::from_utf8(counted(client).await?).unwrap(),
        other => panic!("not a SOCKS5 request to connect: {other:?}"),
    };
    let port = client.read_u16().await?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    Ok(Url::parse(&format!("tcp://{host}:{port}")).unwrap())
}

async fn head(client: &mut Client) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        require(client.read_line(&mut head).await? > 0, "the client left")?;
    }
    Ok(head)
}

/// A byte that gives a length, and that many bytes.
async fn counted(client: &mut Client) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}

fn require(condition: bool, problem: &str) -> io::Result<()> {
    if condition { Ok(()) } else { Err(io::Error::other(problem)) }
}

pub async fn proxy_in(world: &mut World, variable: &str, kind: Kind) -> Proxy {
    let proxy = Proxy::start(kind).await;
    world.set(variable, &proxy.url);
    proxy
}

/// Gives the server that these variables point to a name that only a proxy can find.
pub fn hide(world: &mut World, prefix: &str) {
    for (_, value) in world.env.iter_mut().filter(|(name, _)| name.starts_with(prefix)) {
        *value = value.replace("//127.0.0.1", &format!("//{HIDDEN_HOST}"));
    }
}

pub async fn is_answered_through(proxy: &Proxy, world: &mut World) {
    hide(world, &world.platform().variable(""));
    world.start().await;
    world.ask("Q1").await;
    assert!(proxy.reached(&world.platform().origin));
    // A platform hands out its socket's address itself, so hiding proves nothing about that.
    assert_eq!(proxy.carried_a_websocket(), world.fake().has(Feature::WebSocket));
}
