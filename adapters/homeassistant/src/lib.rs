//! Home Assistant: changes of the watched entities come in as reports, and answers go out as notifications.

mod adapter;
mod api;
mod changes;
mod connection;
mod doctor;
mod inbound;
mod outbound;
mod settings;

use hermes_adapter::{Credential, Guide, Place, Platform, both};

pub const PLATFORM: Platform = Platform {
    name: "homeassistant",
    prefix: "HASS",
    title: "Home Assistant",
    credentials: &[
        Credential::public(
            settings::URL,
            both("Address, such as http://homeassistant.local:8123", "地址，例如 http://homeassistant.local:8123"),
        )
        .starting("http"),
        Credential::secret(settings::TOKEN, both("Long-lived access token", "长期访问令牌")),
    ],
    variables: settings::VARIABLES,
    other_spellings: &[],
    // An address alone may be meant for another program.
    switches: &[settings::TOKEN],
    guide: Guide {
        qr_login: None,
        chinese_title: None,
        steps: &[
            both(
                "In Home Assistant, under Settings > People, add a user for the bot who is not an administrator.",
                "在 Home Assistant 的「设置 > 人员」里，给机器人添加一个不是管理员的用户。",
            ),
            both(
                "Log in as that user, and create a long-lived access token on the Security tab of the profile.",
                "用这个用户登录，在个人资料的「安全」页创建一个长期访问令牌。",
            ),
        ],
        variants: &[],
        last_steps: &[both(
            "Choose what the agent is told of: hermes config set HASS_WATCH_ENTITIES binary_sensor.front_door",
            "选择要告诉智能体的实体：hermes config set HASS_WATCH_ENTITIES binary_sensor.front_door",
        )],
    },
    check_disconnects_gateway: false,
    user_id_hint: both("Its reports need no allowlist.", "它的报告不需要白名单。"),
    home_variable: "HASS_HOME_CHANNEL",
    parse_place: |id| if id == inbound::CHAT { Some(Place::chat(id)) } else { None },
    open: adapter::open,
};
