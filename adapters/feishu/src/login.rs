//! Makes an app by a QR code, which is an OAuth device flow (RFC 8628) on Feishu's or Lark's account server.

use std::{io::Write, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use flate2::{Compression, write::GzEncoder};
use hermes_adapter::{
    FixedWording, Login, LoginContext, LoginScreen, QrLogin, SendError, UserId, async_trait, both, json::non_empty,
    net, text, wording,
};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use url::Url;

use crate::{
    permissions::{PRESS_CALLBACK, events, scopes},
    settings::Domain,
};

const EXPIRED: FixedWording = both(
    "the code has expired; ask for a new one, and confirm it within ten minutes",
    "二维码已过期；请重新获取，并在十分钟内确认",
);
/// This many polls in a row may go unanswered, since the app is made on the phone whatever happens here.
const MAX_FAILED_POLLS: u32 = 12;

pub(crate) struct AppRegistration;

#[async_trait]
impl QrLogin for AppRegistration {
    fn instruction(&self) -> FixedWording {
        both(
            "Scan the code with Feishu or Lark and confirm, which makes a new bot with all its permissions.",
            "用飞书或 Lark 扫码并确认，就会创建一个权限齐全的新机器人。",
        )
    }

    async fn log_in(&self, context: &LoginContext<'_>, screen: &dyn LoginScreen) -> Result<Login> {
        let server = AccountServer {
            http: context.net.http()?,
            domain: Domain::read(context.vars)?,
            relay: context.vars.origin("FEISHU_BASE_URL")?,
        };
        let form = [
            ("action", "begin"),
            ("archetype", "PersonalAgent"),
            ("auth_method", "client_secret"),
            ("request_user_info", "open_id"),
        ];
        let begun = server.post(&form).await?;
        let (Some(device_code), Some(page)) =
            (non_empty(&begun["device_code"]), non_empty(&begun["verification_uri_complete"]))
        else {
            return Err(refusal(&begun));
        };
        screen.show_code(confirmation_page(page)?.as_str());

        let seconds =
            |name: &str, usual: u64| Duration::from_secs(begun[name].as_u64().unwrap_or(usual).clamp(1, 3600));
        let confirmed = server.wait_for_app(device_code, seconds("interval", 5));
        timeout(seconds("expires_in", 600), confirmed).await.map_err(|_| anyhow!(EXPIRED))?
    }
}

struct AccountServer {
    http: reqwest::Client,
    domain: Domain,
    /// The origin that stands in for both domains' servers.
    relay: Option<String>,
}

impl AccountServer {
    async fn wait_for_app(mut self, device_code: &str, mut interval: Duration) -> Result<Login> {
        let mut failures = 0;
        loop {
            sleep(interval).await;
            let answer = match self.post(&[("action", "poll"), ("device_code", device_code)]).await {
                Ok(answer) => answer,
                Err(error) if failures == MAX_FAILED_POLLS => return Err(error),
                Err(_) => {
                    failures += 1;
                    continue;
                }
            };
            failures = 0;
            // Either app scans the code, but only the server of the person's own domain gives the credentials.
            let own_domain = non_empty(&answer["user_info"]["tenant_brand"]).and_then(Domain::named);
            let has_moved = own_domain.is_some_and(|domain| domain != self.domain);
            self.domain = own_domain.unwrap_or(self.domain);
            if let Some(login) = self.login(&answer) {
                return Ok(login);
            }
            match non_empty(&answer["error"]) {
                _ if has_moved => {}
                None | Some("authorization_pending") => {}
                Some("slow_down") => interval += Duration::from_secs(5),
                Some("expired_token") => bail!(EXPIRED),
                Some("access_denied") => bail!(both(
                    "the request was declined on the phone; scan a new code, or paste the keys of an app",
                    "请求在手机上被拒绝了；请重新扫码，或者粘贴已有应用的凭据"
                )),
                Some(_) => return Err(refusal(&answer)),
            }
        }
    }

    fn login(&self, answer: &Value) -> Option<Login> {
        let domain = if self.domain == Domain::Feishu { String::new() } else { self.domain.to_string() };
        let settings = vec![
            ("FEISHU_APP_ID", non_empty(&answer["client_id"])?.to_owned()),
            ("FEISHU_APP_SECRET", non_empty(&answer["client_secret"])?.to_owned()),
            ("FEISHU_DOMAIN", domain),
            // The new app knows no webhook.
            ("FEISHU_CONNECTION_MODE", String::new()),
        ];
        Some(Login { settings, owner: non_empty(&answer["user_info"]["open_id"]).map(UserId::new) })
    }

    /// The status is ignored, because a code that still waits is reported with 400.
    async fn post(&self, form: &[(&str, &str)]) -> Result<Value> {
        let origin = self.relay.as_deref().unwrap_or(self.domain.account_origin());
        let answer = async {
            let request = self.http.post(format!("{origin}/oauth/v1/app/registration")).form(form);
            let body = net::body(request.send().await.map_err(SendError::from)?).await?;
            anyhow::Ok(serde_json::from_slice(&body)?)
        };
        answer.await.with_context(|| {
            wording!(
                "{origin} gave no usable answer; check the network and FEISHU_PROXY, or paste the keys of an app",
                "{origin} 没有给出可用的响应；请检查网络和 FEISHU_PROXY，或者粘贴已有应用的凭据"
            )
        })
    }
}

/// The page on which the person confirms, filled in with what the app needs.
fn confirmation_page(address: &str) -> Result<Url> {
    let addons = json!({
        // Feishu's own template would add many scopes that the bot has no use for.
        "preset": false,
        "scopes": { "tenant": Vec::from_iter(scopes!().lines()) },
        "events": { "items": { "tenant": Vec::from_iter(events!().lines()) } },
        "callbacks": { "items": [PRESS_CALLBACK] },
    });
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    gzip.write_all(addons.to_string().as_bytes())?;

    let mut page = Url::parse(address).context("the address for the code is not valid")?;
    // `from` and `tp` choose the page that is open to any program, and `source` names this one. Choosing an existing
    // app there would change the settings of whatever uses it.
    page.query_pairs_mut()
        .extend_pairs([("from", "sdk"), ("tp", "sdk"), ("source", "hermes-gateway"), ("createOnly", "true")])
        .append_pair("addons", &BASE64_URL_SAFE_NO_PAD.encode(gzip.finish()?));
    Ok(page)
}

fn refusal(answer: &Value) -> anyhow::Error {
    let reason = ["error_description", "error", "msg"].iter().find_map(|name| non_empty(&answer[name]));
    let reason = text::preview(reason.unwrap_or("?"), 200);
    anyhow!(wording!(
        "no app could be made ({reason}); make one in the developer console, and paste its keys",
        "无法创建应用（{reason}）；请在开发者后台手动创建，再粘贴它的凭据"
    ))
}
