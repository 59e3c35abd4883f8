//! From evidence to a verdict, and from a failure to the facts that go back to the agent. Pure.

use xxhash_rust::xxh3::xxh3_64;

use super::checks::Ran;
use super::findings::{Finding, Originals};
use super::remarks;
use super::test_report::storable;
use crate::platform::text::{joined, shortened};
use crate::routing::escalation::Defect;
use crate::terms::{AtStart, Attempt, Cause, CheckOutcome, Condition, ConditionStatus, Evidence, Unverified, Verdict};

/// Codex cuts a hook's reason at about 10 kB, and leaves the whole of it in a file.
const FACTS_LIMIT: usize = 7_000;
const NAMES_LIMIT: usize = 1_000;

/// What came of the judge.
#[derive(Clone, Debug)]
pub enum Judged {
    Off,
    Missing(Unverified),
    Answered(Judgement),
}

/// The judge's answer.
#[derive(Clone, Debug)]
pub struct Judgement {
    pub conditions: Vec<Condition>,
    pub cause: Cause,
    pub saw_whole_diff: bool,
    pub awaits_decision: Option<bool>,
    /// Whether the request itself calls for the tests that the work added, edited or removed to fail, or to change.
    pub asked_for: bool,
}

/// What bears on a verdict beside the evidence.
#[derive(Clone, Copy)]
pub struct Weighing {
    pub judge_may_fail: bool,
    pub ends_on_a_question: bool,
}

impl Judged {
    pub fn answer(&self) -> Option<&Judgement> {
        match self {
            Self::Answered(judgement) => Some(judgement),
            Self::Off | Self::Missing(_) => None,
        }
    }

    fn cause(&self) -> Option<Cause> {
        self.answer().map(|answer| answer.cause)
    }

    fn has_doubts(&self) -> bool {
        self.answer().is_some_and(|answer| answer.conditions.iter().any(is_unmet))
    }

    pub fn asked_for(&self) -> bool {
        self.answer().is_some_and(|answer| answer.asked_for)
    }
}

pub fn draw(findings: &[Finding], judged: &Judged, weighing: Weighing) -> Attempt {
    // Only a judge can tell that a question is a mere offer.
    let awaits_user =
        weighing.ends_on_a_question && judged.answer().is_none_or(|answer| answer.awaits_decision != Some(false));
    let blamed = blamed(findings, judged);
    // Work that stopped for a decision is not expected to be whole.
    let has_failed = !blamed.is_empty() || (judged.has_doubts() && weighing.judge_may_fail && !awaits_user);
    let (verdict, unverified) = match why_unverified(findings, judged) {
        _ if has_failed => (Verdict::Fail, None),
        Some(_) if awaits_user => (Verdict::Unverified, Some(Unverified::AwaitsUser)),
        Some(why) => (Verdict::Unverified, Some(why)),
        None => (Verdict::Pass, None),
    };
    let asks_for_more = judged.has_doubts() && judged.cause() != Some(Cause::Preexisting);
    let fails_from_earlier_work =
        !blamed.is_empty() && blamed.iter().all(|finding| finding.was_left_failing) && !asks_for_more;
    let cause = match judged.cause() {
        None | Some(Cause::None) if has_failed => Some(Cause::Unclear),
        Some(Cause::Preexisting) if has_failed && findings.iter().any(Finding::has_a_new_failure) => {
            Some(Cause::Unclear)
        }
        cause => cause,
    };
    Attempt {
        cause,
        checks: findings.iter().map(|finding| finding.ran.result.clone()).collect(),
        conditions: judged.answer().map(|answer| answer.conditions.clone()).unwrap_or_default(),
        awaits_user,
        evidence: if verdict == Verdict::Pass { evidence(findings, judged) } else { None },
        failing_tests: storable(findings.iter().flat_map(|finding| &finding.new_failures)),
        old_failures: storable(findings.iter().flat_map(|finding| &finding.old_failures)),
        changed_tests: storable(findings.iter().flat_map(|finding| finding.originals.names())),
        fails_from_earlier_work,
        ..Attempt::new(verdict, unverified)
    }
}

