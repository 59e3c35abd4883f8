//! Draws the verdict from the checks' findings and the judge's answer ([`draw`]), and words a FAIL for the agent
//! ([`facts`]). This file is pure.
//!
//! The work fails if a check fails with no [`excuse`], or if the judge finds a condition unmet and its word counts.
//! Work that has not failed passes, unless [`why_unverified`] finds something in the way.

use xxhash_rust::xxh3::xxh3_64;

use super::checks::CheckRun;
use super::findings::{Finding, OriginalTests};
use super::remarks;
use super::test_report::storable;
use crate::platform::text::{joined, shortened};
use crate::routing::escalation::Defect;
use crate::terms::{
    AtStart, Attempt, Cause, CheckOutcome, Condition, ConditionStatus, PassEvidence, Unverified, Verdict,
};

/// The most bytes of facts that go back to the agent. Codex cuts a hook's reason at about 10 kB, and leaves the whole
/// of it in a file.
const FACTS_LIMIT: usize = 7_000;
/// The most bytes in each list of tests' names among the facts.
const NAMES_LIMIT: usize = 1_000;

/// What came of asking the judge.
#[derive(Clone, Debug)]
pub enum JudgeOutcome {
    /// The user has switched the judge off.
    Off,
    /// There is no answer, for a reason that keeps the work from passing.
    Missing(Unverified),
    Answered(Judgement),
}

/// The judge's answer, masked and shortened so that it can be stored.
#[derive(Clone, Debug)]
pub struct Judgement {
    pub conditions: Vec<Condition>,
    pub cause: Cause,
    /// Whether the judge was shown all of the change. If not, its approval cannot give a PASS.
    pub saw_whole_diff: bool,
    /// Whether the work cannot go on until the user answers the agent's closing question. `None` if the judge did not
    /// say.
    pub awaits_decision: Option<bool>,
    /// Whether the request itself calls for the failing tests to fail, or for the changed tests to change or go.
    pub asked_for: bool,
}

/// The facts about a task that bear on its verdict, beside the evidence.
#[derive(Clone, Copy)]
pub struct VerdictContext {
    /// Whether the judge's word alone can fail the work. It cannot if a stronger model did any of that work.
    pub judge_can_reject: bool,
    /// Whether the agent ended its turn by asking the user something.
    pub ends_on_a_question: bool,
}

impl JudgeOutcome {
    pub fn answer(&self) -> Option<&Judgement> {
        match self {
            Self::Answered(judgement) => Some(judgement),
            Self::Off | Self::Missing(_) => None,
        }
    }

    fn cause(&self) -> Option<Cause> {
        self.answer().map(|answer| answer.cause)
    }

    fn has_an_unmet_condition(&self) -> bool {
        self.answer().is_some_and(|answer| answer.conditions.iter().any(is_unmet))
    }

    /// Whether the judge answered, and said that the request [asked for](Judgement::asked_for) the failing or changed
    /// tests.
    pub fn excuses_the_tests(&self) -> bool {
        self.answer().is_some_and(|answer| answer.asked_for)
    }
}

