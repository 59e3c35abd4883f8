//! What one check shows of the work, from its run in the project and its runs in the twin. Pure.

use std::path::PathBuf;

use super::checks::Ran;
use crate::platform::system;
use crate::terms::{AtStart, CheckOutcome};

/// A check that has run, with all that has been learnt of it.
#[derive(Clone)]
pub struct Finding {
    pub ran: Ran,
    /// The scripts behind the command that the work changed.
    pub rewritten_files: Vec<PathBuf>,
    /// For a check that failed, its run on the starting files.
    pub before: Option<Ran>,
    /// The tests that fail, apart from the `old_failures`, which failed at the start too.
    pub new_failures: Vec<String>,
    pub old_failures: Vec<String>,
    pub originals: Originals,
    /// Whether each new failure is in a test that the work added or edited.
    pub fails_only_in_own_tests: bool,
    /// Whether it failed in just this way before this task, after an earlier one's FAIL.
    pub was_left_failing: bool,
    /// Whether the new test files fail on the starting files.
    pub shows_the_change: bool,
}

/// Whether the tests that were there at the start still hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Originals {
    /// The original tests hold, or none was changed.
    #[default]
    Hold,
    /// The test files that changed, and whose originals were not run.
    NotRun(Vec<String>),
    /// The original tests that fail on the new code. Where they have no names, or have gone, their files stand for them.
    DoNotHold(Vec<String>),
}

impl Originals {
    pub fn names(&self) -> &[String] {
        match self {
            Self::Hold => &[],
            Self::NotRun(names) | Self::DoNotHold(names) => names,
        }
    }
}

/// The files on which a check can be run again, each to answer one question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    /// The files before the thread's oldest work that has yet to pass. Which of the failures are old?
    Start,
    /// The files before this task alone. Did an earlier task leave these failures?
    OwnStart,
    /// The new code, with the start's test files. Do the original tests still hold?
    OriginalTests,
    /// The start, with the new test files. Does a new test show the change?
    NewTestsOnStart,
}

/// A run in the twin.
#[derive(Clone)]
pub struct InTwin {
    pub ran: Ran,
    /// Whether it may have failed for something that the twin lacked.
    pub is_doubtful: bool,
}

