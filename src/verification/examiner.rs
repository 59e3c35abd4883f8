//! From a job to an attempt: the change, the checks, and then the judge.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::baseline::Baseline;
use super::baselines::Baselines;
use super::checks::{self, Ran};
use super::commands::Commands;
use super::handover;
use super::judge::{Evidence, Judge};
use super::memory::{self, Likeness};
use super::remarks;
use super::scripts;
use super::starting_files::{self, StartingFiles};
use super::usual_tests;
use super::verdict::{self, Judged, Weighing};
use super::work::Examined;
use crate::codex::launch::program::Program;
use crate::codex::log::Excerpt;
use crate::codex::sandbox::Rights;
use crate::conversation::{
    Closed, Closing, Debt, Finding, Handover, IfUnchanged, Job, Outcome, SnapshotId, SnapshotJob, UsualTests,
};
use crate::platform::blocking;
use crate::platform::console::ProgressDisplay;
use crate::session::Verifier;
use crate::snapshot::change::Change;
use crate::terms::{AtStart, Attempt, Cause, Check, CheckOrigin, CheckOutcome, Unverified, Verdict};

const MAY_BE_BLOCKED: &str = "a check failed with words that a refusal would print; \
    if the sandbox is the cause, allow it with --verify-network or --verify-unsandboxed";

pub struct Examiner {
    pub baselines: Arc<Baselines>,
    /// For running checks.
    pub program: Program,
    pub judge: Judge,
    /// For each check, and for the judge.
    pub timeout: Duration,
    pub network: bool,
    pub sandbox: bool,
    /// False where the terminal is Codex's.
    pub shows_progress: bool,
    /// Where starting files are copied to.
    pub scratch: PathBuf,
}

struct Checked {
    ran: Vec<Ran>,
    /// For the files as they now are.
    results_hold: bool,
    notice: Option<String>,
}

impl Verifier for Examiner {
    fn snapshot(&self, job: SnapshotJob) {
        self.baselines.carry_out(job);
    }

    fn before_tool(&self, id: SnapshotId) -> BoxFuture<'static, ()> {
        self.baselines.before_tool(id)
    }

    fn close_checkpoint(&self, closing: Closing) -> BoxFuture<'static, Closed> {
        self.baselines.close(closing)
    }

    fn give_up_snapshots(&self) {
        self.baselines.run_ended.cancel();
    }

    fn debt_of(&self, thread: &str) -> Debt {
        self.baselines.keeper.debt_of(thread)
    }

    fn verify(self: Arc<Self>, job: Job, began: Box<dyn FnOnce() + Send>) -> BoxFuture<'static, Outcome> {
        let examined = blocking::run(async move { self.examine(&job, began).await });
        examined
            .map(|outcome| outcome.unwrap_or(Outcome { finding: Err(Unverified::Cancelled), notice: None, hint: None }))
            .boxed()
    }
}

