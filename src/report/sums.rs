//! The first step of a summary: adding tasks up.
//!
//! Everything here can be merged, so that memory does not grow with the records, and [`rollups`](super::rollups) can
//! cache the sums of each part of the past. Rates and means, which cannot be merged, are worked out from the result in
//! [`summary`](super::summary).

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::own_model::OwnModelComparison;
use crate::history::breakdown::{Attribution, Breakdown, day_of, merge_maps};
use crate::history::run::{CallReport, TaskMode, TaskReport};
use crate::ledger::records::{JevRecord, QuestionAuthor, RunRecord, TaskRecord};
use crate::ledger::sum::{Sum, SumEntry};
use crate::ledger::totals::Totals;
use crate::terms::prices::Prices;
use crate::terms::{CallStatus, Cause, Family, Pair, Reason, Verdict};

/// All that a summary needs to know of some tasks, added up.
///
/// The store caches these as JSON, so a change to what they hold, or to how it is counted, needs a new `FORMAT` in
/// [`rollups`](super::rollups).
#[derive(Default, Serialize, Deserialize)]
pub struct SummarySums {
    /// How the tasks went, for each group of like tasks, in order of the groups' conditions.
    #[serde(rename = "tallies")]
    pub groups: Vec<GroupSums>,
    /// What the tasks cost, by day, project and model.
    pub spent: Breakdown,
    /// What the same tokens would have cost on the user's own model, and what we added.
    pub comparison: OwnModelComparison,
    /// How many tasks began on each day.
    pub tasks_by_day: BTreeMap<Date, usize>,
    pub tasks_by_project: BTreeMap<String, usize>,
    /// How many tasks used each model. A task counts once for each model that it used.
    pub tasks_by_model: BTreeMap<String, usize>,
}

/// All that [`SummarySums`] depend on besides the records. Cached sums are used only on the same basis.
pub struct SummaryBasis {
    /// The time zone that decides on which day something happened.
    pub zone: TimeZone,
    /// Today's prices, which are only for the estimates. What was spent keeps the price of its own day.
    pub prices: Prices,
}

/// The sums of one group of like tasks: what they have in common, the counts that a summary prints as they are, and the
/// inputs of its rates. It becomes a [`TaskGroup`](super::summary::TaskGroup).
#[derive(Serialize, Deserialize)]
pub struct GroupSums(pub GroupConditions, pub PrintedCounts, pub RateInputs);

/// How a task was run. Tasks are pooled in one group only if all of this is the same.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GroupConditions {
    pub mode: TaskMode,
    /// The pinned version of Jev, or `None` with a decider service.
    pub jev_version: Option<String>,
    pub question_version: QuestionAuthor,
    /// The version of our routing rules.
    pub policy_version: u32,
    pub price_date: Date,
}

/// The counts of a group that a summary's JSON has just as they are here, so the fields' names are public.
#[derive(Default, Serialize, Deserialize)]
pub struct PrintedCounts {
    pub tasks: u64,
    pub passed: u64,
    pub failed: u64,
    pub unverified: u64,
    pub tasks_of_unknown_cost: u64,
    /// How many calls each kind of failure sent to the baseline.
    pub fallbacks: BTreeMap<Reason, u64>,
    /// On how many calls the upstream withheld earlier reasoning, by the reason that it gave.
    pub calls_with_dropped_reasoning: BTreeMap<String, u64>,
    /// How often `jev.shadow_model` agreed with the pinned Jev, by the version that it resolved to.
    pub agreement_with_pin: BTreeMap<String, Agreement>,
    /// How a decider service rated the work of each pair.
    pub competence: BTreeMap<Pair, Ratings>,
}

