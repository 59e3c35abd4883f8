//! Where the money went: by day, by project and by model.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::own_model::{Comparison, Estimator};
use super::prices::Prices;
use super::report::{Cost, Report, TaskReport};
use super::tally::{Tallies, merge_maps};
use crate::terms::{CallKind, CallStatus, Usd};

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
/// how they are counted needs a new `FORMAT` in `store/rollups.rs`.
#[derive(Default, Serialize, Deserialize)]
pub struct Sums {
    pub tallies: Tallies,
    pub spending: Spending,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Spending {
    pub days: BTreeMap<Date, Day>,
    pub projects: BTreeMap<String, Spend>,
    pub models: BTreeMap<String, Spend>,
    pub comparison: Comparison,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    #[serde(flatten)]
    pub cost: Cost,
    pub calls: usize,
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
                sums.tallies.add(&report.run, task);
                sums.spending.add(task, project, &basis.zone);
                sums.spending.comparison += comparison;
            }
        }
    }
}

impl Sums {
    pub fn merge(&mut self, other: Self) {
        let Spending { days, projects, models, comparison } = other.spending;
        merge_maps(&mut self.spending.days, days, Day::merge);
        merge_maps(&mut self.spending.projects, projects, Spend::add_assign);
        merge_maps(&mut self.spending.models, models, Spend::add_assign);
        self.spending.comparison += comparison;
        self.tallies.merge(other.tallies);
    }
}

impl Spending {
    /// A call goes to the day on which it started, and the rest of a task to the task's.
    fn add(&mut self, task: &TaskReport, project: &str, zone: &TimeZone) {
        let day_of = |time: Timestamp| time.to_zoned_datetime(zone.clone()).date();
        let first_day = day_of(task.record.started_at);
        let mut parts: BTreeMap<(&str, Date), Spend> = BTreeMap::new();
        let mut add = |model, day, cost: Cost, calls| {
            if calls > 0 || cost != Cost::ZERO {
                *parts.entry((model, day)).or_default() += Spend { cost, calls, tasks: 0 };
            }
        };
        for call in &task.calls {
            let record = &call.record;
            let day = day_of(record.started_at);
            let generated = record.kind != CallKind::Prewarm && record.status != CallStatus::Refused;
            add(record.model.as_deref().unwrap_or(UNKNOWN_MODEL), day, record.cost_usd.into(), usize::from(generated));
            add(JEV, day, call.jev.iter().chain(&call.jev_second_opinion).map(|jev| jev.cost_usd).sum(), 0);
        }
        add(JEV, first_day, task.unused_jev_requests.iter().map(|jev| jev.cost_usd).sum(), 0);
        // The call that a killed run never recorded.
        if task.cost.cost_usd.is_none() && parts.values().all(|part| part.cost.cost_usd.is_some()) {
            parts.entry((UNKNOWN_MODEL, first_day)).or_default().cost += None.into();
        }

        self.days.entry(first_day).or_default().spend.tasks += 1;
        let in_project = self.projects.entry(project.into()).or_default();
        in_project.tasks += 1;
        let mut counted_model = None;
        for ((model, day), part) in parts {
            *in_project += part;
            let tasks = usize::from(counted_model.replace(model) != Some(model));
            *self.models.entry(model.into()).or_default() += Spend { tasks, ..part };
            let day = self.days.entry(day).or_default();
            day.spend += part;
            *day.at_least_usd_by_model.entry(model.into()).or_default() += part.cost.cost_at_least_usd;
        }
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
        self.cost += other.cost;
        self.calls += other.calls;
        self.tasks += other.tasks;
    }
}
