//! The last step of a summary: turning [`SummarySums`] into the rows and rates that are printed. They describe what
//! happened, and are never evidence of a saving.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use jiff::civil::Date;
use serde::Serialize;

use super::own_model::OwnModelComparison;
use super::sums::{GroupConditions, GroupSums, PrintedCounts, SummarySums};
use crate::history::breakdown::{Breakdown, BreakdownKey, UNKNOWN, merge_maps};
use crate::ledger::quota::QuotaReading;
use crate::ledger::records::SCHEMA;
use crate::ledger::store::queries::UnreadableRuns;
use crate::ledger::sum::Sum;
use crate::terms::{Cost, Pair, Usd};

/// What `report summary` shows of many runs. This and all its parts are public JSON.
#[derive(Serialize)]
pub struct Summary {
    pub schema: u32,
    /// The plan's quota as any run last saw it.
    pub quota: Vec<QuotaReading>,
    pub totals: GrandTotal,
    /// What was spent on each day, oldest first.
    pub by_day: Vec<DayRow>,
    /// What was spent in each project, dearest first.
    pub by_project: Vec<ProjectRow>,
    /// What was spent on each model, dearest first.
    pub by_model: Vec<ModelRow>,
    /// How the tasks went, for each group of like tasks.
    pub groups: Vec<TaskGroup>,
    pub unreadable_runs: UnreadableRuns,
}

/// What all the tasks of a summary cost, beside the estimate for the user's own model.
#[derive(Serialize)]
pub struct GrandTotal {
    #[serde(flatten)]
    pub spend: TaskSpend,
    #[serde(flatten)]
    pub comparison: OwnModelComparison,
}

/// What was spent on one day. Costs count on the day of their call, and tasks on the day when they began.
#[derive(Serialize)]
pub struct DayRow {
    pub day: Date,
    #[serde(flatten)]
    pub spent: PeriodSpend,
}

/// What was spent in one project's folder.
#[derive(Serialize)]
pub struct ProjectRow {
    pub project: String,
    #[serde(flatten)]
    pub spend: TaskSpend,
}

/// What was spent on one model, or on Jev.
#[derive(Serialize)]
pub struct ModelRow {
    /// The model's name, or `None` for the calls whose model is unknown.
    pub model: Option<String>,
    #[serde(flatten)]
    pub spend: TaskSpend,
}

/// How the tasks went that ran under the same conditions: the summary's eight figures, and the detail behind them.
#[derive(Serialize)]
pub struct TaskGroup {
    #[serde(flatten)]
    pub conditions: GroupConditions,
    /// The share of tasks that passed, leaving out those that ended UNVERIFIED.
    pub completion_rate: TaskRate,
    /// The share of tasks that passed with no FAIL before, leaving out those that never had a PASS or a FAIL.
    pub first_pass_rate: TaskRate,
    /// The share of tasks that failed their last attempt, did what the user forbade, or changed things well outside the
    /// request. It leaves out the same tasks as the first-pass rate.
    pub critical_failure_rate: TaskRate,
    /// The share of all tasks that came to a last attempt.
    pub takeover_rate: TaskRate,
    pub cost_per_task: Option<Cost>,
    /// The cost of all the tasks, divided by the number that passed.
    pub cost_per_verified_task: Option<Cost>,
    /// The mean of the input and output tokens on an Astra, leaving out the tasks where they are unknown.
    pub frontier_tokens_per_task: TaskRate,
    /// Jev's share of the cost, from 0 to 1, among the tasks whose cost is known.
    pub jev_share_of_cost: Option<f64>,
    pub switches_per_task: TaskRate,
    pub jev_latency_ms: Option<Latency>,
    #[serde(flatten)]
    pub counts: PrintedCounts,
    #[serde(flatten)]
    pub cost: Cost,
    /// The sum of each pair's calls, without the judge's.
    pub by_pair: BTreeMap<Pair, Sum>,
    /// The sum of the calls that followed a switch of pair, after each task's first call.
    pub switched_calls: Sum,
    /// The sum of the calls that stayed on their pair, after each task's first call.
    pub unswitched_calls: Sum,
}

/// A count divided by a number of tasks: a share of them, or a mean for each.
#[derive(Clone, Copy, Serialize)]
pub struct TaskRate {
    /// The quotient, or `None` if the denominator is zero.
    pub value: Option<f64>,
    pub numerator: u64,
    pub denominator: u64,
    /// How many tasks could not be in the denominator, because they were unverified or their figure is unknown.
    pub left_out: u64,
}

/// How long Jev took to decide calls, in milliseconds.
#[derive(Serialize)]
pub struct Latency {
    pub median: u64,
    pub p95: u64,
    pub requests: u64,
}

/// The figures in a row of a summary: a sum, and how many tasks had a part in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct TaskSpend {
    #[serde(flatten)]
    pub sum: Sum,
    pub tasks: usize,
}

/// What was spent in a day, a week or a month, with the part of each model that a chart needs.
#[derive(Clone, Default, Serialize)]
pub struct PeriodSpend {
    #[serde(flatten)]
    pub spend: TaskSpend,
    /// The known cost of each model.
    pub at_least_usd_by_model: BTreeMap<String, Usd>,
}

