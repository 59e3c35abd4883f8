//! Noticing, for the footer, that Codex has reverted turns whose changes are still in the files.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use crate::checkpoint::checkpoints::Checkpoints;
use crate::codex::log::LogFiles;
use crate::history::turns::reverted_tasks;
use crate::platform::home::Home;
use crate::platform::trace::OrLog;
use crate::terms::{TaskId, ThreadId};

/// Gives a function that counts such tasks in a thread. Each revert begins a new log file, so a log is read again only then.
pub fn watch(home: &Home, codex_home: &Path) -> Arc<dyn Fn(&ThreadId) -> usize + Send + Sync> {
    let (store, checkpoints, codex_home) = (home.store_file(), home.checkpoints(), codex_home.to_owned());
    let known: Mutex<HashMap<ThreadId, (usize, Vec<TaskId>)>> = Mutex::default();
    let count = move |thread: &ThreadId| -> Result<usize> {
        let files = LogFiles::of_thread(&codex_home, thread);
        let mut known = known.lock();
        let (files_read, tasks) = known.entry(thread.clone()).or_insert((1, Vec::new()));
        if files.len() > *files_read {
            (*files_read, *tasks) = (files.len(), reverted_tasks(&store, files)?);
        }
        if tasks.is_empty() {
            return Ok(0);
        }
        Checkpoints::open_existing(&checkpoints)?.map_or(Ok(0), |kept| Ok(kept.still_in_the_files(tasks)?.len()))
    };
    Arc::new(move |thread| count(thread).or_log("cannot look for reverted turns").unwrap_or(0))
}
