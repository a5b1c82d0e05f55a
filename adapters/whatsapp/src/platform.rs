//! The entry in the registry, which puts the SDK behind the adapter and the login.

use hermes_adapter::{Credential, Guide, Platform, Variant, both};

use crate::{
    adapter::WhatsApp,
    ids,
    login::Linking,
    sdk::client::Sdk,
    settings::{self, Settings},
};

pub const PLATFORM: Platform = Platform {
    name: "whatsapp",
    prefix: "WHATSAPP",
    title: "WhatsApp",
    // The keys are in the data folder. With only the Python release's switch set, the bot says that it must be linked.
    credentials: &[Credential::public(settings::ENABLED, both("`true`", "`true`"))],
    variables: &[settings::DEVICE, settings::MODE, settings::REPLY_PREFIX],
    other_spellings: &[("WHATSAPP_GROUP_ALLOWED_USERS", "WHATSAPP_ALLOWED_CHATS")],
    switches: &[],
    guide: Guide {
        qr_login: Some(&Linking { open: Sdk::open }),
        chinese_title: None,
        steps: &[],
        variants: &[
            Variant {
                title: both("My own number: I write in the chat with myself", "我自己的号码：在和自己的聊天里对话"),
                settings: &[(settings::MODE, "self-chat")],
                credentials: &[],
            },
            Variant {
                title: both("A separate number for the bot", "给机器人单独准备的号码"),
                settings: &[(settings::MODE, "bot")],
                credentials: &[],
            },
        ],
        last_steps: &[both(
            "In WhatsApp, write to the number that you have linked.",
            "在 WhatsApp 里给刚关联的号码发一条消息。",
        )],
    },
    check_disconnects_gateway: false,
    user_id_hint: both(
        "Your id is your phone number with its country code, such as 15551234567.",
        "你的 ID 就是带国家代码的手机号，例如 8613800138000。",
    ),
    home_variable: "WHATSAPP_HOME_CHANNEL",
    parse_place: ids::parse_place,
    open: |context| {
        let settings = Settings::read(context.vars)?;
        let client = Sdk::open(context.data_dir.join(&settings.device), context.net.clone());
        Ok(Box::new(WhatsApp::new(settings, client)))
    },
};
