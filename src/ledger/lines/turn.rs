//! Words what the TUI, or a client of an app-server, shows when a turn stops.

use textwrap::core::display_width;

use super::{quota, words};
use crate::ledger::records::TaskRecord;
use crate::ledger::totals::Totals;
use crate::platform::text::{clipped, joined, printable};
use crate::terms::{
    Attempt, CheckOutcome, ConditionStatus, LastLines, PairSource, Reason, TakeoverReason, Unverified, Verdict,
};

/// What is left of 80 columns once the TUI has put its mark before the first row.
const FIRST_ROW_WIDTH: usize = 70;
/// What is left of 80 columns once the TUI has indented a later row.
const OTHER_ROW_WIDTH: usize = 74;

/// What happens to a task after its turn has stopped.
#[derive(Clone, Copy)]
pub enum AfterStop {
    /// The turn ends, with the verdict that the task has.
    End,
    /// The agent is sent back for the correction of this number, counted from 1.
    Correction(u8),
    /// The last attempt begins, for this reason.
    Takeover(TakeoverReason),
}

/// The text that is shown when a turn stops: at most two rows for the verdict, and below them the named tests, any
/// notices, why checks failed, and what the user can do after a FAIL.
pub fn line(
    task: &TaskRecord,
    totals: &Totals,
    after_stop: AfterStop,
    last_lines: &LastLines,
    notices: &[String],
) -> String {
    let mut lines = verdict_rows(task, totals, after_stop);
    let is_over = matches!(after_stop, AfterStop::End);
    // When the agent is sent back, the TUI itself shows our message to the agent, which already has the evidence.
    let shows_evidence = is_over || task.is_in_app_server();
    match task.current_attempt() {
        Some(attempt) if shows_evidence => {
            let tests = words::named_tests(attempt);
            lines.extend(tests.iter().map(|(label, names)| format!("{label}: {}", words::first_few(names))));
            lines.extend_from_slice(notices);
            lines.extend(failed_checks(attempt, last_lines));
        }
        _ => lines.extend_from_slice(notices),
    }
    if is_over && task.verdict == Verdict::Fail && !task.files.is_empty() {
        // In the TUI a command is typed after a `!`, and cannot ask for confirmation.
        let (prefix, yes_flag) = if task.is_in_app_server() { ("", "") } else { ("!", " --yes") };
        lines.push(format!("Changed: {}", words::first_few(&task.files)));
        lines.push(format!(
            "Next: `{prefix}route-codex diff`, `{prefix}route-codex undo{yes_flag}`, or a stronger model"
        ));
    }
    joined(lines.iter().map(|line| printable(line)), "\n")
}

/// One line on a FAIL: what happens next, and the checks, tests and conditions that failed in the last verification.
pub fn failure_in_brief(task: &TaskRecord, after_stop: AfterStop) -> String {
    let mut failures = Vec::new();
    if let Some(attempt) = task.verifications.last() {
        let checks = attempt.checks.iter().filter(|check| check.outcome.has_failed());
        failures.extend(checks.map(|check| format!("`{}` {}", check.command, check.evidence())));
        if !attempt.failing_tests.is_empty() {
            failures.push(format!("failing: {}", words::first_few(&attempt.failing_tests)));
        }
        let unmet = attempt.conditions.iter().filter(|judged| judged.status == ConditionStatus::Unmet);
        failures.extend(unmet.map(|judged| format!("unmet: {}", judged.condition)));
    }
    printable(&format!("{}: {}", after_stop.announcement(), failures.join("; ")))
}

impl AfterStop {
    /// The words that announce a FAIL, and what follows it.
    fn announcement(self) -> String {
        match self {
            Self::End => "FAIL".into(),
            Self::Correction(cycle) => format!("FAIL, so correction {cycle} begins"),
            Self::Takeover(_) => "FAIL, so the last attempt begins".into(),
        }
    }
}

