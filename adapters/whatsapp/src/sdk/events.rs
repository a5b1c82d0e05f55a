//! The SDK's events as [`Signal`]s.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use hermes_adapter::{async_trait, wording};
use tokio::sync::broadcast;
use tracing::warn;
use whatsapp_rust::{
    Client, InboundDurabilityHook,
    types::events::{Event, EventKind, InboundMessage, ServerAck},
};

use super::messages;
use crate::client::{End, Signal, Signals};

pub(super) const KINDS: &[EventKind] = &[
    EventKind::Connected,
    EventKind::PairingQrCode,
    EventKind::PairingQrCodesExhausted,
    EventKind::PairError,
    EventKind::LoggedOut,
    EventKind::StreamReplaced,
    EventKind::TemporaryBan,
    EventKind::ClientOutdated,
    EventKind::Messages,
    EventKind::ServerAck,
];

#[derive(Clone)]
pub(super) struct Listener {
    pub signals: Signals,
    pub acks: broadcast::Sender<ServerAck>,
}

/// The SDK acknowledges the messages only if this succeeds.
#[async_trait]
impl InboundDurabilityHook for Listener {
    async fn on_messages(&self, _: Arc<Client>, batch: &[InboundMessage]) -> Result<()> {
        self.signals.deliver(batch.iter().filter_map(messages::read).collect()).await
    }
}

impl Listener {
    pub(super) async fn on_event(self, event: Arc<Event>, client: Arc<Client>) {
        let signal = match &*event {
            Event::Connected(_) => {
                // The SDK has just shown the account as online, and while a device does so the phone gets no notifications.
                if let Err(cause) = client.presence().set_unavailable().await {
                    warn!("whatsapp: the account may show as online: {cause}");
                }
                Signal::Connected
            }
            Event::PairingQrCode(offer) => Signal::Code(offer.code.clone()),
            Event::PairingQrCodesExhausted(_) => {
                Signal::Ended(End::Lost(anyhow!(wording!("the code has expired", "二维码已过期"))))
            }
            Event::PairError(failure) => Signal::Ended(End::Lost(anyhow!("{}", failure.error))),
            Event::LoggedOut(_) => Signal::Ended(End::LoggedOut),
            Event::StreamReplaced(_) => Signal::Ended(End::Replaced),
            Event::TemporaryBan(ban) => Signal::Ended(End::Banned(ban.expire.to_std().unwrap_or_default())),
            Event::ClientOutdated(_) => Signal::Ended(End::Outdated),
            // A message that was recovered from the phone does not pass the hook.
            Event::Messages(batch) if !batch.hook_committed => {
                if let Err(cause) = self.on_messages(client, &batch.messages).await {
                    warn!("whatsapp: a message that was recovered from the phone is lost: {cause}");
                }
                return;
            }
            Event::ServerAck(ack) if ack.class.as_deref().is_none_or(|class| class == "message") => {
                let _ = self.acks.send(ack.clone());
                return;
            }
            _ => return,
        };
        self.signals.send(signal).await;
    }
}
