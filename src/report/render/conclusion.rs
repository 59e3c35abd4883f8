//! Lays out the conclusion, the few lines at the end of a run: the verdict, then the cost, and then what is
//! behind them. The [report of a run](super::run) reuses its parts.

use jiff::Timestamp;

use super::sheet::Sheet;
use crate::ledger::lines::{quota, words};
use crate::ledger::proof::ProofStanding;
use crate::ledger::totals::{LastCountedTask, Overview, Totals};
use crate::platform::text::{counted, joined};
use crate::terms::{Attempt, Cost, LastLines, PairSource, Reason, Verdict};

/// What the conclusion needs that the records do not hold, and the launch supplies: mostly the commands that the user
/// may run next.
#[derive(Default)]
pub struct NextSteps {
    /// The command that resumes the session.
    pub resume: Option<String>,
    /// The command that resumes it on a stronger model, if there is one. It is shown only after a FAIL.
    pub retry: Option<String>,
    /// Whether `diff` and `undo` can be offered for a task that failed.
    pub can_undo: bool,
    /// The sentence about what routing would have done, for a run in shadow.
    pub shadow: Option<String>,
    /// Whether a script that reads the exit code will take the run for a success.
    pub seems_a_success: bool,
}

/// Lays out the conclusion of a run.
pub fn conclusion(overview: &Overview, next: &NextSteps) -> Sheet {
    let mut sheet = headline(overview);
    let latest = overview.verdicts.last_counted.as_ref();
    if let Some(LastCountedTask { task, last_lines, .. }) = latest {
        if let Some(attempt) = task.verifications.last() {
            add_evidence(&mut sheet, attempt, last_lines);
        }
        if !task.files.is_empty() {
            sheet.field("Changed", words::first_few(&task.files));
        }
    }
    add_routing(&mut sheet, overview);
    if let Some(sentence) = &next.shadow {
        sheet.field("Shadow", sentence);
    }
    let failed = latest.map(|latest| &latest.task).filter(|task| task.verdict == Verdict::Fail);
    if failed.is_some() && next.seems_a_success {
        sheet.field("Exit code", "0, which is Codex's own; with --require-pass, a FAIL exits 3");
    }
    if let Some(resume) = &next.resume {
        sheet.command("Resume", resume);
    }
    if let Some(task) = failed {
        if next.can_undo && !task.files.is_empty() {
            sheet.command("See it", &format!("route-codex diff {}", task.id));
            sheet.command("Undo it", &format!("route-codex undo {}", task.id));
        }
        if let Some(retry) = &next.retry {
            sheet.command("Try again", retry);
        }
    }
    sheet
}

/// Starts a sheet with the run's id, verdict, quota and cost.
pub(super) fn headline(overview: &Overview) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.heading(format!("Router Compass · run {}", overview.run.id));
    sheet.field("Verdict", verdict_line(overview));
    sheet.fields("Quota", &quota::of_run(&overview.totals.quota, overview.run.sign_in, Timestamp::now()));
    let sum = overview.totals.sum();
    sheet.field("Cost", format!("{} {}", sum.cost, words::price_basis(&overview.run)));
    let parts = [("Jev", sum.jev), ("the judge", sum.verification)].into_iter().filter(|(_, cost)| *cost != Cost::ZERO);
    let parts = joined(parts.map(|(name, cost)| format!("{name} {cost}")), ", ");
    if !parts.is_empty() {
        sheet.field("", format!("of which {parts}"));
    }
    sheet
}

