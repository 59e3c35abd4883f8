//! What the TUI or a client shows when a turn stops.

use jiff::Timestamp;

use super::{quota, words};
use crate::ledger::records::TaskRecord;
use crate::ledger::totals::Totals;
use crate::platform::text::{joined, printable};
use crate::terms::{LastLines, Reason, Source, Takeover, Verdict};

/// What follows the stop.
#[derive(Clone, Copy)]
pub enum Sequel {
    End,
    Correction(u8),
    Takeover(Takeover),
}

/// Any quota, the pairs used, the verdict, the cost, and whatever stopped routing. Below that, why checks failed.
pub fn line(task: &TaskRecord, totals: &Totals, sequel: Sequel, last_lines: &LastLines, notices: &[String]) -> String {
    let pairs = joined(totals.work_by_pair.iter().map(|(pair, calls)| format!("{pair} ×{calls}")), ", ");
    let parts =
        [Some(pairs), verdict(task, totals, sequel), Some(totals.sum().cost.to_string()), why_unrouted(task, totals)];
    let quota = quota::of_turn(&totals.quota, Timestamp::now());
    let parts = quota.into_iter().chain(parts.into_iter().flatten()).chain(notices.iter().cloned());
    let mut lines = vec![format!("Router Compass: {}", joined(parts, " · "))];
    for (index, check) in task.current_attempt().iter().flat_map(|attempt| &attempt.checks).enumerate() {
        if check.outcome.has_failed() {
            lines.push(format!("`{}` {}", check.command, check.evidence()));
            lines.extend(last_lines.of_check(index).iter().map(|line| format!("│ {line}")));
        }
    }
    if matches!(sequel, Sequel::End) && task.verdict == Verdict::Fail && !task.files.is_empty() {
        // In the TUI a command is typed after a `!`, and cannot ask.
        let (prefix, agreed) = if task.project.is_some() { ("", "") } else { ("!", " --yes") };
        lines.push(format!("Changed: {}", words::files(&task.files)));
        lines.push(format!("Next: `{prefix}route-codex diff`, `{prefix}route-codex undo{agreed}`, or pick a stronger model and ask again"));
    }
    joined(lines.iter().map(|line| printable(line)), "\n")
}

/// The record already counts the attempt that is about to begin.
fn verdict(task: &TaskRecord, totals: &Totals, sequel: Sequel) -> Option<String> {
    let is_mandated = matches!(totals.last_decision, Some((Source::Mandate, _)));
    match sequel {
        Sequel::End if task.is_question() => None,
        Sequel::End => Some(words::verdict(task)),
        Sequel::Correction(cycle) => Some(format!("FAIL, so correction {cycle} begins")),
        Sequel::Takeover(why) => {
            let what = if is_mandated { "the last attempt" } else { "a takeover" };
            Some(format!("FAIL, so {what} begins ({})", why.explanation()))
        }
    }
}

pub fn why_unrouted(task: &TaskRecord, totals: &Totals) -> Option<String> {
    let is_a_clients = task.project.is_some();
    match totals.last_decision? {
        (Source::Mandate, _) if is_a_clients => {
            Some("not routed: a model was named; the default one, or ROUTE_CODEX_ROUTE=1, resumes routing".into())
        }
        (Source::Mandate, _) => Some("not routed: you chose the model; `!route-codex unpin` resumes routing".into()),
        (Source::Bypass, Some(reason)) => Some(format!("not routed: {}", reason.explanation())),
        (Source::Fallback, Some(Reason::NoJev)) => None,
        (Source::Fallback, Some(reason)) => Some(format!("fallback: {}", reason.explanation())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terms::{Attempt, CheckOutcome, CheckResult, Unverified};

    fn task(verdict: Verdict, correction_cycles: u32, outcomes: &[CheckOutcome]) -> TaskRecord {
        let check = |outcome: &CheckOutcome| CheckResult {
            command: "test".into(),
            detected: false,
            outcome: *outcome,
            exit_code: Some(1),
            duration_ms: 0,
            rewritten: false,
            at_start: None,
        };
        TaskRecord {
            id: "run-1".into(),
            started_at: Timestamp::UNIX_EPOCH,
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
        let scope = Sequel::Takeover(Takeover::Scope);
        let cases = [
            (&passed, Sequel::End, Some("PASS after 1 correction")),
            (&task(Verdict::Pass, 0, &[]), Sequel::End, Some("PASS, judge only")),
            (&failed, Sequel::End, Some("FAIL after 2 corrections")),
            (&failed, Sequel::Correction(2), Some("FAIL, so correction 2 begins")),
            (&failed, scope, Some("FAIL, so a takeover begins (the work went outside the request)")),
            (&question, Sequel::End, None),
        ];
        let mut totals = Totals::default();
        for (task, sequel, expected) in cases {
            assert_eq!(verdict(task, &totals, sequel).as_deref(), expected);
        }
        totals.last_decision = Some((Source::Mandate, None));
        assert!(verdict(&failed, &totals, scope).unwrap().starts_with("FAIL, so the last attempt begins"));
    }

    #[test]
    fn a_failed_check_is_quoted_only_with_the_verdict_that_it_led_to() {
        let last_lines = [vec![], vec!["got 41".to_owned()]].into_iter().collect();
        let below = |task: &TaskRecord| -> Vec<String> {
            line(task, &Totals::default(), Sequel::End, &last_lines, &[]).lines().skip(1).map(Into::into).collect()
        };
        let failed = task(Verdict::Fail, 0, &[CheckOutcome::Passed, CheckOutcome::Failed]);
        assert_eq!(below(&failed), ["`test` failed with exit 1", "│ got 41"]);
        let later = TaskRecord { verdict: Verdict::Unverified, unverified: Some(Unverified::SubagentAtWork), ..failed };
        assert_eq!(below(&later), [""; 0]);
    }
}
