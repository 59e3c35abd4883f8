//! Money: exact amounts ([`Usd`]), sums that may have unknown parts ([`Cost`]), and how much of a budget is used
//! ([`BudgetUse`]).

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign};

use jiff::civil::Date;
use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, dec};
use serde::ser::Error;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use super::call::QuotaWindow;

/// An exact amount of US dollars. Its arithmetic saturates instead of overflowing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Usd(pub Decimal);

impl Usd {
    pub const ZERO: Self = Self(Decimal::ZERO);

    /// The amount with every digit, and no currency sign.
    pub fn exact(self) -> String {
        self.0.normalize().to_string()
    }

    /// The amount as a float, for ratios and charts and never for sums.
    pub fn approximate(self) -> f64 {
        self.0.to_f64().unwrap_or(f64::NAN)
    }

    pub fn times(self, count: usize) -> Self {
        Self(self.0.saturating_mul(count.into()))
    }

    /// Reads a positive amount as a person types it, with or without a `$`. The error says what to write instead.
    pub fn typed(text: &str) -> Result<Self, &'static str> {
        match text.trim().trim_start_matches('$').parse() {
            Ok(amount) if amount > Decimal::ZERO => Ok(Self(amount)),
            _ => Err("write an amount above zero, such as 5 or 2.50"),
        }
    }

    /// The amount divided by `count`, to ten places. `None` if `count` is zero.
    pub fn per(self, count: usize) -> Option<Self> {
        self.0.checked_div(count.into()).map(|each| Self(each.round_dp(10)))
    }
}

impl fmt::Display for Usd {
    /// Small amounts keep more places, so that a real cost never reads as nothing.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.0.abs();
        let places = match size {
            _ if size.is_zero() || size >= dec!(1) => 2,
            _ if size >= dec!(0.001) => 4,
            _ => 6,
        };
        let sign = if self.0 < Decimal::ZERO { "-" } else { "" };
        formatter.pad(&format!("{sign}${:.*}", places as usize, size.round_dp(places)))
    }
}

impl Serialize for Usd {
    /// Writes a JSON number that never passes through a float.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.exact()).map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Usd {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Usd {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// A sum of which some parts may be unknown. An unknown part never counts as zero: it turns the sum into a lower bound.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    /// The whole sum, or `None` if any part is unknown.
    pub cost_usd: Option<Usd>,
    /// The sum of the parts that are known.
    pub cost_at_least_usd: Usd,
}

impl Cost {
    pub const ZERO: Self = Self { cost_usd: Some(Usd::ZERO), cost_at_least_usd: Usd::ZERO };

    /// Notes that a part of the cost is unknown, which leaves only the lower bound.
    pub fn mark_incomplete(&mut self) {
        self.cost_usd = None;
    }

    /// The cost divided by `count`. `None` if `count` is zero.
    pub fn per(self, count: usize) -> Option<Self> {
        Some(Self {
            cost_usd: self.cost_usd.and_then(|cost| cost.per(count)),
            cost_at_least_usd: self.cost_at_least_usd.per(count)?,
        })
    }

    /// The cost in a form that fits a table's cell.
    pub fn compact(self) -> String {
        self.in_words("≥")
    }

    fn in_words(self, at_least: &str) -> String {
        match self.cost_usd {
            Some(cost) => cost.to_string(),
            None if self.cost_at_least_usd == Usd::ZERO => "UNKNOWN".into(),
            None => format!("{at_least}{}", self.cost_at_least_usd),
        }
    }
}

impl Default for Cost {
    fn default() -> Self {
        Self::ZERO
    }
}

impl From<Option<Usd>> for Cost {
    fn from(cost_usd: Option<Usd>) -> Self {
        Self { cost_usd, cost_at_least_usd: cost_usd.unwrap_or_default() }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.cost_usd = self.cost_usd.zip(other.cost_usd).map(|(ours, theirs)| ours + theirs);
        self.cost_at_least_usd += other.cost_at_least_usd;
    }
}

impl<Part: Into<Self>> Sum<Part> for Cost {
    fn sum<I: Iterator<Item = Part>>(parts: I) -> Self {
        let mut total = Self::ZERO;
        for part in parts {
            total += part.into();
        }
        total
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.in_words("at least "))
    }
}

/// What has been used so far of each thing that a budget can limit.
#[derive(Clone, Debug, Default)]
pub struct BudgetUse {
    /// What the current task has spent.
    pub task: Usd,
    /// What every run of this user's has spent since local midnight.
    pub today: Usd,
    /// The local date that `today` refers to.
    pub date: Date,
    /// The signed-in account's quota windows, as any run last saw them.
    pub quota: Vec<QuotaWindow>,
}

/// Which limit of the budget was reached. Each is shown and stored as its key under `[budget]`.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, Serialize, Deserialize)]
pub enum BudgetLimit {
    #[serde(rename = "task_usd")]
    #[strum(serialize = "task_usd")]
    Task,
    #[serde(rename = "day_usd")]
    #[strum(serialize = "day_usd")]
    Day,
    #[serde(rename = "quota_percent")]
    #[strum(serialize = "quota_percent")]
    Quota,
}

/// The day's budget, as the footer shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DayBudget {
    /// What has been spent today on anything but the current task.
    pub spent_by_others: Usd,
    /// The setting `budget.day_usd`.
    pub limit: Usd,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_every_digit() {
        let amount = Usd(dec!(0.000084042));
        let json = serde_json::to_string(&amount).unwrap();
        assert_eq!(json, "0.000084042");
        assert_eq!(serde_json::from_str::<Usd>(&json).unwrap(), amount);
    }

    #[test]
    fn small_amounts_stay_visible() {
        let shown =
            [dec!(12.346), dec!(0.04126), dec!(0.000084), dec!(0), dec!(-0.5)].map(|amount| Usd(amount).to_string());
        assert_eq!(shown, ["$12.35", "$0.0413", "$0.000084", "$0.00", "-$0.5000"]);
    }
}
