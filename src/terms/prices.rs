//! List prices, in dollars for a million tokens. [`Prices::cost`] prices a call, and the same table ranks models by
//! strength.
//!
//! A request may name a service *tier*, which multiplies its price. `flex` is slower and cheaper. `priority`, which is
//! also called `fast`, and `ultrafast` are faster and dearer.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use jiff::civil::{Date, date};
use rust_decimal::{Decimal, dec};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::{Effort, Family, PaidTool, Pair, Usage, Usd, is_snapshot_of, without_prefix};

/// The day on which the built-in prices held. Reports show it beside their costs.
pub const PRICE_DATE: Date = date(2026, 12, 25);

/// The models that belong to a [`Family`], as (model, input, cached input, output). Within a family the newest comes
/// first, which [`Prices::model_named`] relies on.
const FAMILY_MODELS: [(&str, Decimal, Decimal, Decimal); 11] = [
    ("gpt-6.3-astra", dec!(8), dec!(0.40), dec!(40)),
    ("gpt-6.2-astra", dec!(8), dec!(0.40), dec!(40)),
    ("gpt-6.2-sol", dec!(2), dec!(0.10), dec!(10)),
    ("gpt-6.1-sol", dec!(2), dec!(0.10), dec!(10)),
    ("gpt-6.1-terra", dec!(1), dec!(0.05), dec!(5)),
    ("gpt-6-astra", dec!(10), dec!(1), dec!(50)),
    ("gpt-6-sol", dec!(2), dec!(0.20), dec!(10)),
    ("gpt-6-luna", dec!(0.10), dec!(0.01), dec!(0.50)),
    ("gpt-5.6-sol", dec!(5), dec!(0.50), dec!(30)),
    ("gpt-5.6-terra", dec!(2), dec!(0.20), dec!(12)),
    ("gpt-5.6-luna", dec!(0.20), dec!(0.02), dec!(1.20)),
];

/// The models from before the families, which charge nothing extra for a cache write. The columns are those of
/// [`FAMILY_MODELS`], and then the multiplier of the `priority` tier, where one is listed.
const EARLIER_MODELS: [(&str, Decimal, Decimal, Decimal, Option<Decimal>); 14] = [
    ("gpt-5.5", dec!(5), dec!(0.50), dec!(30), Some(dec!(2.5))),
    ("gpt-5.4", dec!(2.50), dec!(0.25), dec!(15), Some(dec!(2))),
    ("gpt-5.4-mini", dec!(0.75), dec!(0.075), dec!(4.50), Some(dec!(2))),
    ("gpt-5.4-nano", dec!(0.20), dec!(0.02), dec!(1.25), None),
    ("gpt-5.3-codex", dec!(1.75), dec!(0.175), dec!(14), Some(dec!(2))),
    ("gpt-5.2", dec!(1.75), dec!(0.175), dec!(14), Some(dec!(2))),
    ("gpt-5.2-codex", dec!(1.75), dec!(0.175), dec!(14), None),
    ("gpt-5.1", dec!(1.25), dec!(0.125), dec!(10), Some(dec!(2))),
    ("gpt-5.1-codex", dec!(1.25), dec!(0.125), dec!(10), None),
    ("gpt-5.1-codex-max", dec!(1.25), dec!(0.125), dec!(10), None),
    ("gpt-5.1-codex-mini", dec!(0.25), dec!(0.025), dec!(2), None),
    ("gpt-5", dec!(1.25), dec!(0.125), dec!(10), Some(dec!(2))),
    ("gpt-5-codex", dec!(1.25), dec!(0.125), dec!(10), None),
    ("gpt-5-mini", dec!(0.25), dec!(0.025), dec!(2), Some(dec!(1.8))),
];

/// The number of input tokens above which a call is billed at the long-context rate. It applies to every built-in
/// OpenAI model, since those without such a rate cannot take more input.
pub const LONG_CONTEXT: u64 = 272_000;

/// The most that one question to Jev can cost: the price of 32,000 tokens, which is more than a question can hold.
pub const QUESTION_AT_MOST: Usd = Usd(dec!(0.001344));
/// The price of one web search.
const WEB_SEARCH: Usd = Usd(dec!(0.01));
/// The multiplier of the `ultrafast` tier, for each model that has one.
const ULTRAFAST: [(&str, Decimal); 4] =
    [("gpt-6.2-astra", dec!(3)), ("gpt-6.2-sol", dec!(3)), ("gpt-6.1-sol", dec!(6)), ("gpt-6-astra", dec!(6))];
