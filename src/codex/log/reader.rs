//! One thread's log, read as entries. A line that cannot be understood is passed over.

use std::path::PathBuf;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde_json::Value;

use super::entry::{EntryKind, LogEntry};
use super::fork::CopiedHistory;
use super::lines::{LogLines, is_kept_whole};
use super::shapes::{CompletedItem, LogLine, LogPayload, LoggedTokens};
use super::tool_calls::ToolCalls;
use crate::codex::wire::paid_tools;
use crate::codex::wire::quota::LoggedLimits;
use crate::platform::text::joined;
use crate::terms::{PaidTool, Pair, QuotaWindow, ThreadId, TurnId};

/// Its folder, tier and rights are those of the latest line read. Once it has ended, it goes on as the log grows.
pub struct Log {
    pub id: ThreadId,
    pub started: Timestamp,
    pub cwd: Option<PathBuf>,
    pub origin: ThreadOrigin,
    /// Whether an app-server began it, for any client.
    pub is_from_editor: bool,
    /// The thread that spawned it, whatever its role.
    pub parent: Option<ThreadId>,
    pub forked_from: Option<ThreadId>,
    /// The service tier that the thread has been set to.
    pub tier: Option<String>,
    /// Whether the Codex that wrote the latest line logs a tier at all.
    pub states_its_tier: bool,
    /// What the agent's commands may reach.
    pub permission_profile: Option<Value>,
    /// Whether a command can be approved to run outside the sandbox without the agent having asked for that.
    pub approves_unasked: bool,
    /// Whether the thread's last turn has ended, however it did.
    pub turn_is_over: bool,
    /// The latest turn to have ended, though another may have begun.
    pub ended_turn: Option<TurnId>,
    /// Passes over the conversation's items and the tools' work, which are most of a log.
    pub reads_only_usage: bool,
    /// The plan's own allowance, and when it was read.
    pub quota: Option<(Timestamp, Vec<QuotaWindow>)>,
    /// What was checked out when the thread began.
    pub commit: Option<String>,
    /// Versions log a search in up to three forms. This counts each form.
    searches: [u32; 3],
    tool_calls: ToolCalls,
    /// The input of the last usage record, until a `token_count` repeats it. A compaction's is never repeated.
    unrepeated_input: Option<u64>,
    lines: LogLines,
    copied: CopiedHistory,
    /// Whether a line was passed over that is no JSON.
    has_torn_line: bool,
    pair: Option<Pair>,
    last_total: Option<LoggedTokens>,
    /// Newer logs report each call twice, and then the older form is not counted. An older Codex may run the next turn.
    has_usage_records: bool,
    /// In the oldest logs, only the user's message shows where a turn begins.
    marks_turns: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ThreadOrigin {
    User,
    /// A sub-agent of this thread, with no role of its own.
    Spawned(ThreadId),
    /// A review, an approval, a memory, or a sub-agent with a role.
    Special,
}

#[derive(Clone, Copy)]
enum SearchForm {
    Item,
    End,
    Completed,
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

fn parent_in(source: &Value) -> Option<ThreadId> {
    source["subagent"]["thread_spawn"]["parent_thread_id"].as_str().map(Into::into)
}

/// By the start of a line alone. One that is written in another way is parsed to find out.
fn says_nothing_of_usage(line: &[u8]) -> bool {
    static BULKY: LazyLock<[Finder<'_>; 3]> = LazyLock::new(|| {
        [r#""type":"response_item""#, r#""type":"item_completed""#, r#""type":"exec_command_end""#].map(Finder::new)
    });
    static WANTED: LazyLock<[Finder<'_>; 4]> =
        LazyLock::new(|| ["web_search_call", "WebSearch", "UserMessage", "FileChange"].map(Finder::new));
    let is_found = |mark: &Finder<'_>| mark.find(&line[..line.len().min(320)]).is_some();
    // The line after a torn one is written on to its end, and may be a call's.
    static OPENING: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#"{"timestamp":""#));
    BULKY.iter().any(is_found) && !WANTED.iter().any(is_found) && OPENING.find(&line[1..]).is_none()
}

impl Iterator for Log {
    type Item = LogEntry;

    fn next(&mut self) -> Option<LogEntry> {
        let mut bytes = Vec::new();
        while self.lines.read(&mut bytes) {
            if self.reads_only_usage && says_nothing_of_usage(&bytes) {
                continue;
            }
            match serde_json::from_slice(&bytes) {
                Ok(line) => {
                    if let Some(kind) = self.understand(&line) {
                        return Some(LogEntry { at: line.timestamp, kind });
                    }
                }
                Err(error) => self.has_torn_line |= !error.is_data() && is_kept_whole(&bytes),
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
            copied: CopiedHistory::new(&meta, &line),
            id: meta.id?,
            started: line.timestamp,
            cwd: meta.cwd,
            origin: ThreadOrigin::of(&meta.source),
            is_from_editor: meta.source == "vscode",
            tier: None,
            permission_profile: None,
            approves_unasked: true,
            turn_is_over: false,
            ended_turn: None,
            reads_only_usage: false,
            quota: None,
            commit: meta.git.and_then(|git| git.commit_hash),
            searches: [0; 3],
            tool_calls: ToolCalls::default(),
            unrepeated_input: None,
            has_torn_line: false,
            states_its_tier: false,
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

    /// The number of the latest line read, if this Codex numbers them.
    pub(super) fn ordinal(&self) -> Option<u64> {
        self.copied.ordinal
    }

    /// Whether a call may be missing from what has been read.
    pub fn has_gaps(&self) -> bool {
        self.has_failed() || self.has_torn_line || self.lines.ends_torn
    }

    fn understand(&mut self, line: &LogLine<'_>) -> Option<EntryKind> {
        self.copied.reach(line);
        self.states_its_tier |= line.ordinal.is_some();
        match line.kind {
            "response_item" if self.reads_only_usage => {
                let is_a_search = paid_tools::in_item(line.payload.get()) == Some(PaidTool::WebSearch);
                return is_a_search.then(|| self.search(SearchForm::Item))?;
            }
            "response_item" => {
                self.tool_calls.note(line.payload.get(), line.timestamp);
                return Some(EntryKind::Item(line.payload.get().to_owned()));
            }
            "compacted" => return Some(EntryKind::Compacted { by_last_call: self.unrepeated_input.take().is_some() }),
            _ => {}
        }
        let payload: LogPayload<'_> = serde_json::from_str(line.payload.get()).ok()?;
        self.copied.note(line.kind, &payload);
        if let Some(limits) = payload.rate_limits.and_then(|json| LoggedLimits::of_the_plan(json.get()))
            && !self.copied.is_being_read()
        {
            self.quota = Some((line.timestamp, limits));
        }
        if payload.kind == Some("web_search_end") {
            return self.search(SearchForm::End);
        } else if matches!(payload.item, Some(CompletedItem::WebSearch {})) {
            return self.search(SearchForm::Completed);
        }
        match (line.kind, payload.kind) {
            ("event_msg", Some(event @ ("task_started" | "user_message"))) => {
                self.marks_turns |= event == "task_started";
                if event == "task_started" || !self.marks_turns {
                    self.turn_is_over = false;
                    self.has_usage_records = false;
                    return Some(EntryKind::TurnBegins(
                        payload.turn_id.unwrap_or_else(|| line.timestamp.to_string().into()),
                    ));
                }
            }
            ("event_msg", Some("task_complete" | "turn_aborted")) => {
                (self.turn_is_over, self.ended_turn) = (true, payload.turn_id)
            }
            ("event_msg", Some("item_completed")) if matches!(payload.item, Some(CompletedItem::ExternalTool {})) => {
                return Some(EntryKind::ExternalTool);
            }
            ("event_msg", Some("item_completed"))
                if let Some(CompletedItem::UserMessage { content }) = &payload.item =>
            {
                return Some(EntryKind::Request(joined(content.iter().flat_map(|part| &part.text), "\n")));
            }
            ("session_meta", _) => return Some(EntryKind::Reverted(payload.history_base?.end_ordinal_exclusive)),
            ("event_msg", Some("item_completed")) => {
                let started = payload.started_at_ms.unwrap_or(line.timestamp.as_millisecond());
                let (status, work) = payload.item?.outcome()?;
                return Some(EntryKind::ToolEnded { call: self.tool_calls.running_at(started), status, work });
            }
            ("turn_context", _) => {
                self.pair = payload.model.map(|model| Pair::new(model, payload.effort));
                self.cwd = payload.cwd.or(self.cwd.take());
                self.permission_profile = payload.permission_profile;
                self.approves_unasked = !matches!(payload.approval_policy.as_str(), Some("never" | "on-request"));
            }
            ("token_usage_record", _) => {
                self.has_usage_records = true;
                let usage = payload.usage?;
                self.unrepeated_input = Some(usage.input_tokens);
                return self.call(usage);
            }
            ("event_msg", Some("thread_settings_applied")) => {
                (self.tier, self.states_its_tier) = (payload.thread_settings?.service_tier, true)
            }
            ("event_msg", Some("token_count")) => {
                let counters = payload.info?;
                // An event that leaves the total as it was repeats the one before.
                let is_new = self.last_total.replace(counters.total_token_usage) != Some(counters.total_token_usage);
                if self.has_usage_records {
                    self.unrepeated_input.take_if(|input| *input == counters.last_token_usage.input_tokens);
                } else if is_new {
                    return self.call(counters.last_token_usage);
                }
            }
            _ => {}
        }
        None
    }

    fn call(&self, tokens: LoggedTokens) -> Option<EntryKind> {
        let is_a_call = tokens.input_tokens > 0 && !self.copied.is_being_read();
        is_a_call.then(|| EntryKind::Call { pair: self.pair.clone(), usage: tokens.into() })
    }

    fn search(&mut self, form: SearchForm) -> Option<EntryKind> {
        let is_new = self.searches.iter().all(|count| *count <= self.searches[form as usize]);
        self.searches[form as usize] += 1;
        (is_new && !self.copied.is_being_read()).then_some(EntryKind::Search)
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
        let id = |time: &str| format!("01a2d684-{time}-7000-8000-000000000000");
        let turn = |second, time| line(second, "event_msg", json!({"type": "task_started", "turn_id": id(time)}));
        let slow = [turn(10, "0001"), count(14, 100, 100), turn(15, "0003"), count(15, 200, 300)];
        assert_eq!(calls(json!({"id": id("0002"), "forked_from_id": "a"}), &slow), [200]);
        let numbered = |ordinal, line: String| format!(r#"{{"ordinal":{ordinal},{}"#, &line[1..]);
        let marked = [numbered(1, count(14, 100, 100)), numbered(2, count(15, 200, 300))];
        assert_eq!(calls(json!({"id": "b", "subagent_history_start_ordinal": 2}), &marked), [200]);
        assert_eq!(calls(json!({"id": "b"}), &[count(5, 100, 100), count(15, 200, 300)]), [200]);
    }
}
