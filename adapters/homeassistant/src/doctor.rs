//! Whether the settings name things that Home Assistant has, and whether the token can do more than it needs to.

use anyhow::Result;
use hermes_adapter::{Finding, wording};
use serde_json::{Value, json};

use crate::{
    api::Session,
    settings::{NOTIFY_SERVICE, Settings, TOKEN, WATCH_DOMAINS, WATCH_ENTITIES},
};

pub(crate) async fn diagnose(session: &mut Session, settings: &Settings) -> Result<Vec<Finding>> {
    let mut findings = vec![watched_entities(session, settings).await?];
    if session.call::<Value>(json!({"type": "auth/current_user"})).await?["is_admin"] == true {
        findings.push(Finding::warning(
            wording!(
                "the token is an administrator's, which is more than the bot needs",
                "这是管理员的令牌，权限超出了机器人的需要"
            ),
            wording!(
                "put the token of a user who is no administrator into {TOKEN}",
                "请把非管理员用户的令牌写入 {TOKEN}"
            ),
        ));
    }
    if let Some(name) = &settings.notify_service
        && session.call::<Value>(json!({"type": "get_services"})).await?["notify"][name].is_null()
    {
        findings.push(Finding::failure(
            wording!("there is no service notify.{name}", "没有 notify.{name} 这个服务"),
            wording!(
                "find its name under Developer tools > Actions, and correct {NOTIFY_SERVICE}",
                "请在「开发者工具 > 动作」里找到它的名称，并修改 {NOTIFY_SERVICE}"
            ),
        ));
    }
    Ok(findings)
}

async fn watched_entities(session: &mut Session, settings: &Settings) -> Result<Finding> {
    let (watch, states) = (&settings.watch, session.states(|_| true).await?);
    let count = states.iter().filter(|state| watch.has_entity(&state.entity)).count();
    let missing = watch.entities.iter().filter(|entity| states.iter().all(|state| state.entity != **entity));
    let missing = missing.map(String::as_str).collect::<Vec<_>>().join(", ");
    Ok(if !missing.is_empty() {
        Finding::warning(
            wording!("there is no entity {missing}", "没有 {missing} 这个实体"),
            wording!(
                "find its id under Developer tools > States, and correct {WATCH_ENTITIES}",
                "请在「开发者工具 > 状态」里找到它的 ID，并修改 {WATCH_ENTITIES}"
            ),
        )
    } else if count == 0 {
        Finding::warning(
            wording!("no entity is watched, so the agent is told of nothing", "没有关注任何实体，智能体收不到任何变化"),
            wording!("set {WATCH_ENTITIES} or {WATCH_DOMAINS}", "请设置 {WATCH_ENTITIES} 或 {WATCH_DOMAINS}"),
        )
    } else {
        Finding::ok(wording!("watched entities: {count}", "关注的实体：{count} 个"))
    })
}
