//! In a `--shadow` run Jev is asked and not followed. This file sums up its choices, and estimates their cost.

use std::collections::BTreeMap;

use serde::Serialize;

use super::estimate::{EstimateRange, LeftOut, Route};
use super::recorded;
use super::routes::RoutePricer;
use super::settings::ReplaySettings;
use crate::history::run::{RunReport, TaskMode};
use crate::platform::text::{counted, joined};
use crate::terms::{Pair, Usd};

/// Collects the shadow tasks of some runs, for a [`ShadowSummary`].
pub struct ShadowTasks<'a> {
    settings: ReplaySettings<'a>,
    pricers: BTreeMap<TaskMode, RoutePricer<'a>>,
    tasks: usize,
    /// How many calls each pair would have served.
    choices: BTreeMap<Pair, usize>,
}

/// The summary of some shadow tasks: which pairs Jev would have chosen, and what following it would have cost.
#[derive(Serialize)]
pub struct ShadowSummary {
    tasks: usize,
    /// How many calls each pair would have served.
    choices: BTreeMap<Pair, usize>,
    /// The estimated cost of the tasks on Jev's choices, with Jev and the judge.
    estimated_as_advised_usd: Option<EstimateRange<Usd>>,
    /// The cost of the tasks as they ran, estimated by the same model of the cache so that the two can be compared.
    estimated_as_ran_usd: Option<EstimateRange<Usd>>,
}

impl<'a> ShadowTasks<'a> {
    pub fn new(settings: ReplaySettings<'a>) -> Self {
        Self { settings, pricers: BTreeMap::new(), tasks: 0, choices: BTreeMap::new() }
    }

    /// Adds a run's shadow tasks, and ignores its others.
    pub fn add(&mut self, mut report: RunReport) {
        report.tasks.retain(|task| task.mode == TaskMode::Shadow);
        self.tasks += report.tasks.len();
        for call in report.tasks.iter().flat_map(|task| &task.calls) {
            if let Some(choice) = recorded::advised_pair(call) {
                *self.choices.entry(choice).or_default() += 1;
            }
        }
        recorded::add_run(&report, &mut self.pricers, self.settings, &mut LeftOut::default());
    }

    /// Sums up the tasks that were added. `None` if none of their calls has advice from Jev.
    pub fn answer(mut self) -> Option<ShadowSummary> {
        let group = self.pricers.remove(&TaskMode::Shadow).and_then(|pricer| pricer.into_group(""));
        let range = |route| group.as_ref()?.cost_on(&route);
        (!self.choices.is_empty()).then(|| ShadowSummary {
            tasks: self.tasks,
            estimated_as_advised_usd: range(Route::AsAdvised),
            estimated_as_ran_usd: range(Route::AsRan),
            choices: self.choices,
        })
    }
}

impl ShadowSummary {
    /// The answer in words, for a conclusion or a summary.
    pub fn sentence(&self) -> String {
        let choices = joined(self.choices.iter().map(|(pair, calls)| format!("{pair} ×{calls}")), ", ");
        let cost = match self.estimated_as_advised_usd.zip(self.estimated_as_ran_usd) {
            Some((advised, ran)) => format!("ESTIMATED cost {advised} in place of {ran}, if that work had passed"),
            None => "What that would have cost is UNKNOWN".into(),
        };
        format!("In {}, Jev would have chosen {choices}. {cost}.", counted(self.tasks, "task"))
    }
}
