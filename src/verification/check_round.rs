//! Chooses the checks of one verification, runs them in the project, and accounts for the files that were written
//! meanwhile.

use std::time::Duration;

use super::checks::{self, CheckRun};
use super::findings::{Finding, OriginalTests, TwinRun};
use super::memory::PassKey;
use super::reruns::Reruns;
use super::scripts;
use super::test_report::TestReport;
use super::tracked_task::TrackedTask;
use super::tracked_tasks::TrackedTasks;
use crate::checkpoint::change::Change;
use crate::codex::launch::program::Program;
use crate::codex::log::Excerpt;
use crate::codex::sandbox::Rights;
use crate::conversation::{IfUnchanged, Job, UsualTests};
use crate::platform::console::ProgressDisplay;
use crate::platform::text::{counted, joined};
use crate::terms::{AtStart, Check, CheckOutcome, Repeat, Verdict};

/// The time limit of a detected check under [`UsualTests::RunGuarded`]. It is short because the user is waiting, and
/// never asked for this check.
const GUARDED_TIMEOUT: Duration = Duration::from_secs(120);

/// The checks that ran, each with what is known of it.
pub type CheckFindings = Vec<(Check, Finding)>;

/// One verification's run of the checks, in the project itself. Call [`Self::run`], then [`Self::account_for_writes`],
/// and then [`Self::explain`].
pub struct CheckRound<'a> {
    pub job: &'a Job,
    /// The sandbox rights that the checks get. `None` if the session's rights are unknown, and then no check starts.
    pub rights: Option<&'a Rights>,
    /// What the work changed. `None` if that could not be read, as without a snapshot.
    pub change: Option<&'a Change>,
    pub tracked_tasks: &'a TrackedTasks,
    /// The Codex whose sandbox runs the checks.
    pub program: &'a Program,
    /// The time that each check is given.
    pub timeout: Duration,
    pub progress: &'a ProgressDisplay,
}

impl CheckRound<'_> {
    /// Runs the checks that are due. `notices` gains what the user should be told.
    pub async fn run(&self, tracked: &TrackedTask, notices: &mut Vec<String>) -> CheckFindings {
        let mut checked = self.run_all(self.due(tracked), tracked, notices).await;
        // A package's own command may not work outside its workspace, and then only the workspace's command tests it.
        let usual = &tracked.detected.usual;
        let has_an_untested_package = checked.iter().any(|(check, finding)| is_untested_package(check, finding));
        let has_run_the_usual = checked.iter().any(|(check, _)| usual.contains(check));
        if has_an_untested_package && !has_run_the_usual {
            checked.extend(self.run_all(usual.clone(), tracked, notices).await);
        }
        checked
    }

    /// Whether the project's usual tests may run, in the absence of named checks.
    pub fn may_run_usual_tests(&self) -> bool {
        match self.job.usual_tests {
            UsualTests::Run => true,
            UsualTests::RunGuarded => self.rights.is_some_and(Rights::is_restricted),
            UsualTests::Withheld => false,
        }
    }

    /// The named checks that apply to the change or, if the user named none, the detected ones.
    fn due(&self, tracked: &TrackedTask) -> Vec<Check> {
        if self.job.checks.is_empty() && self.may_run_usual_tests() {
            return tracked.detected.for_change(self.change);
        }
        self.job
            .checks
            .iter()
            .filter(|check| self.change.is_none_or(|change| applies(check, change)))
            .cloned()
            .collect()
    }

    /// Runs checks in order, apart from any that has proved too slow in this run.
    async fn run_all(&self, mut due: Vec<Check>, tracked: &TrackedTask, notices: &mut Vec<String>) -> CheckFindings {
        due.retain(|check| !self.tracked_tasks.slow_tests.has(check));
        // The scripts are read before any check runs, since a script could put itself back.
        let rewritten_scripts = |check: &Check| match self.change {
            Some(change) => scripts::rewritten(&check.run, check.folder_or(&self.job.folder), change),
            None => Vec::new(),
        };
        let rewritten: Vec<_> = due.iter().map(rewritten_scripts).collect();
        let mut checked = Vec::new();
        for (check, rewritten_files) in due.into_iter().zip(rewritten) {
            let mut ran = self.run_one(&check, tracked).await;
            if ran.result.outcome == CheckOutcome::TimedOut && self.is_guarded(&check) {
                notices.push(self.tracked_tasks.slow_tests.add(&check));
            }
            ran.result.rewritten = !rewritten_files.is_empty();
            checked.push((check, Finding { rewritten_files, ..ran.into() }));
        }
        checked
    }

    /// Runs a check, unless it has lately passed on these very files.
    async fn run_one(&self, check: &Check, tracked: &TrackedTask) -> CheckRun {
        if let Some(key) = self.pass_key(check, tracked)
            && let Some(earlier) = key.recall(&self.tracked_tasks.checkpoints, check)
        {
            return earlier;
        }
        self.progress.show(format!("route-codex: running {}", check.run));
        let limit = if self.is_guarded(check) { self.timeout.min(GUARDED_TIMEOUT) } else { self.timeout };
        let folder = check.folder_or(&self.job.folder);
        checks::run(&check.run, check.is_detected(), folder, self.rights, self.program, limit).await
    }

    fn pass_key(&self, check: &Check, tracked: &TrackedTask) -> Option<PassKey> {
        let Ok(snapshot) = &tracked.snapshot else { return None };
        PassKey::new(check, self.job, self.rights?, snapshot)
    }

    /// Whether a check is held to [`GUARDED_TIMEOUT`].
    fn is_guarded(&self, check: &Check) -> bool {
        check.is_detected() && self.job.usual_tests == UsualTests::RunGuarded
    }

    /// Accounts for the files that were written while the checks ran, and returns whether the results hold for the
    /// files as they now are. Passes are remembered only if none of the project's own files was overwritten.
    pub async fn account_for_writes(
        &self,
        checked: &CheckFindings,
        log: &Excerpt,
        tracked: &mut TrackedTask,
        notices: &mut Vec<String>,
    ) -> bool {
        let nothing_ran = checked.iter().all(|(_, finding)| finding.ran.result.repeat == Some(Repeat::Reused));
        if nothing_ran {
            return true;
        }
        let Some(overwritten) = tracked.account_for_checks(log).await else { return false };
        if overwritten.is_empty() {
            for (check, finding) in checked {
                if finding.ran.has_passed()
                    && let Some(key) = self.pass_key(check, tracked)
                {
                    key.remember(&self.tracked_tasks.checkpoints, &finding.ran);
                }
            }
        } else {
            let names = joined(overwritten.iter().take(5).map(|path| path.display()), ", ");
            notices.push(format!(
                "a check rewrote {}, or it was saved meanwhile: {names}",
                counted(overwritten.len(), "file")
            ));
        }
        true
    }

    /// Learns what each result means, by running the check again where that helps, and then drops the detected checks
    /// that turn out to test nothing. `last_verdict` is that of the task's previous attempt.
    pub async fn explain(
        &self,
        checked: &mut CheckFindings,
        reruns: Option<&Reruns<'_>>,
        last_verdict: Option<Verdict>,
    ) {
        let is_unchanged = self.change.is_none_or(|change| change.paths.is_empty());
        for (check, finding) in checked.iter_mut() {
            if is_unchanged && finding.has_failed() && !check.is_part_of_the_request() {
                finding.compare_with_start(self.presumed_run_at_start(finding, last_verdict));
            } else if let Some(reruns) = reruns {
                reruns.explain(check, finding).await;
            }
        }
        drop_checks_without_tests(checked);
        drop_packages_tested_by_the_workspace(checked);
        drop_unrelated_checks_that_cannot_start(checked, self.change);
    }

    /// Stands in for a failed check's run on the starting files, when no file has changed: the present run is taken to
    /// be that run too. `None` if the change could not be read, or if the failure must not be excused as an old one.
    fn presumed_run_at_start(&self, now: &Finding, last_verdict: Option<Verdict>) -> Option<TwinRun> {
        let change = self.change?;
        // Once a task has failed, undoing its work must not excuse the failure.
        let has_undone_its_work = last_verdict == Some(Verdict::Fail);
        // If no judge can say whether the request was to fix this failure, the missing change is the likelier cause.
        let may_have_been_the_request = self.job.judge.is_none() && lacks_its_change(self.job, change);
        if has_undone_its_work || may_have_been_the_request {
            return None;
        }
        Some(TwinRun { ran: now.ran.clone(), is_doubtful: false })
    }
}

