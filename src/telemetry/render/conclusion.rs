//! The few lines at the end of a run, and the one at the end of a turn.

use super::sheet::Sheet;
use super::words;
use crate::platform::text::{counted, joined, printable};
use crate::telemetry::proof::Standing;
use crate::telemetry::records::TaskRecord;
use crate::telemetry::report::{self, Cost, Mode, Report, TaskReport};
use crate::terms::{Attempt, Source, Verdict};

pub fn conclusion(report: &Report) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.heading(format!("Router Compass · run {}", report.run.id));
    overview(&mut sheet, report);
    if let Some(attempt) = report.tasks.last().and_then(|task| task.record.verifications.last()) {
        evidence(&mut sheet, attempt);
    }
    footer(&mut sheet, report);
    sheet
}

pub(super) fn overview(sheet: &mut Sheet, report: &Report) {
    if let Some(quota) = words::quota(&report.run, &report.quota) {
        sheet.field("Quota", quota);
    }
    let shares = report::by_pair(report.calls());
    let width = shares.keys().map(|pair| pair.to_string().chars().count()).max().unwrap_or(0);
    for (index, (pair, share)) in shares.iter().enumerate() {
        let calls = counted(share.calls, "call");
        sheet.field(if index == 0 { "Calls" } else { "" }, format!("{pair:<width$}  {calls:<9} {}", share.cost));
    }
    sheet.field("Switches", report.tasks.iter().map(|task| task.switches).sum::<usize>());
    let reasons = |source| -> Vec<String> {
        let counts = report::reasons(report.calls(), source);
        counts.iter().map(|(reason, count)| format!("{count} {reason} ({})", reason.explanation())).collect()
    };
    let fallbacks = reasons(Source::Fallback);
    sheet.field("Fallbacks", if fallbacks.is_empty() { "none".into() } else { fallbacks.join("; ") });
    let mut unrouted = reasons(Source::Bypass);
    let mandated = report.calls().filter(|call| call.source == Source::Mandate && call.is_work()).count();
    unrouted.extend((mandated > 0).then(|| format!("{mandated} mandate (you chose the model)")));
    if !unrouted.is_empty() {
        sheet.field("Unrouted", unrouted.join("; "));
    }
    for call in report.calls().find(|call| call.rerouted_to().is_some()).iter() {
        let (asked, served) = (words::known(call.model.as_ref()), words::known(call.rerouted_to()));
        sheet.field("Rerouted", format!("the upstream served {served} in place of {asked}"));
    }
    sheet.field("Verdict", verdicts(report));
}

pub(super) fn footer(sheet: &mut Sheet, report: &Report) {
    let part = |of: fn(&TaskReport) -> Cost| report.tasks.iter().map(of).sum::<Cost>();
    let parts = [("Jev", part(|task| task.jev)), ("verification", part(|task| task.verification))];
    let parts: Vec<_> =
        parts.iter().filter(|(_, cost)| *cost != Cost::ZERO).map(|(name, cost)| format!("{name} {cost}")).collect();
    sheet.field("Cost", format!("{} {}", report.cost, words::price_basis(&report.run)));
    if !parts.is_empty() {
        sheet.field("", format!("of which {}", parts.join(", ")));
    }
    notes(report).into_iter().for_each(|note| sheet.field("Note", note));
}

pub(super) fn notes(report: &Report) -> Vec<&str> {
    let is_unproven =
        report.run.proof == Standing::Unproven && report.tasks.iter().any(|task| task.mode == Mode::Routed);
    let unproven = is_unproven.then_some("switching is unproven on this account; run `route-codex prove`");
    unproven.into_iter().chain(report.run.notices.iter().map(String::as_str)).collect()
}

fn verdicts(report: &Report) -> String {
    let tasks: Vec<&TaskRecord> = report.tasks.iter().map(|task| &task.record).collect();
    let count = |verdict| (verdict, tasks.iter().filter(|task| task.verdict == verdict).count());
    let counts = [Verdict::Pass, Verdict::Fail, Verdict::Unverified].map(count);
    let tally = counts.iter().filter(|(_, count)| *count > 0).map(|(verdict, count)| format!("{count} {verdict}"));
    match tasks.as_slice() {
        [] => "UNVERIFIED: no task ran".into(),
        [only] => words::verdict(only),
        [.., last] => format!("{}; the last task: {}", joined(tally, ", "), words::verdict(last)),
    }
}

pub(super) fn evidence(sheet: &mut Sheet, attempt: &Attempt) {
    for check in &attempt.checks {
        sheet.field(
            "  check",
            format!("`{}` {} ({})", check.command, check.evidence(), words::duration(check.duration_ms)),
        );
    }
    for condition in &attempt.conditions {
        sheet.field(
            &format!("  {}", condition.status),
            format!("{}: {}", condition.condition.trim_end_matches('.'), condition.evidence),
        );
    }
    if let Some(trouble) = &attempt.trouble {
        sheet.field("  trouble", trouble);
    }
}

/// For the TUI: the pairs used, the verdict, the cost, and whatever stopped routing.
pub fn turn_line(task: &TaskReport, notices: &[String]) -> String {
    let shares = report::by_pair(task.records().filter(|call| call.is_work()));
    let pairs = joined(shares.iter().map(|(pair, share)| format!("{pair} ×{}", share.calls)), ", ");
    let stopped =
        task.records().filter(|call| call.is_work()).last().and_then(|call| match (call.source, call.reason) {
            (Source::Mandate, _) => {
                Some("not routed: you chose the model; `!route-codex unpin` resumes routing".into())
            }
            (Source::Bypass, Some(reason)) => Some(format!("not routed: {}", reason.explanation())),
            (Source::Fallback, Some(reason)) => Some(format!("fallback: {}", reason.explanation())),
            _ => None,
        });
    let parts = [pairs, words::verdict(&task.record), task.cost.to_string()].into_iter().chain(stopped);
    printable(&format!("Router Compass: {}", joined(parts.chain(notices.iter().cloned()), " · ")))
}
