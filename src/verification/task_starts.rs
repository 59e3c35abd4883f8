//! The snapshots of a run's open tasks. All work on one waits its turn, away from the thread that relays calls.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio::time::error::Elapsed;
use tokio_util::sync::CancellationToken;

use super::backlog::Backlog;
use super::detect::Detected;
use super::run_checkpoints::RunCheckpoints;
use super::task_start::{NoSnapshot, TaskStart};
use super::usual_tests::SlowTests;
use crate::checkpoint::take::{Places, Roots, Snapshot};
use crate::conversation::{Closed, Closing, SnapshotId, SnapshotJob};
use crate::platform::blocking;
use crate::terms::{TaskId, ThreadId};

/// After two timeouts in a row, a folder is left alone for this long, so that not every task waits for another.
const PAUSE: Duration = Duration::from_secs(600);

/// For the first call, which is leaving just now. No real model answers this soon, so no tool waits for it.
const HEAD_START: Duration = Duration::from_millis(80);

type Locked = Arc<tokio::sync::Mutex<TaskStart>>;
type Done = Shared<BoxFuture<'static, ()>>;

pub struct TaskStarts {
    pub checkpoints: Arc<RunCheckpoints>,
    pub backlog: Arc<Backlog>,
    pub(super) slow_tests: SlowTests,
    /// Where snapshots are kept and what they leave out, or the reason why there is no place for them.
    places: Result<Places, String>,
    codex_home: PathBuf,
    /// Whether a project's usual test command is looked for.
    detects_checks: bool,
    open: Mutex<BTreeMap<SnapshotId, (ThreadId, Locked)>>,
    /// By thread, the latest piece of work. A task's start comes after the end of the task before.
    queues: Mutex<BTreeMap<ThreadId, Done>>,
    /// For each folder, when its snapshots ran out of time, since the last that did not.
    timeouts: Mutex<BTreeMap<PathBuf, Vec<Instant>>>,
    /// Once Codex has gone, no tool will wait for a snapshot that is still being taken.
    pub run_ended: CancellationToken,
}

impl TaskStarts {
    pub fn new(
        checkpoints: RunCheckpoints,
        places: Result<Places, String>,
        codex_home: PathBuf,
        detects_checks: bool,
    ) -> Self {
        let (open, queues, timeouts) = Default::default();
        let checkpoints = Arc::new(checkpoints);
        Self {
            backlog: Backlog::new(checkpoints.clone()).into(),
            checkpoints,
            slow_tests: SlowTests::default(),
            places,
            codex_home,
            detects_checks,
            open,
            queues,
            timeouts,
            run_ended: CancellationToken::new(),
        }
    }

    pub fn carry_out(self: &Arc<Self>, job: SnapshotJob) {
        match job {
            SnapshotJob::Take { id, task, thread, folder, writable } => {
                let start = TaskStart::new(
                    task,
                    thread.clone(),
                    self.checkpoints.clone(),
                    self.backlog.clone(),
                    self.codex_home.clone(),
                );
                self.open.lock().insert(id, (thread, Arc::new(start.into())));
                let starts = self.clone();
                drop(self.enqueue(id, async move |mut start| {
                    let taking = async {
                        tokio::time::sleep(HEAD_START).await;
                        starts.take(&mut start, &folder, &writable).await
                    };
                    if let Some(taken) = starts.run_ended.run_until_cancelled(taking).await {
                        start.snapshot = taken.map_err(|error| match error.downcast() {
                            Ok(at_home) => NoSnapshot::AtHome(at_home),
                            Err(error) => NoSnapshot::Failed(format!("{error:#}")),
                        });
                    }
                }));
            }
            SnapshotJob::Discard(id) => {
                let discarded = self.open.lock().remove(&id);
                // Dropping a snapshot removes its files.
                tokio::task::spawn_blocking(move || drop(discarded));
            }
        }
    }

