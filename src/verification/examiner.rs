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
use super::judge::{Evidence, Judge};
use super::memory::{self, Likeness};
use super::remarks;
use super::scripts;
use super::starting_files::{self, StartingFiles};
use super::verdict::{self, Judged};
use super::work::Examined;
use crate::codex::launch::program::Program;
use crate::codex::log::Excerpt;
use crate::codex::sandbox::Rights;
use crate::conversation::{Closed, Closing, Finding, Job, Outcome, SnapshotId, SnapshotJob};
use crate::platform::blocking;
use crate::platform::console::Progress;
use crate::session::Verifier;
use crate::snapshot::change::Change;
use crate::snapshot::checkpoints::Role;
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

    fn has_unverified_work(&self, thread: &str) -> bool {
        self.baselines.keeper.carried(thread, "").labels.iter().any(|label| label.role == Role::Unexamined)
    }

    fn verify(self: Arc<Self>, job: Job) -> BoxFuture<'static, Outcome> {
        let examined = blocking::run(async move { self.examine(&job).await });
        examined
            .map(|outcome| outcome.unwrap_or(Outcome { finding: Err(Unverified::Cancelled), notice: None, hint: None }))
            .boxed()
    }
}

impl Examiner {
    async fn examine(&self, job: &Job) -> Outcome {
        let started = Instant::now();
        let mut baseline = self.baselines.get(job.snapshot).await;
        let logged = Excerpt::since(job.began, &job.thread, &job.subagents, &self.program.home);
        let work = Examined::read(&mut baseline, &self.baselines.keeper, &logged, &self.scratch).await;
        let mut notice = work.as_ref().err().map(|error| format!("no snapshot: {error:#}"));
        let work = work.ok();
        let unexamined = match &work {
            Some(work) if work.is_shared => Some(Unverified::SharedFolder),
            _ if job.is_required => None,
            None => Some(Unverified::NoSnapshot),
            Some(work) => (work.change.is_empty() || !work.is_news).then_some(Unverified::NoChanges),
        };
        if let Some(why) = unexamined {
            return Outcome { finding: Err(why), notice, hint: None };
        }

        let progress = if self.shows_progress { Progress::spinner() } else { Progress::hidden() };
        let change = work.as_ref().map(|work| &work.change);
        let mut ran = std::mem::take(&mut baseline.memory.checks);
        let mut checks_hold = true;
        if !job.reuses_checks {
            (ran, checks_hold) = self.run_checks(job, &logged, work.as_ref(), &mut baseline, &progress).await;
        }

        let mut trouble = ran.iter().find_map(Ran::trouble);
        let judged = match (&job.judge, change) {
            _ if !checks_hold => Judged::Missing(Unverified::StillWriting),
            (None, _) => Judged::Off,
            (Some(_), None) => Judged::Missing(Unverified::NoSnapshot),
            (Some(pair), Some(change)) => {
                let evidence = Evidence { change, checks: &ran, commands: Commands::among(logged.entries) };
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
        let attempt = Attempt {
            judge: change.and(job.judge.clone()),
            changed_files: change.map(|change| change.paths.len()),
            trouble,
            duration_ms: started.elapsed().as_millis() as u64,
            ..verdict::draw(ran.iter().map(|ran| ran.result.clone()).collect(), judged)
        };
        let hint = remarks::missing_check(job, &attempt);
        let finding = Finding {
            defect: verdict::defect(&attempt, &ran),
            facts: verdict::facts(&attempt, &ran),
            last_lines: remarks::last_lines(&ran),
            files: baseline.files.clone(),
            attempt,
        };
        baseline.memory.verdict = Some(finding.attempt.verdict);
        baseline.memory.checks = ran;
        // Whether the verdict settles it is the conversation's to say, when the turn ends.
        let _ = self.baselines.keeper.with(|checkpoints| checkpoints.revoke_cancellation(&baseline.task));
        Outcome { finding: Ok(finding), notice, hint }
    }

    /// Also says whether their results hold for the files as they now are.
    async fn run_checks(
        &self,
        job: &Job,
        logged: &Excerpt,
        work: Option<&Examined>,
        baseline: &mut Baseline,
        progress: &Progress,
    ) -> (Vec<Ran>, bool) {
        let (rights, change) = (self.rights(job, logged), work.map(|work| &work.change));
        let rights = rights.as_ref();
        let given = job.checks.iter().filter(|check| change.is_none_or(|change| applies(check, change)));
        let due = if job.checks.is_empty() { baseline.detected.for_change(change) } else { given.cloned().collect() };
        // Before any of them runs, since a script could put itself back.
        let rewritten = |check: &Check| Some(scripts::rewritten(&check.run, folder_of(check, job), change?));
        let rewritten: Vec<_> = due.iter().map(|check| rewritten(check).unwrap_or_default()).collect();
        let began = SystemTime::now();
        let mut all = Vec::new();
        for (check, rewritten_files) in due.iter().zip(rewritten) {
            progress.show(format!("route-codex: running {}", check.run));
            let is_detected = check.origin == CheckOrigin::Detected;
            let folder = folder_of(check, job);
            let mut ran = checks::run(&check.run, is_detected, folder, rights, &self.program, self.timeout).await;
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
                Some(_) => Some((ran.clone(), Likeness::Faithful)),
            };
            let compared = before.as_ref().map(|(before, likeness)| starting_files::compare(ran, before, *likeness));
            ran.result.at_start = Some(compared.unwrap_or(AtStart::Unknown));
            ran.before = before.map(|(before, _)| before.into());
        }
        (all, results_hold)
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
        let ran = copy.run(&check.run, folder_of(check, job), rights?, &self.program, self.timeout).await;
        let found = ran.map(|ran| (ran, copy.likeness));
        baseline.memory.at_start.push((check.clone(), found.clone()));
        found
    }

    /// `None` if they cannot be learnt, and then no check runs.
    fn rights(&self, job: &Job, logged: &Excerpt) -> Option<Rights> {
        let rights = if self.sandbox {
            logged.permission_profile.clone().map(Rights::new).or_else(|| Rights::from_context(&job.surroundings))?
        } else {
            Rights::unrestricted()
        };
        let rights = rights.with_environment_of(&self.judge.invocation);
        Some(if self.network { rights.with_network() } else { rights })
    }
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
