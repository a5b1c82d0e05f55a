//! Mattermost, over its REST API and one WebSocket.

mod adapter;
mod api;
mod catch_up;
mod connection;
mod content;
mod cursor;
mod doctor;
mod history;
mod inbound;
mod markup;
mod outbound;
mod payloads;
mod settings;

use hermes_adapter::{Credential, Guide, Platform, both};

pub const PLATFORM: Platform = Platform {
    name: "mattermost",
    prefix: "MATTERMOST",
    title: "Mattermost",
    credentials: &[
        Credential::public(
            settings::URL,
            both("The server's address, such as https://chat.example.com", "服务器地址，例如 https://chat.example.com"),
        ),
        Credential::secret(settings::TOKEN, both("The bot's access token", "机器人的访问令牌")),
    ],
    variables: &[settings::REPLY_MODE],
    other_spellings: &[],
    switches: &[],
    guide: Guide {
        qr_login: None,
        chinese_title: None,
        steps: &[
            both(
                "In the System Console, under Integrations, Bot Accounts, switch on Enable Bot Account Creation.",
                "在「系统控制台 → 集成 → 机器人账号」里，启用机器人账号创建。",
            ),
            both(
                "In the product menu, choose Integrations, Bot Accounts, Add Bot Account, and copy the token.",
                "在产品菜单里选「集成 → 机器人账号 → 添加机器人账号」，复制令牌。",
            ),
            both(
                "Add the bot to your team with Invite People, and to each channel that it should serve.",
                "用「邀请人员」把机器人加入团队，再把它加入需要它的频道。",
            ),
        ],
        variants: &[],
        last_steps: &[both(
            "In Mattermost, open a direct message to the bot, and write to it.",
            "在 Mattermost 里打开与机器人的私信，给它发一条消息。",
        )],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "Write to the bot, and the log gives your id of 26 letters and digits; it is not your username.",
        "给机器人发一条消息，日志会给出你的 ID（26 位字母和数字）；它不是用户名。",
    ),
    home_variable: "MATTERMOST_HOME_CHANNEL",
    parse_place: settings::parse_place,
    open: adapter::open,
};
