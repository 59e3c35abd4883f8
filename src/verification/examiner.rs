//! From a job to an attempt: the change, the checks, and then the judge.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::baseline::Baselines;
use super::checks::{self, Ran};
use super::judge::Judge;
use super::snapshot::Change;
use super::verdict::{self, Judged};
use crate::codex::program::Program;
use crate::codex::sandbox::Rights;
use crate::conversation::{Finding, Job, Outcome, SnapshotId, SnapshotJob, TaskId};
use crate::platform::blocking;
use crate::platform::console::Progress;
use crate::session::Verifier;
use crate::terms::{Attempt, Check, Unverified};

pub struct Examiner {
    pub baselines: Baselines,
    /// For running checks.
    pub program: Program,
    pub judge: Judge,
    /// For each check, and for the judge.
    pub timeout: Duration,
    pub network: bool,
    pub sandbox: bool,
    /// False where the terminal is Codex's.
    pub shows_progress: bool,
    /// For a task whose judge gave no answer, in case another is asked.
    pub checks_kept: Mutex<Option<(TaskId, Vec<Ran>)>>,
}

impl Verifier for Examiner {
    fn snapshot(&self, job: SnapshotJob) {
        self.baselines.carry_out(job);
    }

    fn snapshot_taken(&self, id: SnapshotId) -> BoxFuture<'static, ()> {
        self.baselines.taken(id)
    }

    fn verify(self: Arc<Self>, job: Job) -> BoxFuture<'static, Outcome> {
        let examined = blocking::run(async move { self.examine(&job).await });
        examined.map(|outcome| outcome.unwrap_or(Outcome { finding: Err(Unverified::Cancelled), notice: None })).boxed()
    }
}

impl Examiner {
    async fn examine(&self, job: &Job) -> Outcome {
        let started = Instant::now();
        if let Some(id) = job.snapshot {
            self.baselines.taken(id).await;
        }
        let baseline = self.baselines.get(job.snapshot);
        let mut baseline = baseline.lock().await;
        let change = baseline.change().await;
        let notice = change.as_ref().err().map(|error| format!("no snapshot: {error:#}"));
        let change = change.ok();
        match &change {
            _ if job.is_required => {}
            None => return Outcome { finding: Err(Unverified::NoSnapshot), notice },
            Some(change) if change.is_empty() => return Outcome { finding: Err(Unverified::NoChanges), notice },
            Some(_) => {}
        }

        let progress = if self.shows_progress { Progress::spinner() } else { Progress::hidden() };
        let is_detected = job.checks.is_empty();
        let given = job.checks.iter().filter(|check| change.as_ref().is_none_or(|change| applies(check, change)));
        let due: Vec<&Check> = if is_detected { baseline.detected.iter().collect() } else { given.collect() };
        let rights = self.rights(job);
        let kept = self.checks_kept.lock().take_if(|(task, _)| *task == job.task && job.reuses_checks);
        let mut ran = kept.map(|(_, ran)| ran).unwrap_or_default();
        for check in due.into_iter().skip(ran.len()) {
            progress.show(format!("route-codex: running {}", check.run));
            let folder = check.folder.as_ref().unwrap_or(&job.folder);
            ran.push(checks::run(&check.run, is_detected, folder, rights.as_ref(), &self.program, self.timeout).await);
        }
        if !ran.is_empty() {
            baseline.set_aside_leftovers().await;
        }

        let mut trouble = ran.iter().find_map(Ran::trouble);
        let judged = match (&job.judge, &change) {
            (None, _) => Judged::Off,
            (Some(_), None) => Judged::Missing(Unverified::NoSnapshot),
            (Some(pair), Some(change)) => {
                progress.show(format!("route-codex: {pair} is judging the change"));
                self.judge.consider(pair, job, change, &ran, self.timeout).await.unwrap_or_else(|error| {
                    trouble = Some(format!("{error:#}"));
                    Judged::Missing(Unverified::JudgeFailed)
                })
            }
        };
        let attempt = Attempt {
            judge: change.as_ref().and(job.judge.clone()),
            changed_files: change.map(|change| change.paths.len()),
            trouble,
            duration_ms: started.elapsed().as_millis() as u64,
            ..verdict::draw(ran.iter().map(|ran| ran.result.clone()).collect(), judged)
        };
        let finding =
            Finding { defect: verdict::defect(&attempt, &ran), facts: verdict::facts(&attempt, &ran), attempt };
        if finding.attempt.lacks_a_judgement() {
            *self.checks_kept.lock() = Some((job.task, ran));
        }
        Outcome { finding: Ok(finding), notice }
    }

    /// `None` if they cannot be learnt, and then no check runs.
    fn rights(&self, job: &Job) -> Option<Rights> {
        if !self.sandbox {
            return Some(Rights::unrestricted());
        }
        let logged = job.log.as_deref().and_then(Rights::from_log);
        let rights = logged.or_else(|| Rights::from_context(&job.surroundings))?;
        Some(if self.network { rights.with_network() } else { rights })
    }
}

/// Whether a check is for any of the files that changed.
fn applies(check: &Check, change: &Change) -> bool {
    let start = check.folder.as_ref().unwrap_or(&change.root);
    let has_changed = |limit| change.paths.iter().any(|path| change.root.join(path).starts_with(start.join(limit)));
    check.paths.is_empty() || check.paths.iter().any(has_changed)
}
