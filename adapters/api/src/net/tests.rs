//! TLS through a proxy, which the fake platforms cannot show, as they speak plain HTTP.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned, pki_types::PrivatePkcs8KeyDer};

use super::*;

/// Only the proxy knows this name.
const TARGET: &str = "chat.test";
const PROXY: &str = "127.0.0.1";

#[tokio::test]
async fn a_certificate_must_name_the_target_and_not_the_proxy() {
    for scheme in ["http", "socks5"] {
        let [call, socket] = outcomes(scheme, TARGET).await;
        assert!(call.contains("418") && socket.contains("418"), "{scheme}: {call}; {socket}");
        for outcome in outcomes(scheme, PROXY).await {
            assert!(outcome.contains(r#"not valid for name "chat.test""#), "{scheme}: {outcome}");
        }
    }
}

#[test]
fn a_proxy_is_read_as_people_write_it() {
    for (written, read) in [
        ("127.0.0.1:7890", "http://127.0.0.1:7890/"),
        ("SOCKS5://u:p@localhost:7891", "socks5h://u:p@localhost:7891"),
        ("socks://localhost", "socks5h://localhost:1080"),
    ] {
        assert_eq!(proxy_url("ALL_PROXY", written).unwrap().as_str(), read);
    }
    for written in ["ftp://u:secret@localhost", "http://u:secret@localhost:port"] {
        let error = format!("{:#}", proxy_url("ALL_PROXY", written).unwrap_err());
        assert!(error.starts_with("ALL_PROXY") && !error.contains("secret"), "{error}");
    }
}

/// What becomes of an API call and of a socket when the target shows a trusted certificate for `certified`.
async fn outcomes(scheme: &'static str, certified: &str) -> [String; 2] {
    let listener = TcpListener::bind((PROXY, 0)).unwrap();
    let vars = Vars::from_iter([("HTTPS_PROXY", format!("{scheme}://{}", listener.local_addr().unwrap()))]);
    let mut net = Net::new(&vars, "CHAT_PROXY").unwrap();

    let identity = rcgen::generate_simple_self_signed([certified.to_owned()]).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(identity.cert.der().clone()).unwrap();
    let provider = net.tls.crypto_provider().clone();
    let client = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions().unwrap();
    net.tls = Arc::new(client.with_root_certificates(roots).with_no_client_auth());
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let server = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let server = server.with_no_client_auth().with_single_cert(vec![identity.cert.into()], key.into());
    let server = Arc::new(server.unwrap());
    thread::spawn(move || listener.incoming().take(2).for_each(|tcp| drop(answer(tcp.unwrap(), scheme, &server))));

    let call = net.http().unwrap().get(format!("https://{TARGET}/")).send().await;
    let socket = net.dial(&format!("wss://{TARGET}/")).await.err().unwrap();
    [
        call.map_or_else(|error| format!("{:#}", anyhow!(error)), |answer| answer.status().to_string()),
        socket.to_string(),
    ]
}

/// Plays the proxy, and then the target at the end of its tunnel.
fn answer(mut tcp: TcpStream, scheme: &str, server: &Arc<ServerConfig>) -> io::Result<()> {
    if scheme == "http" {
        skip_request(&mut tcp);
        tcp.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    } else {
        tcp.read_exact(&mut [0; 3])?;
        tcp.write_all(&[5, 0])?;
        tcp.read_exact(&mut [0; 7 + TARGET.len()])?;
        tcp.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    }
    let mut tls = StreamOwned::new(ServerConnection::new(server.clone()).unwrap(), tcp);
    skip_request(&mut tls);
    tls.write_all(b"HTTP/1.1 418 I'm a teapot\r\ncontent-length: 0\r\n\r\n")?;
    tls.flush()
}

fn skip_request(stream: impl Read) {
    BufReader::new(stream).lines().map_while(Result::ok).find(String::is_empty);
}
