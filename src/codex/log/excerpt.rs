//! All that some threads have logged since a given time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::entry::{EntryKind, FileChange, LogEntry, ToolWork};
use super::finder::{LogFiles, may_have_grown_since};
use super::reader::Log;
use crate::codex::launch::config::project_root;
use crate::codex::sandbox::Rights;
use crate::codex::wire::tools::called_by;
use crate::terms::ThreadId;
use crate::terms::protocol::ToolStatus;

/// Of each thread's log. Work that logged more than this is not known in full.
const MOST_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub struct Excerpt {
    /// In order of time. Absent unless they are all there: a thread may keep no log, or too long a one.
    pub entries: Option<Vec<LogEntry>>,
    /// The sandbox rights of the root thread's latest turn.
    pub permission_profile: Option<Value>,
    /// Whether the approval policy or a saved rule can let a command out of the sandbox, though the agent did not ask.
    may_escape_unasked: bool,
}

impl Excerpt {
    pub fn since(start: Timestamp, root: &ThreadId, subagents: &[ThreadId], codex_home: &Path) -> Self {
        let files = LogFiles::list(codex_home);
        let Some(mut log) = Log::open(files.of(root)) else { return Self::default() };
        let entries = entries_since(start, &mut log, MOST_BYTES).and_then(|mut entries| {
            for thread in subagents {
                entries.extend(entries_since(start, &mut Log::open(files.of(thread))?, MOST_BYTES)?);
            }
            entries.sort_by_key(|entry| entry.at);
            Some(entries)
        });
        let project = log.cwd.as_deref().map(|cwd| project_root(cwd).join(".codex"));
        let has_rules = |folder: &Path| folder.join("rules").read_dir().is_ok_and(|mut rules| rules.next().is_some());
        let may_escape_unasked =
            log.approves_unasked || has_rules(codex_home) || project.is_some_and(|it| has_rules(&it));
        Self { entries, permission_profile: log.permission_profile, may_escape_unasked }
    }

    /// The same for some threads of the user's, each with all the sub-agents that have logged anything since.
    pub fn of_families(start: Timestamp, roots: &[ThreadId], codex_home: &Path) -> Vec<Self> {
        let files = LogFiles::list(codex_home);
        let recent = files.all().iter().filter(|file| may_have_grown_since(file, start));
        let logs = recent.filter_map(|file| Log::open(vec![file.clone()]));
        let parents: HashMap<ThreadId, ThreadId> = logs.filter_map(|log| Some((log.id, log.parent?))).collect();
        let family = |root: &ThreadId| {
            let descends = |thread: &&ThreadId| {
                std::iter::successors(Some(*thread), |thread| parents.get(*thread))
                    .take(parents.len() + 1)
                    .any(|up| up == root)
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
    pub fn wrote_only_by_patches(&self, since: Timestamp) -> bool {
        let is_read_only = self.permission_profile.clone().is_some_and(|profile| Rights::new(profile).is_read_only());
        let may_have_escaped = |entry: &LogEntry| match &entry.kind {
            EntryKind::Item(item) => ToolCall::parse(item).is_some_and(|call| call.asks_for_more_rights()),
            kind => matches!(kind, EntryKind::ExternalTool),
        };
        let Some(entries) = &self.entries else { return false };
        let has_asked = entries.iter().filter(|entry| entry.at >= since).any(may_have_escaped);
        is_read_only && !has_asked && (!self.may_escape_unasked || self.commands_seem_only_to_read(since))
    }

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

/// An item by which the model calls a tool.
#[derive(Deserialize)]
#[serde(tag = "type")]
enum ToolCall {
    #[serde(rename = "custom_tool_call")]
    Script { input: String },
    #[serde(rename = "function_call")]
    Function {
        name: String,
        #[serde(default)]
        arguments: String,
    },
}

impl ToolCall {
    fn parse(item: &str) -> Option<Self> {
        serde_json::from_str(item).ok()
    }

    fn asks_for_more_rights(&self) -> bool {
        let asks = |text: &str| ["sandbox_permissions", "request_permissions"].iter().any(|word| text.contains(word));
        match self {
            Self::Script { input } => asks(input),
            Self::Function { name, arguments } => asks(name) || asks(arguments),
        }
    }
}

fn commands_started_by(item: &str) -> usize {
    match ToolCall::parse(item) {
        Some(ToolCall::Script { input }) => called_by(&input).filter(|tool| *tool == "exec_command").count(),
        Some(ToolCall::Function { name, .. }) => usize::from(name == "exec_command"),
        None => 0,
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