/// The first thing that stands between work that has not failed and a PASS.
fn why_unverified(findings: &[Finding], judged: &Judged) -> Option<Unverified> {
    let checks = || findings.iter().map(|finding| &finding.ran.result);
    let excuses: Vec<_> =
        findings.iter().filter(|finding| finding.has_failed()).filter_map(|finding| excuse(finding, judged)).collect();
    let has_weakened_a_test =
        !judged.asked_for() && findings.iter().any(|finding| matches!(finding.originals, Originals::DoNotHold(_)));
    if judged.has_doubts() {
        return Some(Unverified::JudgeDoubts);
    } else if matches!(judged, Judged::Off)
        && excuses.is_empty()
        && checks().any(|check| check.rewritten && !check.detected)
    {
        return Some(Unverified::CheckRewritten);
    } else if has_weakened_a_test {
        return Some(Unverified::TestsChanged);
    } else if let Some(excuse) = excuses.iter().find(|why| **why != Unverified::Preexisting).or(excuses.first()) {
        return Some(*excuse);
    } else if checks().any(|check| !check.outcome.ran()) {
        return Some(Unverified::CheckDidNotRun);
    }
    match judged {
        Judged::Off => checks().all(|check| check.detected).then_some(Unverified::NoEvidence),
        Judged::Missing(why) => Some(*why),
        Judged::Answered(Judgement { saw_whole_diff: false, .. }) => Some(Unverified::DiffNotWhole),
        Judged::Answered(Judgement { conditions, .. }) => {
            let all_met = !conditions.is_empty() && conditions.iter().all(|found| found.status == ConditionStatus::Met);
            (!all_met).then_some(Unverified::JudgeUnsure)
        }
    }
}

/// What a PASS rests on. `None` if that is only checks whose tests the work changed, with no judge.
fn evidence(findings: &[Finding], judged: &Judged) -> Option<Evidence> {
    if findings.iter().any(|finding| finding.shows_the_change) {
        Some(Evidence::NewTest)
    } else if !findings.is_empty() && findings.iter().all(|finding| finding.originals == Originals::Hold) {
        Some(Evidence::ExistingTests)
    } else {
        judged.answer().map(|_| Evidence::JudgeOnly)
    }
}

/// Why a failed check is not held against the work, if it is not. What a test shows outranks what the judge says, so the
/// judge can call a failure old only where the start is not known.
fn excuse(finding: &Finding, judged: &Judged) -> Option<Unverified> {
    let blamed_elsewhere = match judged.cause() {
        Some(Cause::Environment) => Some(Unverified::Environment),
        Some(Cause::Preexisting) => Some(Unverified::Preexisting),
        _ => None,
    };
    let check = &finding.ran.result;
    // A check from `--verify` is part of the request, and is never tried on the start.
    match check.at_start? {
        AtStart::Passed | AtStart::FailedLess if finding.was_left_failing => None,
        _ if finding.fails_only_in_own_tests && judged.asked_for() => Some(Unverified::AskedToFail),
        AtStart::FailedLess if may_fail_for_want_of_sockets(finding) => Some(Unverified::Environment),
        AtStart::Passed | AtStart::FailedLess => blamed_elsewhere.filter(|why| *why == Unverified::Environment),
        // If the user asked to have an old failure fixed, a condition is unmet.
        AtStart::FailedAlike => blamed_elsewhere.or((!judged.has_doubts()).then_some(Unverified::Preexisting)),
        AtStart::FailedOtherwise if finding.lost_tests() && finding.originals != Originals::Hold => {
            Some(Unverified::TestsChanged)
        }
        AtStart::FailedOtherwise if finding.lost_tests() => {
            blamed_elsewhere.filter(|why| *why == Unverified::Environment)
        }
        AtStart::FailedOtherwise => blamed_elsewhere,
        AtStart::Unknown => blamed_elsewhere.filter(|_| check.detected),
    }
}

