// The list of platforms, which the program and the tests both read: each one's Cargo feature, adapter and fake.
platforms! {
    "feishu": hermes_feishu, hermes_feishu_fake::Feishu;
    "telegram": hermes_telegram, hermes_telegram_fake::Telegram;
    "discord": hermes_discord, hermes_discord_fake::Discord;
    "slack": hermes_slack, hermes_slack_fake::Slack;
    "matrix": hermes_matrix, hermes_matrix_fake::Matrix;
    "dingtalk": hermes_dingtalk, hermes_dingtalk_fake::DingTalk;
    "wecom": hermes_wecom, hermes_wecom_fake::WeCom;
    "mattermost": hermes_mattermost, hermes_mattermost_fake::Mattermost;
    "signal": hermes_signal, hermes_signal_fake::Signal;
    "weixin": hermes_weixin, hermes_weixin_fake::Weixin;
    "qqbot": hermes_qqbot, hermes_qqbot_fake::Qq;
    "whatsapp_cloud": hermes_whatsapp_cloud, hermes_whatsapp_cloud_fake::WhatsAppCloud;
    "whatsapp": hermes_whatsapp;
    "sms": hermes_sms, hermes_sms_fake::Twilio;
    "email": hermes_email, hermes_email_fake::Email;
    "homeassistant": hermes_homeassistant, hermes_homeassistant_fake::HomeAssistant;
}
