//! The `FEISHU_` variables, read once. These types have no `Debug`, because they hold secrets.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use hermes_adapter::{Vars, webhook::Endpoint, wording};
use url::Url;

pub(crate) struct Settings {
    pub app: App,
    pub mode: Mode,
    pub reactions: bool,
}

pub(crate) struct App {
    pub id: String,
    pub secret: String,
    pub domain: Domain,
    pub origin: Url,
}

/// An app exists on only one of the two.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Domain {
    Feishu,
    Lark,
}

pub(crate) enum Mode {
    LongConnection,
    Webhook(Webhook),
}

/// At least one of `encrypt_key` and `verification_token` is set.
pub(crate) struct Webhook {
    pub endpoint: Endpoint,
    pub encrypt_key: Option<String>,
    pub verification_token: Option<String>,
}

impl Settings {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        let app = App::read(vars)?;
        let mode = match vars.get("FEISHU_CONNECTION_MODE").map(str::to_lowercase).as_deref() {
            None | Some("websocket") => Mode::LongConnection,
            Some("webhook") => Mode::Webhook(Webhook::read(vars)?),
            Some(other) => bail!(wording!(
                "FEISHU_CONNECTION_MODE is `{other}`, but must be websocket or webhook",
                "FEISHU_CONNECTION_MODE 不能是 `{other}`，应为 websocket 或 webhook"
            )),
        };
        Ok(Self { app, mode, reactions: vars.flag("FEISHU_REACTIONS")?.unwrap_or(true) })
    }
}

impl App {
    fn read(vars: &Vars) -> Result<Self> {
        let id = vars.require("FEISHU_APP_ID")?;
        // The id is shown in logs, so a secret that was pasted in its place must stop here.
        ensure!(
            id.starts_with("cli_"),
            wording!(
                "FEISHU_APP_ID must start with cli_; copy the App ID from the console",
                "FEISHU_APP_ID 应以 cli_ 开头；请从开发者后台复制 App ID"
            )
        );
        let domain = Domain::read(vars)?;
        Ok(Self {
            id: id.to_owned(),
            secret: vars.require("FEISHU_APP_SECRET")?.to_owned(),
            origin: vars.origin("FEISHU_BASE_URL")?.as_deref().unwrap_or(domain.api_origin()).parse()?,
            domain,
        })
    }
}

impl Domain {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        let name = vars.get("FEISHU_DOMAIN").unwrap_or("feishu");
        Self::named(name).with_context(|| {
            wording!(
                "FEISHU_DOMAIN is `{name}`, but must be feishu or lark",
                "FEISHU_DOMAIN 不能是 `{name}`，应为 feishu 或 lark"
            )
        })
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::Feishu, Self::Lark].into_iter().find(|domain| name.eq_ignore_ascii_case(&domain.to_string()))
    }

    pub(crate) fn other(self) -> Self {
        if self == Self::Feishu { Self::Lark } else { Self::Feishu }
    }

    pub(crate) fn account_origin(self) -> &'static str {
        if self == Self::Feishu { "https://accounts.feishu.cn" } else { "https://accounts.larksuite.com" }
    }

    fn api_origin(self) -> &'static str {
        if self == Self::Feishu { "https://open.feishu.cn" } else { "https://open.larksuite.com" }
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Feishu { "feishu" } else { "lark" })
    }
}

impl Webhook {
    fn read(vars: &Vars) -> Result<Self> {
        let encrypt_key = vars.get("FEISHU_ENCRYPT_KEY").map(str::to_owned);
        let verification_token = vars.get("FEISHU_VERIFICATION_TOKEN").map(str::to_owned);
        ensure!(
            encrypt_key.is_some() || verification_token.is_some(),
            wording!(
                "in webhook mode anyone could pose as an allowed user unless requests are verified; \
             set FEISHU_ENCRYPT_KEY or FEISHU_VERIFICATION_TOKEN from the console's Encryption Strategy page",
                "在 webhook 模式下，不校验请求的话，任何人都能冒充获准的用户；\
             请按开发者后台「加密策略」页的内容设置 FEISHU_ENCRYPT_KEY 或 FEISHU_VERIFICATION_TOKEN"
            )
        );
        Ok(Self { endpoint: Endpoint::read(vars, "FEISHU", 8765, "/feishu/webhook")?, encrypt_key, verification_token })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(more: &[(&str, &str)]) -> Result<Settings> {
        let credentials = [("FEISHU_APP_ID", "cli_1"), ("FEISHU_APP_SECRET", "hush")];
        Settings::read(&credentials.iter().chain(more).copied().collect())
    }

    #[test]
    fn the_domain_chooses_the_origin_unless_another_is_given() {
        for (variable, origin) in [
            (("FEISHU_DOMAIN", ""), "https://open.feishu.cn/"),
            (("FEISHU_DOMAIN", "Lark"), "https://open.larksuite.com/"),
            (("FEISHU_BASE_URL", "https://example.com/relay/"), "https://example.com/relay"),
        ] {
            assert_eq!(read(&[variable]).unwrap().app.origin.as_str(), origin);
        }
    }

    #[test]
    fn a_wrong_setting_is_named_and_no_secret_is_shown() {
        for (variable, named) in [
            (("FEISHU_DOMAIN", "larksuite"), "FEISHU_DOMAIN is `larksuite`"),
            (("FEISHU_APP_ID", "hush"), "FEISHU_APP_ID must start with cli_"),
            (("FEISHU_CONNECTION_MODE", "http"), "FEISHU_CONNECTION_MODE is `http`"),
            (("FEISHU_CONNECTION_MODE", "Webhook"), "FEISHU_ENCRYPT_KEY or FEISHU_VERIFICATION_TOKEN"),
        ] {
            let error = read(&[variable]).err().unwrap().to_string();
            assert!(error.contains(named) && !error.contains("hush"), "{error}");
        }
    }
}
