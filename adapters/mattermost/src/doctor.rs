//! The checks of `hermes doctor`: the bot's account, its teams, and the way to the server.

use hermes_adapter::{Disconnect, Finding, both, net, wording};

use crate::{
    api::Api,
    settings::{Settings, TOKEN, URL},
};

pub(crate) async fn diagnose(api: &Api, settings: &Settings) -> Result<Vec<Finding>, Disconnect> {
    let (bot, teams) = tokio::try_join!(api.me(), api.teams())?;
    let mut findings = vec![match teams.len() {
        0 => Finding::warning(
            both("the bot is in no team, so it cannot join a channel", "机器人不在任何团队里，所以无法加入频道"),
            both("add it with Invite People in the team's menu", "请在团队菜单里用「邀请人员」把它加入"),
        ),
        count => Finding::ok(wording!("teams that the bot is in: {count}", "机器人加入了 {count} 个团队")),
    }];
    if !bot.is_bot {
        findings.push(Finding::warning(
            both(
                "the token is a person's, so the bot reads their chats and answers under their name",
                "这是个人账号的令牌，机器人会读到此人的聊天，并以此人的名义回答",
            ),
            wording!("make a bot account, and put its token into {TOKEN}", "请创建机器人账号，把它的令牌写入 {TOKEN}"),
        ));
    }
    if bot.roles.split(' ').any(|role| role == "system_admin") {
        findings.push(Finding::warning(
            both("the bot is a system administrator, which it need not be", "机器人是系统管理员，它不需要这个角色"),
            both(
                "give it the role Member under Integrations, Bot Accounts",
                "请在「集成 → 机器人账号」里把角色改为成员",
            ),
        ));
    }
    if net::web_address(&settings.url).is_some_and(|url| url.scheme() == "http" && !net::is_on_this_machine(&url)) {
        findings.push(Finding::warning(
            both("the token and all messages cross the network unencrypted", "令牌和所有消息都以明文经过网络"),
            wording!("use an https:// address in {URL}", "请在 {URL} 里使用 https:// 地址"),
        ));
    }
    Ok(findings)
}