impl Examiner {
    async fn examine(&self, job: &Job, began: impl FnOnce()) -> Outcome {
        let started = Instant::now();
        let mut baseline = self.baselines.get(job.snapshot).await;
        let logged = Excerpt::since(job.began, &job.thread, &job.subagents, &self.program.home);
        let work = Examined::read(&mut baseline, &self.baselines.keeper, &logged, &self.scratch).await;
        let at_home = baseline.hint();
        let mut notice = match &work {
            Err(error) if at_home.is_none() => Some(format!("no snapshot: {error:#}")),
            _ => None,
        };
        let work = work.ok();
        let unexamined = match &work {
            Some(work) if work.is_shared => Some(Unverified::SharedFolder),
            _ if job.if_unchanged == IfUnchanged::Verify => None,
            // The checks that the user named need no snapshot, unless it was a question.
            None if !job.checks.is_empty() && !logged.seems_only_to_read(job.began) => None,
            None => Some(Unverified::NoSnapshot),
            Some(_) if job.if_unchanged == IfUnchanged::Doubt => None,
            Some(work) => (work.change.is_empty() || !work.is_news).then_some(Unverified::NoChanges),
        };
        if let Some(why) = unexamined {
            return Outcome { finding: Err(why), notice, hint: at_home };
        }

        let progress = if self.shows_progress { ProgressDisplay::spinner() } else { ProgressDisplay::hidden() };
        let change = work.as_ref().map(|work| &work.change);
        let mut ran = std::mem::take(&mut baseline.memory.checks);
        let mut checks_hold = true;
        if !job.reuses_checks {
            began();
            let checked = self.run_checks(job, &logged, work.as_ref(), &mut baseline, &progress).await;
            (ran, checks_hold, notice) = (checked.ran, checked.results_hold, notice.or(checked.notice));
        }

        let commands = Commands::among(logged.entries);
        let mut trouble = ran.iter().find_map(Ran::trouble);
        let judged = match (&job.judge, change) {
            _ if !checks_hold => Judged::Missing(Unverified::StillWriting),
            // A standing check that passes says nothing of a change that was never made.
            (None, Some(change)) if lacks_its_change(job, change) => Judged::Missing(Unverified::NoChanges),
            (_, None) => Judged::Missing(Unverified::NoSnapshot),
            (None, _) => Judged::Off,
            (Some(pair), Some(change)) => {
                let evidence = Evidence {
                    change,
                    checks: &ran,
                    commands: &commands,
                    earlier_files: work.as_ref().map(Examined::earlier_files).unwrap_or_default(),
                };
                let key = memory::case_key(job, &evidence);
                if let Some(known) = baseline.memory.judgements.get(&key) {
                    known.clone()
                } else {
                    progress.show(format!("route-codex: {pair} is judging the change"));
                    match self.judge.consider(pair, job, &evidence, self.timeout).await {
                        Ok(judged) => baseline.memory.judgements.entry(key).or_insert(judged).clone(),
                        Err(error) => {
                            trouble = Some(format!("{error:#}"));
                            Judged::Missing(Unverified::JudgeFailed)
                        }
                    }
                }
            }
        };
        for ran in ran.iter_mut().filter(|ran| ran.speaks_of_a_refusal) {
            match judged {
                Judged::Answered { cause: Cause::Environment, .. } => ran.result.outcome = CheckOutcome::Blocked,
                Judged::Answered { .. } => {}
                Judged::Off | Judged::Missing(_) => notice = notice.or(Some(MAY_BE_BLOCKED.into())),
            }
        }
        let weighing =
            Weighing { judge_may_fail: job.judge_may_fail, ends_on_a_question: job.closing_question.is_some() };
        let attempt = Attempt {
            judge: change.and(job.judge.clone()),
            changed_files: change.map(|change| change.paths.len()),
            trouble,
            duration_ms: started.elapsed().as_millis() as u64,
            ..verdict::draw(ran.iter().map(|ran| ran.result.clone()).collect(), judged, weighing)
        };
        let was_too_slow = baseline.detected.usual.as_ref().is_some_and(|usual| self.baselines.slow_tests.has(usual));
        let hint = baseline
            .detected
            .usual
            .as_ref()
            .filter(|_| ran.is_empty() && job.checks.is_empty() && !was_too_slow)
            .and_then(|usual| remarks::how_to_name(usual, &job.folder));
        let finding = Finding {
            defect: verdict::defect(&attempt, &ran),
            facts: verdict::facts(&attempt, &ran),
            handover: if attempt.verdict == Verdict::Fail {
                Handover {
                    failed_work: handover::failed_work(&commands, change),
                    whose_changes: handover::whose_changes(work.as_ref().map(|work| &work.own)),
                }
            } else {
                Handover::default()
            },
            last_lines: remarks::last_lines(&ran),
            files: baseline.files.clone(),
            attempt,
        };
        baseline.memory.verdict = Some(finding.attempt.verdict);
        baseline.memory.checks = ran;
        // Whether the verdict settles it is the conversation's to say, when the turn ends.
        let _ = self.baselines.keeper.with(|checkpoints| checkpoints.revoke_cancellation(&baseline.task));
        Outcome { finding: Ok(finding), notice, hint: at_home.or(hint) }
    }

