//! The variables that WeChat reads, and the hosts that the bot may talk to.

use anyhow::{Context, Result};
use hermes_adapter::{Vars, net, wording};
use url::Url;

pub(crate) const ACCOUNT_ID: &str = "WEIXIN_ACCOUNT_ID";
pub(crate) const TOKEN: &str = "WEIXIN_TOKEN";
pub(crate) const BASE_URL: &str = "WEIXIN_BASE_URL";
pub(crate) const CDN_BASE_URL: &str = "WEIXIN_CDN_BASE_URL";

const TENCENT_DOMAINS: [&str; 3] = [".qq.com", ".wechat.com", ".qpic.cn"];

#[derive(Clone)]
pub(crate) struct Hosts {
    pub api: Url,
    /// Where files are kept.
    pub cdn: Url,
}

impl Hosts {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        let address = |name: &str, default: &str| {
            net::web_address(vars.get(name).unwrap_or(default)).with_context(|| {
                wording!("{name} must start with https:// or http://", "{name} 应以 https:// 或 http:// 开头")
            })
        };
        Ok(Self {
            api: address(BASE_URL, "https://ilinkai.weixin.qq.com")?,
            cdn: address(CDN_BASE_URL, "https://novac2c.cdn.weixin.qq.com/c2c")?,
        })
    }

    /// Whether an address that came in a response leads to Tencent, or to a host that the settings name.
    pub(crate) fn trusts(&self, url: &Url) -> bool {
        let is_tencent = url.domain().is_some_and(|host| TENCENT_DOMAINS.iter().any(|domain| host.ends_with(domain)));
        (is_tencent && url.scheme() == "https") || [&self.api, &self.cdn].iter().any(|it| it.origin() == url.origin())
    }

    pub(crate) fn trusted(&self, address: &str) -> Option<Url> {
        net::web_address(address).filter(|url| self.trusts(url))
    }
}

/// `base` with `path` after its own path.
pub(crate) fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tencent_and_the_hosts_in_the_settings_are_trusted() {
        let hosts = Hosts::read(&Vars::from_iter([(BASE_URL, "http://relay.example:8080/")])).unwrap();
        for (address, is_trusted) in [
            ("https://novac2c.cdn.weixin.qq.com/c2c/download?x=1", true),
            ("https://ilinkai.wechat.com", true),
            ("http://relay.example:8080/file", true),
            ("http://relay.example/file", false),
            ("http://ilinkai.weixin.qq.com", false),
            ("https://notqq.com", false),
            ("https://weixin.qq.com@example.com/", false),
        ] {
            assert_eq!(hosts.trusted(address).is_some(), is_trusted, "{address}");
        }
    }
}