/// The one or two rows with the verdict and its grounds, and with the cost and the pairs where they fit.
fn verdict_rows(task: &TaskRecord, totals: &Totals, after_stop: AfterStop) -> Vec<String> {
    let unrouted = why_unrouted(task, totals);
    // When the agent is sent back, the record already counts the correction or last attempt that has yet to begin.
    // `words::outcome` would speak of that as done, so it is used only when the turn ends.
    let (verdict, why) = match after_stop {
        AfterStop::End if task.unverified == Some(Unverified::NotRouted) => {
            (words::outcome(task), unrouted.or(words::grounds(task)))
        }
        AfterStop::End if task.verdict == Verdict::Pass => {
            (words::outcome(task), Some(joined(words::grounds(task).into_iter().chain(unrouted), "; ")))
        }
        AfterStop::End => (words::outcome(task), words::grounds(task).or(unrouted)),
        AfterStop::Correction(_) => (after_stop.announcement(), unrouted),
        AfterStop::Takeover(why) => (after_stop.announcement(), Some(why.explanation().into())),
    };
    let spent = quota::in_brief(&totals.quota).unwrap_or_else(|| totals.sum().cost.to_string());
    let pairs = totals.work_by_pair.iter().map(|(pair, calls)| format!("{} ×{calls}", words::short_pair(pair)));
    let mut rows =
        [(format!("Router Compass: {verdict}"), FIRST_ROW_WIDTH), (why.unwrap_or_default(), OTHER_ROW_WIDTH)];
    // Each part joins the first row that has room. A part that fits in neither is still in the conclusion.
    for part in [spent, joined(pairs, ", ")].into_iter().filter(|part| !part.is_empty()) {
        let with_part = |row: &str| if row.is_empty() { part.clone() } else { format!("{row} · {part}") };
        if let Some((row, _)) = rows.iter_mut().find(|(row, width)| display_width(&with_part(row)) <= *width) {
            *row = with_part(row);
        }
    }
    rows.into_iter().map(|(row, _)| row).filter(|row| !row.is_empty()).collect()
}

/// A line for each check that failed or timed out, followed by the end of its output.
fn failed_checks(attempt: &Attempt, last_lines: &LastLines) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, check) in attempt.checks.iter().enumerate() {
        if check.outcome.has_failed() || check.outcome == CheckOutcome::TimedOut {
            lines.push(format!("`{}` {}", check.command, check.evidence()));
            lines.extend(last_lines.of_check(index).iter().map(|line| clipped(&format!("│ {line}"), OTHER_ROW_WIDTH)));
        }
    }
    lines
}