    async fn run_checks(
        &self,
        job: &Job,
        logged: &Excerpt,
        work: Option<&Examined>,
        baseline: &mut Baseline,
        progress: &ProgressDisplay,
    ) -> Checked {
        let (rights, change) = (self.rights(job, logged), work.map(|work| &work.change));
        let rights = rights.as_ref();
        let given = job.checks.iter().filter(|check| change.is_none_or(|change| applies(check, change)));
        let due: Vec<_> = match job.usual_tests {
            _ if !job.checks.is_empty() => given.cloned().collect(),
            UsualTests::Run => baseline.detected.for_change(change),
            UsualTests::RunGuarded if rights.is_some_and(Rights::is_restricted) => baseline
                .detected
                .for_change(change)
                .into_iter()
                .filter(|check| !self.baselines.slow_tests.has(check))
                .collect(),
            UsualTests::RunGuarded | UsualTests::Withheld => Vec::new(),
        };
        let mut notice = None;
        // Before any of them runs, since a script could put itself back.
        let rewritten = |check: &Check| Some(scripts::rewritten(&check.run, folder_of(check, job), change?));
        let rewritten: Vec<_> = due.iter().map(|check| rewritten(check).unwrap_or_default()).collect();
        let began = SystemTime::now();
        let mut all = Vec::new();
        for (check, rewritten_files) in due.iter().zip(rewritten) {
            progress.show(format!("route-codex: running {}", check.run));
            let is_detected = check.origin == CheckOrigin::Detected;
            let folder = folder_of(check, job);
            let mut ran =
                checks::run(&check.run, is_detected, folder, rights, &self.program, self.time_for(check, job)).await;
            if ran.result.outcome == CheckOutcome::TimedOut && is_guarded(check, job) {
                notice = Some(self.baselines.slow_tests.add(check));
            }
            ran.result.rewritten = !rewritten_files.is_empty();
            all.push(Ran { rewritten_files, ..ran });
        }
        let results_hold = all.is_empty() || baseline.account_for_checks(logged).await;
        for (check, ran) in due.iter().zip(&mut all) {
            if ran.result.outcome != CheckOutcome::Failed || check.origin == CheckOrigin::Flag {
                continue;
            }
            progress.show(format!("route-codex: running {} on the starting files", check.run));
            let before = match work {
                None => None,
                Some(work) if !work.change.paths.is_empty() => {
                    self.run_at_start(check, job, rights, work, baseline, began).await
                }
                // Once a task has failed, undoing the work is no way out.
                Some(_) if baseline.memory.verdict == Some(Verdict::Fail) => None,
                // With no judge to say whether the request was to fix it, a missing change is the likelier cause.
                Some(work) if job.judge.is_none() && lacks_its_change(job, &work.change) => None,
                Some(_) => Some((ran.clone(), Likeness::Faithful)),
            };
            if before.as_ref().is_some_and(|(before, _)| starting_files::never_started(ran, before)) {
                ran.mark_not_installed();
                continue;
            }
            let compared = before.as_ref().map(|(before, likeness)| starting_files::compare(ran, before, *likeness));
            ran.result.at_start = Some(compared.unwrap_or(AtStart::Unknown));
            ran.before = before.map(|(before, _)| before.into());
        }
        Checked { ran: all, results_hold, notice }
    }

    /// Once for each check of a task. `None` if it cannot be tried there.
    async fn run_at_start(
        &self,
        check: &Check,
        job: &Job,
        rights: Option<&Rights>,
        work: &Examined,
        baseline: &mut Baseline,
        checks_began: SystemTime,
    ) -> Option<(Ran, Likeness)> {
        if let Some((_, known)) = baseline.memory.at_start.iter().find(|(known, _)| known == check) {
            return known.clone();
        }
        let copy =
            StartingFiles::write(baseline, &work.earlier, &work.change, checks_began, &self.scratch).await.ok()?;
        let ran = copy.run(&check.run, folder_of(check, job), rights?, &self.program, self.time_for(check, job)).await;
        let found = ran.map(|ran| (ran, copy.likeness));
        baseline.memory.at_start.push((check.clone(), found.clone()));
        found
    }

    fn time_for(&self, check: &Check, job: &Job) -> Duration {
        if is_guarded(check, job) { self.timeout.min(usual_tests::PATIENCE) } else { self.timeout }
    }

    /// `None` if they cannot be learnt, and then no check runs.
    fn rights(&self, job: &Job, logged: &Excerpt) -> Option<Rights> {
        let rights = if self.sandbox {
            logged.permission_profile.clone().map(Rights::new).or_else(|| Rights::from_context(&job.surroundings))?
        } else {
            Rights::unrestricted()
        };
        let rights = rights.with_environment_of(&self.judge.invocation).with_shell_of(&job.thread, &self.program.home);
        Some(if self.network { rights.with_network() } else { rights })
    }
}

fn is_guarded(check: &Check, job: &Job) -> bool {
    check.origin == CheckOrigin::Detected && job.usual_tests == UsualTests::RunGuarded
}

fn lacks_its_change(job: &Job, change: &Change) -> bool {
    job.if_unchanged == IfUnchanged::Doubt && change.is_empty()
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
