//! One IMAP connection's life: read what is new, store it, wait for more.
//!
//! Invariant: the cursor passes a mail in the transaction that stores its event. The mailbox is the queue, and is never
//! changed.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

use anyhow::Result;
use hermes_adapter::{Disconnect, Event, Inbox, net::Net};
use parking_lot::Mutex;
use tokio::{task::spawn_blocking, time::sleep};
use tracing::{info, warn};

use crate::{
    cursor::Cursor,
    doctor,
    imap::{HEAD_BYTES, Imap, Listed, Refused},
    inbound::{self, Mail},
    screening::{self, Ignored},
    settings::{Settings, Trust},
};

/// How much is read of a mail whose sender is let in. Its words come first, so only attachments are lost beyond that.
const MAX_MAIL_BYTES: usize = 32 << 20;
const MAX_BATCH: usize = 500;
/// How many connections in a row may be refused one mail, before the mails behind it go first.
const MAX_REFUSALS: u32 = 5;

pub(crate) struct Connection {
    pub net: Net,
    pub settings: Arc<Settings>,
    /// The UID of the last mail that the server would not hand over, and how often.
    refusals: Mutex<(u32, u32)>,
}

impl Connection {
    pub(crate) fn new(net: Net, settings: Settings) -> Self {
        Self { net, settings: settings.into(), refusals: Mutex::default() }
    }

    pub(crate) async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        let mut imap = Imap::open(&self.net, &self.settings).await?;
        let mut cursor = resume(&mut imap, inbox).await?;
        if matches!(self.settings.trust, Trust::Unset) {
            // The cursor is stored, so mail waits in the mailbox until the setting is there.
            return Err(Disconnect::Rejected(doctor::missing_authserv_id(&mut imap).await?));
        }
        let mut batch = next_batch(&mut imap, &cursor).await?;
        inbox.connected(&self.settings.address);
        loop {
            if batch.is_empty() {
                self.wait_for_mail(&mut imap).await?;
            }
            for mail in batch {
                let event = if cursor.is_old(mail) { None } else { self.fetch(&mut imap, mail, inbox).await? };
                cursor.pass(mail);
                inbox.accept(Vec::from_iter(event), vec![cursor.entry()]).await?;
            }
            batch = next_batch(&mut imap, &cursor).await?;
        }
    }

    async fn wait_for_mail(&self, imap: &mut Imap) -> Result<()> {
        if imap.can_idle {
            return imap.idle(self.net.heartbeat() * 4).await;
        }
        sleep(self.settings.poll_interval).await;
        imap.refresh().await
    }

    /// An error ends the connection, and the next one tries the same mail.
    async fn fetch(&self, imap: &mut Imap, mail: Listed, inbox: &dyn Inbox) -> Result<Option<Event>> {
        match self.read(imap, mail, inbox).await {
            Err(error) if error.is::<tokio::task::JoinError>() || (error.is::<Refused>() && self.gives_up(mail)) => {
                inbox.warn(&format!("the mail with UID {} cannot be read, and gets no answer: {error}", mail.uid));
                Ok(None)
            }
            outcome => outcome,
        }
    }

    fn gives_up(&self, mail: Listed) -> bool {
        let mut refusals = self.refusals.lock();
        *refusals = (mail.uid, if refusals.0 == mail.uid { refusals.1 + 1 } else { 1 });
        refusals.1 >= MAX_REFUSALS
    }

    async fn read(&self, imap: &mut Imap, mail: Listed, inbox: &dyn Inbox) -> Result<Option<Event>> {
        let mut raw = Vec::new();
        imap.read(mail.uid, 0, HEAD_BYTES, &mut raw).await?;
        let settings = self.settings.clone();
        let (screened, mut raw) =
            spawn_blocking(move || (screening::sender(&raw, mail.arrived_at, &settings), raw)).await?;
        let sender = match screened {
            Ok(sender) => sender,
            Err(ignored) => {
                match ignored {
                    Ignored::Unproven(..) => warn!("email: ignored {ignored}"),
                    _ => info!("email: ignored {ignored}"),
                }
                return Ok(None);
            }
        };
        if raw.len() == HEAD_BYTES {
            // The core records that it has turned the sender away.
            if !inbox.is_allowed(&sender).await? {
                return Ok(None);
            }
            imap.read(mail.uid, HEAD_BYTES, MAX_MAIL_BYTES - HEAD_BYTES, &mut raw).await?;
        }
        let mail = Mail { is_cut: raw.len() == MAX_MAIL_BYTES, raw, uid_validity: imap.uid_validity, uid: mail.uid };
        let settings = self.settings.clone();
        Ok(spawn_blocking(move || inbound::event(&mail, sender, &settings)).await?)
    }
}

async fn resume(imap: &mut Imap, inbox: &dyn Inbox) -> Result<Cursor> {
    let cursor = match Cursor::load(inbox).await? {
        Some(cursor) if cursor.uid_validity == imap.uid_validity => return Ok(cursor),
        Some(cursor) => cursor.renumbered(imap.uid_validity),
        None => Cursor::behind(imap.uid_validity, imap.last_mails(1).await?.first().copied()),
    };
    inbox.accept(Vec::new(), vec![cursor.entry()]).await?;
    Ok(cursor)
}

/// The next new mails, in order. If only old ones are left it has the last, by which the cursor passes them all.
async fn next_batch(imap: &mut Imap, cursor: &Cursor) -> Result<Vec<Listed>> {
    let (mut batch, mut last_old) = (BTreeMap::new(), None::<Listed>);
    imap.list_from(cursor.next_uid, |mail| {
        if cursor.is_old(mail) {
            last_old = last_old.filter(|last| last.uid > mail.uid).or(Some(mail));
        } else if batch.insert(mail.uid, mail).is_none() && batch.len() > MAX_BATCH {
            batch.pop_last();
        }
    })
    .await?;
    Ok(if batch.is_empty() { Vec::from_iter(last_old) } else { batch.into_values().collect() })
}
