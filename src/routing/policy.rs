//! The user's settings under `[routing]` and `[budget]`, with their defaults and their parsers.

use anyhow::{Result, anyhow, ensure};
use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer};

use crate::terms::settings::{any, checked, settings};
use crate::terms::{BudgetLimit, BudgetUse, Effort, Pair, Usd};

/// The version of these rules, which is recorded with each run. Raise it when the same settings would put a call on
/// another pair than before. A new rule that is off by default does not do that.
///
/// Runs under different versions are summarised apart, and an unfinished comparison cannot go on across a change.
pub const POLICY_VERSION: u32 = 3;
/// The highest value that `verify.corrections` may have.
pub const MOST_CORRECTIONS: u8 = 2;

settings! {
    /// How calls are routed. A pair of `None` stands for the word that the setting takes in its place, `host` or `off`.
    pub struct Policy in "routing" {
        /// The pairs, each a model and an effort, that Jev chooses from. Keep them few: each model is one more cache to
        /// warm. List unpriced models from the weakest.
        pairs: DefaultOrWritten<Vec<Pair>> = r#"["luna/high", "sol/low", "sol/high"]"#, pairs => DefaultOrWritten::unwritten;
        /// A pair, or `host` for your model, that reads and plans before `routing.worker` finishes. It takes the place
        /// of `routing.pairs`, and is the fallback unless you name one.
        planner: Planner = r#""off""#, planner;
        /// What carries on with a change, once the planner has begun it.
        worker: Pair = r#""luna/max""#, pair;
        /// The fallback, for when Jev fails or is unsure; or `host` for your model. Without Jev, what every task runs
        /// on, by default `sol/low`.
        baseline: DefaultOrWritten<Option<Pair>> = r#""terra/medium""#, pair_or_host => DefaultOrWritten::unwritten;
        /// The model in reserve, offered once after Sol took a wrong approach; or `off`.
        frontier: Option<Pair> = r#""astra/high""#, pair_or_off;
        /// What makes the last attempt: `root` (your model, or `sol/high` if yours is Luna or Terra), a pair, or `off`.
        takeover: TakeoverPair = r#""root""#, takeover;
        /// What summarises a long session that has left your model; or `host`.
        compaction: DefaultOrWritten<Option<Pair>> = r#""sol/low""#, pair_or_host => DefaultOrWritten::unwritten;
        /// Route sub-agents that inherited their model.
        subagents: bool = "true", any;
        /// If Jev's confidence is below it, the fallback runs. It is not calibrated.
        confidence_floor: f64 = "0.3", share;
        /// Stay on your model, as with `--shadow`, until `prove` has passed.
        require_proof: bool = "false", any;
    }
    with {
        /// Whether Jev is asked at all, which is `jev.enabled`.
        uses_jev: bool = true,
        /// How often the agent is sent back before the takeover, which is `verify.corrections`.
        corrections: u8 = 1,
        budget: Budget = Budget::default(),
        /// An effort named on the command line, which every pair then takes.
        fixed_effort: Option<Effort> = None,
        /// The planner from `--planner`, which wins over every file.
        planner_by_flag: Option<Planner> = None,
    }
}

settings! {
    /// The limits past which only cheap pairs are offered.
    pub struct Budget in "budget" {
        /// A budget for one task, with its sub-agents, judge and Jev.
        task as "task_usd": Option<Usd>, dollars;
        /// A budget for all your runs since local midnight.
        day as "day_usd": Option<Usd>, dollars;
        /// A budget for any window of your ChatGPT plan's quota.
        quota_percent: Option<f64>, percent;
        /// All that is offered past a budget.
        pairs: DefaultOrWritten<Vec<Pair>> = r#"["luna/high", "terra/medium"]"#, pairs => DefaultOrWritten::unwritten;
    }
}

/// The value of `routing.planner`: the pair that does a task's thinking, if a worker is to finish it.
#[derive(Clone, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Planner {
    Off,
    Host,
    #[strum(transparent)]
    Named(Pair),
}

impl Planner {
    /// Parses what a user wrote in the config or after `--planner`.
    pub fn typed(text: &str) -> Result<Self> {
        if text.trim().eq_ignore_ascii_case("host") {
            return Ok(Self::Host);
        }
        let pair = pair_or("off", text).map_err(|error| anyhow!("{error} or \"host\""))?;
        Ok(pair.map_or(Self::Off, Self::Named))
    }
}

/// The value of `routing.takeover`: the pair that makes a task's last attempt.
#[derive(Clone, Debug, PartialEq)]
pub enum TakeoverPair {
    /// The host, or a Sol if the host is a Luna or a Terra.
    Root,
    Named(Pair),
    /// There is no last attempt.
    Off,
}

/// A setting's value, with whether the user wrote it. That matters because the host is a ceiling on our defaults, and
/// not on what the user wrote.
#[derive(Clone, Debug, PartialEq)]
pub enum DefaultOrWritten<T> {
    Default(T),
    Written(T),
}

impl<T> DefaultOrWritten<T> {
    pub fn value(&self) -> &T {
        let (Self::Default(value) | Self::Written(value)) = self;
        value
    }

    /// Marks a value as our default. Defaults go through the same parsers as the user's text, and those mark every
    /// value as written.
    fn unwritten(self) -> Self {
        let (Self::Default(value) | Self::Written(value)) = self;
        Self::Default(value)
    }

