//! The checks of `hermes doctor`: the two subscriptions without which no message comes.

use hermes_adapter::{Disconnect, Finding, both, json::items, wording};
use reqwest::Method;
use serde_json::Value;

use crate::{
    api::{self, Api, ApiError},
    settings::{APP_ID, APP_SECRET, WABA_ID},
};

pub(crate) async fn diagnose(api: &Api) -> Result<Vec<Finding>, Disconnect> {
    let (Some(app), Some(account)) = (&api.settings.app_id, &api.settings.waba_id) else {
        return Ok(vec![Finding::ok(wording!(
            "with {APP_ID} and {WABA_ID}, the webhook's subscriptions would be checked too",
            "设置 {APP_ID} 和 {WABA_ID} 后，还可以检查 webhook 的订阅"
        ))]);
    };
    Ok(vec![check_app(api, app).await?, check_account(api, app, account).await?])
}

async fn check_app(api: &Api, app: &str) -> Result<Finding, Disconnect> {
    let token = format!("{app}|{}", api.settings.app_secret);
    let subscriptions = match api::call(api.request_with(&token, Method::GET, &format!("{app}/subscriptions"))).await {
        Err(ApiError::Refused(error)) if error.is_of_the_token() => {
            return Ok(Finding::failure(
                both("the app secret was rejected, so no message is taken", "应用密钥被拒绝，因此收不到任何消息"),
                wording!("check {APP_SECRET} and {APP_ID} in .env", "请检查 .env 里的 {APP_SECRET} 和 {APP_ID}"),
            ));
        }
        outcome => outcome?,
    };
    let has_messages = |subscription: &Value| {
        subscription["object"] == "whatsapp_business_account"
            && subscription["active"] == true
            && items(&subscription["fields"]).any(|field| field["name"] == "messages")
    };
    Ok(if items(&subscriptions["data"]).any(has_messages) {
        Finding::ok(both("the app's webhook is subscribed to `messages`", "应用的 webhook 已订阅 `messages`"))
    } else {
        Finding::failure(
            both("the app has no webhook for `messages`", "应用没有订阅 `messages` 的 webhook"),
            both(
                "while the gateway runs, set it under WhatsApp, Configuration at developers.facebook.com",
                "在网关运行时，到 developers.facebook.com 里 WhatsApp 的「Configuration」中设置它",
            ),
        )
    })
}

async fn check_account(api: &Api, app: &str, account: &str) -> Result<Finding, Disconnect> {
    let apps = match api.get(&format!("{account}/subscribed_apps")).await {
        Err(ApiError::Refused(error)) if error.is_of_a_parameter() => {
            return Ok(Finding::warning(
                both("the token cannot read the WhatsApp account", "令牌无法读取这个 WhatsApp 账户"),
                wording!("check {WABA_ID} in .env", "请检查 .env 里的 {WABA_ID}"),
            ));
        }
        outcome => outcome?,
    };
    Ok(if items(&apps["data"]).any(|entry| entry["whatsapp_business_api_data"]["id"] == app) {
        Finding::ok(both("the WhatsApp account sends its messages to the app", "WhatsApp 账户会把消息发给这个应用"))
    } else {
        Finding::failure(
            both("the WhatsApp account sends no messages to the app", "WhatsApp 账户不会把消息发给这个应用"),
            wording!(
                "in the Graph API Explorer, send POST /{account}/subscribed_apps with the access token",
                "在 Graph API Explorer 里用访问令牌发送 POST /{account}/subscribed_apps"
            ),
        )
    })
}
