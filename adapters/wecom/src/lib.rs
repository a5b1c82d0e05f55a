//! WeCom's AI bot, over its long connection: one WebSocket carries messages both ways.

mod adapter;
mod api;
mod bubbles;
mod connection;
mod content;
mod drafts;
mod files;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod inbound;
mod login;
mod markup;
mod outbound;
mod presses;
mod settings;
mod stream;

use hermes_adapter::{Credential, Guide, Place, Platform, both};

pub const PLATFORM: Platform = Platform {
    name: "wecom",
    prefix: "WECOM",
    title: "WeCom",
    credentials: &[
        Credential::public(settings::BOT_ID, both("Bot ID", "Bot ID")),
        Credential::secret(settings::SECRET, both("Secret", "Secret")),
    ],
    variables: &["WECOM_WEBSOCKET_URL", settings::BOT_NAME],
    other_spellings: &[],
    switches: &[],
    guide: Guide {
        qr_login: Some(&login::BotCreation),
        chinese_title: Some("企业微信"),
        steps: &[
            both(
                "In WeCom's admin console, or under Workbench (工作台), create an AI bot (智能机器人).",
                "在企业微信的管理后台或「工作台」里创建「智能机器人」。",
            ),
            both(
                "Switch on API mode, choose the long connection (长连接), and set a visibility range that includes you.",
                "打开 API 模式，选择「长连接」，可见范围要包含你自己。",
            ),
            both("On the same page, find the Bot ID and the Secret.", "在同一页找到 Bot ID 和 Secret。"),
        ],
        variants: &[],
        last_steps: &[both("Open the bot in WeCom, and write to it.", "在企业微信里打开这个机器人，给它发一条消息。")],
    },
    // Subscribing is the only way to try the credentials, and the newest subscription wins.
    check_disconnects_gateway: true,
    user_id_hint: both(
        "Write to the bot, and the log shows your id; it often differs from the one in the directory.",
        "给机器人发一条消息，日志里就会显示你的 ID；它常常和通讯录里的不一样。",
    ),
    home_variable: "WECOM_HOME_CHANNEL",
    parse_place: |id| {
        let is_valid = !id.is_empty() && !id.contains(|c: char| c == ':' || c.is_whitespace());
        if is_valid { Some(Place::chat(id)) } else { None }
    },
    open: adapter::open,
};
