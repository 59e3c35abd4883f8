//! A run's flat records are joined here into a tree of tasks and calls, with their costs added up. That tree is what
//! `--json` prints, and what every other form of report is drawn from.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ledger::quota::QuotaChanges;
use crate::ledger::records::{CallRecord, JevRecord, Run, RunRecord, SCHEMA, TaskRecord};
use crate::ledger::sum::{Sum, SumEntry};
use crate::ledger::totals::{Overview, Totals, VerdictCounts};
use crate::terms::{Cost, LastLines, Reason, ThreadId};

/// One past run with its tasks and its totals. It is made from a stored [`Run`], and is public JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunReport {
    pub schema: u32,
    #[serde(flatten)]
    pub run: RunRecord,
    #[serde(flatten)]
    pub cost: Cost,
    /// How the plan's allowance changed over the run.
    pub quota: QuotaChanges,
    pub tasks: Vec<TaskReport>,
}

/// One task of a [`RunReport`], with its calls and its totals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskReport {
    #[serde(flatten)]
    pub record: TaskRecord,
    /// Codex's title for the task's thread. It is looked up for whoever reads a report, and never stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub mode: TaskMode,
    /// The task's whole cost, including Jev's and the judge's.
    #[serde(flatten)]
    pub cost: Cost,
    /// The part of the cost that went to Jev.
    pub jev: Cost,
    /// The part of the cost that went to the judge.
    pub verification: Cost,
    /// How many calls ran on another pair than their thread's previous call. Only the main agent's
    /// [work](CallRecord::is_work) counts, and not a sub-agent's or the judge's.
    pub switches: usize,
    /// How the plan's allowance changed over the task.
    #[serde(default)]
    pub quota: QuotaChanges,
    pub calls: Vec<CallReport>,
    /// The requests to Jev that belong to no recorded call, as when Jev was asked ahead about a call that was never
    /// made.
    pub unused_jev_requests: Vec<JevRecord>,
    /// Whether a call may be missing, because the run is still going or was killed.
    #[serde(skip)]
    pub may_lack_a_call: bool,
}

/// One call of a [`TaskReport`], with the requests to Jev that were made for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallReport {
    #[serde(flatten)]
    pub record: CallRecord,
    /// The request that asked Jev for this call's pair, if there was one.
    pub jev: Option<JevRecord>,
    /// The same question as put to `jev.shadow_model`, for comparison only.
    pub jev_second_opinion: Option<JevRecord>,
}

/// How a task was routed, as its calls show. The figures of different modes are never pooled. A task may fit several
/// modes, and [`Self::of`] says which then counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskMode {
    /// We chose the pair for some call.
    Routed,
    /// Jev's choices were recorded and not followed, because of `--shadow` or because a required proof was lacking.
    Shadow,
    /// Routing was switched off.
    Off,
    /// Routing was on, but a mandate or a gate kept every call from Jev.
    Unrouted,
    /// `prove` or `bench compare` ran the task.
    Trial,
    /// The task ran on the baseline, because the user chose to do without Jev.
    NoJev,
    /// The task was routed between a planner and a worker.
    Planned,
}

impl TaskMode {
    /// The mode of a task with these calls. Where several modes fit, the first that is tested for here wins.
    fn of(run: &RunRecord, calls: &[CallReport]) -> Self {
        let records = || calls.iter().map(|call| &call.record);
        let any_reason =
            |reasons: &[Reason]| records().any(|call| call.reason.is_some_and(|reason| reasons.contains(&reason)));
        if run.trial {
            Self::Trial
        } else if any_reason(&[Reason::NoJev]) {
            Self::NoJev
        } else if records().any(|call| call.role.is_some()) {
            Self::Planned
        } else if records().any(|call| call.source.is_routing()) {
            Self::Routed
        } else if any_reason(&[Reason::Shadow, Reason::Unproven]) {
            Self::Shadow
        } else if any_reason(&[Reason::Off]) {
            Self::Off
        } else {
            Self::Unrouted
        }
    }

    /// The words that follow a number of tasks, as in "3 tasks · in shadow".
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Routed => "routed",
            Self::Planned => "with a planner",
            Self::Shadow => "in shadow",
            Self::Off => "with routing off",
            Self::Unrouted => "not routed",
            Self::Trial => "run by `prove` or `bench`",
            Self::NoJev => "without Jev",
        }
    }
}

impl From<Run> for RunReport {
    fn from(run: Run) -> Self {
        let quota = run.calls.values().collect();
        let report = |record| CallReport { record, jev: None, jev_second_opinion: None };
        let mut calls: BTreeMap<u32, CallReport> =
            run.calls.into_iter().map(|(number, call)| (number, report(call))).collect();
        let mut unused_by_task: BTreeMap<u32, Vec<JevRecord>> = BTreeMap::new();
        for request in run.jev_requests.into_values() {
            match request.call.and_then(|number| calls.get_mut(&number)) {
                Some(call) if request.second_opinion => call.jev_second_opinion = Some(request),
                Some(call) => call.jev = Some(request),
                None => unused_by_task.entry(request.task).or_default().push(request),
            }
        }
        let mut calls_by_task: BTreeMap<u32, Vec<CallReport>> = BTreeMap::new();
        for call in calls.into_values() {
            calls_by_task.entry(call.record.task).or_default().push(call);
        }
        let task = |(number, record)| {
            let calls = calls_by_task.remove(&number).unwrap_or_default();
            let unused = unused_by_task.remove(&number).unwrap_or_default();
            TaskReport::new(record, calls, unused, &run.record)
        };
        let tasks: Vec<TaskReport> = run.tasks.into_iter().map(task).collect();
        Self { schema: SCHEMA, cost: tasks.iter().map(|task| task.cost).sum(), quota, tasks, run: run.record }
    }
}

