//! The checks of `hermes doctor`: the scopes of the bot's token, and the features that they stand for.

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

/// What the app can do without, so that only `hermes doctor` names it, and the gateway does not.
pub(crate) fn check_features(bot: &Bot) -> Vec<Finding> {
    let reactions = Finding::warning(
        both(
            "the bot lacks the scope reactions:read, so a thumb on an answer is not recorded",
            "机器人缺少权限 reactions:read，所以不会记录对回答的点赞或点踩",
        ),
        both(
            "under Event Subscriptions at api.slack.com/apps, add the bot events reaction_added and reaction_removed, \
             and reinstall the app",
            "在 api.slack.com/apps 的「Event Subscriptions」里添加事件 reaction_added 和 reaction_removed，\
             然后重新安装应用",
        ),
    );
    let stop_button = Finding::warning(
        both(
            "the bot lacks the scope assistant:write, so threads have no stop button, though !stop works",
            "机器人缺少权限 assistant:write，所以消息列里没有停止按钮，但可以用 !stop",
        ),
        both(
            "at api.slack.com/apps, make the app an agent, add the bot event agent_session_stopped, and reinstall the app",
            "在 api.slack.com/apps 把应用设为智能体，添加事件 agent_session_stopped，然后重新安装应用",
        ),
    );
    let features = [("reactions:read", reactions), ("assistant:write", stop_button)];
    let missing = features.into_iter().filter(|(scope, _)| bot.scopes.is_some() && !bot.has_scope(scope));
    missing.map(|(_, finding)| finding).collect()
}

/// No method tells an app's address or tries its signing secret.
pub(crate) fn note_events_api() -> Finding {
    Finding::ok(both(
        "events come by the Events API; only a message to the running bot tests its address and signing secret",
        "事件通过公网地址接收；只有给运行中的机器人发一条消息，才能验证地址和签名密钥",
    ))
}
