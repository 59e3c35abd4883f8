//! The one record of the work that has yet to pass: a row for each such task, in the database of the checkpoints.
//!
//! A task enters with its first tool, and stays until its thread's work is settled. Work that was never verified, as
//! after an interrupt, is thus examined with the thread's next task, also after a resume. A conversation knows only the
//! thread's [`BacklogState`]: it reports that as each turn ends, and reads it back when the thread is resumed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Params, params};

use super::run_checkpoints::RunCheckpoints;
use crate::checkpoint::delta::Delta;
use crate::conversation::BacklogState;
use crate::platform::trace::OrLog;
use crate::terms::{TaskId, ThreadId};

/// The tasks of all threads whose work has yet to pass. All its methods block.
pub struct Backlog {
    checkpoints: Arc<RunCheckpoints>,
    /// Whether a write has failed in this run, so that a task may be missing.
    has_a_gap: AtomicBool,
}

/// Where the work of a task in the backlog stands. The serialized names are a stored format.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum WorkStanding {
    /// The work has no verdict that settles it, so the thread's next verification takes it in.
    #[strum(serialize = "unexamined")]
    Unsettled,
    /// A verification of the work began and has not returned, as when the user cancels it. Only further work starts
    /// another.
    #[strum(serialize = "cancelled")]
    VerificationUnfinished,
    /// The work got a FAIL. Only further work has it verified again.
    Failed,
}

/// One task's row in the backlog.
struct BacklogEntry {
    task: TaskId,
    began: Timestamp,
    standing: WorkStanding,
    /// The id of the task's last checkpoint. `None` while the task is at work, or if what it changed was not kept.
    checkpoint: Option<String>,
}

/// A thread's earlier work that has yet to pass.
#[derive(Default)]
pub struct EarlierWork {
    /// What each task changed, oldest first.
    pub deltas: Vec<Delta>,
    /// The standing of each task that has a checkpoint.
    pub standings: Vec<WorkStanding>,
    /// When the oldest task began.
    pub began: Option<Timestamp>,
    /// Whether all that those tasks changed is known.
    pub is_whole: bool,
}

impl Backlog {
    pub fn new(checkpoints: Arc<RunCheckpoints>) -> Self {
        Self { checkpoints, has_a_gap: AtomicBool::new(false) }
    }

    /// Enters a task's work, in place of what was known of it.
    pub fn enter(
        &self,
        task: &TaskId,
        thread: &ThreadId,
        began: Timestamp,
        standing: WorkStanding,
        checkpoint: Option<&str>,
    ) {
        let row = params![task, thread, began.as_microsecond(), standing.to_string(), checkpoint];
        self.write("REPLACE INTO backlog VALUES (?, ?, ?, ?, ?)", row);
    }

    /// Forgets a task that turns out to have changed nothing.
    pub fn remove(&self, task: &TaskId) {
        self.write("DELETE FROM backlog WHERE task = ?", [task]);
    }

    /// Notes that a task's verification has returned, and so was not cancelled.
    pub fn note_verification_returned(&self, task: &TaskId) {
        self.write("UPDATE backlog SET standing = 'unexamined' WHERE task = ? AND standing = 'cancelled'", [task]);
    }

    /// Applies the state that a turn has ended in: forgets the thread's work, marks all of it as failed, or leaves it
    /// as it is.
    pub fn note_state(&self, thread: &ThreadId, backlog_state: BacklogState) {
        match backlog_state {
            BacklogState::Empty => self.write("DELETE FROM backlog WHERE thread = ?", [thread]),
            BacklogState::NeedsRepair => {
                self.write("UPDATE backlog SET standing = 'failed' WHERE thread = ?", [thread])
            }
            BacklogState::NeedsVerdict => {}
        }
    }

    /// What a thread's stored work still lacks, for a thread that is resumed. A task with no checkpoint does not count.
    pub fn state_of(&self, thread: &ThreadId) -> BacklogState {
        let mut entries = self.entries(thread).or_log("cannot read the backlog").unwrap_or_default();
        entries.retain(|entry| entry.checkpoint.is_some());
        if entries.is_empty() {
            BacklogState::Empty
        } else if entries.iter().all(|entry| entry.standing == WorkStanding::Failed) {
            BacklogState::NeedsRepair
        } else {
            BacklogState::NeedsVerdict
        }
    }

