//! What is known of a model: its context, its price and its abilities. `config.yaml` overrides `catalog.txt`, which
//! `scripts/model-catalog` writes, and `yuan_prices.txt`.

use hermes_types::{Currency, Money};
use jiff::{Timestamp, tz};
use serde::{Deserialize, Serialize};

use crate::usage::ReportedUsage;

const CATALOG: &str = include_str!("catalog.txt");
const YUAN_PRICES: &str = include_str!("yuan_prices.txt");

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelInfo {
    pub context_length: Option<u64>,
    pub price: Option<Price>,
    pub abilities: Option<Vec<Ability>>,
    #[serde(skip)]
    pub(crate) max_output: Option<u32>,
    /// The prices of requests whose input has more than so many tokens, in rising order.
    #[serde(skip)]
    pub(crate) long_prices: Vec<(u64, Price)>,
    /// The prices are those of the peak hours, and half of them holds at other times.
    #[serde(skip)]
    pub is_half_off_peak: bool,
    /// The model takes a budget of reasoning tokens, in place of an effort.
    #[serde(skip)]
    pub(crate) takes_budget: bool,
    /// The model takes only the efforts `low`, `high` and `max`, and always thinks.
    #[serde(skip)]
    pub(crate) has_three_effort_levels: bool,
    #[serde(skip)]
    pub(crate) thinking: Thinking,
}

/// For a million tokens.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// Reading the cache and writing it cost as much as other input, unless these are given.
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
    #[serde(default)]
    pub currency: Currency,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ability {
    Tools,
    Vision,
    Reasoning,
}

/// Whether a model on Messages thinks when a request does not say.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Thinking {
    #[default]
    OnRequest,
    ByDefault,
    /// The model rejects a request that turns thinking off.
    Always,
}

impl ModelInfo {
    /// The maker of a model and its row in the catalog. Resellers' names match too: they put the maker before the name,
    /// and write `4.5` for `4-5`.
    pub(crate) fn from_catalog(model: &str) -> Option<(&'static str, Self)> {
        let cells = find_row(CATALOG, model)?;
        let [_, maker, context_length, max_output, flags, prices @ ..] = &cells[..] else { return None };
        let (price, long_prices) = parse_prices(prices, Currency::Dollar);
        let mut abilities = Vec::new();
        for (flag, ability) in [('t', Ability::Tools), ('v', Ability::Vision), ('r', Ability::Reasoning)] {
            if flags.contains(flag) {
                abilities.push(ability);
            }
        }
        let info = Self {
            context_length: context_length.parse().ok(),
            price,
            abilities: Some(abilities),
            max_output: max_output.parse().ok(),
            long_prices,
            is_half_off_peak: false,
            takes_budget: flags.contains('b'),
            has_three_effort_levels: flags.contains('l'),
            thinking: if flags.contains('a') {
                Thinking::Always
            } else if flags.contains('d') {
                Thinking::ByDefault
            } else {
                Thinking::OnRequest
            },
        };
        Some((maker, info))
    }

    /// The limits and abilities of a model. A Claude that is newer than the catalog gets those of the latest of its
    /// family, because Messages requires `max_tokens`, and the value for an unknown model is too low for reasoning.
    pub(crate) fn without_price(model: &str) -> Self {
        let listed = Self::from_catalog(model).or_else(|| Self::from_catalog(earlier_claude(model)?));
        listed.map(|(_, info)| info).unwrap_or_default().unpriced()
    }

    pub(crate) fn unpriced(self) -> Self {
        Self { price: None, long_prices: Vec::new(), is_half_off_peak: false, ..self }
    }

    /// A model on the user's own hardware, which costs nothing.
    pub(crate) fn free() -> Self {
        Self { price: Price::parse("0/0", Currency::Dollar), ..Self::default() }
    }

    /// Fills in the missing fields from `others`.
    pub(crate) fn or(self, others: Self) -> Self {
        let others = if self.price.is_some() { others.unpriced() } else { others };
        Self {
            context_length: self.context_length.or(others.context_length),
            price: self.price.or(others.price),
            abilities: self.abilities.or(others.abilities),
            ..others
        }
    }

    pub(crate) fn lacks(&self, ability: Ability) -> bool {
        self.abilities.as_ref().is_some_and(|abilities| !abilities.contains(&ability))
    }

    /// The same model at its maker's service that bills in yuan. A price in dollars says nothing of that.
    pub(crate) fn in_yuan(self, model: &str) -> Self {
        let cells = find_row(YUAN_PRICES, model).unwrap_or_default();
        let (price, long_prices) = parse_prices(cells.get(2..).unwrap_or_default(), Currency::Yuan);
        Self { price, long_prices, ..self }
    }

    pub(crate) fn cost(&self, usage: ReportedUsage, at: Timestamp) -> Option<Money> {
        let long_price = self.long_prices.iter().rfind(|(above, _)| usage.input > *above);
        let Price { input, output, cached, cache_write, currency } = long_price.map(|it| it.1).or(self.price)?;
        let parts = [
            (usage.input - usage.cached - usage.cache_written, input),
            (usage.cached, cached.unwrap_or(input)),
            (usage.cache_written, cache_write.unwrap_or(input)),
            (usage.output, output),
        ];
        let share = if self.is_half_off_peak && !is_peak(at) { 0.5 } else { 1.0 };
        Some(currency.of(share * parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6))
    }
}

