//! Makes a bot by a QR code, through the addresses that WeCom's own installer uses. They are not documented.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use hermes_adapter::{
    FixedWording, Login, LoginContext, LoginScreen, QrLogin, SendError, async_trait, both, json::non_empty, net,
};
use reqwest::RequestBuilder;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::settings::{BOT_ID, BOT_NAME, SECRET, login_origin};

const POLL_INTERVAL: Duration = Duration::from_secs(3);
const CODE_LIFETIME: Duration = Duration::from_secs(5 * 60);

const NO_BOT: FixedWording = both(
    "WeCom does not make a bot this way just now; create one in the admin console, and paste its keys",
    "企业微信现在无法用这种方式创建机器人；请在管理后台手动创建，再粘贴它的凭据",
);
const EXPIRED: FixedWording = both(
    "the code has expired; ask for a new one, and confirm it within five minutes",
    "二维码已过期；请重新获取，并在五分钟内确认",
);

pub(crate) struct BotCreation;

#[async_trait]
impl QrLogin for BotCreation {
    fn instruction(&self) -> FixedWording {
        both(
            "Scan the code with WeCom and confirm, which makes a new AI bot.",
            "用企业微信扫码并确认，就会创建一个新的智能机器人。",
        )
    }

    async fn log_in(&self, context: &LoginContext<'_>, screen: &dyn LoginScreen) -> Result<Login> {
        let (http, origin) = (context.net.http()?, login_origin(context.vars)?);
        let get = |step: &str, query: (&str, &str)| http.get(format!("{origin}/ai/qc/{step}")).query(&[query]);
        let code = data(get("generate", ("source", "hermes-gateway"))).await.context(NO_BOT)?;
        let scode = non_empty(&code["scode"]).context(NO_BOT)?;
        screen.show_code(non_empty(&code["auth_url"]).context(NO_BOT)?);

        let confirmed = async {
            loop {
                sleep(POLL_INTERVAL).await;
                // The bot is made on the phone whatever happens here, so a poll that fails is only repeated.
                let result = data(get("query_result", ("scode", scode))).await.unwrap_or_default();
                match non_empty(&result["status"]) {
                    Some("success") => return login(&result["bot_info"]).context(NO_BOT),
                    Some("expired") => return Err(anyhow!(EXPIRED)),
                    _ => {}
                }
            }
        };
        timeout(CODE_LIFETIME, confirmed).await.map_err(|_| anyhow!(EXPIRED))?
    }
}

/// WeCom tells neither who scanned the code nor the bot's name.
fn login(bot: &Value) -> Option<Login> {
    let (id, secret) = (non_empty(&bot["botid"])?, non_empty(&bot["secret"])?);
    Some(Login { settings: vec![(BOT_ID, id.into()), (SECRET, secret.into()), (BOT_NAME, String::new())], owner: None })
}

async fn data(request: RequestBuilder) -> Result<Value> {
    let body = net::body(request.send().await.map_err(SendError::from)?).await?;
    let answer: Value = serde_json::from_slice(&body)?;
    Ok(answer["data"].clone())
}
