//! Where the money went: by day, by project and by model.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::own_model::{Estimator, OwnModelComparison};
use super::run::{Report, TaskReport};
use super::tally::{Tallies, merge_maps};
use crate::ledger::sum::{Entry, Sum};
use crate::terms::prices::Prices;
use crate::terms::{Cost, Usd};

/// Stands among the models for all requests to Jev, which are not calls.
pub const JEV: &str = "jev";
pub const UNKNOWN_MODEL: &str = "UNKNOWN";

/// All that sums depend on, besides the records.
pub struct Basis {
    pub zone: TimeZone,
    /// For the estimate only. What was spent has the price of its own day.
    pub prices: Prices,
}

/// All that a summary needs of some tasks. The store keeps these, so a change to what they hold or
/// how they are counted needs a new `FORMAT` in `rollups.rs`.
#[derive(Default, Serialize, Deserialize)]
pub struct Sums {
    pub tallies: Tallies,
    pub spending: SpendBreakdown,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SpendBreakdown {
    pub days: BTreeMap<Date, Day>,
    pub projects: BTreeMap<String, Spend>,
    pub models: BTreeMap<String, Spend>,
    pub comparison: OwnModelComparison,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    #[serde(flatten)]
    pub sum: Sum,
    pub tasks: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Day {
    #[serde(flatten)]
    pub spend: Spend,
    pub at_least_usd_by_model: BTreeMap<String, Usd>,
}

/// Sums for each task's folder, which is what `--project` chooses by.
#[derive(Default, Serialize, Deserialize)]
pub struct SumsByProject(pub BTreeMap<String, Sums>);

impl SumsByProject {
    /// Takes the tasks that started at a wanted time.
    pub fn add(&mut self, report: &Report, basis: &Basis, is_wanted: impl Fn(Timestamp) -> bool) {
        let mut estimator = Estimator::new(&basis.prices);
        for task in &report.tasks {
            // Every task is estimated, since it leaves its cache to the next.
            let comparison = estimator.compare(task);
            if is_wanted(task.record.started_at) {
                let project = task.record.project.as_ref().unwrap_or(&report.run.project);
                let sums = self.0.entry(project.clone()).or_default();
                // A comparison has its own results, by checks of its own.
                if report.run.comparison.is_none() {
                    sums.tallies.add(&report.run, task);
                }
                sums.spending.add(task, project, &basis.zone);
                sums.spending.comparison += comparison;
            }
        }
    }
}

impl Sums {
    pub fn merge(&mut self, other: Self) {
        let SpendBreakdown { days, projects, models, comparison } = other.spending;
        merge_maps(&mut self.spending.days, days, Day::merge);
        merge_maps(&mut self.spending.projects, projects, Spend::add_assign);
        merge_maps(&mut self.spending.models, models, Spend::add_assign);
        self.spending.comparison += comparison;
        self.tallies.merge(other.tallies);
    }
}

impl SpendBreakdown {
    /// A call goes to the day on which it started, and the rest of a task to the task's.
    fn add(&mut self, task: &TaskReport, project: &str, zone: &TimeZone) {
        let day_of = |time: Timestamp| time.to_zoned_datetime(zone.clone()).date();
        let mut parts: BTreeMap<(&str, Date), Sum> = BTreeMap::new();
        for (time, entry) in task.entries() {
            let model = match entry {
                Entry::Call(call) => call.served_model().unwrap_or(UNKNOWN_MODEL),
                Entry::Question(_) => JEV,
                Entry::Amount(_) => UNKNOWN_MODEL,
            };
            parts.entry((model, day_of(time))).or_default().add(entry);
        }
        parts.retain(|_, sum| sum.calls > 0 || sum.cost != Cost::ZERO);

        self.days.entry(day_of(task.record.started_at)).or_default().spend.tasks += 1;
        let in_project = self.projects.entry(project.into()).or_default();
        in_project.tasks += 1;
        let mut counted_model = None;
        for ((model, day), sum) in parts {
            let part = Spend { sum, tasks: 0 };
            *in_project += part;
            // A task counts once for a model, on however many days it used it.
            let tasks = usize::from(counted_model != Some(model));
            counted_model = Some(model);
            *self.models.entry(model.into()).or_default() += Spend { tasks, ..part };
            self.days.entry(day).or_default().add(model, sum);
        }
    }
}

impl Day {
    pub fn add(&mut self, model: &str, sum: Sum) {
        self.spend.sum.merge(sum);
        *self.at_least_usd_by_model.entry(model.into()).or_default() += sum.cost.cost_at_least_usd;
    }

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
