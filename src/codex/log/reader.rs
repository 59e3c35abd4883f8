//! Reads one thread's log as a series of entries. A line that cannot be understood is passed over.

use std::path::PathBuf;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde_json::Value;

use super::counting::{CallCounter, CopiedHistory, SearchCounter, SearchForm};
use super::entry::{EntryKind, LogEntry};
use super::lines::{LogLines, is_torn};
use super::shapes::{CompletedItem, LogLine, LogPayload, LoggedTokens};
use super::tool_calls::RecentToolCalls;
use crate::codex::wire::{paid_tools, quota};
use crate::platform::text::joined;
use crate::terms::{PaidTool, Pair, QuotaWindow, ThreadId, TurnId};

/// A reader of one thread's log, which yields its entries as an iterator.
///
/// The fields describe the thread as of the latest line read, so its folder, tier and rights change along the way.
/// After the iterator has returned `None`, it yields more if the log grows.
pub struct Log {
    pub id: ThreadId,
    pub started: Timestamp,
    /// The folder that the thread works in.
    pub cwd: Option<PathBuf>,
    pub origin: ThreadOrigin,
    /// Whether an app-server began the thread, for an editor or any other client.
    pub is_from_editor: bool,
    /// The thread that spawned this one, whatever role it was given.
    pub parent: Option<ThreadId>,
    /// The thread whose history this one began with.
    pub forked_from: Option<ThreadId>,
    /// The service tier that the thread has been set to.
    pub tier: Option<String>,
    /// Whether the log is known to come from a Codex that logs tiers. If it is not, an empty [`Self::tier`] means that
    /// the tier is unknown.
    pub states_its_tier: bool,
    /// Codex's permission profile, which says what the agent's commands may reach.
    pub permission_profile: Option<Value>,
    /// Whether the approval policy can let a command out of the sandbox though the agent did not ask for that. Only
    /// `never` and `on-request` cannot.
    pub approves_unasked: bool,
    /// Whether the thread's last turn has ended, however it did.
    pub turn_is_over: bool,
    /// The latest turn to have ended, though another may have begun.
    pub ended_turn: Option<TurnId>,
    /// Whether to pass over the thread's items and the agent's commands, which are most of a log. The caller sets this
    /// for speed. Turns, requests, patches, calls and searches are still read.
    pub skips_items_and_commands: bool,
    /// The latest figures on how much of the ChatGPT plan is used, with the time at which they were logged. A separate
    /// allowance, such as one model's, is left out.
    pub quota: Option<(Timestamp, Vec<QuotaWindow>)>,
    /// The commit that was checked out when the thread began.
    pub commit: Option<String>,
    lines: LogLines,
    copied: CopiedHistory,
    calls: CallCounter,
    searches: SearchCounter,
    tool_calls: RecentToolCalls,
    /// Whether a line was passed over that is no JSON.
    has_torn_line: bool,
    /// The pair that Codex asks for in the current turn. A report of usage does not name its model.
    pair: Option<Pair>,
    /// Whether the log has `task_started` events. In the oldest logs, only the user's message shows where a turn
    /// begins.
    marks_turns: bool,
}

