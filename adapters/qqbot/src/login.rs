//! Makes or picks a bot by a QR code. QQ hands its secret over encrypted with a key that is made for this one login.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_adapter::{
    Login, LoginContext, LoginScreen, QrLogin, UserId, async_trait, both,
    json::{non_empty, str_or_empty},
    wording::FixedWording,
};
use reqwest::{Client, header::ACCEPT};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tracing::debug;
use url::Url;

use crate::{
    api::{execute, number},
    error::ApiError,
    settings::{self, APP_ID, CLIENT_SECRET},
};

const PAGE: &str = "https://q.qq.com/qqbot/openclaw/connect.html";
const MAX_CODES: usize = 3;
const CODE_LIFETIME: Duration = Duration::from_mins(5);
const POLL_INTERVAL: Duration = Duration::from_secs(2);
const COMPLETED: u64 = 2;
const EXPIRED: u64 = 3;

const UNEXPECTED: FixedWording = both(
    "QQ's answer was not as expected; run `hermes setup qqbot` again, or paste the keys",
    "QQ 的应答不符合预期；请重新运行 `hermes setup qqbot`，或改为粘贴密钥",
);

type Key = [u8; 32];

pub(crate) struct QqLogin;

struct Portal {
    http: Client,
    address: Url,
}

#[async_trait]
impl QrLogin for QqLogin {
    fn instruction(&self) -> FixedWording {
        both(
            "Scan the code with QQ on your phone, and create or choose a bot there.",
            "用手机 QQ 扫码，然后创建或选择一个机器人。",
        )
    }

    async fn log_in(&self, context: &LoginContext<'_>, screen: &dyn LoginScreen) -> Result<Login> {
        let portal = Portal { http: context.net.http()?, address: settings::portal(context.vars)? };
        for _ in 0..MAX_CODES {
            let mut key = Key::default();
            aws_lc_rs::rand::fill(&mut key).ok().context("the system gave no random numbers")?;
            let task = portal.call("create_bind_task", json!({ "key": BASE64_STANDARD.encode(key) })).await?;
            let task = non_empty(&task["task_id"]).context(UNEXPECTED)?;
            screen.show_code(Url::parse_with_params(PAGE, [("task_id", task), ("_wv", "2")])?.as_str());
            if let Some(bot) = timeout(CODE_LIFETIME, portal.wait_for_scan(task)).await.unwrap_or(Ok(None))? {
                return login(&bot, &key).context(UNEXPECTED);
            }
        }
        bail!(both(
            "the code expired three times; run `hermes setup qqbot` again",
            "二维码已过期三次；请重新运行 `hermes setup qqbot`"
        ))
    }
}

impl Portal {
    /// Gives the bot, or nothing if the code has expired.
    async fn wait_for_scan(&self, task: &str) -> Result<Option<Value>> {
        loop {
            match self.call("poll_bind_result", json!({ "task_id": task })).await {
                Ok(bot) if bot["status"] == COMPLETED => return Ok(Some(bot)),
                Ok(bot) if bot["status"] == EXPIRED => return Ok(None),
                Ok(_) => {}
                Err(ApiError::Refused(error)) if error.has_code() => return Err(error.into()),
                Err(error) => debug!(%error, "a poll for the scan failed"),
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    async fn call(&self, name: &str, body: Value) -> Result<Value, ApiError> {
        let url = format!("{}/lite/{name}", self.address.as_str().trim_end_matches('/'));
        // Without this header the portal answers with a page for browsers.
        let response = execute(self.http.post(url).header(ACCEPT, "application/json").json(&body)).await?;
        Ok(response["data"].clone())
    }
}

fn login(bot: &Value, key: &Key) -> Option<Login> {
    let secret = decrypt(str_or_empty(&bot["bot_encrypt_secret"]), key)?;
    let settings = vec![(APP_ID, number(&bot["bot_appid"])?.to_string()), (CLIENT_SECRET, secret)];
    Some(Login { settings, owner: non_empty(&bot["user_openid"]).map(UserId::new) })
}

/// The nonce comes first, and the tag last.
fn decrypt(encoded: &str, key: &Key) -> Option<String> {
    let mut bytes = BASE64_STANDARD.decode(encoded).ok()?;
    let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
    let key = LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).ok()?);
    let secret = key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), sealed).ok()?;
    String::from_utf8(secret.to_vec()).ok()
}