/// Adds the calls on each pair, and then whichever of these the run had: a planner, switches, fallbacks, a budget that
/// was reached, unrouted calls, a reroute, and notes.
pub(super) fn add_routing(sheet: &mut Sheet, overview: &Overview) {
    let totals = &overview.totals;
    let width = totals.by_pair.keys().map(|pair| pair.to_string().chars().count()).max().unwrap_or(0);
    let pair_lines = totals
        .by_pair
        .iter()
        .map(|(pair, sum)| format!("{pair:<width$}  {:<9} {}", counted(sum.calls, "call"), sum.cost));
    sheet.fields("Calls", &pair_lines.collect::<Vec<_>>());
    if let Some((planner, finisher)) = totals.planner.as_ref().zip(totals.finisher.as_ref()) {
        let [planner, finisher] = [planner, finisher].map(words::short_pair);
        sheet.field("Planner", format!("{planner} planned, and {finisher} finished"));
    }
    if totals.switches > 0 {
        sheet.field("Switches", totals.switches);
    }
    let fallbacks: Vec<_> = totals.fallbacks().map(|(reason, count)| calls_with_reason(count, Some(reason))).collect();
    sheet.fields("Fallbacks", &fallbacks);
    if let Some(limit) = overview.last_task.as_ref().and_then(|task| task.limit) {
        sheet.field("Budget", format!("budget.{limit} is reached, so only budget.pairs were used"));
    }
    sheet.fields("Unrouted", &unrouted(totals));
    if let Some((asked, served)) = &totals.reroute {
        sheet.field("Rerouted", format!("the provider served {served} in place of {asked}"));
    }
    for note in notes(overview) {
        sheet.field("Note", note);
    }
}

/// A line for each reason why calls of the user's own turns were not routed.
fn unrouted(totals: &Totals) -> Vec<String> {
    let decisions =
        totals.decisions.iter().filter(|((source, _), _)| matches!(source, PairSource::Bypass | PairSource::Mandate));
    decisions.map(|((_, reason), count)| calls_with_reason(*count, *reason)).collect()
}

fn calls_with_reason(calls: usize, reason: Option<Reason>) -> String {
    format!("{}: {}", counted(calls, "call"), reason.map_or("you chose the model", Reason::explanation))
}

/// The run's notices, after a warning if it was routed on an account where switching has never been seen to work.
pub(super) fn notes(Overview { run, totals, .. }: &Overview) -> Vec<&str> {
    let is_unproven = run.proof == ProofStanding::Unproven && !run.has_switched && !run.trial && totals.was_routed();
    let unproven = is_unproven.then_some("switching is unproven on this account; run `route-codex prove`");
    unproven.into_iter().chain(run.notices.iter().map(String::as_str)).collect()
}

/// The verdict of a run's task, or a count of the verdicts and the last of them if there are several. Tasks that
/// changed nothing are left out, unless the run has no other.
pub(super) fn verdict_line(Overview { verdicts, last_task, .. }: &Overview) -> String {
    let Some(task) = verdicts.last_counted.as_ref().map(|latest| &latest.task).or(last_task.as_ref()) else {
        return "UNVERIFIED: no task ran".into();
    };
    if verdicts.counts.values().sum::<usize>() <= 1 {
        return words::verdict(task);
    }
    let tally = verdicts.counts.iter().map(|(verdict, count)| format!("{count} {verdict}"));
    format!("{}; the last of them: {}", joined(tally, ", "), words::verdict(task))
}

/// Adds what one verification found: the named tests, each check with the end of its output, and the judge's findings.
pub(super) fn add_evidence(sheet: &mut Sheet, attempt: &Attempt, last_lines: &LastLines) {
    for (label, names) in words::named_tests(attempt) {
        sheet.field(label, words::first_few(names));
    }
    for (index, check) in attempt.checks.iter().enumerate() {
        sheet.field(
            "Check",
            format!("`{}` {} ({})", check.command, check.evidence(), words::duration(check.duration_ms)),
        );
        for line in last_lines.of_check(index) {
            sheet.quote(line);
        }
    }
    let conditions = attempt.conditions.iter().map(|judged| {
        format!(
            "{}: {} ({})",
            judged.status,
            judged.condition.trim_end_matches('.'),
            judged.evidence.trim_end_matches('.')
        )
    });
    sheet.fields("Judge", &conditions.collect::<Vec<_>>());
    if let Some(trouble) = &attempt.trouble {
        sheet.field("Trouble", trouble);
    }
}
