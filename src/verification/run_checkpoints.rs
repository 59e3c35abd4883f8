//! A run's use of the checkpoints. A failure here costs a task its undo, and never the task.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use crate::checkpoint::activity::{Activity, ActivityStatus};
use crate::checkpoint::checkpoints::{Checkpoints, Label, Retention};
use crate::checkpoint::delta::Delta;
use crate::platform::home::Scratch;
use crate::platform::trace::OrLog;
use crate::terms::ThreadId;

pub struct RunCheckpoints {
    run: String,
    folder: PathBuf,
    /// With none, checkpoints last only as long as the run, which needs them for work that was never verified.
    retention: Option<Retention>,
    opened: Mutex<Option<(Checkpoints, Scratch)>>,
}

impl RunCheckpoints {
    pub fn new(run: &str, folder: PathBuf, retention: Option<Retention>) -> Self {
        Self { run: run.into(), folder, retention, opened: Mutex::default() }
    }

    pub fn lasts(&self) -> bool {
        self.retention.is_some()
    }

    /// Does some work on the checkpoints. This blocks.
    pub(super) fn with<T>(&self, work: impl FnOnce(&Checkpoints) -> Result<T>) -> Result<T> {
        let mut opened = self.opened.lock();
        if opened.is_none() {
            let checkpoints = Checkpoints::open(&self.folder)?;
            let claim = checkpoints.claim(&self.run)?;
            *opened = Some((checkpoints, claim));
        }
        opened.as_ref().map_or(Err(anyhow!("the checkpoints are closed")), |(checkpoints, _)| work(checkpoints))
    }

    pub(super) fn keep(&self, label: &Label, delta: &Delta) -> Result<()> {
        let retention = self.retention.unwrap_or(Retention { age: SignedDuration::MAX, bytes: u64::MAX });
        self.with(|checkpoints| {
            checkpoints.put(label, delta)?;
            checkpoints.trim(retention, Timestamp::now())?;
            let is_kept = checkpoints.labels()?.iter().any(|kept| kept.id == label.id);
            if is_kept { Ok(()) } else { Err(anyhow!("it is larger than checkpoints.max_size")) }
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
