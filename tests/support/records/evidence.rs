//! What `bench replay`, `bench compare`, `prove` and `tune` print with `--json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::run::Cost;
use super::views::Amounts;

/// The output of `bench replay`: what past sessions would have cost on other routes.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Replay {
    pub basis: String,
    pub totals: Amounts,
    pub groups: Vec<ReplayGroup>,
    pub left_out: LeftOut,
    pub spent_on_jev: Cost,
}

/// The replayed sessions that come from one source.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct ReplayGroup {
    pub source: String,
    pub sessions: usize,
    pub calls: usize,
    pub at_reported_counts: Cost,
    pub routes: Vec<RouteEstimate>,
}

impl ReplayGroup {
    /// The estimate for the route of this name. Panics if there is none.
    pub fn route(&self, name: &str) -> &RouteEstimate {
        let found = self.routes.iter().find(|estimate| estimate.route == name);
        found.unwrap_or_else(|| panic!("there is no route {name:?} in {self:#?}"))
    }
}

/// What a group of sessions would have cost on one route. The comparisons are fractions: -0.5 is half the cost.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct RouteEstimate {
    pub route: String,
    pub cost_usd: Option<f64>,
    pub cost_range_usd: Option<Range>,
    pub switches: usize,
    pub cache_loss: Cost,
    pub against_own_model: Option<f64>,
    pub against_own_model_range: Option<Range>,
    pub against_baseline: Option<f64>,
}

/// The two ends of an estimate.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

/// What a replay or a tuning could not count. This record has all the fields.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct LeftOut {
    pub calls_of_unknown_usage: usize,
    pub calls_of_unknown_price: usize,
    pub pruned_calls: usize,
    pub unreadable_logs: usize,
    pub unreadable_runs: usize,
    pub questions_unanswered: usize,
}

/// The output of `bench compare`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Comparison {
    pub finished: bool,
    /// Why the comparison stopped before its end.
    pub stopped: Option<String>,
    pub judged: bool,
    pub baseline: String,
    pub arms: Vec<Arm>,
    /// Each other arm, held against the baseline.
    pub contrasts: Vec<Contrast>,
    /// Routing, held against the pinned pair.
    pub against_pin: Option<Contrast>,
    pub planner_contrasts: Vec<Contrast>,
    pub runs: Vec<ComparedRun>,
    pub interrupted_runs: usize,
    pub spent: Cost,
    /// The reason for each task that was left out, by its id.
    pub left_out: BTreeMap<String, String>,
}

/// One way of running the tasks of a [`Comparison`], and how it fared.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Arm {
    pub name: String,
    pub passed: usize,
    /// How many runs failed, by kind of failure.
    pub failures: BTreeMap<String, usize>,
    pub cost_usd: Option<f64>,
}

/// One arm held against another.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Contrast {
    pub arm: String,
    pub against: String,
    pub tasks: usize,
    pub pass_rate_difference: Option<Interval>,
    pub cost_ratio: Option<Interval>,
    pub cost_difference_usd: Option<Interval>,
    pub conclusion: String,
    pub why: String,
}

/// A measured mean, with its confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Interval {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

/// One task run on one arm.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct ComparedRun {
    pub task: String,
    pub arm: String,
    /// The id under which the run was recorded.
    pub run: Option<String>,
    pub failure: Option<String>,
    pub cost_usd: Option<f64>,
}

/// The output of `prove`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Proof {
    pub checks: Vec<ProofCheck>,
    pub switches: Vec<ProofSwitch>,
    pub jev: JevCheck,
}

impl Proof {
    /// `PASS`, `FAIL` or `UNKNOWN` for each check, in order.
    pub fn results(&self) -> Vec<&str> {
        self.checks.iter().map(|check| check.result.as_str()).collect()
    }
}

/// One thing that `prove` tried on the upstream.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct ProofCheck {
    pub check: String,
    pub result: String,
    pub evidence: String,
}

/// One change of pair that `prove` made.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct ProofSwitch {
    pub cached_tokens: Option<u64>,
}

/// How Jev answered the questions that come with `prove`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum JevCheck {
    LeftOut,
    Asked { hard: usize, hard_to_luna: Option<usize> },
}

/// The output of `tune`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Tuning {
    pub pairs: Vec<String>,
    pub applied: bool,
    pub left_out: LeftOut,
}