impl Log {
    /// Opens a log from a thread's files, oldest first. `None` if they do not begin with a `session_meta` line.
    pub fn open(files: Vec<PathBuf>) -> Option<Self> {
        let mut lines = LogLines::default();
        lines.extend_to(files);
        let mut bytes = Vec::new();
        lines.read(&mut bytes);
        let line: LogLine<'_> = serde_json::from_slice(&bytes).ok()?;
        if line.kind != "session_meta" {
            return None;
        }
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
            skips_items_and_commands: false,
            quota: None,
            commit: meta.git.and_then(|git| git.commit_hash),
            calls: CallCounter::default(),
            searches: SearchCounter::default(),
            tool_calls: RecentToolCalls::default(),
            has_torn_line: false,
            states_its_tier: false,
            parent: parent_in(&meta.source),
            forked_from: meta.forked_from_id,
            lines,
            pair: None,
            marks_turns: false,
        })
    }

    /// Takes the list of the thread's files as it is now, so that reading goes on into any that is new.
    pub fn extend_to(&mut self, files: Vec<PathBuf>) {
        self.lines.extend_to(files);
    }

    /// Skips ahead until at most this many bytes are left to read. Returns whether anything was skipped.
    pub fn keep_last(&mut self, bytes: u64) -> bool {
        self.lines.keep_last(bytes)
    }

    /// Whether some file could not be read to its end.
    pub fn has_failed(&self) -> bool {
        self.lines.has_failed
    }

    /// Whether the current turn's calls come before the tools that they ran. They do where Codex writes usage records.
    /// An older Codex reports a call's usage only after its tools.
    pub fn gives_calls_before_their_tools(&self) -> bool {
        self.calls.has_usage_records
    }

    /// The number of the latest line read, if this Codex numbers them.
    pub(super) fn ordinal(&self) -> Option<u64> {
        self.copied.ordinal
    }

    /// Whether a call may be missing from what has been read.
    pub fn has_gaps(&self) -> bool {
        self.has_failed() || self.has_torn_line || self.lines.ends_torn
    }

    /// Updates what is known of the thread from one line, and returns the entry that the line makes, if any.
    fn understand(&mut self, line: &LogLine<'_>) -> Option<EntryKind> {
        self.copied.reach(line);
        self.states_its_tier |= line.ordinal.is_some();
        match line.kind {
            "response_item" => return self.understand_item(line),
            "compacted" => return Some(EntryKind::Compacted { by_last_call: self.calls.note_compaction() }),
            _ => {}
        }
        let payload: LogPayload<'_> = serde_json::from_str(line.payload.get()).ok()?;
        self.copied.note(line.kind, &payload);
        if let Some(windows) = payload.rate_limits.and_then(|json| quota::from_log(json.get()))
            && !self.copied.covers_latest_line()
        {
            self.quota = Some((line.timestamp, windows));
        }
        if payload.kind == Some("web_search_end") {
            return self.search(SearchForm::End);
        } else if matches!(payload.item, Some(CompletedItem::WebSearch {})) {
            return self.search(SearchForm::Completed);
        }
        match line.kind {
            "event_msg" => self.understand_event(payload, line.timestamp),
            "session_meta" => Some(EntryKind::Reverted(payload.history_base?.end_ordinal_exclusive)),
            "token_usage_record" => {
                let tokens = self.calls.note_record(payload.usage)?;
                self.call(tokens)
            }
            "turn_context" => {
                self.pair = payload.model.map(|model| Pair::new(model, payload.effort));
                self.cwd = payload.cwd.or(self.cwd.take());
                self.permission_profile = payload.permission_profile;
                self.approves_unasked = !matches!(payload.approval_policy.as_str(), Some("never" | "on-request"));
                None
            }
            _ => None,
        }
    }

    fn understand_item(&mut self, line: &LogLine<'_>) -> Option<EntryKind> {
        let item = line.payload.get();
        if self.skips_items_and_commands {
            let is_a_search = paid_tools::in_item(item) == Some(PaidTool::WebSearch);
            return if is_a_search { self.search(SearchForm::Item) } else { None };
        }
        self.tool_calls.note(item, line.timestamp);
        Some(EntryKind::Item(item.to_owned()))
    }

    fn understand_event(&mut self, event: LogPayload<'_>, at: Timestamp) -> Option<EntryKind> {
        match event.kind? {
            "task_started" => {
                self.marks_turns = true;
                Some(self.begin_turn(event.turn_id, at))
            }
            "user_message" if !self.marks_turns => Some(self.begin_turn(event.turn_id, at)),
            "task_complete" | "turn_aborted" => {
                self.turn_is_over = true;
                self.ended_turn = event.turn_id;
                None
            }
            "item_completed" => match event.item? {
                CompletedItem::ExternalTool {} => Some(EntryKind::ExternalTool),
                CompletedItem::UserMessage { content } => {
                    Some(EntryKind::Request(joined(content.iter().flat_map(|part| &part.text), "\n")))
                }
                item => {
                    let (status, work) = item.outcome()?;
                    let started = event.started_at_ms.unwrap_or(at.as_millisecond());
                    Some(EntryKind::ToolEnded { call: self.tool_calls.running_at(started), status, work })
                }
            },
            "thread_settings_applied" => {
                self.tier = event.thread_settings?.service_tier;
                self.states_its_tier = true;
                None
            }
            "token_count" => {
                let tokens = self.calls.note_count(event.info?)?;
                self.call(tokens)
            }
            _ => None,
        }
    }

    fn begin_turn(&mut self, id: Option<TurnId>, at: Timestamp) -> EntryKind {
        self.turn_is_over = false;
        self.calls.begin_turn();
        EntryKind::TurnBegins(id.unwrap_or_else(|| at.to_string().into()))
    }

    /// The entry for a model call, unless it read no input or is a fork's copy of its parent's.
    fn call(&self, tokens: LoggedTokens) -> Option<EntryKind> {
        let is_a_call = tokens.input_tokens > 0 && !self.copied.covers_latest_line();
        is_a_call.then(|| EntryKind::Call { pair: self.pair.clone(), usage: tokens.into() })
    }

    /// The entry for a web search, unless it has been counted or is a fork's copy of its parent's.
    fn search(&mut self, form: SearchForm) -> Option<EntryKind> {
        let is_new = self.searches.note(form);
        (is_new && !self.copied.covers_latest_line()).then_some(EntryKind::Search)
    }
}

