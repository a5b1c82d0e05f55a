//! What model calls have used, added up as they happen, so that nothing later has to go through them one by one.

use std::{
    iter::Sum,
    ops::{Add, RangeInclusive},
};

use anyhow::Result;
use hermes_types::{Budget, DEFAULT_YUAN_PER_DOLLAR, JobId, Payer, Purpose, SessionId};
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};

use crate::{
    columns::{Json, days_ago},
    db::Db,
    row::Row,
};

const SUMS: &str = "CAST(sum(calls) AS BIGINT), CAST(sum(input) AS BIGINT), CAST(sum(cached) AS BIGINT),
    CAST(sum(output) AS BIGINT), sum(cost), CAST(sum(unpriced) AS BIGINT), sum(cost_yuan)";
const WITHIN: &str = "day BETWEEN ? AND ? AND person = coalesce(?, person)";
/// Adds a call to the row that is there, which the statement names `stored`.
const ADD: &str = "DO UPDATE SET calls = stored.calls + 1, input = stored.input + excluded.input,
    cached = stored.cached + excluded.cached, output = stored.output + excluded.output,
    cost = stored.cost + excluded.cost, unpriced = stored.unpriced + excluded.unpriced,
    cost_yuan = stored.cost_yuan + excluded.cost_yuan";

/// One request to a model, with those before it that were refused at no cost.
#[derive(Serialize, Deserialize)]
pub struct ModelCall {
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    pub purpose: Purpose,
    pub provider: String,
    pub model: String,
    #[serde(flatten)]
    pub spent: Spent,
    /// Why the model gave no reply.
    pub failure: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Spent {
    pub calls: u64,
    /// Input tokens, including those that the provider's cache held.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    /// The cost of the calls that had a price in dollars.
    pub cost: f64,
    /// The cost of those that had one in yuan. No call counts in both.
    #[serde(default)]
    pub cost_yuan: f64,
    /// How many calls had no price.
    pub unpriced: u64,
}

/// What usage can be grouped by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UsageDimension {
    Day,
    Person,
    Chat,
    Job,
    Model,
    Purpose,
}

/// The usage of one day, person, chat, job, model or purpose.
#[derive(Serialize)]
pub struct UsageShare {
    pub id: String,
    pub name: Option<String>,
    #[serde(flatten)]
    pub spent: Spent,
}

pub struct UsagePage {
    pub shares: Vec<UsageShare>,
    /// How many shares come after these.
    pub others: usize,
    pub spent_by_others: Spent,
}

/// What has been spent of one budget on one day. Each call counts in the currency of its price.
#[derive(Clone, Copy, Default)]
pub struct BudgetUsage {
    pub tokens: u64,
    pub dollars: f64,
    pub yuan: f64,
}

impl Spent {
    pub fn tokens(self) -> u64 {
        self.input + self.output
    }

    /// Both currencies in one number, for comparing shares.
    pub fn approximate_dollars(self) -> f64 {
        self.cost + self.cost_yuan / DEFAULT_YUAN_PER_DOLLAR
    }
}

impl Add for Spent {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            calls: self.calls + other.calls,
            input: self.input + other.input,
            cached: self.cached + other.cached,
            output: self.output + other.output,
            cost: self.cost + other.cost,
            cost_yuan: self.cost_yuan + other.cost_yuan,
            unpriced: self.unpriced + other.unpriced,
        }
    }
}

impl Sum for Spent {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

impl UsageDimension {
    pub const ALL: [Self; 6] = [Self::Day, Self::Person, Self::Chat, Self::Job, Self::Model, Self::Purpose];

    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Person => "person",
            Self::Chat => "chat",
            Self::Job => "job",
            Self::Model => "model",
            Self::Purpose => "purpose",
        }
    }
}

