//! [`TrackedTasks`] takes a snapshot for each task of a run, and queues all later operations on it, away from the
//! thread that relays calls.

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
use super::detect::DetectedChecks;
use super::memory::SlowTests;
use super::run_checkpoints::RunCheckpoints;
use super::tracked_task::{NoSnapshot, TrackedTask};
use crate::checkpoint::take::{Roots, Snapshot, SnapshotFolders};
use crate::conversation::{CheckpointToClose, ClosedCheckpoint, SnapshotId, SnapshotJob};
use crate::platform::blocking;
use crate::platform::trace::OrLog;
use crate::terms::{TaskId, ThreadId};

/// How long a folder goes without snapshots after two timeouts in a row, so that not every task waits for another
/// timeout.
const PAUSE_AFTER_TIMEOUTS: Duration = Duration::from_secs(600);

/// How long a snapshot holds back, so that the task's first call leaves first. No real model answers this soon, so the
/// delay keeps no tool waiting.
const SNAPSHOT_DELAY: Duration = Duration::from_millis(80);

/// A [`TrackedTask`] that one operation holds at a time.
type SharedTask = Arc<tokio::sync::Mutex<TrackedTask>>;
/// A future that resolves when a queued operation is done.
type Completion = Shared<BoxFuture<'static, ()>>;

/// The [`TrackedTask`] of each open task in a run, and the stores that they share.
///
/// For each task the session calls [`Self::take_or_discard`] to take the snapshot, [`Self::before_tool`] before a tool
/// runs, [`Self::close`] when the turn ends, and [`Self::take_or_discard`] again to discard the snapshot. The
/// operations of one thread run in the order in which they were asked for.
pub struct TrackedTasks {
    pub checkpoints: Arc<RunCheckpoints>,
    pub backlog: Arc<Backlog>,
    pub(super) slow_tests: SlowTests,
    /// Where snapshots are kept and what they leave out, or the reason why there is no place for them.
    snapshot_folders: Result<SnapshotFolders, String>,
    codex_home: PathBuf,
    /// Whether a project's usual test command is looked for.
    detects_checks: bool,
    /// The open tasks, each with its thread, by the id of its snapshot.
    open: Mutex<BTreeMap<SnapshotId, (ThreadId, SharedTask)>>,
    /// The latest operation that was queued for each thread, which the next one waits for. A task's snapshot is thus
    /// taken after the task before it has closed.
    queues: Mutex<BTreeMap<ThreadId, Completion>>,
    /// The times at which each folder's snapshots timed out, since the last one that did not.
    timeouts: Mutex<BTreeMap<PathBuf, Vec<Instant>>>,
    /// Cancelled once Codex has exited. A snapshot that is still being taken is then given up, since no tool will wait
    /// for it.
    pub run_ended: CancellationToken,
}

impl TrackedTasks {
    pub fn new(
        checkpoints: RunCheckpoints,
        snapshot_folders: Result<SnapshotFolders, String>,
        codex_home: PathBuf,
        detects_checks: bool,
    ) -> Self {
        let (open, queues, timeouts) = Default::default();
        let checkpoints = Arc::new(checkpoints);
        Self {
            backlog: Backlog::new(checkpoints.clone()).into(),
            checkpoints,
            slow_tests: SlowTests::default(),
            snapshot_folders,
            codex_home,
            detects_checks,
            open,
            queues,
            timeouts,
            run_ended: CancellationToken::new(),
        }
    }

    /// Starts to take a task's snapshot, or discards one, and returns at once.
    ///
    /// The files are snapshotted just after the task's first call has left, and only its first tool waits for that, in
    /// [`Self::before_tool`].
    pub fn take_or_discard(self: &Arc<Self>, job: SnapshotJob) {
        match job {
            SnapshotJob::Take { id, task, thread, folder, writable } => {
                let tracked = self.new_tracked_task(task, thread.clone());
                self.open.lock().insert(id, (thread, tracked));
                let tracked_tasks = self.clone();
                let taken = self.enqueue(id, async move |mut tracked| {
                    let taking = async {
                        tokio::time::sleep(SNAPSHOT_DELAY).await;
                        tracked_tasks.take_snapshot(&mut tracked, &folder, &writable).await
                    };
                    if let Some(taken) = tracked_tasks.run_ended.run_until_cancelled(taking).await {
                        tracked.snapshot = taken.map_err(|error| match error.downcast() {
                            Ok(at_home) => NoSnapshot::AtHome(at_home),
                            Err(error) => NoSnapshot::Failed(format!("{error:#}")),
                        });
                    }
                });
                // A queued operation runs even if nobody waits for it.
                drop(taken);
            }
            SnapshotJob::Discard(id) => {
                let discarded = self.open.lock().remove(&id);
                // Dropping a snapshot removes its files, which blocks.
                tokio::task::spawn_blocking(move || drop(discarded));
            }
        }
    }

    fn new_tracked_task(&self, task: TaskId, thread: ThreadId) -> SharedTask {
        let tracked =
            TrackedTask::new(task, thread, self.checkpoints.clone(), self.backlog.clone(), self.codex_home.clone());
        Arc::new(tracked.into())
    }