/// Draws the verdict. The caller fills in what the evidence does not say: the judge's pair, the number of changed
/// files, any trouble and the duration.
pub fn draw(findings: &[Finding], judged: &JudgeOutcome, context: VerdictContext) -> Attempt {
    // A closing question is taken to await the user, unless the judge says that it is a mere offer.
    let awaits_user =
        context.ends_on_a_question && judged.answer().is_none_or(|answer| answer.awaits_decision != Some(false));
    let blamed = blamed(findings, judged);
    // Work that stopped for a decision is not expected to be whole.
    let judge_fails_it = judged.has_an_unmet_condition() && context.judge_can_reject && !awaits_user;
    let has_failed = !blamed.is_empty() || judge_fails_it;
    let (verdict, unverified) = match why_unverified(findings, judged) {
        _ if has_failed => (Verdict::Fail, None),
        Some(_) if awaits_user => (Verdict::Unverified, Some(Unverified::AwaitsUser)),
        Some(why) => (Verdict::Unverified, Some(why)),
        None => (Verdict::Pass, None),
    };
    let falls_short_of_this_request = judged.has_an_unmet_condition() && judged.cause() != Some(Cause::Preexisting);
    let fails_from_earlier_work =
        !blamed.is_empty() && blamed.iter().all(|finding| finding.was_left_failing) && !falls_short_of_this_request;
    // A FAIL always has a cause, and the judge cannot call a failure old that the starting files show to be new.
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

/// The first thing that keeps work that has not failed from a PASS, or `None` if it passes. With the judge off, only a
/// check that the user named can vouch for the work.
fn why_unverified(findings: &[Finding], judged: &JudgeOutcome) -> Option<Unverified> {
    let checks = || findings.iter().map(|finding| &finding.ran.result);
    let excuses: Vec<_> =
        findings.iter().filter(|finding| finding.has_failed()).filter_map(|finding| excuse(finding, judged)).collect();
    let has_weakened_a_test = !judged.excuses_the_tests()
        && findings.iter().any(|finding| matches!(finding.originals, OriginalTests::DoNotHold(_)));
    let has_rewritten_a_named_check = checks().any(|check| check.rewritten && !check.detected);
    if judged.has_an_unmet_condition() {
        return Some(Unverified::JudgeDoubts);
    }
    if has_rewritten_a_named_check && matches!(judged, JudgeOutcome::Off) && excuses.is_empty() {
        return Some(Unverified::CheckRewritten);
    }
    if has_weakened_a_test {
        return Some(Unverified::TestsChanged);
    }
    // An old failure is given as the reason only if there is no other excuse.
    if let Some(excuse) = excuses.iter().find(|why| **why != Unverified::Preexisting).or(excuses.first()) {
        return Some(*excuse);
    }
    if checks().any(|check| !check.outcome.ran()) {
        return Some(Unverified::CheckDidNotRun);
    }
    match judged {
        JudgeOutcome::Off => checks().all(|check| check.detected).then_some(Unverified::NoEvidence),
        JudgeOutcome::Missing(why) => Some(*why),
        JudgeOutcome::Answered(Judgement { saw_whole_diff: false, .. }) => Some(Unverified::DiffNotWhole),
        JudgeOutcome::Answered(Judgement { conditions, .. }) => {
            let all_met = !conditions.is_empty() && conditions.iter().all(|found| found.status == ConditionStatus::Met);
            (!all_met).then_some(Unverified::JudgeUnsure)
        }
    }
}

/// What a PASS rests on. `None` if it rests only on checks whose tests the work changed, with no judge.
fn evidence(findings: &[Finding], judged: &JudgeOutcome) -> Option<PassEvidence> {
    if findings.iter().any(|finding| finding.shows_the_change) {
        Some(PassEvidence::NewTest)
    } else if !findings.is_empty() && findings.iter().all(|finding| finding.originals == OriginalTests::Hold) {
        Some(PassEvidence::ExistingTests)
    } else {
        judged.answer().map(|_| PassEvidence::JudgeOnly)
    }
}

/// Why a failed check is not held against the work, or `None` if it is.
///
/// What a test shows outranks what the judge says. The judge can blame the environment for a new failure, but can call
/// a failure old only where the run on the starting files does not show it to be new.
fn excuse(finding: &Finding, judged: &JudgeOutcome) -> Option<Unverified> {
    let blamed_elsewhere = match judged.cause() {
        Some(Cause::Environment) => Some(Unverified::Environment),
        Some(Cause::Preexisting) => Some(Unverified::Preexisting),
        _ => None,
    };
    let blamed_on_environment = blamed_elsewhere.filter(|why| *why == Unverified::Environment);
    let check = &finding.ran.result;
    // A check that was never tried on the starting files has no excuse. That is always so of one from `--verify`.
    let at_start = check.at_start?;
    match at_start {
        // An earlier task broke this check and has yet to repair it, which nothing that the judge says can excuse.
        AtStart::Passed | AtStart::HadFewerFailures if finding.was_left_failing => None,
        _ if finding.fails_only_in_own_tests && judged.excuses_the_tests() => Some(Unverified::AskedToFail),
        AtStart::HadFewerFailures if may_fail_for_want_of_sockets(finding) => Some(Unverified::Environment),
        AtStart::Passed | AtStart::HadFewerFailures => blamed_on_environment,
        // An old failure is excused unless a condition is unmet, since the request may have been to fix it.
        AtStart::FailedAlike if judged.has_an_unmet_condition() => blamed_elsewhere,
        AtStart::FailedAlike => blamed_elsewhere.or(Some(Unverified::Preexisting)),
        AtStart::FailedOtherwise if finding.has_lost_tests() && finding.originals != OriginalTests::Hold => {
            Some(Unverified::TestsChanged)
        }
        AtStart::FailedOtherwise if finding.has_lost_tests() => blamed_on_environment,
        AtStart::FailedOtherwise => blamed_elsewhere,
        AtStart::Unknown if check.detected => blamed_elsewhere,
        AtStart::Unknown => None,
    }
}

/// Whether a new test fails beside old failures in a sandbox with no sockets, and so perhaps for the same reason as
/// they do.
pub fn may_fail_for_want_of_sockets(finding: &Finding) -> bool {
    finding.ran.lacked_sockets && finding.fails_only_in_own_tests && !finding.old_failures.is_empty()
}

/// The failed checks that count against the work.
fn blamed<'a>(findings: &'a [Finding], judged: &JudgeOutcome) -> Vec<&'a Finding> {
    findings.iter().filter(|finding| finding.has_failed() && excuse(finding, judged).is_none()).collect()
}

