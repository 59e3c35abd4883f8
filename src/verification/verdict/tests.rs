//! Tests of the rules by which a verdict is drawn.

use strum::IntoEnumIterator;

use super::*;
use crate::terms::CheckResult;

fn check(outcome: CheckOutcome, detected: bool) -> CheckResult {
    CheckResult::new("test".into(), detected, outcome)
}

fn found(checks: Vec<CheckResult>) -> Vec<Finding> {
    checks.into_iter().map(|check| CheckRun::new(check, String::new()).into()).collect()
}

fn answered(conditions: Vec<Condition>, cause: Cause) -> Judgement {
    Judgement { conditions, cause, saw_whole_diff: true, awaits_decision: None, asked_for: false }
}

#[test]
fn the_judge_speaks_only_for_the_tests_that_the_work_added_or_edited() {
    let failing = |at_start, fails_only_in_own_tests| {
        let result = CheckResult { at_start, ..check(CheckOutcome::Failed, false) };
        Finding { fails_only_in_own_tests, ..CheckRun::new(result, String::new()).into() }
    };
    let passing =
        |originals| Finding { originals, ..CheckRun::new(check(CheckOutcome::Passed, true), String::new()).into() };
    let weakened = || passing(OriginalTests::DoNotHold(vec!["a".into()]));
    for (finding, asked_for, expected) in [
        (failing(Some(AtStart::Passed), true), true, "a test fails, as you asked"),
        (failing(Some(AtStart::Passed), true), false, "FAIL"),
        (failing(Some(AtStart::Passed), false), true, "FAIL"),
        (failing(None, true), true, "FAIL"),
        (weakened(), false, "a test that was there before the task no longer holds"),
        (weakened(), true, "judge only"),
        (passing(OriginalTests::NotRun(vec!["a".into()])), false, "judge only"),
        (passing(OriginalTests::Hold), false, "the existing tests still pass"),
        (
            Finding { shows_the_change: true, ..passing(OriginalTests::Hold) },
            false,
            "a new test fails without the change",
        ),
    ] {
        let judged = JudgeOutcome::Answered(Judgement {
            asked_for,
            ..answered(vec![condition(ConditionStatus::Met)], Cause::None)
        });
        let drawn =
            super::draw(&[finding], &judged, VerdictContext { judge_can_reject: true, ends_on_a_question: false });
        let grounds = drawn.unverified.map(Unverified::explanation).or(drawn.evidence.map(PassEvidence::explanation));
        assert_eq!(grounds.unwrap_or("FAIL"), expected, "asked_for: {asked_for}");
    }
}

fn draw(checks: Vec<CheckResult>, judged: JudgeOutcome) -> Attempt {
    super::draw(&found(checks), &judged, VerdictContext { judge_can_reject: true, ends_on_a_question: false })
}

#[test]
fn neither_a_weak_judge_nor_a_question_excuses_a_failed_check() {
    use CheckOutcome::{Failed, Passed};
    use ConditionStatus::{Met, Unmet};
    for (outcome, status, judge_can_reject, question, expected) in [
        (Passed, Unmet, false, None, "judge_doubts"),
        (Failed, Unmet, false, None, "FAIL"),
        (Passed, Unmet, true, Some(true), "awaits_user, waiting"),
        (Failed, Met, true, Some(true), "FAIL, waiting"),
        (Passed, Met, true, Some(true), "PASS, waiting"),
        (Passed, Unmet, true, Some(false), "FAIL"),
    ] {
        let judged = JudgeOutcome::Answered(Judgement {
            awaits_decision: question,
            ..answered(vec![condition(status)], Cause::Slip)
        });
        let drawn = super::draw(
            &found(vec![check(outcome, true)]),
            &judged,
            VerdictContext { judge_can_reject, ends_on_a_question: question.is_some() },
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
    let mut judgements = vec![JudgeOutcome::Off, JudgeOutcome::Missing(Unverified::JudgeFailed)];
    for conditions in up_to_two(ConditionStatus::iter().map(condition).collect()) {
        for (cause, saw_whole_diff) in Cause::iter().flat_map(|cause| [(cause, true), (cause, false)]) {
            judgements
                .push(JudgeOutcome::Answered(Judgement { saw_whole_diff, ..answered(conditions.clone(), cause) }));
        }
    }
    for checks in
        up_to_two(CheckOutcome::iter().flat_map(|outcome| [check(outcome, true), check(outcome, false)]).collect())
    {
        for judged in &judgements {
            let vouched_for = match judged {
                JudgeOutcome::Off => checks.iter().any(|check| !check.detected),
                JudgeOutcome::Answered(Judgement { conditions, saw_whole_diff: true, .. }) => {
                    !conditions.is_empty() && conditions.iter().all(|found| found.status == ConditionStatus::Met)
                }
                _ => false,
            };
            let attempt = draw(checks.clone(), judged.clone());
            assert_eq!(
                attempt.verdict == Verdict::Pass,
                vouched_for && checks.iter().all(|check| check.outcome == CheckOutcome::Passed),
                "{checks:?} {judged:?}"
            );
            assert_eq!(attempt.verdict == Verdict::Unverified, attempt.unverified.is_some(), "{attempt:?}");
            if checks.iter().any(|check| !check.detected && check.outcome == CheckOutcome::Failed)
                || attempt.conditions.iter().any(is_unmet)
            {
                assert_eq!(attempt.verdict, Verdict::Fail, "{attempt:?}");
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
        (false, Some(AtStart::HadFewerFailures), &[Cause::Environment]),
        (true, Some(AtStart::Passed), &[Cause::Environment]),
        (false, Some(AtStart::Unknown), &[]),
        (true, Some(AtStart::Unknown), ELSEWHERE),
        (false, Some(AtStart::FailedOtherwise), ELSEWHERE),
        (false, Some(AtStart::FailedAlike), &all),
    ];
    for (detected, at_start, expected) in cases {
        let checks = vec![CheckResult { at_start, ..check(CheckOutcome::Failed, detected) }];
        let verdict = |status, cause| {
            let judged = JudgeOutcome::Answered(answered(vec![condition(status)], cause));
            draw(checks.clone(), judged).verdict
        };
        let excusing: Vec<_> =
            Cause::iter().filter(|cause| verdict(ConditionStatus::Met, *cause) == Verdict::Unverified).collect();
        assert_eq!(excusing, expected, "{detected} {at_start:?}");
        assert_eq!(verdict(ConditionStatus::Unmet, Cause::Preexisting), Verdict::Fail);
        assert_eq!(draw(checks, JudgeOutcome::Off).verdict == Verdict::Fail, at_start != Some(AtStart::FailedAlike));
    }
}

#[test]
fn the_same_failure_is_known_again_despite_timing_and_order() {
    let of = |output: &str| {
        let result = check(CheckOutcome::Failed, false);
        defect(&[CheckRun::new(result, output.into()).into()], &JudgeOutcome::Off)
    };
    assert_eq!(of("a ok\nb FAILED: got 3\nin 0.52s"), of("b FAILED: got 3\na ok\nin 1.07s"));
    assert_ne!(of("b FAILED: got 3"), of("b FAILED: got 4"));
}