    /// Notes that the task has begun, detects its checks, and snapshots its files. After a failure the next task tries
    /// again, unless the folder [is paused](Self::is_paused).
    async fn take_snapshot(&self, tracked: &mut TrackedTask, folder: &Path, writable: &[PathBuf]) -> Result<Snapshot> {
        let roots = Roots::of(folder, writable)?;
        tracked.roots = roots.all();
        tracked.began = jiff::Timestamp::now();
        self.checkpoints
            .with(|checkpoints| checkpoints.note_start(&tracked.task, &tracked.thread, &tracked.roots, tracked.began))
            .or_log("cannot note a task's start");
        if self.detects_checks {
            tracked.detected = DetectedChecks::around(folder);
        }
        if self.is_paused(folder) {
            bail!("{} is too large to read in time", folder.display());
        }
        let snapshot_folders = self.snapshot_folders.as_ref().map_err(|why| anyhow!("{why}"))?;
        let taken = Snapshot::take(roots, snapshot_folders).await;
        if taken.as_ref().is_err_and(|error| error.is::<Elapsed>()) {
            self.timeouts.lock().entry(folder.into()).or_default().push(Instant::now());
        } else {
            self.timeouts.lock().remove(folder);
        }
        taken
    }

    /// Whether a folder's last two snapshots both timed out, the later one within [`PAUSE_AFTER_TIMEOUTS`].
    fn is_paused(&self, folder: &Path) -> bool {
        match self.timeouts.lock().get(folder).map(Vec::as_slice) {
            Some([.., _, last]) => last.elapsed() < PAUSE_AFTER_TIMEOUTS,
            _ => false,
        }
    }

    /// Notes that a tool of this task is about to run. The future resolves once the snapshot is taken, and the tool may
    /// start.
    pub fn before_tool(&self, id: SnapshotId) -> BoxFuture<'static, ()> {
        let run_ended = self.run_ended.clone();
        let noted = self.enqueue(id, async move |mut tracked| {
            if !run_ended.is_cancelled() {
                tracked.note_tool();
            }
        });
        noted.map(drop).boxed()
    }

    /// Closes a task's checkpoint at the end of its turn. See [`TrackedTask::close`].
    pub fn close(&self, closing: CheckpointToClose) -> BoxFuture<'static, ClosedCheckpoint> {
        let closed = self.enqueue(closing.snapshot, async move |mut tracked| tracked.close(&closing).await);
        closed.map(Option::unwrap_or_default).boxed()
    }

    /// Locks a task's [`TrackedTask`], once the operations that were queued before are done. A task with no snapshot
    /// id, or an unknown one, gets a new one that has no snapshot.
    pub(super) async fn lock(&self, id: Option<SnapshotId>) -> OwnedMutexGuard<TrackedTask> {
        if let Some(id) = id
            && let Some(tracked) = self.enqueue(id, async |tracked| tracked).await
        {
            return tracked;
        }
        self.new_tracked_task(TaskId::default(), ThreadId::default()).lock_owned().await
    }

    /// Queues an operation on a task's [`TrackedTask`], behind the others of its thread. The operation runs whether or
    /// not the returned future is awaited. The future gives `None` if the task is not open, or the operation panicked.
    fn enqueue<T: Send + 'static, Fut: Future<Output = T> + Send>(
        &self,
        id: SnapshotId,
        operation: impl FnOnce(OwnedMutexGuard<TrackedTask>) -> Fut + Send + 'static,
    ) -> BoxFuture<'static, Option<T>> {
        let Some((thread, tracked)) = self.open.lock().get(&id).cloned() else {
            return std::future::ready(None).boxed();
        };
        let mut queues = self.queues.lock();
        queues.retain(|_, done| done.clone().now_or_never().is_none());
        let earlier = queues.remove(&thread);
        let (sender, result) = tokio::sync::oneshot::channel();
        let done = tokio::spawn(async move {
            if let Some(earlier) = earlier {
                earlier.await;
            }
            let tracked = tracked.lock_owned().await;
            if let Some(result) = blocking::run(async move { operation(tracked).await }).await {
                // Sending fails only if the caller chose not to wait.
                let _ = sender.send(result);
            }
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
        let snapshot_folders = SnapshotFolders { scratch: scratch.path().into(), unwatched: Vec::new() };
        let tracked_tasks = Arc::new(TrackedTasks::new(
            RunCheckpoints::new(&"run".into(), scratch.path().into(), None),
            Ok(snapshot_folders),
            PathBuf::new(),
            false,
        ));
        let has_a_snapshot = async |id| {
            let (task, thread) = Default::default();
            tracked_tasks.take_or_discard(SnapshotJob::Take {
                id,
                task,
                thread,
                folder: folder.clone(),
                writable: Vec::new(),
            });
            tracked_tasks.lock(Some(id)).await.snapshot.is_ok()
        };
        assert!(!has_a_snapshot(SnapshotId(0)).await);
        assert!(!has_a_snapshot(SnapshotId(1)).await);
        std::fs::create_dir(&folder).unwrap();
        assert!(has_a_snapshot(SnapshotId(2)).await);
    }
}
