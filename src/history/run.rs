//! A run with its totals: what `--json` prints, and what every other form is drawn from.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ledger::quota::Quota;
use crate::ledger::records::{CallRecord, JevRecord, Run, RunRecord, SCHEMA, TaskRecord};
use crate::ledger::sum::{Entry, Sum};
use crate::ledger::totals::{Overview, Totals, VerdictCounts};
use crate::terms::{Cost, LastLines, Reason, ThreadId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub schema: u32,
    #[serde(flatten)]
    pub run: RunRecord,
    #[serde(flatten)]
    pub cost: Cost,
    pub quota: Quota,
    pub tasks: Vec<TaskReport>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskReport {
    #[serde(flatten)]
    pub record: TaskRecord,
    /// Codex's title for its thread. It is looked up for whoever reads a report, and never stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub mode: Mode,
    #[serde(flatten)]
    pub cost: Cost,
    /// Parts of the cost above.
    pub jev: Cost,
    pub verification: Cost,
    pub switches: usize,
    #[serde(default)]
    pub quota: Quota,
    pub calls: Vec<CallReport>,
    /// Asked ahead, about a state that never came.
    pub unused_jev_requests: Vec<JevRecord>,
    /// Whether a call may be missing, because the run is still going or was killed.
    #[serde(skip)]
    pub may_lack_a_call: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallReport {
    #[serde(flatten)]
    pub record: CallRecord,
    pub jev: Option<JevRecord>,
    pub jev_second_opinion: Option<JevRecord>,
}

/// How a task was run. Figures of different modes are never pooled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    Routed,
    Shadow,
    Off,
    /// Routing was on, but a mandate or a gate kept every call from Jev.
    Unrouted,
    Trial,
    /// On the baseline, by the user's choice.
    NoJev,
    /// Routed between a planner and a worker.
    Planned,
}

impl Mode {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Routed => "routed",
            Self::Planned => "with a planner",
            Self::Shadow => "in shadow",
            Self::Off => "with routing off",
            Self::Unrouted => "not routed",
            Self::Trial => "run by `prove`",
            Self::NoJev => "without Jev",
        }
    }
}

impl From<Run> for Report {
    fn from(run: Run) -> Self {
        let quota = run.calls.values().collect();
        let report = |record| CallReport { record, jev: None, jev_second_opinion: None };
        let mut calls: BTreeMap<u32, CallReport> =
            run.calls.into_iter().map(|(number, call)| (number, report(call))).collect();
        let mut parts: BTreeMap<u32, (Vec<CallReport>, Vec<JevRecord>)> = BTreeMap::new();
        for request in run.jev_requests.into_values() {
            match request.call.and_then(|number| calls.get_mut(&number)) {
                Some(call) if request.second_opinion => call.jev_second_opinion = Some(request),
                Some(call) => call.jev = Some(request),
                None => parts.entry(request.task).or_default().1.push(request),
            }
        }
        for call in calls.into_values() {
            parts.entry(call.record.task).or_default().0.push(call);
        }
        let task = |(number, record)| {
            let (calls, unused) = parts.remove(&number).unwrap_or_default();
            TaskReport::new(record, calls, unused, &run.record)
        };
        let tasks: Vec<TaskReport> = run.tasks.into_iter().map(task).collect();
        Self { schema: SCHEMA, cost: tasks.iter().map(|task| task.cost).sum(), quota, tasks, run: run.record }
    }
}

impl Report {
    pub fn calls(&self) -> impl Iterator<Item = &CallRecord> + Clone {
        self.tasks.iter().flat_map(TaskReport::records)
    }

    pub fn overview(&self) -> Overview {
        let mut totals: Totals = self.tasks.iter().flat_map(TaskReport::entries).map(|(_, entry)| entry).collect();
        // Tasks that ran side by side took their readings in turns.
        totals.quota = self.quota.clone();
        let mut verdicts = VerdictCounts::default();
        for (number, task) in (0..).zip(&self.tasks) {
            verdicts.add(number, &task.record, &LastLines::default());
        }
        Overview {
            run: self.run.clone(),
            totals,
            verdicts,
            last_task: self.tasks.last().map(|task| task.record.clone()),
        }
    }
}

