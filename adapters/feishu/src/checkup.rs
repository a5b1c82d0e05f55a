//! What the REST API tells of an app's bot and scopes. Which events the app subscribes to, it does not tell.

use hermes_adapter::{Disconnect, Finding};
use reqwest::Method;
use serde::Deserialize;

use crate::{
    Feishu,
    wire::{ADD_BOT, ADD_SCOPE, Data},
};

const GRANTED: u8 = 1;
const ENABLED: u8 = 2;

/// Each need is the scope to ask for, then wider or older ones that serve as well, and what it is for.
type Need = (&'static [&'static str], &'static str);

const ESSENTIAL: [Need; 2] = [
    (&["im:message.p2p_msg:readonly", "im:message.p2p_msg"], "hear direct messages"),
    (&["im:message:send_as_bot", "im:message", "im:message:send"], "answer"),
];
const USEFUL: [Need; 5] = [
    (
        &["im:message.group_at_msg:readonly", "im:message.group_at_msg", "im:message.group_msg"],
        "hear mentions in groups",
    ),
    (&["im:message:readonly", "im:message"], "read files and quoted messages"),
    (&["im:resource", "im:resource:upload"], "send pictures and files"),
    (&["cardkit:card:write"], "stream its answers"),
    (&["im:message:recall", "im:message", "im:message:send_as_bot"], "take back a card"),
];
const REACTIONS: Need = (&["im:message.reactions:write_only", "im:message"], "show that it is working");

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

pub async fn examine(feishu: &Feishu) -> Result<Vec<Finding>, Disconnect> {
    let Some(bot) = feishu.published_bot().await? else {
        return Ok(vec![Finding::failure("the app has no bot yet", ADD_BOT)]);
    };
    if bot.activate_status.is_some_and(|status| status != ENABLED) {
        return Ok(vec![Finding::failure("the bot is not enabled", "publish a version, and have an admin approve it")]);
    }
    let api = &feishu.api;
    let Data { data: Scopes { scopes } } = api.call(|| api.request(Method::GET, "application/v6/scopes", &[])).await?;
    let is_usable = |scope: &&Scope| scope.grant_status == GRANTED && scope.scope_type.as_deref() != Some("user");
    let lack = |(names, purpose): &Need| {
        let is_met = scopes.iter().filter(is_usable).any(|scope| names.contains(&scope.scope_name.as_str()));
        (!is_met).then(|| format!("without the scope {}, the bot cannot {purpose}", names[0]))
    };
    let failures = ESSENTIAL.iter().filter_map(lack).map(|text| Finding::failure(text, ADD_SCOPE));
    let useful = USEFUL.iter().chain(feishu.reactions.is_some().then_some(&REACTIONS));
    let findings: Vec<_> =
        failures.chain(useful.filter_map(lack).map(|text| Finding::warning(text, ADD_SCOPE))).collect();
    Ok(if findings.is_empty() { vec![Finding::ok("the bot is published, and has its scopes")] } else { findings })
}
