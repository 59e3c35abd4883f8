//! The sums behind the eight figures, kept apart for each kind of task.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::records::{CallRecord, JevRecord, RunRecord};
use super::report::{self, CallReport, Cost, Mode, Share, TaskReport};
use crate::terms::{CallStatus, Cause, Family, Pair, Reason, Source, Usd, Verdict};

/// Sums only, so that memory does not grow with the records. In order of their conditions.
#[derive(Default, Serialize, Deserialize)]
pub struct Tallies(pub Vec<(Conditions, Tally, Counts)>);

/// Tasks are pooled only where all of this is the same.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Conditions {
    pub mode: Mode,
    pub jev_version: Option<String>,
    pub question_version: u32,
    pub policy_version: u32,
    pub price_date: jiff::civil::Date,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub tasks: u64,
    pub passed: u64,
    pub failed: u64,
    pub unverified: u64,
    pub tasks_of_unknown_cost: u64,
    #[serde(flatten)]
    pub cost: Cost,
    pub by_pair: BTreeMap<Pair, Share>,
    pub fallbacks: BTreeMap<Reason, u64>,
    pub switched_calls: Calls,
    pub unswitched_calls: Calls,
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
    pub frontier_tokens: u64,
    pub tasks_of_unknown_frontier_use: u64,
    pub known_cost: Usd,
    pub known_jev_cost: Usd,
    /// How many requests took each number of milliseconds.
    pub latencies: BTreeMap<u64, u64>,
}

/// Calls that follow another of their turn, with known usage.
#[derive(Default, Serialize, Deserialize)]
pub struct Calls {
    pub calls: u64,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    #[serde(flatten)]
    pub cost: Cost,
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

    fn under(&mut self, conditions: Conditions) -> (&mut Tally, &mut Counts) {
        let index = self.0.binary_search_by(|(known, ..)| known.cmp(&conditions)).unwrap_or_else(|index| {
            self.0.insert(index, (conditions, Tally::default(), Counts::default()));
            index
        });
        let (_, tally, counts) = &mut self.0[index];
        (tally, counts)
    }
}

impl Tally {
    fn add_task(&mut self, task: &TaskReport, counts: &mut Counts) {
        let record = &task.record;
        self.tasks += 1;
        *match record.verdict {
            Verdict::Pass => &mut self.passed,
            Verdict::Fail => &mut self.failed,
            Verdict::Unverified => &mut self.unverified,
        } += 1;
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
        match on_frontier.map(|call| call.usage.total()).try_fold(0_u64, |sum, tokens| sum.checked_add(tokens?)) {
            Some(tokens) => counts.frontier_tokens = counts.frontier_tokens.saturating_add(tokens),
            None => counts.tasks_of_unknown_frontier_use += 1,
        }
        self.cost += task.cost;
        match task.cost.cost_usd {
            Some(cost) => {
                counts.known_cost += cost;
                counts.known_jev_cost += task.jev.cost_at_least_usd;
            }
            None => self.tasks_of_unknown_cost += 1,
        }
        for (pair, share) in report::by_pair(task.records()) {
            let total = self.by_pair.entry(pair).or_default();
            total.calls += share.calls;
            total.cost += share.cost;
        }
        for (reason, count) in report::reasons(task.records(), Source::Fallback) {
            *self.fallbacks.entry(reason).or_default() += count as u64;
        }
        // A task's first call is cold whatever the route, so it is on neither side of the comparison.
        task.records().filter(|call| call.is_work()).skip(1).for_each(|call| self.add_later_call(call));
        task.calls.iter().for_each(|call| self.add_call(call, counts));
    }

    fn add_later_call(&mut self, call: &CallRecord) {
        let side = if call.switched { &mut self.switched_calls } else { &mut self.unswitched_calls };
        if let (CallStatus::Completed, Some(input), Some(cached)) =
            (call.status, call.usage.input_tokens, call.usage.cached_tokens)
        {
            side.calls += 1;
            side.input_tokens = side.input_tokens.saturating_add(input);
            side.cached_tokens = side.cached_tokens.saturating_add(cached);
            side.cost += call.cost_usd.into();
        }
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
        self.cost += other.cost;
        self.switched_calls.merge(other.switched_calls);
        self.unswitched_calls.merge(other.unswitched_calls);
        merge_maps(&mut self.fallbacks, other.fallbacks, |sum, more| *sum += more);
        merge_maps(&mut self.calls_with_dropped_reasoning, other.calls_with_dropped_reasoning, |sum, more| {
            *sum += more
        });
        merge_maps(&mut self.by_pair, other.by_pair, |sum, more| {
            sum.calls += more.calls;
            sum.cost += more.cost;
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
        self.frontier_tokens = self.frontier_tokens.saturating_add(other.frontier_tokens);
        self.tasks_of_unknown_frontier_use += other.tasks_of_unknown_frontier_use;
        self.known_cost += other.known_cost;
        self.known_jev_cost += other.known_jev_cost;
        merge_maps(&mut self.latencies, other.latencies, |sum, more| *sum += more);
    }
}

impl Calls {
    fn merge(&mut self, other: Self) {
        self.calls += other.calls;
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cost += other.cost;
    }
}

pub fn merge_maps<K: Ord, V: Default>(sums: &mut BTreeMap<K, V>, more: BTreeMap<K, V>, add: impl Fn(&mut V, V)) {
    more.into_iter().for_each(|(key, value)| add(sums.entry(key).or_default(), value));
}
