//! The bot's inbox, which tests can fill and disturb.

use hermes_test_world::service::IncomingMessage;
use jiff::Timestamp;
use tokio::sync::watch;

use crate::compose::mail_of;

pub(crate) const PASSWORD: &str = "app-Pa55\"word";

#[derive(Default)]
pub struct Mailbox {
    pub lacks_idle: bool,
    /// The server answers NO when it is asked for the mail with this UID.
    pub damaged_uid: Option<usize>,
    pub logins: usize,
    pub bytes_fetched: usize,
    /// A mail's UID is its position, from 1 on.
    pub(crate) mails: Vec<Mail>,
    pub(crate) renumberings: u32,
    pub(crate) arrivals: watch::Sender<()>,
}

pub(crate) struct Mail {
    pub raw: Vec<u8>,
    pub arrived_at: Timestamp,
    /// The number of the test's message that it was made from.
    pub number: Option<u64>,
    /// The bot has asked for what lies behind it.
    pub is_passed: bool,
}

impl Mailbox {
    pub fn deliver(&mut self, raw: impl Into<Vec<u8>>) {
        self.deliver_at(raw, Timestamp::now());
    }

    pub fn deliver_at(&mut self, raw: impl Into<Vec<u8>>, arrived_at: Timestamp) {
        self.mails.push(Mail { raw: raw.into(), arrived_at, number: None, is_passed: false });
        self.arrivals.send_replace(());
    }

    /// Deletes the first mail, so that all others get new UIDs, as after a move to another server.
    pub fn renumber(&mut self) {
        self.mails.remove(0);
        self.renumberings += 1;
    }

    /// The service offers a message to each new connection until it is acknowledged, but it arrives only once.
    pub(crate) fn take(&mut self, incoming: &IncomingMessage) {
        if !self.mails.iter().any(|mail| mail.number == Some(incoming.number) && !mail.is_passed) {
            self.deliver(mail_of(incoming));
            self.mails.last_mut().unwrap().number = Some(incoming.number);
        }
    }
}
