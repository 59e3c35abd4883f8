//! Cost and tokens are added up here, and nowhere else. Every view, and the budget, collects [`SumEntry`] values into a
//! [`Sum`].

use serde::{Deserialize, Serialize};

use super::records::CallRecord;
use crate::terms::{Cost, Step, Usd};

/// One thing that has to be paid for, as it goes into a [`Sum`]. A cost of `None` is unknown, and makes the sum's cost
/// a lower bound.
#[derive(Clone, Copy)]
pub enum SumEntry<'a> {
    Call(&'a CallRecord),
    /// A request to Jev, with its cost, which is unknown until the request is answered.
    Question(Option<Usd>),
    /// A cost that comes without its record, as when the budget reads only the store's index.
    Amount(Option<Usd>),
}

impl SumEntry<'_> {
    /// Stands for any call that a task may still have under way. A call is recorded only when it ends.
    pub const UNRECORDED_CALL: Self = Self::Amount(None);
}

/// The cost, calls and tokens of any set of entries. Every larger total in the ledger and in reports is built of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sum {
    /// The whole cost, including Jev's and the judge's.
    #[serde(flatten)]
    pub cost: Cost,
    /// The part of the cost that went to Jev.
    pub jev: Cost,
    /// The part of the cost that went to the judge.
    pub verification: Cost,
    /// How many calls may have generated output, the judge's among them.
    pub calls: usize,
    /// The input tokens, including the cached ones. Each count of tokens covers only what was reported.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// Whether some call did not report all of its tokens, so that the counts are lower bounds.
    pub lacks_tokens: bool,
}

impl Sum {
    pub fn add(&mut self, entry: SumEntry<'_>) {
        self.merge(match entry {
            SumEntry::Amount(cost) => Self { cost: cost.into(), ..Self::default() },
            SumEntry::Question(cost) => Self { cost: cost.into(), jev: cost.into(), ..Self::default() },
            SumEntry::Call(call) => Self {
                cost: call.cost_usd.into(),
                jev: Cost::ZERO,
                verification: if call.step == Step::Verification { call.cost_usd.into() } else { Cost::ZERO },
                calls: usize::from(call.has_generated()),
                input_tokens: call.usage.input_tokens.unwrap_or(0),
                cached_tokens: call.usage.cached_tokens.unwrap_or(0),
                output_tokens: call.usage.output_tokens.unwrap_or(0),
                lacks_tokens: call.usage.total().is_none() || call.usage.cached_tokens.is_none(),
            },
        });
    }

    pub fn merge(&mut self, other: Self) {
        self.cost += other.cost;
        self.jev += other.jev;
        self.verification += other.verification;
        self.calls += other.calls;
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.lacks_tokens |= other.lacks_tokens;
    }
}

impl<'a> FromIterator<SumEntry<'a>> for Sum {
    fn from_iter<I: IntoIterator<Item = SumEntry<'a>>>(entries: I) -> Self {
        let mut sum = Self::default();
        for entry in entries {
            sum.add(entry);
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use proptest::prelude::*;

    use super::*;
    use crate::terms::Transport;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_grouping_gives_the_same_sum_and_one_unknown_makes_it_a_floor(
            costs in prop::collection::vec(prop::option::weighted(0.9, 0..1000_i64), 0..12),
            split in 0..12_usize,
        ) {
            let costs: Vec<_> = costs.iter().map(|cost| cost.map(|cost| Usd(cost.into()))).collect();
            let begun = CallRecord::new(0, Transport::Http, Timestamp::UNIX_EPOCH);
            let calls: Vec<_> = costs.iter().map(|&cost_usd| CallRecord { cost_usd, ..begun.clone() }).collect();
            let entries: Vec<_> =
                calls.iter().flat_map(|call| [SumEntry::Call(call), SumEntry::Question(call.cost_usd)]).collect();
            let whole: Sum = entries.iter().copied().collect();

            let (first, second) = entries.split_at(split.min(entries.len()));
            let mut merged: Sum = first.iter().copied().collect();
            merged.merge(second.iter().copied().collect());
            prop_assert_eq!(merged, whole);
            let known: Usd = costs.iter().flatten().copied().sum();
            prop_assert_eq!(whole.cost.cost_at_least_usd, known + known);
            prop_assert_eq!(whole.jev.cost_at_least_usd, known);
            prop_assert_eq!(whole.cost.cost_usd.is_some(), costs.iter().all(Option::is_some));
        }
    }
}