/// Why the last call of the task's [work](crate::ledger::records::CallRecord::is_work) was not routed, or fell back, in
/// words for the user. It is `None` if there is nothing to explain.
pub fn why_unrouted(task: &TaskRecord, totals: &Totals) -> Option<String> {
    match totals.last_decision? {
        (PairSource::Mandate, _) if task.is_in_app_server() => {
            Some("not routed: a model was named; the default one resumes routing".into())
        }
        (PairSource::Mandate, _) => {
            Some("not routed: you chose the model; `!route-codex unpin` resumes routing".into())
        }
        (PairSource::Bypass, Some(reason)) => Some(format!("not routed: {}", reason.explanation())),
        (PairSource::Fallback, Some(Reason::NoJev)) => None,
        (PairSource::Fallback, Some(reason)) => Some(format!("fallback: {}", reason.explanation())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use strum::IntoEnumIterator;

    use super::*;
    use crate::ledger::records::CallRecord;
    use crate::terms::{BudgetLimit, CheckResult, Pair, QuotaWindow, Transport};

    fn task(verdict: Verdict, correction_cycles: u32, outcomes: &[CheckOutcome]) -> TaskRecord {
        let check = |outcome: &CheckOutcome| CheckResult {
            exit_code: Some(1),
            ..CheckResult::new("test".into(), false, *outcome)
        };
        TaskRecord {
            id: "run-1".into(),
            started_at: Timestamp::UNIX_EPOCH,
            turn: None,
            not_sent_back: Some(crate::terms::NotSentBack::TakeoverIsOff),
            project: None,
            verdict,
            unverified: None,
            correction_cycles,
            takeover: None,
            takeover_files: None,
            limit: None,
            files: Vec::new(),
            verifications: vec![Attempt {
                checks: outcomes.iter().map(check).collect(),
                ..Attempt::new(verdict, None)
            }],
        }
    }

    #[test]
    fn the_verdict_counts_only_what_has_happened() {
        let passed = task(Verdict::Pass, 1, &[CheckOutcome::Passed]);
        let failed = task(Verdict::Fail, 2, &[]);
        let unverified = task(Verdict::Unverified, 0, &[]);
        let question = TaskRecord { unverified: Some(Unverified::NoChanges), verifications: Vec::new(), ..unverified };
        let scope = AfterStop::Takeover(TakeoverReason::Scope);
        let spent = TaskRecord { limit: Some(BudgetLimit::Day), ..task(Verdict::Fail, 0, &[]) };
        for (task, after_stop, expected) in [
            (&passed, AfterStop::End, "PASS after 1 correction · $0.00"),
            (&task(Verdict::Pass, 0, &[]), AfterStop::End, "PASS, judge only · $0.00"),
            (&failed, AfterStop::End, "FAIL after 2 corrections · $0.00\nnot sent back again: routing.takeover is off"),
            (&spent, AfterStop::End, "FAIL · $0.00\nnot sent back: budget.day_usd is reached"),
            (&failed, AfterStop::Correction(2), "FAIL, so correction 2 begins · $0.00"),
            (&failed, scope, "FAIL, so the last attempt begins · $0.00\nthe work went outside the request"),
            (&question, AfterStop::End, "no change · $0.00"),
        ] {
            assert_eq!(
                verdict_rows(task, &Totals::default(), after_stop).join("\n"),
                format!("Router Compass: {expected}")
            );
        }
    }

    #[test]
    fn a_turn_fits_two_rows_whatever_there_is_to_say() {
        let mut totals = Totals::default();
        for (pair, used_percent) in [("luna/high", 12.25), ("sol/low", 13.0), ("astra/medium", 14.75)] {
            let window =
                |minutes| QuotaWindow { bucket: None, used_percent, window_minutes: Some(minutes), reset_at: None };
            let quota = vec![window(300), window(10_080)];
            totals.quota.follow(&CallRecord { quota, ..CallRecord::new(0, Transport::Http, Timestamp::UNIX_EPOCH) });
            totals.work_by_pair.insert(Pair::typed(pair).unwrap(), 12);
        }
        let unverified = Unverified::iter().map(|why| (Some(why), None));
        for (unverified, reason) in unverified.chain(Reason::iter().map(|reason| (None, Some(reason)))) {
            totals.last_decision = Some((PairSource::Bypass, reason));
            let rows =
                verdict_rows(&TaskRecord { unverified, ..task(Verdict::Unverified, 0, &[]) }, &totals, AfterStop::End);
            assert!(rows[0].starts_with("Router Compass: UNVERIFIED · 5-hour 15%, 7-day 15% used"), "{rows:?}");
            assert_eq!(rows.len(), 2, "{rows:?}");
            assert!(display_width(&rows[0]) <= FIRST_ROW_WIDTH, "{rows:?}");
            assert!(display_width(&rows[1]) <= OTHER_ROW_WIDTH, "{rows:?}");
        }
    }

    #[test]
    fn a_failed_check_is_quoted_only_with_the_verdict_that_it_led_to() {
        let last_lines = [vec![], vec!["got 41".to_owned()]].into_iter().collect();
        let below = |task: &TaskRecord| -> Vec<String> {
            line(task, &Totals::default(), AfterStop::End, &last_lines, &[]).lines().skip(2).map(Into::into).collect()
        };
        let failed = task(Verdict::Fail, 0, &[CheckOutcome::Passed, CheckOutcome::Failed]);
        assert_eq!(below(&failed), ["`test` failed with exit 1", "│ got 41"]);
        let later = TaskRecord { verdict: Verdict::Unverified, unverified: Some(Unverified::SubagentAtWork), ..failed };
        assert_eq!(below(&later), [""; 0]);
    }
}
