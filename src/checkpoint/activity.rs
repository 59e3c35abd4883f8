//! Records which tasks are at work in which folders, so that every route-codex process of this user can see them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::checkpoints::Checkpoints;
use crate::codex::launch::config::is_linked_worktree;
use crate::platform::home::ScratchFolder;
use crate::terms::{RunId, TaskId, ThreadId};

/// When a task was at work in one folder. Verification uses it to find tasks that shared a folder, and undo to refuse
/// while one is running.
pub struct Activity {
    pub task: TaskId,
    pub began: Timestamp,
    pub status: ActivityStatus,
    /// Whether the task has started a tool, without which it cannot have changed a file.
    pub used_tools: bool,
    /// Whether the task may have changed files that no checkpoint records, because it was killed or its checkpoint
    /// could not be kept.
    pub lacks_checkpoint: bool,
    /// The task's thread. It can be missing only in a row from version 1 of the schema, which cleared it once the task
    /// needed no more verification.
    pub thread: Option<ThreadId>,
    /// One of the folders that the task could write to. A task has an `Activity` for each.
    pub root: PathBuf,
}

/// Whether a task is still running.
#[derive(Clone, Copy, PartialEq)]
pub enum ActivityStatus {
    AtWork,
    Ended(Timestamp),
    /// The task has no recorded end, and its run no longer holds its [claim](Checkpoints::claim).
    Killed,
}

impl Activity {
    /// Whether the task's folder overlaps any of these paths.
    pub fn could_write_to(&self, paths: &[PathBuf]) -> bool {
        paths.iter().any(|path| covers(&self.root, path) || covers(path, &self.root))
    }
}

impl Checkpoints {
    /// Shows that a run is alive, until the value is dropped or the process is killed.
    pub fn claim(&self, run: &RunId) -> Result<ScratchFolder> {
        ScratchFolder::create_in(&self.claims_folder(), run.as_str())
    }

    /// Records that a task has begun, and may write to these folders.
    pub fn note_start(&self, task: &TaskId, thread: &ThreadId, roots: &[PathBuf], began: Timestamp) -> Result<()> {
        for root in roots {
            let row = params![task, root.to_string_lossy(), began.as_microsecond(), thread];
            self.connection.execute("REPLACE INTO work VALUES (?, ?, ?, NULL, FALSE, FALSE, ?)", row)?;
        }
        Ok(())
    }

    /// Records that a task has started a tool. A task that had ended is then at work again.
    pub fn note_tool(&self, task: &TaskId) -> Result<()> {
        self.connection.execute("UPDATE work SET used_tools = TRUE, ended_us = NULL WHERE task = ?", [task])?;
        Ok(())
    }

    /// Records that a task has ended. One that used no tool is forgotten instead.
    pub fn note_end(&self, task: &TaskId, lacks_checkpoint: bool, now: Timestamp) -> Result<()> {
        self.connection.execute("DELETE FROM work WHERE task = ? AND NOT used_tools", [task])?;
        let end = "UPDATE work SET ended_us = ?, lacks_checkpoint = ? WHERE task = ? AND ended_us IS NULL";
        self.connection.execute(end, params![now.as_microsecond(), lacks_checkpoint, task])?;
        Ok(())
    }

    /// The part of [`Self::activity`] that could write to any of these paths.
    pub fn activity_in(&self, paths: &[PathBuf], since: Timestamp) -> Result<Vec<Activity>> {
        let mut all = self.activity(since)?;
        all.retain(|task| task.could_write_to(paths));
        Ok(all)
    }

    /// The tasks that had not ended before `since`, and any earlier one that lacks a checkpoint.
    pub fn activity(&self, since: Timestamp) -> Result<Vec<Activity>> {
        let mut query = self.connection.prepare_cached(
            "SELECT task, root, began_us, ended_us, used_tools, lacks_checkpoint, thread FROM work
             WHERE coalesce(ended_us >= ?, TRUE) OR lacks_checkpoint",
        )?;
        let mut rows = query.query([since.as_microsecond()])?;
        let mut activities = Vec::new();
        while let Some(row) = rows.next()? {
            let task: TaskId = row.get("task")?;
            let root: String = row.get("root")?;
            let began_us = row.get("began_us")?;
            let ended_us: Option<i64> = row.get("ended_us")?;
            let used_tools = row.get("used_tools")?;
            let was_not_kept: bool = row.get("lacks_checkpoint")?;
            let thread = row.get("thread")?;
            let status = match ended_us {
                Some(ended_us) => ActivityStatus::Ended(Timestamp::from_microsecond(ended_us)?),
                None if ScratchFolder::is_held(&self.claims_folder().join(task.run().as_str())) => {
                    ActivityStatus::AtWork
                }
                None => ActivityStatus::Killed,
            };
            let lacks_checkpoint = used_tools && (was_not_kept || status == ActivityStatus::Killed);
            let began = Timestamp::from_microsecond(began_us)?;
            activities.push(Activity { task, began, status, used_tools, lacks_checkpoint, thread, root: root.into() });
        }
        Ok(activities)
    }

    fn claims_folder(&self) -> PathBuf {
        self.folder.join("running")
    }
}

/// Whether work in a folder can be expected to touch a path: the path lies in the folder, and not in a linked worktree
/// below it, which is a checkout for other work.
fn covers(folder: &Path, path: &Path) -> bool {
    path.starts_with(folder) && !path.ancestors().take_while(|above| *above != folder).any(is_linked_worktree)
}
