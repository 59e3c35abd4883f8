//! Runs a check again to explain its result, mostly in a [`Twin`]. This file decides which questions are worth a run,
//! and [`Finding`] says what the answers mean.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::checks::{self, CheckRun};
use super::findings::{self, Finding, OriginalTests, TwinRun, TwinView};
use super::memory::{TwinRunKey, TwinRuns};
use super::test_files::is_test_file;
use super::twin::Twin;
use super::twin_layout::{LayoutInputs, TwinLayout, may_have_failed_for_a_missing_file};
use crate::codex::launch::program::Program;
use crate::codex::sandbox::Rights;
use crate::platform::console::ProgressDisplay;
use crate::platform::trace::OrLog;
use crate::terms::{AtStart, Check, Repeat};

/// A rerun is given this many times what the check just took, since it may start cold.
const TWIN_TIME_FACTOR: u32 = 3;
/// The least time that a rerun is given, unless the user's timeout is shorter.
const TWIN_TIME_FLOOR: Duration = Duration::from_secs(20);
/// A check that takes no longer than this is quick. Only a quick check is repeated to rule out flakiness, or run in the
/// twin to see whether the original tests hold and the new ones show the change.
pub const QUICK: Duration = Duration::from_secs(20);
/// What [`QUICK`] is in `exec`, where nobody waits at a screen.
pub const QUICK_IN_BATCH: Duration = Duration::from_secs(120);

/// Runs the checks of one verification again, in the twin or in the project, to learn what their results mean.
pub struct Reruns<'a> {
    /// The work and the snapshot, from which each twin is laid out.
    pub inputs: LayoutInputs<'a>,
    pub rights: &'a Rights,
    pub program: &'a Program,
    /// The task's folder, in which a check runs that has none of its own.
    pub folder: &'a Path,
    /// Where twins keep their files.
    pub scratch: &'a Path,
    /// The longest that a check may have taken and still count as quick: [`QUICK`] or [`QUICK_IN_BATCH`].
    pub quick_limit: Duration,
    /// The most time that any run is given.
    pub timeout: Duration,
    /// The task's earlier runs in the twin, which are not repeated.
    pub twin_runs: &'a TwinRuns,
    pub progress: &'a ProgressDisplay,
}

