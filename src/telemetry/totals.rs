//! Running totals over calls, so that a conclusion needs none of their records.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::quota::Quota;
use super::records::{CallRecord, JevRecord, RunRecord, TaskRecord};
use super::report::{Cost, Report, Share};
use crate::terms::{LastLines, Pair, Reason, Source, Step, Verdict};

#[derive(Clone, Debug, Default)]
pub struct Totals {
    calls: Cost,
    answered: Cost,
    /// Questions to Jev whose cost is not known yet.
    unanswered: usize,
    pub verification: Cost,
    /// In order of first use.
    pub by_pair: IndexMap<Pair, Share>,
    /// The rest is about the calls of the user's own turns.
    pub work_by_pair: IndexMap<Pair, usize>,
    pub decisions: BTreeMap<(Source, Option<Reason>), usize>,
    pub last_decision: Option<(Source, Option<Reason>)>,
    pub switches: usize,
    /// The first model that the upstream replaced, and what it served.
    pub reroute: Option<(String, String)>,
    pub quota: Quota,
}

/// A run at a glance.
pub struct Overview {
    pub run: RunRecord,
    pub totals: Totals,
    pub verdicts: Verdicts,
    pub last_task: Option<TaskRecord>,
}

/// How a run's tasks ended, leaving out those that were only questions.
#[derive(Clone, Default)]
pub struct Verdicts {
    pub counts: BTreeMap<Verdict, usize>,
    pub latest: Option<Latest>,
}

#[derive(Clone)]
pub struct Latest {
    number: u32,
    pub task: TaskRecord,
    /// Of its last attempt. A run that is read from the store has none.
    pub last_lines: LastLines,
}

impl Verdicts {
    /// In any order.
    pub fn add(&mut self, number: u32, task: &TaskRecord, last_lines: &LastLines) {
        if task.is_question() {
            return;
        }
        *self.counts.entry(task.verdict).or_default() += 1;
        if self.latest.as_ref().is_none_or(|latest| latest.number < number) {
            self.latest = Some(Latest { number, task: task.clone(), last_lines: last_lines.clone() });
        }
    }
}

impl Totals {
    pub fn add_call(&mut self, call: &CallRecord) {
        self.calls += call.cost_usd.into();
        if call.step == Step::Verification {
            self.verification += call.cost_usd.into();
        }
        if call.is_listed() {
            self.by_pair.entry(call.listed_pair()).or_default().add(call);
        }
        if call.is_work() {
            *self.work_by_pair.entry(call.listed_pair()).or_default() += 1;
            *self.decisions.entry((call.source, call.reason)).or_default() += 1;
            self.last_decision = Some((call.source, call.reason));
            self.switches += usize::from(call.switched);
        }
        if self.reroute.is_none() {
            self.reroute = call.model.clone().zip(call.rerouted_to().map(Into::into));
        }
        self.quota.follow(call);
    }

    pub fn add_question(&mut self) {
        self.unanswered += 1;
    }

    pub fn add_answer(&mut self, answer: &JevRecord) {
        self.unanswered = self.unanswered.saturating_sub(1);
        self.answered += answer.cost_usd.into();
    }

    pub fn jev(&self) -> Cost {
        if self.unanswered == 0 { self.answered } else { [self.answered, None.into()].into_iter().sum() }
    }

    pub fn cost(&self) -> Cost {
        [self.calls, self.jev()].into_iter().sum()
    }

    /// Of what has ended. A question that is under way counts when it is answered, as a call does.
    pub fn cost_so_far(&self) -> Cost {
        [self.calls, self.answered].into_iter().sum()
    }

    pub fn was_routed(&self) -> bool {
        self.decisions.keys().any(|(source, _)| source.is_routing())
    }
}

impl From<&Report> for Overview {
    fn from(report: &Report) -> Self {
        let mut totals = Totals { answered: report.tasks.iter().map(|task| task.jev).sum(), ..Totals::default() };
        report.calls().for_each(|call| totals.add_call(call));
        totals.quota = report.quota.clone();
        // A run that was killed may lack a call.
        if report.cost.cost_usd.is_none() {
            totals.calls += None.into();
        }
        let mut verdicts = Verdicts::default();
        for (number, task) in (0..).zip(&report.tasks) {
            verdicts.add(number, &task.record, &LastLines::default());
        }
        Self {
            run: report.run.clone(),
            totals,
            verdicts,
            last_task: report.tasks.last().map(|task| task.record.clone()),
        }
    }
}
