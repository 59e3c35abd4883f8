//! Running totals of a task or a run. The lines that are shown during a run, and its conclusion, are made from these,
//! and so need no record of any call.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::quota::QuotaChanges;
use super::records::{CallRecord, JevRecord, RunRecord, TaskRecord};
use super::sum::{Sum, SumEntry};
use crate::terms::prices::QUESTION_AT_MOST;
use crate::terms::{CallStatus, LastLines, Pair, PairSource, Reason, Role, Usd, Verdict};

/// The running totals of one task or one run: a [`Sum`] of its cost and tokens, and what else is shown of its calls,
/// such as the pairs, the fallbacks and the quota.
///
/// "Work" here means the calls of the user's own turns, as in [`CallRecord::is_work`].
#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// The sum of the calls that have ended and the questions that have been answered.
    settled: Sum,
    /// How many questions to Jev are under way, so that their cost is not known yet.
    unanswered_questions: usize,
    /// How many questions to Jev have ended without a cost, as when the answer came too late.
    unpriced_questions: usize,
    /// How many calls may have been billed, but have no known cost.
    pub uncounted_calls: usize,
    /// A sum of the [listed](CallRecord::is_listed) calls for each pair, in order of first use.
    pub by_pair: IndexMap<Pair, Sum>,
    /// How many calls of the work each pair served, in order of first use.
    pub work_by_pair: IndexMap<Pair, usize>,
    /// How many calls of the work were decided by each source, for each reason.
    pub decisions: BTreeMap<(PairSource, Option<Reason>), usize>,
    /// The source and the reason of the work's latest call.
    pub last_decision: Option<(PairSource, Option<Reason>)>,
    /// How many calls of the work ran on another pair than their thread's previous call.
    pub switches: usize,
    /// Whether a call of the work has completed after a switch of model, and not merely of effort.
    pub has_switched_models: bool,
    /// The model of the work's latest call.
    last_model: Option<String>,
    /// The pair that last served as the planner, if one did.
    pub planner: Option<Pair>,
    /// The pair of the work's latest call. The conclusion names it beside the planner, as the pair that finished.
    pub finisher: Option<Pair>,
    /// The first model that the upstream replaced, and the model that it served instead.
    pub reroute: Option<(String, String)>,
    pub quota: QuotaChanges,
}

impl Totals {
    pub fn add_call(&mut self, call: &CallRecord) {
        self.settled.add(SumEntry::Call(call));
        self.uncounted_calls += usize::from(call.is_uncounted());
        if call.is_listed() {
            self.by_pair.entry(call.listed_pair()).or_default().add(SumEntry::Call(call));
        }
        if call.is_work() {
            self.add_work(call);
        }
        if self.reroute.is_none()
            && let (Some(asked), Some(served)) = (&call.model, call.rerouted_to())
        {
            self.reroute = Some((asked.clone(), served.into()));
        }
        self.quota.follow(call);
    }

    fn add_work(&mut self, call: &CallRecord) {
        *self.work_by_pair.entry(call.listed_pair()).or_default() += 1;
        *self.decisions.entry((call.source, call.reason)).or_default() += 1;
        self.last_decision = Some((call.source, call.reason));
        self.switches += usize::from(call.switched);
        let is_on_another_model = self.last_model.is_some() && self.last_model != call.model;
        self.has_switched_models |= call.switched && is_on_another_model && call.status == CallStatus::Completed;
        self.last_model.clone_from(&call.model);
        self.finisher = call.pair();
        if call.role == Some(Role::Planner) {
            self.planner = call.pair();
        }
    }

    /// Counts a question to Jev as under way, until [`Self::settle_question`] settles it.
    pub fn begin_question(&mut self) {
        self.unanswered_questions += 1;
    }

    /// Settles a question that [`Self::begin_question`] counted, and adds its cost.
    pub fn settle_question(&mut self, answer: &JevRecord) {
        self.unanswered_questions = self.unanswered_questions.saturating_sub(1);
        self.add(SumEntry::Question(answer.cost_usd));
    }

