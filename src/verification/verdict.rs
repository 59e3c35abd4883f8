//! From evidence to a verdict, and from a failure to the facts that go back to the agent. Pure.

use xxhash_rust::xxh3::xxh3_64;

use super::checks::Ran;
use crate::platform::text::shortened;
use crate::routing::escalation::Defect;
use crate::terms::{
    AtStart, Attempt, Cause, CheckOutcome, CheckResult, Condition, ConditionStatus, Unverified, Verdict,
};

/// Codex cuts a hook's reason at about 10 kB, and leaves the whole of it in a file.
const FACTS_LIMIT: usize = 7_000;

#[derive(Clone, Debug)]
pub enum Judged {
    Off,
    Missing(Unverified),
    Answered { conditions: Vec<Condition>, cause: Cause, saw_whole_diff: bool, awaits_decision: Option<bool> },
}

/// What bears on a verdict beside the evidence.
#[derive(Clone, Copy)]
pub struct Weighing {
    pub judge_may_fail: bool,
    pub ends_on_a_question: bool,
}

pub fn draw(checks: Vec<CheckResult>, judged: Judged, weighing: Weighing) -> Attempt {
    // Only a judge can tell that a question is a mere offer.
    let awaits_user =
        weighing.ends_on_a_question && !matches!(judged, Judged::Answered { awaits_decision: Some(false), .. });
    let lacking = match &judged {
        Judged::Off if checks.iter().all(|check| check.detected) => Some(Unverified::NoEvidence),
        Judged::Off => checks.iter().any(|check| check.rewritten).then_some(Unverified::CheckRewritten),
        Judged::Missing(why) => Some(*why),
        Judged::Answered { saw_whole_diff: false, .. } => Some(Unverified::DiffNotWhole),
        Judged::Answered { conditions, .. } => {
            let all_met = !conditions.is_empty() && conditions.iter().all(|found| found.status == ConditionStatus::Met);
            (!all_met).then_some(Unverified::JudgeUnsure)
        }
    };
    let (conditions, cause) = match judged {
        Judged::Answered { conditions, cause, .. } => (conditions, Some(cause)),
        _ => (Vec::new(), None),
    };
    let is_doubted = conditions.iter().any(is_unmet);
    // Work that stopped for a decision is not expected to be whole.
    let failed = checks.iter().any(|check| counts_against(check, &conditions, cause))
        || (is_doubted && weighing.judge_may_fail && !awaits_user);
    let excused = checks.iter().any(has_failed).then_some(match cause {
        Some(Cause::Environment) => Unverified::Environment,
        _ => Unverified::Preexisting,
    });
    let did_not_run = checks.iter().any(|check| !check.outcome.ran()).then_some(Unverified::CheckDidNotRun);
    let (verdict, unverified) =
        match is_doubted.then_some(Unverified::JudgeDoubts).or(excused).or(did_not_run).or(lacking) {
            _ if failed => (Verdict::Fail, None),
            Some(_) if awaits_user => (Verdict::Unverified, Some(Unverified::AwaitsUser)),
            Some(why) => (Verdict::Unverified, Some(why)),
            None => (Verdict::Pass, None),
        };
    let is_new = checks.iter().any(|check| check.at_start == Some(AtStart::Passed));
    let cause = match cause {
        None | Some(Cause::None) if failed => Some(Cause::Unclear),
        Some(Cause::Preexisting) if failed && is_new => Some(Cause::Unclear),
        cause => cause,
    };
    Attempt { cause, checks, conditions, awaits_user, ..Attempt::new(verdict, unverified) }
}

fn has_failed(check: &CheckResult) -> bool {
    matches!(check.outcome, CheckOutcome::Failed | CheckOutcome::Blocked)
}

/// A check that is no part of the request is not held against work that did not break it.
/// If the user asked to have an old failure fixed, a condition is unmet.
fn counts_against(check: &CheckResult, conditions: &[Condition], cause: Option<Cause>) -> bool {
    let is_blamed_elsewhere = matches!(cause, Some(Cause::Preexisting | Cause::Environment));
    let is_excused = match check.at_start {
        None | Some(AtStart::Passed) => check.detected && cause == Some(Cause::Environment),
        Some(AtStart::FailedAlike) => is_blamed_elsewhere || !conditions.iter().any(is_unmet),
        Some(AtStart::FailedOtherwise) => is_blamed_elsewhere,
        Some(AtStart::Unknown) => check.detected && is_blamed_elsewhere,
    };
    has_failed(check) && !is_excused
}