impl Summary {
    pub fn new(sums: SummarySums, quota: Vec<QuotaReading>, unreadable_runs: UnreadableRuns) -> Self {
        let SummarySums { groups, spent, comparison, tasks_by_day, tasks_by_project, tasks_by_model } = sums;
        let spend = TaskSpend { sum: spent.total(), tasks: tasks_by_project.values().sum() };
        let dearest_first = |name: fn(&BreakdownKey) -> String, tasks: BTreeMap<String, usize>| {
            let sums = spent.by(name);
            let with_sum = |(name, tasks)| {
                let sum = sums.get(&name).copied().unwrap_or_default();
                (name, TaskSpend { sum, tasks })
            };
            let mut spends: Vec<_> = tasks.into_iter().map(with_sum).collect();
            spends.sort_by_key(|(_, spend)| std::cmp::Reverse(spend.sum.cost.cost_at_least_usd));
            spends.into_iter()
        };
        let projects = dearest_first(|key| key.project.clone(), tasks_by_project);
        let models = dearest_first(|key| key.model.clone(), tasks_by_model);
        let model_row = |(model, spend): (String, _)| ModelRow { model: (model != UNKNOWN).then_some(model), spend };
        Self {
            schema: SCHEMA,
            quota,
            totals: GrandTotal { spend, comparison },
            by_day: DayRow::all(&spent, tasks_by_day),
            by_project: projects.map(|(project, spend)| ProjectRow { project, spend }).collect(),
            by_model: models.map(model_row).collect(),
            groups: groups.into_iter().map(TaskGroup::new).collect(),
            unreadable_runs,
        }
    }
}

impl DayRow {
    /// A row for each day on which something was spent or a task began, oldest first.
    pub fn all(spent: &Breakdown, tasks: BTreeMap<Date, usize>) -> Vec<Self> {
        let mut days: BTreeMap<Date, PeriodSpend> = BTreeMap::new();
        for ((day, model), sum) in spent.by(|key| (key.day, key.model.clone())) {
            let at_least_usd_by_model = [(model, sum.cost.cost_at_least_usd)].into();
            days.entry(day)
                .or_default()
                .merge(PeriodSpend { spend: TaskSpend { sum, tasks: 0 }, at_least_usd_by_model });
        }
        for (day, tasks) in tasks {
            days.entry(day).or_default().spend.tasks = tasks;
        }
        days.into_iter().map(|(day, spent)| Self { day, spent }).collect()
    }
}

impl PeriodSpend {
    pub fn merge(&mut self, other: Self) {
        self.spend += other.spend;
        merge_maps(&mut self.at_least_usd_by_model, other.at_least_usd_by_model, Usd::add_assign);
    }
}

impl AddAssign for TaskSpend {
    fn add_assign(&mut self, other: Self) {
        self.sum.merge(other.sum);
        self.tasks += other.tasks;
    }
}

impl TaskGroup {
    fn new(GroupSums(conditions, counts, inputs): GroupSums) -> Self {
        let per_task_excluding = |numerator: u64, left_out: u64| {
            let denominator = counts.tasks - left_out;
            TaskRate {
                value: (denominator > 0).then(|| numerator as f64 / denominator as f64),
                numerator,
                denominator,
                left_out,
            }
        };
        let [known_cost, jev_cost] = [inputs.priced.cost, inputs.priced.jev].map(|cost| cost.cost_at_least_usd);
        Self {
            conditions,
            completion_rate: per_task_excluding(counts.passed, counts.unverified),
            first_pass_rate: per_task_excluding(inputs.first_passes, inputs.never_verified),
            critical_failure_rate: per_task_excluding(inputs.critical_failures, inputs.never_verified),
            takeover_rate: per_task_excluding(inputs.takeovers, 0),
            cost_per_task: inputs.all.cost.per(counts.tasks as usize),
            cost_per_verified_task: inputs.all.cost.per(counts.passed as usize),
            frontier_tokens_per_task: per_task_excluding(
                inputs.frontier.input_tokens.saturating_add(inputs.frontier.output_tokens),
                inputs.tasks_of_unknown_frontier_use,
            ),
            jev_share_of_cost: (known_cost > Usd::ZERO).then(|| jev_cost.approximate() / known_cost.approximate()),
            switches_per_task: per_task_excluding(inputs.switches, 0),
            jev_latency_ms: Latency::of(&inputs.latencies),
            counts,
            cost: inputs.all.cost,
            by_pair: inputs.by_pair,
            switched_calls: inputs.switched,
            unswitched_calls: inputs.unswitched,
        }
    }
}

impl Latency {
    /// Takes how many requests took each number of milliseconds, and gives `None` if there were none.
    fn of(histogram: &BTreeMap<u64, u64>) -> Option<Self> {
        let requests: u64 = histogram.values().sum();
        let percentile = |percent: u64| {
            let mut seen = 0;
            histogram.iter().find_map(|(latency, count)| {
                seen += count;
                (seen * 100 >= requests * percent).then_some(*latency)
            })
        };
        Some(Self { median: percentile(50)?, p95: percentile(95)?, requests })
    }
}
