//! What a trace of calls would cost on another route, if its token counts stayed the same.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use crate::telemetry::prices::Prices;
use crate::telemetry::report::Cost;
use crate::terms::{Pair, Usage};

const CACHE_LIFETIME: SignedDuration = SignedDuration::from_mins(30);
const CACHE_LOOKBACK_CALLS: u64 = 20;

pub const ASSUMPTIONS: &str = "Every model is taken to use the same tokens and to do the work as well, which no replay can show. \
    Each pair has a cache of its own, kept for 30 minutes and found up to 20 calls back; a context that halves empties them all. \
    Input that is not cached is billed as a cache write, at list price and the standard tier. \
    Sub-agents, housekeeping and the judge are left out; Jev is counted where it was asked.";

#[derive(Clone, Copy)]
pub struct Tokens {
    pub at: Timestamp,
    pub input: u64,
    pub output: u64,
}

/// One route, followed through sessions a call at a time.
#[derive(Default)]
pub struct Simulation {
    pub cost: Cost,
    /// The part of the cost that a cache shared by all pairs would have spared.
    pub cache_loss: Cost,
    pub switches: u64,
    caches: HashMap<Pair, (u64, Tokens)>,
    previous: Option<Pair>,
    calls: u64,
}

impl Simulation {
    pub fn begin_session(&mut self) {
        self.caches.clear();
        self.previous = None;
    }

    pub fn call(&mut self, pair: Option<&Pair>, tokens: Tokens, prices: &Prices) {
        let Some(pair) = pair else { return self.cost += Cost::from(None) };
        self.calls += 1;
        // A context shrinks a little when old reasoning is dropped, and by far more in a compaction.
        let before = self.previous.as_ref().and_then(|previous| self.caches.get(previous));
        if before.is_some_and(|(_, earlier)| tokens.input < earlier.input / 2) {
            self.caches.clear();
        }
        let cost_with_cache_of = |owner: &Pair| {
            let is_found = |(call, earlier): &&(u64, Tokens)| {
                self.calls - call <= CACHE_LOOKBACK_CALLS && tokens.at.duration_since(earlier.at) <= CACHE_LIFETIME
            };
            let cached =
                self.caches.get(owner).filter(is_found).map_or(0, |(_, earlier)| earlier.input.min(tokens.input));
            let [input_tokens, cached_tokens, cache_write_tokens, output_tokens] =
                [tokens.input, cached, tokens.input - cached, tokens.output].map(Some);
            let usage = Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens, ..Usage::default() };
            prices.cost(&pair.model, None, &usage)
        };
        let cost = cost_with_cache_of(pair);
        if let Some(previous) = self.previous.as_ref().filter(|previous| *previous != pair) {
            let loss = cost.zip(cost_with_cache_of(previous)).map(|(cold, warm)| crate::terms::Usd(cold.0 - warm.0));
            self.cache_loss += loss.into();
            self.switches += 1;
        }
        self.cost += cost.into();
        self.caches.insert(pair.clone(), (self.calls, tokens));
        self.previous = Some(pair.clone());
    }
}

#[cfg(test)]
mod tests {
    use rust_decimal::{Decimal, dec};

    use super::*;

    /// Each call is a model, its minute and its input. Terra: $1.25 written, $0.05 cached, for a million.
    fn simulate(calls: &[(&str, i64, u64)]) -> (Decimal, Decimal) {
        let mut simulation = Simulation::default();
        for (model, minute, input) in calls {
            let pair = Pair::typed(&format!("gpt-6.1-terra/{model}")).unwrap();
            let tokens = Tokens { at: Timestamp::from_second(minute * 60).unwrap(), input: *input, output: 0 };
            simulation.call(Some(&pair), tokens, &Prices::default());
        }
        (simulation.cost.cost_usd.unwrap().0, simulation.cache_loss.cost_usd.unwrap().0)
    }

    #[test]
    fn a_switch_is_charged_for_the_cache_that_it_loses() {
        assert_eq!(simulate(&[("low", 0, 100_000), ("low", 1, 100_000)]), (dec!(0.130), dec!(0)));
        assert_eq!(simulate(&[("low", 0, 100_000), ("high", 1, 100_000)]), (dec!(0.250), dec!(0.120)));
        assert_eq!(
            simulate(&[("low", 0, 100_000), ("high", 1, 100_000), ("low", 2, 100_000)]),
            (dec!(0.255), dec!(0.120))
        );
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
        assert_eq!((away(19), away(20)), (dec!(0.120), dec!(0.240)));
    }
}
