//! The checks of `hermes doctor`: the app's bot, its scopes and its event subscriptions.

use hermes_adapter::{Disconnect, Finding, both, wording};
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    api::{Api, Data},
    error::ADD_SCOPE,
    permissions::PRESS_CALLBACK,
    settings::Mode,
};

const GRANTED: u8 = 1;
const ENABLED: u8 = 2;

/// The scopes of which any one is enough, with the one to recommend first, and what the bot needs them for.
type ScopeRequirement = (&'static [&'static str], &'static str);

const REQUIRED: [ScopeRequirement; 2] = [
    (&["im:message.p2p_msg:readonly", "im:message.p2p_msg"], "hear direct messages"),
    (&["im:message:send_as_bot", "im:message", "im:message:send"], "answer"),
];
const OPTIONAL: [ScopeRequirement; 11] = [
    (
        &["im:message.group_at_msg:readonly", "im:message.group_at_msg", "im:message.group_msg"],
        "hear mentions in groups",
    ),
    (&["im:message:readonly", "im:message"], "read files and quoted messages"),
    (&["im:resource", "im:resource:upload"], "send pictures and files"),
    (&["cardkit:card:write"], "stream its answers"),
    (&["im:message:recall", "im:message", "im:message:send_as_bot"], "take back a card"),
    (&["im:chat:read", "im:chat:readonly", "im:chat", "im:chat.group_info:readonly"], "tell groups' names"),
    (
        &[
            "contact:contact.base:readonly",
            "contact:contact:readonly_as_app",
            "contact:contact:access_as_app",
            "contact:contact:readonly",
        ],
        "look people up",
    ),
    (
        &[
            "contact:user.base:readonly",
            "contact:contact:readonly_as_app",
            "contact:contact:access_as_app",
            "contact:contact:readonly",
        ],
        "tell people's names",
    ),
    (&["im:message.reactions:read", "im:message:readonly", "im:message"], "hear thumbs on its answers"),
    (&["application:app_slash_command:read"], "see its menu of commands"),
    (&["application:app_slash_command:write"], "offer its commands in a menu"),
];
/// Admins are wary of granting these scopes, so their absence is mentioned but is not a warning.
const SENSITIVE: [ScopeRequirement; 3] = [
    (
        &["im:message.group_msg", "im:message.group_msg:readonly"],
        "read a group or a thread back, and may be refused a message that is quoted in a group",
    ),
    READ_COMMENTS,
    (
        &["docs:document.comment:create", "docs:document.comment:write_only", "drive:drive"],
        "answer comments on documents",
    ),
];
const READ_COMMENTS: ScopeRequirement =
    (&["docs:document.comment:read", "drive:drive:readonly", "drive:drive"], "read comments on documents");
const REACTIONS: ScopeRequirement = (&["im:message.reactions:write_only", "im:message"], "show that it is working");

#[derive(Deserialize)]
struct Scopes {
    #[serde(default)]
    scopes: Vec<Scope>,
}

#[derive(Deserialize)]
struct Scope {
    scope_name: String,
    grant_status: u8,
    /// A scope of the type `user` is of no use to a bot.
    scope_type: Option<String>,
}

pub(crate) async fn diagnose(api: &Api, mode: &Mode, uses_reactions: bool) -> Result<Vec<Finding>, Disconnect> {
    let Some(bot) = api.published_bot().await? else {
        // Feishu gives one error code for both.
        let problem = both(
            "the app is not published yet, or lacks the Bot feature",
            "应用还没有发布，或者没有添加「机器人」能力",
        );
        let remedy = both(
            "publish a version in the developer console, with the Bot feature added",
            "在开发者后台添加「机器人」能力，再到「版本管理与发布」里发布一个版本",
        );
        return Ok(vec![Finding::failure(problem, remedy)]);
    };
    if bot.activate_status.is_some_and(|status| status != ENABLED) {
        return Ok(vec![Finding::failure(
            both("the bot is not enabled", "机器人没有启用"),
            both("publish a version, and have an admin approve it", "发布一个版本，并请管理员审核通过"),
        )]);
    }
    let Data { data: Scopes { scopes } } = api.call(|| api.request(Method::GET, "application/v6/scopes", &[])).await?;
    let is_usable = |scope: &&Scope| scope.grant_status == GRANTED && scope.scope_type.as_deref() != Some("user");
    let missing = |(names, purpose): &ScopeRequirement| {
        if scopes.iter().filter(is_usable).any(|scope| names.contains(&scope.scope_name.as_str())) {
            return None;
        }
        let (scope, purpose) = (names[0], both(*purpose, purpose_in_chinese(names[0]).unwrap_or("使用全部功能")));
        Some(wording!("without the scope {scope}, the bot cannot {purpose}", "缺少权限 {scope}，机器人无法{purpose}"))
    };
    let add_scope = both(ADD_SCOPE, "在开发者后台的「权限管理」里开通它，然后发布新版本");
    let mut optional = OPTIONAL.to_vec();
    if uses_reactions {
        optional.push(REACTIONS);
    }
    let mut findings = Vec::new();
    findings.extend(REQUIRED.iter().filter_map(missing).map(|text| Finding::failure(text, add_scope)));
    findings.extend(optional.iter().filter_map(missing).map(|text| Finding::warning(text, add_scope)));
    let may_read_comments = missing(&READ_COMMENTS).is_none();
    findings.extend(check_subscriptions(api, mode, may_read_comments).await);
    if findings.is_empty() {
        findings.push(Finding::ok(both("the bot is published, and has its scopes", "机器人已发布，权限齐全")));
    }
    findings.extend(SENSITIVE.iter().filter_map(missing).map(Finding::ok));
    Ok(findings)
}