/// The input price of each version of Jev. Its output is free.
const JEV: [(&str, Decimal); 2] = [("jev-1.13.0", dec!(0.042)), ("jev-1.14.0", dec!(0.042))];

/// The price of each known model, by its name. The default is the built-in table, to which [`Self::extended`] adds the
/// user's own.
#[derive(Clone, Debug)]
pub struct Prices(BTreeMap<String, Price>);

impl Default for Prices {
    fn default() -> Self {
        let base_price = |input, cached, output, priority: Option<Decimal>| {
            let tiers = [("priority", priority), ("flex", Some(dec!(0.5)))];
            Price {
                input: Rate(input),
                output: Rate(output),
                cached: Some(Rate(cached)),
                long_context_above: Some(LONG_CONTEXT),
                tiers: tiers.into_iter().filter_map(|(tier, times)| Some((tier.to_owned(), Rate(times?)))).collect(),
                ..Price::default()
            }
        };
        let earlier = EARLIER_MODELS.map(|(model, input, cached, output, priority)| {
            (model.to_owned(), base_price(input, cached, output, priority))
        });
        let families = FAMILY_MODELS.map(|(model, input, cached, output)| {
            let mut price = base_price(input, cached, output, Some(dec!(2)));
            price.cache_write = Some(Rate(input * dec!(1.25)));
            price.cache_write_12h = Some(Rate(input * dec!(2.5)));
            let ultrafast = ULTRAFAST.iter().find(|(name, _)| *name == model);
            price.tiers.extend(ultrafast.map(|(_, times)| ("ultrafast".to_owned(), Rate(*times))));
            (model.to_owned(), price)
        });
        let jev = JEV.map(|(model, input)| (model.to_owned(), Price { input: Rate(input), ..Price::default() }));
        Self(families.into_iter().chain(earlier).chain(jev).collect())
    }
}

impl Prices {
    /// The newest model in the table if `name` is a family's, such as `sol`. Any other name is returned as it is.
    pub fn model_named(name: &str) -> &str {
        let Ok(family) = name.parse() else { return name };
        let mut models = FAMILY_MODELS.iter().map(|(model, ..)| *model);
        models.find(|model| Family::of(model) == Some(family)).unwrap_or(name)
    }

    /// Adds the user's own prices, which replace any built-in price of the same name.
    pub fn extended(mut self, own: BTreeMap<String, Price>) -> Self {
        self.0.extend(own.into_iter().map(|(model, price)| (model.trim().to_lowercase(), price)));
        self
    }

    /// Whether `pair` costs more than `than`: by list price, and at the same price by effort. A model with no price is
    /// taken for its family's newest. `None` if two different models cannot both be priced.
    pub fn is_dearer(&self, pair: &Pair, than: &Pair) -> Option<bool> {
        if pair.model == than.model {
            return Some(pair.effort > than.effort);
        }
        let rank = |pair: &Pair| Some((self.ranking_price(&pair.model)?, pair.effort.clone()));
        Some(rank(pair)? > rank(than)?)
    }

    /// Whether a model is known to be no dearer than another, whatever their efforts. This goes by price alone, so it
    /// can disagree with [`Self::weakest_first`].
    pub fn is_no_dearer_model(&self, model: &str, than: &str) -> bool {
        let [pair, than] = [model, than].map(|model| Pair::new(model, Effort::Unstated));
        self.is_dearer(&pair, &than) == Some(false)
    }

    /// Sorts pairs from the weakest to the strongest.
    ///
    /// If every model has a [`Family`], the order is by family, then effort, then price. Otherwise models are ranked by
    /// list price, and the pairs of one model by effort. A model with no price keeps its place in `pairs`, which the
    /// user writes from the weakest to the strongest.
    pub fn weakest_first(&self, pairs: &[Pair]) -> Vec<Pair> {
        let mut ranked = pairs.to_vec();
        if pairs.iter().all(|pair| pair.family().is_some()) {
            ranked.sort_by_key(|pair| (pair.family(), pair.effort.clone(), self.ranking_price(&pair.model)));
            return ranked;
        }
        let listed: IndexSet<&str> = pairs.iter().map(|pair| pair.model.as_str()).collect();
        let is_priced = |model: &&str| self.ranking_price(model).is_some();
        let mut priced: Vec<&str> = listed.iter().copied().filter(is_priced).collect();
        priced.sort_by_key(|model| self.ranking_price(model));
        // The priced models trade places among themselves, and the others stay where they are.
        let mut models = Vec::from_iter(listed);
        for (place, model) in models.iter_mut().filter(|model| is_priced(model)).zip(priced) {
            *place = model;
        }
        ranked.sort_by_key(|pair| (models.iter().position(|model| *model == pair.model), pair.effort.clone()));
        ranked
    }

