//! Slack, over the Web API, with Socket Mode or the Events API.

mod adapter;
mod agent_status;
mod api;
mod availability;
mod backlog;
mod blocks;
mod catch_up;
mod connection;
mod connector;
mod content;
mod doctor;
mod drafts;
mod events_api;
mod files;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod groups;
mod history;
mod inbound;
mod markup;
mod outbound;
mod read_back;
mod receiver;
mod settings;
mod streams;
mod tags;
mod users;

use hermes_adapter::{Credential, Guide, Platform, Variant, both};

const BOT_TOKEN: Credential =
    Credential::secret(settings::BOT_TOKEN, both("Bot token", "机器人令牌")).starting("xoxb-");
const SOCKET_MODE: &[Credential] =
    &[BOT_TOKEN, Credential::secret(settings::APP_TOKEN, both("App-level token", "应用级令牌")).starting("xapp-")];

pub const PLATFORM: Platform = Platform {
    name: "slack",
    prefix: "SLACK",
    title: "Slack",
    credentials: SOCKET_MODE,
    variables: &[
        "SLACK_BASE_URL",
        "SLACK_REACTIONS",
        settings::SIGNING_SECRET,
        "SLACK_WEBHOOK_HOST",
        "SLACK_WEBHOOK_PORT",
        "SLACK_WEBHOOK_PATH",
    ],
    other_spellings: &[],
    switches: &[],
    guide: Guide {
        qr_login: None,
        chinese_title: None,
        steps: &[
            both(
                concat!(
                    "At https://api.slack.com/apps, choose Create New App, then From a manifest, and paste this as \
                     YAML:\n\n",
                    include_str!("../manifest.yaml")
                ),
                concat!(
                    "打开 https://api.slack.com/apps ，点「Create New App」，选「From a manifest」，\
                     以 YAML 格式粘贴下面的内容：\n\n",
                    include_str!("../manifest.yaml")
                ),
            ),
            both(
                "Under Install App, install it to the workspace, and copy the bot token (xoxb-…).",
                "在「Install App」里把它安装到工作区，复制机器人令牌（xoxb-…）。",
            ),
            both(
                "Under Basic Information, App-Level Tokens, generate one with the scope connections:write (xapp-…).",
                "在「Basic Information → App-Level Tokens」里生成带 connections:write 权限的应用级令牌（xapp-…）。",
            ),
            both(
                "To take events at a public address instead, change the manifest as docs/platforms/slack.md says, and \
                 copy the Signing Secret from Basic Information.",
                "如果想改用公网地址接收事件，请按 docs/platforms/slack.md 修改上面的内容，\
                 并从「Basic Information」复制签名密钥。",
            ),
        ],
        variants: &[
            Variant {
                title: both("An app-level token, as most people do", "应用级令牌（大多数人选这个）"),
                settings: &[],
                credentials: SOCKET_MODE,
            },
            Variant {
                title: both("A signing secret and a public address", "签名密钥和公网地址"),
                settings: &[(settings::APP_TOKEN, "")],
                credentials: &[
                    BOT_TOKEN,
                    Credential::secret(settings::SIGNING_SECRET, both("Signing secret", "签名密钥")),
                ],
            },
        ],
        last_steps: &[
            both(
                "Only with a public address: under Event Subscriptions, have Slack verify it now.",
                "仅在使用公网地址时：现在到「Event Subscriptions」里让 Slack 验证这个地址。",
            ),
            both(
                "In Slack, find the bot under Apps in the sidebar, and write to it.",
                "在 Slack 侧边栏的「应用」下找到机器人，给它发一条消息。",
            ),
        ],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "Open your profile in Slack, then ⋮ and Copy member ID; it looks like U0123ABCD.",
        "在 Slack 里打开你的个人档案，点 ⋮，选「复制成员 ID」；它形如 U0123ABCD。",
    ),
    home_variable: "SLACK_HOME_CHANNEL",
    parse_place: settings::parse_place,
    open: adapter::open,
};

#[cfg(test)]
mod tests {
    use hermes_adapter::Vars;

    use super::*;

    #[test]
    fn the_adapter_is_given_no_variables_but_its_own() {
        let names = ["DEEPSEEK_API_KEY", "SLACK_ALLOWED_USERS", "SLACK_BOT_TOKEN", "SLACK_REACTIONS"];
        let own = PLATFORM.own_variables(&Vars::from_iter(names.map(|name| (name, "1"))));
        assert_eq!(own.iter().collect::<Vec<_>>(), [("SLACK_BOT_TOKEN", "1"), ("SLACK_REACTIONS", "1")]);
    }
}