    pub fn is_default(&self) -> bool {
        matches!(self, Self::Default(_))
    }
}

impl Policy {
    /// The planner that the user has asked for, by flag or else in a file. The menu ignores it without Jev, since only
    /// Jev can tell when the worker should take over.
    pub fn wanted_planner(&self) -> &Planner {
        self.planner_by_flag.as_ref().unwrap_or(&self.planner)
    }

    /// Whether nothing is routed, as after `setup --keep-model`.
    pub fn keeps_the_host(&self) -> bool {
        !self.uses_jev && self.baseline.value().is_none()
    }

    /// The default policy for a user who does without Jev. Nothing then tells hard work from easy, so the baseline has
    /// to be up to all of it.
    pub fn without_jev() -> Self {
        Self {
            uses_jev: false,
            baseline: DefaultOrWritten::Default(Some(Pair::new("sol", Effort::Low))),
            ..Self::default()
        }
    }
}

impl Budget {
    /// Whether the user has set any limit.
    pub fn is_set(&self) -> bool {
        self.task.is_some() || self.day.is_some() || self.quota_percent.is_some()
    }

    /// The limit that has been reached, if any. A call with no known price counts for nothing here, so a limit is never
    /// reached early.
    pub fn reached(&self, budget_use: &BudgetUse, now: Timestamp) -> Option<BudgetLimit> {
        let has_not_reset = |reset_at: Option<i64>| reset_at.is_none_or(|time| time > now.as_second());
        // One model's own bucket does not count, since it may be that of the very pair that a budget leads to.
        let mut windows =
            budget_use.quota.iter().filter(|window| window.bucket.is_none() && has_not_reset(window.reset_at));
        if self.quota_percent.is_some_and(|most| windows.any(|window| window.used_percent >= most)) {
            Some(BudgetLimit::Quota)
        } else if self.day.is_some_and(|most| budget_use.today >= most) {
            Some(BudgetLimit::Day)
        } else if self.task.is_some_and(|most| budget_use.task >= most) {
            Some(BudgetLimit::Task)
        } else {
            None
        }
    }
}

/// The `[routing]` and `[budget]` of one file: the user's config, or a project's. Each table has a value for every key,
/// but remembers in its `written` field which keys the file set, and only those count.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub routing: Policy,
    pub budget: Budget,
}

impl Settings {
    /// Lays this file over a `weaker` policy: each key that the file sets replaces the policy's value.
    pub fn over(&self, mut weaker: Policy) -> Policy {
        weaker.take_written(&self.routing);
        weaker.budget.take_written(&self.budget);
        weaker
    }

    /// The keys that this file sets.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> + use<> {
        [&self.routing.written[..], &self.budget.written].concat().into_iter()
    }
}

/// A policy with each file's settings laid over those of the files before it.
pub fn layered<'a>(policy: &Policy, files: impl IntoIterator<Item = &'a Settings>) -> Policy {
    files.into_iter().fold(policy.clone(), |weaker, settings| settings.over(weaker))
}

fn pairs<'de, D: Deserializer<'de>>(source: D) -> Result<DefaultOrWritten<Vec<Pair>>, D::Error> {
    /// One element of the list, which is parsed by [`pair`].
    #[derive(Deserialize)]
    struct ListedPair(#[serde(deserialize_with = "pair")] Pair);

    checked(source, |all: Vec<ListedPair>| {
        ensure!((1..=32).contains(&all.len()), "list from 1 to 32 pairs");
        Ok(DefaultOrWritten::Written(all.into_iter().map(|ListedPair(pair)| pair).collect()))
    })
}

fn pair<'de, D: Deserializer<'de>>(source: D) -> Result<Pair, D::Error> {
    checked(source, |text: String| Ok(Pair::typed(&text)?))
}

fn planner<'de, D: Deserializer<'de>>(source: D) -> Result<Planner, D::Error> {
    checked(source, |text: String| Planner::typed(&text))
}

/// Parses a pair, or gives `None` for the word that may stand in its place.
fn pair_or(word: &str, text: &str) -> Result<Option<Pair>> {
    if text.trim().eq_ignore_ascii_case(word) {
        return Ok(None);
    }
    Pair::typed(text).map(Some).map_err(|error| anyhow!("{error}; or write \"{word}\""))
}

fn pair_or_host<'de, D: Deserializer<'de>>(source: D) -> Result<DefaultOrWritten<Option<Pair>>, D::Error> {
    checked(source, |text: String| pair_or("host", &text).map(DefaultOrWritten::Written))
}

pub fn pair_or_off<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Pair>, D::Error> {
    checked(source, |text: String| pair_or("off", &text))
}

fn takeover<'de, D: Deserializer<'de>>(source: D) -> Result<TakeoverPair, D::Error> {
    checked(source, |text: String| {
        if text.trim().eq_ignore_ascii_case("root") {
            return Ok(TakeoverPair::Root);
        }
        let pair = pair_or("off", &text).map_err(|error| anyhow!("{error} or \"root\""))?;
        Ok(pair.map_or(TakeoverPair::Off, TakeoverPair::Named))
    })
}

fn share<'de, D: Deserializer<'de>>(source: D) -> Result<f64, D::Error> {
    checked(source, |share: f64| {
        ensure!((0.0..=1.0).contains(&share), "write a number from 0 to 1");
        Ok(share)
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
