//! A [`RouteSimulation`] adds up what a sequence of calls would cost on one route, given how the prompt cache behaves.
//!
//! The model of the cache is [`Caches`]. A thread has one cache for each model, or for each effort where the model
//! needs that. A cache lasts 30 minutes and 20 calls, and input that it does not hold is billed as a cache write.

use super::estimate::EstimateRange;
use crate::history::cache::{self, CacheVisit, Caches};
use crate::terms::prices::Prices;
use crate::terms::{Cost, Usage, Usd};

/// The running cost of one route, which is followed through each thread a call at a time.
#[derive(Default)]
pub struct RouteSimulation {
    /// The middle of [`Self::range`], or unknown if a call has no price.
    pub cost: Cost,
    pub range: EstimateRange<Usd>,
    /// The part of the cost that the route's own switches caused. A switch during rework is not in it, but counts as a
    /// part of the correction's cost.
    pub cache_loss: Cost,
    /// How many calls ran on another pair than the call before them in their thread.
    pub switches: u64,
    /// The caches of the current thread.
    pub caches: Caches,
}

/// One call as it would be made on one route.
pub struct SimulatedCall<'a> {
    pub visit: CacheVisit<'a>,
    /// The service tier that the call was made on, such as Fast.
    pub tier: Option<&'a str>,
    /// The least and the most by which the call's tokens may be multiplied on this pair.
    pub growth: (f64, f64),
    /// The usage that the upstream reported. Only the route that really ran has it, and reckons its lost cache by it.
    pub reported: Option<&'a Usage>,
    /// Whether the call follows a failed verification.
    pub is_rework: bool,
}

impl RouteSimulation {
    /// Empties the caches, since each thread has its own.
    pub fn begin_thread(&mut self) {
        self.caches = Caches::default();
    }

    /// Charges for a call at the cache hits that it would have, and leaves its input in the cache.
    pub fn add_call(
        &mut self,
        SimulatedCall { visit, tier, growth, reported, is_rework }: SimulatedCall<'_>,
        prices: &Prices,
    ) {
        let usage = self.caches.usage_on(visit.pair, visit.tokens);
        self.switches += u64::from(self.caches.previous().is_some_and(|previous| previous != visit.pair));
        if !is_rework {
            self.cache_loss += self.caches.loss(visit, reported.unwrap_or(&usage), tier, prices);
        }
        match cache::price_or_standard(&visit.pair.model, tier, &usage, prices) {
            Some(cost) => self.charge(EstimateRange::scaled(cost, growth)),
            None => self.cost.mark_incomplete(),
        }
        self.caches.warm(visit);
    }

    /// Adds a cost without touching the caches, as for Jev or the judge.
    pub fn charge(&mut self, range: EstimateRange<Usd>) {
        self.cost += Some(range.middle()).into();
        self.range += range;
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use rust_decimal::{Decimal, dec};

    use super::*;
    use crate::history::cache::CallTokens;
    use crate::terms::Pair;

    /// Gives the cost and the cache loss of some calls on Luna, which keeps a cache for each effort. Each call is an
    /// effort, its minute and its input. Costs are given tenfold: $1.25 written and $0.10 cached, for a million.
    fn simulate(calls: &[(&str, i64, u64)]) -> (Decimal, Decimal) {
        let (cost, loss) = simulate_on("gpt-6-luna", calls);
        (cost * dec!(10), loss * dec!(10))
    }

    fn simulate_on(model: &str, calls: &[(&str, i64, u64)]) -> (Decimal, Decimal) {
        let mut simulation = RouteSimulation::default();
        for (effort, minute, input) in calls {
            let pair = Pair::typed(&format!("{model}/{effort}")).unwrap();
            let tokens = CallTokens { at: Timestamp::from_second(minute * 60).unwrap(), input: *input, output: 0 };
            let visit = CacheVisit { pair: &pair, host: None, tokens };
            simulation.add_call(
                SimulatedCall { visit, tier: None, growth: (1.0, 1.0), reported: None, is_rework: false },
                &Prices::default(),
            );
        }
        (simulation.cost.cost_usd.unwrap().0, simulation.cache_loss.cost_usd.unwrap().0)
    }

    #[test]
    fn a_switch_is_charged_for_the_cache_that_it_loses() {
        assert_eq!(simulate(&[("low", 0, 100_000), ("low", 1, 100_000)]), (dec!(0.135), dec!(0)));
        assert_eq!(simulate(&[("low", 0, 100_000), ("high", 1, 100_000)]), (dec!(0.250), dec!(0.115)));
        assert_eq!(
            simulate(&[("low", 0, 100_000), ("high", 1, 100_000), ("low", 2, 100_000)]),
            (dec!(0.260), dec!(0.115))
        );
    }

    #[test]
    fn efforts_that_share_a_cache_lose_nothing_by_a_switch() {
        assert_eq!(simulate_on("gpt-6.2-sol", &[("low", 0, 100_000), ("high", 1, 100_000)]), (dec!(0.26), dec!(0)));
    }

    #[test]
    fn a_cache_is_lost_to_time_to_distance_and_to_compaction() {
        assert_eq!(simulate(&[("low", 0, 100_000), ("low", 31, 100_000)]).0, dec!(0.250), "after 31 minutes");
        assert_eq!(
            simulate(&[("low", 0, 20_000), ("high", 0, 100_000), ("low", 1, 40_000)]).0,
            dec!(0.200),
            "after a compaction"
        );
        let away = |calls: usize| {
            simulate(
                &[vec![("low", 0, 100_000)], vec![("high", 0, 100_000); calls], vec![("low", 0, 100_000)]].concat(),
            )
            .1
        };
        assert_eq!(away(19), dec!(0.115), "the first cache is still there after 19 calls elsewhere");
        assert_eq!(away(20), dec!(0.230), "the first cache is gone after 20 calls elsewhere");
    }
}
