//! From a job to an attempt: the change, the checks, and then the judge.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::checking::{Checked, Checking, lacks_its_change};
use super::commands::Commands;
use super::findings::Finding;
use super::handover;
use super::judge::{Exhibits, Judge};
use super::memory::{self, TwinRuns};
use super::remarks;
use super::scripts;
use super::suite::{self, Suites};
use super::task_start::TaskStart;
use super::task_starts::TaskStarts;
use super::test_files::TestEdits;
use super::verdict::{self, Judged, Weighing};
use super::views::Materials;
use super::work::Examined;
use crate::codex::launch::program::Program;
use crate::codex::log::Excerpt;
use crate::codex::sandbox::Rights;
use crate::conversation::{Examination, Handover, IfUnchanged, Job, Outcome};
use crate::platform::blocking;
use crate::platform::console::ProgressDisplay;
use crate::terms::{Attempt, Cause, Check, CheckOutcome, Unverified, Verdict};

const MAY_BE_BLOCKED: &str = "a check failed with words that a refusal would print; \
    if the sandbox is the cause, allow it with --verify-network or --verify-unsandboxed";
const NO_SOCKETS: &str = "checks had no loopback here, so a new test that fails beside old ones is not sent back; \
    verify.loopback = true gives one where Codex can, and otherwise verify.network = true would help";

/// Examines the work of a run's tasks.
pub struct Examiner {
    pub starts: Arc<TaskStarts>,
    /// The Codex whose sandbox runs the checks.
    pub program: Program,
    pub judge: Judge,
    /// The time for each check, and for the judge.
    pub timeout: Duration,
    pub network: bool,
    pub loopback: bool,
    pub sandbox: bool,
    /// Whether this is `exec`, where the terminal is ours and nobody waits at it.
    pub is_batch: bool,
    /// Where twins keep their files.
    pub scratch: PathBuf,
}

impl Examiner {
    /// Examines a task's work, away from the thread that relays calls. `began` is called if there is work to examine.
    ///
    /// Dropping the future cancels the job, and kills all that it started.
    pub async fn verify(self: Arc<Self>, job: Job, began: impl FnOnce() + Send + 'static) -> Outcome {
        let outcome = blocking::run(async move { self.examine(&job, began).await }).await;
        outcome.unwrap_or(Outcome { finding: Err(Unverified::Cancelled), notices: Vec::new(), hint: None })
    }

