//! WhatsApp through Meta's Cloud API: messages come to a webhook, and go out by the Graph API.

mod adapter;
mod api;
mod connection;
mod content;
mod doctor;
mod files;
mod inbound;
mod outbound;
mod people;
mod settings;

use hermes_adapter::{Credential, Guide, Platform, both};

pub const PLATFORM: Platform = Platform {
    name: "whatsapp_cloud",
    prefix: "WHATSAPP_CLOUD",
    title: "WhatsApp Cloud API",
    credentials: &[
        Credential::public(settings::PHONE_NUMBER_ID, both("Phone number ID", "Phone number ID")),
        Credential::secret(settings::ACCESS_TOKEN, both("Access token", "访问令牌")),
        Credential::secret(settings::APP_SECRET, both("App secret", "应用密钥")),
        Credential::secret(settings::VERIFY_TOKEN, both("A verify token that you make up", "你自己编的验证口令")),
    ],
    variables: &[
        settings::APP_ID,
        settings::WABA_ID,
        settings::API_VERSION,
        settings::API_URL,
        "WHATSAPP_CLOUD_WEBHOOK_HOST",
        "WHATSAPP_CLOUD_WEBHOOK_PORT",
        "WHATSAPP_CLOUD_WEBHOOK_PATH",
    ],
    other_spellings: &[
        ("WHATSAPP_CLOUD_ALLOW_FROM", "WHATSAPP_CLOUD_ALLOWED_USERS"),
        ("WHATSAPP_DM_POLICY", "WHATSAPP_CLOUD_DM_POLICY"),
    ],
    switches: &[],
    guide: Guide {
        qr_login: None,
        chinese_title: None,
        steps: &[
            both(
                "Read Meta's business terms first: they bar providers whose main offer is a general AI assistant.",
                "请先阅读 Meta 的商业条款：它禁止以通用 AI 助手为主要服务的提供方。",
            ),
            both(
                "At developers.facebook.com, create an app for WhatsApp. API Setup shows the Phone number ID.",
                "在 developers.facebook.com 创建一个 WhatsApp 应用。「API Setup」页上有 Phone number ID。",
            ),
            both(
                "At business.facebook.com, give a system user the app and the WhatsApp account, and generate a token \
                 with whatsapp_business_messaging and whatsapp_business_management.",
                "在 business.facebook.com 把应用和 WhatsApp 账户分配给一个系统用户，再生成带有 \
                 whatsapp_business_messaging 和 whatsapp_business_management 权限的令牌。",
            ),
            both("Under App settings, Basic, find the App secret.", "在「App settings」的「Basic」里找到应用密钥。"),
        ],
        variants: &[],
        last_steps: &[
            both(
                "Have a public HTTPS address lead to http://127.0.0.1:8090/whatsapp/webhook.",
                "让一个公网 HTTPS 地址转发到 http://127.0.0.1:8090/whatsapp/webhook。",
            ),
            both(
                "Under WhatsApp, Configuration, give that address and your verify token, and subscribe to `messages`.",
                "在 WhatsApp 的「Configuration」里填入这个地址和你的验证口令，并订阅 `messages`。",
            ),
            both("Write to the number in WhatsApp.", "在 WhatsApp 里给这个号码发一条消息。"),
        ],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "Your id is your phone number with its country code, such as 15551234567.",
        "你的 ID 就是带国家代码的手机号，例如 8613800138000。",
    ),
    home_variable: "WHATSAPP_CLOUD_HOME_CHANNEL",
    parse_place: people::parse_place,
    open: adapter::open,
};
