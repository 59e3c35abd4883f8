//! Putting questions about one check to the [`Twin`]. [`Finding`] says what the answers mean.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::checks::{self, Ran};
use super::findings::{self, Finding, InTwin, Originals, View};
use super::memory::TwinRuns;
use super::test_files::is_test_file;
use super::twin::Twin;
use super::views::{Layout, Materials, may_have_failed_for_want};
use crate::codex::launch::program::Program;
use crate::codex::sandbox::Rights;
use crate::platform::console::ProgressDisplay;
use crate::platform::trace::OrLog;
use crate::terms::{AtStart, Check, CheckOrigin, Repeat};

/// A run in the twin gets this many times what the check just took, and at least the floor, since it may start cold.
const TWIN_TIME_FACTOR: u32 = 3;
const TWIN_TIME_FLOOR: Duration = Duration::from_secs(20);
/// A suite that takes no longer is run again before the work is blamed, and in the twin for more than old failures.
pub const QUICK: Duration = Duration::from_secs(20);
/// The same where nobody waits at a screen.
pub const QUICK_IN_BATCH: Duration = Duration::from_secs(120);

/// All that is needed to run checks again, for one verification.
pub struct Suites<'a> {
    pub from: Materials<'a>,
    pub rights: &'a Rights,
    pub program: &'a Program,
    /// The task's folder, in which a check runs that has none of its own.
    pub folder: &'a Path,
    pub scratch: &'a Path,
    pub quick: Duration,
    pub timeout: Duration,
    pub known: &'a TwinRuns,
    pub progress: &'a ProgressDisplay,
}