    async fn examine(&self, job: &Job, began: impl FnOnce()) -> Outcome {
        let started = Instant::now();
        let mut start = self.starts.get(job.snapshot).await;
        let logged = Excerpt::since(job.began, &job.thread, &job.subagents, &self.program.home);
        let work = Examined::read(&mut start, job, &logged, &self.scratch).await;
        let at_home = start.hint();
        let mut notices = match &work {
            Err(error) if at_home.is_none() => vec![format!("no snapshot: {error:#}")],
            _ => Vec::new(),
        };
        let work = work.ok();
        if let Some(why) = why_unexamined(job, work.as_ref(), &logged) {
            return Outcome { finding: Err(why), notices, hint: at_home };
        }

        let progress = if self.is_batch { ProgressDisplay::spinner() } else { ProgressDisplay::hidden() };
        let change = work.as_ref().map(|work| &work.change);
        let rights = self.rights(job, &logged);
        let (starts, program, timeout) = (&*self.starts, &self.program, self.timeout);
        let checking = Checking { job, rights: rights.as_ref(), change, starts, program, timeout, progress: &progress };
        let checks_began = Timestamp::now();
        let mut checked = std::mem::take(&mut start.memory.checks);
        let mut checks_hold = true;
        if !job.reuses_checks {
            began();
            checked = checking.run(&start, &mut notices).await;
            checks_hold = checking.account_for(&checked, &logged, &mut start, &mut notices).await;
        }

        let tests = work.as_ref().map(|work| test_edits(work, &checked)).unwrap_or_default();
        let TaskStart { snapshot, memory, began: task_began, detected, files, .. } = &mut *start;
        let materials = work.as_ref().zip(snapshot.as_ref().ok()).map(|(work, snapshot)| Materials {
            work,
            tests: &tests,
            snapshot,
            task_began: *task_began,
            checks_began,
        });
        let suites = materials.and_then(|from| self.suites(from, &checking, &memory.twin_runs));
        if !job.reuses_checks {
            checking.inquire(&mut checked, suites.as_ref(), memory.verdict).await;
        }
        let (checks, mut findings): (Vec<_>, Vec<_>) = checked.into_iter().unzip();

        let commands = Commands::among(logged.entries);
        let judging = async {
            match &work {
                _ if !checks_hold => Ok(Judged::Missing(Unverified::StillWriting)),
                None => Ok(Judged::Missing(Unverified::NoSnapshot)),
                Some(work) => {
                    let (change, earlier_files) = (&work.change, work.earlier_files());
                    let exhibits = Exhibits { change, checks: &findings, commands: &commands, earlier_files };
                    self.judge_once(job, &exhibits, &mut memory.judgements, &progress).await
                }
            }
        };
        let (judged, showing) = tokio::join!(judging, first_to_show_the_change(suites.as_ref(), &checks, &findings));
        let trouble = judged.as_ref().err().map(|error| format!("{error:#}"));
        let judged = judged.unwrap_or(Judged::Missing(Unverified::JudgeFailed));
        for (index, (check, finding)) in checks.iter().zip(&mut findings).enumerate() {
            finding.shows_the_change = showing == Some(index);
            if let Some(suites) = suites.as_ref().filter(|_| judged.asked_for() && finding.has_failed()) {
                suites.ask_whose_tests_fail(check, finding).await;
            }
            notices.extend(note_the_sandbox(finding, &judged).map(Into::into));
        }

        let weighing =
            Weighing { judge_may_fail: job.judge_may_fail, ends_on_a_question: job.closing_question.is_some() };
        let attempt = Attempt {
            judge: change.and(job.judge.clone()),
            changed_files: change.map(|change| change.paths.len()),
            trouble: trouble.or(findings.iter().find_map(|finding| finding.ran.trouble())),
            duration_ms: started.elapsed().as_millis() as u64,
            ..verdict::draw(&findings, &judged, weighing)
        };
        let hint = at_home.or_else(|| findings.is_empty().then(|| how_to_name_a_check(&checking, &detected.usual))?);
        memory.verdict = Some(attempt.verdict);
        let examination = Examination {
            defect: verdict::defect(&findings, &judged),
            facts: verdict::facts(&findings, &judged, !self.is_batch),
            handover: hand_over(attempt.verdict, &commands, work.as_ref()),
            last_lines: remarks::last_lines(&findings),
            files: files.clone(),
            attempt,
        };
        memory.checks = checks.into_iter().zip(findings).collect();
        // Whether the verdict settles the work is the conversation's to say, when the turn ends.
        self.starts.backlog.note_examined(&start.task);
        Outcome { finding: Ok(examination), notices, hint }
    }

    /// `None` if no check can run.
    fn suites<'a>(&'a self, from: Materials<'a>, checking: &Checking<'a>, known: &'a TwinRuns) -> Option<Suites<'a>> {
        Some(Suites {
            from,
            rights: checking.rights?,
            program: &self.program,
            folder: &checking.job.folder,
            scratch: &self.scratch,
            quick: if self.is_batch { suite::QUICK_IN_BATCH } else { suite::QUICK },
            timeout: self.timeout,
            known,
            progress: checking.progress,
        })
    }

    /// Asks the judge, unless it has answered this very case in this task.
    async fn judge_once(
        &self,
        job: &Job,
        exhibits: &Exhibits<'_>,
        known: &mut HashMap<u64, Judged>,
        progress: &ProgressDisplay,
    ) -> Result<Judged> {
        let Some(pair) = &job.judge else {
            // A standing check that passes says nothing of a change that was never made.
            let is_lacking = lacks_its_change(job, exhibits.change);
            return Ok(if is_lacking { Judged::Missing(Unverified::NoChanges) } else { Judged::Off });
        };
        let key = memory::case_key(job, exhibits);
        if let Some(judged) = known.get(&key) {
            return Ok(judged.clone());
        }
        progress.show(format!("route-codex: {pair} is judging the change"));
        let judged = self.judge.consider(pair, job, exhibits, self.timeout).await?;
        Ok(known.entry(key).or_insert(judged).clone())
    }

