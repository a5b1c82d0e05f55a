//! The checks of `hermes doctor`: where the daemon listens, and what Signal says of its account.

use std::time::Duration;

use hermes_adapter::{
    ApiError, Disconnect, Finding, both,
    json::{items, non_empty, str_or_empty},
    net, text, wording,
};
use serde_json::json;

use crate::{
    api::Api,
    settings::{DEDICATED_NUMBER, Settings},
};

const TIMEOUT: Duration = Duration::from_secs(8);

pub(crate) async fn diagnose(api: &Api, settings: &Settings) -> Result<Vec<Finding>, Disconnect> {
    let call = |method| api.call_within(TIMEOUT, method, json!({}));
    let (version, identities, devices) = tokio::join!(call("version"), call("listIdentities"), call("listDevices"));
    let version = text::preview(str_or_empty(&version?["version"]), 40);
    // Of these calls, only the one for devices goes to Signal.
    let mut findings = vec![match devices {
        Ok(devices) if settings.is_dedicated && items(&devices).count() > 1 => Finding::warning(
            both(
                "the account has other devices, and the bot answers strangers who write to it",
                "这个账号还有其他设备，而机器人会回复给它发消息的陌生人",
            ),
            wording!(
                "if the number is somebody's own, remove {DEDICATED_NUMBER} from .env",
                "如果这是某个人自己的号码，请从 .env 里删除 {DEDICATED_NUMBER}"
            ),
        ),
        Ok(_) => Finding::ok(wording!(
            "Signal accepts signal-cli {version}, which must run with --receive-mode on-connection",
            "Signal 接受 signal-cli {version}；它必须以 --receive-mode on-connection 运行"
        )),
        Err(ApiError::Refused(refusal)) => match refusal.advice() {
            Some([problem, remedy]) => Finding::failure(problem, remedy),
            None => Finding::failure(
                wording!("the daemon cannot reach Signal ({refusal})", "守护进程连不上 Signal（{refusal}）"),
                both("check its network, and read its log", "请检查它的网络，并查看它的日志"),
            ),
        },
        Err(error) => return Err(error.into()),
    }];
    let identities = identities?;
    let untrusted = items(&identities).filter(|identity| identity["trustLevel"] == "UNTRUSTED");
    let people: Vec<_> = untrusted.filter_map(|identity| non_empty(&identity["uuid"])).collect();
    if !people.is_empty() {
        let people = text::preview(&people.join(", "), 400);
        findings.push(Finding::warning(
            wording!(
                "these people's safety numbers have changed, so the bot cannot talk with them: {people}",
                "这些人的安全码变了，机器人无法与他们通信：{people}"
            ),
            both(
                "compare each, and accept it with signal-cli's `trust`",
                "请逐个核对，再用 signal-cli 的 `trust` 接受",
            ),
        ));
    }
    if !net::is_on_this_machine(&settings.url) {
        findings.push(Finding::warning(
            both(
                "the daemon is on another host and has no password, so whoever reaches its port controls the account",
                "守护进程在另一台主机上且没有密码，能连上它端口的人都能控制这个账号",
            ),
            both("bind it to 127.0.0.1, or keep it on a private network", "请让它监听 127.0.0.1，或只放在私有网络里"),
        ));
    }
    Ok(findings)
}
