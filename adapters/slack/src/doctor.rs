//! The check of `hermes doctor`: the scopes of the bot's token.

use hermes_adapter::{Finding, both, wording};

use crate::{
    api::{Bot, GRANT_SCOPES},
    settings::Settings,
};

/// Reports the scopes that the token lacks. Slack itself reports nothing, and only withholds the events.
pub(crate) fn check_scopes(bot: &Bot, settings: &Settings) -> Finding {
    if bot.scopes.is_none() {
        return Finding::ok(both("Slack does not say which scopes the bot has", "Slack 没有告知机器人有哪些权限"));
    }
    let mut missing = vec![
        "chat:write",
        "commands",
        "im:history",
        "mpim:history",
        "channels:history",
        "groups:history",
        "channels:read",
        "groups:read",
        "users:read",
        "files:read",
        "files:write",
    ];
    if settings.reactions {
        missing.push("reactions:write");
    }
    missing.retain(|scope| !bot.has_scope(scope));
    let scopes = both(missing.join(" and "), missing.join("、"));
    let problem = wording!("the bot lacks the scope {scopes}", "机器人缺少权限 {scopes}");
    let remedy = both(GRANT_SCOPES, "在 api.slack.com/apps 的「OAuth & Permissions」里添加，然后重新安装应用");
    if missing.is_empty() {
        Finding::ok(both("the bot has its scopes", "机器人的权限齐全"))
    } else if missing.contains(&"chat:write") || missing.contains(&"im:history") {
        Finding::failure(problem, remedy)
    } else {
        Finding::warning(problem, remedy)
    }
}

/// An app from an earlier manifest works without this scope, so the gateway does not warn of it.
pub(crate) fn check_reactions(bot: &Bot) -> Option<Finding> {
    let problem = both(
        "the bot lacks the scope reactions:read, so a thumb on an answer is not recorded",
        "机器人缺少权限 reactions:read，所以不会记录对回答的点赞或点踩",
    );
    let remedy = both(
        "under Event Subscriptions at api.slack.com/apps, add the bot events reaction_added and reaction_removed, and \
         reinstall the app",
        "在 api.slack.com/apps 的「Event Subscriptions」里添加事件 reaction_added 和 reaction_removed，然后重新安装应用",
    );
    (bot.scopes.is_some() && !bot.has_scope("reactions:read")).then(|| Finding::warning(problem, remedy))
}
