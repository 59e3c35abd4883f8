//! All the threads that a Codex home has logs of.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::finder::{LogFiles, may_have_grown_since};
use super::reader::Log;
use crate::terms::ThreadId;

pub struct LoggedThread {
    pub id: ThreadId,
    /// The thread that spawned it.
    pub parent: Option<ThreadId>,
    started: Timestamp,
    /// The thread's log files, in the order in which they were written.
    pub files: Vec<PathBuf>,
}

impl LoggedThread {
    /// Oldest first, so that a parent comes before its sub-agents. With the number of files that are no log.
    pub fn all_in(codex_home: &Path) -> (Vec<Self>, u64) {
        let mut by_id = HashMap::new();
        let listed = LogFiles::list(codex_home);
        let mut unreadable = listed.unreadable;
        for file in listed.all() {
            let Some(Log { id, started, parent, .. }) = Log::open(vec![file.clone()]) else {
                unreadable += 1;
                continue;
            };
            let thread = by_id.entry(id.clone()).or_insert(Self { id, parent, started, files: Vec::new() });
            thread.started = thread.started.min(started);
            thread.files.push(file.clone());
        }
        let in_order = |thread: Self| Self { files: LogFiles::in_order(thread.files), ..thread };
        let mut threads: Vec<Self> = by_id.into_values().map(in_order).collect();
        threads.sort_by(|one, other| (one.started, &one.id).cmp(&(other.started, &other.id)));
        (threads, unreadable)
    }

    /// False only if its files are known to be older.
    pub fn may_have_grown_since(&self, time: Timestamp) -> bool {
        self.files.iter().any(|file| may_have_grown_since(file, time))
    }
}
