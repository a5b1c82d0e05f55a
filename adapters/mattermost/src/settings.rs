//! The variables that Mattermost reads, and the form of its ids.

use anyhow::{Result, bail, ensure};
use hermes_adapter::{Place, Vars, wording};
use reqwest::header::HeaderValue;

pub(crate) const URL: &str = "MATTERMOST_URL";
pub(crate) const TOKEN: &str = "MATTERMOST_TOKEN";
pub(crate) const REPLY_MODE: &str = "MATTERMOST_REPLY_MODE";

pub(crate) struct Settings {
    /// It may have a path, and has no final slash.
    pub url: String,
    pub authorization: HeaderValue,
    pub opens_threads: bool,
}

impl Settings {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        vars.require(URL)?;
        let url = vars.origin(URL)?.unwrap_or_default();
        ensure!(
            url.starts_with("http") && !url.contains('@'),
            wording!(
                "{URL} must start with https:// or http://, and hold no user name or password",
                "{URL} 应以 https:// 或 http:// 开头，且不含用户名和密码"
            )
        );
        let token = vars.require(TOKEN)?;
        ensure!(
            token.chars().all(|c| c.is_ascii_graphic()),
            wording!(
                "{TOKEN} holds a space or another character that no token has; copy it again",
                "{TOKEN} 里有空格或令牌中不会出现的字符；请重新复制"
            )
        );
        let mut authorization = HeaderValue::from_str(&format!("Bearer {token}"))?;
        authorization.set_sensitive(true);
        let opens_threads = match vars.get(REPLY_MODE).map(str::to_lowercase).as_deref() {
            // YAML reads a bare `off` as false.
            None | Some("off" | "false") => false,
            Some("thread") => true,
            Some(other) => bail!(wording!(
                "{REPLY_MODE} is `{other}`, but must be off or thread",
                "{REPLY_MODE} 的值 `{other}` 不对，应为 off 或 thread"
            )),
        };
        Ok(Self { url, authorization, opens_threads })
    }
}

/// Whether `text` is the id of a user, channel, post or file. Only such text may go into the path of a request.
pub(crate) fn is_id(text: &str) -> bool {
    text.len() == 26 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
}

pub(crate) fn parse_place(text: &str) -> Option<Place> {
    text.splitn(2, ':').all(is_id).then(|| Place::split(text))
}