    /// `None` if they cannot be learnt, and then no check runs.
    fn rights(&self, job: &Job, logged: &Excerpt) -> Option<Rights> {
        let rights = if self.sandbox {
            logged.permission_profile.clone().map(Rights::new).or_else(|| Rights::from_context(&job.surroundings))?
        } else {
            Rights::unrestricted()
        };
        let rights = rights.with_environment_of(&self.judge.invocation).with_shell_of(&job.thread, &self.program.home);
        let rights = if self.loopback { rights.with_loopback(&self.program.home, &job.folder) } else { rights };
        Some(if self.network { rights.with_network() } else { rights })
    }
}

fn why_unexamined(job: &Job, work: Option<&Examined>, logged: &Excerpt) -> Option<Unverified> {
    match work {
        Some(work) if work.is_shared => Some(Unverified::SharedFolder),
        _ if job.if_unchanged == IfUnchanged::Verify => None,
        // The checks that the user named need no snapshot, unless it was a question.
        None if !job.checks.is_empty() && !logged.seems_only_to_read(job.began) => None,
        None => Some(Unverified::NoSnapshot),
        Some(_) if job.if_unchanged == IfUnchanged::Doubt => None,
        Some(work) => (work.change.is_empty() || !work.is_news).then_some(Unverified::NoChanges),
    }
}

/// What the work did to the tests, among which count the scripts that a check runs.
fn test_edits(work: &Examined, checked: &Checked) -> TestEdits {
    let rewritten = checked.iter().flat_map(|(_, finding)| &finding.rewritten_files);
    let scripts: Vec<_> = rewritten.filter(|path| scripts::is_the_check(path)).cloned().collect();
    TestEdits::of(&work.change.root, &work.deltas(), &scripts)
}

/// The place of the first check in which a new test fails without the change. It is asked only if all have passed.
async fn first_to_show_the_change(
    suites: Option<&Suites<'_>>,
    checks: &[Check],
    findings: &[Finding],
) -> Option<usize> {
    if !findings.iter().all(|finding| finding.ran.has_passed()) {
        return None;
    }
    for (index, (check, finding)) in checks.iter().zip(findings).enumerate() {
        if suites?.new_test_shows_the_change(check, finding).await {
            return Some(index);
        }
    }
    None
}

/// Marks a check that the sandbox blocked, and gives what the user is told of one that it may have.
fn note_the_sandbox(finding: &mut Finding, judged: &Judged) -> Option<&'static str> {
    if verdict::may_fail_for_want_of_sockets(finding) {
        return Some(NO_SOCKETS);
    } else if !finding.ran.speaks_of_a_refusal {
        return None;
    }
    let Some(answer) = judged.answer() else { return Some(MAY_BE_BLOCKED) };
    if answer.cause == Cause::Environment {
        finding.ran.result.outcome = CheckOutcome::Blocked;
    }
    None
}

/// The hint for a task on which no check ran. `None` if the user has named one, or has been told that the tests are too slow.
fn how_to_name_a_check(checking: &Checking<'_>, usual: &[Check]) -> Option<String> {
    let was_too_slow = usual.iter().any(|check| checking.starts.slow_tests.has(check));
    let withheld = if checking.may_run_usual_tests() { &[] } else { usual };
    (checking.job.checks.is_empty() && !was_too_slow).then(|| remarks::how_to_name(withheld, &checking.job.folder))
}

fn hand_over(verdict: Verdict, commands: &Commands, work: Option<&Examined>) -> Handover {
    match verdict {
        Verdict::Fail => Handover {
            failed_work: handover::failed_work(commands, work.map(|work| &work.change)),
            whose_changes: handover::whose_changes(work.map(|work| &work.own)),
        },
        Verdict::Pass | Verdict::Unverified => Handover::default(),
    }
}
