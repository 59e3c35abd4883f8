//! The few lines at the end of a run, and the one at the end of a turn.

use super::sheet::Sheet;
use super::words;
use crate::platform::text::{counted, joined, printable};
use crate::telemetry::proof::Standing;
use crate::telemetry::records::TaskRecord;
use crate::telemetry::report::Cost;
use crate::telemetry::totals::{Overview, Totals};
use crate::terms::{Attempt, Source};

pub fn conclusion(run: &Overview) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.heading(format!("Router Compass · run {}", run.run.id));
    overview(&mut sheet, run);
    if let Some(attempt) = run.last_task.as_ref().and_then(|task| task.verifications.last()) {
        evidence(&mut sheet, attempt);
    }
    footer(&mut sheet, run);
    sheet
}

pub(super) fn overview(sheet: &mut Sheet, overview: &Overview) {
    let totals = &overview.totals;
    if let Some(quota) = words::quota(&overview.run, &totals.quota.values().copied().collect::<Vec<_>>()) {
        sheet.field("Quota", quota);
    }
    let width = totals.by_pair.keys().map(|pair| pair.to_string().chars().count()).max().unwrap_or(0);
    for (index, (pair, share)) in totals.by_pair.iter().enumerate() {
        let calls = counted(share.calls, "call");
        sheet.field(if index == 0 { "Calls" } else { "" }, format!("{pair:<width$}  {calls:<9} {}", share.cost));
    }
    sheet.field("Switches", totals.switches);
    let fallbacks = reasons(totals, Source::Fallback);
    sheet.field("Fallbacks", if fallbacks.is_empty() { "none".into() } else { fallbacks.join("; ") });
    let unrouted = [reasons(totals, Source::Bypass), reasons(totals, Source::Mandate)].concat();
    if !unrouted.is_empty() {
        sheet.field("Unrouted", unrouted.join("; "));
    }
    if let Some((asked, served)) = &totals.reroute {
        sheet.field("Rerouted", format!("the upstream served {served} in place of {asked}"));
    }
    sheet.field("Verdict", verdicts(overview));
}

fn reasons(totals: &Totals, wanted: Source) -> Vec<String> {
    let decisions = totals.decisions.iter().filter(|((source, _), _)| *source == wanted);
    decisions
        .map(|((source, reason), count)| match reason {
            Some(reason) => format!("{count} {reason} ({})", reason.explanation()),
            None => format!("{count} {source} (you chose the model)"),
        })
        .collect()
}

pub(super) fn footer(sheet: &mut Sheet, overview: &Overview) {
    let totals = &overview.totals;
    let parts = [("Jev", totals.jev()), ("verification", totals.verification)];
    let parts: Vec<_> =
        parts.iter().filter(|(_, cost)| *cost != Cost::ZERO).map(|(name, cost)| format!("{name} {cost}")).collect();
    sheet.field("Cost", format!("{} {}", totals.cost(), words::price_basis(&overview.run)));
    if !parts.is_empty() {
        sheet.field("", format!("of which {}", parts.join(", ")));
    }
    notes(overview).into_iter().for_each(|note| sheet.field("Note", note));
}

pub(super) fn notes(Overview { run, totals, .. }: &Overview) -> Vec<&str> {
    let is_unproven = run.proof == Standing::Unproven && !run.trial && totals.was_routed();
    let unproven = is_unproven.then_some("switching is unproven on this account; run `route-codex prove`");
    unproven.into_iter().chain(run.notices.iter().map(String::as_str)).collect()
}

fn verdicts(Overview { verdicts, last_task, .. }: &Overview) -> String {
    match last_task {
        None => "UNVERIFIED: no task ran".into(),
        Some(only) if verdicts.values().sum::<usize>() == 1 => words::verdict(only),
        Some(last) => {
            let tally = verdicts.iter().map(|(verdict, count)| format!("{count} {verdict}"));
            format!("{}; the last task: {}", joined(tally, ", "), words::verdict(last))
        }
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
pub fn turn_line(task: &TaskRecord, totals: &Totals, notices: &[String]) -> String {
    let pairs = joined(totals.work_by_pair.iter().map(|(pair, calls)| format!("{pair} ×{calls}")), ", ");
    let stopped = match totals.last_decision {
        Some((Source::Mandate, _)) => {
            Some("not routed: you chose the model; `!route-codex unpin` resumes routing".into())
        }
        Some((Source::Bypass, Some(reason))) => Some(format!("not routed: {}", reason.explanation())),
        Some((Source::Fallback, Some(reason))) => Some(format!("fallback: {}", reason.explanation())),
        _ => None,
    };
    let parts = [pairs, words::verdict(task), totals.cost().to_string()].into_iter().chain(stopped);
    printable(&format!("Router Compass: {}", joined(parts.chain(notices.iter().cloned()), " · ")))
}
