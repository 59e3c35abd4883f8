//! Figures over many runs. They describe what happened, and are never evidence of a saving.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use jiff::civil::Date;
use serde::Serialize;

use super::own_model::OwnModelComparison;
use super::sums::Sums;
use super::tally::{Conditions, Counts, TaskTally};
use crate::history::breakdown::{Breakdown, BreakdownKey, UNKNOWN, merge_maps};
use crate::ledger::quota::Reading;
use crate::ledger::records::SCHEMA;
use crate::ledger::store::queries::UnreadableRuns;
use crate::ledger::sum::Sum;
use crate::terms::{Cost, Pair, Usd};

#[derive(Serialize)]
pub struct Summary {
    pub schema: u32,
    pub quota: Vec<Reading>,
    pub totals: GrandTotal,
    /// Oldest first.
    pub by_day: Vec<OnDay>,
    /// These two have the dearest first.
    pub by_project: Vec<InProject>,
    pub by_model: Vec<OnModel>,
    pub groups: Vec<TaskGroup>,
    pub unreadable_runs: UnreadableRuns,
}

#[derive(Serialize)]
pub struct GrandTotal {
    #[serde(flatten)]
    pub spend: Spend,
    #[serde(flatten)]
    pub comparison: OwnModelComparison,
}

#[derive(Serialize)]
pub struct OnDay {
    pub day: Date,
    #[serde(flatten)]
    pub spent: Day,
}

#[derive(Serialize)]
pub struct InProject {
    pub project: String,
    #[serde(flatten)]
    pub spend: Spend,
}

#[derive(Serialize)]
pub struct OnModel {
    pub model: Option<String>,
    #[serde(flatten)]
    pub spend: Spend,
}

#[derive(Serialize)]
pub struct TaskGroup {
    #[serde(flatten)]
    pub conditions: Conditions,
    pub completion_rate: TaskRate,
    pub first_pass_rate: TaskRate,
    pub critical_failure_rate: TaskRate,
    pub takeover_rate: TaskRate,
    pub cost_per_task: Option<Cost>,
    /// All the cost, over the tasks that passed.
    pub cost_per_verified_task: Option<Cost>,
    pub frontier_tokens_per_task: TaskRate,
    /// Among the tasks whose cost is known.
    pub jev_share_of_cost: Option<f64>,
    pub switches_per_task: TaskRate,
    pub jev_latency_ms: Option<Latency>,
    #[serde(flatten)]
    pub tally: TaskTally,
    #[serde(flatten)]
    pub cost: Cost,
    pub by_pair: BTreeMap<Pair, Sum>,
    pub switched_calls: Sum,
    pub unswitched_calls: Sum,
}

/// `left_out` counts the tasks that could not be in the denominator: unverified, or unknown.
#[derive(Clone, Copy, Serialize)]
pub struct TaskRate {
    pub value: Option<f64>,
    pub numerator: u64,
    pub denominator: u64,
    pub left_out: u64,
}

#[derive(Serialize)]
pub struct Latency {
    pub median: u64,
    pub p95: u64,
    pub requests: u64,
}

/// A row of a summary: a sum, and how many tasks had a part in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spend {
    #[serde(flatten)]
    pub sum: Sum,
    pub tasks: usize,
}

/// What was spent on a day, or in a longer period of a chart.
#[derive(Clone, Default, Serialize)]
pub struct Day {
    #[serde(flatten)]
    pub spend: Spend,
    pub at_least_usd_by_model: BTreeMap<String, Usd>,
}

impl OnDay {
    /// The days on which something was spent or a task began, oldest first.
    pub fn all(spent: &Breakdown, tasks: BTreeMap<Date, usize>) -> Vec<Self> {
        let mut days: BTreeMap<Date, Day> = BTreeMap::new();
        for ((day, model), sum) in spent.by(|group| (group.day, group.model.clone())) {
            let at_least_usd_by_model = [(model, sum.cost.cost_at_least_usd)].into();
            days.entry(day).or_default().merge(Day { spend: Spend { sum, tasks: 0 }, at_least_usd_by_model });
        }
        for (day, tasks) in tasks {
            days.entry(day).or_default().spend.tasks = tasks;
        }
        days.into_iter().map(|(day, spent)| Self { day, spent }).collect()
    }
}

