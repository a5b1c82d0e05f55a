//! Feishu and Lark: events come by the long connection or a webhook, and messages leave by the REST API.

mod adapter;
mod api;
mod buttons;
mod cards;
mod comment_inbound;
mod comment_outbound;
mod comments;
mod connection;
mod content;
mod content_builder;
mod doctor;
mod drafts;
mod error;
mod event_sink;
mod files;
mod frame;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod groups;
mod history;
mod inbound;
mod login;
mod markup;
mod mentions;
mod menu;
mod outbound;
mod permissions;
mod places;
mod posts;
mod read_back;
mod settings;
mod users;
mod webhook;

use hermes_adapter::{Credential, Guide, Platform, Variant, both};

use crate::permissions::{events, scopes};

pub const PLATFORM: Platform = Platform {
    name: "feishu",
    prefix: "FEISHU",
    title: "Feishu",
    credentials: CREDENTIALS,
    variables: &[
        "FEISHU_DOMAIN",
        "FEISHU_BASE_URL",
        "FEISHU_REACTIONS",
        "FEISHU_CONNECTION_MODE",
        "FEISHU_ENCRYPT_KEY",
        "FEISHU_VERIFICATION_TOKEN",
        "FEISHU_WEBHOOK_HOST",
        "FEISHU_WEBHOOK_PORT",
        "FEISHU_WEBHOOK_PATH",
    ],
    other_spellings: &[],
    switches: &[],
    guide: Guide {
        qr_login: Some(&login::AppRegistration),
        chinese_title: Some("飞书"),
        steps: &[
            both(
                "At https://open.feishu.cn/app (for Lark, https://open.larksuite.com/app), create a custom app \
             (企业自建应用), and add the Bot feature (机器人).",
                "打开 https://open.feishu.cn/app （Lark 是 https://open.larksuite.com/app ），创建「企业自建应用」，\
                 再添加「机器人」能力。",
            ),
            both(
                concat!("Under Permissions & Scopes (权限管理), add:\n", scopes!()),
                concat!("在「权限管理」里开通以下权限：\n", scopes!()),
            ),
            both(
                "Under Credentials & Basic Info (凭证与基础信息), find the App ID and the App Secret.",
                "在「凭证与基础信息」里找到 App ID 和 App Secret。",
            ),
        ],
        variants: &[
            Variant {
                title: both("Feishu (飞书)", "飞书"),
                settings: &[("FEISHU_DOMAIN", "")],
                credentials: CREDENTIALS,
            },
            Variant {
                title: both("Lark", "Lark（国际版）"),
                settings: &[("FEISHU_DOMAIN", "lark")],
                credentials: CREDENTIALS,
            },
        ],
        last_steps: &[
            both(
                "Under Events & Callbacks (事件与回调), choose the persistent connection (长连接) on both tabs. \
             The console allows that only now, while the bot is connected.",
                "在「事件与回调」的两个标签页里都选择「长连接」。只有趁现在机器人连着，后台才允许保存。",
            ),
            both(
                concat!("Add the callback card.action.trigger, and these events:\n", events!()),
                concat!("添加回调 card.action.trigger，以及以下事件：\n", events!()),
            ),
            both(
                "Create a version that is available to you, and publish it (版本管理与发布).",
                "在「版本管理与发布」里创建版本，可用范围要包含你自己，然后发布。",
            ),
            both("Search for the bot in the app, and write to it.", "在客户端里搜索这个机器人，给它发一条消息。"),
        ],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "Write to the bot once, and the gateway's log shows your id, which starts with ou_.",
        "给机器人发一条消息，网关的日志里就会显示你的 ID，以 ou_ 开头。",
    ),
    home_variable: "FEISHU_HOME_CHANNEL",
    parse_place: places::parse,
    open: adapter::open,
};

const CREDENTIALS: &[Credential] = &[
    Credential::public("FEISHU_APP_ID", both("App ID", "App ID")).starting("cli_"),
    Credential::secret("FEISHU_APP_SECRET", both("App Secret", "App Secret")),
];