    /// The figure by which models are ranked: the input price plus the output price. A model with no price gets that of
    /// its family's newest.
    fn ranking_price(&self, model: &str) -> Option<Decimal> {
        let price =
            self.price_of(model).or_else(|| self.price_of(Self::model_named(&Family::of(model)?.to_string())))?;
        Some(price.input.0 + price.output.0)
    }

    /// Whether the table has a price for this model.
    pub fn knows(&self, model: &str) -> bool {
        self.price_of(model).is_some()
    }

    /// Looks up a model, or a dated version of one. A price under the full name, with a gateway's prefix, comes before
    /// the model's own.
    fn price_of(&self, model: &str) -> Option<&Price> {
        let listed = |model: &str| {
            self.0.get(model).or_else(|| Some(self.0.iter().find(|(name, _)| is_snapshot_of(model, name))?.1))
        };
        listed(model).or_else(|| listed(without_prefix(model)))
    }

    /// What a call costs at list price. Each input token is billed at exactly one rate: plain, cached or written.
    /// `None` if the price, the tier or a count that matters is unknown.
    pub fn cost(&self, model: &str, tier: Option<&str>, usage: &Usage) -> Option<Usd> {
        if usage.total() == Some(0) {
            return Some(Usd::ZERO);
        }
        let price = self.price_of(model)?;
        let multiplier = match tier {
            None | Some("auto" | "default") => Decimal::ONE,
            Some("fast") => price.tiers.get("priority")?.0,
            Some(tier) => price.tiers.get(tier)?.0,
        };
        let input = usage.input_tokens?;
        let cached = if price.cached.is_some() { usage.cached_tokens? } else { 0 };
        let output = if price.output.0.is_zero() { 0 } else { usage.output_tokens? };
        // An upstream that reports no writes has not charged for any.
        let written = usage.cache_write_tokens.unwrap_or(0);
        let written_12h = usage.cache_write_12h_tokens.unwrap_or(0);
        let parts = [
            (input.checked_sub(cached)?.checked_sub(written)?, None),
            (cached, price.cached),
            (written.checked_sub(written_12h)?, price.cache_write),
            (written_12h, price.cache_write_12h.or(price.cache_write)),
        ];
        let mut input_cost: Decimal =
            parts.iter().map(|(tokens, rate)| Decimal::from(*tokens) * rate.unwrap_or(price.input).0).sum();
        let mut output_cost = Decimal::from(output) * price.output.0;
        if price.long_context_above.is_some_and(|limit| input > limit) {
            input_cost *= dec!(2);
            output_cost *= dec!(1.5);
        }
        Some(Usd(((input_cost + output_cost) / dec!(1_000_000)).checked_mul(multiplier)?))
    }
}

/// One model's prices, in dollars for a million tokens. The user can write one in the config.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: Rate,
    output: Rate,
    /// The price of input that is read from the cache. It defaults to `input`.
    cached: Option<Rate>,
    /// The price of input that is written to the cache. It defaults to `input`.
    cache_write: Option<Rate>,
    /// The price of input that is cached for twelve hours. It defaults to `cache_write`.
    cache_write_12h: Option<Rate>,
    /// The number of input tokens past which a whole call's input costs twice as much, and its output half as much
    /// again.
    long_context_above: Option<u64>,
    /// A multiplier for each service tier.
    #[serde(default)]
    tiers: BTreeMap<String, Rate>,
}

/// A price for a million tokens, or the multiplier of a tier. Reading one from the config checks its range.
#[derive(Clone, Copy, Debug, Default)]
struct Rate(Decimal);

impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        match <Decimal as Deserialize>::deserialize(source)? {
            rate if (dec!(0)..=dec!(100_000)).contains(&rate) => Ok(Self(rate)),
            _ => Err(D::Error::custom("write a number from 0 to 100000")),
        }
    }
}