    /// The work of a thread's tasks other than `task`. `inherits_work` says that the conversation expects some. If it
    /// does, and the backlog could not be read or written, the result is marked as not [whole](EarlierWork::is_whole).
    pub fn earlier_work(&self, thread: &ThreadId, task: &TaskId, inherits_work: bool) -> EarlierWork {
        let Some(mut entries) = self.entries(thread).or_log("cannot read the backlog") else {
            return EarlierWork { is_whole: !inherits_work, ..EarlierWork::default() };
        };
        entries.retain(|entry| entry.task != *task);
        let read =
            |id: &String| self.checkpoints.with(|checkpoints| checkpoints.read(id)).or_log("cannot read earlier work");
        let deltas: Vec<_> = entries.iter().filter_map(|entry| entry.checkpoint.as_ref().and_then(read)).collect();
        let may_miss_a_task = inherits_work && self.has_a_gap.load(Ordering::Relaxed);
        EarlierWork {
            is_whole: deltas.len() == entries.len() && !may_miss_a_task,
            standings: entries.iter().filter(|entry| entry.checkpoint.is_some()).map(|entry| entry.standing).collect(),
            began: entries.first().map(|entry| entry.began),
            deltas,
        }
    }

    /// A thread's entries, oldest first. A task that was undone is left out, until it is redone.
    fn entries(&self, thread: &ThreadId) -> Result<Vec<BacklogEntry>> {
        self.checkpoints.with(|checkpoints| {
            let mut query = checkpoints.connection.prepare_cached(
                "SELECT task, began_us, standing, checkpoint FROM backlog WHERE thread = ? AND NOT EXISTS
                 (SELECT 1 FROM checkpoints WHERE id = backlog.task || '.undo' AND role = 'undone') ORDER BY began_us",
            )?;
            let entries = query.query_and_then([thread], |row| {
                let (task, began_us, standing, checkpoint): (_, _, String, _) = row.try_into()?;
                Ok(BacklogEntry {
                    task,
                    began: Timestamp::from_microsecond(began_us)?,
                    standing: standing.parse()?,
                    checkpoint,
                })
            })?;
            entries.collect()
        })
    }

    /// Runs a statement. A failure is logged, and remembered as a gap in the backlog.
    fn write(&self, statement: &str, values: impl Params) {
        let written = self.checkpoints.with(|checkpoints| Ok(checkpoints.connection.execute(statement, values)?));
        if written.or_log("cannot write the backlog").is_none() {
            self.has_a_gap.store(true, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkpoint::checkpoints::{CheckpointLabel, Checkpoints, LabelKind};

    #[test]
    fn work_that_is_undone_owes_nothing_until_it_is_brought_back() {
        let folder = tempfile::tempdir().unwrap();
        let backlog = Backlog::new(RunCheckpoints::new(&"run".into(), folder.path().into(), None).into());
        backlog.enter(&"run-1".into(), &"thread".into(), Timestamp::now(), WorkStanding::Unsettled, Some("run-1.1"));
        let (task, thread) = ("run-1".into(), "thread".into());
        let undo = CheckpointLabel {
            id: "run-1.undo".into(),
            task,
            thread,
            root: "/".into(),
            closed_at: Timestamp::now(),
            kind: LabelKind::Undone,
            end_was_seen: true,
            earlier_tasks: Vec::new(),
        };
        let checkpoints = Checkpoints::open(folder.path()).unwrap();
        checkpoints.put(&undo, &Delta::default()).unwrap();
        assert_eq!(backlog.state_of(&"thread".into()), BacklogState::Empty);
        checkpoints.remove([&undo.id]).unwrap();
        assert_eq!(backlog.state_of(&"thread".into()), BacklogState::NeedsVerdict);
    }

    #[test]
    fn what_owed_a_verdict_in_version_1_still_does() {
        let folder = tempfile::tempdir().unwrap();
        let old = rusqlite::Connection::open(folder.path().join("checkpoints.db")).unwrap();
        old.execute_batch(include_str!("../../tests/fixtures/checkpoints-1.sql")).unwrap();
        old.execute_batch(
            "UPDATE checkpoints SET role = 'failed', thread = 'failed' WHERE id LIKE '%.2';
             INSERT INTO work VALUES ('killed-1', '/project', 1, NULL, TRUE, FALSE, 'killed')",
        )
        .unwrap();
        let backlog = Backlog::new(RunCheckpoints::new(&"run".into(), folder.path().into(), None).into());
        assert_eq!(backlog.state_of(&"failed".into()), BacklogState::NeedsRepair);
        assert_eq!(backlog.earlier_work(&"failed".into(), &"run-1".into(), false).deltas.len(), 1);
        assert!(!backlog.earlier_work(&"killed".into(), &"run-1".into(), false).is_whole);
    }
}