impl Suites<'_> {
    /// Asks what has to be known before the judge is: which failures are old, whether the others are flaky, and whether the
    /// original tests hold.
    pub async fn inquire(&self, check: &Check, finding: &mut Finding) {
        if finding.has_failed() && !self.from.work.change.paths.is_empty() {
            if check.origin != CheckOrigin::Flag {
                finding.compare_with_start(self.run(View::Start, check, &finding.ran).await);
            }
            self.rule_out_flakiness(check, finding).await;
        }
        let is_blamed =
            finding.has_failed() && finding.ran.result.at_start != Some(AtStart::FailedAlike) && !finding.lost_tests();
        if is_blamed && self.from.work.follows_a_fail && check.origin != CheckOrigin::Flag {
            let own_start = self.run(View::OwnStart, check, &finding.ran).await;
            finding.was_left_failing =
                own_start.as_ref().is_some_and(|twin| findings::compare(&finding.ran, twin) == AtStart::FailedAlike);
            if finding.was_left_failing {
                finding.before = own_start.map(|twin| twin.ran);
            }
        }
        if is_blamed && finding.ran.lacked_sockets && !finding.old_failures.is_empty() {
            self.ask_whose_tests_fail(check, finding).await;
        }
        if !is_blamed && finding.ran.result.outcome.ran() {
            self.ask_of_the_originals(check, finding).await;
        }
    }

    /// Runs a quick suite once more. A command of the user's that names no test may do anything, and is not repeated.
    async fn rule_out_flakiness(&self, check: &Check, finding: &mut Finding) {
        let may_repeat = check.origin != CheckOrigin::Flag || !finding.ran.tests.failing.is_empty();
        let is_blamed = finding.has_failed() && finding.ran.result.at_start != Some(AtStart::FailedAlike);
        if !may_repeat || !is_blamed || finding.ran.took() > self.quick {
            return;
        }
        self.progress.show(format!("route-codex: running {} once more", check.run));
        let (is_detected, limit) = (check.origin == CheckOrigin::Detected, self.limit_after(&finding.ran));
        let mut again =
            checks::run(&check.run, is_detected, self.folder_of(check), Some(self.rights), self.program, limit).await;
        again.result.rewritten = finding.ran.result.rewritten;
        let mut second = Finding { rewritten_files: finding.rewritten_files.clone(), ..again.into() };
        if second.ran.has_passed() {
            second.ran.result.repeat = Some(Repeat::SecondRun);
        } else if second.has_failed() && check.origin != CheckOrigin::Flag {
            second.compare_with_start(self.run(View::Start, check, &finding.ran).await);
        }
        if second.ran.has_passed() || second.ran.result.at_start == Some(AtStart::FailedAlike) {
            *finding = second;
        }
    }

    async fn ask_of_the_originals(&self, check: &Check, finding: &mut Finding) {
        let names =
            |paths: Vec<&PathBuf>| paths.iter().map(|path| path.to_string_lossy().into_owned()).collect::<Vec<_>>();
        let (originals, inline) = (names(self.from.tests.originals()), names(self.from.tests.inline.iter().collect()));
        if !originals.is_empty() {
            let mut answer = None;
            if finding.ran.took() <= self.quick {
                answer = self.run(View::OriginalTests, check, &finding.ran).await;
            }
            finding.compare_with_originals(answer.as_ref(), originals);
        }
        match &mut finding.originals {
            Originals::Hold if !inline.is_empty() => finding.originals = Originals::NotRun(inline),
            Originals::NotRun(files) | Originals::DoNotHold(files) => files.extend(inline),
            Originals::Hold => {}
        }
    }

    /// Learns whether a check's new failures are all in tests that the work added or edited.
    pub async fn ask_whose_tests_fail(&self, check: &Check, finding: &mut Finding) {
        let tests = self.from.tests;
        let others: Vec<_> =
            finding.new_failures.iter().filter(|name| !tests.adds_inline_test(name)).cloned().collect();
        finding.fails_only_in_own_tests = if !finding.new_failures.is_empty() && others.is_empty() {
            true
        } else if tests.tests.is_empty() || !tests.has_other_changes {
            !tests.tests.is_empty()
        } else {
            // A test that fails with its original file too was broken by the code.
            self.run(View::OriginalTests, check, &finding.ran).await.is_some_and(|InTwin { ran, .. }| {
                ran.has_passed()
                    || (!ran.tests.failing.is_empty() && others.iter().all(|name| !ran.tests.failing.contains(name)))
            })
        };
    }

    /// Whether the new test files fail without the rest of the change.
    pub async fn new_test_shows_the_change(&self, check: &Check, finding: &Finding) -> bool {
        let tests = self.from.tests;
        let has_new_tests =
            tests.tests.keys().any(|path| self.from.work.change.root.join(path).exists() && is_test_file(path));
        if !finding.ran.has_passed() || !has_new_tests || !tests.has_other_changes || finding.ran.took() > self.quick {
            return false;
        }
        let answer = self.run(View::NewTestsOnStart, check, &finding.ran).await;
        answer.is_some_and(|InTwin { ran, is_doubtful }| !ran.has_passed() && !ran.tests.has_no_tests() && !is_doubtful)
    }

    /// Runs a check in a view, once for each task. `None` if it cannot be tried there, or runs out of time.
    async fn run(&self, view: View, check: &Check, in_project: &Ran) -> Option<InTwin> {
        let change = &self.from.work.change;
        let key = (
            view,
            check.run.clone(),
            matches!(view, View::OriginalTests | View::NewTestsOnStart).then(|| change.digest()),
        );
        if let Some(known) = self.known.lock().get(&key) {
            return known.clone();
        }
        let answer = self.run_afresh(view, check, in_project).await;
        self.known.lock().insert(key, answer.clone());
        answer
    }

    async fn run_afresh(&self, view: View, check: &Check, in_project: &Ran) -> Option<InTwin> {
        match view {
            View::Start | View::OwnStart => {
                self.progress.show(format!("route-codex: running {} on the starting files", check.run))
            }
            View::OriginalTests => {
                self.progress.show(format!("route-codex: running {} with the original tests", check.run))
            }
            // The judge works meanwhile, and is what the user is shown.
            View::NewTestsOnStart => {}
        }
        let layout = Layout::of(view, &self.from).await.or_log("cannot lay out the twin")?;
        let (root, sources) = (&self.from.work.change.root, Vec::from_iter(&layout.sources));
        let twin = Twin::new(root, &layout.differences, &sources, self.scratch, self.program)
            .await
            .or_log("cannot make the twin")?;
        let run = || twin.run(check, self.folder_of(check), self.rights, self.program, self.limit_after(in_project));
        let mut ran = run().await?;
        // An original test that is only flaky still holds.
        if view == View::OriginalTests && !ran.tests.split_by(&in_project.tests).0.is_empty() {
            ran = run().await.filter(|again| again.tests.failing.len() < ran.tests.failing.len()).unwrap_or(ran);
        }
        let lacks_something = layout.lacks_output
            || (twin.hides_the_project() && ran.output.to_lowercase().contains("permission denied"));
        let is_doubtful = layout.is_incomplete || (lacks_something && may_have_failed_for_want(&ran, in_project));
        tracing::debug!(?view, outcome = ?ran.result.outcome, tests = ran.tests.count, is_doubtful, "ran in the twin");
        Some(InTwin { ran, is_doubtful })
    }

    fn limit_after(&self, first: &Ran) -> Duration {
        (first.took() * TWIN_TIME_FACTOR).max(TWIN_TIME_FLOOR).min(self.timeout)
    }

    fn folder_of<'a>(&'a self, check: &'a Check) -> &'a Path {
        check.folder.as_deref().unwrap_or(self.folder)
    }
}
