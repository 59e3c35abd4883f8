//! The few lines at the end of a run.

use jiff::Timestamp;

use super::sheet::Sheet;
use crate::ledger::lines::{quota, words};
use crate::ledger::proof::Standing;
use crate::ledger::totals::{Latest, Overview, Totals};
use crate::platform::text::{counted, joined, printable};
use crate::terms::{Attempt, Cost, LastLines, Source, Verdict};

/// What the user can paste next.
#[derive(Default)]
pub struct NextSteps {
    pub resume: Option<String>,
    /// The same on a stronger model, if there is one.
    pub retry: Option<String>,
    pub can_undo: bool,
    pub shadow: Option<String>,
}

pub fn conclusion(run: &Overview, next: &NextSteps) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.heading(format!("Router Compass · run {}", run.run.id));
    overview(&mut sheet, run);
    if let Some(verdicts) = verdicts(run) {
        sheet.field("Verdict", verdicts);
    }
    if let Some(Latest { task, last_lines, .. }) = &run.verdicts.latest
        && let Some(attempt) = task.verifications.last()
    {
        evidence(&mut sheet, attempt, last_lines);
    }
    let latest = run.verdicts.latest.as_ref().map(|latest| &latest.task).filter(|task| !task.files.is_empty());
    if let Some(task) = latest {
        sheet.field("Changed", words::files(&task.files));
    }
    footer(&mut sheet, run);
    if let Some(answer) = &next.shadow {
        sheet.field("Shadow", answer);
    }
    let failed = run.verdicts.latest.as_ref().map(|latest| &latest.task).filter(|task| task.verdict == Verdict::Fail);
    let undoable = failed.filter(|task| next.can_undo && !task.files.is_empty());
    let commands = [
        ("Resume", next.resume.clone()),
        ("See it", undoable.map(|task| format!("route-codex diff {}", task.id))),
        ("Undo it", undoable.map(|task| format!("route-codex undo {}", task.id))),
        ("Try again", failed.and(next.retry.clone())),
    ];
    for (label, command) in commands {
        // Never wrapped, so that it can be copied.
        if let Some(command) = command {
            sheet.push_line(&format!("  {label:<10} {}", printable(&command)));
        }
    }
    sheet
}

pub(super) fn overview(sheet: &mut Sheet, overview: &Overview) {
    let totals = &overview.totals;
    sheet.fields("Quota", &quota::of_run(&totals.quota, overview.run.sign_in, Timestamp::now()));
    let width = totals.by_pair.keys().map(|pair| pair.to_string().chars().count()).max().unwrap_or(0);
    for (index, (pair, share)) in totals.by_pair.iter().enumerate() {
        let calls = counted(share.calls, "call");
        sheet.field(if index == 0 { "Calls" } else { "" }, format!("{pair:<width$}  {calls:<9} {}", share.cost));
    }
    sheet.field("Switches", totals.switches);
    let fallbacks: Vec<_> =
        totals.fallbacks().map(|(reason, count)| format!("{count} {reason} ({})", reason.explanation())).collect();
    sheet.field("Fallbacks", if fallbacks.is_empty() { "none".into() } else { fallbacks.join("; ") });
    let unrouted = [reasons(totals, Source::Bypass), reasons(totals, Source::Mandate)].concat();
    if !unrouted.is_empty() {
        sheet.field("Unrouted", unrouted.join("; "));
    }
    if let Some((asked, served)) = &totals.reroute {
        sheet.field("Rerouted", format!("the upstream served {served} in place of {asked}"));
    }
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
    let sum = overview.totals.sum();
    let parts = [("Jev", sum.jev), ("verification", sum.verification)];
    let parts: Vec<_> =
        parts.iter().filter(|(_, cost)| *cost != Cost::ZERO).map(|(name, cost)| format!("{name} {cost}")).collect();
    sheet.field("Cost", format!("{} {}", sum.cost, words::price_basis(&overview.run)));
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

/// `None` if every task was a question.
pub(super) fn verdicts(Overview { verdicts, last_task, .. }: &Overview) -> Option<String> {
    if last_task.is_none() {
        return Some("UNVERIFIED: no task ran".into());
    }
    let latest = words::verdict(&verdicts.latest.as_ref()?.task);
    if verdicts.counts.values().sum::<usize>() == 1 {
        return Some(latest);
    }
    let tally = verdicts.counts.iter().map(|(verdict, count)| format!("{count} {verdict}"));
    Some(format!("{}; the last of them: {latest}", joined(tally, ", ")))
}

pub(super) fn evidence(sheet: &mut Sheet, attempt: &Attempt, last_lines: &LastLines) {
    for (index, check) in attempt.checks.iter().enumerate() {
        sheet.field(
            "  check",
            format!("`{}` {} ({})", check.command, check.evidence(), words::duration(check.duration_ms)),
        );
        for line in last_lines.of_check(index) {
            sheet.hanging("             │ ", line);
        }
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
