//! SMS through Twilio: messages come from its list of messages and, if there is a public address, by its webhook too.

mod adapter;
mod api;
mod connection;
mod doctor;
mod failures;
mod files;
mod inbound;
mod markup;
mod outbound;
mod settings;
mod signature;

use hermes_adapter::{Credential, Guide, Place, Platform, both};

pub const PLATFORM: Platform = Platform {
    name: "sms",
    prefix: "SMS",
    title: "SMS",
    credentials: &[
        Credential::public(settings::ACCOUNT_SID, both("Account SID", "Account SID")).starting("AC"),
        Credential::secret(settings::AUTH_TOKEN, both("Auth Token", "Auth Token")),
        Credential::public(
            settings::PHONE_NUMBER,
            both("The Twilio number, such as +15551234567", "Twilio 号码，例如 +15551234567"),
        )
        .starting("+"),
    ],
    variables: &[
        settings::WEBHOOK_URL,
        "SMS_WEBHOOK_HOST",
        "SMS_WEBHOOK_PORT",
        "SMS_WEBHOOK_PATH",
        settings::NO_SIGNATURE,
        settings::API_URL,
    ],
    other_spellings: &[],
    switches: &[
        "SMS_ENABLED",
        "SMS_ALLOWED_USERS",
        "SMS_ALLOW_ALL_USERS",
        "SMS_HOME_CHANNEL",
        settings::WEBHOOK_URL,
        settings::NO_SIGNATURE,
    ],
    guide: Guide {
        qr_login: None,
        chinese_title: Some("短信"),
        steps: &[
            both(
                "At console.twilio.com, buy a number that can send SMS. One in the US must be registered (A2P 10DLC).",
                "在 console.twilio.com 购买一个能发短信的号码。美国号码必须先完成 A2P 10DLC 登记。",
            ),
            both(
                "In the number's messaging settings, clear the address of Twilio's demo. No webhook is needed.",
                "在号码的短信设置里，清空 Twilio 演示用的地址。不需要 webhook。",
            ),
            both(
                "On the console's first page, find the Account SID and the Auth Token.",
                "在控制台首页找到 Account SID 和 Auth Token。",
            ),
        ],
        variants: &[],
        last_steps: &[both("Send a text from your phone to the number.", "用你的手机给这个号码发一条短信。")],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "Your id is your phone number with its country code, such as +15551234567.",
        "你的 ID 就是带国家代码的手机号，例如 +8613800138000。",
    ),
    home_variable: "SMS_HOME_CHANNEL",
    parse_place: |id| settings::phone_number(id).map(Place::chat),
    open: adapter::open,
};
