//! Takes a checkpoint back (undo), and takes that back (redo).
//!
//! What is about to be overwritten is stored first, as the undo's *record*. So a kill loses nothing, the same command
//! finishes the job, and a redo is that record in reverse.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::checkpoints::{CheckpointLabel, Checkpoints, LabelKind, last_attempts};
use super::delta::Delta;
use super::restore::{RestorePlan, state_at};
use super::spare::{self, SpareReason};
use super::write::{self, WriteError};
use crate::platform::files;
use crate::terms::TaskId;

/// An undo or a redo that has been planned. It holds no lock, so the user can take their time to agree to it.
pub struct Restoration<'a> {
    /// The steps to take, and the paths at which they merge, conflict or are blocked.
    pub plan: RestorePlan,
    /// The paths that an undo leaves as they are, and why.
    pub spared: BTreeMap<PathBuf, SpareReason>,
    checkpoints: &'a Checkpoints,
    /// The label of the undo's own record.
    label: CheckpointLabel,
    /// The undo's record as it was stored when this was planned. A redo always has one, and an undo only after a try
    /// that did not finish.
    stored: Option<(CheckpointLabel, Delta)>,
}

impl Checkpoints {
    /// The label of the record of a task's undo, if there is one.
    pub fn undo_of(&self, task: &TaskId) -> Result<Option<CheckpointLabel>> {
        Ok(self.undos()?.into_iter().find(|label| label.takes_in(task)))
    }

    /// Whether an undo of the task has finished, and has not been taken back.
    pub fn is_undone(&self, task: &TaskId) -> Result<bool> {
        Ok(self.undo_of(task)?.is_some_and(|undo| undo.kind == LabelKind::Undone))
    }

    /// An attempt's delta, if an undo of several tasks would take it in. That passes over a task that is undone, and
    /// one that seems only to have read, since its changes may be the user's own.
    pub fn delta_left_to_undo(&self, attempt: &CheckpointLabel) -> Result<Option<Delta>> {
        if self.is_undone(&attempt.task)? {
            return Ok(None);
        }
        let delta = self.read(&attempt.id)?;
        Ok((!delta.seems_only_read).then_some(delta))
    }

    /// Counts which of these tasks still have work in the files: a delta is [left to undo](Self::delta_left_to_undo),
    /// and its undo would not be [idle](Restoration::is_idle).
    pub fn count_still_in_the_files(&self, tasks: &[TaskId]) -> Result<usize> {
        let mut count = 0;
        for attempt in last_attempts(self.labels()?).filter(|attempt| tasks.contains(&attempt.task)) {
            if let Some(delta) = self.delta_left_to_undo(&attempt)? {
                count += usize::from(!self.plan_undo(&attempt, &delta)?.is_idle());
            }
        }
        Ok(count)
    }

    /// Plans the undo of an attempt with this delta, on the files as they are now. It skips the steps that an
    /// unfinished try has taken, and the paths that [`spare`] protects. Nothing is written yet.
    pub fn plan_undo(&self, attempt: &CheckpointLabel, delta: &Delta) -> Result<Restoration<'_>> {
        let stored = match self.undo_of(&attempt.task)? {
            Some(label) => {
                let record = self.read(&label.id)?;
                Some((label, record))
            }
            None => None,
        };
        let mut wanted = delta.clone().reversed();
        if let Some((_, unfinished)) = &stored {
            let done = unfinished.edits.iter().filter(|step| state_at(unfinished, &step.path) == step.after);
            let done: HashSet<_> = done.map(|step| &step.path).collect();
            wanted.edits.retain(|edit| !done.contains(&edit.path));
        }
        let mut spared: BTreeMap<_, _> =
            spare::spelt_in_two_ways(delta).into_iter().map(|path| (path, SpareReason::SpeltInTwoWays)).collect();
        // Sparing one file can leave another as the only copy of what the first held.
        let plan = loop {
            wanted.edits.retain(|edit| !spared.contains_key(&edit.path));
            let plan = RestorePlan::of(&wanted);
            let will_be_restored =
                |path: &Path| !spared.contains_key(path) && !plan.blocked.iter().any(|blocked| blocked == path);
            let more = spare::unsafe_steps(delta, &plan, will_be_restored);
            if more.is_empty() {
                break plan;
            }
            spared.extend(more);
        };
        let label =
            CheckpointLabel { id: format!("{}.undo", attempt.task), closed_at: Timestamp::now(), ..attempt.clone() };
        Ok(Restoration { plan, spared, checkpoints: self, label, stored })
    }

    /// Plans to put back what the undo with this label overwrote. Nothing is written yet.
    pub fn plan_redo(&self, undo: &CheckpointLabel) -> Result<Restoration<'_>> {
        let record = self.read(&undo.id)?;
        let plan = RestorePlan::of(&record.clone().reversed());
        let (label, stored) = (undo.clone(), Some((undo.clone(), record)));
        Ok(Restoration { plan, spared: BTreeMap::new(), checkpoints: self, label, stored })
    }
}

