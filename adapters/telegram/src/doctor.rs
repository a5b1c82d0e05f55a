//! The checks of `hermes doctor`. Nothing here polls, so a running gateway keeps its updates.

use hermes_adapter::{Disconnect, Finding, FixedWording, both, wording};

use crate::{
    api::{Api, WebhookInfo},
    settings::{WEBHOOK_URL, Webhook},
};

pub(crate) const PRIVACY_MODE: FixedWording = both(
    "privacy mode is on, so an @mention in a group reaches the bot only where it is an admin",
    "隐私模式开着，所以只有机器人是群管理员时，才收得到群里的 @",
);
pub(crate) const END_PRIVACY_MODE: FixedWording = both(
    "send /setprivacy to @BotFather, choose Disable, and add the bot to its groups again",
    "向 @BotFather 发送 /setprivacy，选择 Disable，再把机器人重新加进各个群",
);

pub(crate) async fn diagnose(api: &Api, own: Option<&Webhook>) -> Result<Vec<Finding>, Disconnect> {
    let privacy = if api.me().await?.can_read_all_group_messages {
        Finding::ok(both("privacy mode is off, so mentions in groups arrive", "隐私模式已关闭，收得到群里的 @"))
    } else {
        Finding::warning(PRIVACY_MODE, END_PRIVACY_MODE)
    };
    Ok(vec![privacy, check_webhook(&api.webhook_info().await?, own)])
}

fn check_webhook(info: &WebhookInfo, own: Option<&Webhook>) -> Finding {
    match (own, info.failure()) {
        (None, _) if info.url.is_empty() => {
            Finding::ok(both("no webhook takes the bot's messages", "没有 webhook 截走机器人的消息"))
        }
        (Some(_), _) if info.url.is_empty() => {
            Finding::ok(both("the gateway sets the webhook when it connects", "网关连接时会设置 webhook"))
        }
        (Some(own), None) if info.url == own.url => Finding::ok(both("the webhook is set", "webhook 已设置")),
        (Some(own), Some(cause)) if info.url == own.url => Finding::failure(
            wording!("Telegram cannot deliver to the webhook ({cause})", "Telegram 无法向 webhook 投递消息（{cause}）"),
            wording!(
                "run the gateway, and let {WEBHOOK_URL} lead to its TELEGRAM_WEBHOOK_HOST and TELEGRAM_WEBHOOK_PORT",
                "请运行网关，并让 {WEBHOOK_URL} 转发到它的 TELEGRAM_WEBHOOK_HOST 和 TELEGRAM_WEBHOOK_PORT"
            ),
        ),
        _ => Finding::warning(
            both(
                "a webhook takes the bot's messages, and hermes removes it when it connects",
                "有一个 webhook 在接收机器人的消息，hermes 连接时会把它删除",
            ),
            both(
                "if another program needs that webhook, give hermes a bot of its own",
                "如果别的程序需要那个 webhook，请给 hermes 单独建一个机器人",
            ),
        ),
    }
}
