//! A run's use of the checkpoints. A failure here costs a task its undo, and never the task.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use crate::conversation::Debt;
use crate::platform::home::Scratch;
use crate::platform::trace::OrLog;
use crate::snapshot::activity::{Activity, ActivityStatus};
use crate::snapshot::checkpoints::{Checkpoints, Label, Retention, Role};
use crate::snapshot::delta::Delta;

pub struct Keeper {
    run: String,
    folder: PathBuf,
    /// With none, checkpoints last only as long as the run, which needs them for work that was never verified.
    retention: Option<Retention>,
    opened: Mutex<Option<(Checkpoints, Scratch)>>,
    /// Threads whose unverified work could not be kept.
    with_lost_work: Mutex<HashSet<String>>,
}

/// A thread's earlier work that was never verified, oldest first.
#[derive(Default)]
pub struct Carried {
    pub labels: Vec<Label>,
    pub deltas: Vec<Delta>,
    pub is_whole: bool,
}

impl Keeper {
    pub fn new(run: &str, folder: PathBuf, retention: Option<Retention>) -> Self {
        Self { run: run.into(), folder, retention, opened: Mutex::default(), with_lost_work: Mutex::default() }
    }

    pub fn lasts(&self) -> bool {
        self.retention.is_some()
    }

    /// It blocks.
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

    /// Also in memory, since it may be the store that failed.
    pub(super) fn note_end(&self, task: &str, thread: &str, lacks_checkpoint: bool) {
        if lacks_checkpoint {
            self.with_lost_work.lock().insert(thread.into());
        }
        let _ = self.with(|checkpoints| checkpoints.note_end(task, lacks_checkpoint, Timestamp::now()));
    }

    fn has_lost_work(&self, thread: &str) -> bool {
        let tasks = self.with(|checkpoints| checkpoints.activity(Timestamp::MAX)).unwrap_or_default();
        self.with_lost_work.lock().contains(thread)
            || tasks
                .iter()
                .any(|task| task.lacks_checkpoint && !task.is_settled && task.thread.as_deref() == Some(thread))
    }

    pub(super) fn carried(&self, thread: &str, task: &str) -> Carried {
        let is_whole = !self.has_lost_work(thread);
        let Ok(mut labels) = self.with(|checkpoints| checkpoints.unverified(thread)) else {
            return Carried { is_whole, ..Carried::default() };
        };
        labels.retain(|label| label.task != task);
        let deltas: Vec<_> =
            labels.iter().filter_map(|label| self.with(|checkpoints| checkpoints.read(&label.id)).ok()).collect();
        Carried { is_whole: is_whole && deltas.len() == labels.len(), labels, deltas }
    }

    /// Takes in what a turn that has ended leaves open.
    pub(super) fn note_debt(&self, thread: &str, debt: Debt) {
        let role = match debt {
            Debt::None => Role::Settled,
            Debt::Repair => Role::Failed,
            Debt::Verdict => return,
        };
        if role == Role::Settled {
            self.with_lost_work.lock().remove(thread);
            let _ = self.with(|checkpoints| checkpoints.note_settled(thread));
        }
        let _ = self.with(|checkpoints| checkpoints.set_role_of_open(thread, role));
    }

    pub(super) fn debt_of(&self, thread: &str) -> Debt {
        let open = self.with(|checkpoints| checkpoints.unverified(thread)).unwrap_or_default();
        match open.iter().find(|label| label.role != Role::Failed) {
            _ if open.is_empty() => Debt::None,
            Some(_) => Debt::Verdict,
            None => Debt::Repair,
        }
    }

    /// The tasks of other threads that have used a tool, in any folder, since a time.
    pub(super) fn others_at_work(&self, thread: &str, since: Timestamp) -> Vec<Activity> {
        let all = self.with(|checkpoints| checkpoints.activity(since));
        let mut others = all.or_log("cannot tell which other tasks are at work").unwrap_or_default();
        let was_over = |other: &Activity| matches!(other.status, ActivityStatus::Ended(at) if at < since);
        others.retain(|other| other.thread.as_deref() != Some(thread) && other.used_tools && !was_over(other));
        others
    }
}
