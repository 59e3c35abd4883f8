//! An estimate's two ends.

use std::fmt;

use rust_decimal::Decimal;
use serde::Serialize;

use crate::terms::Usd;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Range<T> {
    pub low: T,
    pub high: T,
}

impl Range<Usd> {
    pub fn exactly(cost: Usd) -> Self {
        Self { low: cost, high: cost }
    }

    pub fn scaled(cost: Usd, (least, most): (f64, f64)) -> Self {
        let times = |factor| Usd(cost.0.saturating_mul(Decimal::try_from(factor).unwrap_or(Decimal::ONE)).round_dp(12));
        Self { low: times(least), high: times(most) }
    }

    pub fn middle(self) -> Usd {
        Usd(self.low.0.saturating_add(self.high.0) / Decimal::TWO)
    }

    /// As a share of the other's cost, at best and at worst. Above zero is a loss.
    pub fn against(self, other: Self) -> Option<Range<f64>> {
        let share = |cost: Usd, of: Usd| cost.approximate() / of.approximate() - 1.0;
        (other.low > Usd::ZERO).then(|| Range { low: share(self.low, other.high), high: share(self.high, other.low) })
    }
}

impl std::ops::AddAssign for Range<Usd> {
    fn add_assign(&mut self, other: Self) {
        self.low += other.low;
        self.high += other.high;
    }
}

impl fmt::Display for Range<Usd> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.low == self.high { self.low.fmt(formatter) } else { write!(formatter, "{}-{}", self.low, self.high) }
    }
}

impl fmt::Display for Range<f64> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [self.low, self.high].map(|share| (share * 100.0).round() as i64) {
            [0, 0] => write!(formatter, "same"),
            [low, high] if low == high && low > 0 => write!(formatter, "{low}% dearer"),
            [low, high] if low == high => write!(formatter, "{}% cheaper", -low),
            [low, high] if low >= 0 => write!(formatter, "{low}-{high}% dearer"),
            [low, high] if high <= 0 => write!(formatter, "{}-{}% cheaper", -high, -low),
            [low, high] => write!(formatter, "{low}% to +{high}%"),
        }
    }
}
