//! One thread's log, read as entries. A line that cannot be understood is passed over.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::entry::{EntryKind, Executed, FileChange, LogEntry, ToolWork};
use super::lines::LogLines;
use super::tool_calls::ToolCalls;
use crate::protocol::ToolStatus;
use crate::terms::{Effort, Pair, Usage};

/// A fork copies its parent's history under the time of the fork, and no real call ends this soon.
const COPIED_HISTORY: SignedDuration = SignedDuration::from_secs(1);

/// Its folder, tier and rights are those of the latest line read. Once it has ended, it goes on as the log grows.
pub struct Log {
    pub id: String,
    pub started: Timestamp,
    pub cwd: Option<PathBuf>,
    pub origin: ThreadOrigin,
    /// Whether an app-server began it, for any client.
    pub is_from_editor: bool,
    /// The thread that spawned it, whatever its role.
    pub parent: Option<String>,
    pub forked_from: Option<String>,
    /// The service tier that the thread has been set to.
    pub tier: Option<String>,
    /// What the agent's commands may reach.
    pub permission_profile: Option<Value>,
    /// Whether the thread's last turn has ended, however it did.
    pub turn_is_over: bool,
    /// Passes over the conversation's items, which are most of a log.
    pub skips_items: bool,
    tool_calls: ToolCalls,
    /// The input of the last usage record, until a `token_count` repeats it. A compaction's is never repeated.
    unrepeated_input: Option<u64>,
    lines: LogLines,
    is_fork: bool,
    pair: Option<Pair>,
    last_total: Option<LoggedTokens>,
    /// Newer logs report each call twice, and then the older form is not counted.
    has_usage_records: bool,
    /// In the oldest logs, only the user's message shows where a turn begins.
    marks_turns: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ThreadOrigin {
    User,
    /// A sub-agent of this thread, with no role of its own.
    Spawned(String),
    /// A review, an approval, a memory, or a sub-agent with a role.
    Special,
}

#[derive(Deserialize)]
struct LogLine<'a> {
    timestamp: Timestamp,
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    payload: &'a RawValue,
}

#[derive(Deserialize)]
struct LogPayload<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    id: Option<String>,
    forked_from_id: Option<String>,
    turn_id: Option<String>,
    #[serde(default)]
    source: Value,
    cwd: Option<PathBuf>,
    model: Option<String>,
    #[serde(default)]
    effort: Effort,
    info: Option<TokenCounters>,
    usage: Option<LoggedTokens>,
    thread_settings: Option<ThreadSettings>,
    permission_profile: Option<Value>,
    started_at_ms: Option<i64>,
    item: Option<CompletedItem>,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum CompletedItem {
    CommandExecution {
        status: String,
        command: Vec<String>,
        exit_code: Option<i32>,
        source: Option<String>,
    },
    FileChange {
        status: String,
        #[serde(default)]
        changes: BTreeMap<PathBuf, FileChange>,
    },
}

#[derive(Deserialize)]
struct ThreadSettings {
    service_tier: Option<String>,
}

#[derive(Deserialize)]
struct TokenCounters {
    total_token_usage: LoggedTokens,
    last_token_usage: LoggedTokens,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
struct LoggedTokens {
    input_tokens: u64,
    cached_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
    output_tokens: u64,
    reasoning_output_tokens: Option<u64>,
}

impl ThreadOrigin {
    fn of(source: &Value) -> Self {
        let Some(subagent) = source.get("subagent") else { return Self::User };
        match parent_in(source) {
            Some(parent) if subagent["thread_spawn"]["agent_role"].is_null() => Self::Spawned(parent),
            _ => Self::Special,
        }
    }
}

fn parent_in(source: &Value) -> Option<String> {
    source["subagent"]["thread_spawn"]["parent_thread_id"].as_str().map(Into::into)
}

impl Iterator for Log {
    type Item = LogEntry;