fn is_unmet(condition: &Condition) -> bool {
    condition.status == ConditionStatus::Unmet
}

/// The failed checks that count against the work, apart from those that the sandbox blocked.
fn to_repair<'a>(findings: &'a [Finding], judged: &JudgeOutcome) -> Vec<&'a Finding> {
    blamed(findings, judged).into_iter().filter(|finding| finding.ran.result.outcome == CheckOutcome::Failed).collect()
}

fn unmet(judged: &JudgeOutcome) -> impl Iterator<Item = &Condition> {
    judged.answer().into_iter().flat_map(|answer| &answer.conditions).filter(|found| is_unmet(found))
}

/// A fingerprint of a failure, by which the same defect is recognised when it comes back. It is made of what the failed
/// checks print, ignoring times and order, or else of the unmet conditions.
pub fn defect(findings: &[Finding], judged: &JudgeOutcome) -> Defect {
    let lines_of = |Finding { ran, .. }: &Finding| ran.steady_lines().into_iter().chain([ran.result.command.clone()]);
    let mut lines: Vec<String> = to_repair(findings, judged).into_iter().flat_map(lines_of).collect();
    if lines.is_empty() {
        lines.extend(unmet(judged).map(|found| found.condition.to_lowercase()));
    }
    lines.sort();
    Defect(xxh3_64(lines.join("\n").as_bytes()))
}

/// What the agent is told of a FAIL, in at most [`FACTS_LIMIT`] bytes. The names of the new failures come first, where
/// no cut can take them. `is_on_screen` cuts each check's output to an excerpt, since the TUI and editors show the user
/// all of this.
pub fn facts(findings: &[Finding], judged: &JudgeOutcome, is_on_screen: bool) -> String {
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
        let CheckRun { result, output, .. } = &finding.ran;
        let quoted = if is_on_screen { remarks::excerpt(finding).join("\n") } else { shortened(output, share) };
        facts.push(format!("`{}` {}:\n{quoted}", result.command, result.evidence()));
    }
    shortened(&facts.join(if is_on_screen { "\n" } else { "\n\n" }), FACTS_LIMIT)
}

#[cfg(test)]
mod tests;
