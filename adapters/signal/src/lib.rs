//! Signal, through the HTTP daemon of signal-cli.

mod adapter;
mod api;
mod connection;
mod content;
mod doctor;
mod files;
mod ids;
mod inbound;
mod m4a;
mod markup;
mod outbound;
mod recent;
mod settings;

use hermes_adapter::{Credential, Guide, Platform, Variant, both};

const CREDENTIALS: &[Credential] = &[
    Credential::public(
        settings::URL,
        both("The daemon's address, such as http://127.0.0.1:8080", "守护进程的地址，例如 http://127.0.0.1:8080"),
    ),
    Credential::public(
        settings::ACCOUNT,
        both("The account's phone number, with + and the country code", "账号的手机号，以 + 和国家代码开头"),
    ),
];

pub const PLATFORM: Platform = Platform {
    name: "signal",
    prefix: "SIGNAL",
    title: "Signal",
    credentials: CREDENTIALS,
    variables: &[settings::DEDICATED_NUMBER, settings::GROUPS, settings::REACTIONS],
    other_spellings: &[],
    switches: &[],
    guide: Guide {
        qr_login: None,
        chinese_title: None,
        steps: &[
            both(
                "Install the latest signal-cli from https://github.com/AsamK/signal-cli/releases.",
                "从 https://github.com/AsamK/signal-cli/releases 安装最新的 signal-cli。",
            ),
            both(
                "Link it to your phone with `signal-cli link -n hermes`, or give the bot a number of its own with \
                 `signal-cli -a +NUMBER register` and `verify`.",
                "用 `signal-cli link -n hermes` 把它关联到你的手机；或者用 `signal-cli -a +NUMBER register` 和 \
                 `verify` 给机器人注册一个专用号码。",
            ),
            both(
                "Keep `signal-cli daemon --http 127.0.0.1:8080 --receive-mode on-connection` running. In the default \
                 mode, what comes while hermes is off is lost.",
                "让 `signal-cli daemon --http 127.0.0.1:8080 --receive-mode on-connection` 保持运行。\
                 在默认模式下，hermes 停止期间收到的消息会丢失。",
            ),
        ],
        variants: &[
            Variant {
                title: both("My own number, linked to my phone", "我自己的号码，已关联手机"),
                settings: &[(settings::DEDICATED_NUMBER, "false")],
                credentials: CREDENTIALS,
            },
            Variant {
                title: both("A number that only the bot uses", "机器人专用的号码"),
                settings: &[(settings::DEDICATED_NUMBER, "true")],
                credentials: CREDENTIALS,
            },
        ],
        last_steps: &[both(
            "In Signal, write to the bot's number, or to Note to Self if the number is your own.",
            "在 Signal 里给机器人的号码发一条消息；如果用的是你自己的号码，就发到「备忘录」。",
        )],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "Use your phone number, such as +15551234567, or if you hide it, the UUID that the log gives when you write.",
        "填你的手机号，例如 +8613800138000；如果你隐藏了号码，就填给机器人发消息后日志里给出的 UUID。",
    ),
    home_variable: "SIGNAL_HOME_CHANNEL",
    parse_place: ids::parse_place,
    open: adapter::open,
};
