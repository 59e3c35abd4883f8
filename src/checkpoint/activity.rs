//! Which of our tasks are at work where, in any process of this user's.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::checkpoints::Checkpoints;
use crate::codex::launch::config::is_linked_worktree;
use crate::platform::home::Scratch;
use crate::terms::{TaskId, ThreadId};

pub struct Activity {
    pub task: TaskId,
    pub began: Timestamp,
    pub status: ActivityStatus,
    pub used_tools: bool,
    /// It may have changed files, and was killed or could not be kept.
    pub lacks_checkpoint: bool,
    /// The id of its thread. Release 43e0dd8 did not keep it for a task that was settled.
    pub thread: Option<ThreadId>,
    /// One of the folders that it could write to. A task has an entry for each.
    pub root: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ActivityStatus {
    AtWork,
    Ended(Timestamp),
    Killed,
}

impl Activity {
    pub fn could_write_to(&self, paths: &[PathBuf]) -> bool {
        paths.iter().any(|path| takes_in(&self.root, path) || takes_in(path, &self.root))
    }
}

impl Checkpoints {
    /// Shows that a run is alive, until the value is dropped or the process is killed.
    pub fn claim(&self, run: &str) -> Result<Scratch> {
        Scratch::create_in(&self.claims(), run)
    }

    pub fn note_start(&self, task: &TaskId, thread: &ThreadId, roots: &[PathBuf], began: Timestamp) -> Result<()> {
        for root in roots {
            let row = params![task, root.to_string_lossy(), began.as_microsecond(), thread];
            self.connection.execute("REPLACE INTO work VALUES (?, ?, ?, NULL, FALSE, FALSE, ?)", row)?;
        }
        Ok(())
    }

    /// A task that had ended is at work again.
    pub fn note_tool(&self, task: &TaskId) -> Result<()> {
        self.connection.execute("UPDATE work SET used_tools = TRUE, ended_us = NULL WHERE task = ?", [task])?;
        Ok(())
    }

    pub fn note_end(&self, task: &TaskId, lacks_checkpoint: bool, now: Timestamp) -> Result<()> {
        self.connection.execute("DELETE FROM work WHERE task = ? AND NOT used_tools", [task])?;
        let end = "UPDATE work SET ended_us = ?, lacks_checkpoint = ? WHERE task = ? AND ended_us IS NULL";
        self.connection.execute(end, params![now.as_microsecond(), lacks_checkpoint, task])?;
        Ok(())
    }

    /// The tasks that could write to any of these paths, as `activity` gives them.
    pub fn activity_in(&self, paths: &[PathBuf], since: Timestamp) -> Result<Vec<Activity>> {
        let mut all = self.activity(since)?;
        all.retain(|task| task.could_write_to(paths));
        Ok(all)
    }

    /// The tasks that had not ended by a time, and any earlier one that lacks a checkpoint.
    pub fn activity(&self, since: Timestamp) -> Result<Vec<Activity>> {
        let mut query = self.connection.prepare_cached(
            "SELECT task, root, began_us, ended_us, used_tools, lacks_checkpoint, thread FROM work
             WHERE coalesce(ended_us >= ?, TRUE) OR lacks_checkpoint",
        )?;
        let mut rows = query.query([since.as_microsecond()])?;
        let mut found = Vec::new();
        while let Some(row) = rows.next()? {
            let (task, root, began_us, ended_us, used_tools, was_not_kept, thread): (
                TaskId,
                String,
                _,
                Option<i64>,
                _,
                bool,
                _,
            ) = row.try_into()?;
            let status = match ended_us {
                Some(ended_us) => ActivityStatus::Ended(Timestamp::from_microsecond(ended_us)?),
                None if Scratch::is_held(&self.claims().join(task.run())) => ActivityStatus::AtWork,
                None => ActivityStatus::Killed,
            };
            let lacks_checkpoint = used_tools && (was_not_kept || status == ActivityStatus::Killed);
            let began = Timestamp::from_microsecond(began_us)?;
            found.push(Activity { task, began, status, used_tools, lacks_checkpoint, thread, root: root.into() });
        }
        Ok(found)
    }

    fn claims(&self) -> PathBuf {
        self.folder.join("running")
    }
}

/// Whether work in a folder can be expected to touch a path. A linked worktree in it is a checkout for other work.
fn takes_in(folder: &Path, path: &Path) -> bool {
    path.starts_with(folder) && !path.ancestors().take_while(|above| *above != folder).any(is_linked_worktree)
}