/// The sums of a group from which its rates, means and tables of cost are made. The field names are stored in the
/// cached rollups, and are no part of the summary's JSON.
#[derive(Default, Serialize, Deserialize)]
pub struct RateInputs {
    /// How many tasks ended UNVERIFIED without ever failing. A task that failed once has missed its first pass, however
    /// it ended, so it is not among these.
    pub never_verified: u64,
    /// How many tasks passed with no FAIL before.
    pub first_passes: u64,
    /// How many tasks failed their last attempt, or overstepped in any attempt: they did what the user forbade, or
    /// changed things well outside the request.
    pub critical_failures: u64,
    /// How many tasks came to a last attempt.
    pub takeovers: u64,
    pub switches: u64,
    /// How many tasks are left out of [`Self::frontier`], because a call of theirs on such a model has unknown tokens.
    pub tasks_of_unknown_frontier_use: u64,
    /// The sum of all the tasks.
    pub all: Sum,
    /// The sum of the tasks whose cost is known.
    pub priced: Sum,
    /// The sum of the calls on an Astra or an unknown model, in the tasks where all such calls' tokens are known. They
    /// count whether or not their pair was offered as the frontier.
    pub frontier: Sum,
    /// The sum of each pair's calls, without the judge's.
    pub by_pair: BTreeMap<Pair, Sum>,
    /// The sum of the calls that ran on another pair than the call before. It counts only the main agent's completed
    /// calls whose usage is known, and never a task's first.
    pub switched: Sum,
    /// The sum of the calls that stayed on their pair, counted like [`Self::switched`].
    pub unswitched: Sum,
    /// How many requests to Jev took each number of milliseconds.
    pub latencies: BTreeMap<u64, u64>,
}

/// How often the two versions of Jev chose the same pair, out of the calls on which both chose. One is the pinned
/// version, `jev.model`, which routes. The other is `jev.shadow_model`, which is asked only for comparison.
#[derive(Default, Serialize, Deserialize)]
pub struct Agreement {
    pub compared: u64,
    pub same_choice: u64,
}

/// A decider service's ratings of one pair's work, taken together. When it chooses the pair for a call, the service may
/// also rate the stretch of work before it. That rating counts for each pair that worked in the stretch.
#[derive(Default, Serialize, Deserialize)]
pub struct Ratings {
    /// How many stretches of work were rated.
    pub stretches: u64,
    /// How many of those stretches the service saw only in part.
    pub partial: u64,
    /// The mean of the ratings of how competent the work was, from 0 to 1.
    pub mean_score: f64,
}

impl SummarySums {
    /// Adds one task, for which `comparison` is the estimate on the user's own model.
    pub fn add(&mut self, run: &RunRecord, task: &TaskReport, comparison: OwnModelComparison, zone: &TimeZone) {
        // `bench compare` grades its tasks by checks of its own, so they count as spending but are in no group.
        if run.comparison.is_none() {
            let GroupSums(_, counts, inputs) = self.group(GroupConditions::of(run, task));
            let totals = task.totals();
            counts.add_task(task, &totals);
            inputs.add_task(task, totals);
        }
        let project = task.record.folder(run);
        // A summary has no rows for sessions, so they are not kept apart.
        let attribution = Attribution { project, session: "", zone };
        let mut models = BTreeSet::new();
        for (at, entry) in task.entries() {
            models.extend(self.spent.add(at, entry, attribution));
        }
        for model in models {
            *self.tasks_by_model.entry(model.into()).or_default() += 1;
        }
        *self.tasks_by_day.entry(day_of(task.record.started_at, zone)).or_default() += 1;
        *self.tasks_by_project.entry(project.into()).or_default() += 1;
        self.comparison += comparison;
    }

    pub fn merge(&mut self, other: Self) {
        for GroupSums(conditions, more_counts, more_inputs) in other.groups {
            let GroupSums(_, counts, inputs) = self.group(conditions);
            counts.merge(more_counts);
            inputs.merge(more_inputs);
        }
        self.spent.merge(other.spent);
        self.comparison += other.comparison;
        merge_maps(&mut self.tasks_by_day, other.tasks_by_day, usize::add_assign);
        merge_maps(&mut self.tasks_by_project, other.tasks_by_project, usize::add_assign);
        merge_maps(&mut self.tasks_by_model, other.tasks_by_model, usize::add_assign);
    }

    /// The group with these conditions, which is inserted if it is new.
    fn group(&mut self, conditions: GroupConditions) -> &mut GroupSums {
        let index = match self.groups.binary_search_by(|GroupSums(known, ..)| known.cmp(&conditions)) {
            Ok(index) => index,
            Err(index) => {
                self.groups.insert(index, GroupSums(conditions, PrintedCounts::default(), RateInputs::default()));
                index
            }
        };
        &mut self.groups[index]
    }
}

impl GroupConditions {
    fn of(run: &RunRecord, task: &TaskReport) -> Self {
        Self {
            mode: task.mode,
            jev_version: run.jev_version.clone(),
            question_version: run.question_version,
            policy_version: run.policy_version,
            price_date: run.price_date,
        }
    }
}

