//! A [`Finding`] is what one check shows of the work, from its run in the project and its runs in the twin. This file
//! only compares runs, and is pure.

use std::path::PathBuf;

use super::checks::CheckRun;
use crate::platform::system;
use crate::terms::{AtStart, CheckOutcome};

/// A check that has run, with all that has been learnt of it.
#[derive(Clone)]
pub struct Finding {
    /// The check's run in the project itself.
    pub ran: CheckRun,
    /// The scripts behind the command that the work changed.
    pub rewritten_files: Vec<PathBuf>,
    /// A failed check's run on earlier files, if it could be tried there: on [`TwinView::BeforeThisTask`] if it
    /// `was_left_failing`, and otherwise on [`TwinView::BeforeWork`].
    pub before: Option<CheckRun>,
    /// The tests that fail now, apart from the `old_failures`.
    pub new_failures: Vec<String>,
    /// The tests that fail now, and also failed on [`TwinView::BeforeWork`].
    pub old_failures: Vec<String>,
    /// Whether the tests of the start still hold on the new code.
    pub originals: OriginalTests,
    /// Whether each new failure is in a test that the work added or edited. This is worked out only where it could
    /// excuse the failure, and is otherwise false.
    pub fails_only_in_own_tests: bool,
    /// Whether the check failed in just this way before this task, after an earlier task's FAIL.
    pub was_left_failing: bool,
    /// Whether the new test files fail on the starting files, which shows that they test the change. It is true of the
    /// first such check alone, and false where that was not tried.
    pub shows_the_change: bool,
}

/// Whether the original tests, which are those in [`TwinView::BeforeWork`], still hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum OriginalTests {
    /// The original tests hold, or none was changed.
    #[default]
    Hold,
    /// These test files changed, and their originals were not run.
    NotRun(Vec<String>),
    /// Some original tests fail on the new code, or have gone. The list has their names, or else their files, and then
    /// any source files whose tests changed and could not be run.
    DoNotHold(Vec<String>),
}

impl OriginalTests {
    /// The tests or files that are in question. Empty if the originals hold.
    pub fn names(&self) -> &[String] {
        match self {
            Self::Hold => &[],
            Self::NotRun(names) | Self::DoNotHold(names) => names,
        }
    }
}

/// A set of files on which the twin can run a check again. Each answers one question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TwinView {
    /// The files before the thread's oldest work that has yet to pass. Which of the failures are old?
    BeforeWork,
    /// The files before this task alone. Did an earlier task leave these failures?
    BeforeThisTask,
    /// The new code, with the start's test files. Do the original tests still hold?
    OriginalTests,
    /// The start, with the new test files. Does a new test show the change?
    NewTestsOnStart,
}

/// A check's run on a [`TwinView`], to compare with its run in the project. If the work changed no file, no twin is
/// made, and this is a copy of the run in the project.
#[derive(Clone)]
pub struct TwinRun {
    pub ran: CheckRun,
    /// Whether the check may have failed only because the twin lacked something, such as build output.
    pub is_doubtful: bool,
}

impl From<CheckRun> for Finding {
    fn from(ran: CheckRun) -> Self {
        Self {
            new_failures: if ran.has_passed() { Vec::new() } else { ran.tests.failing.clone() },
            ran,
            rewritten_files: Vec::new(),
            before: None,
            old_failures: Vec::new(),
            originals: OriginalTests::Hold,
            fails_only_in_own_tests: false,
            was_left_failing: false,
            shows_the_change: false,
        }
    }
}

impl Finding {
    pub fn has_failed(&self) -> bool {
        self.ran.result.outcome.has_failed()
    }

    /// Whether a test fails that passed at the start, or is new.
    pub fn has_a_new_failure(&self) -> bool {
        self.has_failed() && matches!(self.ran.result.at_start, Some(AtStart::Passed | AtStart::HadFewerFailures))
    }

    /// Whether the check has failed, and has not been shown to have failed in the same way at the start.
    pub fn may_have_a_new_failure(&self) -> bool {
        self.has_failed() && self.ran.result.at_start != Some(AtStart::FailedAlike)
    }

    /// Sorts a failed check's tests into new and old failures, given its run on the starting files. `before` is `None`
    /// if it could not be tried there.
    pub fn compare_with_start(&mut self, before: Option<TwinRun>) {
        let Some(before) = before else {
            self.ran.result.at_start = Some(AtStart::Unknown);
            self.before = None;
            return;
        };
        if self.ran.misses_a_program() && prints_the_same(&self.ran, &before.ran) {
            // The check lacked a program before the task too, and so says nothing of the work.
            self.ran.mark_not_installed();
            return;
        }
        let at_start = compare(&self.ran, &before);
        if at_start != AtStart::Unknown {
            (self.new_failures, self.old_failures) = self.ran.tests.split_by(&before.ran.tests);
        }
        self.ran.result.at_start = Some(at_start);
        self.before = Some(before.ran);
    }

    /// Decides whether the original tests hold, given their run on the new code. They do not if one newly fails, if
    /// they no longer load, or if the new tests are fewer. `files` are the original test files that changed.
    pub fn compare_with_originals(&mut self, originals: Option<&TwinRun>, files: Vec<String>) {
        let Some(TwinRun { ran, .. }) = originals.filter(|twin| twin.ran.has_passed() || !twin.is_doubtful) else {
            self.originals = OriginalTests::NotRun(files);
            return;
        };
        let (broken, _) = ran.tests.split_by(&self.ran.tests);
        let no_longer_loads = !ran.has_passed()
            && ran.tests.failing.is_empty()
            && !ran.tests.has_no_tests()
            && !prints_the_same(ran, &self.ran);
        self.originals = if !ran.has_passed() && !broken.is_empty() {
            OriginalTests::DoNotHold(broken)
        } else if no_longer_loads || self.ran.tests.ran_fewer_than(&ran.tests) {
            OriginalTests::DoNotHold(files)
        } else {
            OriginalTests::Hold
        };
    }