impl Db {
    /// Adds a call to its trace and, if it used anything, to the sums of its day, its session and its budgets.
    pub fn record_model_call(&self, day: Date, payer: &Payer, call: &ModelCall) -> Result<()> {
        let day = day.to_string();
        let session = payer.session.as_ref().map(|session| &session.0);
        let sql = "INSERT INTO model_calls (trace, call)
                   SELECT id, ? FROM traces WHERE entry = coalesce(?, (SELECT min(id) FROM inbox WHERE session = ?))";
        self.execute(sql, (Json(call), payer.turn.map(|turn| turn.0), session))?;
        let Spent { calls, input, cached, output, cost, cost_yuan, unpriced } = call.spent;
        if calls == 0 {
            return Ok(());
        }
        if call.failure.is_none() {
            self.record_model_recovery(&call.model)?;
        }
        if let Some(JobId(job)) = &payer.job
            && let Some(name) = self.name_of(UsageDimension::Job, job)?
        {
            self.execute(
                "INSERT INTO usage_job_names VALUES (?1, ?2) ON CONFLICT (job) DO UPDATE SET name = ?2",
                (job, name),
            )?;
        }
        let person = payer.person.to_string();
        let model = format!("{}/{}", call.provider, call.model);
        let chat = payer.chat.as_deref().unwrap_or("");
        let job = payer.job.as_ref().map_or("", |job| &job.0);
        let row =
            (&day, person, chat, job, model, call.purpose.name(), input, cached, output, cost, unpriced, cost_yuan);
        let sql = format!(
            "INSERT INTO usage AS stored VALUES (?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?)
             ON CONFLICT (day, person, chat, job, model, purpose) {ADD}"
        );
        self.execute(&sql, row)?;
        let sql = format!(
            "INSERT INTO session_usage AS stored SELECT id, 1, ?, ?, ?, ?, ?, ? FROM sessions WHERE id = ?
             ON CONFLICT (session) {ADD}"
        );
        self.execute(&sql, (input, cached, output, cost, unpriced, cost_yuan, session))?;
        let sql = "INSERT INTO budget_usage AS stored (day, budget, tokens, dollars, yuan) VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT (day, budget)
                   DO UPDATE SET tokens = stored.tokens + ?3, dollars = stored.dollars + ?4, yuan = stored.yuan + ?5";
        for budget in payer.budgets() {
            self.execute(sql, (&day, budget.key(), input + output, cost, cost_yuan))?;
        }
        Ok(())
    }

    pub fn budget_usage(&self, day: Date, budget: &Budget) -> Result<BudgetUsage> {
        let sql = "SELECT tokens, dollars, yuan FROM budget_usage WHERE day = ? AND budget = ?";
        let read = |row: &Row| Ok(BudgetUsage { tokens: row.get(0)?, dollars: row.get(1)?, yuan: row.get(2)? });
        Ok(self.first(sql, (day.to_string(), budget.key()), read)?.unwrap_or_default())
    }

    /// Records how urgent the state of a budget is. Returns true if that is more urgent than it was.
    pub fn raise_warning_level(&self, day: Date, budget: &Budget, level: u8) -> Result<bool> {
        let day = day.to_string();
        let budget = budget.key();
        let sql = "SELECT warning_level FROM budget_usage WHERE day = ? AND budget = ?";
        let before: Option<u8> = self.first(sql, (&day, &budget), |row| row.get(0))?;
        self.execute("UPDATE budget_usage SET warning_level = ? WHERE day = ? AND budget = ?", (level, &day, &budget))?;
        Ok(before.is_some_and(|before| level > before))
    }

    pub fn usage_of_session(&self, session: &SessionId) -> Result<Spent> {
        self.one(&format!("SELECT {SUMS} FROM session_usage WHERE session = ?"), [&session.0], spent)
    }

    /// Sums the usage of one person, or of everybody.
    pub fn usage_in(&self, days: &RangeInclusive<Date>, person: Option<&str>) -> Result<Spent> {
        let sql = format!("SELECT {SUMS} FROM usage WHERE {WITHIN}");
        self.one(&sql, (days.start().to_string(), days.end().to_string(), person), spent)
    }

