//! Telegram, by long polling.

mod adapter;
mod api;
mod connection;
mod content;
mod content_builder;
mod doctor;
mod drafts;
mod files;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod inbound;
mod local_file;
mod markup;
mod outbound;
mod rich_message;
mod settings;

use hermes_adapter::{Credential, Guide, Platform, both};

pub const PLATFORM: Platform = Platform {
    name: "telegram",
    prefix: "TELEGRAM",
    title: "Telegram",
    credentials: &[Credential::secret(settings::TOKEN, both("Bot token", "机器人令牌"))],
    variables: &[settings::BASE_URL, settings::BASE_FILE_URL, settings::LOCAL_MODE],
    other_spellings: &[],
    switches: &[],
    guide: Guide {
        qr_login: None,
        chinese_title: None,
        steps: &[
            both(
                "In Telegram, open https://t.me/BotFather, send /newbot, and answer its two questions.",
                "在 Telegram 里打开 https://t.me/BotFather ，发送 /newbot，回答它的两个问题。",
            ),
            both(
                "For groups, also send /setprivacy there, and choose Disable.",
                "要在群里使用，再向它发送 /setprivacy，选择 Disable。",
            ),
            both("Copy the token, which looks like 123456789:AA…", "复制令牌，它形如 123456789:AA…"),
        ],
        variants: &[],
        last_steps: &[both(
            "Open the bot in Telegram, and press Start or write to it.",
            "在 Telegram 里打开这个机器人，点「Start」或给它发一条消息。",
        )],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "It is a number, not your @username: write to the bot, and the log shows it.",
        "这是一个数字，不是 @用户名：给机器人发一条消息，日志里就会显示。",
    ),
    home_variable: "TELEGRAM_HOME_CHANNEL",
    parse_place: outbound::parse_place,
    open: adapter::open,
};