/// Whether a new test fails beside old failures in a sandbox with no sockets, and so perhaps for the same reason as they do.
pub fn may_fail_for_want_of_sockets(finding: &Finding) -> bool {
    finding.ran.lacked_sockets && finding.fails_only_in_own_tests && !finding.old_failures.is_empty()
}

/// The failed checks that count against the work.
fn blamed<'a>(findings: &'a [Finding], judged: &Judged) -> Vec<&'a Finding> {
    findings.iter().filter(|finding| finding.has_failed() && excuse(finding, judged).is_none()).collect()
}

fn is_unmet(condition: &Condition) -> bool {
    condition.status == ConditionStatus::Unmet
}

/// The failed checks that the agent could do something about.
fn to_repair<'a>(findings: &'a [Finding], judged: &Judged) -> Vec<&'a Finding> {
    blamed(findings, judged).into_iter().filter(|finding| finding.ran.result.outcome == CheckOutcome::Failed).collect()
}

fn unmet(judged: &Judged) -> impl Iterator<Item = &Condition> {
    judged.answer().into_iter().flat_map(|answer| &answer.conditions).filter(|found| is_unmet(found))
}

/// A failure is known by what its checks print, times and order aside, or else by its unmet conditions.
pub fn defect(findings: &[Finding], judged: &Judged) -> Defect {
    let marks_of = |Finding { ran, .. }: &Finding| ran.steady_lines().into_iter().chain([ran.result.command.clone()]);
    let mut marks: Vec<String> = to_repair(findings, judged).into_iter().flat_map(marks_of).collect();
    if marks.is_empty() {
        marks.extend(unmet(judged).map(|found| found.condition.to_lowercase()));
    }
    marks.sort();
    Defect(xxh3_64(marks.join("\n").as_bytes()))
}

