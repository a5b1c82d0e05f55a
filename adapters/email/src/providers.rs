//! The providers whose servers are known, so that an address and a password are enough.

use hermes_adapter::{FixedWording, both};

pub(crate) struct Provider {
    pub title: FixedWording,
    pub imap_host: &'static str,
    pub smtp_host: &'static str,
    /// The name by which its servers sign `Authentication-Results`.
    pub authserv_id: &'static str,
    /// It writes several such headers on every mail, and those about the sender are not the topmost.
    pub splits_results: bool,
}

pub(crate) const GMAIL: Provider = Provider {
    title: both("Gmail", "Gmail"),
    imap_host: "imap.gmail.com",
    smtp_host: "smtp.gmail.com",
    authserv_id: "mx.google.com",
    splits_results: false,
};

pub(crate) const FASTMAIL: Provider = Provider {
    title: both("Fastmail", "Fastmail"),
    imap_host: "imap.fastmail.com",
    smtp_host: "smtp.fastmail.com",
    authserv_id: "*.messagingengine.com",
    splits_results: true,
};

pub(crate) const ICLOUD: Provider = Provider {
    title: both("iCloud", "iCloud"),
    imap_host: "imap.mail.me.com",
    smtp_host: "smtp.mail.me.com",
    authserv_id: "*.icloud.com",
    splits_results: true,
};

pub(crate) const QQ: Provider = Provider {
    title: both("QQ Mail", "QQ 邮箱"),
    imap_host: "imap.qq.com",
    smtp_host: "smtp.qq.com",
    authserv_id: "mx.qq.com",
    splits_results: false,
};

pub(crate) fn with_imap_host(host: &str) -> Option<&'static Provider> {
    [&GMAIL, &FASTMAIL, &ICLOUD, &QQ].into_iter().find(|provider| provider.imap_host == host)
}
