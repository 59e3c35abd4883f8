//! All that a summary needs of some tasks.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::own_model::{Estimator, OwnModelComparison};
use super::tally::Tallies;
use crate::history::breakdown::{Attribution, Breakdown, day_of, merge_maps};
use crate::history::run::{Report, TaskReport};
use crate::terms::prices::Prices;

/// All that sums depend on, besides the records.
pub struct Basis {
    pub zone: TimeZone,
    /// For the estimate only. What was spent has the price of its own day.
    pub prices: Prices,
}

/// The sums of some tasks. The store keeps these, so a change to what they hold or how they are counted needs a new
/// `FORMAT` in `rollups.rs`.
#[derive(Default, Serialize, Deserialize)]
pub struct Sums {
    pub tallies: Tallies,
    pub spent: Breakdown,
    pub comparison: OwnModelComparison,
    /// How many tasks began on each day, ran in each project, and used each model.
    pub tasks_by_day: BTreeMap<Date, usize>,
    pub tasks_by_project: BTreeMap<String, usize>,
    pub tasks_by_model: BTreeMap<String, usize>,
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
                sums.add(task, Attribution { project, session: "", zone: &basis.zone });
                sums.comparison += comparison;
            }
        }
    }
}

impl Sums {
    pub fn merge(&mut self, other: Self) {
        self.tallies.merge(other.tallies);
        self.spent.merge(other.spent);
        self.comparison += other.comparison;
        let add = |tasks: &mut usize, more| *tasks += more;
        merge_maps(&mut self.tasks_by_day, other.tasks_by_day, add);
        merge_maps(&mut self.tasks_by_project, other.tasks_by_project, add);
        merge_maps(&mut self.tasks_by_model, other.tasks_by_model, add);
    }

    fn add(&mut self, task: &TaskReport, origin: Attribution<'_>) {
        let models: BTreeSet<_> = task.entries().filter_map(|(at, entry)| self.spent.add(at, entry, origin)).collect();
        for model in models {
            *self.tasks_by_model.entry(model.into()).or_default() += 1;
        }
        *self.tasks_by_day.entry(day_of(task.record.started_at, origin.zone)).or_default() += 1;
        *self.tasks_by_project.entry(origin.project.into()).or_default() += 1;
    }
}
