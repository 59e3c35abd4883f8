//! The runs in our own records are replayed here, each task in the group of the mode that it ran in.

use std::collections::BTreeMap;

use super::estimate::LeftOut;
use super::routes::{CallRole, PastCall, RoutePricer};
use super::settings::ReplaySettings;
use crate::history::run::{CallReport, RunReport, TaskMode};
use crate::ledger::records::CallRecord;
use crate::terms::{CallKind, CallStatus, Pair, PairSource, Step};

/// Adds a recorded run's calls, and what it paid Jev and the judge, to the pricer for each task's mode.
pub fn add_run<'a>(
    report: &RunReport,
    by_mode: &mut BTreeMap<TaskMode, RoutePricer<'a>>,
    settings: ReplaySettings<'a>,
    left_out: &mut LeftOut,
) {
    // A thread's calls are priced together, since each thread has its own caches.
    let mut threads: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for task in &report.tasks {
        let pricer = by_mode.entry(task.mode).or_insert_with(|| RoutePricer::new(settings));
        let was_followed = matches!(task.mode, TaskMode::Routed | TaskMode::Planned);
        if settings.covers(task.record.started_at) {
            for request in &task.unused_jev_requests {
                pricer.add_jev(request.cost_usd, was_followed);
            }
        }
        let mut is_rework = false;
        for call in &task.calls {
            let record = &call.record;
            is_rework |= record.step == Step::Correction;
            if settings.covers(record.started_at) {
                for request in call.jev.iter().chain(&call.jev_second_opinion) {
                    pricer.add_jev(request.cost_usd, was_followed);
                }
                if record.step == Step::Verification && record.status != CallStatus::Refused {
                    pricer.add_judge(record.cost_usd);
                }
            }
            if record.is_listed() && !record.is_paid_tool() {
                threads.entry((task.mode, &record.thread)).or_default().push((call, role(record, is_rework)));
            }
        }
    }
    for ((mode, _), calls) in threads {
        let pricer = by_mode.entry(mode).or_insert_with(|| RoutePricer::new(settings));
        if calls.iter().any(|(call, _)| call.record.is_work()) {
            pricer.begin_session();
        } else {
            pricer.begin_thread();
        }
        let mut current_task = None;
        let mut follows_a_patch = false;
        for (call, role) in calls {
            let record = &call.record;
            if record.is_work() && current_task != Some(record.task) {
                current_task = Some(record.task);
                pricer.begin_task();
                follows_a_patch = false;
            }
            let advised = if mode == TaskMode::Shadow { advised_pair(call) } else { None };
            match PastCall::of(record, role, advised, follows_a_patch) {
                Some(past) => pricer.add_call(&past),
                None => left_out.calls_of_unknown_usage += u64::from(settings.covers(record.started_at)),
            }
            follows_a_patch |= record.has_patched();
        }
    }
}

/// The pair that following Jev would put a call on: the fallback if one was needed, or else Jev's choice.
pub fn advised_pair(call: &CallReport) -> Option<Pair> {
    let jev = call.jev.as_ref()?;
    jev.fallback.as_ref().or(jev.choice.as_ref()).cloned()
}

fn role(call: &CallRecord, is_rework: bool) -> CallRole {
    match call.kind {
        CallKind::Compaction => CallRole::Compaction,
        CallKind::Subagent if call.source == PairSource::Mandate => CallRole::Fixed,
        CallKind::Turn | CallKind::Subagent if is_rework => CallRole::Rework,
        CallKind::Turn | CallKind::Subagent => CallRole::Work,
        CallKind::Review | CallKind::Prewarm | CallKind::Housekeeping | CallKind::Unknown => CallRole::Fixed,
    }
}
