//! QQ's official bots, in direct chats and groups: a gateway WebSocket for events, and HTTP for replies.

mod adapter;
mod api;
mod connection;
mod content;
mod doctor;
mod error;
mod files;
mod inbound;
mod login;
mod markup;
mod outbound;
mod sequence;
mod settings;

use hermes_adapter::{Credential, Guide, Place, Platform, both};

pub const PLATFORM: Platform = Platform {
    name: "qqbot",
    prefix: "QQ",
    title: "QQ",
    credentials: &[
        Credential::public(settings::APP_ID, both("AppID", "AppID")),
        Credential::secret(settings::CLIENT_SECRET, both("AppSecret", "AppSecret")),
    ],
    variables: &[settings::API_BASE, settings::TOKEN_URL, settings::PORTAL_HOST, settings::MARKDOWN_SUPPORT],
    other_spellings: &[
        ("QQ_HOME_CHANNEL", "QQBOT_HOME_CHANNEL"),
        ("QQ_HOME_CHANNEL_THREAD_ID", "QQBOT_HOME_CHANNEL_THREAD_ID"),
        ("QQ_GROUP_ALLOWED_USERS", "QQ_ALLOWED_CHATS"),
        ("QQ_GROUP_ALLOW_FROM", "QQ_ALLOWED_CHATS"),
    ],
    switches: &[],
    guide: Guide {
        chinese_title: None,
        qr_login: Some(&login::QqLogin),
        steps: &[
            both(
                "Sign in at https://q.qq.com, and create a bot (机器人).",
                "登录 https://q.qq.com，创建一个「机器人」。",
            ),
            both(
                "If its development settings (开发设置) ask for an IP allowlist, add this machine's public address.",
                "如果「开发设置」要求填写 IP 白名单，请加入本机的公网地址。",
            ),
            both("On the same page, find the AppID and the AppSecret.", "在同一页找到 AppID 和 AppSecret。"),
        ],
        variants: &[],
        last_steps: &[both("Open the bot in QQ, and write to it.", "在 QQ 里打开这个机器人，给它发一条消息。")],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "Write to the bot, and the log shows your id; it is not your QQ number.",
        "给机器人发一条消息，日志里就会显示你的 ID；它不是你的 QQ 号。",
    ),
    home_variable: "QQBOT_HOME_CHANNEL",
    parse_place: |id| if api::is_id(id) { Some(Place::chat(id)) } else { None },
    open: adapter::open,
};
