//! Writes the limits under `budgets` in `config.yaml`.

use anyhow::{Result, ensure};
use hermes_base::{notice_error, replace_text};
use hermes_config::{Config, ConfigTexts, exported, with_key};
use hermes_model::Model;
use hermes_runtime::{Budgets, Limit, LimitUnit};
use hermes_types::BudgetKind;
use serde_json::Value;

/// The amounts as people write them, such as `200k` or `$2.50`. An empty one is no limit.
pub struct TypedLimit<'a> {
    pub tokens: &'a str,
    pub dollars: &'a str,
    pub yuan: &'a str,
}

/// Nothing is saved unless all amounts can be read, and can hold the main `model`. The caller holds the lock on the
/// settings.
pub fn save(config: &Config, model: &Model, budget: BudgetKind, limit: &TypedLimit<'_>) -> Result<()> {
    let file = config.home.config_file();
    let mut texts = ConfigTexts::read(&config.home)?;
    let amounts =
        [(LimitUnit::TOKENS, limit.tokens), (LimitUnit::DOLLARS, limit.dollars), (LimitUnit::YUAN, limit.yuan)];
    for (unit, typed) in amounts {
        let value = match typed.trim() {
            "" => Value::Null,
            typed => number(unit.read(budget, typed)?),
        };
        texts.yaml = with_key(&texts.yaml, &file, &unit.key(budget).parse()?, &value)?;
    }
    let saved = Budgets::new(&Config::from_texts(config.platforms, config.home.clone(), &texts, exported())?)?;
    // Such a limit would refuse every call.
    let is_only_in_money = saved.limit(budget).is_some_and(Limit::is_only_in_money);
    ensure!(model.has_price() || !is_only_in_money, notice_error!("setup-budget-needs-price", model = model.name()));
    replace_text(&file, &texts.yaml)
}

fn number(amount: f64) -> Value {
    if amount.fract() == 0.0 { (amount as u64).into() } else { amount.into() }
}