impl TaskReport {
    fn new(record: TaskRecord, calls: Vec<CallReport>, unused_jev_requests: Vec<JevRecord>, run: &RunRecord) -> Self {
        let records = || calls.iter().map(|call| &call.record);
        let any_reason =
            |reasons: &[Reason]| records().any(|call| call.reason.is_some_and(|reason| reasons.contains(&reason)));
        let mode = if run.trial {
            Mode::Trial
        } else if any_reason(&[Reason::NoJev]) {
            Mode::NoJev
        } else if records().any(|call| call.role.is_some()) {
            Mode::Planned
        } else if records().any(|call| call.source.is_routing()) {
            Mode::Routed
        } else if any_reason(&[Reason::Shadow, Reason::Unproven]) {
            Mode::Shadow
        } else if any_reason(&[Reason::Off]) {
            Mode::Off
        } else {
            Mode::Unrouted
        };
        let mut task = Self {
            title: None,
            mode,
            cost: Cost::ZERO,
            jev: Cost::ZERO,
            verification: Cost::ZERO,
            switches: records().filter(|call| call.switched && call.is_work()).count(),
            quota: records().collect(),
            may_lack_a_call: run.ended_at.is_none() && record.may_be_in_a_call(),
            record,
            calls,
            unused_jev_requests,
        };
        Sum { cost: task.cost, jev: task.jev, verification: task.verification, .. } =
            task.entries().map(|(_, entry)| entry).collect();
        task
    }

    /// All that it has to pay for, and when. A question goes with its call.
    pub fn entries(&self) -> impl Iterator<Item = (Timestamp, Entry<'_>)> {
        let of_calls = self.calls.iter().flat_map(|call| call.entries().map(|entry| (call.record.started_at, entry)));
        of_calls.chain(self.entries_of_no_call().map(|entry| (self.record.started_at, entry)))
    }

    pub fn entries_of_no_call(&self) -> impl Iterator<Item = Entry<'_>> {
        let unused = self.unused_jev_requests.iter().map(|question| Entry::Question(question.cost_usd));
        unused.chain(self.may_lack_a_call.then_some(Entry::UNRECORDED_CALL))
    }

    pub fn totals(&self) -> Totals {
        self.entries().map(|(_, entry)| entry).collect()
    }

    /// The user's own, and not a sub-agent's or the judge's.
    pub fn thread(&self) -> Option<&ThreadId> {
        let call = self.records().find(|call| call.is_work()).or_else(|| self.records().next())?;
        call.thread.as_ref()
    }

    pub fn records(&self) -> impl Iterator<Item = &CallRecord> + Clone {
        self.calls.iter().map(|call| &call.record)
    }
}

impl CallReport {
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let questions =
            self.jev.iter().chain(&self.jev_second_opinion).map(|question| Entry::Question(question.cost_usd));
        std::iter::once(Entry::Call(&self.record)).chain(questions)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_task_of_a_killed_run_may_lack_a_call_and_not_only_the_last() {
        let costs = |ended_at: Option<Timestamp>| {
            let record = json!({"id": "r", "started_at": Timestamp::UNIX_EPOCH, "ended_at": ended_at, "project": "/",
                "trial": false, "codex_version": "1", "sign_in": "api_key", "question_version": 1, "policy_version": 2,
                "price_date": "2026-12-01", "proof": "unproven", "notices": []});
            let mut run = Run::new(serde_json::from_value(record).unwrap());
            for (number, why) in [(0, "unfinished"), (1, "no_changes")] {
                let task = json!({"id": "t", "started_at": Timestamp::UNIX_EPOCH, "verdict": "UNVERIFIED",
                    "unverified": why, "correction_cycles": 0, "verifications": []});
                run.tasks.insert(number, serde_json::from_value(task).unwrap());
            }
            let report = Report::from(run);
            [report.tasks[0].cost, report.tasks[1].cost, report.cost, report.overview().totals.sum().cost]
                .map(|cost| cost.cost_usd.is_some())
        };
        assert_eq!(costs(None), [false, true, false, false]);
        assert_eq!(costs(Some(Timestamp::UNIX_EPOCH)), [true; 4]);
    }
}
