//! The SDK as a [`Client`]: its store, one connection at a time, and sends that wait for the server's confirmation.

use std::{
    path::PathBuf,
    sync::{Arc, Weak, atomic::Ordering},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use hermes_adapter::{Attachment, SendError, TypingState, async_trait, net::Net};
use parking_lot::Mutex;
use tokio::{
    fs,
    sync::broadcast::{self, error::RecvError},
    time::{sleep, timeout},
};
use whatsapp_rust::{
    Jid, SendOptions, TokioRuntime,
    bot::{Bot, EventDelivery},
    proto_helpers::MessageBuilderExt,
    traits::DeviceStore,
    types::events::ServerAck,
    waproto::whatsapp as wa,
};
use whatsapp_rust_sqlite_storage::SqliteStore;

use super::{
    events::{KINDS, Listener},
    files,
    messages::id_of,
    network::{Http, Sockets},
};
use crate::{
    client::{Account, Client, End, Payload, Signal, Signals},
    ids::Id,
};

const STORE: &str = "keys.db";
const MAX_EVENTS: usize = 1024;
const SEND_TIMEOUT: Duration = Duration::from_secs(60);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(20);
/// How long the event that tells why a connection ended may take to follow its end.
const REASON_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Sdk {
    folder: PathBuf,
    net: Net,
    /// A connection holds it until its keys are saved, so that the next never works on older ones.
    turn: Arc<tokio::sync::Mutex<()>>,
    client: Mutex<Weak<whatsapp_rust::Client>>,
    acks: broadcast::Sender<ServerAck>,
}

impl Sdk {
    pub(crate) fn open(folder: PathBuf, net: Net) -> Box<dyn Client> {
        Box::new(Self { folder, net, turn: Arc::default(), client: Mutex::default(), acks: broadcast::Sender::new(64) })
    }

    async fn store(&self) -> Result<SqliteStore> {
        let (path, folder) = (self.folder.join(STORE), self.folder.display());
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).await?;
        let store = SqliteStore::new(path.to_str().context("the home's path is not UTF-8")?).await;
        store.with_context(|| format!("cannot open the keys in {folder}"))
    }

    fn running(&self) -> Result<Arc<whatsapp_rust::Client>> {
        self.client.lock().upgrade().context("not connected to WhatsApp")
    }
}

fn jid_of(id: &Id) -> Result<Jid> {
    Ok(id.jid().parse()?)
}

#[async_trait]
impl Client for Sdk {
    async fn account(&self) -> Result<Option<Account>> {
        if !fs::try_exists(self.folder.join(STORE)).await? {
            return Ok(None);
        }
        let Some(device) = self.store().await?.load().await? else { return Ok(None) };
        let (number, lid) = (device.pn.as_ref().and_then(id_of), device.lid.as_ref().and_then(id_of));
        Ok(number.map(|number| Account { number, lid }))
    }

    async fn connect(&self, signals: Signals) -> Result<()> {
        let turn = self.turn.clone().lock_owned().await;
        let listener = Listener { signals: signals.clone(), acks: self.acks.clone() };
        let bot = Bot::builder()
            .with_backend(self.store().await?)
            .with_transport_factory(Sockets { net: self.net.clone(), signals: signals.clone() })
            .with_http_client(Http(self.net.http()?))
            .with_runtime(TokioRuntime)
            .skip_history_sync()
            .with_inbound_durability_hook(listener.clone())
            .with_event_delivery(EventDelivery::Ordered { capacity: MAX_EVENTS })
            .on_event_for(KINDS, move |event, client| listener.clone().on_event(event, client))
            .build()
            .await?;
        let client = bot.client();
        // Reconnecting is the core's job, except for the restart that WhatsApp demands after a scan.
        client.enable_auto_reconnect.store(client.pn().is_none(), Ordering::Relaxed);
        *self.client.lock() = Arc::downgrade(&client);
        let mut running = bot.spawn();
        tokio::spawn(async move {
            let report_end = async {
                (&mut running).await;
                sleep(REASON_TIMEOUT).await;
                signals.send(Signal::Ended(End::Lost(anyhow!("the connection to WhatsApp has ended")))).await;
            };
            tokio::select! {
                () = report_end => {}
                () = signals.unheard() => {}
            }
            let _ = timeout(CLOSE_TIMEOUT, client.disconnect()).await;
            drop((running, turn));
        });
        Ok(())
    }

    async fn closed(&self) {
        drop(self.turn.lock().await);
    }

    async fn number_of(&self, lid: &Id) -> Result<Option<Id>> {
        let entry = self.running()?.get_lid_pn_entry(&jid_of(lid)?).await?;
        Ok(entry.and_then(|entry| Id::parse(&entry.phone_number)))
    }

    async fn send(&self, to: &Id, id: &str, payload: Payload<'_>) -> Result<(), SendError> {
        let (client, to) = (self.running().map_err(SendError::retry)?, jid_of(to).map_err(SendError::Rejected)?);
        if !client.is_connected() || !client.is_logged_in() {
            return Err(SendError::retry(anyhow!("not connected to WhatsApp")));
        }
        let message = match payload {
            Payload::Text(text) => wa::Message::text(text),
            Payload::File(file) => files::upload(&client, file).await.map_err(SendError::Unclassified)?,
        };
        let acks = self.acks.subscribe();
        let confirmed = async {
            let options = SendOptions::default().with_message_id(id);
            Box::pin(client.send_message_with_options(to, message, options)).await.map_err(send_error)?;
            confirmation(acks, id).await
        };
        let late = |_| Err(SendError::Unknown(anyhow!("WhatsApp did not confirm the message")));
        timeout(SEND_TIMEOUT, confirmed).await.unwrap_or_else(late)
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> Result<Vec<u8>> {
        files::download(&*self.running()?, attachment, limit).await
    }

    async fn set_typing(&self, chat: &Id, state: TypingState) -> Result<()> {
        let (client, chat) = (self.running()?, jid_of(chat)?);
        match state {
            TypingState::On => client.chatstate().send_composing(&chat).await?,
            TypingState::Off => client.chatstate().send_paused(&chat).await?,
        }
        Ok(())
    }
}

/// The SDK's send returns as soon as the message is written to the socket.
async fn confirmation(mut acks: broadcast::Receiver<ServerAck>, id: &str) -> Result<(), SendError> {
    loop {
        match acks.recv().await {
            Ok(ack) if ack.id == id => {
                let refused = |code| Err(SendError::Unclassified(anyhow!("WhatsApp refused the message with {code}")));
                return ack.error.map_or(Ok(()), refused);
            }
            Ok(_) | Err(RecvError::Lagged(_)) => {}
            Err(closed) => return Err(SendError::Unknown(closed.into())),
        }
    }
}

fn send_error(error: whatsapp_rust::SendError) -> SendError {
    match error {
        whatsapp_rust::SendError::NotLoggedIn => SendError::retry(error),
        whatsapp_rust::SendError::InvalidRequest(_) => SendError::Rejected(error.into()),
        // A query, such as for the recipient's keys, comes before the message.
        whatsapp_rust::SendError::Iq(_) => SendError::Unclassified(error.into()),
        _ => SendError::Unknown(error.into()),
    }
}
