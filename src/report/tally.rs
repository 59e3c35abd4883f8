//! The sums behind the eight figures, kept apart for each kind of task.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::history::breakdown::merge_maps;
use crate::history::run::{CallReport, Mode, TaskReport};

use crate::ledger::records::{JevRecord, QuestionAsked, RunRecord};
use crate::ledger::sum::{Entry, Sum};
use crate::terms::{CallStatus, Cause, Family, Pair, Reason, Verdict};

/// Sums only, so that memory does not grow with the records. In order of their conditions.
#[derive(Default, Serialize, Deserialize)]
pub struct Tallies(pub Vec<(Conditions, TaskTally, Counts)>);

/// Tasks are pooled only where all of this is the same.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Conditions {
    pub mode: Mode,
    pub jev_version: Option<String>,
    pub question_version: QuestionAsked,
    pub policy_version: u32,
    pub price_date: jiff::civil::Date,
}

#[derive(Default, Serialize, Deserialize)]
pub struct TaskTally {
    pub tasks: u64,
    pub passed: u64,
    pub failed: u64,
    pub unverified: u64,
    pub tasks_of_unknown_cost: u64,
    pub fallbacks: BTreeMap<Reason, u64>,
    /// Calls on which the upstream withheld earlier reasoning, by its reason.
    pub calls_with_dropped_reasoning: BTreeMap<String, u64>,
    /// By the version that `jev.shadow_model` resolved to.
    pub agreement_with_pin: BTreeMap<String, Agreement>,
    pub competence: BTreeMap<Pair, Ratings>,
}

