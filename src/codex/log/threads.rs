//! Lists the threads that a Codex home has logs of, and the turns of each.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::entry::EntryKind;
use super::finder::{LogFiles, may_have_grown_since};
use super::reader::Log;
use crate::terms::{ThreadId, TurnId};

/// A thread that has a log, as the first lines of its files describe it.
pub struct LoggedThread {
    pub id: ThreadId,
    /// The thread that spawned this one, if it is a sub-agent.
    pub parent: Option<ThreadId>,
    started: Timestamp,
    /// The thread's log files, in the order in which they were written.
    pub files: Vec<PathBuf>,
}

impl LoggedThread {
    /// All the threads in a Codex home, and the number of files and folders that could not be read as logs. The oldest
    /// thread is first, so that a parent comes before its sub-agents.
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

    /// Whether any of the thread's files may have been written since a time. True also if that cannot be told.
    pub fn may_have_grown_since(&self, time: Timestamp) -> bool {
        self.files.iter().any(|file| may_have_grown_since(file, time))
    }
}

/// One turn, as its thread's log tells of it.
pub struct LoggedTurn {
    pub id: TurnId,
    /// The user's first message in the turn.
    pub request: Option<String>,
    /// Whether the thread was reverted to before this turn, as by Esc-Esc. Codex leaves the files as they are.
    pub is_reverted: bool,
    /// The number of the line at which the turn begins, if the log numbers them.
    first_line: Option<u64>,
}

impl LoggedTurn {
    /// The turns in a thread's files, oldest first.
    pub fn all_in(files: Vec<PathBuf>) -> Vec<Self> {
        let Some(mut log) = Log::open(files) else { return Vec::new() };
        log.skips_items_and_commands = true;
        let mut turns: Vec<Self> = Vec::new();
        while let Some(entry) = log.next() {
            match (entry.kind, turns.last_mut()) {
                (EntryKind::TurnBegins(id), _) => {
                    turns.push(Self { id, request: None, is_reverted: false, first_line: log.ordinal() });
                }
                (EntryKind::Request(words), Some(turn)) if turn.request.is_none() => turn.request = Some(words),
                (EntryKind::Reverted(line), _) => {
                    for turn in &mut turns {
                        turn.is_reverted |= turn.first_line >= Some(line);
                    }
                }
                _ => {}
            }
        }
        turns
    }
}
