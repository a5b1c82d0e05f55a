//! One connection's life.
//!
//! Invariant: a message is acknowledged only once it is stored. If it cannot be, the connection ends, and WhatsApp
//! delivers it again on the next.

use std::{convert::Infallible, time::Duration};

use anyhow::anyhow;
use hermes_adapter::{Disconnect, Inbox, wording};

use crate::{
    client::{Account, Client, End, Signal, Signals},
    inbound::Reader,
    settings::Mode,
};

const MIN_BAN_WAIT: Duration = Duration::from_hours(1);

pub(crate) async fn linked_account(client: &dyn Client) -> Result<Account, Disconnect> {
    client.account().await?.ok_or_else(|| End::LoggedOut.into())
}

pub(crate) async fn run(client: &dyn Client, mode: Mode, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
    let account = linked_account(client).await?;
    let reader = Reader { client, account: &account, mode };
    let (sender, mut signals) = Signals::channel();
    client.connect(sender).await?;
    loop {
        match signals.recv().await {
            Some(Signal::Connected) => inbox.connected(&account.number.to_string()),
            Some(Signal::Messages(messages, stored)) => {
                let mut events = Vec::new();
                for message in messages {
                    events.extend(reader.events(message).await?);
                }
                if !events.is_empty() {
                    inbox.accept(events, Vec::new()).await?;
                }
                let _ = stored.send(());
            }
            Some(Signal::Code(_)) => return Err(End::LoggedOut.into()),
            Some(Signal::Ended(end)) => return Err(end.into()),
            None => return Err(anyhow!("the client has stopped").into()),
        }
    }
}

impl From<End> for Disconnect {
    fn from(end: End) -> Self {
        match end {
            End::Lost(cause) => Self::Lost(cause),
            End::LoggedOut => Self::Rejected(wording!(
                "no phone is linked, or the link was rejected; run `hermes setup whatsapp` and scan its code",
                "还没有关联手机，或者关联被拒绝；请运行 `hermes setup whatsapp` 并扫码"
            )),
            End::Replaced => Self::Rejected(wording!(
                "another program has connected as this device; stop it, and restart the gateway",
                "另一个程序以这台设备的身份连上了；请先停掉它，再重启网关"
            )),
            End::Outdated => Self::Rejected(wording!(
                "WhatsApp no longer takes this client; update hermes",
                "WhatsApp 不再接受这个客户端；请升级 hermes"
            )),
            End::Banned(wait) => Self::Pause {
                wait: wait.max(MIN_BAN_WAIT),
                cause: anyhow!(wording!(
                    "WhatsApp has banned the number for a time, and may ban it for good; consider the Cloud API",
                    "WhatsApp 暂时封禁了这个号码，以后可能永久封禁；请考虑改用 Cloud API"
                )),
            },
        }
    }
}
