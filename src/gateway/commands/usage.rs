//! `/usage`. What others have used, and the providers' balances, are shown only to an owner, and only in a direct chat.

use anyhow::Result;
use hermes_adapter::ChatKind;
use hermes_base::notice;
use hermes_store::{Period, UsageDimension, usage_report};
use hermes_types::{Budget, Role};

use crate::{
    commands::context::{Context, EffectContext},
    usage::budget::today,
};

const BALANCE: [&str; 2] = ["balance", "余额"];

pub(crate) fn usage(cx: &Context<'_>) -> Result<Option<String>> {
    if cx.arguments.is_empty() {
        return overview(cx).map(Some);
    }
    if BALANCE.contains(&cx.arguments.to_lowercase().as_str()) {
        return cx.queue_effects(cx.incoming.text.clone());
    }
    let Some(period) = Period::named(cx.arguments) else { return Ok(Some(hint(cx))) };
    let person = if may_see_all(cx) { None } else { Some(&cx.incoming.sender) };
    let caller = cx.caller();
    let may_name_job = |id: &str| cx.agent.job_manager(cx.db, &caller).may_name(id);
    usage_report::describe_period(cx.db, period, today(&cx.agent.config), person, may_name_job, cx.language).map(Some)
}

/// `/usage balance`.
pub(crate) fn balance(cx: &EffectContext<'_>) -> Result<Option<String>> {
    if !may_see_all(cx) {
        return Ok(Some(notice!(cx.language, "balance-not-here")));
    }
    Ok(Some(cx.block_on(hermes_model::describe_balances(&cx.agent.models.for_chat(None), cx.language))))
}

fn may_see_all<Database>(cx: &Context<'_, Database>) -> bool {
    cx.role == Role::Owner && cx.incoming.chat_kind == ChatKind::Direct
}

fn overview(cx: &Context<'_>) -> Result<String> {
    let Context { db, agent, language, .. } = *cx;
    let today = today(&agent.config);
    let person = cx.incoming.sender.to_string();
    let line = |id: &str, period: Period, person| -> Result<String> {
        Ok(db.usage_in(&period.days(today), person)?.line(notice!(language, id), language))
    };
    let budget_line = |id: &str, budget: Budget| -> Result<Option<String>> {
        let state = agent.budgets.state(db, today, &budget)?;
        Ok(state.map(|(limit, used)| notice!(language, id, used = limit.describe(used, language))))
    };

    let session = db.current_session(&cx.session_key)?.map(|session| db.usage_of_session(&session.id)).transpose()?;
    let mut lines = vec![
        session.unwrap_or_default().line(notice!(language, "usage-session"), language),
        line("usage-own", Period::Today, Some(person.as_str()))?,
    ];
    if cx.role == Role::Member {
        lines.extend(budget_line("usage-own-budget", Budget::of_member(&cx.incoming.sender))?);
    } else if may_see_all(cx) {
        lines.push(line("usage-today", Period::Today, None)?);
        for dimension in [UsageDimension::Person, UsageDimension::Job] {
            let spenders = usage_report::largest_shares(db, dimension, &Period::Today.days(today), None)?;
            let others = spenders.iter().filter(|spender| spenders.len() > 1 || spender.id != person);
            lines.extend(others.map(|spender| spender.line(dimension, language)));
        }
        lines.push(line("usage-month", Period::ThisMonth, None)?);
        lines.extend(budget_line("usage-overall-budget", Budget::OVERALL)?);
    }
    Ok(format!("{}\n\n{}\n\n{}", notice!(language, "usage-intro"), lines.join("\n"), hint(cx)))
}

fn hint(cx: &Context<'_>) -> String {
    notice!(cx.language, if may_see_all(cx) { "usage-hint-owner" } else { "usage-hint" }, slash = cx.slash())
}
