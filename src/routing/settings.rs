//! `[routing]` and `[budget]`, as the user's config or a project's file writes them.

use anyhow::{Result, anyhow, ensure};
use rust_decimal::Decimal;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::policy::{Budget, Policy, Setting, TakeoverPair};
use crate::terms::{Pair, Usd};

/// What one file says. A key that it leaves out is `None`.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub routing: RoutingTable,
    pub budget: BudgetTable,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoutingTable {
    #[serde(deserialize_with = "pairs")]
    pairs: Option<Vec<Pair>>,
    #[serde(deserialize_with = "pair_or_host")]
    baseline: Option<Option<Pair>>,
    #[serde(deserialize_with = "pair_or_host")]
    compaction: Option<Option<Pair>>,
    #[serde(deserialize_with = "frontier")]
    frontier: Option<Option<Pair>>,
    #[serde(deserialize_with = "takeover")]
    takeover: Option<TakeoverPair>,
    subagents: Option<bool>,
    #[serde(deserialize_with = "share")]
    confidence_floor: Option<f64>,
    require_proof: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BudgetTable {
    #[serde(deserialize_with = "dollars")]
    task_usd: Option<Usd>,
    #[serde(deserialize_with = "dollars")]
    day_usd: Option<Usd>,
    #[serde(deserialize_with = "percent")]
    quota_percent: Option<f64>,
    #[serde(deserialize_with = "pairs")]
    pairs: Option<Vec<Pair>>,
}

impl Settings {
    pub fn over(&self, weaker: Policy) -> Policy {
        let Self { routing, budget } = self.clone();
        Policy {
            pairs: routing.pairs.map_or(weaker.pairs, Setting::Written),
            baseline: routing.baseline.map_or(weaker.baseline, Setting::Written),
            compaction: routing.compaction.map_or(weaker.compaction, Setting::Written),
            frontier: routing.frontier.unwrap_or(weaker.frontier),
            takeover: routing.takeover.unwrap_or(weaker.takeover),
            subagents: routing.subagents.unwrap_or(weaker.subagents),
            confidence_floor: routing.confidence_floor.unwrap_or(weaker.confidence_floor),
            require_proof: routing.require_proof.unwrap_or(weaker.require_proof),
            budget: Budget {
                task: budget.task_usd.or(weaker.budget.task),
                day: budget.day_usd.or(weaker.budget.day),
                quota_percent: budget.quota_percent.or(weaker.budget.quota_percent),
                pairs: budget.pairs.map_or(weaker.budget.pairs, Setting::Written),
            },
            ..weaker
        }
    }

    /// The keys that it sets.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> + use<> {
        let Self { routing, budget } = self;
        let all = [
            ("routing.pairs", routing.pairs.is_some()),
            ("routing.baseline", routing.baseline.is_some()),
            ("routing.compaction", routing.compaction.is_some()),
            ("routing.frontier", routing.frontier.is_some()),
            ("routing.takeover", routing.takeover.is_some()),
            ("routing.subagents", routing.subagents.is_some()),
            ("routing.confidence_floor", routing.confidence_floor.is_some()),
            ("routing.require_proof", routing.require_proof.is_some()),
            ("budget.task_usd", budget.task_usd.is_some()),
            ("budget.day_usd", budget.day_usd.is_some()),
            ("budget.quota_percent", budget.quota_percent.is_some()),
            ("budget.pairs", budget.pairs.is_some()),
        ];
        all.into_iter().filter_map(|(key, is_set)| is_set.then_some(key))
    }
}

/// Each file's settings over those of the files before it.
pub fn layered<'a>(policy: &Policy, files: impl IntoIterator<Item = &'a Settings>) -> Policy {
    files.into_iter().fold(policy.clone(), |weaker, settings| settings.over(weaker))
}

/// Reads a value and has it checked there and then, so that a complaint carries its line.
pub fn checked<'de, D: Deserializer<'de>, Raw: Deserialize<'de>, T>(
    source: D,
    check: impl FnOnce(Raw) -> Result<T>,
) -> Result<T, D::Error> {
    check(Raw::deserialize(source)?).map_err(D::Error::custom)
}

fn pairs<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Vec<Pair>>, D::Error> {
    #[derive(Deserialize)]
    struct Typed(#[serde(deserialize_with = "pair")] Pair);

    fn pair<'de, D: Deserializer<'de>>(source: D) -> Result<Pair, D::Error> {
        checked(source, |text: String| Ok(Pair::typed(&text)?))
    }

    checked(source, |all: Vec<Typed>| {
        ensure!((1..=32).contains(&all.len()), "list from 1 to 32 pairs");
        Ok(Some(all.into_iter().map(|Typed(pair)| pair).collect()))
    })
}

fn pair_or(word: &str, text: &str) -> Result<Option<Pair>> {
    let pair = (!text.trim().eq_ignore_ascii_case(word)).then(|| Pair::typed(text));
    pair.transpose().map_err(|error| anyhow!("{error}; or write \"{word}\""))
}

fn pair_or_host<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Option<Pair>>, D::Error> {
    checked(source, |text: String| pair_or("host", &text).map(Some))
}

pub fn pair_or_off<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Pair>, D::Error> {
    checked(source, |text: String| pair_or("off", &text))
}

fn frontier<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Option<Pair>>, D::Error> {
    pair_or_off(source).map(Some)
}

fn takeover<'de, D: Deserializer<'de>>(source: D) -> Result<Option<TakeoverPair>, D::Error> {
    checked(source, |text: String| {
        if text.trim().eq_ignore_ascii_case("root") {
            return Ok(Some(TakeoverPair::Root));
        }
        let pair = pair_or("off", &text).map_err(|error| anyhow!("{error} or \"root\""))?;
        Ok(Some(pair.map_or(TakeoverPair::Off, TakeoverPair::Named)))
    })
}

fn share<'de, D: Deserializer<'de>>(source: D) -> Result<Option<f64>, D::Error> {
    checked(source, |share: f64| {
        ensure!((0.0..=1.0).contains(&share), "write a number from 0 to 1");
        Ok(Some(share))
    })
}

fn percent<'de, D: Deserializer<'de>>(source: D) -> Result<Option<f64>, D::Error> {
    checked(source, |percent: f64| {
        ensure!((0.0..=100.0).contains(&percent), "write the percentage used, from 0 to 100");
        Ok(Some(percent))
    })
}

fn dollars<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Usd>, D::Error> {
    checked(source, |amount: f64| {
        let amount = Decimal::try_from(amount).ok().filter(|amount| *amount >= Decimal::ZERO);
        amount.map(|amount| Some(Usd(amount))).ok_or(anyhow!("write a number of dollars, such as 2.50"))
    })
}
