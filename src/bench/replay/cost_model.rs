//! What a trace of calls would cost on one route.

use super::range::Range;
use crate::history::cache::{self, CacheVisit, Caches};
use crate::terms::prices::Prices;
use crate::terms::{Cost, Usage, Usd};

/// One route, followed through threads a call at a time.
#[derive(Default)]
pub struct RouteSimulation {
    /// The middle of the range, or unknown if a call has no price.
    pub cost: Cost,
    pub range: Range<Usd>,
    /// The part of the cost that the route's own switches caused. Those to a correction count as a part of that.
    pub cache_loss: Cost,
    pub switches: u64,
    pub caches: Caches,
}

/// One call on one route.
pub struct SimulatedCall<'a> {
    pub visit: CacheVisit<'a>,
    pub tier: Option<&'a str>,
    /// The least and the most by which its tokens may differ on this pair.
    pub growth: (f64, f64),
    /// What the upstream reported, on the route that really ran.
    pub reported: Option<&'a Usage>,
    pub is_rework: bool,
}

impl RouteSimulation {
    pub fn begin_thread(&mut self) {
        self.caches = Caches::default();
    }

    pub fn call(
        &mut self,
        SimulatedCall { visit, tier, growth, reported, is_rework }: SimulatedCall<'_>,
        prices: &Prices,
    ) {
        let usage = self.caches.usage_on(visit.pair, visit.tokens);
        self.switches += u64::from(self.caches.previous().is_some_and(|previous| previous != visit.pair));
        if !is_rework {
            self.cache_loss += self.caches.loss(visit, reported.unwrap_or(&usage), tier, prices);
        }
        match cache::price(&visit.pair.model, tier, &usage, prices) {
            Some(cost) => self.charge(Range::scaled(cost, growth)),
            None => self.cost.mark_incomplete(),
        }
        self.caches.warm(visit);
    }

    pub fn charge(&mut self, range: Range<Usd>) {
        self.cost += Some(range.middle()).into();
        self.range += range;
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use rust_decimal::{Decimal, dec};

    use super::*;
    use crate::history::cache::Tokens;
    use crate::terms::Pair;

    /// Each call is an effort, its minute and its input. Luna keeps a cache for each effort; its costs are
    /// given tenfold: $1.25 written and $0.10 cached, for a million.
    fn simulate(calls: &[(&str, i64, u64)]) -> (Decimal, Decimal) {
        let (cost, loss) = simulate_on("gpt-6-luna", calls);
        (cost * dec!(10), loss * dec!(10))
    }

    fn simulate_on(model: &str, calls: &[(&str, i64, u64)]) -> (Decimal, Decimal) {
        let mut simulation = RouteSimulation::default();
        for (effort, minute, input) in calls {
            let pair = Pair::typed(&format!("{model}/{effort}")).unwrap();
            let tokens = Tokens { at: Timestamp::from_second(minute * 60).unwrap(), input: *input, output: 0 };
            let visit = CacheVisit { pair: &pair, host: None, tokens };
            simulation.call(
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
        assert_eq!(simulate(&[("low", 0, 100_000), ("low", 31, 100_000)]).0, dec!(0.250));
        assert_eq!(simulate(&[("low", 0, 20_000), ("high", 0, 100_000), ("low", 1, 40_000)]).0, dec!(0.200));
        let away = |calls: usize| {
            simulate(
                &[vec![("low", 0, 100_000)], vec![("high", 0, 100_000); calls], vec![("low", 0, 100_000)]].concat(),
            )
            .1
        };
        assert_eq!((away(19), away(20)), (dec!(0.115), dec!(0.230)));
    }
}