/// The cells of a model's row.
fn find_row(table: &'static str, model: &str) -> Option<Vec<&'static str>> {
    let normalize = |name: &str| name.rsplit('/').next().unwrap_or(name).to_lowercase().replace('.', "-");
    let wanted = normalize(model);
    let is_date = |end: &str| end.len() >= 8 && end.chars().all(|c| c.is_ascii_digit() || c == '-');
    let is_wanted =
        |name: &str| wanted.strip_prefix(&normalize(name)).is_some_and(|end| end.is_empty() || is_date(end));
    let row = table.lines().find(|row| row.split(' ').next().is_some_and(is_wanted))?;
    Some(row.split_whitespace().collect())
}

/// The name and the maker of each model. A maker's later versions come after the earlier ones.
pub(crate) fn models() -> impl DoubleEndedIterator<Item = (&'static str, &'static str)> {
    let rows = CATALOG.lines().filter(|row| !row.starts_with('#')).map(str::split_whitespace);
    rows.filter_map(|mut cells| cells.next().zip(cells.next()))
}

/// The usual price, and those of long requests.
fn parse_prices(cells: &[&str], currency: Currency) -> (Option<Price>, Vec<(u64, Price)>) {
    let Some((usual, long)) = cells.split_first() else { return (None, Vec::new()) };
    let long = long.chunks_exact(2).filter_map(|pair| pair[0].parse().ok().zip(Price::parse(pair[1], currency)));
    (Price::parse(usual, currency), long.collect())
}

/// The working hours of Monday to Friday in Beijing. Public holidays are off-peak too, but count as peak here.
fn is_peak(time: Timestamp) -> bool {
    let in_beijing = tz::offset(8).to_datetime(time);
    in_beijing.weekday().to_monday_one_offset() <= 5 && matches!(in_beijing.hour(), 9..12 | 14..18)
}

fn earlier_claude(model: &str) -> Option<&'static str> {
    let name = model.rsplit('/').next()?.replace('.', "-");
    let (family, _version) = name.strip_prefix("claude-")?.split_once('-')?;
    let start = format!("claude-{family}-");
    let listed = CATALOG.lines().filter_map(|row| row.split(' ').next());
    listed.filter(|listed| listed.starts_with(&start) && **listed < *name).max()
}

impl Price {
    pub(crate) fn is_valid(&self) -> bool {
        [self.input, self.output].iter().chain(&self.cached).chain(&self.cache_write).all(|price| *price >= 0.0)
    }

    fn parse(cell: &str, currency: Currency) -> Option<Self> {
        let mut figures = cell.split('/').map(|figure| figure.parse().ok());
        let mut next = || figures.next().flatten();
        Some(Self { input: next()?, output: next()?, cached: next(), cache_write: next(), currency })
    }
}

impl Ability {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Vision => "vision",
            Self::Reasoning => "reasoning",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::providers::Provider;

    #[test]
    fn every_row_can_be_read_and_names_a_provider() {
        for name in CATALOG.lines().filter(|row| !row.starts_with('#')).filter_map(|row| row.split(' ').next()) {
            let (maker, info) = ModelInfo::from_catalog(name).unwrap();
            assert!(
                Provider::named(maker).is_some() && info.context_length.is_some() && info.price.is_some(),
                "{name}"
            );
        }
    }

    #[test]
    fn every_price_in_yuan_can_be_read_and_is_of_a_listed_model_of_that_maker() {
        for row in YUAN_PRICES.lines().filter(|row| !row.starts_with('#')) {
            let cells: Vec<_> = row.split_whitespace().collect();
            let (maker, info) = ModelInfo::from_catalog(cells[0]).expect(row);
            let info = info.in_yuan(cells[0]);
            assert!(
                maker == cells[1] && info.price.is_some() && 3 + 2 * info.long_prices.len() == cells.len(),
                "{row}"
            );
        }
    }

    #[test]
    fn a_model_is_found_under_a_resellers_or_a_dated_name_and_no_other_is() {
        for (name, is_listed) in
            [("anthropic/Claude-Haiku-4.5", true), ("claude-haiku-4-5-20251001", true), ("claude-haiku-4-5-x", false)]
        {
            assert_eq!(ModelInfo::from_catalog(name).is_some(), is_listed, "{name}");
        }
    }

    #[test]
    fn a_claude_that_is_newer_than_the_catalog_has_its_familys_limits_and_no_price() {
        let info = ModelInfo::without_price("claude-opus-9-1");
        assert!(info.max_output >= Some(64_000) && info.context_length >= Some(200_000) && info.price.is_none());
        assert!(ModelInfo::without_price("claude-opus-3").context_length.is_none());
    }

    #[test]
    fn each_kind_of_token_has_its_price_and_a_long_request_the_higher_one() {
        let [usual, long] = ["1/10/0.1/2", "3/30"].map(|cell| Price::parse(cell, Currency::Dollar));
        let info = ModelInfo { price: usual, long_prices: vec![(4_000_000, long.unwrap())], ..ModelInfo::default() };
        let usage = ReportedUsage {
            input: 4_000_000,
            cached: 1_000_000,
            cache_written: 1_000_000,
            output: 1_000_000,
            cost: None,
        };
        assert_eq!(
            [usage, ReportedUsage { input: 5_000_000, ..usage }]
                .map(|it| info.cost(it, Timestamp::UNIX_EPOCH).map(|cost| cost.amount)),
            [Some(14.1), Some(45.0)]
        );
    }
}
