//! The [`Examiner`] leads one verification from its job to its outcome: it reads the work, runs the checks, asks the
//! judge and draws the verdict.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::check_round::{CheckFindings, CheckRound, lacks_its_change};
use super::findings::Finding;
use super::judge::{self, Judge, JudgeEvidence};
use super::memory::TwinRuns;
use super::reruns::{self, Reruns};
use super::test_files::TestEdits;
use super::tracked_task::TrackedTask;
use super::tracked_tasks::TrackedTasks;
use super::twin_layout::LayoutInputs;
use super::verdict::{self, JudgeOutcome, VerdictContext};
use super::work::{Commands, Work};
use super::{handover, remarks, scripts};
use crate::codex::launch::program::Program;
use crate::codex::log::Excerpt;
use crate::codex::sandbox::Rights;
use crate::conversation::{Examination, IfUnchanged, Job, JobOutcome};
use crate::platform::blocking;
use crate::platform::console::ProgressDisplay;
use crate::terms::{Attempt, Cause, Check, CheckOutcome, Unverified};

/// The notice for a check that the sandbox may have blocked, when no judge can say so.
const MAY_BE_BLOCKED: &str = "a check failed with words that a refusal would print; \
    if the sandbox is the cause, allow it with --verify-network or --verify-unsandboxed";
/// The notice for a new test that may have failed only because the sandbox refused its sockets.
const NO_SOCKETS: &str = "checks had no loopback here, so a new test that fails beside old ones is not sent back; \
    verify.loopback = true gives one where Codex can, and otherwise verify.network = true would help";

/// Examines the work of a run's tasks. It holds the run's settings for verification, and [`Self::verify`] is its one
/// entry.
pub struct Examiner {
    /// What is kept of each open task: its snapshot, its detected checks and its earlier findings.
    pub tracked_tasks: Arc<TrackedTasks>,
    /// The Codex whose sandbox runs the checks.
    pub program: Program,
    pub judge: Judge,
    /// The time that each check is given, and the judge too.
    pub timeout: Duration,
    /// Whether checks may use the network.
    pub network: bool,
    /// Whether checks get a loopback interface of their own, where Codex can give one.
    pub loopback: bool,
    /// Whether checks run in the session's sandbox. If not, they are unrestricted.
    pub sandbox: bool,
    /// Whether this is `exec`, where the terminal is ours and nobody waits at it.
    pub is_batch: bool,
    /// The run's folder for temporary files, such as those of twins.
    pub scratch: PathBuf,
}

impl Examiner {
    /// Examines a task's work, away from the thread that relays calls. `on_checks_begin` is called just before the
    /// checks run, and not at all if there is nothing to examine or the job reuses earlier results.
    ///
    /// Dropping the future cancels the job, and kills all that it started.
    pub async fn verify(self: Arc<Self>, job: Job, on_checks_begin: impl FnOnce() + Send + 'static) -> JobOutcome {
        let outcome = blocking::run(async move { self.examine(&job, on_checks_begin).await }).await;
        outcome.unwrap_or(JobOutcome { examination: Err(Unverified::Cancelled), notices: Vec::new(), hint: None })
    }

