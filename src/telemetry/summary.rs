//! Figures over many runs. They describe what happened, and are never evidence of a saving.

use std::collections::BTreeMap;

use serde::Serialize;

use super::records::{CallRecord, JevRecord, RunRecord};
use super::report::{self, CallReport, Cost, Mode, Report, SCHEMA, Share, TaskReport};
use super::store::UnreadableRuns;
use crate::terms::{CallStatus, Cause, Family, Pair, Reason, Source, Usd, Verdict};

/// Sums only, so that memory does not grow with the records.
#[derive(Default)]
pub struct Tallies(BTreeMap<Conditions, Tally>);

/// Tasks are pooled only where all of this is the same.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Conditions {
    pub mode: Mode,
    pub jev_version: Option<String>,
    pub question_version: u32,
    pub policy_version: u32,
    pub price_date: jiff::civil::Date,
}

#[derive(Serialize)]
pub struct Summary {
    pub schema: u32,
    pub quota: Vec<super::quota::Reading>,
    pub groups: Vec<Group>,
    pub unreadable_runs: UnreadableRuns,
}

#[derive(Serialize)]
pub struct Group {
    #[serde(flatten)]
    pub conditions: Conditions,
    pub completion_rate: Rate,
    pub first_pass_rate: Rate,
    pub critical_failure_rate: Rate,
    pub takeover_rate: Rate,
    pub cost_per_task: Option<Cost>,
    /// All the cost, over the tasks that passed.
    pub cost_per_verified_task: Option<Cost>,
    pub frontier_tokens_per_task: Rate,
    /// Among the tasks whose cost is known.
    pub jev_share_of_cost: Option<f64>,
    pub switches_per_task: Rate,
    pub jev_latency_ms: Option<Latency>,
    #[serde(flatten)]
    pub tally: Tally,
}

/// `left_out` counts the tasks that could not be in the denominator: unverified, or unknown.
#[derive(Clone, Copy, Serialize)]
pub struct Rate {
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

#[derive(Default, Serialize)]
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
    #[serde(skip)]
    hidden: Counts,
}

#[derive(Default)]
struct Counts {
    never_verified: u64,
    first_passes: u64,
    critical_failures: u64,
    takeovers: u64,
    switches: u64,
    frontier_tokens: u64,
    tasks_of_unknown_frontier_use: u64,
    known_cost: Usd,
    known_jev_cost: Usd,
    /// How many requests took each number of milliseconds.
    latencies: BTreeMap<u64, u64>,
}

/// Calls that follow another of their turn, with known usage.
#[derive(Default, Serialize)]
pub struct Calls {
    pub calls: u64,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Default, Serialize)]
pub struct Agreement {
    pub compared: u64,
    pub same_choice: u64,
}

#[derive(Default, Serialize)]
pub struct Ratings {
    pub stretches: u64,
    pub partial: u64,
    pub mean_score: f64,
}

impl Tallies {
    pub fn add(&mut self, report: &Report) {
        let RunRecord { jev_version, question_version, policy_version, price_date, .. } = report.run.clone();
        for task in &report.tasks {
            let conditions = Conditions {
                mode: task.mode,
                jev_version: jev_version.clone(),
                question_version,
                policy_version,
                price_date,
            };
            self.0.entry(conditions).or_default().add_task(task);
        }
    }

    pub fn summary(self, unreadable_runs: UnreadableRuns) -> Summary {
        Summary {
            schema: SCHEMA,
            quota: Vec::new(),
            unreadable_runs,
            groups: self.0.into_iter().map(|(conditions, tally)| tally.group(conditions)).collect(),
        }
    }
}

impl Tally {
    fn add_task(&mut self, task: &TaskReport) {
        let record = &task.record;
        let counts = &mut self.hidden;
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
        task.calls.iter().for_each(|call| self.add_call(call));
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

    fn add_call(&mut self, call: &CallReport) {
        for reason in call.record.dropped_reasoning.iter().flat_map(BTreeMap::keys) {
            *self.calls_with_dropped_reasoning.entry(reason.clone()).or_default() += 1;
        }
        let Some(jev) = &call.jev else { return };
        if let Some(latency) = jev.latency_ms {
            *self.hidden.latencies.entry(latency).or_default() += 1;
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

    fn group(self, conditions: Conditions) -> Group {
        let counts = &self.hidden;
        let rate = |numerator: u64, left_out: u64| {
            let denominator = self.tasks - left_out;
            Rate {
                value: (denominator > 0).then(|| numerator as f64 / denominator as f64),
                numerator,
                denominator,
                left_out,
            }
        };
        let requests: u64 = counts.latencies.values().sum();
        let percentile = |percent: u64| {
            let mut seen = 0;
            counts.latencies.iter().find_map(|(latency, count)| {
                seen += count;
                (seen * 100 >= requests * percent).then_some(*latency)
            })
        };
        Group {
            conditions,
            completion_rate: rate(self.passed, self.unverified),
            first_pass_rate: rate(counts.first_passes, counts.never_verified),
            critical_failure_rate: rate(counts.critical_failures, counts.never_verified),
            takeover_rate: rate(counts.takeovers, 0),
            cost_per_task: self.cost.per(self.tasks as usize),
            cost_per_verified_task: self.cost.per(self.passed as usize),
            frontier_tokens_per_task: rate(counts.frontier_tokens, counts.tasks_of_unknown_frontier_use),
            jev_share_of_cost: (counts.known_cost > Usd::ZERO)
                .then(|| counts.known_jev_cost.approximate() / counts.known_cost.approximate()),
            switches_per_task: rate(counts.switches, 0),
            jev_latency_ms: percentile(50).zip(percentile(95)).map(|(median, p95)| Latency { median, p95, requests }),
            tally: self,
        }
    }
}
