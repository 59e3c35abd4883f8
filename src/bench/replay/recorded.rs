//! The calls in our own records.

use std::collections::BTreeMap;

use super::estimate::LeftOut;
use super::ledger::{CallRole, Ledger, Terms, TracedCall};
use crate::history::run::{CallReport, Mode, Report};
use crate::ledger::records::CallRecord;
use crate::terms::{CallKind, CallStatus, Source, Step};

pub fn add_run<'a>(
    report: &Report,
    by_mode: &mut BTreeMap<Mode, Ledger<'a>>,
    terms: Terms<'a>,
    left_out: &mut LeftOut,
) {
    // A thread's calls are taken together, since its caches are its own.
    let mut threads: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for task in &report.tasks {
        let ledger = by_mode.entry(task.mode).or_insert_with(|| Ledger::new(terms));
        let was_followed = matches!(task.mode, Mode::Routed | Mode::Planned);
        if terms.covers(task.record.started_at) {
            task.unused_jev_requests.iter().for_each(|request| ledger.add_jev(request.cost_usd, was_followed));
        }
        let mut is_rework = false;
        for call in &task.calls {
            let record = &call.record;
            is_rework |= record.step == Step::Correction;
            if terms.covers(record.started_at) {
                let requests = call.jev.iter().chain(&call.jev_second_opinion);
                requests.for_each(|request| ledger.add_jev(request.cost_usd, was_followed));
                if record.step == Step::Verification && record.status != CallStatus::Refused {
                    ledger.add_judge(record.cost_usd);
                }
            }
            if record.is_listed() && !record.is_of_a_tool() {
                threads.entry((task.mode, &record.thread)).or_default().push((call, role(record, is_rework)));
            }
        }
    }
    for ((mode, _), calls) in threads {
        let ledger = by_mode.entry(mode).or_insert_with(|| Ledger::new(terms));
        if calls.iter().any(|(call, _)| call.record.is_work()) {
            ledger.begin_session();
        } else {
            ledger.begin_thread();
        }
        let (mut task, mut follows_a_patch) = (None, false);
        for (CallReport { record, jev, .. }, role) in calls {
            if record.is_work() && task.replace(record.task) != Some(record.task) {
                ledger.begin_task();
                follows_a_patch = false;
            }
            let unfollowed = jev.as_ref().filter(|_| mode == Mode::Shadow);
            let advised = unfollowed.and_then(|jev| jev.fallback.clone().or(jev.choice.clone()));
            match TracedCall::of(record, role, advised) {
                Some(call) => ledger.add(&TracedCall { follows_a_patch, ..call }),
                None => left_out.calls_of_unknown_usage += u64::from(terms.covers(record.started_at)),
            }
            follows_a_patch |= record.has_patched();
        }
    }
}

fn role(call: &CallRecord, is_rework: bool) -> CallRole {
    match call.kind {
        CallKind::Compaction => CallRole::Compaction,
        CallKind::Subagent if call.source == Source::Mandate => CallRole::Fixed,
        CallKind::Turn | CallKind::Subagent if is_rework => CallRole::Rework,
        CallKind::Turn | CallKind::Subagent => CallRole::Work,
        CallKind::Review | CallKind::Prewarm | CallKind::Housekeeping | CallKind::Unknown => CallRole::Fixed,
    }
}
