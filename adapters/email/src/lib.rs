//! Email: one mailbox is read over IMAP, and answers go out over SMTP.

mod adapter;
mod address;
mod auth_results;
mod connection;
mod cursor;
mod doctor;
mod files;
mod html;
mod imap;
mod inbound;
mod mime;
mod outbound;
mod providers;
mod quoting;
mod screening;
mod settings;
mod smtp;
mod threads;
mod wire;

use hermes_adapter::{Credential, Guide, Platform, Variant, both};

use crate::providers::Provider;

const ADDRESS: Credential = Credential::public(settings::ADDRESS, both("The bot's address", "机器人的邮箱地址"));
const PASSWORD: Credential = Credential::secret(settings::PASSWORD, both("Password, or app password", "密码或授权码"));

const ALL_CREDENTIALS: &[Credential] = &[
    ADDRESS,
    PASSWORD,
    Credential::public(settings::IMAP_HOST, both("IMAP server", "IMAP 服务器")),
    Credential::public(settings::SMTP_HOST, both("SMTP server", "SMTP 服务器")),
    Credential::public(
        settings::AUTHSERV_ID,
        both("Name in Authentication-Results", "Authentication-Results 里的名称"),
    ),
];

macro_rules! variant {
    ($provider:expr) => {{
        const PROVIDER: Provider = $provider;
        Variant {
            title: PROVIDER.title,
            settings: &[
                (settings::IMAP_HOST, PROVIDER.imap_host),
                (settings::SMTP_HOST, PROVIDER.smtp_host),
                (settings::AUTHSERV_ID, ""),
            ],
            credentials: &[ADDRESS, PASSWORD],
        }
    }};
}

pub const PLATFORM: Platform = Platform {
    name: "email",
    prefix: "EMAIL",
    title: "Email",
    credentials: ALL_CREDENTIALS,
    variables: settings::VARIABLES,
    other_spellings: &[],
    // An address and a password alone may be meant for another program.
    switches: &[settings::IMAP_HOST],
    guide: Guide {
        qr_login: None,
        chinese_title: Some("电子邮件"),
        steps: &[
            both(
                "Make a mailbox for the bot alone. In your own, it would answer the mail that people send to you.",
                "给机器人单独开一个邮箱。如果用你自己的，它会回复别人写给你的邮件。",
            ),
            both(
                "In its settings, switch on IMAP and SMTP, and make an app password if the provider offers those.",
                "在邮箱设置里开启 IMAP 和 SMTP；如果服务商提供授权码（应用专用密码），请生成一个。",
            ),
            both(
                "Unless it is at Gmail, Fastmail, iCloud or QQ Mail: send it a mail from another provider, open that \
                 mail's source, and note the name that the topmost Authentication-Results header starts with.",
                "如果不是 Gmail、Fastmail、iCloud 或 QQ 邮箱：从别的服务商给它发一封邮件，查看邮件原文，\
                 记下最上面一个 Authentication-Results 邮件头开头的名称。",
            ),
        ],
        variants: &[
            variant!(providers::GMAIL),
            variant!(providers::FASTMAIL),
            variant!(providers::ICLOUD),
            variant!(providers::QQ),
            Variant { title: both("Another provider", "其他服务商"), settings: &[], credentials: ALL_CREDENTIALS },
        ],
        last_steps: &[both("Send the bot a mail from your own address.", "用你自己的邮箱给机器人发一封邮件。")],
    },
    check_disconnects_gateway: false,
    user_id_hint: both("Your id is your email address.", "你的 ID 就是你的邮箱地址。"),
    home_variable: "EMAIL_HOME_ADDRESS",
    parse_place: threads::parse_place,
    open: adapter::open,
};