impl From<Ran> for Finding {
    fn from(ran: Ran) -> Self {
        Self {
            new_failures: if ran.has_passed() { Vec::new() } else { ran.tests.failing.clone() },
            ran,
            rewritten_files: Vec::new(),
            before: None,
            old_failures: Vec::new(),
            originals: Originals::Hold,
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
        self.has_failed() && matches!(self.ran.result.at_start, Some(AtStart::Passed | AtStart::FailedLess))
    }

    /// Takes in how a check that fails now fared at the start, if that could be tried.
    pub fn compare_with_start(&mut self, before: Option<InTwin>) {
        if before.as_ref().is_some_and(|before| self.ran.misses_a_program() && prints_the_same(&self.ran, &before.ran))
        {
            // It lacked a program before the task too, and so says nothing of the work.
            self.ran.mark_not_installed();
            return;
        }
        let at_start = before.as_ref().map_or(AtStart::Unknown, |before| compare(&self.ran, before));
        if let Some(before) = before.as_ref().filter(|_| at_start != AtStart::Unknown) {
            (self.new_failures, self.old_failures) = self.ran.tests.split_by(&before.ran.tests);
        }
        self.ran.result.at_start = Some(at_start);
        self.before = before.map(|before| before.ran);
    }

    /// Takes in the run of the start's test files on the new code. `files` are those of them that changed.
    pub fn compare_with_originals(&mut self, originals: Option<&InTwin>, files: Vec<String>) {
        let Some(InTwin { ran, .. }) = originals.filter(|twin| twin.ran.has_passed() || !twin.is_doubtful) else {
            self.originals = Originals::NotRun(files);
            return;
        };
        let (broken, _) = ran.tests.split_by(&self.ran.tests);
        let no_longer_loads = !ran.has_passed()
            && ran.tests.failing.is_empty()
            && !ran.tests.has_no_tests()
            && !prints_the_same(ran, &self.ran);
        self.originals = if !ran.has_passed() && !broken.is_empty() {
            Originals::DoNotHold(broken)
        } else if no_longer_loads || self.ran.tests.ran_fewer_than(&ran.tests) {
            Originals::DoNotHold(files)
        } else {
            Originals::Hold
        };
    }

    /// Whether every test that failed here failed at the start, but fewer ran.
    pub fn lost_tests(&self) -> bool {
        self.new_failures.is_empty()
            && !self.old_failures.is_empty()
            && self.ran.result.at_start == Some(AtStart::FailedOtherwise)
    }
}

/// What a run on other files says of a check that fails now. It goes by the names of tests where it can, and else by lines.
pub fn compare(now: &Ran, InTwin { ran: before, is_doubtful }: &InTwin) -> AtStart {
    let lacks_a_program = |ran: &&Ran| ran.result.exit_code == Some(system::COMMAND_NOT_FOUND);
    if before.result.outcome == CheckOutcome::Passed {
        return AtStart::Passed;
    } else if [now, before].iter().any(lacks_a_program) || before.tests.count == Some(0) {
        return AtStart::Unknown;
    }
    match (now.tests.failing.is_empty(), before.tests.failing.is_empty()) {
        (true, true) if prints_the_same(now, before) && !is_doubtful => AtStart::FailedAlike,
        (true, true) => AtStart::FailedOtherwise,
        // Its tests did not even run.
        (false, true) => AtStart::Unknown,
        (true, false) => AtStart::FailedLess,
        (false, false) if !now.tests.split_by(&before.tests).0.is_empty() => AtStart::FailedLess,
        (false, false) if *is_doubtful => AtStart::Unknown,
        (false, false) if now.tests.ran_fewer_than(&before.tests) => AtStart::FailedOtherwise,
        (false, false) => AtStart::FailedAlike,
    }
}

fn prints_the_same(now: &Ran, before: &Ran) -> bool {
    now.result.exit_code == before.result.exit_code && now.steady_lines().is_subset(&before.steady_lines())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terms::CheckResult;
    use crate::verification::test_report::TestReport;

    /// A run with these failing tests, each named by a letter. It has passed if it counts tests and none failed.
    fn ran(failing: &str, count: Option<u64>) -> Ran {
        let outcome = if failing.is_empty() && count > Some(0) { CheckOutcome::Passed } else { CheckOutcome::Failed };
        let tests = TestReport { failing: failing.chars().map(Into::into).collect(), count };
        Ran { tests, ..Ran::new(CheckResult::new("test".into(), true, outcome), format!("{failing} of {count:?}")) }
    }

    #[test]
    fn a_failure_is_old_only_if_the_same_tests_failed_in_a_faithful_twin_and_no_fewer_ran() {
        for (now, before, is_doubtful, expected) in [
            (ran("a", Some(4)), ran("ab", Some(3)), false, AtStart::FailedAlike),
            (ran("a", Some(3)), ran("a", Some(3)), true, AtStart::Unknown),
            (ran("a", Some(2)), ran("a", Some(3)), false, AtStart::FailedOtherwise),
            (ran("ab", Some(3)), ran("a", Some(3)), true, AtStart::FailedLess),
            (ran("", None), ran("a", Some(3)), false, AtStart::FailedLess),
            (ran("a", Some(3)), ran("a", Some(0)), false, AtStart::Unknown),
            (ran("a", Some(3)), ran("", None), false, AtStart::Unknown),
            (ran("a", Some(3)), ran("", Some(3)), true, AtStart::Passed),
            (ran("", None), ran("", None), false, AtStart::FailedAlike),
            (ran("", None), ran("", None), true, AtStart::FailedOtherwise),
        ] {
            let case = format!("{} after {}", now.output, before.output);
            assert_eq!(compare(&now, &InTwin { ran: before, is_doubtful }), expected, "{case}");
        }
    }

    #[test]
    fn an_original_test_does_not_hold_if_it_fails_no_longer_loads_or_has_gone() {
        let named = |name: &str| vec![name.to_owned()];
        for (now, originals, expected) in [
            (ran("", Some(3)), Some(ran("", Some(2))), Originals::Hold),
            (ran("", Some(3)), Some(ran("a", Some(3))), Originals::DoNotHold(named("a"))),
            (ran("", Some(3)), Some(ran("", None)), Originals::DoNotHold(named("file"))),
            (ran("", Some(2)), Some(ran("", Some(3))), Originals::DoNotHold(named("file"))),
            (ran("a", Some(3)), Some(ran("a", Some(3))), Originals::Hold),
            (ran("", Some(3)), None, Originals::NotRun(named("file"))),
        ] {
            let mut finding = Finding::from(now);
            finding.compare_with_originals(
                originals.map(|ran| InTwin { ran, is_doubtful: false }).as_ref(),
                named("file"),
            );
            assert_eq!(finding.originals, expected);
        }
    }
}
