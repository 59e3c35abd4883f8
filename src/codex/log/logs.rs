//! Codex's own session logs. They reach gigabytes, so they are read a line at a time.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::command_log::LineReader;
use crate::codex::wire::items::OutputKey;
use crate::protocol::ToolStatus;
use crate::terms::{Effort, Pair, Usage};

/// A longer line is an image or a tool's output, and is passed over.
const LINE_LIMIT: u64 = 8 << 20;
/// A fork copies its parent's history under the time of the fork, and no real call ends this soon.
const COPIED_HISTORY: SignedDuration = SignedDuration::from_secs(1);

pub struct Log {
    pub id: String,
    pub started: Timestamp,
    pub cwd: Option<PathBuf>,
    pub origin: Origin,
    /// Whether an app-server began it, for any client.
    pub is_from_editor: bool,
    /// The thread that spawned it, whatever its role.
    pub parent: Option<String>,
    pub forked_from: Option<String>,
    /// The service tier that the thread has been set to.
    pub tier: Option<String>,
    commands: LineReader,
    /// The input of the last usage record, until a `token_count` repeats it. A compaction's is never repeated.
    unrepeated_input: Option<u64>,
    reader: Box<dyn BufRead>,
    is_fork: bool,
    pair: Option<Pair>,
    last_total: Option<Tokens>,
    /// Newer logs report each call twice, and then the older form is not counted.
    has_usage_records: bool,
    /// In the oldest logs, only the user's message shows where a turn begins.
    marks_turns: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    User,
    /// A sub-agent of this thread, with no role of its own.
    Spawned(String),
    /// A review, an approval, a memory, or a sub-agent with a role.
    Special,
}

pub enum Entry {
    /// With the turn's id, or where the log has none, its time.
    TurnBegins(String),
    /// An item of the conversation, as JSON.
    Item(String),
    Command(OutputKey, ToolStatus),
    Compacted {
        at: Timestamp,
        /// Whether the call before was the one that made the summary. Older logs leave that call out.
        by_last_call: bool,
    },
    Call {
        at: Timestamp,
        pair: Option<Pair>,
        usage: Usage,
    },
}

#[derive(Deserialize)]
struct Line<'a> {
    timestamp: Timestamp,
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    payload: &'a RawValue,
}

#[derive(Deserialize)]
struct Payload<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    id: Option<String>,
    forked_from_id: Option<String>,
    turn_id: Option<String>,
    #[serde(borrow)]
    source: Option<&'a RawValue>,
    cwd: Option<PathBuf>,
    model: Option<String>,
    #[serde(default)]
    effort: Effort,
    info: Option<Counters>,
    usage: Option<Tokens>,
    thread_settings: Option<Settings>,
}

#[derive(Deserialize)]
struct Settings {
    service_tier: Option<String>,
}

