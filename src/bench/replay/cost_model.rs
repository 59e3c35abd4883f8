//! What a trace of calls would cost on one route.

use std::collections::HashMap;

use jiff::Timestamp;

use super::range::Range;
use crate::report::own_model::CACHE_LIFETIME;
use crate::terms::prices::Prices;
use crate::terms::{Cost, Effort, Pair, Usage, Usd, names_model};

const CACHE_LOOKBACK_CALLS: u64 = 20;
/// By the catalog of Codex 0.177.3, these take a new effort as an item of the input, which keeps the cache.
const ONE_CACHE_FOR_ALL_EFFORTS: [&str; 6] =
    ["gpt-6.3-astra", "gpt-6.2-astra", "gpt-6-astra", "gpt-6.2-sol", "gpt-6.1-sol", "gpt-6.1-terra"];

#[derive(Clone, Copy)]
pub struct Tokens {
    pub at: Timestamp,
    pub input: u64,
    pub output: u64,
}

/// One route, followed through threads a call at a time.
#[derive(Default)]
pub struct RouteSimulation {
    /// The middle of the range, or unknown if a call has no price.
    pub cost: Cost,
    pub range: Range<Usd>,
    /// The part of the cost that a cache shared by all pairs would have spared.
    pub cache_loss: Cost,
    pub switches: u64,
    caches: HashMap<Pair, (u64, Tokens)>,
    previous: Option<Pair>,
    calls: u64,
}

impl Tokens {
    pub fn of(at: Timestamp, usage: &Usage) -> Option<Self> {
        Some(Self { at, input: usage.input_tokens?, output: usage.output_tokens? })
    }

    /// The rest of the input is billed as a cache write.
    pub fn cost(self, model: &str, tier: Option<&str>, cached: u64, prices: &Prices) -> Option<Usd> {
        let [input_tokens, cached_tokens, cache_write_tokens, output_tokens] =
            [self.input, cached, self.input - cached, self.output].map(Some);
        let usage = Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens, ..Usage::default() };
        // As in a live run, a model that lacks the tier runs without it.
        prices.cost(model, tier, &usage).or_else(|| prices.cost(model, None, &usage))
    }
}

impl RouteSimulation {
    pub fn begin_thread(&mut self) {
        self.caches.clear();
        self.previous = None;
    }

    pub fn previous(&self) -> Option<&Pair> {
        self.previous.as_ref()
    }

    /// `growth` is the least and the most by which its tokens may differ on this pair.
    pub fn call(&mut self, pair: &Pair, tokens: Tokens, tier: Option<&str>, growth: (f64, f64), prices: &Prices) {
        let cost_with_cache_of = |owner| tokens.cost(&pair.model, tier, self.cached(owner, tokens), prices);
        let cost = cost_with_cache_of(pair);
        if let Some(previous) = self.previous.as_ref().filter(|previous| *previous != pair) {
            let loss = cost.zip(cost_with_cache_of(previous)).map(|(cold, warm)| Usd(cold.0 - warm.0));
            self.cache_loss += loss.into();
            self.switches += 1;
        }
        match cost {
            Some(cost) => self.charge(Range::scaled(cost, growth)),
            None => self.cost.mark_incomplete(),
        }
        self.warm(pair, tokens);
    }

    /// A call that is not counted still leaves its cache behind.
    pub fn warm(&mut self, pair: &Pair, tokens: Tokens) {
        if self.has_been_compacted(tokens) {
            self.caches.clear();
        }
        self.calls += 1;
        self.caches.insert(cache_of(pair), (self.calls, tokens));
        self.previous = Some(pair.clone());
    }

    pub fn charge(&mut self, range: Range<Usd>) {
        self.cost += Some(range.middle()).into();
        self.range += range;
    }

    fn cached(&self, owner: &Pair, tokens: Tokens) -> u64 {
        let Some((call, earlier)) = self.caches.get(&cache_of(owner)) else { return 0 };
        let is_found = self.calls - call < CACHE_LOOKBACK_CALLS
            && tokens.at.duration_since(earlier.at) <= CACHE_LIFETIME
            && !self.has_been_compacted(tokens);
        if is_found { earlier.input.min(tokens.input) } else { 0 }
    }

    /// A context shrinks a little when old reasoning is dropped, and by far more in a compaction.
    fn has_been_compacted(&self, tokens: Tokens) -> bool {
        let before = self.previous.as_ref().and_then(|previous| self.caches.get(&cache_of(previous)));
        before.is_some_and(|(_, earlier)| tokens.input < earlier.input / 2)
    }
}

fn cache_of(pair: &Pair) -> Pair {
    let is_shared = ONE_CACHE_FOR_ALL_EFFORTS.iter().any(|model| names_model(&pair.model, model));
    Pair::new(&pair.model, if is_shared { Effort::Unstated } else { pair.effort.clone() })
}

#[cfg(test)]
mod tests {
    use rust_decimal::{Decimal, dec};

    use super::*;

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
            simulation.call(&pair, tokens, None, (1.0, 1.0), &Prices::default());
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
