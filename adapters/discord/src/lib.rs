//! Discord, over its gateway socket.

mod adapter;
mod api;
mod cache;
mod catch_up;
mod connection;
mod content;
mod doctor;
mod drafts;
mod files;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod groups;
mod history;
mod inbound;
mod interactions;
mod markup;
mod outbound;
mod payloads;
mod read_back;
mod settings;
mod snowflake;
mod socket;

use hermes_adapter::{Credential, Guide, Platform, both};

pub const PLATFORM: Platform = Platform {
    name: "discord",
    prefix: "DISCORD",
    title: "Discord",
    credentials: &[Credential::secret(settings::TOKEN, both("Bot token", "机器人令牌"))],
    variables: &[settings::BASE_URL],
    other_spellings: &[],
    switches: &[],
    guide: Guide {
        qr_login: None,
        chinese_title: None,
        steps: &[
            both(
                "At https://discord.com/developers/applications, choose New Application.",
                "打开 https://discord.com/developers/applications ，点「New Application」。",
            ),
            both(
                "Under Bot, switch on Message Content Intent, and save.",
                "在「Bot」页打开「Message Content Intent」并保存。",
            ),
            both("On the same page, choose Reset Token, and copy the token.", "在同一页点「Reset Token」，复制令牌。"),
        ],
        variants: &[],
        last_steps: &[both(
            "In a server that the bot is in, click its name, and send it a direct message.",
            "在机器人所在的服务器里点它的名字，给它发一条私信。",
        )],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "Switch on Developer Mode under Settings, Advanced; then right-click your name and Copy User ID.",
        "在「设置 → 高级设置」里打开开发者模式，再右键点自己的名字，选「复制用户 ID」。",
    ),
    home_variable: "DISCORD_HOME_CHANNEL",
    parse_place: outbound::parse_place,
    open: adapter::open,
};
