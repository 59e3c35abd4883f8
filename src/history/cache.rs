//! This is our one model of the upstream's prompt cache. It works out what a call finds in the cache, and what a switch
//! of pair loses, for the estimates of `bench replay` and `report summary`.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use crate::terms::prices::Prices;
use crate::terms::{Cost, Effort, Pair, Usage, Usd, names_model};

/// How long a cache lasts after its last write.
const LIFETIME: SignedDuration = SignedDuration::from_mins(30);
/// How many further calls of the thread can read a cache after its last write, whichever pairs they run on.
const LIFETIME_CALLS: u64 = 20;
/// The models that keep their cache when the effort changes. By the catalog of Codex 0.177.3, they take a new effort as
/// an item of the input.
const ONE_CACHE_FOR_ALL_EFFORTS: [&str; 6] =
    ["gpt-6.3-astra", "gpt-6.2-astra", "gpt-6-astra", "gpt-6.2-sol", "gpt-6.1-sol", "gpt-6.1-terra"];

/// The token counts and the time of a call, which are all that carries over when it is priced on another pair.
#[derive(Clone, Copy)]
pub struct CallTokens {
    pub at: Timestamp,
    pub input: u64,
    pub output: u64,
}

/// One call, as [`Caches`] sees it: the pair whose cache it reads and writes, and how many tokens it has.
#[derive(Clone, Copy)]
pub struct CacheVisit<'a> {
    /// The pair that the call runs on.
    pub pair: &'a Pair,
    /// The pair that the user's Codex asked for. When that changes, the switch is the user's own.
    pub host: Option<&'a Pair>,
    pub tokens: CallTokens,
}

/// A model of one thread's prompt caches. For each call in order, first ask what it would find ([`Self::usage_on`],
/// [`Self::loss`]), and then add it with [`Self::warm`].
///
/// There is one cache for each model, or for each effort where the model needs that. A cache holds the input of the
/// last call that wrote to it, and lasts 30 minutes and 20 calls, or until a compaction. All other input is billed as a
/// cache write. Real caches miss more often than this.
#[derive(Default)]
pub struct Caches {
    /// The last write to each cache, by its [`cache_key`].
    written: HashMap<Pair, CacheWrite>,
    /// The pair of the thread's latest call.
    previous: Option<Pair>,
    /// The host of the thread's latest call, which tells the user's switches from ours.
    previous_host: Option<Pair>,
    /// How many calls the thread has made.
    calls: u64,
}

/// The last call that wrote to a cache, whose input the cache therefore holds.
struct CacheWrite {
    /// The number of the call that wrote, counted from 1 within its thread.
    call: u64,
    tokens: CallTokens,
}

impl CallTokens {
    /// The counts of a call, or `None` if its input or its output was not reported.
    pub fn of(at: Timestamp, usage: &Usage) -> Option<Self> {
        Some(Self { at, input: usage.input_tokens?, output: usage.output_tokens? })
    }

    /// The usage of this call if `cached` tokens of its input come from the cache. The rest is billed as a cache write.
    /// `cached` must not exceed the input.
    pub fn with_cached(self, cached: u64) -> Usage {
        let [input_tokens, cached_tokens, cache_write_tokens, output_tokens] =
            [self.input, cached, self.input - cached, self.output].map(Some);
        Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens, ..Usage::default() }
    }
}

impl Caches {
    /// The pair of the thread's latest call.
    pub fn previous(&self) -> Option<&Pair> {
        self.previous.as_ref()
    }

    /// The usage that a call would have on a pair.
    pub fn usage_on(&self, pair: &Pair, tokens: CallTokens) -> Usage {
        tokens.with_cached(self.cached(pair, tokens))
    }

    /// The usage that a call would have had if it had found the previous call's cache, given the `usage` that it did
    /// have. It is `None` if the pair did not change, if the user changed it, or if the switch lost no cached tokens.
    pub fn without_the_switch(&self, visit: CacheVisit<'_>, usage: &Usage) -> Option<Usage> {
        let previous = self.previous.as_ref().filter(|previous| *previous != visit.pair)?;
        let cached = self.cached(previous, visit.tokens);
        let regained = cached.checked_sub(usage.cached_tokens?)?;
        let is_the_users_switch = self.previous_host.as_ref() != visit.host;
        if regained == 0 || is_the_users_switch {
            return None;
        }
        let less_regained = |written: Option<u64>| written.map(|written| written.saturating_sub(regained));
        Some(Usage {
            cached_tokens: Some(cached),
            cache_write_tokens: less_regained(usage.cache_write_tokens),
            cache_write_12h_tokens: less_regained(usage.cache_write_12h_tokens),
            ..*usage
        })
    }

    /// How much more a call with this usage cost because a switch of ours lost the cache.
    pub fn loss(&self, visit: CacheVisit<'_>, usage: &Usage, tier: Option<&str>, prices: &Prices) -> Cost {
        let Some(unswitched) = self.without_the_switch(visit, usage) else { return Cost::ZERO };
        let [cold, warm] = [usage, &unswitched].map(|usage| price_or_standard(&visit.pair.model, tier, usage, prices));
        cold.zip(warm).map(|(cold, warm)| Usd(cold.0 - warm.0)).into()
    }

    /// Takes in a call that has been made, whose input is now in its pair's cache.
    pub fn warm(&mut self, CacheVisit { pair, host, tokens }: CacheVisit<'_>) {
        if self.has_been_compacted(tokens) {
            self.written.clear();
        }
        self.calls += 1;
        self.written.insert(cache_key(pair), CacheWrite { call: self.calls, tokens });
        self.previous = Some(pair.clone());
        self.previous_host = host.cloned();
    }

    /// How many of a call's input tokens are in the cache that `pair` uses.
    fn cached(&self, pair: &Pair, tokens: CallTokens) -> u64 {
        let Some(CacheWrite { call, tokens: earlier }) = self.written.get(&cache_key(pair)) else { return 0 };
        let is_found = self.calls - call < LIFETIME_CALLS
            && tokens.at.duration_since(earlier.at) <= LIFETIME
            && !self.has_been_compacted(tokens);
        if is_found { earlier.input.min(tokens.input) } else { 0 }
    }

    /// Whether the input has fallen below half of the previous call's. A context shrinks a little when old reasoning is
    /// dropped, and by far more in a compaction.
    fn has_been_compacted(&self, tokens: CallTokens) -> bool {
        let before = self.previous.as_ref().and_then(|previous| self.written.get(&cache_key(previous)));
        before.is_some_and(|earlier| tokens.input < earlier.tokens.input / 2)
    }
}

/// The price of a usage on a model at a tier. If the model lacks that tier, this is its standard price, since a live
/// run would drop the tier.
pub fn price_or_standard(model: &str, tier: Option<&str>, usage: &Usage, prices: &Prices) -> Option<Usd> {
    prices.cost(model, tier, usage).or_else(|| prices.cost(model, None, usage))
}

/// Names the cache that a pair uses. The effort is left unstated where all of a model's efforts share one.
fn cache_key(pair: &Pair) -> Pair {
    let is_shared = ONE_CACHE_FOR_ALL_EFFORTS.iter().any(|model| names_model(&pair.model, model));
    Pair::new(&pair.model, if is_shared { Effort::Unstated } else { pair.effort.clone() })
}
