//! Taking a checkpoint back, and taking that back. What is about to be overwritten is stored first, so a kill loses
//! nothing and the same command finishes the job.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::checkpoints::{Checkpoints, Label, LabelKind};
use super::delta::Delta;
use super::restore::{RestorePlan, state_at};
use super::spare::{self, Spared};
use super::write::{self, WriteError};
use crate::platform::files;
use crate::terms::TaskId;

/// An undo or a redo that has been planned. It holds no lock, so the user can take their time to agree to it.
pub struct Restoration<'a> {
    pub plan: RestorePlan,
    /// The paths that an undo leaves as they are, and why.
    pub spared: BTreeMap<PathBuf, Spared>,
    checkpoints: &'a Checkpoints,
    /// The label of the undo's own record.
    label: Label,
    /// That record as it was stored when this was planned. An undo finds one only after a try that did not finish.
    stored: Option<(Label, Delta)>,
}

impl Checkpoints {
    /// The record of a task's undo, if there is one.
    pub fn undo_of(&self, task: &TaskId) -> Result<Option<Label>> {
        Ok(self.undos()?.into_iter().find(|label| label.takes_in(task)))
    }

    /// The last attempts of those of these tasks that are not undone, and that an undo would change a file for. The newest
    /// comes first.
    pub fn still_in_the_files(&self, tasks: &[TaskId]) -> Result<Vec<Label>> {
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        for label in self.labels()? {
            if label.is_an_attempt()
                && tasks.contains(&label.task)
                && seen.insert(label.task.clone())
                && self.undo_of(&label.task)?.is_none()
                && !self.plan_undo(&label, &self.read(&label.id)?)?.is_idle()
            {
                found.push(label);
            }
        }
        Ok(found)
    }

    pub fn plan_undo(&self, attempt: &Label, change: &Delta) -> Result<Restoration<'_>> {
        let stored = self.undo_of(&attempt.task)?.map(|label| anyhow::Ok((label.clone(), self.read(&label.id)?)));
        let stored = stored.transpose()?;
        let mut wanted = change.clone().reversed();
        if let Some((_, unfinished)) = &stored {
            let done = unfinished.edits.iter().filter(|step| state_at(unfinished, &step.path) == step.after);
            let done: HashSet<_> = done.map(|step| &step.path).collect();
            wanted.edits.retain(|edit| !done.contains(&edit.path));
        }
        let mut spared: BTreeMap<_, _> =
            spare::spelt_in_two_ways(change).into_iter().map(|path| (path, Spared::SpeltInTwoWays)).collect();
        // To spare one file can leave another as the only copy of what the first held.
        let plan = loop {
            wanted.edits.retain(|edit| !spared.contains_key(&edit.path));
            let plan = RestorePlan::of(&wanted);
            let is_undone =
                |path: &Path| !spared.contains_key(path) && plan.blocked.iter().all(|blocked| blocked != path);
            let more = spare::unsafe_steps(change, &plan, is_undone);
            if more.is_empty() {
                break plan;
            }
            spared.extend(more);
        };
        let label = Label { id: format!("{}.undo", attempt.task), closed_at: Timestamp::now(), ..attempt.clone() };
        Ok(Restoration { plan, spared, checkpoints: self, label, stored })
    }

    pub fn plan_redo(&self, undo: &Label) -> Result<Restoration<'_>> {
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
        let _turn = self.take_turn()?;
        let record = self.store_undo()?;
        self.write(&record)?;
        self.checkpoints.put(&Label { kind: LabelKind::Undone, ..self.label.clone() }, &record)
    }

    pub(super) fn store_undo(&self) -> Result<Delta> {
        let mut record = self.plan.steps.clone();
        if let Some((_, unfinished)) = &self.stored {
            let Delta { mut edits, mut folders, .. } = unfinished.clone();
            edits.retain(|earlier| record.edits.iter().all(|step| step.path != earlier.path));
            folders.retain(|earlier| record.folders.iter().all(|folder| folder.path != earlier.path));
            record.edits.extend(edits);
            record.folders.extend(folders);
        }
        self.checkpoints.put(&Label { kind: LabelKind::Undoing, ..self.label.clone() }, &record)?;
        Ok(record)
    }

    pub fn redo(self) -> Result<()> {
        let Some((label, record)) = &self.stored else { return Ok(()) };
        let _turn = self.take_turn()?;
        // Until it is through, either command can be given.
        self.checkpoints.put(&Label { kind: LabelKind::Undoing, ..label.clone() }, record)?;
        self.write(record)?;
        // The record outlasts the task's checkpoint, and is then all that holds what the redo has just overwritten.
        if !self.checkpoints.labels()?.iter().any(|kept| kept.task == label.task && kept.is_an_attempt()) {
            let id = format!("{}.1", label.task);
            let renewed = Label {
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

    /// Waits for any other undo or redo, and makes sure that the plan still holds.
    fn take_turn(&self) -> Result<File> {
        let turn = files::open_lock(&self.checkpoints.folder.join("restoring"))?;
        turn.lock()?;
        // The record has to be on the disk before the files that it stands in for are gone.
        self.checkpoints.connection.pragma_update(None, "synchronous", "FULL")?;
        let steps = &self.plan.steps;
        let is_current = steps.edits.iter().all(|step| state_at(steps, &step.path) == step.before)
            && self.checkpoints.undo_of(&self.label.task)?.as_ref() == self.stored.as_ref().map(|(label, _)| label);
        ensure!(is_current, "nothing was written, because a file changed meanwhile; run this again");
        Ok(turn)
    }

    /// Takes the steps. If that comes to nothing, the record is put back as it was.
    fn write(&self, record: &Delta) -> Result<()> {
        write::clear_staged(record);
        let outcome = write::apply(&self.plan.steps);
        match (&outcome, &self.stored) {
            (Err(WriteError::NothingChanged(_)), Some((label, record))) => self.checkpoints.put(label, record)?,
            (Err(WriteError::NothingChanged(_)), None) => self.checkpoints.remove([&self.label.id])?,
            _ => {}
        }
        Ok(outcome?)
    }
}

#[cfg(test)]
mod tests;
