//! A run with its totals: what `--json` prints, and what every other form is drawn from.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::Sum;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::quota::Quota;
use super::records::{CallRecord, JevRecord, Run, RunRecord, TaskRecord};
use crate::terms::{Pair, Reason, Source, Step, Unverified, Usd};

pub const SCHEMA: u32 = 1;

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
}

/// A sum of which some parts may be unknown.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub cost_usd: Option<Usd>,
    pub cost_at_least_usd: Usd,
}

impl Cost {
    pub const ZERO: Self = Self { cost_usd: Some(Usd::ZERO), cost_at_least_usd: Usd::ZERO };

    pub fn per(self, count: usize) -> Option<Self> {
        Some(Self {
            cost_usd: self.cost_usd.and_then(|cost| cost.per(count)),
            cost_at_least_usd: self.cost_at_least_usd.per(count)?,
        })
    }
}

impl Default for Cost {
    fn default() -> Self {
        Self::ZERO
    }
}

impl From<Option<Usd>> for Cost {
    fn from(cost_usd: Option<Usd>) -> Self {
        Self { cost_usd, cost_at_least_usd: cost_usd.unwrap_or_default() }
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.cost_usd = self.cost_usd.zip(other.cost_usd).map(|(ours, theirs)| ours + theirs);
        self.cost_at_least_usd += other.cost_at_least_usd;
    }
}

impl<Part: Into<Self>> Sum<Part> for Cost {
    fn sum<I: Iterator<Item = Part>>(parts: I) -> Self {
        let mut total = Self::ZERO;
        parts.for_each(|part| total += part.into());
        total
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cost_usd {
            Some(cost) => cost.fmt(formatter),
            None if self.cost_at_least_usd == Usd::ZERO => formatter.pad("UNKNOWN"),
            None => formatter.pad(&format!("at least {}", self.cost_at_least_usd)),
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
            TaskReport::new(record, calls, unused, run.record.trial)
        };
        let mut tasks: Vec<TaskReport> = run.tasks.into_iter().map(task).collect();
        // A call is recorded when it ends, so one may be missing from a run that has not.
        if run.record.ended_at.is_none()
            && let Some(task) = tasks.last_mut()
            && matches!(task.record.unverified, Some(Unverified::Unfinished | Unverified::Cancelled))
        {
            task.cost += None.into();
        }
        Self { schema: SCHEMA, cost: tasks.iter().map(|task| task.cost).sum(), quota, tasks, run: run.record }
    }
}

impl Report {
    pub fn calls(&self) -> impl Iterator<Item = &CallRecord> + Clone {
        self.tasks.iter().flat_map(TaskReport::records)
    }
}

impl TaskReport {
    fn new(record: TaskRecord, calls: Vec<CallReport>, unused_jev_requests: Vec<JevRecord>, trial: bool) -> Self {
        let records = || calls.iter().map(|call| &call.record);
        let any_bypassed =
            |reasons: &[Reason]| records().any(|call| call.reason.is_some_and(|reason| reasons.contains(&reason)));
        let mode = if trial {
            Mode::Trial
        } else if records().any(|call| call.source.is_routing()) {
            Mode::Routed
        } else if any_bypassed(&[Reason::Shadow, Reason::Unproven]) {
            Mode::Shadow
        } else if any_bypassed(&[Reason::Off]) {
            Mode::Off
        } else {
            Mode::Unrouted
        };
        let used = calls.iter().flat_map(|call| call.jev.iter().chain(&call.jev_second_opinion));
        let jev: Cost = used.chain(&unused_jev_requests).map(|request| request.cost_usd).sum();
        Self {
            title: None,
            mode,
            cost: records().map(|call| Cost::from(call.cost_usd)).chain([jev]).sum(),
            jev,
            verification: records().filter(|call| call.step == Step::Verification).map(|call| call.cost_usd).sum(),
            switches: records().filter(|call| call.switched && call.is_work()).count(),
            quota: records().collect(),
            record,
            calls,
            unused_jev_requests,
        }
    }

    /// The user's own, and not a sub-agent's or the judge's.
    pub fn thread(&self) -> Option<&str> {
        let call = self.records().find(|call| call.is_work()).or_else(|| self.records().next())?;
        call.thread.as_deref()
    }

    pub fn records(&self) -> impl Iterator<Item = &CallRecord> + Clone {
        self.calls.iter().map(|call| &call.record)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Share {
    pub calls: usize,
    #[serde(flatten)]
    pub cost: Cost,
}

impl Share {
    pub fn add(&mut self, call: &CallRecord) {
        self.calls += 1;
        self.cost += call.cost_usd.into();
    }
}

/// The calls that generated something, apart from the judge's, by pair in order of first use.
pub fn by_pair<'a>(calls: impl Iterator<Item = &'a CallRecord>) -> IndexMap<Pair, Share> {
    let mut shares: IndexMap<Pair, Share> = IndexMap::new();
    calls.filter(|call| call.is_listed()).for_each(|call| shares.entry(call.listed_pair()).or_default().add(call));
    shares
}

/// How often each reason kept the user's own calls from Jev's choice.
pub fn reasons<'a>(calls: impl Iterator<Item = &'a CallRecord>, source: Source) -> BTreeMap<Reason, usize> {
    let mut counts = BTreeMap::new();
    for reason in calls.filter(|call| call.source == source && call.is_work()).filter_map(|call| call.reason) {
        *counts.entry(reason).or_default() += 1;
    }
    counts
}