    /// Adds something that has ended. A [`SumEntry::Question`] counts as settled, unlike in [`Self::begin_question`].
    pub fn add(&mut self, entry: SumEntry<'_>) {
        self.unpriced_questions += usize::from(matches!(entry, SumEntry::Question(None)));
        match entry {
            SumEntry::Call(call) => self.add_call(call),
            _ => self.settled.add(entry),
        }
    }

    /// The cost and tokens so far. The cost is a lower bound while a question to Jev is under way.
    pub fn sum(&self) -> Sum {
        let mut sum = self.settled;
        if self.unanswered_questions > 0 {
            sum.add(SumEntry::Question(None));
        }
        sum
    }

    /// The known cost, plus the most that each question of unknown cost can have come to. Calls of unknown cost have no
    /// such bound, so they are left to [`Self::uncounted_calls`].
    pub fn at_most_apart_from_uncounted(&self) -> Usd {
        self.settled.cost.cost_at_least_usd
            + QUESTION_AT_MOST.times(self.unanswered_questions + self.unpriced_questions)
    }

    /// The cost and tokens of what has ended. Unlike in [`Self::sum`], a question under way leaves the cost exact: it
    /// counts only once it is answered, as a call does.
    pub fn settled_sum(&self) -> Sum {
        self.settled
    }

    /// How many calls are listed in [`Self::by_pair`].
    pub fn listed_calls(&self) -> usize {
        self.by_pair.values().map(|sum| sum.calls).sum()
    }

    /// How many calls of the work each kind of failure sent to the baseline. Choosing to do without Jev is no failure.
    pub fn fallbacks(&self) -> impl Iterator<Item = (Reason, usize)> {
        self.decisions.iter().filter_map(|(decision, count)| match *decision {
            (PairSource::Fallback, Some(reason)) if reason != Reason::NoJev => Some((reason, *count)),
            _ => None,
        })
    }

    /// Whether Jev's choice for any call of the work was only recorded, in shadow mode or for want of a proof.
    pub fn was_in_shadow(&self) -> bool {
        self.decisions.keys().any(|(_, reason)| matches!(reason, Some(Reason::Shadow | Reason::Unproven)))
    }

    /// Whether we chose the pair for any call of the work.
    pub fn was_routed(&self) -> bool {
        self.decisions.keys().any(|(source, _)| source.is_routing())
    }
}

impl<'a> FromIterator<SumEntry<'a>> for Totals {
    fn from_iter<I: IntoIterator<Item = SumEntry<'a>>>(entries: I) -> Self {
        let mut totals = Self::default();
        for entry in entries {
            totals.add(entry);
        }
        totals
    }
}

/// All that is shown in a run's conclusion, the few lines that are printed when Codex exits. Reports also make one from
/// a stored run.
pub struct Overview {
    pub run: RunRecord,
    pub totals: Totals,
    pub verdicts: VerdictCounts,
    /// The run's last task, even if it changed nothing. Its verdict is shown if no task is counted.
    pub last_task: Option<TaskRecord>,
}

/// How a run's tasks ended, leaving out those that [had nothing to verify](TaskRecord::changed_nothing).
#[derive(Clone, Default)]
pub struct VerdictCounts {
    pub counts: BTreeMap<Verdict, usize>,
    pub last_counted: Option<LastCountedTask>,
}

/// The last of the tasks that [`VerdictCounts`] counts. The conclusion shows its evidence.
#[derive(Clone)]
pub struct LastCountedTask {
    number: u32,
    pub task: TaskRecord,
    /// The end of each check's output in the task's latest verification. It is empty for a run that was read from the
    /// store.
    pub last_lines: LastLines,
}

impl VerdictCounts {
    /// Counts a task. Tasks may come in any order.
    pub fn add(&mut self, number: u32, task: &TaskRecord, last_lines: &LastLines) {
        if task.changed_nothing() {
            return;
        }
        *self.counts.entry(task.verdict).or_default() += 1;
        if self.last_counted.as_ref().is_none_or(|latest| latest.number < number) {
            self.last_counted = Some(LastCountedTask { number, task: task.clone(), last_lines: last_lines.clone() });
        }
    }
}