    fn next(&mut self) -> Option<LogEntry> {
        let is_item =
            |bytes: &[u8]| memchr::memmem::find(&bytes[..bytes.len().min(100)], br#""type":"response_item""#).is_some();
        let mut bytes = Vec::new();
        while self.lines.read(&mut bytes) {
            if !(self.skips_items && is_item(&bytes))
                && let Ok(line) = serde_json::from_slice(&bytes)
                && let Some(kind) = self.understand(&line)
            {
                return Some(LogEntry { at: line.timestamp, kind });
            }
        }
        None
    }
}

impl Log {
    /// Takes a thread's files, oldest first. `None` if they do not begin as a session does.
    pub fn open(files: Vec<PathBuf>) -> Option<Self> {
        let mut lines = LogLines::default();
        lines.extend_to(files);
        let mut bytes = Vec::new();
        lines.read(&mut bytes);
        let line: LogLine<'_> =
            serde_json::from_slice(&bytes).ok().filter(|line: &LogLine<'_>| line.kind == "session_meta")?;
        let meta: LogPayload<'_> = serde_json::from_str(line.payload.get()).ok()?;
        Some(Self {
            id: meta.id?,
            started: line.timestamp,
            cwd: meta.cwd,
            origin: ThreadOrigin::of(&meta.source),
            is_from_editor: meta.source == "vscode",
            tier: None,
            permission_profile: None,
            turn_is_over: false,
            skips_items: false,
            tool_calls: ToolCalls::default(),
            unrepeated_input: None,
            is_fork: meta.forked_from_id.is_some(),
            parent: parent_in(&meta.source),
            forked_from: meta.forked_from_id,
            lines,
            pair: None,
            last_total: None,
            has_usage_records: false,
            marks_turns: false,
        })
    }

    /// Takes the thread's files as they are now, to go on into any that is new.
    pub fn extend_to(&mut self, files: Vec<PathBuf>) {
        self.lines.extend_to(files);
    }

    /// Moves on until at most this many bytes are left, and says whether it had to.
    pub fn keep_last(&mut self, bytes: u64) -> bool {
        self.lines.keep_last(bytes)
    }

    /// Whether some file could not be read to its end.
    pub fn has_failed(&self) -> bool {
        self.lines.has_failed
    }

    fn understand(&mut self, line: &LogLine<'_>) -> Option<EntryKind> {
        match line.kind {
            "response_item" => {
                self.tool_calls.note(line.payload.get(), line.timestamp);
                return Some(EntryKind::Item(line.payload.get().to_owned()));
            }
            "compacted" => return Some(EntryKind::Compacted { by_last_call: self.unrepeated_input.take().is_some() }),
            _ => {}
        }
        let payload: LogPayload<'_> = serde_json::from_str(line.payload.get()).ok()?;
        match (line.kind, payload.kind) {
            ("event_msg", Some(event @ ("task_started" | "user_message"))) => {
                self.marks_turns |= event == "task_started";
                if event == "task_started" || !self.marks_turns {
                    self.turn_is_over = false;
                    return Some(EntryKind::TurnBegins(payload.turn_id.unwrap_or_else(|| line.timestamp.to_string())));
                }
            }
            ("event_msg", Some("task_complete" | "turn_aborted")) => self.turn_is_over = true,
            ("event_msg", Some("item_completed")) => {
                let started = payload.started_at_ms.unwrap_or(line.timestamp.as_millisecond());
                let (status, work) = payload.item?.outcome();
                return Some(EntryKind::ToolEnded { call: self.tool_calls.running_at(started), status, work });
            }
            ("session_meta", _) => self.is_fork |= payload.id? != self.id,
            ("turn_context", _) => {
                self.pair = payload.model.map(|model| Pair::new(model, payload.effort));
                self.cwd = payload.cwd.or(self.cwd.take());
                self.permission_profile = payload.permission_profile;
            }
            ("token_usage_record", _) => {
                self.has_usage_records = true;
                let usage = payload.usage?;
                self.unrepeated_input = Some(usage.input_tokens);
                return self.call(usage, line.timestamp);
            }
            ("event_msg", Some("thread_settings_applied")) => self.tier = payload.thread_settings?.service_tier,
            ("event_msg", Some("token_count")) if self.has_usage_records => {
                let repeated = payload.info?.last_token_usage.input_tokens;
                self.unrepeated_input.take_if(|input| *input == repeated);
            }
            ("event_msg", Some("token_count")) => {
                let counters = payload.info?;
                // An event that leaves the total as it was repeats the one before.
                if self.last_total.replace(counters.total_token_usage) != Some(counters.total_token_usage) {
                    return self.call(counters.last_token_usage, line.timestamp);
                }
            }
            _ => {}
        }
        None
    }

    fn call(&self, tokens: LoggedTokens, at: Timestamp) -> Option<EntryKind> {
        let age = at.duration_since(self.started);
        let is_copied = age.is_negative() || (self.is_fork && age < COPIED_HISTORY);
        (tokens.input_tokens > 0 && !is_copied)
            .then(|| EntryKind::Call { pair: self.pair.clone(), usage: tokens.into() })
    }
}

impl CompletedItem {
    fn outcome(self) -> (ToolStatus, ToolWork) {
        let (status, work) = match self {
            Self::FileChange { status, changes } => (status, ToolWork::Patch(changes)),
            Self::CommandExecution { status, source: Some(source), .. } if source == "user_shell" => {
                (status, ToolWork::UsersCommand)
            }
            Self::CommandExecution { status, command, exit_code, .. } => {
                let script = match command.as_slice() {
                    [_shell, flag, script] if matches!(flag.as_str(), "-c" | "-lc") => script.clone(),
                    words => words.join(" "),
                };
                (status, ToolWork::Command(Executed { script, exit_code }))
            }
        };
        (if status == "completed" { ToolStatus::Completed } else { ToolStatus::Failed }, work)
    }
}

impl From<LoggedTokens> for Usage {
    fn from(tokens: LoggedTokens) -> Self {
        Self {
            input_tokens: Some(tokens.input_tokens),
            cached_tokens: tokens.cached_input_tokens,
            cache_write_tokens: tokens.cache_write_input_tokens,
            cache_write_12h_tokens: None,
            output_tokens: Some(tokens.output_tokens),
            reasoning_tokens: tokens.reasoning_output_tokens,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn line(second: u32, kind: &str, payload: Value) -> String {
        json!({"timestamp": format!("2026-07-01T10:00:{second:02}Z"), "type": kind, "payload": payload}).to_string()
    }

    fn count(second: u32, last: u64, total: u64) -> String {
        let tokens = |input| json!({"input_tokens": input, "cached_input_tokens": 0, "output_tokens": 1});
        line(
            second,
            "event_msg",
            json!({"type": "token_count", "info": {"last_token_usage": tokens(last), "total_token_usage": tokens(total)}}),
        )
    }

    /// The input tokens of each call, from a log that is read both plain and compressed.
    fn calls(meta: Value, lines: &[String]) -> Vec<u64> {
        let text = [&[line(10, "session_meta", meta)], lines].concat().join("\n");
        let folder = tempfile::tempdir().unwrap();
        let [plain, compressed] =
            [("a.jsonl", text.clone().into_bytes()), ("a.jsonl.zst", zstd::encode_all(text.as_bytes(), 1).unwrap())]
                .map(|(name, bytes)| {
                    std::fs::write(folder.path().join(name), bytes).unwrap();
                    let log = Log::open(vec![folder.path().join(name)]).unwrap();
                    let inputs = log.filter_map(|entry| match entry.kind {
                        EntryKind::Call { usage, .. } => usage.input_tokens,
                        _ => None,
                    });
                    inputs.collect::<Vec<_>>()
                });
        assert_eq!(plain, compressed);
        plain
    }

    #[test]
    fn repeats_nulls_and_broken_lines_are_no_calls_and_a_falling_total_is_one() {
        let empty = line(11, "event_msg", json!({"type": "token_count", "info": null}));
        let huge = line(11, "event_msg", json!({"text": "x".repeat(9 << 20)}));
        let again = line(11, "session_meta", json!({"id": "a"}));
        let lines = [
            count(10, 100, 100),
            empty,
            count(12, 100, 100),
            "{broken".into(),
            huge,
            again,
            count(13, 200, 300),
            count(14, 0, 300),
            count(15, 50, 150),
        ];
        assert_eq!(calls(json!({"id": "a"}), &lines), [100, 200, 50]);
    }

    #[test]
    fn a_call_that_is_reported_in_both_forms_counts_once() {
        let record = line(11, "token_usage_record", json!({"usage": {"input_tokens": 100, "output_tokens": 1}}));
        assert_eq!(calls(json!({"id": "a"}), &[record, count(12, 100, 100)]), [100]);
    }

    #[test]
    fn a_fork_does_not_count_its_parents_history() {
        assert_eq!(
            calls(json!({"id": "b", "forked_from_id": "a"}), &[count(10, 100, 100), count(15, 200, 300)]),
            [200]
        );
        assert_eq!(calls(json!({"id": "b"}), &[count(5, 100, 100), count(15, 200, 300)]), [200]);
    }
}
