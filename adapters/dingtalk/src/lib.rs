//! DingTalk, in Stream mode: messages arrive over a WebSocket, and answers leave over HTTPS.

mod adapter;
mod api;
mod connection;
mod content;
mod doctor;
mod drafts;
mod files;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod inbound;
mod markup;
mod outbound;
mod settings;

use hermes_adapter::{Credential, Guide, Place, Platform, both};

pub const PLATFORM: Platform = Platform {
    name: "dingtalk",
    prefix: "DINGTALK",
    title: "DingTalk",
    credentials: &[
        Credential::public(settings::CLIENT_ID, both("Client ID", "Client ID")),
        Credential::secret(settings::CLIENT_SECRET, both("Client Secret", "Client Secret")),
    ],
    variables: &["DINGTALK_BASE_URL", "DINGTALK_REACTIONS"],
    other_spellings: &[],
    switches: &[],
    guide: Guide {
        qr_login: None,
        chinese_title: Some("钉钉"),
        steps: &[
            both(
                "At https://open-dev.dingtalk.com, create an internal app (企业内部应用).",
                "打开 https://open-dev.dingtalk.com ，创建「企业内部应用」。",
            ),
            both(
                "Add the robot capability (机器人), and set its way of receiving messages to Stream.",
                "添加「机器人」能力，把消息接收模式设为「Stream 模式」。",
            ),
            both(
                "Under Permissions (权限管理), grant qyapi_robot_sendmsg.",
                "在「权限管理」里开通 qyapi_robot_sendmsg。",
            ),
            both(
                "Publish the robot, and then a version of the app whose visibility range includes you.",
                "先发布机器人，再发布应用的一个版本，可见范围要包含你自己。",
            ),
            both(
                "Under Credentials (凭证与基础信息), find the Client ID and the Client Secret.",
                "在「凭证与基础信息」里找到 Client ID 和 Client Secret。",
            ),
        ],
        variants: &[],
        last_steps: &[both(
            "Search for the robot in DingTalk, and write to it.",
            "在钉钉里搜索这个机器人，给它发一条消息。",
        )],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "It is your UserId in the admin console's directory; or write to the bot, and the log shows it.",
        "这是管理后台通讯录里你的 UserId；也可以给机器人发一条消息，日志里就会显示。",
    ),
    home_variable: "DINGTALK_HOME_CHANNEL",
    // There are no threads, and a colon can be part of an id.
    parse_place: |id| if id.is_empty() || id.contains(char::is_whitespace) { None } else { Some(Place::chat(id)) },
    open: adapter::open,
};
