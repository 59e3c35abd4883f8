//! All that some threads have logged since a given time.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::entry::{EntryKind, FileChange, LogEntry, ToolWork};
use super::finder::LogFiles;
use super::reader::Log;
use crate::codex::wire::tools::called_by;
use crate::protocol::ToolStatus;

/// Of each thread's log. Work that logged more than this is not known in full.
const MOST_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub struct Excerpt {
    /// In order of time. Absent unless they are all there: a thread may keep no log, or too long a one.
    pub entries: Option<Vec<LogEntry>>,
    /// That of the root's latest turn.
    pub permission_profile: Option<Value>,
}

impl Excerpt {
    pub fn since(start: Timestamp, root: &str, subagents: &[String], codex_home: &Path) -> Self {
        let files = LogFiles::list(codex_home);
        let Some(mut log) = Log::open(files.of(root)) else { return Self::default() };
        let entries = entries_since(start, &mut log, MOST_BYTES).and_then(|mut entries| {
            for thread in subagents {
                entries.extend(entries_since(start, &mut Log::open(files.of(thread))?, MOST_BYTES)?);
            }
            entries.sort_by_key(|entry| entry.at);
            Some(entries)
        });
        Self { entries, permission_profile: log.permission_profile }
    }

    /// The patches that were applied since a time, in order.
    pub fn patches_since(&self, time: Timestamp) -> Vec<(&PathBuf, &FileChange)> {
        let mut patches = Vec::new();
        for entry in self.entries.iter().flatten().filter(|entry| entry.at >= time) {
            if let EntryKind::ToolEnded { status: ToolStatus::Completed, work: ToolWork::Patch(files), .. } =
                &entry.kind
            {
                patches.extend(files);
            }
        }
        patches
    }

    /// A command is logged only when it ends, so the calls that start one are counted against those ends.
    pub fn may_have_a_command_running(&self) -> bool {
        let (mut started, mut ended) = (0, 0);
        for entry in self.entries.iter().flatten() {
            match &entry.kind {
                EntryKind::Item(item) => started += commands_started_by(item),
                EntryKind::ToolEnded { work: ToolWork::Command(_), .. } => ended += 1,
                _ => {}
            }
        }
        started > ended
    }
}

fn commands_started_by(item: &str) -> usize {
    #[derive(Deserialize)]
    #[serde(tag = "type", rename_all = "snake_case")]
    enum ToolCall {
        CustomToolCall { input: String },
        FunctionCall { name: String },
    }

    match serde_json::from_str(item) {
        Ok(ToolCall::CustomToolCall { input }) => called_by(&input).filter(|tool| *tool == "exec_command").count(),
        Ok(ToolCall::FunctionCall { name }) => usize::from(name == "exec_command"),
        Err(_) => 0,
    }
}

fn entries_since(start: Timestamp, log: &mut Log, most_bytes: u64) -> Option<Vec<LogEntry>> {
    let mut reaches_the_start = !log.keep_last(most_bytes);
    let mut entries = Vec::new();
    for entry in log.by_ref() {
        if entry.at < start {
            reaches_the_start = true;
        } else {
            entries.push(entry);
        }
    }
    (reaches_the_start && !log.has_failed()).then_some(entries)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_command_that_is_only_spelled_in_a_patch_was_not_started() {
        let started = |input| commands_started_by(&json!({"type": "custom_tool_call", "input": input}).to_string());
        assert_eq!(started("tools.exec_command({}); tools.exec_command({})"), 2);
        assert_eq!(started("tools.apply_patch(`+ssh.exec_command('ls')`)"), 0);
    }

    #[test]
    fn work_that_began_before_the_bound_is_unknown_and_not_shortened() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let line =
            |second, kind| json!({"timestamp": at(second), "type": kind, "payload": {"id": "t"}}).to_string() + "\n";
        let items: String = (1..10).map(|second| line(second, "response_item")).collect();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, line(0, "session_meta") + &items).unwrap();
        let count = |second, most_bytes: usize| {
            let mut log = Log::open(vec![file.path().into()]).unwrap();
            entries_since(at(second), &mut log, most_bytes as u64).map(|entries| entries.len())
        };
        let half = items.len() / 2;
        assert_eq!([count(1, items.len()), count(8, half), count(2, half)], [Some(9), Some(2), None]);
    }
}
