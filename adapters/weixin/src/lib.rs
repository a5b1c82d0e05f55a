//! Personal WeChat, through Tencent's iLink bot API: long polling for messages, and a ration of replies to each.

mod adapter;
mod api;
mod connection;
mod content;
mod files;
mod inbound;
mod login;
mod markup;
mod outbound;
mod settings;
mod typing;

use hermes_adapter::{Credential, Guide, Place, Platform, both};

pub const PLATFORM: Platform = Platform {
    name: "weixin",
    prefix: "WEIXIN",
    title: "WeChat",
    credentials: &[
        Credential::public(settings::ACCOUNT_ID, both("Account ID (…@im.bot)", "账号 ID（…@im.bot）")),
        Credential::secret(settings::TOKEN, both("Token", "Token")),
    ],
    variables: &[settings::BASE_URL, settings::CDN_BASE_URL],
    other_spellings: &[],
    switches: &[],
    guide: Guide {
        chinese_title: Some("微信"),
        qr_login: Some(&login::WeixinLogin),
        steps: &[
            both(
                "WeChat gives out a token only after a scan, so you can paste only that of an earlier one.",
                "微信只在扫码后发放 Token，所以这里只能粘贴以前扫码得到的。",
            ),
            both(
                "Stop the program that uses it. The Python release keeps it in weixin/accounts/<account ID>.json.",
                "先停掉正在使用它的程序。Python 版把它保存在 weixin/accounts/<账号 ID>.json 里。",
            ),
        ],
        variants: &[],
        last_steps: &[both(
            "Open the bot's chat in WeChat, and write to it.",
            "在微信里打开这个机器人，给它发一条消息。",
        )],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "Write to the bot, and the log shows your id, which ends in @im.wechat.",
        "给机器人发一条消息，日志里就会显示你的 ID，它以 @im.wechat 结尾。",
    ),
    home_variable: "WEIXIN_HOME_CHANNEL",
    parse_place: |id| {
        let has_name = id.split_once('@').is_some_and(|(name, _)| !name.is_empty());
        let is_valid = has_name && !id.contains(|c: char| c == ':' || c.is_whitespace());
        if is_valid { Some(Place::chat(id)) } else { None }
    },
    open: adapter::open,
};