fn is_unmet(condition: &Condition) -> bool {
    condition.status == ConditionStatus::Unmet
}

/// Those that the agent could do something about.
fn failed_checks<'a>(attempt: &Attempt, ran: &'a [Ran]) -> Vec<&'a Ran> {
    ran.iter()
        .filter(|ran| {
            ran.result.outcome == CheckOutcome::Failed
                && counts_against(&ran.result, &attempt.conditions, attempt.cause)
        })
        .collect()
}

/// A failure is known by what its checks print, times and order aside, or else by its unmet conditions.
pub fn defect(attempt: &Attempt, ran: &[Ran]) -> Defect {
    let marks_of = |ran: &Ran| ran.steady_lines().into_iter().chain([ran.result.command.clone()]);
    let mut marks: Vec<String> = failed_checks(attempt, ran).into_iter().flat_map(marks_of).collect();
    if marks.is_empty() {
        marks.extend(
            attempt.conditions.iter().filter(|found| is_unmet(found)).map(|found| found.condition.to_lowercase()),
        );
    }
    marks.sort();
    Defect(xxh3_64(marks.join("\n").as_bytes()))
}

pub fn facts(attempt: &Attempt, ran: &[Ran]) -> String {
    let failed = failed_checks(attempt, ran);
    let share = FACTS_LIMIT * 2 / 3 / failed.len().max(1);
    let unmet = attempt.conditions.iter().filter(|found| is_unmet(found));
    let mut facts = vec![
        "An independent verification of your work failed. Repair what it found, without weakening any check."
            .to_owned(),
    ];
    facts.extend(unmet.map(|found| format!("Not met: {}\nEvidence: {}", found.condition, found.evidence)));
    facts.extend(failed.iter().map(|Ran { result, output, .. }| {
        format!("`{}` {}:\n{}", result.command, result.evidence(), shortened(output, share))
    }));
    shortened(&facts.join("\n\n"), FACTS_LIMIT)
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    fn check(outcome: CheckOutcome, detected: bool) -> CheckResult {
        CheckResult {
            command: "test".into(),
            detected,
            outcome,
            exit_code: None,
            duration_ms: 0,
            rewritten: false,
            at_start: None,
        }
    }

    fn draw(checks: Vec<CheckResult>, judged: Judged) -> Attempt {
        super::draw(checks, judged, Weighing { judge_may_fail: true, ends_on_a_question: false })
    }

    #[test]
    fn neither_a_weak_judge_nor_a_question_excuses_a_failed_check() {
        use CheckOutcome::{Failed, Passed};
        use ConditionStatus::{Met, Unmet};
        for (outcome, status, judge_may_fail, question, expected) in [
            (Passed, Unmet, false, None, "judge_doubts"),
            (Failed, Unmet, false, None, "FAIL"),
            (Passed, Unmet, true, Some(true), "awaits_user, waiting"),
            (Failed, Met, true, Some(true), "FAIL, waiting"),
            (Passed, Met, true, Some(true), "PASS, waiting"),
            (Passed, Unmet, true, Some(false), "FAIL"),
        ] {
            let judged = Judged::Answered {
                conditions: vec![condition(status)],
                cause: Cause::Slip,
                saw_whole_diff: true,
                awaits_decision: question,
            };
            let drawn = super::draw(
                vec![check(outcome, true)],
                judged,
                Weighing { judge_may_fail, ends_on_a_question: question.is_some() },
            );
            let verdict = drawn.unverified.map_or(drawn.verdict.to_string(), |why| why.to_string());
            assert_eq!(verdict + if drawn.awaits_user { ", waiting" } else { "" }, expected);
        }
    }

    fn condition(status: ConditionStatus) -> Condition {
        Condition { condition: "works".into(), status, evidence: String::new() }
    }

    fn up_to_two<T: Clone>(all: Vec<T>) -> Vec<Vec<T>> {
        let pairs = all.iter().flat_map(|first| all.iter().map(move |second| vec![first.clone(), second.clone()]));
        pairs.chain(all.iter().map(|one| vec![one.clone()])).chain([vec![]]).collect()
    }

    #[test]
    fn pass_is_reached_with_whole_evidence_and_in_no_other_way() {
        let mut judgements = vec![Judged::Off, Judged::Missing(Unverified::JudgeFailed)];
        for conditions in up_to_two(ConditionStatus::iter().map(condition).collect()) {
            for (cause, saw_whole_diff) in Cause::iter().flat_map(|cause| [(cause, true), (cause, false)]) {
                judgements.push(Judged::Answered {
                    conditions: conditions.clone(),
                    cause,
                    saw_whole_diff,
                    awaits_decision: None,
                });
            }
        }
        for checks in
            up_to_two(CheckOutcome::iter().flat_map(|outcome| [check(outcome, true), check(outcome, false)]).collect())
        {
            for judged in &judgements {
                let vouched_for = match judged {
                    Judged::Off => checks.iter().any(|check| !check.detected),
                    Judged::Answered { conditions, saw_whole_diff: true, .. } => {
                        !conditions.is_empty() && conditions.iter().all(|found| found.status == ConditionStatus::Met)
                    }
                    _ => false,
                };
                let attempt = draw(checks.clone(), judged.clone());
                assert_eq!(
                    attempt.verdict == Verdict::Pass,
                    vouched_for && checks.iter().all(|check| check.outcome == CheckOutcome::Passed)
                );
                assert_eq!(attempt.verdict == Verdict::Unverified, attempt.unverified.is_some());
                if checks.iter().any(|check| !check.detected && check.outcome == CheckOutcome::Failed)
                    || attempt.conditions.iter().any(is_unmet)
                {
                    assert_eq!(attempt.verdict, Verdict::Fail);
                }
            }
        }
    }

    #[test]
    fn a_failure_is_excused_only_as_far_as_the_starting_files_bear_that_out() {
        const ELSEWHERE: &[Cause] = &[Cause::Preexisting, Cause::Environment];
        let all: Vec<Cause> = Cause::iter().collect();
        let cases: [(_, _, &[Cause]); 7] = [
            (false, None, &[]),
            (false, Some(AtStart::Passed), &[]),
            (true, Some(AtStart::Passed), &[Cause::Environment]),
            (false, Some(AtStart::Unknown), &[]),
            (true, Some(AtStart::Unknown), ELSEWHERE),
            (false, Some(AtStart::FailedOtherwise), ELSEWHERE),
            (false, Some(AtStart::FailedAlike), &all),
        ];
        for (detected, at_start, expected) in cases {
            let checks = vec![CheckResult { at_start, ..check(CheckOutcome::Failed, detected) }];
            let verdict = |status, cause| {
                let judged = Judged::Answered {
                    conditions: vec![condition(status)],
                    cause,
                    saw_whole_diff: true,
                    awaits_decision: None,
                };
                draw(checks.clone(), judged).verdict
            };
            let excusing: Vec<_> =
                Cause::iter().filter(|cause| verdict(ConditionStatus::Met, *cause) == Verdict::Unverified).collect();
            assert_eq!(excusing, expected, "{detected} {at_start:?}");
            assert_eq!(verdict(ConditionStatus::Unmet, Cause::Preexisting), Verdict::Fail);
            assert_eq!(draw(checks, Judged::Off).verdict == Verdict::Fail, at_start != Some(AtStart::FailedAlike));
        }
    }

    #[test]
    fn the_same_failure_is_known_again_despite_timing_and_order() {
        let of = |output: &str| {
            let result = check(CheckOutcome::Failed, false);
            defect(&draw(vec![result.clone()], Judged::Off), &[Ran::new(result, output.into())])
        };
        assert_eq!(of("a ok\nb FAILED: got 3\nin 0.52s"), of("b FAILED: got 3\na ok\nin 1.07s"));
        assert_ne!(of("b FAILED: got 3"), of("b FAILED: got 4"));
    }
}
