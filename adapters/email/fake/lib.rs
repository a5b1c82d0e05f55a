//! A stand-in for a mail provider: an IMAP and an SMTP server on loopback, which checks senders as Gmail does.

#![allow(clippy::unwrap_used)]

mod compose;
mod imap;
mod mailbox;
mod smtp;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
pub use compose::{BOT, address_of, mail_from};
use hermes_test_world::service::{Fake, Feature, Service};
pub use mailbox::Mailbox;
use tokio::{
    io::BufReader,
    net::{TcpListener, TcpStream},
};

use crate::{compose::AUTHSERV_ID, mailbox::PASSWORD};

#[derive(Clone, Default)]
pub struct Email {
    mailbox: Arc<Mutex<Mailbox>>,
    /// Those of IMAP and of SMTP.
    ports: Arc<Mutex<[u16; 2]>>,
}

impl Email {
    pub fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.lock().unwrap()
    }
}

impl Fake for Email {
    fn entry(&self) -> &'static hermes_adapter::Platform {
        &hermes_email::PLATFORM
    }

    fn routes(&self, service: Service, _origin: &str) -> Router {
        let (mailbox, for_imap) = (self.mailbox.clone(), service.clone());
        *self.ports.lock().unwrap() = [
            listen(move |client| imap::serve(client, for_imap.clone(), mailbox.clone())),
            listen(move |client| smtp::serve(client, service.clone())),
        ];
        Router::new()
    }

    fn env(&self, _origin: &str) -> Vec<(&'static str, String)> {
        let [imap_port, smtp_port] = *self.ports.lock().unwrap();
        vec![
            ("EMAIL_ADDRESS", BOT.into()),
            ("EMAIL_PASSWORD", PASSWORD.into()),
            ("EMAIL_AUTHSERV_ID", AUTHSERV_ID.into()),
            ("EMAIL_IMAP_HOST", "127.0.0.1".into()),
            ("EMAIL_IMAP_PORT", imap_port.to_string()),
            ("EMAIL_IMAP_SECURITY", "none".into()),
            ("EMAIL_SMTP_HOST", "127.0.0.1".into()),
            ("EMAIL_SMTP_PORT", smtp_port.to_string()),
            ("EMAIL_SMTP_SECURITY", "none".into()),
        ]
    }

    fn secret_variable(&self) -> &'static str {
        "EMAIL_PASSWORD"
    }

    fn user_id(&self, user: &str) -> String {
        address_of(user)
    }

    fn chat_id(&self, chat: &str) -> String {
        address_of(chat)
    }

    fn features(&self) -> &'static [Feature] {
        use Feature::*;
        &[
            People,
            Connection,
            OtherProtocol,
            Acknowledgements,
            Names,
            Quotes,
            FilesIn,
            FilesOut,
            Threads,
            Backlog,
            Redelivers,
        ]
    }
}

/// Serves each client of a free port until the test ends, and gives the port.
fn listen<F>(serve: impl Fn(BufReader<TcpStream>) -> F + Send + 'static) -> u16
where
    F: Future<Output = std::io::Result<()>> + Send + 'static,
{
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (port, listener) = (listener.local_addr().unwrap().port(), TcpListener::from_std(listener).unwrap());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let _ = client.set_nodelay(true);
            tokio::spawn(serve(BufReader::new(client)));
        }
    });
    port
}
