//! The variables that a linked device reads.

use anyhow::{Result, bail, ensure};
use hermes_adapter::{Vars, text, wording};

pub(crate) const ENABLED: &str = "WHATSAPP_ENABLED";
pub(crate) const DEVICE: &str = "WHATSAPP_DEVICE";
pub(crate) const MODE: &str = "WHATSAPP_MODE";
pub(crate) const REPLY_PREFIX: &str = "WHATSAPP_REPLY_PREFIX";

const DEFAULT_PREFIX: &str = "⚕ *Hermes Agent*\n────────────\n";
const MAX_PREFIX: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// The account is the owner's own, and only their chat with themselves is read.
    SelfChat,
    Bot,
}

pub(crate) struct Settings {
    /// The name of the folder that holds the device's keys.
    pub device: String,
    pub mode: Mode,
    /// What tells the bot's messages from the owner's, where both are the same sender's.
    pub reply_prefix: String,
}

impl Settings {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        let mode = match vars.get(MODE) {
            None | Some("self-chat") => Mode::SelfChat,
            Some("bot") => Mode::Bot,
            Some(other) => bail!(wording!(
                "{MODE} is `{other}`, but must be self-chat or bot",
                "{MODE} 的值 `{other}` 不对，应为 self-chat 或 bot"
            )),
        };
        let device = vars.get(DEVICE).unwrap_or("unlinked");
        ensure!(
            device.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'),
            wording!(
                "{DEVICE} must be as `hermes setup whatsapp` wrote it",
                "{DEVICE} 应保持 `hermes setup whatsapp` 写入的值"
            )
        );
        let reply_prefix = match (mode, vars.get(REPLY_PREFIX)) {
            (Mode::Bot, _) | (_, Some("off")) => String::new(),
            (_, None) => DEFAULT_PREFIX.into(),
            // Reading a variable trims it, so a line break at its end may be gone.
            (_, Some(prefix)) => format!("{}\n", text::clip(prefix.replace("\\n", "\n").trim_end(), MAX_PREFIX)),
        };
        Ok(Self { device: device.to_owned(), mode, reply_prefix })
    }
}