impl PrintedCounts {
    fn add_task(&mut self, task: &TaskReport, totals: &Totals) {
        self.tasks += 1;
        match task.record.verdict {
            Verdict::Pass => self.passed += 1,
            Verdict::Fail => self.failed += 1,
            Verdict::Unverified => self.unverified += 1,
        }
        self.tasks_of_unknown_cost += u64::from(task.cost.cost_usd.is_none());
        for (reason, count) in totals.fallbacks() {
            *self.fallbacks.entry(reason).or_default() += count as u64;
        }
        for call in &task.calls {
            self.add_call(call);
        }
    }

    fn add_call(&mut self, call: &CallReport) {
        for reason in call.record.dropped_reasoning.iter().flat_map(BTreeMap::keys) {
            *self.calls_with_dropped_reasoning.entry(reason.clone()).or_default() += 1;
        }
        let Some(jev) = &call.jev else { return };
        if let Some(choice) = &jev.choice
            && let Some(JevRecord { resolved_version: Some(version), choice: Some(second_choice), .. }) =
                &call.jev_second_opinion
        {
            let agreement = self.agreement_with_pin.entry(version.clone()).or_default();
            agreement.compared += 1;
            agreement.same_choice += u64::from(second_choice == choice);
        }
        let Some(assessment) = &jev.assessment else { return };
        for pair in &assessment.pairs {
            let ratings = self.competence.entry(pair.clone()).or_default();
            ratings.stretches += 1;
            ratings.partial += u64::from(assessment.partial);
            ratings.mean_score += (assessment.score - ratings.mean_score) / ratings.stretches as f64;
        }
    }

    fn merge(&mut self, other: Self) {
        self.tasks += other.tasks;
        self.passed += other.passed;
        self.failed += other.failed;
        self.unverified += other.unverified;
        self.tasks_of_unknown_cost += other.tasks_of_unknown_cost;
        merge_maps(&mut self.fallbacks, other.fallbacks, u64::add_assign);
        merge_maps(&mut self.calls_with_dropped_reasoning, other.calls_with_dropped_reasoning, u64::add_assign);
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

impl RateInputs {
    fn add_task(&mut self, task: &TaskReport, totals: Totals) {
        self.add_outcome(&task.record);
        self.switches += task.switches as u64;
        self.all.merge(totals.sum());
        if task.cost.cost_usd.is_some() {
            self.priced.merge(totals.sum());
        }
        merge_maps(&mut self.by_pair, totals.by_pair, Sum::merge);

        // A call of unknown model may have run on an Astra.
        let may_be_astra = |model: Option<&str>| model.is_none_or(|model| Family::of(model) == Some(Family::Astra));
        let frontier: Sum =
            task.records().filter(|call| may_be_astra(call.model.as_deref())).map(SumEntry::Call).collect();
        if frontier.lacks_tokens {
            self.tasks_of_unknown_frontier_use += 1;
        } else {
            self.frontier.merge(frontier);
        }

        // A task's first call is cold whatever the route, so it counts as neither switched nor unswitched.
        for call in task.records().filter(|call| call.is_work()).skip(1) {
            let sum = Sum::from_iter([SumEntry::Call(call)]);
            if call.status == CallStatus::Completed && !sum.lacks_tokens {
                let side = if call.switched { &mut self.switched } else { &mut self.unswitched };
                side.merge(sum);
            }
        }
        for latency in task.calls.iter().filter_map(|call| call.jev.as_ref()?.latency_ms) {
            *self.latencies.entry(latency).or_default() += 1;
        }
    }

    fn add_outcome(&mut self, task: &TaskRecord) {
        let failures = || task.verifications.iter().filter(|attempt| attempt.verdict == Verdict::Fail);
        let has_failed = failures().next().is_some();
        let has_overstepped = failures().any(|attempt| matches!(attempt.cause, Some(Cause::Scope | Cause::Permission)));
        let failed_its_last_attempt = task.verdict == Verdict::Fail && task.takeover.is_some();
        self.never_verified += u64::from(task.verdict == Verdict::Unverified && !has_failed);
        self.first_passes += u64::from(task.verdict == Verdict::Pass && !has_failed);
        self.critical_failures += u64::from(has_overstepped || failed_its_last_attempt);
        self.takeovers += u64::from(task.takeover.is_some());
    }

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
        merge_maps(&mut self.latencies, other.latencies, u64::add_assign);
    }
}