impl Iterator for Log {
    type Item = LogEntry;

    fn next(&mut self) -> Option<LogEntry> {
        let mut bytes = Vec::new();
        while self.lines.read(&mut bytes) {
            if self.skips_items_and_commands && says_nothing_of_usage(&bytes) {
                continue;
            }
            match serde_json::from_slice(&bytes) {
                Ok(line) => {
                    if let Some(kind) = self.understand(&line) {
                        return Some(LogEntry { at: line.timestamp, kind });
                    }
                }
                Err(error) => self.has_torn_line |= !error.is_data() && is_torn(&bytes),
            }
        }
        None
    }
}

/// Who began a thread, and what for.
#[derive(Clone, Debug, PartialEq)]
pub enum ThreadOrigin {
    /// The user began the thread, through any interface.
    User,
    /// The thread is a sub-agent of the given one, with no role of its own.
    Spawned(ThreadId),
    /// Codex began the thread for a review, an approval or a memory, or as a sub-agent with a role.
    Special,
}

impl ThreadOrigin {
    /// Reads the `source` in a log's first line.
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

/// Whether a line can be skipped unparsed when only usage is wanted. Its type is looked for in its first bytes alone,
/// so a line that is written in another way is parsed to find out.
fn says_nothing_of_usage(line: &[u8]) -> bool {
    static BULKY: LazyLock<[Finder<'_>; 3]> = LazyLock::new(|| {
        [r#""type":"response_item""#, r#""type":"item_completed""#, r#""type":"exec_command_end""#].map(Finder::new)
    });
    static WANTED: LazyLock<[Finder<'_>; 4]> =
        LazyLock::new(|| ["web_search_call", "WebSearch", "UserMessage", "FileChange"].map(Finder::new));
    static OPENING: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#"{"timestamp":""#));

    const START_BYTES: usize = 320;

    let is_in_start = |mark: &Finder<'_>| mark.find(&line[..line.len().min(START_BYTES)]).is_some();
    // A torn line has no newline, so the next line is joined to it. That one may report a call.
    let holds_another_line = || OPENING.find(&line[1..]).is_some();
    BULKY.iter().any(is_in_start) && !WANTED.iter().any(is_in_start) && !holds_another_line()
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