    /// Groups everybody's usage from a day on by `dimension`, the largest share first.
    pub fn usage_by(&self, dimension: UsageDimension, since: Date, limit: usize) -> Result<Vec<UsageShare>> {
        self.usage_shares(dimension, &(since..=Date::MAX), None, limit)
    }

    /// Groups the usage of one person, or of everybody, by `dimension`, the largest share first.
    pub fn usage_shares(
        &self,
        dimension: UsageDimension,
        days: &RangeInclusive<Date>,
        person: Option<&str>,
        limit: usize,
    ) -> Result<Vec<UsageShare>> {
        Ok(self.page_of_usage(dimension, days, person, 0, limit)?.shares)
    }

    /// The costliest share is first, and of those that cost the same, the one with the most tokens.
    pub fn page_of_usage(
        &self,
        dimension: UsageDimension,
        days: &RangeInclusive<Date>,
        person: Option<&str>,
        offset: usize,
        limit: usize,
    ) -> Result<UsagePage> {
        let column = dimension.name();
        let sql = format!(
            "SELECT {SUMS}, {column} FROM usage WHERE {WITHIN} AND {column} != '' GROUP BY {column}
             ORDER BY sum(cost) + sum(cost_yuan) / {DEFAULT_YUAN_PER_DOLLAR} DESC, sum(input + output) DESC, {column}"
        );
        let values = (days.start().to_string(), days.end().to_string(), person);
        let mut rows = self.all(&sql, values, |row| Ok((row.get::<String>(7)?, spent(row)?)))?.into_iter().skip(offset);
        let share = |(id, spent): (String, Spent)| Ok(UsageShare { name: self.name_of(dimension, &id)?, id, spent });
        let shares = rows.by_ref().take(limit).map(share).collect::<Result<_>>()?;
        Ok(UsagePage { shares, others: rows.len(), spent_by_others: rows.map(|(_, spent)| spent).sum() })
    }

    pub fn name_of(&self, dimension: UsageDimension, id: &str) -> Result<Option<String>> {
        let parts = id.split_once(':').unwrap_or((id, ""));
        let sql = match dimension {
            UsageDimension::Person => "SELECT name FROM people WHERE bot = ? AND id = ?",
            UsageDimension::Chat => "SELECT max(name) FROM chats WHERE bot = ? AND chat = ?",
            UsageDimension::Job => {
                "SELECT coalesce((SELECT job ->> 'name' FROM jobs WHERE id = ?1 || ?2 AND json_valid(job)),
                                 (SELECT name FROM usage_job_names WHERE job = ?1 || ?2))"
            }
            UsageDimension::Day | UsageDimension::Model | UsageDimension::Purpose => return Ok(None),
        };
        Ok(self.first(sql, parts, |row| row.get(0))?.flatten())
    }

    /// Usage is kept for a year and a month. A budget needs only its day, in whichever zone.
    pub(super) fn expire_usage(&self) -> Result<()> {
        let day_ago = |days| Timestamp::from_millisecond(days_ago(days)).map(|time| time.strftime("%F").to_string());
        self.execute("DELETE FROM usage WHERE day < ?", [day_ago(400)?])?;
        self.execute("DELETE FROM usage_job_names WHERE job NOT IN (SELECT job FROM usage)", [])?;
        self.expire_model_failures()?;
        self.execute("DELETE FROM budget_usage WHERE day < ?", [day_ago(2)?])
    }
}

fn spent(row: &Row) -> Result<Spent> {
    let sum = |column: usize| row.get::<Option<u64>>(column).map(Option::unwrap_or_default);
    let cost = |column: usize| row.get::<Option<f64>>(column).map(Option::unwrap_or_default);
    Ok(Spent {
        calls: sum(0)?,
        input: sum(1)?,
        cached: sum(2)?,
        output: sum(3)?,
        cost: cost(4)?,
        cost_yuan: cost(6)?,
        unpriced: sum(5)?,
    })
}