/// What the agent is told of a FAIL. The names of the new failures come first, where no cut can take them.
/// `is_on_screen` cuts each check's output to an excerpt, since the TUI and editors show the user all of this.
pub fn facts(findings: &[Finding], judged: &Judged, is_on_screen: bool) -> String {
    let failed = to_repair(findings, judged);
    let share = FACTS_LIMIT / 2 / failed.len().max(1);
    let mut facts = vec![
        "An independent verification of your work failed. Repair what it found, without weakening any check."
            .to_owned(),
    ];
    for (heading, names) in [
        ("These tests fail", failed.iter().flat_map(|finding| &finding.new_failures).collect::<Vec<_>>()),
        ("These failed before your work too", failed.iter().flat_map(|finding| &finding.old_failures).collect()),
    ] {
        if !names.is_empty() {
            facts.push(format!("{heading}: {}", shortened(&joined(names, "; "), NAMES_LIMIT)));
        }
    }
    facts.extend(unmet(judged).map(|found| format!("Not met: {}\nEvidence: {}", found.condition, found.evidence)));
    for finding in failed {
        let Ran { result, output, .. } = &finding.ran;
        let quoted = if is_on_screen { remarks::excerpt(finding).join("\n") } else { shortened(output, share) };
        facts.push(format!("`{}` {}:\n{quoted}", result.command, result.evidence()));
    }
    shortened(&facts.join(if is_on_screen { "\n" } else { "\n\n" }), FACTS_LIMIT)
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;
    use crate::terms::CheckResult;

    fn check(outcome: CheckOutcome, detected: bool) -> CheckResult {
        CheckResult::new("test".into(), detected, outcome)
    }

    fn found(checks: Vec<CheckResult>) -> Vec<Finding> {
        checks.into_iter().map(|check| Ran::new(check, String::new()).into()).collect()
    }

    fn answered(conditions: Vec<Condition>, cause: Cause) -> Judgement {
        Judgement { conditions, cause, saw_whole_diff: true, awaits_decision: None, asked_for: false }
    }

    #[test]
    fn the_judge_speaks_only_for_the_tests_that_the_work_added_or_edited() {
        let failing = |at_start, fails_only_in_own_tests| {
            let result = CheckResult { at_start, ..check(CheckOutcome::Failed, false) };
            Finding { fails_only_in_own_tests, ..Ran::new(result, String::new()).into() }
        };
        let passing =
            |originals| Finding { originals, ..Ran::new(check(CheckOutcome::Passed, true), String::new()).into() };
        let weakened = || passing(Originals::DoNotHold(vec!["a".into()]));
        for (finding, asked_for, expected) in [
            (failing(Some(AtStart::Passed), true), true, "a test fails, as you asked"),
            (failing(Some(AtStart::Passed), true), false, "FAIL"),
            (failing(Some(AtStart::Passed), false), true, "FAIL"),
            (failing(None, true), true, "FAIL"),
            (weakened(), false, "a test that was there before the task no longer holds"),
            (weakened(), true, "judge only"),
            (passing(Originals::NotRun(vec!["a".into()])), false, "judge only"),
            (passing(Originals::Hold), false, "the existing tests still pass"),
            (
                Finding { shows_the_change: true, ..passing(Originals::Hold) },
                false,
                "a new test fails without the change",
            ),
        ] {
            let judged = Judged::Answered(Judgement {
                asked_for,
                ..answered(vec![condition(ConditionStatus::Met)], Cause::None)
            });
            let drawn = super::draw(&[finding], &judged, Weighing { judge_may_fail: true, ends_on_a_question: false });
            let grounds = drawn.unverified.map(Unverified::explanation).or(drawn.evidence.map(Evidence::explanation));
            assert_eq!(grounds.unwrap_or("FAIL"), expected);
        }
    }

    fn draw(checks: Vec<CheckResult>, judged: Judged) -> Attempt {
        super::draw(&found(checks), &judged, Weighing { judge_may_fail: true, ends_on_a_question: false })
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
            let judged = Judged::Answered(Judgement {
                awaits_decision: question,
                ..answered(vec![condition(status)], Cause::Slip)
            });
            let drawn = super::draw(
                &found(vec![check(outcome, true)]),
                &judged,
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
                judgements.push(Judged::Answered(Judgement { saw_whole_diff, ..answered(conditions.clone(), cause) }));
            }
        }
        for checks in
            up_to_two(CheckOutcome::iter().flat_map(|outcome| [check(outcome, true), check(outcome, false)]).collect())
        {
            for judged in &judgements {
                let vouched_for = match judged {
                    Judged::Off => checks.iter().any(|check| !check.detected),
                    Judged::Answered(Judgement { conditions, saw_whole_diff: true, .. }) => {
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
            (false, Some(AtStart::FailedLess), &[Cause::Environment]),
            (true, Some(AtStart::Passed), &[Cause::Environment]),
            (false, Some(AtStart::Unknown), &[]),
            (true, Some(AtStart::Unknown), ELSEWHERE),
            (false, Some(AtStart::FailedOtherwise), ELSEWHERE),
            (false, Some(AtStart::FailedAlike), &all),
        ];
        for (detected, at_start, expected) in cases {
            let checks = vec![CheckResult { at_start, ..check(CheckOutcome::Failed, detected) }];
            let verdict = |status, cause| {
                let judged = Judged::Answered(answered(vec![condition(status)], cause));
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
            defect(&[Ran::new(result, output.into()).into()], &Judged::Off)
        };
        assert_eq!(of("a ok\nb FAILED: got 3\nin 0.52s"), of("b FAILED: got 3\na ok\nin 1.07s"));
        assert_ne!(of("b FAILED: got 3"), of("b FAILED: got 4"));
    }
}
