//! `/backup`: shows how backups are doing, asks for one now, or sets their schedule.
//!
//! The folder is set only in `config.yaml`, so that no message can send the keys somewhere else.

use anyhow::Result;
use hermes_adapter::ChatKind;
use hermes_base::{Language, clock, literal, notice};
use hermes_config::set_keys;
use hermes_schedule::Schedule;
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    agent_settings::AgentSettings,
    backups::{
        notices::{failure_text, saved_text},
        settings::{checked_keep, parse_schedule},
    },
    commands::context::{Context, EffectContext},
};

/// The schedule that `/backup on` sets. Most clock changes are over by then.
const USUAL_SCHEDULE: &str = "every day at 03:30";

pub(crate) fn backup(cx: &Context<'_>) -> Result<Option<String>> {
    if cx.incoming.chat_kind == ChatKind::Group {
        return Ok(Some(notice!(cx.language, "backup-in-private", slash = cx.slash())));
    }
    match cx.arguments.to_lowercase().as_str() {
        "" | "status" | "状态" => status(cx).map(Some),
        // Only a gateway makes backups, and it cannot answer a terminal.
        "now" | "立即" | "现在" if cx.incoming.chat.bot.is_terminal() => {
            Ok(Some(notice!(cx.language, "backup-not-here")))
        }
        "now" | "立即" | "现在" => {
            cx.db.request_backup(cx.incoming.chat.clone(), cx.language)?;
            Ok(Some(notice!(cx.language, "backup-started")))
        }
        "help" | "schedule" | "帮助" => Ok(Some(notice!(cx.language, "backup-usage", slash = cx.slash()))),
        _ => cx.queue_effects(cx.incoming.text.clone()),
    }
}

/// Changes `config.yaml`. The gateway then reads it again, as after any edit.
pub(crate) fn change_settings(cx: &EffectContext<'_>) -> Result<Option<String>> {
    let file = cx.agent.config.home.config_file();
    // Chinese needs no space after a verb.
    let joined =
        ["保留", "开启"].into_iter().find_map(|verb| Some((verb.into(), cx.arguments.strip_prefix(verb)?.trim())));
    let (verb, rest) = joined.unwrap_or_else(|| cx.verb());
    let words = match verb.as_str() {
        "off" | "关闭" => {
            set_keys(&file, &[("backup.schedule", Value::Null)])?;
            return Ok(Some(notice!(cx.language, "backup-off")));
        }
        "keep" | "保留" => {
            let keep = checked_keep(rest.trim_end_matches(['份', '个', ' ']).parse().ok())?;
            set_keys(&file, &[("backup.keep", keep.into())])?;
            return Ok(Some(notice!(cx.language, "backup-keeps", keep = keep)));
        }
        "on" | "开启" if rest.is_empty() => match &cx.agent.backups.schedule {
            Some(_) => return cx.transaction(status).map(Some),
            None => USUAL_SCHEDULE,
        },
        "on" | "开启" | "schedule" => rest,
        _ => cx.arguments,
    };
    let zone = &cx.agent.config.zone;
    let schedule = parse_schedule(words, zone)?;
    set_keys(&file, &[("backup.schedule", schedule.restate(zone, cx.language).into())])?;
    Ok(Some(schedule_text(cx.agent, &schedule, None, cx.language)))
}

fn status(cx: &Context<'_>) -> Result<String> {
    let Context { agent, language, .. } = *cx;
    let state = cx.db.backup_state()?;
    let mut paragraphs = vec![match &agent.backups.schedule {
        Some(schedule) => schedule_text(agent, schedule, state.plan.map(|plan| plan.next), language),
        None => notice!(language, "backup-off"),
    }];
    if state.attempts > 0 {
        paragraphs.push(notice!(language, "backup-running"));
    }
    paragraphs.extend(state.failure.map(|failure| failure_text(agent, &failure, &cx.incoming.chat.bot, language)));
    let last_saved = state.last_saved.map(|saved| saved_text(agent, &saved, language));
    paragraphs.push(last_saved.unwrap_or_else(|| notice!(language, "backup-none-yet")));
    paragraphs.push(notice!(language, "backup-usage", slash = cx.slash()));
    Ok(paragraphs.join("\n\n"))
}

fn schedule_text(agent: &AgentSettings, schedule: &Schedule, planned: Option<Timestamp>, language: Language) -> String {
    let zone = &agent.config.zone;
    let next = planned.or_else(|| Some(schedule.next_after(&clock::now_in(zone), &agent.jobs.calendar)?.timestamp()));
    let next = next.map(|next| literal(next.to_zoned_datetime(zone.clone()).strftime("%F %H:%M %:Q")));
    let text = notice!(
        language,
        "backup-on",
        schedule = literal(schedule.restate(zone, language)),
        next = next.unwrap_or_default(),
        keep = agent.backups.keep,
        folder = literal(agent.backups.folder(&agent.config.home).display()),
    );
    match agent.backups.chosen_folder {
        Some(_) => text,
        None => format!("{text}\n\n{}", notice!(language, "backup-same-disk")),
    }
}
