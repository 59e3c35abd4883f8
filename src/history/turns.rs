//! Joins our tasks to their turns in Codex's logs, which alone hold what was asked and what was reverted.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::run::TaskReport;
use crate::codex::log::{LogFiles, LoggedTurn};
use crate::ledger::store::Store;
use crate::terms::{TaskId, ThreadId};

/// Finds the logged turn of a task. Each thread's log is read once, when it is first needed.
pub struct Turns {
    codex_home: PathBuf,
    by_thread: HashMap<ThreadId, Vec<LoggedTurn>>,
}

impl Turns {
    pub fn new(codex_home: PathBuf) -> Self {
        Self { codex_home, by_thread: HashMap::new() }
    }

    /// The turn that a task served, or `None` if the task names none or the log lacks it.
    pub fn of(&mut self, task: &TaskReport) -> Option<&LoggedTurn> {
        let (thread, id) = task.thread().zip(task.record.turn.as_ref())?;
        let read = || LoggedTurn::all_in(LogFiles::of_thread(&self.codex_home, thread));
        self.by_thread.entry(thread.clone()).or_insert_with(read).iter().find(|turn| turn.id == *id)
    }
}

/// The ids of the tasks whose turns the user has reverted in Codex, as with Esc-Esc. That rewinds the thread, but does
/// not restore the project's files. `files` holds the log of the one thread that is searched.
pub fn reverted_tasks(store_file: &Path, files: Vec<PathBuf>) -> Result<Vec<TaskId>> {
    let reverted: Vec<_> =
        LoggedTurn::all_in(files).into_iter().filter(|turn| turn.is_reverted).map(|turn| turn.id).collect();
    Store::open_existing(store_file)?.map_or(Ok(Vec::new()), |store| store.tasks_of_turns(&reverted))
}
