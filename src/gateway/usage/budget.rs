//! Limits on a day's tokens and money.
//!
//! Invariant: a limit in one currency counts what is spent in the other too, and that sum is always shown as approximate.

use anyhow::{Context, Result, ensure};
use hermes_base::{Language, clock, notice, notice_error};
use hermes_config::{Config, Text};
use hermes_store::{BudgetUsage, Db, usage_report::count};
use hermes_types::{Budget, BudgetKind, Currency, DEFAULT_YUAN_PER_DOLLAR, Money, Payer};
use jiff::civil::Date;
use serde::Serialize;

use crate::settings::{BudgetKeys, LimitKeys};

const RATE_KEY: &str = "budgets.yuan_per_dollar";
pub const DOLLAR_SIGNS: &[char] = &['$'];
pub const YUAN_SIGNS: &[char] = &['¥', '￥', '元'];

/// The keys under `budgets` in `config.yaml`.
#[derive(Clone, Copy)]
pub struct Budgets {
    overall: Option<Limit>,
    per_member: Option<Limit>,
    per_job: Option<Limit>,
    /// The share of a limit at which an owner is warned.
    pub warn_at: f64,
    pub yuan_per_dollar: f64,
}

/// Whichever is reached first holds.
#[derive(Clone, Copy, Serialize)]
pub struct Limit {
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
    pub yuan: Option<f64>,
    pub yuan_per_dollar: f64,
}

/// What a limit can be given in.
pub struct LimitUnit {
    name: &'static str,
    example: &'static str,
    signs: &'static [char],
}

impl Budgets {
    pub fn new(config: &Config) -> Result<Self> {
        let written = config.keys::<BudgetKeys>()?.budgets.unwrap_or_default();
        let yuan_per_dollar = amount(RATE_KEY, written.yuan_per_dollar, "7.1")?.unwrap_or(DEFAULT_YUAN_PER_DOLLAR);
        // A rate that is given the wrong way round would lift a limit fiftyfold.
        ensure!(
            (1.0..=100.0).contains(&yuan_per_dollar),
            notice_error!("setting-not-a-number", key = RATE_KEY, given = yuan_per_dollar, example = "7.1")
        );
        let limit = |budget: BudgetKind, written: Option<LimitKeys>| -> Result<Option<Limit>> {
            let LimitKeys { tokens, dollars, yuan } = written.unwrap_or_default();
            let read = |unit: LimitUnit, value: Option<Text>| value.map(|Text(it)| unit.read(budget, &it)).transpose();
            let tokens = read(LimitUnit::TOKENS, tokens)?;
            let dollars = read(LimitUnit::DOLLARS, dollars)?;
            let yuan = read(LimitUnit::YUAN, yuan)?;
            Ok(Limit::new(tokens, dollars, yuan, yuan_per_dollar))
        };
        let warn_at = amount("budgets.warn_at", written.warn_at, "0.8")?.unwrap_or(0.8);
        ensure!(warn_at <= 1.0, notice_error!("setting-not-a-share", key = "budgets.warn_at", given = warn_at));
        Ok(Self {
            overall: limit(BudgetKind::Overall, written.overall)?,
            per_member: limit(BudgetKind::Member, written.per_member)?,
            per_job: limit(BudgetKind::Job, written.per_job)?,
            warn_at,
            yuan_per_dollar,
        })
    }

    pub fn limit(&self, budget: BudgetKind) -> Option<Limit> {
        match budget {
            BudgetKind::Overall => self.overall,
            BudgetKind::Member => self.per_member,
            BudgetKind::Job => self.per_job,
        }
    }

    /// The budget's limit and what is spent of it, if it has a limit.
    pub fn state(&self, db: &Db, day: Date, budget: &Budget) -> Result<Option<(Limit, BudgetUsage)>> {
        self.limit(budget.kind).map(|limit| Ok((limit, db.budget_usage(day, budget)?))).transpose()
    }

    /// The narrowest of the payer's budgets that is spent, if one is.
    pub(crate) fn first_spent(&self, db: &Db, day: Date, payer: &Payer) -> Result<Option<BudgetKind>> {
        for budget in payer.budgets() {
            if self.state(db, day, &budget)?.is_some_and(|(limit, used)| limit.used_ratio(used) >= 1.0) {
                return Ok(Some(budget.kind));
            }
        }
        Ok(None)
    }
}

impl Limit {
    /// Nothing if no amount is given.
    pub fn new(tokens: Option<f64>, dollars: Option<f64>, yuan: Option<f64>, yuan_per_dollar: f64) -> Option<Self> {
        if tokens.is_none() && dollars.is_none() && yuan.is_none() {
            return None;
        }
        Some(Self { tokens: tokens.map(|tokens| tokens.round() as u64), dollars, yuan, yuan_per_dollar })
    }

