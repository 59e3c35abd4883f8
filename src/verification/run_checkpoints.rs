//! One run's handle on the store of checkpoints. A failure here costs a task its undo, and never the task itself.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use crate::checkpoint::activity::{Activity, ActivityStatus};
use crate::checkpoint::checkpoints::{CheckpointLabel, Checkpoints, Retention};
use crate::checkpoint::delta::Delta;
use crate::platform::home::ScratchFolder;
use crate::platform::trace::OrLog;
use crate::terms::{RunId, ThreadId};

/// The store of checkpoints, as one run uses it. It is opened on first use. Its database also holds the backlog and the
/// checks that passed.
pub struct RunCheckpoints {
    /// The run's id.
    run: RunId,
    folder: PathBuf,
    /// How long, and up to what size, checkpoints are kept. With `None` they last only as long as the run, which still
    /// needs them for work that was never verified.
    retention: Option<Retention>,
    /// The open store, with the claim that shows other processes that this run is alive.
    opened: Mutex<Option<(Checkpoints, ScratchFolder)>>,
}

impl RunCheckpoints {
    pub fn new(run: &RunId, folder: PathBuf, retention: Option<Retention>) -> Self {
        Self { run: run.clone(), folder, retention, opened: Mutex::default() }
    }

    /// Whether checkpoints outlast the run, so that a task can be undone later.
    pub fn lasts(&self) -> bool {
        self.retention.is_some()
    }

    /// Opens the store if need be, and does some work on it. This blocks.
    pub(super) fn with<T>(&self, work: impl FnOnce(&Checkpoints) -> Result<T>) -> Result<T> {
        let mut opened = self.opened.lock();
        let (checkpoints, _claim) = match &mut *opened {
            Some(opened) => opened,
            None => {
                let checkpoints = Checkpoints::open(&self.folder)?;
                let claim = checkpoints.claim(&self.run)?;
                opened.insert((checkpoints, claim))
            }
        };
        work(checkpoints)
    }

    /// Stores a checkpoint, and trims the store to its retention. Fails if the new checkpoint is itself trimmed away.
    pub(super) fn keep(&self, label: &CheckpointLabel, delta: &Delta) -> Result<()> {
        let retention = self.retention.unwrap_or(Retention { age: SignedDuration::MAX, bytes: u64::MAX });
        self.with(|checkpoints| {
            checkpoints.put(label, delta)?;
            checkpoints.trim(retention, Timestamp::now())?;
            let is_kept = checkpoints.labels()?.iter().any(|kept| kept.id == label.id);
            ensure!(is_kept, "it is larger than checkpoints.max_size");
            Ok(())
        })
    }

    /// The tasks of other threads that have used a tool, in any folder, since a time.
    pub(super) fn others_at_work(&self, thread: &ThreadId, since: Timestamp) -> Vec<Activity> {
        let all = self.with(|checkpoints| checkpoints.activity(since));
        let mut others = all.or_log("cannot tell which other tasks are at work").unwrap_or_default();
        let was_over = |other: &Activity| matches!(other.status, ActivityStatus::Ended(at) if at < since);
        others.retain(|other| other.thread.as_ref() != Some(thread) && other.used_tools && !was_over(other));
        others
    }
}
