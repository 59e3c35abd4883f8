//! Running totals over calls, so that a conclusion needs none of their records.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::quota::Quota;
use super::records::{CallRecord, JevRecord, RunRecord, TaskRecord};
use super::sum::{Entry, Sum};
use crate::terms::prices::QUESTION_AT_MOST;
use crate::terms::{CallStatus, LastLines, Pair, Reason, Role, Source, Usd, Verdict};

/// A sum, and what else the lines about a task or a run say of its calls.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    ended: Sum,
    /// Questions to Jev whose cost is not known yet.
    unanswered: usize,
    /// Those whose cost will never be known, since the answer came too late.
    unpriced_questions: usize,
    /// Calls that may have been billed, and have no cost.
    pub uncounted_calls: usize,
    /// A sum for each pair, in order of first use.
    pub by_pair: IndexMap<Pair, Sum>,
    /// The rest is about the calls of the user's own turns.
    pub work_by_pair: IndexMap<Pair, usize>,
    pub decisions: BTreeMap<(Source, Option<Reason>), usize>,
    pub last_decision: Option<(Source, Option<Reason>)>,
    pub switches: usize,
    /// Whether a call has completed on another model than its thread's call before.
    pub has_switched_models: bool,
    last_model: Option<String>,
    /// The pair that planned, if one did, and the pair of the latest call.
    pub planner: Option<Pair>,
    pub finisher: Option<Pair>,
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
    /// Counts a task. Tasks may come in any order.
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
        self.ended.add(Entry::Call(call));
        self.uncounted_calls += usize::from(call.is_uncounted());
        if call.is_listed() {
            self.by_pair.entry(call.listed_pair()).or_default().add(Entry::Call(call));
        }
        if call.is_work() {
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
        self.add(Entry::Question(answer.cost_usd));
    }

    pub fn add(&mut self, entry: Entry<'_>) {
        self.unpriced_questions += usize::from(matches!(entry, Entry::Question(None)));
        match entry {
            Entry::Call(call) => self.add_call(call),
            _ => self.ended.add(entry),
        }
    }

    pub fn sum(&self) -> Sum {
        let mut sum = self.ended;
        if self.unanswered > 0 {
            sum.add(Entry::Question(None));
        }
        sum
    }

    /// What is known, and the most that each question of unknown cost can have come to.
    pub fn at_most_apart_from_uncounted(&self) -> Usd {
        self.ended.cost.cost_at_least_usd + QUESTION_AT_MOST.times(self.unanswered + self.unpriced_questions)
    }

    /// A question that is under way counts here when it is answered, as a call does.
    pub fn of_what_has_ended(&self) -> Sum {
        self.ended
    }

    /// The calls that are listed by pair.
    pub fn calls(&self) -> usize {
        self.by_pair.values().map(|sum| sum.calls).sum()
    }

    /// How often each failure sent the user's own calls to the baseline.
    pub fn fallbacks(&self) -> impl Iterator<Item = (Reason, usize)> {
        let fallbacks = self
            .decisions
            .iter()
            .filter(|((source, reason), _)| *source == Source::Fallback && *reason != Some(Reason::NoJev));
        fallbacks.filter_map(|((_, reason), count)| Some(((*reason)?, *count)))
    }

    pub fn was_in_shadow(&self) -> bool {
        self.decisions.keys().any(|(_, reason)| matches!(reason, Some(Reason::Shadow | Reason::Unproven)))
    }

    pub fn was_routed(&self) -> bool {
        self.decisions.keys().any(|(source, _)| source.is_routing())
    }
}

impl<'a> FromIterator<Entry<'a>> for Totals {
    fn from_iter<I: IntoIterator<Item = Entry<'a>>>(entries: I) -> Self {
        let mut totals = Self::default();
        entries.into_iter().for_each(|entry| totals.add(entry));
        totals
    }
}