    /// Whether tests have gone missing from a check that was already failing: every test that fails now failed at the
    /// start too, but fewer tests ran.
    pub fn has_lost_tests(&self) -> bool {
        self.new_failures.is_empty()
            && !self.old_failures.is_empty()
            && self.ran.result.at_start == Some(AtStart::FailedOtherwise)
    }
}

/// What a run on earlier files says of a check that fails now. It goes by the names of the failing tests where there
/// are any, and else by the lines of output.
pub fn compare(now: &CheckRun, TwinRun { ran: before, is_doubtful }: &TwinRun) -> AtStart {
    let lacks_a_program = |ran: &&CheckRun| ran.result.exit_code == Some(system::COMMAND_NOT_FOUND);
    if before.result.outcome == CheckOutcome::Passed {
        return AtStart::Passed;
    }
    if [now, before].iter().any(lacks_a_program) || before.tests.count == Some(0) {
        return AtStart::Unknown;
    }
    let names_failures = |ran: &CheckRun| !ran.tests.failing.is_empty();
    match (names_failures(now), names_failures(before)) {
        (false, false) if prints_the_same(now, before) && !is_doubtful => AtStart::FailedAlike,
        (false, false) => AtStart::FailedOtherwise,
        // The earlier run failed before it reached its tests.
        (true, false) => AtStart::Unknown,
        // The check no longer reaches its tests, which is a new failure.
        (false, true) => AtStart::HadFewerFailures,
        (true, true) if now.tests.has_a_failure_not_in(&before.tests) => AtStart::HadFewerFailures,
        (true, true) if *is_doubtful => AtStart::Unknown,
        (true, true) if now.tests.ran_fewer_than(&before.tests) => AtStart::FailedOtherwise,
        (true, true) => AtStart::FailedAlike,
    }
}

/// Whether `now` has the exit code of `before`, and prints no line that `before` did not.
fn prints_the_same(now: &CheckRun, before: &CheckRun) -> bool {
    now.result.exit_code == before.result.exit_code && now.steady_lines().is_subset(&before.steady_lines())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terms::CheckResult;
    use crate::verification::test_report::TestReport;

    /// A run with these failing tests, each named by a letter. The run has passed if it counts tests and none failed.
    fn ran(failing: &str, count: Option<u64>) -> CheckRun {
        let outcome = if failing.is_empty() && count > Some(0) { CheckOutcome::Passed } else { CheckOutcome::Failed };
        let tests = TestReport { failing: failing.chars().map(Into::into).collect(), count };
        CheckRun {
            tests,
            ..CheckRun::new(CheckResult::new("test".into(), true, outcome), format!("{failing} of {count:?}"))
        }
    }

    #[test]
    fn a_failure_is_old_only_if_the_same_tests_failed_in_a_faithful_twin_and_no_fewer_ran() {
        for (now, before, is_doubtful, expected) in [
            (ran("a", Some(4)), ran("ab", Some(3)), false, AtStart::FailedAlike),
            (ran("a", Some(3)), ran("a", Some(3)), true, AtStart::Unknown),
            (ran("a", Some(2)), ran("a", Some(3)), false, AtStart::FailedOtherwise),
            (ran("ab", Some(3)), ran("a", Some(3)), true, AtStart::HadFewerFailures),
            (ran("", None), ran("a", Some(3)), false, AtStart::HadFewerFailures),
            (ran("a", Some(3)), ran("a", Some(0)), false, AtStart::Unknown),
            (ran("a", Some(3)), ran("", None), false, AtStart::Unknown),
            (ran("a", Some(3)), ran("", Some(3)), true, AtStart::Passed),
            (ran("", None), ran("", None), false, AtStart::FailedAlike),
            (ran("", None), ran("", None), true, AtStart::FailedOtherwise),
        ] {
            let case = format!("{} after {}", now.output, before.output);
            assert_eq!(compare(&now, &TwinRun { ran: before, is_doubtful }), expected, "{case}");
        }
    }

    #[test]
    fn an_original_test_does_not_hold_if_it_fails_no_longer_loads_or_has_gone() {
        let named = |name: &str| vec![name.to_owned()];
        for (now, originals, expected) in [
            (ran("", Some(3)), Some(ran("", Some(2))), OriginalTests::Hold),
            (ran("", Some(3)), Some(ran("a", Some(3))), OriginalTests::DoNotHold(named("a"))),
            (ran("", Some(3)), Some(ran("", None)), OriginalTests::DoNotHold(named("file"))),
            (ran("", Some(2)), Some(ran("", Some(3))), OriginalTests::DoNotHold(named("file"))),
            (ran("a", Some(3)), Some(ran("a", Some(3))), OriginalTests::Hold),
            (ran("", Some(3)), None, OriginalTests::NotRun(named("file"))),
        ] {
            let mut finding = Finding::from(now);
            finding.compare_with_originals(
                originals.map(|ran| TwinRun { ran, is_doubtful: false }).as_ref(),
                named("file"),
            );
            assert_eq!(finding.originals, expected);
        }
    }
}
