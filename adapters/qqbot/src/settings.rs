//! The variables that QQ reads, and the hosts that may see the bot's token.

use anyhow::{Context, Result};
use hermes_adapter::{Vars, net, wording};
use url::Url;

pub(crate) const APP_ID: &str = "QQ_APP_ID";
pub(crate) const CLIENT_SECRET: &str = "QQ_CLIENT_SECRET";
pub(crate) const API_BASE: &str = "QQ_API_BASE";
pub(crate) const TOKEN_URL: &str = "QQ_TOKEN_URL";
pub(crate) const PORTAL_HOST: &str = "QQ_PORTAL_HOST";
pub(crate) const MARKDOWN_SUPPORT: &str = "QQ_MARKDOWN_SUPPORT";

const TENCENT_DOMAINS: [&str; 2] = [".qq.com", ".qq.com.cn"];

pub(crate) struct Settings {
    pub app_id: String,
    pub client_secret: String,
    pub api_base: Url,
    pub token_url: Url,
    pub has_markdown: bool,
}

impl Settings {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        let address = |name: &str, default: &str| web_address(name, vars.get(name).unwrap_or(default));
        Ok(Self {
            app_id: vars.require(APP_ID)?.to_owned(),
            client_secret: vars.require(CLIENT_SECRET)?.to_owned(),
            api_base: address(API_BASE, "https://api.sgroup.qq.com")?,
            token_url: address(TOKEN_URL, "https://bots.qq.com/app/getAppAccessToken")?,
            has_markdown: vars.flag(MARKDOWN_SUPPORT)?.unwrap_or(true),
        })
    }

    /// Whether an address that QQ gave leads safely to Tencent, or to the server in `QQ_API_BASE`.
    pub(crate) fn trusts(&self, url: &Url) -> bool {
        let is_secure = |url: &Url| matches!(url.scheme(), "https" | "wss");
        let server = |url: &Url| (is_secure(url), url.host_str().map(str::to_owned), url.port_or_known_default());
        let is_tencent = url.domain().is_some_and(|host| TENCENT_DOMAINS.iter().any(|domain| host.ends_with(domain)));
        (is_tencent && is_secure(url)) || server(url) == server(&self.api_base)
    }
}

/// The site on which bots are made. Its setting is a host, or a whole address.
pub(crate) fn portal(vars: &Vars) -> Result<Url> {
    let host = vars.get(PORTAL_HOST).unwrap_or("q.qq.com");
    web_address(PORTAL_HOST, &if host.contains("://") { host.to_owned() } else { format!("https://{host}") })
}

fn web_address(name: &str, value: &str) -> Result<Url> {
    net::web_address(value).with_context(|| {
        wording!(
            "{name} is `{value}`, but must be a whole address, such as https://example.com",
            "{name} 的值 `{value}` 不对，应为完整的地址，例如 https://example.com"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tencent_and_the_server_in_the_settings_are_trusted() {
        let vars = Vars::from_iter([(APP_ID, "1"), (CLIENT_SECRET, "s"), (API_BASE, "https://relay.example/qq")]);
        let settings = Settings::read(&vars).unwrap();
        for (address, is_trusted) in [
            ("wss://api.sgroup.qq.com/websocket", true),
            ("https://multimedia.nt.qq.com.cn/download?rkey=1", true),
            ("wss://relay.example/websocket", true),
            ("ws://relay.example:443/websocket", false),
            ("http://multimedia.nt.qq.com.cn/download", false),
            ("https://notqq.com", false),
            ("https://api.qq.com@example.com/", false),
        ] {
            assert_eq!(settings.trusts(&address.parse().unwrap()), is_trusted, "{address}");
        }
    }
}