impl Reruns<'_> {
    /// Learns what has to be known before the judge is asked: which failures are old, whether the others are flaky or
    /// were left by an earlier task, and whether the original tests hold.
    pub async fn explain(&self, check: &Check, finding: &mut Finding) {
        if finding.has_failed() && !self.inputs.work.change.paths.is_empty() {
            if !check.is_part_of_the_request() {
                finding.compare_with_start(self.run(TwinView::BeforeWork, check, &finding.ran).await);
            }
            self.rule_out_flakiness(check, finding).await;
        }
        // Lost tests are explained by running the original tests, in the last step.
        let is_suspect = finding.may_have_a_new_failure() && !finding.has_lost_tests();
        if is_suspect && self.inputs.work.follows_a_fail && !check.is_part_of_the_request() {
            let own_start = self.run(TwinView::BeforeThisTask, check, &finding.ran).await;
            if let Some(before_this_task) = own_start
                && findings::compare(&finding.ran, &before_this_task) == AtStart::FailedAlike
            {
                finding.was_left_failing = true;
                finding.before = Some(before_this_task.ran);
            }
        }
        // The work's own tests may fail, like the old ones, only because the sandbox refused their sockets.
        if is_suspect && finding.ran.lacked_sockets && !finding.old_failures.is_empty() {
            self.ask_whose_tests_fail(check, finding).await;
        }
        if !is_suspect && finding.ran.result.outcome.ran() {
            self.try_original_tests(check, finding).await;
        }
    }

    /// Runs a quick check that failed once more in the project, and takes the second result if it passes or has only
    /// old failures. A command from `--verify` that names no failing test may do anything, and is not repeated.
    async fn rule_out_flakiness(&self, check: &Check, finding: &mut Finding) {
        let may_repeat = !check.is_part_of_the_request() || !finding.ran.tests.failing.is_empty();
        if !may_repeat || !finding.may_have_a_new_failure() || finding.ran.took() > self.quick_limit {
            return;
        }
        self.progress.show(format!("route-codex: running {} once more", check.run));
        let (folder, limit) = (check.folder_or(self.folder), self.limit_after(&finding.ran));
        let mut again =
            checks::run(&check.run, check.is_detected(), folder, Some(self.rights), self.program, limit).await;
        again.result.rewritten = finding.ran.result.rewritten;
        let mut second = Finding { rewritten_files: finding.rewritten_files.clone(), ..again.into() };
        if second.ran.has_passed() {
            second.ran.result.repeat = Some(Repeat::SecondRun);
        } else if second.has_failed() && !check.is_part_of_the_request() {
            second.compare_with_start(self.run(TwinView::BeforeWork, check, &finding.ran).await);
        }
        if second.ran.has_passed() || second.ran.result.at_start == Some(AtStart::FailedAlike) {
            *finding = second;
        }
    }

    /// Learns whether the original tests hold on the new code, if the work changed any. Tests inside a source file
    /// cannot be put back without the code, so their files are listed as not run, unless no test is left at all.
    async fn try_original_tests(&self, check: &Check, finding: &mut Finding) {
        let names =
            |paths: Vec<&PathBuf>| paths.iter().map(|path| path.to_string_lossy().into_owned()).collect::<Vec<_>>();
        let originals = names(self.inputs.tests.originals());
        let inline = names(self.inputs.tests.sources_with_changed_tests.iter().collect());
        if !originals.is_empty() {
            let mut twin_run = None;
            if finding.ran.took() <= self.quick_limit {
                twin_run = self.run(TwinView::OriginalTests, check, &finding.ran).await;
            }
            finding.compare_with_originals(twin_run.as_ref(), originals);
        }
        // A check that finds no test would be dropped, so the start has to show whether the work took them all away.
        // That run is made even for a slow check, since a PASS would otherwise rest on nothing.
        if !inline.is_empty()
            && finding.ran.tests.has_no_tests()
            && let Some(start) = self.run(TwinView::BeforeWork, check, &finding.ran).await
            && start.ran.tests.count > Some(0)
        {
            finding.originals = OriginalTests::DoNotHold(finding.originals.names().to_vec());
        }
        match &mut finding.originals {
            OriginalTests::Hold if !inline.is_empty() => finding.originals = OriginalTests::NotRun(inline),
            OriginalTests::NotRun(files) | OriginalTests::DoNotHold(files) => files.extend(inline),
            OriginalTests::Hold => {}
        }
    }

    /// Learns whether a check's new failures are all in tests that the work added or edited.
    pub async fn ask_whose_tests_fail(&self, check: &Check, finding: &mut Finding) {
        finding.fails_only_in_own_tests = self.fails_only_in_own_tests(check, finding).await;
    }

    /// Whether a check's new failures are all in tests that the work added or edited. The twin is used only if the work
    /// changed both test files and code, so that the change alone cannot tell.
    async fn fails_only_in_own_tests(&self, check: &Check, finding: &Finding) -> bool {
        let edits = self.inputs.tests;
        let not_added: Vec<_> = finding.new_failures.iter().filter(|name| !edits.adds_marked_test(name)).collect();
        if !finding.new_failures.is_empty() && not_added.is_empty() {
            return true;
        }
        if edits.test_files.is_empty() {
            return false;
        }
        if !edits.has_other_changes {
            return true;
        }
        // A test that fails with its original file too was broken by the code, and not by an edit to the test.
        let Some(TwinRun { ran, .. }) = self.run(TwinView::OriginalTests, check, &finding.ran).await else {
            return false;
        };
        let failing = &ran.tests.failing;
        let only_other_tests_fail = !failing.is_empty() && not_added.iter().all(|name| !failing.contains(name));
        ran.has_passed() || only_other_tests_fail
    }

    /// Whether the new test files fail without the rest of the change.
    pub async fn new_test_shows_the_change(&self, check: &Check, finding: &Finding) -> bool {
        let (edits, root) = (self.inputs.tests, &self.inputs.work.change.root);
        let has_new_tests = edits.test_files.keys().any(|path| root.join(path).exists() && is_test_file(path));
        let changes_tests_and_code = has_new_tests && edits.has_other_changes;
        let passed_quickly = finding.ran.has_passed() && finding.ran.took() <= self.quick_limit;
        if !changes_tests_and_code || !passed_quickly {
            return false;
        }
        let twin_run = self.run(TwinView::NewTestsOnStart, check, &finding.ran).await;
        twin_run
            .is_some_and(|TwinRun { ran, is_doubtful }| !ran.has_passed() && !ran.tests.has_no_tests() && !is_doubtful)
    }

    /// Runs a check in a view, or recalls that run from earlier in the task. `in_project` is its run in the project.
    /// `None` if it cannot be tried in the twin, or runs out of time.
    async fn run(&self, view: TwinView, check: &Check, in_project: &CheckRun) -> Option<TwinRun> {
        let digest = match view {
            TwinView::OriginalTests | TwinView::NewTestsOnStart => Some(self.inputs.work.change.digest()),
            TwinView::BeforeWork | TwinView::BeforeThisTask => None,
        };
        let key = TwinRunKey { view, command: check.run.clone(), folder: check.folder_or(self.folder).into(), digest };
        if let Some(known) = self.twin_runs.lock().get(&key) {
            return known.clone();
        }
        let twin_run = self.run_afresh(view, check, in_project).await;
        self.twin_runs.lock().insert(key, twin_run.clone());
        twin_run
    }

    /// Makes a twin for a view, and runs a check in it.
    async fn run_afresh(&self, view: TwinView, check: &Check, in_project: &CheckRun) -> Option<TwinRun> {
        match view {
            TwinView::BeforeWork | TwinView::BeforeThisTask => {
                self.progress.show(format!("route-codex: running {} on the starting files", check.run))
            }
            TwinView::OriginalTests => {
                self.progress.show(format!("route-codex: running {} with the original tests", check.run))
            }
            // This view runs while the judge works, and the progress line stays the judge's.
            TwinView::NewTestsOnStart => {}
        }
        let layout = TwinLayout::of(view, &self.inputs).await.or_log("cannot lay out the twin")?;
        let root = &self.inputs.work.change.root;
        let twin = Twin::new(root, &layout.differences, &layout.sources, self.scratch, self.program)
            .await
            .or_log("cannot make the twin")?;
        let run =
            || twin.run(check, check.folder_or(self.folder), self.rights, self.program, self.limit_after(in_project));
        let mut ran = run().await?;
        // An original test that is only flaky still holds, so a new failure gets a second run.
        if view == TwinView::OriginalTests
            && ran.tests.has_a_failure_not_in(&in_project.tests)
            && let Some(again) = run().await
            && again.tests.failing.len() < ran.tests.failing.len()
        {
            ran = again;
        }
        let lacks_something = layout.lacks_build_output
            || (twin.hides_project_files() && ran.output.to_lowercase().contains("permission denied"));
        let is_doubtful =
            layout.is_incomplete || (lacks_something && may_have_failed_for_a_missing_file(&ran, in_project));
        tracing::debug!(?view, outcome = ?ran.result.outcome, tests = ran.tests.count, is_doubtful, "ran in the twin");
        Some(TwinRun { ran, is_doubtful })
    }

    /// The time that a rerun is given, after this first run.
    fn limit_after(&self, first: &CheckRun) -> Duration {
        (first.took() * TWIN_TIME_FACTOR).max(TWIN_TIME_FLOOR).min(self.timeout)
    }
}
