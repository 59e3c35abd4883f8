//! Gathers all that a task's threads have logged since a given time, and says what they may have written.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::entry::{EntryKind, FileChange, LogEntry, ToolWork};
use super::finder::{LogFiles, may_have_grown_since};
use super::reader::Log;
use super::tool_calls::{asks_for_more_rights, commands_started_by};
use crate::codex::launch::config::project_root;
use crate::codex::sandbox::Rights;
use crate::terms::ThreadId;
use crate::terms::protocol::ToolStatus;

/// How much is read from the end of each thread's log. Work that logged more than this is not known in full.
const MOST_BYTES: u64 = 64 << 20;

/// What a thread of the user's and its sub-agents have logged since a given time, such as the start of a task.
#[derive(Default)]
pub struct Excerpt {
    /// The entries, in order of time. `None` unless they are all there: a thread may keep no log, or too long a one.
    pub entries: Option<Vec<LogEntry>>,
    /// The sandbox rights of the root thread's latest turn.
    pub permission_profile: Option<Value>,
    /// Whether the approval policy or a saved rule can let a command out of the sandbox, though the agent did not ask.
    may_escape_unasked: bool,
}

impl Excerpt {
    /// Reads what the `root` thread and its `subagents` have logged since `start`.
    pub fn since(start: Timestamp, root: &ThreadId, subagents: &[ThreadId], codex_home: &Path) -> Self {
        let files = LogFiles::list(codex_home);
        let Some(mut log) = Log::open(files.of(root)) else { return Self::default() };
        let entries = family_entries_since(start, &mut log, subagents, &files);
        let has_rules = |folder: &Path| folder.join("rules").read_dir().is_ok_and(|mut rules| rules.next().is_some());
        let project_has_rules = |cwd: &Path| has_rules(&project_root(cwd).join(".codex"));
        let may_escape_unasked =
            log.approves_unasked || has_rules(codex_home) || log.cwd.as_deref().is_some_and(project_has_rules);
        Self { entries, permission_profile: log.permission_profile, may_escape_unasked }
    }

    /// One excerpt for each family, which is one of the `roots` with its sub-agents. The sub-agents need not be known:
    /// all that have logged anything since `start` are found by the parents that their logs name.
    pub fn of_families(start: Timestamp, roots: &[ThreadId], codex_home: &Path) -> Vec<Self> {
        let files = LogFiles::list(codex_home);
        let recent = files.all().iter().filter(|file| may_have_grown_since(file, start));
        let logs = recent.filter_map(|file| Log::open(vec![file.clone()]));
        let parents: HashMap<ThreadId, ThreadId> = logs.filter_map(|log| Some((log.id, log.parent?))).collect();
        let family = |root: &ThreadId| {
            let descends = |thread: &&ThreadId| {
                let ancestors = std::iter::successors(Some(*thread), |thread| parents.get(*thread));
                // The bound ends the walk even if the logs name parents in a circle.
                ancestors.take(parents.len() + 1).any(|ancestor| ancestor == root)
            };
            let subagents: Vec<_> = parents.keys().filter(descends).cloned().collect();
            Self::since(start, root, &subagents, codex_home)
        };
        roots.iter().map(family).collect()
    }

    /// Whether the threads seem to have done nothing but read since a time.
    pub fn seems_only_to_read(&self, since: Timestamp) -> bool {
        self.patches_since(since).is_empty() && self.commands_seem_only_to_read(since)
    }

    /// Whether the threads cannot have written anything since a time, except by the patches that were approved.
    ///
    /// That holds if the session is read-only and no command may have left the sandbox. One may have if the agent asked
    /// for more rights, if an external tool ran, or if commands can be let out unasked and not all of them seem only to
    /// read.
    pub fn wrote_only_by_patches(&self, since: Timestamp) -> bool {
        let is_read_only = self.permission_profile.clone().is_some_and(|profile| Rights::new(profile).is_read_only());
        let may_have_escaped = |entry: &LogEntry| match &entry.kind {
            EntryKind::Item(item) => asks_for_more_rights(item),
            kind => matches!(kind, EntryKind::ExternalTool),
        };
        let Some(entries) = &self.entries else { return false };
        let has_way_out = entries.iter().filter(|entry| entry.at >= since).any(may_have_escaped);
        is_read_only && !has_way_out && (!self.may_escape_unasked || self.commands_seem_only_to_read(since))
    }

    /// Whether every command since a time seems only to read, none is still running, and no external tool has run.
    fn commands_seem_only_to_read(&self, since: Timestamp) -> bool {
        let may_write = |entry: &LogEntry| match &entry.kind {
            EntryKind::ToolEnded { work: ToolWork::Command(command), .. } => !command.seems_to_read,
            kind => matches!(kind, EntryKind::ExternalTool),
        };
        let Some(entries) = &self.entries else { return false };
        !self.may_have_a_command_running() && !entries.iter().filter(|entry| entry.at >= since).any(may_write)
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

    /// Whether a command of the agent's may still be running. A command is logged only when it ends, so the calls that
    /// start one are counted against those ends.
    pub fn may_have_a_command_running(&self) -> bool {
        let mut running: usize = 0;
        for entry in self.entries.iter().flatten() {
            match &entry.kind {
                EntryKind::Item(item) => running += commands_started_by(item),
                // A loop ends more commands than its script spells out, and the surplus must not cancel a later start.
                EntryKind::ToolEnded { work: ToolWork::Command(_), .. } => running = running.saturating_sub(1),
                _ => {}
            }
        }
        running > 0
    }
}

/// The entries of a thread and its sub-agents since `start`, in order of time. `None` unless all of them can be read.
fn family_entries_since(
    start: Timestamp,
    root: &mut Log,
    subagents: &[ThreadId],
    files: &LogFiles,
) -> Option<Vec<LogEntry>> {
    let mut entries = entries_since(start, root, MOST_BYTES)?;
    for thread in subagents {
        let mut log = Log::open(files.of(thread))?;
        entries.extend(entries_since(start, &mut log, MOST_BYTES)?);
    }
    entries.sort_by_key(|entry| entry.at);
    Some(entries)
}

/// The entries of one log since `start`. `None` if a file cannot be read, or if its last `most_bytes` do not reach back
/// that far.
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
    use crate::codex::log::entry::ExecutedCommand;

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
        assert_eq!(count(1, items.len()), Some(9), "the whole log is within the bound");
        assert_eq!(count(8, half), Some(2), "the work is within the bound");
        assert_eq!(count(2, half), None, "the work began before the bound");
    }

    #[test]
    fn a_loop_of_commands_does_not_hide_one_that_starts_later() {
        let start =
            || EntryKind::Item(json!({"type": "custom_tool_call", "input": "tools.exec_command({})"}).to_string());
        let end = || {
            let command = ExecutedCommand { script: "cat a".into(), exit_code: Some(0), seems_to_read: true };
            EntryKind::ToolEnded { call: None, status: ToolStatus::Completed, work: ToolWork::Command(command) }
        };
        let is_running_after = |kinds: Vec<EntryKind>| {
            let entries = kinds.into_iter().map(|kind| LogEntry { at: Timestamp::UNIX_EPOCH, kind }).collect();
            Excerpt { entries: Some(entries), ..Excerpt::default() }.may_have_a_command_running()
        };
        assert!(!is_running_after(vec![start(), end(), end()]));
        assert!(is_running_after(vec![start(), end(), end(), start()]));
    }
}