impl Restoration<'_> {
    /// Whether there is nothing to write, and nothing in the way.
    pub fn is_idle(&self) -> bool {
        self.plan.steps.edits.is_empty() && self.plan.is_clean()
    }

    /// Carries out an undo. One that has no step leaves no record, so the task can be undone once its work is back, as
    /// after `git stash pop`.
    pub fn undo(self) -> Result<()> {
        if self.plan.steps.edits.is_empty() && self.stored.is_none() {
            return Ok(());
        }
        let _lock = self.lock_and_recheck()?;
        let record = self.store_undo()?;
        self.write(&record)?;
        self.checkpoints.put(&CheckpointLabel { kind: LabelKind::Undone, ..self.label.clone() }, &record)
    }

    /// Stores the undo's record, marked unfinished, and gives it. The record keeps an earlier try's steps at other
    /// paths, so that a redo takes back both tries.
    pub(super) fn store_undo(&self) -> Result<Delta> {
        let mut record = self.plan.steps.clone();
        if let Some((_, unfinished)) = &self.stored {
            let Delta { mut edits, mut folders, .. } = unfinished.clone();
            edits.retain(|earlier| record.edits.iter().all(|step| step.path != earlier.path));
            folders.retain(|earlier| record.folders.iter().all(|folder| folder.path != earlier.path));
            record.edits.extend(edits);
            record.folders.extend(folders);
        }
        self.checkpoints.put(&CheckpointLabel { kind: LabelKind::Undoing, ..self.label.clone() }, &record)?;
        Ok(record)
    }

    /// Carries out a redo, and removes the undo's record. If the task's checkpoint has gone meanwhile, it is made again
    /// from that record.
    pub fn redo(self) -> Result<()> {
        let Some((label, record)) = &self.stored else { return Ok(()) };
        let _lock = self.lock_and_recheck()?;
        // The record is marked unfinished until the redo is through, so that either `undo` or `redo` can follow a kill.
        self.checkpoints.put(&CheckpointLabel { kind: LabelKind::Undoing, ..label.clone() }, record)?;
        self.write(record)?;
        // The record outlasts the task's checkpoint, and is then all that holds what the redo has just overwritten.
        if !self.checkpoints.labels()?.iter().any(|kept| kept.task == label.task && kept.is_an_attempt()) {
            let id = format!("{}.1", label.task);
            let renewed = CheckpointLabel {
                id,
                kind: LabelKind::Attempt,
                closed_at: Timestamp::now(),
                earlier_tasks: Vec::new(),
                ..label.clone()
            };
            self.checkpoints.put(&renewed, &record.clone().reversed())?;
        }
        self.checkpoints.remove([&label.id])
    }

    /// Waits for any other undo or redo, and makes sure that the plan still holds. The lock lasts until the returned
    /// file is dropped.
    fn lock_and_recheck(&self) -> Result<File> {
        let lock = files::open_lock(&self.checkpoints.folder.join("restoring"))?;
        lock.lock()?;
        // The record has to be on the disk before the files that it stands in for are gone.
        self.checkpoints.connection.pragma_update(None, "synchronous", "FULL")?;
        let steps = &self.plan.steps;
        let files_are_as_planned = steps.edits.iter().all(|step| state_at(steps, &step.path) == step.before);
        let planned_record = self.stored.as_ref().map(|(label, _)| label);
        let is_current = files_are_as_planned && self.checkpoints.undo_of(&self.label.task)?.as_ref() == planned_record;
        ensure!(is_current, "nothing was written, because a file changed meanwhile; run this again");
        Ok(lock)
    }

    /// Takes the plan's steps, after clearing away what a killed try had staged for `record`. If that fails with no
    /// file changed, the store is put back as it was when this was planned.
    fn write(&self, record: &Delta) -> Result<()> {
        write::clear_staged(record);
        let outcome = write::apply(&self.plan.steps);
        match (&outcome, &self.stored) {
            (Err(WriteError::NothingChanged(_)), Some((label, earlier))) => self.checkpoints.put(label, earlier)?,
            (Err(WriteError::NothingChanged(_)), None) => self.checkpoints.remove([&self.label.id])?,
            _ => {}
        }
        Ok(outcome?)
    }
}

#[cfg(test)]
mod tests;