#[derive(Deserialize)]
struct Counters {
    total_token_usage: Tokens,
    last_token_usage: Tokens,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
struct Tokens {
    input_tokens: u64,
    cached_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
    output_tokens: u64,
    reasoning_output_tokens: Option<u64>,
}

/// Live sessions before archived ones, and a plain file before its compressed twin.
pub fn files(codex_home: &Path) -> impl Iterator<Item = PathBuf> {
    let entries =
        ["sessions", "archived_sessions"].map(|name| walkdir::WalkDir::new(codex_home.join(name)).sort_by_file_name());
    let is_log =
        |path: &PathBuf| [".jsonl", ".jsonl.zst"].iter().any(|ending| path.to_string_lossy().ends_with(ending));
    entries.into_iter().flatten().flatten().map(walkdir::DirEntry::into_path).filter(is_log)
}

impl Origin {
    fn of(source: &RawValue) -> Self {
        let source: serde_json::Value = serde_json::from_str(source.get()).unwrap_or_default();
        let Some(subagent) = source.get("subagent") else { return Self::User };
        let spawn = &subagent["thread_spawn"];
        match spawn["parent_thread_id"].as_str() {
            Some(parent) if spawn["agent_role"].is_null() => Self::Spawned(parent.to_owned()),
            _ => Self::Special,
        }
    }
}

fn parent_in(source: &RawValue) -> Option<String> {
    let source: serde_json::Value = serde_json::from_str(source.get()).ok()?;
    source["subagent"]["thread_spawn"]["parent_thread_id"].as_str().map(Into::into)
}

impl Log {
    /// `None` for a file that does not begin as a session does.
    pub fn open(path: &Path) -> Option<Self> {
        let file = crate::platform::files::open(path).ok()?;
        let mut reader: Box<dyn BufRead> = match path.extension().is_some_and(|ending| ending == "zst") {
            true => Box::new(BufReader::new(zstd::Decoder::new(file).ok()?)),
            false => Box::new(BufReader::with_capacity(256 << 10, file)),
        };
        let mut bytes = Vec::new();
        read_line(&mut reader, &mut bytes).ok()?;
        let line: Line<'_> =
            serde_json::from_slice(&bytes).ok().filter(|line: &Line<'_>| line.kind == "session_meta")?;
        let meta: Payload<'_> = serde_json::from_str(line.payload.get()).ok()?;
        Some(Self {
            id: meta.id?,
            started: line.timestamp,
            cwd: meta.cwd,
            origin: meta.source.map_or(Origin::User, Origin::of),
            is_from_editor: meta.source.is_some_and(|source| source.get() == r#""vscode""#),
            tier: None,
            commands: LineReader::default(),
            unrepeated_input: None,
            is_fork: meta.forked_from_id.is_some(),
            parent: meta.source.and_then(parent_in),
            forked_from: meta.forked_from_id,
            reader,
            pair: None,
            last_total: None,
            has_usage_records: false,
            marks_turns: false,
        })
    }

    /// The next thing that happened. A line that cannot be understood is passed over.
    pub fn next(&mut self, with_items: bool) -> Option<Entry> {
        let mut bytes = Vec::new();
        while read_line(&mut self.reader, &mut bytes).ok()? > 0 {
            if with_items && let Some((call, status)) = self.commands.status_in(&bytes) {
                return Some(Entry::Command(call, status));
            }
            let is_item = memchr::memmem::find(&bytes[..bytes.len().min(100)], b"\"type\":\"response_item\"").is_some();
            if let Some(entry) = (with_items || !is_item).then(|| self.understand(&bytes, with_items)).flatten() {
                return Some(entry);
            }
        }
        None
    }

    fn understand(&mut self, bytes: &[u8], with_items: bool) -> Option<Entry> {
        let line: Line<'_> = serde_json::from_slice(bytes).ok()?;
        match line.kind {
            "response_item" => {
                return with_items.then(|| Entry::Item(line.payload.get().to_owned()));
            }
            "compacted" => {
                return Some(Entry::Compacted {
                    at: line.timestamp,
                    by_last_call: self.unrepeated_input.take().is_some(),
                });
            }
            _ => {}
        }
        let payload: Payload<'_> = serde_json::from_str(line.payload.get()).ok()?;
        let tokens = match (line.kind, payload.kind) {
            ("event_msg", Some(event @ ("task_started" | "user_message"))) => {
                self.marks_turns |= event == "task_started";
                let begins_turn = event == "task_started" || !self.marks_turns;
                return begins_turn
                    .then(|| Entry::TurnBegins(payload.turn_id.unwrap_or_else(|| line.timestamp.to_string())));
            }
            ("session_meta", _) => {
                self.is_fork |= payload.id? != self.id;
                return None;
            }
            ("turn_context", _) => {
                self.pair = payload.model.map(|model| Pair::new(model, payload.effort));
                self.cwd = payload.cwd.or(self.cwd.take());
                return None;
            }
            ("token_usage_record", _) => {
                self.has_usage_records = true;
                let usage = payload.usage?;
                self.unrepeated_input = Some(usage.input_tokens);
                usage
            }
            ("event_msg", Some("thread_settings_applied")) => {
                self.tier = payload.thread_settings?.service_tier;
                return None;
            }
            ("event_msg", Some("token_count")) if self.has_usage_records => {
                let repeated = payload.info?.last_token_usage.input_tokens;
                self.unrepeated_input.take_if(|input| *input == repeated);
                return None;
            }
            ("event_msg", Some("token_count")) => {
                let counters = payload.info?;
                // An event that leaves the total as it was repeats the one before.
                let is_new = self.last_total.replace(counters.total_token_usage) != Some(counters.total_token_usage);
                is_new.then_some(counters.last_token_usage)?
            }
            _ => return None,
        };
        let age = line.timestamp.duration_since(self.started);
        let is_copied = age.is_negative() || (self.is_fork && age < COPIED_HISTORY);
        (tokens.input_tokens > 0 && !is_copied).then(|| Entry::Call {
            at: line.timestamp,
            pair: self.pair.clone(),
            usage: tokens.into(),
        })
    }
}

/// Keeps the start of a line that is too long, which then fails to parse.
fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<usize> {
    line.clear();
    let length = reader.take(LINE_LIMIT).read_until(b'\n', line)?;
    if !line.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
    }
    Ok(length)
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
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
    use serde_json::{Value, json};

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
                    let mut log = Log::open(&folder.path().join(name)).unwrap();
                    let inputs = std::iter::from_fn(|| log.next(false)).filter_map(|entry| match entry {
                        Entry::Call { usage, .. } => usage.input_tokens,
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