/// What the bot needs a recommended scope for.
fn purpose_in_chinese(scope: &str) -> Option<&'static str> {
    Some(match scope {
        "im:message.p2p_msg:readonly" => "收到私聊消息",
        "im:message:send_as_bot" => "回复",
        "im:message.group_at_msg:readonly" => "收到群里的 @",
        "im:message:readonly" => "读取文件和被引用的消息",
        "im:resource" => "发送图片和文件",
        "cardkit:card:write" => "流式显示回答",
        "im:message:recall" => "撤回卡片",
        "im:chat:read" => "知道群的名称",
        "contact:contact.base:readonly" => "查询成员",
        "contact:user.base:readonly" => "知道成员的姓名",
        "im:message.group_msg" => "回看话题，也可能读不到群里被引用的消息",
        "im:message.reactions:write_only" => "显示它正在处理",
        "im:message.reactions:read" => "得知回答被点赞或点踩",
        "application:app_slash_command:read" => "查看它的命令菜单",
        "application:app_slash_command:write" => "提供命令菜单",
        "docs:document.comment:read" => "读取文档评论",
        "docs:document.comment:create" => "回复文档评论",
        _ => return None,
    })
}

/// Feishu lists subscriptions only to an app that has the scope to inspect itself. Any other app gets no finding.
async fn check_subscriptions(api: &Api, mode: &Mode, may_read_comments: bool) -> Vec<Finding> {
    let request =
        || api.request(Method::GET, "application/v6/applications/{}", &[api.app_id()]).query(&[("lang", "en_us")]);
    let Ok(response) = api.call::<Value>(request).await else { return Vec::new() };
    let events = &response["data"]["app"]["event"];
    let callbacks = &response["data"]["app"]["callback"];
    let mut findings = Vec::new();
    let comments = (&events["subscribed_events"], "drive.notice.comment_add_v1", both("hear comments", "收到文档评论"));
    let needed = [
        (&events["subscribed_events"], "im.message.receive_v1", both("hear messages", "收到消息")),
        (&events["subscribed_events"], "im.message.recalled_v1", both("hear of recalls", "得知消息被撤回")),
        (&events["subscribed_events"], "im.message.reaction.created_v1", both("hear thumbs", "得知点赞或点踩")),
        (
            &events["subscribed_events"],
            "im.message.reaction.deleted_v1",
            both("hear of a thumb taken back", "得知点赞或点踩被取消"),
        ),
        (&callbacks["subscribed_callbacks"], PRESS_CALLBACK, both("hear its buttons", "收到按钮点击")),
    ];
    for (subscribed, name, purpose) in needed.into_iter().chain(may_read_comments.then_some(comments)) {
        if subscribed.as_array().is_some_and(|names| !names.iter().any(|it| it == name)) {
            let remedy = both(
                "add it under Events & Callbacks in the developer console and publish a version",
                "在开发者后台的「事件与回调」里添加它，然后发布新版本",
            );
            let problem = wording!(
                "without a subscription to {name}, the bot cannot {purpose}",
                "没有订阅 {name}，机器人无法{purpose}"
            );
            findings.push(Finding::warning(problem, remedy));
        }
    }
    let other_mode = if matches!(mode, Mode::LongConnection) { "webhook" } else { "websocket" };
    if events["subscription_type"] == other_mode {
        let remedy = both(
            "change that under Events & Callbacks in the developer console, or change FEISHU_CONNECTION_MODE",
            "在开发者后台的「事件与回调」里修改订阅方式，或修改 FEISHU_CONNECTION_MODE",
        );
        let problem = wording!(
            "the app sends its events by {other_mode}, where the bot does not listen",
            "应用通过 {other_mode} 推送事件，而机器人没有用这种方式接收"
        );
        findings.push(Finding::warning(problem, remedy));
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_each_scope_is_for_can_be_told_in_chinese() {
        for (names, _) in REQUIRED.iter().chain(&OPTIONAL).chain(&SENSITIVE).chain([&REACTIONS]) {
            assert!(purpose_in_chinese(names[0]).is_some(), "{}", names[0]);
        }
    }
}
