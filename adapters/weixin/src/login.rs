//! Makes a bot by a QR code. Whoever scans it gets the bot as a contact, and is its owner.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use hermes_adapter::{
    Login, LoginContext, LoginScreen, QrLogin, UserId, async_trait, both,
    json::{non_empty, str_or_empty},
    wording::FixedWording,
};
use reqwest::{Client, Method};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tracing::debug;
use url::Url;

use crate::{
    api::{self, ApiError, execute, request},
    settings::{ACCOUNT_ID, BASE_URL, Hosts, TOKEN},
};

const MAX_CODES: usize = 3;
const CODE_LIFETIME: Duration = Duration::from_mins(5);
const POLL_TIMEOUT: Duration = Duration::from_secs(40);
const POLL_INTERVAL: Duration = Duration::from_secs(1);

const UNEXPECTED: FixedWording = both(
    "WeChat's answer was not as expected; run `hermes setup weixin` again",
    "微信的应答不符合预期；请重新运行 `hermes setup weixin`",
);

pub(crate) struct WeixinLogin;

#[async_trait]
impl QrLogin for WeixinLogin {
    fn instruction(&self) -> FixedWording {
        both(
            "Scan the code with WeChat and confirm; the bot then shows among your chats.",
            "用微信扫码并确认，机器人就会出现在你的聊天列表里。",
        )
    }

    async fn log_in(&self, context: &LoginContext<'_>, screen: &dyn LoginScreen) -> Result<Login> {
        let hosts = Hosts::read(context.vars)?;
        let http = api::client(&hosts, &context.net)?;
        for _ in 0..MAX_CODES {
            let new_code = request(&http, Method::POST, &hosts.api, "get_bot_qrcode").query(&[("bot_type", 3)]);
            // Naming no earlier token makes WeChat give a new one, which is what a stale one needs.
            let code = execute(new_code.json(&json!({ "local_token_list": [] }))).await?;
            screen.show_code(non_empty(&code["qrcode_img_content"]).context(UNEXPECTED)?);
            let scanned = wait_for_scan(&http, &hosts, non_empty(&code["qrcode"]).context(UNEXPECTED)?, screen);
            if let Some(confirmed) = timeout(CODE_LIFETIME, scanned).await.unwrap_or(Ok(None))? {
                return login(&hosts, &confirmed);
            }
        }
        bail!(both(
            "the code expired three times; run `hermes setup weixin` again",
            "二维码已过期三次；请重新运行 `hermes setup weixin`"
        ))
    }
}

/// Gives the confirmation, or nothing if the code has expired.
async fn wait_for_scan(http: &Client, hosts: &Hosts, code: &str, screen: &dyn LoginScreen) -> Result<Option<Value>> {
    let mut base = hosts.api.clone();
    let mut digits: Option<String> = None;
    loop {
        let poll = request(http, Method::GET, &base, "get_qrcode_status").timeout(POLL_TIMEOUT);
        let answer = match execute(poll.query(&[("qrcode", Some(code)), ("verify_code", digits.as_deref())])).await {
            Ok(answer) => answer,
            Err(ApiError::Refused(error)) if error.has_code() => return Err(error.into()),
            Err(error) => {
                debug!(%error, "a poll for the scan failed");
                Value::Null
            }
        };
        match str_or_empty(&answer["status"]) {
            "confirmed" => return Ok(Some(answer)),
            "expired" => return Ok(None),
            "scaned" => digits = None,
            "scaned_but_redirect" => {
                let address = format!("{}://{}", base.scheme(), str_or_empty(&answer["redirect_host"]));
                base = own_address(hosts, &address)?;
            }
            "need_verifycode" => {
                let question = match digits {
                    None => both("The digits that your phone shows", "手机上显示的数字"),
                    Some(_) => both("Those did not match. The digits again", "数字不对，请重新输入"),
                };
                digits = Some(screen.ask(question).await?.trim().to_owned());
                continue;
            }
            "verify_code_blocked" => bail!(both(
                "the digits were wrong too often; wait a while, and run `hermes setup weixin` again",
                "数字输错的次数太多；请稍后重新运行 `hermes setup weixin`"
            )),
            "binded_redirect" => bail!(both(
                "WeChat says that this bot is connected already, and gave no token; paste the one that you have",
                "微信提示这个机器人已经连接过，没有发放新的 Token；请粘贴已有的 Token"
            )),
            _ => {}
        }
        sleep(POLL_INTERVAL).await;
    }
}

fn login(hosts: &Hosts, confirmed: &Value) -> Result<Login> {
    let field = |name| non_empty(&confirmed[name]).map(str::to_owned).context(UNEXPECTED);
    let mut settings = vec![(ACCOUNT_ID, field("ilink_bot_id")?), (TOKEN, field("bot_token")?)];
    if let Some(base) = non_empty(&confirmed["baseurl"]) {
        settings.push((BASE_URL, own_address(hosts, base)?.as_str().trim_end_matches('/').to_owned()));
    }
    Ok(Login { settings, owner: non_empty(&confirmed["ilink_user_id"]).map(UserId::new) })
}

fn own_address(hosts: &Hosts, address: &str) -> Result<Url> {
    hosts.trusted(address).context(both(
        "the login was sent on to a host that is not Tencent's; check WEIXIN_BASE_URL and your proxy",
        "登录被转到了不属于腾讯的主机；请检查 WEIXIN_BASE_URL 和代理设置",
    ))
}