    async fn examine(&self, job: &Job, on_checks_begin: impl FnOnce()) -> JobOutcome {
        // Read the work, and stop if there is nothing to examine.
        let started = Instant::now();
        let mut tracked = self.tracked_tasks.lock(job.snapshot).await;
        let log = Excerpt::since(job.began, &job.thread, &job.subagents, &self.program.home);
        let work = Work::read(&mut tracked, job, &log, &self.scratch).await;
        let mut hint = tracked.home_folder_hint();
        let mut notices = Vec::new();
        if let Err(error) = &work
            && hint.is_none()
        {
            notices.push(format!("no snapshot: {error:#}"));
        }
        let work = work.as_ref().ok();
        if let Some(why) = why_unexamined(job, work, &log) {
            return JobOutcome { examination: Err(why), notices, hint };
        }

        // Run the checks, unless this job only puts their last results to another judge.
        let progress = if self.is_batch { ProgressDisplay::spinner() } else { ProgressDisplay::hidden() };
        let change = work.map(|work| &work.change);
        let rights = self.rights(job, &log);
        let (tracked_tasks, program, timeout) = (&*self.tracked_tasks, &self.program, self.timeout);
        let round =
            CheckRound { job, rights: rights.as_ref(), change, tracked_tasks, program, timeout, progress: &progress };
        let checks_began = Timestamp::now();
        let mut checked = std::mem::take(&mut tracked.memory.checks);
        let mut checks_hold = true;
        if !job.reuses_checks {
            on_checks_begin();
            checked = round.run(&tracked, &mut notices).await;
            checks_hold = round.account_for_writes(&checked, &log, &mut tracked, &mut notices).await;
        }
        let may_run_again = !job.reuses_checks && checked.iter().any(|(_, finding)| finding.has_failed());

        // Explain their results, with the twin's help.
        let tests = work.map(|work| test_edits(work, &checked)).unwrap_or_default();
        let TrackedTask { snapshot, memory, began: task_began, detected, changed_files, .. } = &mut *tracked;
        let reruns = match (work, &*snapshot) {
            (Some(work), Ok(snapshot)) => {
                let inputs = LayoutInputs { work, tests: &tests, snapshot, task_began: *task_began, checks_began };
                self.reruns(inputs, &round, &memory.twin_runs)
            }
            _ => None,
        };
        if !job.reuses_checks {
            round.explain(&mut checked, reruns.as_ref(), memory.verdict).await;
        }
        let (checks, mut findings): (Vec<_>, Vec<_>) = checked.into_iter().unzip();

        // Ask the judge, and meanwhile try the new tests on the starting files.
        let commands = Commands::among(log.entries.as_deref());
        let judging = async {
            if !checks_hold {
                return Ok(JudgeOutcome::Missing(Unverified::StillWriting));
            }
            let Some(work) = work else { return Ok(JudgeOutcome::Missing(Unverified::NoSnapshot)) };
            let (change, earlier_files) = (&work.change, work.earlier_files());
            let evidence = JudgeEvidence { change, findings: &findings, commands: &commands, earlier_files };
            self.judge_once(job, &evidence, &mut memory.judgements, &progress).await
        };
        let (judged, shown_by) = tokio::join!(judging, first_to_show_the_change(reruns.as_ref(), &checks, &findings));
        let (judged, judge_trouble) = match judged {
            Ok(judged) => (judged, None),
            Err(error) => (JudgeOutcome::Missing(Unverified::JudgeFailed), Some(format!("{error:#}"))),
        };
        for (index, (check, finding)) in checks.iter().zip(&mut findings).enumerate() {
            finding.shows_the_change = shown_by == Some(index);
            if judged.excuses_the_tests()
                && finding.has_failed()
                && let Some(reruns) = &reruns
            {
                reruns.ask_whose_tests_fail(check, finding).await;
            }
            notices.extend(note_the_sandbox(finding, &judged).map(Into::into));
        }

        // Draw the verdict, and remember what the task's next attempt can reuse.
        let context = VerdictContext {
            judge_can_reject: job.judge_can_reject,
            ends_on_a_question: job.closing_question.is_some(),
        };
        let attempt = Attempt {
            judge: if change.is_some() { job.judge.clone() } else { None },
            changed_files: change.map(|change| change.paths.len()),
            trouble: judge_trouble.or(findings.iter().find_map(|finding| finding.ran.trouble())),
            duration_ms: started.elapsed().as_millis() as u64,
            ..verdict::draw(&findings, &judged, context)
        };
        if hint.is_none() && findings.is_empty() {
            hint = hint_to_add_a_check(&round, &detected.usual);
        }
        memory.verdict = Some(attempt.verdict);
        let examination = Examination {
            defect: verdict::defect(&findings, &judged),
            facts: verdict::facts(&findings, &judged, !self.is_batch),
            handover: handover::after(attempt.verdict, &commands, work),
            last_lines: remarks::excerpts(&findings),
            files: changed_files.clone(),
            attempt,
        };
        memory.checks = checks.into_iter().zip(findings).collect();
        // A check that failed may have run again in the project, and what it wrote then is not the task's work either.
        if may_run_again {
            tracked.account_for_checks(&log).await;
        }
        // The task stays in the backlog: the conversation says, when the turn ends, whether this verdict settles it.
        self.tracked_tasks.backlog.note_verification_returned(&tracked.task);
        JobOutcome { examination: Ok(examination), notices, hint }
    }