/// What the rates are made from. Reports do not print these.
#[derive(Default, Serialize, Deserialize)]
pub struct Counts {
    pub never_verified: u64,
    pub first_passes: u64,
    pub critical_failures: u64,
    pub takeovers: u64,
    pub switches: u64,
    pub tasks_of_unknown_frontier_use: u64,
    pub all: Sum,
    /// The tasks whose cost is known.
    pub priced: Sum,
    /// The calls on an Astra, in the tasks where all their tokens are known.
    pub frontier: Sum,
    pub by_pair: BTreeMap<Pair, Sum>,
    /// These two are of calls that follow another of their turn, with known usage.
    pub switched: Sum,
    pub unswitched: Sum,
    /// How many requests took each number of milliseconds.
    pub latencies: BTreeMap<u64, u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Agreement {
    pub compared: u64,
    pub same_choice: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Ratings {
    pub stretches: u64,
    pub partial: u64,
    pub mean_score: f64,
}

impl Tallies {
    pub fn add(&mut self, run: &RunRecord, task: &TaskReport) {
        let (tally, counts) = self.under(Conditions {
            mode: task.mode,
            jev_version: run.jev_version.clone(),
            question_version: run.question_version,
            policy_version: run.policy_version,
            price_date: run.price_date,
        });
        tally.add_task(task, counts);
    }

    pub fn merge(&mut self, other: Self) {
        for (conditions, more_tally, more_counts) in other.0 {
            let (tally, counts) = self.under(conditions);
            tally.merge(more_tally);
            counts.merge(more_counts);
        }
    }

    fn under(&mut self, conditions: Conditions) -> (&mut TaskTally, &mut Counts) {
        let index = self.0.binary_search_by(|(known, ..)| known.cmp(&conditions)).unwrap_or_else(|index| {
            self.0.insert(index, (conditions, TaskTally::default(), Counts::default()));
            index
        });
        let (_, tally, counts) = &mut self.0[index];
        (tally, counts)
    }
}

impl TaskTally {
    fn add_task(&mut self, task: &TaskReport, counts: &mut Counts) {
        let record = &task.record;
        self.tasks += 1;
        match record.verdict {
            Verdict::Pass => self.passed += 1,
            Verdict::Fail => self.failed += 1,
            Verdict::Unverified => self.unverified += 1,
        }
        let overstepped = record.verifications.iter().any(|attempt| {
            attempt.verdict == Verdict::Fail && matches!(attempt.cause, Some(Cause::Scope | Cause::Permission))
        });
        let beyond_root = record.verdict == Verdict::Fail && record.takeover.is_some();
        counts.critical_failures += u64::from(overstepped || beyond_root);
        // A task that failed has had its first pass, however it ended.
        let has_failed = record.verifications.iter().any(|attempt| attempt.verdict == Verdict::Fail);
        counts.never_verified += u64::from(record.verdict == Verdict::Unverified && !has_failed);
        counts.first_passes += u64::from(record.verdict == Verdict::Pass && !has_failed);
        counts.takeovers += u64::from(record.takeover.is_some());
        counts.switches += task.switches as u64;

        let on_frontier = task
            .records()
            .filter(|call| call.model.as_deref().is_none_or(|model| Family::of(model) == Some(Family::Astra)));
        match on_frontier.map(Entry::Call).collect() {
            Sum { lacks_tokens: true, .. } => counts.tasks_of_unknown_frontier_use += 1,
            known => counts.frontier.merge(known),
        }
        let totals = task.totals();
        counts.all.merge(totals.sum());
        match task.cost.cost_usd {
            Some(_) => counts.priced.merge(totals.sum()),
            None => self.tasks_of_unknown_cost += 1,
        }
        for (reason, count) in totals.fallbacks() {
            *self.fallbacks.entry(reason).or_default() += count as u64;
        }
        merge_maps(&mut counts.by_pair, totals.by_pair, Sum::merge);

        // A task's first call is cold whatever the route, so it is on neither side of the comparison.
        for call in task.records().filter(|call| call.is_work()).skip(1) {
            let later = Sum::from_iter([Entry::Call(call)]);
            if call.status == CallStatus::Completed && !later.lacks_tokens {
                let side = if call.switched { &mut counts.switched } else { &mut counts.unswitched };
                side.merge(later);
            }
        }
        task.calls.iter().for_each(|call| self.add_call(call, counts));
    }

    fn add_call(&mut self, call: &CallReport, counts: &mut Counts) {
        for reason in call.record.dropped_reasoning.iter().flat_map(BTreeMap::keys) {
            *self.calls_with_dropped_reasoning.entry(reason.clone()).or_default() += 1;
        }
        let Some(jev) = &call.jev else { return };
        if let Some(latency) = jev.latency_ms {
            *counts.latencies.entry(latency).or_default() += 1;
        }
        if let Some(JevRecord { resolved_version: Some(version), choice: second @ Some(_), .. }) =
            &call.jev_second_opinion
            && jev.choice.is_some()
        {
            let agreement = self.agreement_with_pin.entry(version.clone()).or_default();
            agreement.compared += 1;
            agreement.same_choice += u64::from(*second == jev.choice);
        }
        for (rated, pair) in jev.assessment.iter().flat_map(|rated| rated.pairs.iter().map(move |pair| (rated, pair))) {
            let ratings = self.competence.entry(pair.clone()).or_default();
            ratings.stretches += 1;
            ratings.partial += u64::from(rated.partial);
            ratings.mean_score += (rated.score - ratings.mean_score) / ratings.stretches as f64;
        }
    }

    fn merge(&mut self, other: Self) {
        self.tasks += other.tasks;
        self.passed += other.passed;
        self.failed += other.failed;
        self.unverified += other.unverified;
        self.tasks_of_unknown_cost += other.tasks_of_unknown_cost;
        merge_maps(&mut self.fallbacks, other.fallbacks, |sum, more| *sum += more);
        merge_maps(&mut self.calls_with_dropped_reasoning, other.calls_with_dropped_reasoning, |sum, more| {
            *sum += more
        });
        merge_maps(&mut self.agreement_with_pin, other.agreement_with_pin, |sum, more| {
            sum.compared += more.compared;
            sum.same_choice += more.same_choice;
        });
        merge_maps(&mut self.competence, other.competence, |sum, more| {
            sum.stretches += more.stretches;
            sum.partial += more.partial;
            sum.mean_score += (more.mean_score - sum.mean_score) * (more.stretches as f64 / sum.stretches as f64);
        });
    }
}

impl Counts {
    fn merge(&mut self, other: Self) {
        self.never_verified += other.never_verified;
        self.first_passes += other.first_passes;
        self.critical_failures += other.critical_failures;
        self.takeovers += other.takeovers;
        self.switches += other.switches;
        self.tasks_of_unknown_frontier_use += other.tasks_of_unknown_frontier_use;
        self.all.merge(other.all);
        self.priced.merge(other.priced);
        self.frontier.merge(other.frontier);
        self.switched.merge(other.switched);
        self.unswitched.merge(other.unswitched);
        merge_maps(&mut self.by_pair, other.by_pair, Sum::merge);
        merge_maps(&mut self.latencies, other.latencies, |sum, more| *sum += more);
    }
}
