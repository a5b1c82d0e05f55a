//! Matrix, through matrix-sdk, which keeps the rooms' state and the keys of end-to-end encryption.
//!
//! The SDK's futures are huge, so each one is boxed where it is made. That keeps stacks small and builds quick.

#![recursion_limit = "256"]

mod adapter;
mod api;
mod bot_mark;
mod connection;
mod content;
mod files;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod groups;
mod history;
mod inbound;
mod invitations;
mod login;
mod markup;
mod outbound;
mod reactions;
mod session;
mod settings;
mod timeline;
mod undecrypted;

use hermes_adapter::{Credential, Guide, Platform, Variant, both};

pub const PLATFORM: Platform = Platform {
    name: "matrix",
    prefix: "MATRIX",
    title: "Matrix",
    credentials: &[HOMESERVER, TOKEN],
    variables: &["MATRIX_USER_ID", "MATRIX_PASSWORD", "MATRIX_RECOVERY_KEY"],
    other_spellings: &[],
    switches: &[],
    guide: Guide {
        qr_login: None,
        chinese_title: None,
        steps: &[
            both(
                "Register an account for the bot on any homeserver. It must not be your own account.",
                "在任意一个主服务器上为机器人注册账号，不要用你自己的账号。",
            ),
            both(
                "Have its password at hand. A token works too, but not one that Element or another bot has used.",
                "准备好它的密码。也可以用访问令牌，但不能是 Element 或其他机器人用过的。",
            ),
        ],
        variants: &[
            Variant {
                title: both("A user id and a password", "用户 ID 和密码"),
                settings: &[("MATRIX_ACCESS_TOKEN", "")],
                credentials: &[
                    HOMESERVER,
                    Credential::public(
                        "MATRIX_USER_ID",
                        both("The bot's user id, such as @bot:example.org", "机器人的用户 ID，例如 @bot:example.org"),
                    )
                    .starting("@"),
                    Credential::secret("MATRIX_PASSWORD", both("Password", "密码")),
                ],
            },
            Variant {
                title: both("An access token", "访问令牌"), settings: &[], credentials: &[HOMESERVER, TOKEN]
            },
        ],
        last_steps: &[both(
            "From your own account, start a direct chat with the bot, and write to it.",
            "用你自己的账号和机器人发起私聊，给它发一条消息。",
        )],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "It is your whole Matrix id, such as @name:example.org, which your client shows in its settings.",
        "这是你完整的 Matrix ID，例如 @name:example.org，可以在客户端的设置里看到。",
    ),
    home_variable: "MATRIX_HOME_ROOM",
    parse_place: settings::parse_place,
    open: adapter::open,
};

const HOMESERVER: Credential = Credential::public(
    "MATRIX_HOMESERVER",
    both("Homeserver, such as https://matrix.example.org", "主服务器，例如 https://matrix.example.org"),
)
.starting("http");
const TOKEN: Credential = Credential::secret("MATRIX_ACCESS_TOKEN", both("Access token", "访问令牌"));

#[cfg(test)]
mod synapse_test;