/// Whether the request called for a change, and none was made.
pub fn lacks_its_change(job: &Job, change: &Change) -> bool {
    job.if_unchanged == IfUnchanged::Doubt && change.is_empty()
}

/// Drops each detected check whose runner found no test, unless the work took the tests away.
fn drop_checks_without_tests(checked: &mut CheckFindings) {
    checked.retain(|(check, finding)| {
        let had_tests = matches!(finding.originals, OriginalTests::DoNotHold(_))
            || finding.before.as_ref().is_some_and(|before| before.tests.count > Some(0));
        let finds_no_tests = check.is_detected() && finding.ran.tests.has_no_tests();
        had_tests || !finds_no_tests
    });
}

/// Drops each package's check that ran no test either now or at the start, if the workspace's check did run tests.
fn drop_packages_tested_by_the_workspace(checked: &mut CheckFindings) {
    if checked.iter().any(|(check, finding)| !check.is_of_a_package && finding.ran.tests.count > Some(0)) {
        checked.retain(|(check, finding)| {
            !is_untested_package(check, finding) || finding.ran.result.at_start != Some(AtStart::FailedAlike)
        });
    }
}

/// Drops each detected check that could not start, if another check ran and no changed file is in its languages.
fn drop_unrelated_checks_that_cannot_start(checked: &mut CheckFindings, change: Option<&Change>) {
    if !checked.iter().any(|(_, finding)| finding.ran.result.outcome.ran()) {
        return;
    }
    let is_related = |check: &Check| {
        let mut endings = change.iter().flat_map(|change| &change.paths).filter_map(|path| path.extension()?.to_str());
        check.sources.is_empty() || endings.any(|ending| check.sources.contains(&ending))
    };
    checked.retain(|(check, finding)| {
        let cannot_start = check.is_detected() && finding.ran.result.outcome == CheckOutcome::NotStarted;
        !cannot_start || is_related(check)
    });
}

/// Whether a package's detected check failed without a word of any test.
fn is_untested_package(check: &Check, finding: &Finding) -> bool {
    check.is_of_a_package && finding.has_failed() && finding.ran.tests == TestReport::default()
}

/// Whether a check is for any of the files that changed. One that names no paths is for every file.
fn applies(check: &Check, change: &Change) -> bool {
    let base = check.folder_or(&change.root);
    let has_changed = |scope| change.paths.iter().any(|path| change.root.join(path).starts_with(base.join(scope)));
    check.paths.is_empty() || check.paths.iter().any(has_changed)
}
