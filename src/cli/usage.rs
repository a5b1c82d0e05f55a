//! `hermes usage`: tokens and cost, with a bar for each day, and by person, chat, job, model and agent.

use std::ops::RangeInclusive;

use anyhow::Result;
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use hermes_adapter::text;
use hermes_config::Config;
use hermes_model::{Balance, Model, ModelSettings};
use hermes_runtime::{Budgets, today};
use hermes_store::{
    Db, Period, Spent, Store, UsageDimension, UsageShare,
    usage_report::{self, Day, count},
};
use hermes_types::{Budget, BudgetKind};
use jiff::civil::Date;
use serde_json::{Value, json};

use crate::cli::shared::{
    console::{print, print_json, table},
    context::load_config,
    every_agent::read_every_agent,
    language::{LANGUAGE, say},
};

const AGENT: &str = "agent";
const BAR_WIDTH: u64 = 20;
/// How many of each kind the overview names.
const MAX_NAMED: usize = 5;

#[derive(Args)]
pub(crate) struct Arguments {
    /// How many days to show, today included
    #[arg(short, long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..=400))]
    days: u16,
    /// Show this period instead: today, yesterday, week, month or last-month
    #[arg(value_parser = parse_period, conflicts_with = "days")]
    period: Option<Period>,
    /// Show one table, in full, and ask no provider for its balance
    #[arg(long, value_parser = table_parser(), ignore_case = true)]
    by: Option<Table>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy)]
enum Table {
    OfThisAgent(UsageDimension),
    /// A row for each agent of this profile's gateway.
    Agents,
}

fn parse_period(words: &str) -> Result<Period, String> {
    Period::named(words).ok_or_else(|| format!("it must be a number of days, or one of {}", Period::NAMES.join(", ")))
}

fn table_parser() -> impl TypedValueParser<Value = Table> {
    let names = PossibleValuesParser::new(UsageDimension::ALL.map(UsageDimension::name).into_iter().chain([AGENT]));
    names.map(|name| {
        let dimension = UsageDimension::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(&name));
        dimension.map_or(Table::Agents, Table::OfThisAgent)
    })
}

pub(crate) async fn run(Arguments { days, period, by, json }: Arguments) -> Result<()> {
    let config = load_config()?;
    let today = today(&config);
    let budgets = Budgets::new(&config)?;
    let period = period.unwrap_or(Period::Days(days)).days(today);
    let by = match by {
        Some(Table::Agents) => return by_agent(&config, period, json).await,
        Some(Table::OfThisAgent(dimension)) => Some(dimension),
        None => None,
    };
    let (first, last) = (*period.start(), *period.end());
    let is_shown = move |dimension| by.is_none_or(|only| only == dimension);
    let read = move |db: &Db| {
        let mut shares: Vec<(UsageDimension, Vec<UsageShare>)> = Vec::new();
        for dimension in UsageDimension::ALL {
            if dimension != UsageDimension::Day && is_shown(dimension) {
                shares.push((dimension, db.usage_shares(dimension, &period, None, 1 << 30)?));
            }
        }
        Ok((usage_report::days_in(db, &period)?, shares, budgets.state(db, today, &Budget::OVERALL)?))
    };
    let (days, shares, overall) = Store::open_to_read(&config.home)?.read(read).await?;
    let total: Spent = days.iter().map(|day| day.spent).sum();
    let balances = if by.is_none() { balances(&config).await } else { Vec::new() };
    if json {
        let [overall, member, job] =
            [BudgetKind::Overall, BudgetKind::Member, BudgetKind::Job].map(|it| budgets.limit(it));
        let budgets = json!({"overall": overall, "per_member": member, "per_job": job});
        let mut all = json!({"total": total, "days": days, "budgets": budgets});
        all["balances"] = balances.iter().map(balance_as_json).collect();
        shares.iter().for_each(|(dimension, shares)| all[format!("by_{}", dimension.name())] = json!(shares));
        return print_json(&all);
    }

    let mut parts = Vec::new();
    if total.calls == 0 {
        parts.push(say!("report-nothing", first = first.to_string(), last = last.to_string()));
    } else if is_shown(UsageDimension::Day) {
        parts.extend(chart(&days, total));
    }
    let limit = if by.is_some() { usize::MAX } else { MAX_NAMED };
    let is_worth_showing = |(dimension, shares): &&(UsageDimension, Vec<UsageShare>)| {
        by.is_some() || *dimension != UsageDimension::Purpose || shares.len() > 1
    };
    parts.extend(
        shares.iter().filter(is_worth_showing).filter_map(|(dimension, shares)| listing(*dimension, shares, limit)),
    );
    parts.extend(total.describe_unpriced(*LANGUAGE));
    parts.extend(overall.map(|(limit, used)| say!("report-budget", used = limit.describe(used, *LANGUAGE))));
    parts.extend(balances.iter().map(|balance| balance.describe(*LANGUAGE)));
    if config.multiplex.is_on {
        parts.push(say!("report-one-agent"));
    }
    print(parts.join("\n\n"));
    Ok(())
}

