//! The checks of `hermes doctor`: the number, where Twilio sends its texts, and what it could not deliver.

use hermes_adapter::{Disconnect, Finding, both, json::str_or_empty, wording};
use serde_json::Value;

use crate::{
    api::{Api, Dated},
    failures,
    settings::{NO_SIGNATURE, PHONE_NUMBER, Settings, WEBHOOK_URL, without_fragment},
};

pub(crate) async fn diagnose(api: &Api) -> Result<Vec<Finding>, Disconnect> {
    let settings = &api.settings;
    let Dated { now, body } =
        api.get::<Value>("/IncomingPhoneNumbers.json", &[("PhoneNumber", &settings.number)]).await?;
    let mut findings = vec![check_number(settings, &body["incoming_phone_numbers"][0])];
    if settings.asks_for_no_signature {
        findings.push(Finding::warning(
            wording!(
                "{NO_SIGNATURE} has no effect: an unsigned request is never taken",
                "{NO_SIGNATURE} 不起作用：没有签名的请求一律不接受"
            ),
            both("replace it with SMS_ENABLED=true", "把它换成 SMS_ENABLED=true"),
        ));
    }
    let failures = failures::recent(api, now).await?;
    if let Some(last) = failures.first() {
        let (count, code) = (failures.len(), last.error_code.unwrap_or_default());
        findings.push(Finding::warning(
            wording!(
                "recent texts that were not delivered: {count}, the last with error {code}",
                "最近有 {count} 条短信没有送达，最后一条的错误码是 {code}"
            ),
            wording!("see twilio.com/docs/api/errors/{code}", "请查看 twilio.com/docs/api/errors/{code}"),
        ));
    }
    Ok(findings)
}

fn check_number(settings: &Settings, entry: &Value) -> Finding {
    let number = &settings.number;
    if entry.is_null() || entry["capabilities"]["sms"] == false {
        return Finding::failure(
            wording!("the account has no number {number} that takes texts", "这个账户没有能收发短信的号码 {number}"),
            wording!("correct {PHONE_NUMBER} in .env", "请改正 .env 里的 {PHONE_NUMBER}"),
        );
    }
    let ours = settings.webhook.as_ref().map_or("", |webhook| &webhook.url);
    match (ours, without_fragment(str_or_empty(&entry["sms_url"]))) {
        ("", "") => Finding::ok(both("texts are fetched from Twilio's list", "短信从 Twilio 的消息列表里获取")),
        (_, theirs) if theirs == ours => {
            Finding::ok(wording!("the number's webhook is {WEBHOOK_URL}", "号码的 webhook 就是 {WEBHOOK_URL}"))
        }
        ("", _) => Finding::warning(
            both(
                "the number has a webhook, which may answer each text too",
                "这个号码设有 webhook，它可能也会回复每条短信",
            ),
            wording!(
                "clear it in Twilio's console, or set {WEBHOOK_URL} to it",
                "在 Twilio 控制台里清空它，或者把 {WEBHOOK_URL} 设为这个地址"
            ),
        ),
        _ => Finding::warning(
            wording!(
                "the number's webhook is not {WEBHOOK_URL}, so texts may come a minute late",
                "号码的 webhook 不是 {WEBHOOK_URL}，短信可能晚到一分钟"
            ),
            both(
                "give the same address in Twilio's console, unless a Messaging Service has it",
                "在 Twilio 控制台里填入同一个地址，除非 Messaging Service 里已经填了",
            ),
        ),
    }
}