    pub fn is_only_in_money(self) -> bool {
        self.tokens.is_none()
    }

    /// The part of the limit that is spent. A limit of zero is spent from the start.
    pub fn used_ratio(self, used: BudgetUsage) -> f64 {
        let ratio = |used: f64, limit: f64| if limit > 0.0 { used / limit } else { 1.0 };
        let tokens = self.tokens.map_or(0.0, |limit| ratio(used.tokens as f64, limit as f64));
        self.money()
            .map(|limit| ratio(self.spent_in(limit.currency, used).0.amount, limit.amount))
            .fold(tokens, f64::max)
    }

    /// As in `160k of 200k tokens (80%)`.
    pub fn describe(self, used: BudgetUsage, language: Language) -> String {
        let tokens = |limit| notice!(language, "budget-tokens", used = count(used.tokens), limit = count(limit));
        let money = |limit: Money| {
            let (spent, is_converted) = self.spent_in(limit.currency, used);
            let id = if is_converted { "budget-money-converted" } else { "budget-money" };
            notice!(language, id, used = spent.to_string(), limit = limit.to_string(), rate = self.yuan_per_dollar)
        };
        let parts: Vec<_> = self.tokens.map(tokens).into_iter().chain(self.money().map(money)).collect();
        format!("{} ({:.0}%)", parts.join(" · "), (self.used_ratio(used) * 100.0).floor())
    }

    fn money(self) -> impl Iterator<Item = Money> {
        let yuan = self.yuan.map(|limit| Currency::Yuan.of(limit));
        yuan.into_iter().chain(self.dollars.map(|limit| Currency::Dollar.of(limit)))
    }

    /// All that was spent, in one currency, and whether some of it was converted.
    fn spent_in(self, currency: Currency, used: BudgetUsage) -> (Money, bool) {
        let (own, converted) = match currency {
            Currency::Dollar => (used.dollars, used.yuan / self.yuan_per_dollar),
            Currency::Yuan => (used.yuan, used.dollars * self.yuan_per_dollar),
        };
        (currency.of(own + converted), converted > 0.0)
    }
}

impl LimitUnit {
    pub const TOKENS: Self = Self { name: "tokens", example: "200k", signs: &[] };
    pub const DOLLARS: Self = Self { name: "dollars", example: "2.50", signs: DOLLAR_SIGNS };
    pub const YUAN: Self = Self { name: "yuan", example: "20", signs: YUAN_SIGNS };

    /// The setting that limits the budget in this unit.
    pub fn key(&self, budget: BudgetKind) -> String {
        format!("{}.{}", budget.key(), self.name)
    }

    pub fn read(&self, budget: BudgetKind, given: &str) -> Result<f64> {
        read_amount(&self.key(budget), given.trim(), self.example, self.signs)
    }
}

/// The day against whose budgets a call counts now.
pub fn today(config: &Config) -> Date {
    clock::now_in(&config.zone).date()
}

fn amount(key: &str, value: Option<Text>, example: &str) -> Result<Option<f64>> {
    value.map(|Text(given)| read_amount(key, given.trim(), example, &[])).transpose()
}

/// Like [`parse_amount`], with an error that names the setting.
fn read_amount(key: &str, given: &str, example: &str, signs: &[char]) -> Result<f64> {
    let not_a_number = || notice_error!("setting-not-a-number", key = key, given = given, example = example);
    parse_amount(given, signs).with_context(not_a_number)
}

/// A number as people write it: `1,500,000`, `1.5M`, `150万`, `$2.50` or `80%`. `signs` are those of its currency.
pub fn parse_amount(given: &str, signs: &[char]) -> Option<f64> {
    // A comma that sets off no thousands is a decimal one, and dropping it would raise the limit.
    let is_grouped = given.split(',').skip(1).all(|group| group.chars().take_while(char::is_ascii_digit).count() == 3);
    let text = given.to_lowercase().replace([',', '_', ' '], "").replace(signs, "");
    let units = [('k', 1e3), ('m', 1e6), ('万', 1e4), ('亿', 1e8), ('%', 0.01)];
    let scaled = units.into_iter().find_map(|(unit, factor)| Some((text.strip_suffix(unit)?, factor)));
    let (number, factor) = scaled.unwrap_or((&text, 1.0));
    let number = number.parse::<f64>().ok().filter(|number| is_grouped && number.is_finite() && *number >= 0.0)?;
    Some(number * factor)
}