async fn by_agent(config: &Config, period: RangeInclusive<Date>, json: bool) -> Result<()> {
    let spent = move |db: &Db| {
        let days = db.usage_shares(UsageDimension::Day, &period, None, 1 << 30)?;
        Ok(days.into_iter().map(|day| day.spent).sum::<Spent>())
    };
    let agents = read_every_agent(config, spent).await?;
    let mut shares: Vec<_> = agents.into_iter().map(|(id, spent)| UsageShare { id, name: None, spent }).collect();
    shares.sort_by_key(|share| std::cmp::Reverse(share.spent.tokens()));
    let total: Spent = shares.iter().map(|share| share.spent).sum();
    if json {
        return print_json(&json!({"total": total, "by_agent": shares}));
    }
    let rows = shares.into_iter().map(|share| row(share.id, share.spent, String::new()));
    let table = usage_table(AGENT, rows.chain([row(say!("report-all"), total, String::new())]));
    print(table.into_iter().chain(total.describe_unpriced(*LANGUAGE)).collect::<Vec<_>>().join("\n\n"));
    Ok(())
}

/// The report needs no model, so one that is not set up only has no balance.
async fn balances(config: &Config) -> Vec<Balance> {
    let model = ModelSettings::of(config).and_then(|settings| Model::require(&settings, &config.vars));
    let Ok(model) = model else { return Vec::new() };
    hermes_model::balances(&model).await
}

fn balance_as_json(Balance { provider, left, .. }: &Balance) -> Value {
    json!({"provider": provider, "left": left.as_ref().ok(), "error": left.as_ref().err().map(ToString::to_string)})
}

fn chart(days: &[Day], total: Spent) -> Option<String> {
    let most = days.iter().map(|day| day.spent.tokens()).max()?.max(1);
    let bar = |day: &Day| "█".repeat((day.spent.tokens() * BAR_WIDTH).div_ceil(most) as usize);
    let rows = days.iter().map(|day| row(day.date.to_string(), day.spent, bar(day)));
    usage_table(UsageDimension::Day.name(), rows.chain([row(say!("report-all"), total, String::new())]))
}

fn listing(dimension: UsageDimension, shares: &[UsageShare], limit: usize) -> Option<String> {
    let (named, others) = shares.split_at(limit.min(shares.len()));
    let rows = named.iter().map(|share| {
        let id = share.name.as_ref().map(|_| text::preview(&share.id, 80)).unwrap_or_default();
        row(text::preview(share.label(), 60), share.spent, id)
    });
    let mut rows: Vec<_> = rows.collect();
    if !others.is_empty() {
        let spent = others.iter().map(|share| share.spent).sum();
        rows.push(row(
            say!("report-more", count = others.len()),
            spent,
            say!("report-lists-all", name = dimension.name()),
        ));
    }
    usage_table(dimension.name(), rows)
}

fn usage_table(first_column: &str, rows: impl IntoIterator<Item = [String; 7]>) -> Option<String> {
    let columns = [first_column, "calls", "in", "cached", "out", "cost", "last"];
    table(columns.map(|column| say!("report-column", column = column)).each_ref().map(String::as_str), rows)
}

fn row(first: String, spent: Spent, last: String) -> [String; 7] {
    let cached = format!("{}%", spent.cached_percent());
    let price = spent.price().unwrap_or("-".into());
    [first, spent.calls.to_string(), count(spent.input), cached, count(spent.output), price, last]
}