impl Day {
    pub fn merge(&mut self, other: Self) {
        self.spend += other.spend;
        merge_maps(&mut self.at_least_usd_by_model, other.at_least_usd_by_model, Usd::add_assign);
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.sum.merge(other.sum);
        self.tasks += other.tasks;
    }
}

impl Summary {
    pub fn new(sums: Sums, quota: Vec<Reading>, unreadable_runs: UnreadableRuns) -> Self {
        let Sums { tallies, spent, comparison, tasks_by_day, tasks_by_project, tasks_by_model } = sums;
        let spend = Spend { sum: spent.total(), tasks: tasks_by_project.values().sum() };
        let dearest_first = |name: fn(&BreakdownKey) -> String, tasks: BTreeMap<String, usize>| {
            let sums = spent.by(name);
            let with_sum = |(name, tasks)| {
                let sum = sums.get(&name).copied().unwrap_or_default();
                (name, Spend { sum, tasks })
            };
            let mut spends: Vec<_> = tasks.into_iter().map(with_sum).collect();
            spends.sort_by_key(|(_, spend)| std::cmp::Reverse(spend.sum.cost.cost_at_least_usd));
            spends.into_iter()
        };
        let projects = dearest_first(|group| group.project.clone(), tasks_by_project);
        let models = dearest_first(|group| group.model.clone(), tasks_by_model);
        let on_model = |(model, spend): (String, _)| OnModel { model: (model != UNKNOWN).then_some(model), spend };
        Self {
            schema: SCHEMA,
            quota,
            totals: GrandTotal { spend, comparison },
            by_day: OnDay::all(&spent, tasks_by_day),
            by_project: projects.map(|(project, spend)| InProject { project, spend }).collect(),
            by_model: models.map(on_model).collect(),
            groups: tallies.0.into_iter().map(TaskGroup::new).collect(),
            unreadable_runs,
        }
    }
}

impl TaskGroup {
    fn new((conditions, tally, counts): (Conditions, TaskTally, Counts)) -> Self {
        let rate = |numerator: u64, left_out: u64| {
            let denominator = tally.tasks - left_out;
            TaskRate {
                value: (denominator > 0).then(|| numerator as f64 / denominator as f64),
                numerator,
                denominator,
                left_out,
            }
        };
        let [known, known_of_jev] = [counts.priced.cost, counts.priced.jev].map(|cost| cost.cost_at_least_usd);
        let requests: u64 = counts.latencies.values().sum();
        let percentile = |percent: u64| {
            let mut seen = 0;
            counts.latencies.iter().find_map(|(latency, count)| {
                seen += count;
                (seen * 100 >= requests * percent).then_some(*latency)
            })
        };
        Self {
            conditions,
            completion_rate: rate(tally.passed, tally.unverified),
            first_pass_rate: rate(counts.first_passes, counts.never_verified),
            critical_failure_rate: rate(counts.critical_failures, counts.never_verified),
            takeover_rate: rate(counts.takeovers, 0),
            cost_per_task: counts.all.cost.per(tally.tasks as usize),
            cost_per_verified_task: counts.all.cost.per(tally.passed as usize),
            frontier_tokens_per_task: rate(
                counts.frontier.input_tokens.saturating_add(counts.frontier.output_tokens),
                counts.tasks_of_unknown_frontier_use,
            ),
            jev_share_of_cost: (known > Usd::ZERO).then(|| known_of_jev.approximate() / known.approximate()),
            switches_per_task: rate(counts.switches, 0),
            jev_latency_ms: percentile(50).zip(percentile(95)).map(|(median, p95)| Latency { median, p95, requests }),
            tally,
            cost: counts.all.cost,
            by_pair: counts.by_pair,
            switched_calls: counts.switched,
            unswitched_calls: counts.unswitched,
        }
    }
}
