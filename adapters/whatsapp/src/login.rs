//! Links a device by a QR code. Each link has a folder of its own, so one that fails leaves the present one as it is.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use hermes_adapter::{
    Disconnect, FixedWording, Login, LoginContext, LoginScreen, QrLogin, UserId, async_trait, both, wording,
};
use tokio::{fs, time::timeout};

use crate::{
    client::{Client, Open, Signal, Signals},
    settings::{DEVICE, ENABLED, Mode, Settings},
};

const FOLDER_PREFIX: &str = "device-";
/// A code lasts a minute at most, and the first sync after a scan can take as long.
const STEP_TIMEOUT: Duration = Duration::from_mins(3);

pub(crate) struct Linking {
    pub open: Open,
}

#[async_trait]
impl QrLogin for Linking {
    fn instruction(&self) -> FixedWording {
        both(
            "Scan the code in WhatsApp under Linked devices, but only if you can bear to lose the number: WhatsApp may \
             ban it for using an unofficial client.",
            "在 WhatsApp 的「已关联的设备」里扫码。使用非官方客户端可能导致封号，请只用你丢得起的号码。",
        )
    }

    async fn log_in(&self, context: &LoginContext<'_>, screen: &dyn LoginScreen) -> Result<Login> {
        let settings = Settings::read(context.vars)?;
        remove_other_devices(&context.data_dir, &settings.device).await?;
        let device = format!("{FOLDER_PREFIX}{:08x}", fastrand::u32(..));
        let client = (self.open)(context.data_dir.join(&device), context.net.clone());
        let linked = link(&*client, screen).await;
        client.closed().await;
        linked?;
        let account = client.account().await?.context("WhatsApp named no account; try again")?;
        Ok(Login {
            settings: vec![(ENABLED, "true".into()), (DEVICE, device)],
            // A number that is the bot's own is not its owner's.
            owner: (settings.mode == Mode::SelfChat).then(|| UserId::new(account.number)),
        })
    }
}

async fn link(client: &dyn Client, screen: &dyn LoginScreen) -> Result<()> {
    let (sender, mut signals) = Signals::channel();
    client.connect(sender).await?;
    loop {
        match timeout(STEP_TIMEOUT, signals.recv()).await.ok().flatten() {
            Some(Signal::Code(code)) => screen.show_code(&code),
            Some(Signal::Connected) => return Ok(()),
            // They stay unacknowledged, so the gateway gets them.
            Some(Signal::Messages(..)) => {}
            Some(Signal::Ended(end)) => {
                let failed = wording!("the device was not linked; try again", "设备没有关联成功；请重试");
                return Err(anyhow!(Disconnect::from(end)).context(failed));
            }
            None => bail!(wording!("WhatsApp did not answer; try again", "WhatsApp 没有响应；请重试")),
        }
    }
}

/// Deletes the keys of links that failed or were replaced.
async fn remove_other_devices(data_dir: &Path, present: &str) -> Result<()> {
    let Ok(mut entries) = fs::read_dir(data_dir).await else { return Ok(()) };
    while let Some(entry) = entries.next_entry().await? {
        if entry.file_name().to_str().is_some_and(|name| name.starts_with(FOLDER_PREFIX) && name != present) {
            let folder = entry.path();
            fs::remove_dir_all(&folder).await.with_context(|| format!("cannot delete {}", folder.display()))?;
        }
    }
    Ok(())
}
