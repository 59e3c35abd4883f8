//! The one model of the upstream's prompt cache: what a call finds in it, and what a switch of pair loses.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use crate::terms::prices::Prices;
use crate::terms::{Cost, Effort, Pair, Usage, Usd, names_model};

const LIFETIME: SignedDuration = SignedDuration::from_mins(30);
const LOOKBACK_CALLS: u64 = 20;
/// By the catalog of Codex 0.177.3, these take a new effort as an item of the input, which keeps the cache.
const ONE_CACHE_FOR_ALL_EFFORTS: [&str; 6] =
    ["gpt-6.3-astra", "gpt-6.2-astra", "gpt-6-astra", "gpt-6.2-sol", "gpt-6.1-sol", "gpt-6.1-terra"];

/// The size and the time of a call, which are all that carries over to another pair.
#[derive(Clone, Copy)]
pub struct Tokens {
    pub at: Timestamp,
    pub input: u64,
    pub output: u64,
}

/// A call as a cache sees it.
#[derive(Clone, Copy)]
pub struct CacheVisit<'a> {
    pub pair: &'a Pair,
    /// What the user's Codex asked for. When that changes, the switch is the user's own.
    pub host: Option<&'a Pair>,
    pub tokens: Tokens,
}

/// The caches of one thread, followed a call at a time.
#[derive(Default)]
pub struct Caches {
    /// For each cache, the number and the size of the last call that wrote to it.
    written: HashMap<Pair, (u64, Tokens)>,
    previous: Option<Pair>,
    previous_host: Option<Pair>,
    calls: u64,
}

impl Tokens {
    pub fn of(at: Timestamp, usage: &Usage) -> Option<Self> {
        Some(Self { at, input: usage.input_tokens?, output: usage.output_tokens? })
    }

    /// The rest of the input is billed as a cache write.
    pub fn with_cached(self, cached: u64) -> Usage {
        let [input_tokens, cached_tokens, cache_write_tokens, output_tokens] =
            [self.input, cached, self.input - cached, self.output].map(Some);
        Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens, ..Usage::default() }
    }
}

impl Caches {
    pub fn previous(&self) -> Option<&Pair> {
        self.previous.as_ref()
    }

    /// The usage that a call would have on a pair.
    pub fn usage_on(&self, pair: &Pair, tokens: Tokens) -> Usage {
        tokens.with_cached(self.cached(pair, tokens))
    }

    /// A call's usage had it found the input of the call before in the cache. `None` unless a switch of ours is why it did not.
    pub fn without_the_switch(&self, visit: CacheVisit<'_>, usage: &Usage) -> Option<Usage> {
        let previous = self.previous.as_ref().filter(|previous| *previous != visit.pair)?;
        let cached = self.cached(previous, visit.tokens);
        let regained = cached.checked_sub(usage.cached_tokens?)?;
        let less = |written: Option<u64>| written.map(|written| written.saturating_sub(regained));
        (regained > 0 && self.previous_host.as_ref() == visit.host).then(|| Usage {
            cached_tokens: Some(cached),
            cache_write_tokens: less(usage.cache_write_tokens),
            cache_write_12h_tokens: less(usage.cache_write_12h_tokens),
            ..*usage
        })
    }

    /// What a call with this usage paid for a switch of ours.
    pub fn loss(&self, visit: CacheVisit<'_>, usage: &Usage, tier: Option<&str>, prices: &Prices) -> Cost {
        let Some(kept) = self.without_the_switch(visit, usage) else { return Cost::ZERO };
        let [cold, warm] = [usage, &kept].map(|usage| price(&visit.pair.model, tier, usage, prices));
        cold.zip(warm).map(|(cold, warm)| Usd(cold.0 - warm.0)).into()
    }

    /// Takes in a call that has been made.
    pub fn warm(&mut self, CacheVisit { pair, host, tokens }: CacheVisit<'_>) {
        if self.has_been_compacted(tokens) {
            self.written.clear();
        }
        self.calls += 1;
        self.written.insert(cache_of(pair), (self.calls, tokens));
        (self.previous, self.previous_host) = (Some(pair.clone()), host.cloned());
    }

    fn cached(&self, owner: &Pair, tokens: Tokens) -> u64 {
        let Some((call, earlier)) = self.written.get(&cache_of(owner)) else { return 0 };
        let is_found = self.calls - call < LOOKBACK_CALLS
            && tokens.at.duration_since(earlier.at) <= LIFETIME
            && !self.has_been_compacted(tokens);
        if is_found { earlier.input.min(tokens.input) } else { 0 }
    }

    /// A context shrinks a little when old reasoning is dropped, and by far more in a compaction.
    fn has_been_compacted(&self, tokens: Tokens) -> bool {
        let before = self.previous.as_ref().and_then(|previous| self.written.get(&cache_of(previous)));
        before.is_some_and(|(_, earlier)| tokens.input < earlier.input / 2)
    }
}

/// The price of a usage on a model. As in a live run, a model that lacks the tier runs without it.
pub fn price(model: &str, tier: Option<&str>, usage: &Usage, prices: &Prices) -> Option<Usd> {
    prices.cost(model, tier, usage).or_else(|| prices.cost(model, None, usage))
}

fn cache_of(pair: &Pair) -> Pair {
    let is_shared = ONE_CACHE_FOR_ALL_EFFORTS.iter().any(|model| names_model(&pair.model, model));
    Pair::new(&pair.model, if is_shared { Effort::Unstated } else { pair.effort.clone() })
}