impl PaidTool {
    /// The price of one use. An image has none, since that depends on its size and quality.
    pub fn list_price(self) -> Option<Usd> {
        match self {
            Self::WebSearch => Some(WEB_SEARCH),
            Self::ImageGeneration => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usage(input: u64, cached: u64, written: u64, output: u64) -> Usage {
        let [input_tokens, cached_tokens, cache_write_tokens, output_tokens] =
            [input, cached, written, output].map(Some);
        Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens, ..Usage::default() }
    }

    fn cost(model: &str, tier: Option<&str>, usage: Usage) -> Option<Decimal> {
        Prices::default().cost(model, tier, &usage).map(|Usd(amount)| amount)
    }

    #[test]
    fn each_input_token_is_billed_at_one_rate() {
        // 3,000 × $2 + 6,000 × $0.10 + 1,000 × $2.50 + 500 × $10, for a million
        let call = usage(10_000, 6_000, 1_000, 500);
        assert_eq!(cost("gpt-6.2-sol", None, call), Some(dec!(0.0141)));
        assert_eq!(cost("gpt-6.2-sol-2026-11-01", Some("priority"), call), Some(dec!(0.0282)));
        assert_eq!(
            cost("gpt-6.2-sol", None, Usage { cache_write_12h_tokens: Some(1_000), ..call }),
            Some(dec!(0.0166))
        );
    }

    #[test]
    fn flex_costs_half() {
        assert_eq!(cost("gpt-6.2-sol", Some("flex"), usage(100_000, 0, 0, 0)), Some(dec!(0.1)));
    }

    #[test]
    fn a_gateways_name_has_the_models_price_unless_it_has_one_of_its_own() {
        let own = Price { input: Rate(dec!(3)), ..Price::default() };
        let prices = Prices::default().extended([("azure/gpt-6.2-sol".to_owned(), own)].into());
        for (model, expected) in [
            ("openai/gpt-6.2-sol", Some(dec!(0.2))),
            ("openrouter/openai/GPT-6.2-sol-2026-11-01", Some(dec!(0.2))),
            ("gpt-6.2-sol-2026-11-01", Some(dec!(0.2))),
            ("azure/gpt-6.2-sol", Some(dec!(0.3))),
            ("openai/gpt-6.2-sol-pro", None),
        ] {
            assert_eq!(prices.cost(model, None, &usage(100_000, 0, 0, 0)), expected.map(Usd), "{model}");
        }
    }

    #[test]
    fn a_pair_is_dearer_by_price_and_then_by_effort() {
        for (pair, than, expected) in [
            ("gpt-6.2-sol/low", "gpt-6.1-terra/max", Some(true)),
            ("gpt-6.2-sol/high", "gpt-6.3-astra/low", Some(false)),
            ("gpt-6.2-sol/high", "gpt-6.1-sol/low", Some(true)),
            ("gpt-6.1-terra/low", "gpt-9-luna/high", Some(true)),
            ("mine/high", "mine/low", Some(true)),
            ("gpt-6-luna/low", "mine/low", None),
        ] {
            let [pair, than] = [pair, than].map(|text| Pair::typed(text).unwrap());
            assert_eq!(Prices::default().is_dearer(&pair, &than), expected, "{pair} against {than}");
        }
    }

    #[test]
    fn outside_the_families_strength_goes_by_price_or_else_by_the_order_written() {
        let price = |dollars| Price { input: Rate(dollars), ..Price::default() };
        let own = [("zephyr", dec!(0)), ("acme", dec!(3))].map(|(model, dollars)| (model.to_owned(), price(dollars)));
        let prices = Prices::default().extended(own.into());
        let pairs = |text: &str| text.split(' ').map(|pair| Pair::typed(pair).unwrap()).collect::<Vec<_>>();
        for (written, expected) in [
            ("sol/high luna/high sol/low", "luna/high sol/low sol/high"),
            ("acme/low zephyr/high", "zephyr/high acme/low"),
            ("sol/low acme/low zephyr/low", "zephyr/low acme/low sol/low"),
            ("small/high big/low small/low", "small/low small/high big/low"),
            ("small/low sol/low luna/high", "small/low luna/high sol/low"),
        ] {
            assert_eq!(prices.weakest_first(&pairs(written)), pairs(expected));
        }
    }

    #[test]
    fn long_context_reprices_the_whole_call() {
        assert_eq!(cost("gpt-6.1-terra", None, usage(272_000, 0, 0, 1_000)), Some(dec!(0.277)));
        assert_eq!(cost("gpt-6.1-terra", None, usage(272_001, 0, 0, 1_000)), Some(dec!(0.551502)));
    }

    #[test]
    fn what_is_not_known_has_no_cost_at_all() {
        let call = usage(821_000, 0, 0, 10);
        assert_eq!(cost("gpt-7", None, call), None);
        assert_eq!(cost("gpt-6.3-astra", Some("ultrafast"), call), None);
        assert_eq!(cost("gpt-6-luna", None, Usage::default()), None);
        assert_eq!(cost("gpt-6-luna", None, Usage { cached_tokens: None, ..call }), None);
        assert_eq!(cost("gpt-6-luna", None, usage(10, 20, 0, 0)), None);
    }
}
