//! Which checks a verification runs, and what is made of the files that were written while they ran.

use std::path::Path;
use std::time::Duration;

use super::checks;
use super::detect::is_of_a_package;
use super::findings::{Finding, InTwin, Originals};
use super::passes;
use super::scripts;
use super::suite::Suites;
use super::task_start::TaskStart;
use super::task_starts::TaskStarts;
use super::test_report::TestReport;
use super::usual_tests;
use crate::checkpoint::change::Change;
use crate::codex::launch::program::Program;
use crate::codex::log::Excerpt;
use crate::codex::sandbox::Rights;
use crate::conversation::{IfUnchanged, Job, UsualTests};
use crate::platform::console::ProgressDisplay;
use crate::platform::text::{counted, joined};
use crate::terms::{AtStart, Check, CheckOrigin, CheckOutcome, Repeat, Verdict};

/// The checks that ran, each with what is known of it.
pub type Checked = Vec<(Check, Finding)>;

/// One verification's run of the checks, in the project itself.
pub struct Checking<'a> {
    pub job: &'a Job,
    /// `None` if they cannot be learnt, and then no check runs.
    pub rights: Option<&'a Rights>,
    /// `None` without a snapshot.
    pub change: Option<&'a Change>,
    pub starts: &'a TaskStarts,
    pub program: &'a Program,
    pub timeout: Duration,
    pub progress: &'a ProgressDisplay,
}

impl Checking<'_> {
    /// Whether the project's usual tests may run, in the absence of named checks.
    pub fn may_run_usual_tests(&self) -> bool {
        match self.job.usual_tests {
            UsualTests::Run => true,
            UsualTests::RunGuarded => self.rights.is_some_and(Rights::is_restricted),
            UsualTests::Withheld => false,
        }
    }

    fn due(&self, start: &TaskStart) -> Vec<Check> {
        let named = self.job.checks.iter().filter(|check| self.change.is_none_or(|change| applies(check, change)));
        let mut due: Vec<_> = named.cloned().collect();
        if self.job.checks.is_empty() && self.may_run_usual_tests() {
            due = start.detected.for_change(self.change);
        }
        due.retain(|check| !self.starts.slow_tests.has(check));
        due
    }

    /// Runs the checks that are due, apart from any that has passed on these very files.
    pub async fn run(&self, start: &TaskStart, notices: &mut Vec<String>) -> Checked {
        let mut checked = self.run_all(self.due(start), start, notices).await;
        // A package's own command may be of no use outside its workspace's, and then only that tests it.
        let is_usual = |check: &Check| start.detected.usual.contains(check);
        if checked.iter().any(|(check, finding)| ran_no_test(check, finding))
            && !checked.iter().any(|(check, _)| is_usual(check))
        {
            let usual = start.detected.usual.iter().filter(|check| !self.starts.slow_tests.has(check));
            checked.extend(self.run_all(usual.cloned().collect(), start, notices).await);
        }
        checked
    }

    async fn run_all(&self, due: Vec<Check>, start: &TaskStart, notices: &mut Vec<String>) -> Checked {
        let Self { job, rights, .. } = *self;
        // This is read before any of them runs, since a script could put itself back.
        let rewritten = |check: &Check| Some(scripts::rewritten(&check.run, folder_of(check, job), self.change?));
        let rewritten: Vec<_> = due.iter().map(|check| rewritten(check).unwrap_or_default()).collect();
        let mut checked = Vec::new();
        for (check, rewritten_files) in due.into_iter().zip(rewritten) {
            let key = start.snapshot.as_ref().ok().and_then(|snapshot| passes::key(&check, job, rights?, snapshot));
            let mut ran = match key.and_then(|key| passes::find(&self.starts.checkpoints, key, &check)) {
                Some(earlier) => earlier,
                None => {
                    self.progress.show(format!("route-codex: running {}", check.run));
                    let is_detected = check.origin == CheckOrigin::Detected;
                    let limit =
                        if is_guarded(&check, job) { self.timeout.min(usual_tests::PATIENCE) } else { self.timeout };
                    checks::run(&check.run, is_detected, folder_of(&check, job), rights, self.program, limit).await
                }
            };
            if ran.result.outcome == CheckOutcome::TimedOut && is_guarded(&check, job) {
                notices.push(self.starts.slow_tests.add(&check));
            }
            ran.result.rewritten = !rewritten_files.is_empty();
            checked.push((check, Finding { rewritten_files, ..ran.into() }));
        }
        checked
    }

    /// Takes in what was written while the checks ran, and says whether their results hold for the files as they now are.
    pub async fn account_for(
        &self,
        checked: &Checked,
        logged: &Excerpt,
        start: &mut TaskStart,
        notices: &mut Vec<String>,
    ) -> bool {
        if checked.iter().all(|(_, finding)| finding.ran.result.repeat == Some(Repeat::Reused)) {
            return true;
        }
        let Some(rewritten) = start.account_for_checks(logged).await else { return false };
        if !rewritten.is_empty() {
            let names = joined(rewritten.iter().take(5).map(|path| path.display()), ", ");
            notices.push(format!(
                "a check rewrote {}, or it was saved meanwhile: {names}",
                counted(rewritten.len(), "file")
            ));
        } else if let (Ok(snapshot), Some(rights)) = (&start.snapshot, self.rights) {
            for (check, finding) in checked.iter().filter(|(_, finding)| finding.ran.has_passed()) {
                if let Some(key) = passes::key(check, self.job, rights, snapshot) {
                    passes::keep(&self.starts.checkpoints, key, &finding.ran);
                }
            }
        }
        true
    }

    /// Has the twin say what the results mean. `last` is the task's verdict so far.
    pub async fn inquire(&self, checked: &mut Checked, suites: Option<&Suites<'_>>, last: Option<Verdict>) {
        let is_unchanged = self.change.is_none_or(|change| change.paths.is_empty());
        for (check, finding) in checked.iter_mut() {
            if is_unchanged && finding.has_failed() && check.origin != CheckOrigin::Flag {
                finding.compare_with_start(start_without_a_twin(self.job, self.change, last, finding));
            } else if let Some(suites) = suites {
                suites.inquire(check, finding).await;
            }
        }
        drop_what_is_no_check(checked, self.change);
    }
}