    async fn take(&self, start: &mut TaskStart, folder: &Path, writable: &[PathBuf]) -> Result<Snapshot> {
        let roots = Roots::of(folder, writable)?;
        start.roots = roots.all();
        start.began = jiff::Timestamp::now();
        let _ = self
            .checkpoints
            .with(|checkpoints| checkpoints.note_start(&start.task, &start.thread, &start.roots, start.began));
        if self.detects_checks {
            start.detected = Detected::around(folder);
        }
        if matches!(self.timeouts.lock().get(folder).map(Vec::as_slice), Some([.., _, last]) if last.elapsed() < PAUSE)
        {
            bail!("{} is too large to read in time", folder.display());
        }
        let taken = Snapshot::take(roots, self.places.as_ref().map_err(|why| anyhow!("{why}"))?).await;
        match &taken {
            Err(error) if error.is::<Elapsed>() => {
                self.timeouts.lock().entry(folder.into()).or_default().push(Instant::now())
            }
            _ => drop(self.timeouts.lock().remove(folder)),
        }
        taken
    }

    /// Resolves when a tool may run.
    pub fn before_tool(&self, id: SnapshotId) -> BoxFuture<'static, ()> {
        let run_ended = self.run_ended.clone();
        let noted = self.enqueue(id, async move |mut start| {
            if !run_ended.is_cancelled() {
                start.note_tool();
            }
        });
        noted.map(drop).boxed()
    }

    pub fn close(&self, closing: Closing) -> BoxFuture<'static, Closed> {
        let closed = self.enqueue(closing.snapshot, async move |mut start| start.close(&closing).await);
        closed.map(Option::unwrap_or_default).boxed()
    }

    /// Once all that was asked of it before is done.
    pub(super) async fn get(&self, id: Option<SnapshotId>) -> OwnedMutexGuard<TaskStart> {
        let found = futures_util::future::OptionFuture::from(id.map(|id| self.enqueue(id, async |start| start))).await;
        match found.flatten() {
            Some(start) => start,
            None => {
                Locked::new(
                    TaskStart::new(
                        TaskId::default(),
                        ThreadId::default(),
                        self.checkpoints.clone(),
                        self.backlog.clone(),
                        PathBuf::new(),
                    )
                    .into(),
                )
                .lock_owned()
                .await
            }
        }
    }

    /// The work is done whether or not its result is waited for.
    fn enqueue<T: Send + 'static, Work: Future<Output = T> + Send>(
        &self,
        id: SnapshotId,
        work: impl FnOnce(OwnedMutexGuard<TaskStart>) -> Work + Send + 'static,
    ) -> BoxFuture<'static, Option<T>> {
        let Some((thread, start)) = self.open.lock().get(&id).cloned() else {
            return std::future::ready(None).boxed();
        };
        let mut queues = self.queues.lock();
        queues.retain(|_, done| done.clone().now_or_never().is_none());
        let earlier = queues.remove(&thread);
        let (sender, result) = tokio::sync::oneshot::channel();
        let done = tokio::spawn(async move {
            futures_util::future::OptionFuture::from(earlier).await;
            let start = start.lock_owned().await;
            let _ = blocking::run(async move { work(start).await }).await.map(|result| sender.send(result));
        });
        queues.insert(thread, done.map(drop).boxed().shared());
        result.map(Result::ok).boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_next_task_tries_again_after_a_failure() {
        let [project, scratch] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let folder = project.path().join("made-later");
        let places = Places { scratch: scratch.path().into(), unwatched: Vec::new() };
        let starts = Arc::new(TaskStarts::new(
            RunCheckpoints::new("run", scratch.path().into(), None),
            Ok(places),
            PathBuf::new(),
            false,
        ));
        let has_a_snapshot = async |id| {
            let (task, thread) = Default::default();
            starts.carry_out(SnapshotJob::Take { id, task, thread, folder: folder.clone(), writable: Vec::new() });
            starts.get(Some(id)).await.snapshot.is_ok()
        };
        assert!(!has_a_snapshot(SnapshotId(0)).await && !has_a_snapshot(SnapshotId(1)).await);
        std::fs::create_dir(&folder).unwrap();
        assert!(has_a_snapshot(SnapshotId(2)).await);
    }
}