    /// Gathers what is needed to run checks again. `None` if the session's rights are unknown, so that no check can
    /// run.
    fn reruns<'a>(
        &'a self,
        inputs: LayoutInputs<'a>,
        round: &CheckRound<'a>,
        twin_runs: &'a TwinRuns,
    ) -> Option<Reruns<'a>> {
        Some(Reruns {
            inputs,
            rights: round.rights?,
            program: &self.program,
            folder: &round.job.folder,
            scratch: &self.scratch,
            quick_limit: if self.is_batch { reruns::QUICK_IN_BATCH } else { reruns::QUICK },
            timeout: self.timeout,
            twin_runs,
            progress: round.progress,
        })
    }

    /// Asks the judge, unless it has answered this very case in this task.
    async fn judge_once(
        &self,
        job: &Job,
        evidence: &JudgeEvidence<'_>,
        judgements: &mut HashMap<u64, JudgeOutcome>,
        progress: &ProgressDisplay,
    ) -> Result<JudgeOutcome> {
        let Some(pair) = &job.judge else {
            // With no judge, a check that passes on unchanged files must not pass a request that called for a change.
            let is_lacking = lacks_its_change(job, evidence.change);
            return Ok(if is_lacking { JudgeOutcome::Missing(Unverified::NoChanges) } else { JudgeOutcome::Off });
        };
        let key = judge::case_key(job, evidence);
        if let Some(judged) = judgements.get(&key) {
            return Ok(judged.clone());
        }
        progress.show(format!("route-codex: {pair} is judging the change"));
        let judged = self.judge.ask(pair, job, evidence, self.timeout).await?;
        Ok(judgements.entry(key).or_insert(judged).clone())
    }

    /// The rights that checks run with: the session's own, loosened as the user has allowed. `None` if the session's
    /// rights cannot be learnt, and then no check runs.
    fn rights(&self, job: &Job, log: &Excerpt) -> Option<Rights> {
        let rights = if self.sandbox {
            log.permission_profile.clone().map(Rights::new).or_else(|| Rights::from_context(&job.surroundings))?
        } else {
            Rights::unrestricted()
        };
        let rights = rights.with_environment_of(&self.judge.invocation).with_shell_of(&job.thread, &self.program.home);
        let rights = if self.loopback { rights.with_loopback(&self.program.home, &job.folder) } else { rights };
        Some(if self.network { rights.with_network() } else { rights })
    }
}

/// Why a job ends before any check runs, or `None` if its work is to be examined. `work` is `None` if the change could
/// not be read.
fn why_unexamined(job: &Job, work: Option<&Work>, log: &Excerpt) -> Option<Unverified> {
    match work {
        Some(work) if work.is_shared => Some(Unverified::SharedFolder),
        _ if job.if_unchanged == IfUnchanged::Verify => None,
        // Checks that the user named can run without a snapshot, unless the task seems to have been only a question.
        None if !job.checks.is_empty() && !log.seems_only_to_read(job.began) => None,
        None => Some(Unverified::NoSnapshot),
        Some(_) if job.if_unchanged == IfUnchanged::Doubt => None,
        Some(work) => (work.change.is_empty() || !work.has_new_work).then_some(Unverified::NoChanges),
    }
}

/// What the work did to the tests. A script that is part of a check counts as a test.
fn test_edits(work: &Work, checked: &CheckFindings) -> TestEdits {
    let rewritten = checked.iter().flat_map(|(_, finding)| &finding.rewritten_files);
    let scripts: Vec<_> = rewritten.filter(|path| scripts::is_the_check(path)).cloned().collect();
    TestEdits::of(&work.change.root, &work.deltas(), &scripts)
}

/// The index of the first check in which a new test fails without the rest of the change. This is tried only if every
/// check has passed.
async fn first_to_show_the_change(
    reruns: Option<&Reruns<'_>>,
    checks: &[Check],
    findings: &[Finding],
) -> Option<usize> {
    let reruns = reruns?;
    if !findings.iter().all(|finding| finding.ran.has_passed()) {
        return None;
    }
    for (index, (check, finding)) in checks.iter().zip(findings).enumerate() {
        if reruns.new_test_shows_the_change(check, finding).await {
            return Some(index);
        }
    }
    None
}

/// Marks a check as blocked if it printed the words of a sandbox refusal and the judge blames the environment. Returns
/// a notice for the user if the sandbox may be the cause, and that is not settled.
fn note_the_sandbox(finding: &mut Finding, judged: &JudgeOutcome) -> Option<&'static str> {
    if verdict::may_fail_for_want_of_sockets(finding) {
        return Some(NO_SOCKETS);
    }
    if !finding.ran.speaks_of_a_refusal {
        return None;
    }
    let Some(answer) = judged.answer() else { return Some(MAY_BE_BLOCKED) };
    if answer.cause == Cause::Environment {
        finding.ran.result.outcome = CheckOutcome::Blocked;
    }
    None
}

/// The hint for a task on which no check ran. `None` if the user has named a check, or has been told that the usual
/// tests are too slow.
fn hint_to_add_a_check(round: &CheckRound<'_>, usual: &[Check]) -> Option<String> {
    let was_too_slow = usual.iter().any(|check| round.tracked_tasks.slow_tests.has(check));
    if !round.job.checks.is_empty() || was_too_slow {
        return None;
    }
    // Usual tests that were allowed to run, and still gave no finding, are not worth suggesting.
    let withheld = if round.may_run_usual_tests() { &[] } else { usual };
    Some(remarks::how_to_add_a_check(withheld, &round.job.folder))
}