impl RunReport {
    /// The record of every call, task by task.
    pub fn calls(&self) -> impl Iterator<Item = &CallRecord> + Clone {
        self.tasks.iter().flat_map(TaskReport::records)
    }

    /// The run as an [`Overview`], from which a live run's conclusion is also made, so that a report can show the same.
    pub fn overview(&self) -> Overview {
        let mut totals: Totals = self.tasks.iter().flat_map(TaskReport::entries).map(|(_, entry)| entry).collect();
        // The totals took the quota's readings task by task, which is out of order if tasks ran side by side. The run's
        // own quota took them in the order of the calls.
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
        let mut task = Self {
            title: None,
            mode: TaskMode::of(run, &calls),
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
        let sum: Sum = task.entries().map(|(_, entry)| entry).collect();
        task.cost = sum.cost;
        task.jev = sum.jev;
        task.verification = sum.verification;
        task
    }

    /// All that the task has to pay for, each with its time. A request to Jev takes the time of its call, or else
    /// the task's start. A call that may be missing takes the time of the last that is there.
    pub fn entries(&self) -> impl Iterator<Item = (Timestamp, SumEntry<'_>)> {
        let of_calls = self.calls.iter().flat_map(|call| call.entries().map(|entry| (call.record.started_at, entry)));
        let began = self.record.started_at;
        let last_seen = self.records().map(|call| call.started_at).max().unwrap_or(began);
        let unused = self.unused_questions().map(move |entry| (began, entry));
        of_calls.chain(unused).chain(self.missing_call().map(|entry| (last_seen, entry)))
    }

    /// What the task has to pay for apart from its recorded calls: unused requests to Jev, and a call that may be
    /// missing.
    pub fn entries_of_no_call(&self) -> impl Iterator<Item = SumEntry<'_>> {
        self.unused_questions().chain(self.missing_call())
    }

    fn unused_questions(&self) -> impl Iterator<Item = SumEntry<'_>> {
        self.unused_jev_requests.iter().map(|request| SumEntry::Question(request.cost_usd))
    }

    fn missing_call(&self) -> Option<SumEntry<'_>> {
        self.may_lack_a_call.then_some(SumEntry::UNRECORDED_CALL)
    }

    pub fn totals(&self) -> Totals {
        self.entries().map(|(_, entry)| entry).collect()
    }

    /// The id of the user's own thread, taken from the main agent's first call of [work](CallRecord::is_work). A task
    /// without such a call gives the thread of its first call, which may be a sub-agent's or the judge's.
    pub fn thread(&self) -> Option<&ThreadId> {
        let call = self.records().find(|call| call.is_work()).or_else(|| self.records().next())?;
        call.thread.as_ref()
    }

    /// The records of the task's calls, in order.
    pub fn records(&self) -> impl Iterator<Item = &CallRecord> + Clone {
        self.calls.iter().map(|call| &call.record)
    }
}

impl CallReport {
    /// The call and its requests to Jev, as they go into a [`Sum`].
    pub fn entries(&self) -> impl Iterator<Item = SumEntry<'_>> {
        let requests =
            self.jev.iter().chain(&self.jev_second_opinion).map(|request| SumEntry::Question(request.cost_usd));
        std::iter::once(SumEntry::Call(&self.record)).chain(requests)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::terms::{PaidTool, Transport};

    #[test]
    fn any_task_of_a_killed_run_may_lack_a_call_and_not_only_the_last() {
        let has_exact_cost = |ended_at: Option<Timestamp>| {
            let record = json!({"id": "r", "started_at": Timestamp::UNIX_EPOCH, "ended_at": ended_at, "project": "/",
                "trial": false, "codex_version": "1", "sign_in": "api_key", "question_version": 1, "policy_version": 2,
                "price_date": "2026-12-01", "proof": "unproven", "notices": []});
            let mut run = Run::new(serde_json::from_value(record).unwrap());
            for (number, why) in [(0, "unfinished"), (1, "no_changes")] {
                let task = json!({"id": "t", "started_at": Timestamp::UNIX_EPOCH, "verdict": "UNVERIFIED",
                    "unverified": why, "correction_cycles": 0, "verifications": []});
                run.tasks.insert(number, serde_json::from_value(task).unwrap());
            }
            let report = RunReport::from(run);
            // The unfinished task, the finished one, the run, and the run's overview.
            [report.tasks[0].cost, report.tasks[1].cost, report.cost, report.overview().totals.sum().cost]
                .map(|cost| cost.cost_usd.is_some())
        };
        assert_eq!(has_exact_cost(None), [false, true, false, false]);
        assert_eq!(has_exact_cost(Some(Timestamp::UNIX_EPOCH)), [true; 4]);
    }

    #[test]
    fn a_call_that_may_be_missing_is_dated_after_those_that_are_there() {
        let later = Timestamp::from_second(86_400).unwrap();
        let mut task: TaskReport = serde_json::from_value(json!({"id": "t", "started_at": Timestamp::UNIX_EPOCH,
            "verdict": "UNVERIFIED", "correction_cycles": 0, "verifications": [], "mode": "routed", "switches": 0,
            "cost_at_least_usd": 0, "jev": Cost::ZERO, "verification": Cost::ZERO, "calls": [],
            "unused_jev_requests": []}))
        .unwrap();
        let record = CallRecord::of_used_tool(PaidTool::WebSearch, Transport::Http, later);
        task.calls.push(CallReport { record, jev: None, jev_second_opinion: None });
        task.may_lack_a_call = true;
        let times: Vec<_> = task.entries().map(|(at, _)| at).collect();
        assert_eq!(times, [later; 2]);
    }
}
