//! Usage: a chart of a period's days, and its shares by model, person, job or chat.

use anyhow::Result;
use hermes_runtime::today;
use hermes_store::{
    Db, Period, Spent, UsageDimension, UsagePage, UsageShare,
    usage_report::{self, Day, count},
};
use hermes_types::{Budget, Person};
use serde_json::{Value, json};

use crate::{paging::PAGE_SIZE, render::Screen, visit::Visit};

const PERIODS: [&str; 5] = ["today", "7", "30", "month", "last-month"];
const DIMENSIONS: [UsageDimension; 4] =
    [UsageDimension::Model, UsageDimension::Person, UsageDimension::Job, UsageDimension::Chat];

pub(crate) async fn show(visit: Visit) -> Screen {
    visit.screen("usage", visit.read(gather).await?).await
}

fn gather(visit: &Visit, db: &Db) -> Result<Value> {
    let period = PERIODS.into_iter().find(|name| *name == visit.parameter("period")).unwrap_or("30");
    let dimension = DIMENSIONS.into_iter().find(|it| it.name() == visit.parameter("by")).unwrap_or(DIMENSIONS[0]);
    let today = today(&visit.agent.config);
    let dates = Period::named(period).unwrap_or(Period::Today).days(today);
    let days = usage_report::days_in(db, &dates)?;
    let total: Spent = days.iter().map(|day| day.spent).sum();
    let by_cost = total.approximate_dollars() > 0.0 && visit.parameter("show") != "tokens";

    let UsagePage { shares, others, spent_by_others } =
        db.page_of_usage(dimension, &dates, None, visit.offset(), PAGE_SIZE)?;
    let row = |name: String, spent: Spent| json!({"name": name, "spent": describe(visit, spent), "percent": percent(size(spent, by_cost), size(total, by_cost))});
    let share = |share: &UsageShare| Ok(row(name_of(visit, db, dimension, share)?, share.spent));
    Ok(json!({
        "periods": PERIODS, "period": period, "dimensions": DIMENSIONS.map(UsageDimension::name), "by": dimension.name(),
        "by_cost": by_cost, "has_cost": total.approximate_dollars() > 0.0,
        "total": describe(visit, total), "unpriced": total.unpriced,
        "today": describe(visit, db.usage_in(&(today..=today), None)?),
        "chart": chart(visit, &days, by_cost),
        "shares": shares.iter().map(share).collect::<Result<Value>>()?,
        "others": others, "rest": row(String::new(), spent_by_others), "pager": visit.pager(others > 0),
    }))
}

fn name_of(visit: &Visit, db: &Db, dimension: UsageDimension, share: &UsageShare) -> Result<String> {
    match (dimension, Person::from_stored(&share.id)) {
        (UsageDimension::Person, Some(person)) => visit.name_of(db, &person),
        (UsageDimension::Chat, _) => visit.chat_title(db, &share.id),
        _ => Ok(share.label().into()),
    }
}

pub(super) fn describe(visit: &Visit, spent: Spent) -> Value {
    json!({
        "calls": spent.calls, "tokens": count(spent.tokens()), "cached": spent.cached_percent(), "price": spent.price(),
        "text": spent.describe(visit.language),
    })
}

/// Heights are shares of the highest day.
pub(super) fn chart(visit: &Visit, days: &[Day], by_cost: bool) -> Value {
    let highest = days.iter().map(|day| day.spent).max_by(|a, b| size(*a, by_cost).total_cmp(&size(*b, by_cost)));
    let highest = highest.unwrap_or_default();
    let bar = |Day { date, spent }: &Day| {
        let height = percent(size(*spent, by_cost), size(highest, by_cost));
        json!({"date": date.strftime("%m-%d").to_string(), "height": height, "spent": describe(visit, *spent)})
    };
    let top = highest.price().filter(|_| by_cost).unwrap_or_else(|| count(highest.tokens()));
    json!({"top": top, "is_empty": highest.calls == 0, "bars": days.iter().map(bar).collect::<Value>()})
}

/// How much of a budget is spent today, if it has a limit.
pub(super) fn budget(visit: &Visit, db: &Db, budget: &Budget) -> Result<Option<Value>> {
    let budgets = &visit.agent.budgets;
    Ok(budgets.state(db, today(&visit.agent.config), budget)?.map(|(limit, used)| {
        let ratio = limit.used_ratio(used);
        json!({"ratio": ratio.min(1.0), "warn_at": budgets.warn_at, "text": limit.describe(used, visit.language)})
    }))
}

fn size(spent: Spent, by_cost: bool) -> f64 {
    if by_cost { spent.approximate_dollars() } else { spent.tokens() as f64 }
}

/// Rounded up, so that whatever was used can be seen.
fn percent(part: f64, whole: f64) -> u8 {
    if whole > 0.0 { (part / whole * 100.0).ceil().min(100.0) as u8 } else { 0 }
}
