//! The variables that Telegram reads.

use anyhow::{Context, Result, ensure};
use hermes_adapter::{Vars, webhook::Endpoint, wording};
use reqwest::Url;

pub(crate) const TOKEN: &str = "TELEGRAM_BOT_TOKEN";
pub(crate) const BASE_URL: &str = "TELEGRAM_BASE_URL";
pub(crate) const LOCAL_MODE: &str = "TELEGRAM_LOCAL_MODE";
pub(crate) const BASE_FILE_URL: &str = "TELEGRAM_BASE_FILE_URL";
pub(crate) const RICH_MESSAGES: &str = "TELEGRAM_RICH_MESSAGES";
pub(crate) const RICH_DRAFTS: &str = "TELEGRAM_RICH_DRAFTS";
pub(crate) const WEBHOOK_URL: &str = "TELEGRAM_WEBHOOK_URL";
pub(crate) const WEBHOOK_SECRET: &str = "TELEGRAM_WEBHOOK_SECRET";

pub(crate) struct Settings {
    token: String,
    origin: String,
    file_base: String,
    /// The Bot API server runs with `--local`, and its files are on this machine's disk.
    pub is_local_mode: bool,
    /// Whether an answer with a table goes as a rich message.
    pub draws_tables: bool,
    /// Whether an answer in a private chat shows as Telegram's own draft while it is written.
    pub shows_previews: bool,
    /// Without one, the bot polls.
    pub webhook: Option<Webhook>,
}

pub(crate) struct Webhook {
    /// The public address. It may hold a secret, so it is never shown.
    pub url: String,
    pub secret: String,
    pub endpoint: Endpoint,
}

impl Settings {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        let token = vars.require(TOKEN)?;
        // The token goes into the path of every request.
        ensure!(
            token.chars().all(|c| c.is_ascii_alphanumeric() || ":_-".contains(c)),
            wording!(
                "{TOKEN} holds characters that no token has; copy it again from @BotFather, in the form 123456:ABC-def",
                "{TOKEN} 里有令牌中不会出现的字符；请从 @BotFather 重新复制，它形如 123456:ABC-def"
            )
        );
        let origin = vars.origin(BASE_URL)?.unwrap_or_else(|| "https://api.telegram.org".to_owned());
        // The Python release has this address end in `/bot`.
        let origin = origin.strip_suffix("/bot").unwrap_or(&origin).to_owned();
        let file_base = vars.origin(BASE_FILE_URL)?.unwrap_or_else(|| format!("{origin}/file"));
        Ok(Self {
            token: token.to_owned(),
            origin,
            file_base: file_base.strip_suffix("/bot").unwrap_or(&file_base).to_owned(),
            is_local_mode: vars.flag(LOCAL_MODE)?.unwrap_or(false),
            draws_tables: vars.flag(RICH_MESSAGES)?.unwrap_or(true),
            shows_previews: vars.flag(RICH_DRAFTS)?.unwrap_or(true),
            webhook: vars.get(WEBHOOK_URL).map(|url| Webhook::read(vars, url)).transpose()?,
        })
    }

    /// The public part of the token.
    pub(crate) fn bot_id(&self) -> &str {
        self.token.split_once(':').map_or("", |(id, _)| id)
    }

    /// The address to append a method's name to. It holds the token.
    pub(crate) fn endpoint(&self) -> String {
        format!("{}/bot{}/", self.origin, self.token)
    }

    /// The address to append a file's path to. It holds the token.
    pub(crate) fn file_endpoint(&self) -> String {
        format!("{}/bot{}/", self.file_base, self.token)
    }
}

impl Webhook {
    fn read(vars: &Vars, url: &str) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).context(wording!(
            "{WEBHOOK_URL} must be a whole address, such as https://bot.example.com/telegram",
            "{WEBHOOK_URL} 应为完整的地址，例如 https://bot.example.com/telegram"
        ))?;
        let is_valid = |secret: &&str| {
            secret.len() <= 256 && secret.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        let secret = vars.get(WEBHOOK_SECRET).filter(is_valid).context(wording!(
            "without a secret anyone could pose as an allowed user at the webhook; set {WEBHOOK_SECRET} to at most 256 \
             letters, digits, _ and -, such as what `openssl rand -hex 32` prints",
            "没有密钥的话，任何人都能通过 webhook 冒充获准的用户；请把 {WEBHOOK_SECRET} 设为不超过 256 位的字母、数字、\
             _ 和 -，例如 `openssl rand -hex 32` 的输出"
        ))?;
        let endpoint = Endpoint::read(vars, "TELEGRAM", 8443, url.path())?;
        Ok(Self { url: url.into(), secret: secret.to_owned(), endpoint })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_base_url_may_end_in_bot() {
        for base in ["https://relay.example/tg", "https://relay.example/tg/bot", "https://relay.example/tg/bot/"] {
            let settings = Settings::read(&Vars::from_iter([(TOKEN, "12:ab"), (BASE_URL, base)])).unwrap();
            assert_eq!(settings.endpoint(), "https://relay.example/tg/bot12:ab/");
            assert_eq!(settings.bot_id(), "12");
        }
    }

    #[test]
    fn files_may_come_from_another_server() {
        for (base, endpoint) in [
            ("", "https://api.telegram.org/file/bot12:ab/"),
            ("https://files.example/file/bot", "https://files.example/file/bot12:ab/"),
        ] {
            let settings = Settings::read(&Vars::from_iter([(TOKEN, "12:ab"), (BASE_FILE_URL, base)])).unwrap();
            assert_eq!(settings.file_endpoint(), endpoint);
        }
    }

    #[test]
    fn a_mangled_token_is_named_and_not_shown() {
        let error = Settings::read(&Vars::from_iter([(TOKEN, "12：secret")])).err().unwrap().to_string();
        assert!(error.starts_with(TOKEN) && !error.contains("secret"), "{error}");
    }
}
