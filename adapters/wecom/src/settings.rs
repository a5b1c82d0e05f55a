//! The variables that WeCom reads.

use anyhow::{Result, ensure};
use hermes_adapter::Vars;

pub(crate) const BOT_ID: &str = "WECOM_BOT_ID";
pub(crate) const SECRET: &str = "WECOM_SECRET";
pub(crate) const BOT_NAME: &str = "WECOM_BOT_NAME";
const PUBLIC_URL: &str = "wss://openws.work.weixin.qq.com";

pub(crate) struct Settings {
    pub bot_id: String,
    pub secret: String,
    /// WeCom never tells a bot its name, yet leaves its mention in the text.
    pub bot_name: Option<String>,
    pub url: String,
}

impl Settings {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        Ok(Self {
            bot_id: vars.require(BOT_ID)?.to_owned(),
            secret: vars.require(SECRET)?.to_owned(),
            bot_name: vars.get(BOT_NAME).map(|name| name.trim_start_matches('@').to_owned()),
            url: socket_url(vars)?,
        })
    }

    pub(crate) fn shown_name(&self) -> &str {
        self.bot_name.as_ref().unwrap_or(&self.bot_id)
    }
}

/// Where a bot is made by QR code. A private deployment is asked itself, since a bot from WeCom is of no use there.
pub(crate) fn login_origin(vars: &Vars) -> Result<String> {
    let url = socket_url(vars)?;
    Ok(if url == PUBLIC_URL { "https://work.weixin.qq.com".into() } else { url.replacen("ws", "http", 1) })
}

fn socket_url(vars: &Vars) -> Result<String> {
    let url = vars.origin("WECOM_WEBSOCKET_URL")?.unwrap_or_else(|| PUBLIC_URL.into());
    ensure!(url.starts_with("ws"), "WECOM_WEBSOCKET_URL must start with wss:// or ws://");
    Ok(url)
}
