//! Telegram, by long polling or a webhook.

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
mod previews;
mod receiver;
mod rich_markup;
mod rich_message;
mod settings;
mod webhook;

use hermes_adapter::{Credential, Guide, Platform, Variant, both};

const TOKEN: Credential = Credential::secret(settings::TOKEN, both("Bot token", "机器人令牌"));

pub const PLATFORM: Platform = Platform {
    name: "telegram",
    prefix: "TELEGRAM",
    title: "Telegram",
    credentials: &[TOKEN],
    variables: &[
        settings::BASE_URL,
        settings::BASE_FILE_URL,
        settings::LOCAL_MODE,
        settings::RICH_MESSAGES,
        settings::RICH_DRAFTS,
        settings::WEBHOOK_URL,
        settings::WEBHOOK_SECRET,
        "TELEGRAM_WEBHOOK_HOST",
        "TELEGRAM_WEBHOOK_PORT",
        "TELEGRAM_WEBHOOK_PATH",
    ],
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
        variants: &[
            Variant {
                title: both("Just the token, as most people do", "只有令牌（大多数人选这个）"),
                settings: &[(settings::WEBHOOK_URL, "")],
                credentials: &[TOKEN],
            },
            Variant {
                title: both("Also a public address, for a webhook", "还有公网地址，用 webhook 接收"),
                settings: &[],
                credentials: &[
                    TOKEN,
                    Credential::public(
                        settings::WEBHOOK_URL,
                        both(
                            "The HTTPS address that leads to port 8443 of this machine",
                            "转发到本机 8443 端口的 HTTPS 地址",
                        ),
                    )
                    .starting("http"),
                    Credential::secret(
                        settings::WEBHOOK_SECRET,
                        both("A new secret of 32 or more letters and digits", "自己设一个密钥，至少 32 位字母和数字"),
                    ),
                ],
            },
        ],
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
