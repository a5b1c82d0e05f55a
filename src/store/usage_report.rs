//! Usage as people read it: in a chat, on the command line and in the dashboard.

use std::{iter::successors, ops::RangeInclusive};

use anyhow::Result;
use hermes_adapter::text;
use hermes_base::{Language, literal, notice};
use hermes_types::{Currency, Person};
use jiff::civil::Date;
use serde::Serialize;

use crate::{
    db::Db,
    usage::{Spent, UsageDimension, UsageShare},
    usage_period::Period,
};

/// How many people, jobs or models a report names.
const MAX_NAMED: usize = 5;

#[derive(Serialize)]
pub struct Day {
    pub date: Date,
    #[serde(flatten)]
    pub spent: Spent,
}

/// What one person, or else everybody, used in a period, with the largest shares of it, as Markdown. The report for
/// everybody names people and their jobs, so it is only for an owner in a direct chat. A job whose id fails
/// `may_name_job` is shown by that id.
pub fn describe_period(
    db: &Db,
    period: Period,
    today: Date,
    person: Option<&Person>,
    may_name_job: impl Fn(&str) -> bool,
    language: Language,
) -> Result<String> {
    let days = period.days(today);
    let person = person.map(ToString::to_string);
    let person = person.as_deref();
    let total = db.usage_in(&days, person)?;
    let (first, last) = (days.start().to_string(), days.end().to_string());
    let dates = if first == last { first } else { notice!(language, "period-dates", first = first, last = last) };
    let whose = notice!(language, if person.is_some() { "usage-you" } else { "usage-everybody" });
    let mut lines = vec![total.line(whose, language)];
    let dimensions = [UsageDimension::Person, UsageDimension::Job, UsageDimension::Model];
    for dimension in dimensions.into_iter().filter(|it| person.is_none() || *it != UsageDimension::Person) {
        for mut share in largest_shares(db, dimension, &days, person)? {
            share.name.take_if(|_| dimension == UsageDimension::Job && !may_name_job(&share.id));
            lines.push(share.line(dimension, language));
        }
    }
    let heading = notice!(language, "usage-of-period", period = period.describe(language), dates = dates);
    let parts = [Some(heading), Some(lines.join("\n")), total.describe_unpriced(language)];
    Ok(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
}

pub fn largest_shares(
    db: &Db,
    dimension: UsageDimension,
    days: &RangeInclusive<Date>,
    person: Option<&str>,
) -> Result<Vec<UsageShare>> {
    db.usage_shares(dimension, days, person, MAX_NAMED)
}

/// Lists each of the `days` that end with `today`, as [`days_in`] does.
pub fn days(db: &Db, today: Date, days: u16) -> Result<Vec<Day>> {
    days_in(db, &Period::Days(days).days(today))
}

/// Lists each day, oldest first, whether or not anything was used on it.
pub fn days_in(db: &Db, dates: &RangeInclusive<Date>) -> Result<Vec<Day>> {
    let used = db.usage_shares(UsageDimension::Day, dates, None, usize::MAX)?;
    let day = |date: Date| {
        let id = date.to_string();
        Day { date, spent: used.iter().find(|share| share.id == id).map(|share| share.spent).unwrap_or_default() }
    };
    let all = successors(Some(*dates.start()), |date| date.tomorrow().ok());
    Ok(all.take_while(|date| dates.contains(date)).map(day).collect())
}

impl Spent {
    /// Gives a line such as `12.3k in (80% cached), 410 out, $0.0042`.
    pub fn describe(self, language: Language) -> String {
        let tokens = notice!(
            language,
            "usage-tokens",
            input = count(self.input),
            output = count(self.output),
            cached = self.cached_percent()
        );
        self.price().map_or(tokens.clone(), |price| format!("{tokens} · {price}"))
    }

    /// An item of a list in Markdown.
    pub fn line(self, label: String, language: Language) -> String {
        notice!(language, "usage-line", label = label, calls = self.calls, spent = self.describe(language))
    }

    /// Says how many calls the cost leaves out, if any.
    pub fn describe_unpriced(self, language: Language) -> Option<String> {
        if self.unpriced == 0 {
            return None;
        }
        Some(notice!(language, "usage-unpriced", unpriced = self.unpriced, calls = self.calls))
    }

    pub fn cached_percent(self) -> u64 {
        (self.cached * 100).checked_div(self.input).unwrap_or(0)
    }

    /// Gives the cost in each currency, with a final `+` if some calls had no price, and nothing if none had.
    pub fn price(self) -> Option<String> {
        if self.unpriced >= self.calls {
            return None;
        }
        let costs = [Currency::Yuan.of(self.cost_yuan), Currency::Dollar.of(self.cost)];
        let costs: Vec<_> = costs.iter().filter(|cost| cost.amount > 0.0).map(ToString::to_string).collect();
        let cost = if costs.is_empty() { "0.00".into() } else { costs.join(" + ") };
        Some(format!("{cost}{}", if self.unpriced > 0 { "+" } else { "" }))
    }
}

impl UsageShare {
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }

    /// An item of a list in Markdown, set in beneath the sum that it is a share of.
    pub fn line(&self, dimension: UsageDimension, language: Language) -> String {
        let name = literal(text::preview(self.label(), 40));
        let label = match dimension {
            UsageDimension::Job => notice!(language, "usage-job", name = name),
            UsageDimension::Model => notice!(language, "usage-model", name = name),
            _ => name,
        };
        format!("  {}", self.spent.line(label, language))
    }
}

/// Rounds to three digits, as in `950`, `12.3k` and `4.5M`.
pub fn count(number: u64) -> String {
    let units = [(999_500_000, 1e9, "B"), (999_500, 1e6, "M"), (1000, 1e3, "k")];
    let Some((_, size, unit)) = units.into_iter().find(|(from, ..)| number >= *from) else { return number.to_string() };
    let scaled = number as f64 / size;
    let precision = 10_f64.powi(i32::from(scaled < 10.0) + i32::from(scaled < 100.0));
    format!("{}{unit}", (scaled * precision).round() / precision)
}
