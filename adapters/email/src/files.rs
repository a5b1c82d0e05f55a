//! Fetches one attachment from the mailbox, by its place within its mail.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use hermes_adapter::{Attachment, TooLarge, net::Net};
use serde::{Deserialize, Serialize};
use tokio::{sync::Semaphore, task::spawn_blocking};

use crate::{imap::Imap, mime::Encoding, settings::Settings};

/// Each takes a connection, and Dovecot allows an account ten.
const MAX_DOWNLOADS: usize = 2;

#[derive(Serialize, Deserialize)]
pub(crate) struct Source {
    pub uid_validity: u32,
    pub uid: u32,
    pub range: Range<usize>,
    pub encoding: Encoding,
}

impl Source {
    pub(crate) fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

pub(crate) struct Downloads(Semaphore);

impl Downloads {
    pub(crate) fn new() -> Self {
        Self(Semaphore::new(MAX_DOWNLOADS))
    }

    pub(crate) async fn fetch(
        &self,
        net: &Net,
        settings: &Settings,
        file: &Attachment,
        limit: usize,
    ) -> Result<Vec<u8>> {
        let Source { uid_validity, uid, range, encoding } = serde_json::from_str(&file.source)?;
        let _permit = self.0.acquire().await?;
        let mut imap = Imap::open(net, settings).await?;
        ensure!(imap.uid_validity == uid_validity, "the server has renumbered the mailbox");
        let mut encoded = Vec::new();
        imap.read(uid, range.start, range.len(), &mut encoded).await?;
        imap.close().await;
        ensure!(encoded.len() == range.len(), "the mail is no longer in the inbox");
        let bytes = spawn_blocking(move || encoding.decode(&encoded)).await?.context("the attachment is damaged")?;
        ensure!(bytes.len() <= limit, TooLarge);
        Ok(bytes)
    }
}
