//! Amounts of money, each with its currency.

use std::fmt;

use serde::{Deserialize, Serialize};

pub const DEFAULT_YUAN_PER_DOLLAR: f64 = 7.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Currency {
    #[default]
    #[serde(rename(serialize = "USD", deserialize = "usd"), alias = "dollars")]
    Dollar,
    #[serde(rename(serialize = "CNY", deserialize = "cny"), alias = "yuan", alias = "rmb")]
    Yuan,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Money {
    pub amount: f64,
    pub currency: Currency,
}

impl Currency {
    pub fn sign(self) -> &'static str {
        match self {
            Self::Dollar => "$",
            Self::Yuan => "¥",
        }
    }

    pub fn code(self) -> &'static str {
        match self {
            Self::Dollar => "USD",
            Self::Yuan => "CNY",
        }
    }

    pub fn of(self, amount: f64) -> Money {
        Money { amount, currency: self }
    }
}

/// A small amount gets four decimals, since a single call often costs less than a cent.
impl fmt::Display for Money {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = if self.amount > 0.0 && self.amount < 0.1 { 4 } else { 2 };
        let minus = if self.amount < 0.0 { "-" } else { "" };
        write!(out, "{minus}{}{:.decimals$}", self.currency.sign(), self.amount.abs())
    }
}
