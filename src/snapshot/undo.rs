//! Taking a checkpoint back, and taking that back. What is about to be overwritten is stored first, so a kill loses
//! nothing and the same command finishes the job.

use std::fs::File;

use anyhow::Result;
use jiff::Timestamp;

use super::checkpoints::{Checkpoints, Label, Role};
use super::delta::Delta;
use super::restore::{self, RestorePlan, state_at};
use crate::platform::files;

/// A plan, with the lock that keeps any other undo or redo waiting.
pub struct Restoration<'a> {
    pub plan: RestorePlan,
    checkpoints: &'a Checkpoints,
    /// Of the undo's own record.
    label: Label,
    /// What that record holds from a try that did not finish.
    unfinished: Delta,
    _turn: File,
}

impl Checkpoints {
    /// The record of a task's undo, if there is one.
    pub fn undo_of(&self, task: &str) -> Result<Option<Label>> {
        Ok(self.labels()?.into_iter().find(|label| label.task == task && !label.is_an_attempt()))
    }

    pub fn plan_undo(&self, attempt: &Label, change: &Delta) -> Result<Restoration<'_>> {
        let turn = self.take_turn()?;
        let unfinished =
            self.undo_of(&attempt.task)?.map(|label| self.read(&label.id)).transpose()?.unwrap_or_default();
        let mut wanted = change.clone().reversed();
        let done = unfinished.edits.iter().filter(|step| state_at(&unfinished, &step.path) == step.after);
        let done: Vec<_> = done.map(|step| &step.path).collect();
        wanted.edits.retain(|edit| !done.contains(&&edit.path));
        let label = Label { id: format!("{}.undo", attempt.task), closed_at: Timestamp::now(), ..attempt.clone() };
        Ok(Restoration { plan: RestorePlan::of(&wanted), checkpoints: self, label, unfinished, _turn: turn })
    }

    pub fn plan_redo(&self, undo: &Label) -> Result<Restoration<'_>> {
        let turn = self.take_turn()?;
        let unfinished = self.read(&undo.id)?;
        let plan = RestorePlan::of(&unfinished.clone().reversed());
        Ok(Restoration { plan, checkpoints: self, label: undo.clone(), unfinished, _turn: turn })
    }

    fn take_turn(&self) -> Result<File> {
        let turn = files::open_lock(&self.folder.join("restoring"))?;
        turn.lock()?;
        // The record has to be on the disk before the files that it stands in for are gone.
        self.connection.pragma_update(None, "synchronous", "FULL")?;
        Ok(turn)
    }
}

impl Restoration<'_> {
    /// False if a file has changed since it was planned, as one can while the user is asked.
    pub fn is_current(&self) -> bool {
        let steps = &self.plan.steps;
        steps.edits.iter().all(|step| state_at(steps, &step.path) == step.before)
    }

    pub fn undo(self) -> Result<()> {
        let record = self.store_undo()?;
        restore::apply(&self.plan.steps)?;
        self.checkpoints.put(&Label { role: Role::Undone, ..self.label.clone() }, &record)
    }

    pub(super) fn store_undo(&self) -> Result<Delta> {
        let mut record = self.plan.steps.clone();
        let Delta { mut edits, mut folders, .. } = self.unfinished.clone();
        edits.retain(|earlier| record.edits.iter().all(|step| step.path != earlier.path));
        folders.retain(|earlier| record.folders.iter().all(|folder| folder.path != earlier.path));
        record.edits.extend(edits);
        record.folders.extend(folders);
        self.checkpoints.put(&Label { role: Role::Undoing, ..self.label.clone() }, &record)?;
        Ok(record)
    }

    pub fn redo(self) -> Result<()> {
        // Until it is through, either command can be given.
        self.checkpoints.put(&Label { role: Role::Undoing, ..self.label.clone() }, &self.unfinished)?;
        restore::apply(&self.plan.steps)?;
        self.checkpoints.remove([&self.label.id])
    }
}

#[cfg(test)]
mod tests;