/// How a failed check fared at the start, where no file is known to have changed: as it does now, or else in no known way.
fn start_without_a_twin(job: &Job, change: Option<&Change>, last: Option<Verdict>, now: &Finding) -> Option<InTwin> {
    // Once a task has failed, undoing the work is no way out. And with no judge to say whether the request was to fix
    // the failure, a missing change is the likelier cause.
    let is_no_excuse = last == Some(Verdict::Fail) || (job.judge.is_none() && lacks_its_change(job, change?));
    (change.is_some() && !is_no_excuse).then(|| InTwin { ran: now.ran.clone(), is_doubtful: false })
}

/// Leaves out a detected check whose runner found no test, unless the work took the tests away. So too one that cannot start,
/// if another has run and the work is in none of its languages; and a package's that never ran a test, if the workspace's has.
fn drop_what_is_no_check(checked: &mut Checked, change: Option<&Change>) {
    let is_detected = |check: &Check| check.origin == CheckOrigin::Detected;
    checked.retain(|(check, finding)| {
        let had_tests = matches!(finding.originals, Originals::DoNotHold(_))
            || finding.before.as_ref().is_some_and(|before| before.tests.count > Some(0));
        !is_detected(check) || !finding.ran.tests.has_no_tests() || had_tests
    });
    if checked.iter().any(|(check, finding)| !is_of_a_package(check) && finding.ran.tests.count > Some(0)) {
        checked.retain(|(check, finding)| {
            !(ran_no_test(check, finding) && finding.ran.result.at_start == Some(AtStart::FailedAlike))
        });
    }
    let has_another_run = checked.iter().any(|(_, finding)| finding.ran.result.outcome.ran());
    let is_concerned = |check: &Check| {
        let mut endings = change.iter().flat_map(|change| &change.paths).filter_map(|path| path.extension()?.to_str());
        check.sources.is_empty() || endings.any(|ending| check.sources.contains(&ending))
    };
    checked.retain(|(check, finding)| {
        finding.ran.result.outcome != CheckOutcome::NotStarted
            || !is_detected(check)
            || !has_another_run
            || is_concerned(check)
    });
}

/// Whether a package's detected check failed without a word of any test.
fn ran_no_test(check: &Check, finding: &Finding) -> bool {
    is_of_a_package(check) && finding.has_failed() && finding.ran.tests == TestReport::default()
}

pub fn lacks_its_change(job: &Job, change: &Change) -> bool {
    job.if_unchanged == IfUnchanged::Doubt && change.is_empty()
}

fn is_guarded(check: &Check, job: &Job) -> bool {
    check.origin == CheckOrigin::Detected && job.usual_tests == UsualTests::RunGuarded
}

fn folder_of<'a>(check: &'a Check, job: &'a Job) -> &'a Path {
    check.folder.as_ref().unwrap_or(&job.folder)
}

/// Whether a check is for any of the files that changed.
fn applies(check: &Check, change: &Change) -> bool {
    let start = check.folder.as_ref().unwrap_or(&change.root);
    let has_changed = |limit| change.paths.iter().any(|path| change.root.join(path).starts_with(start.join(limit)));
    check.paths.is_empty() || check.paths.iter().any(has_changed)
}
