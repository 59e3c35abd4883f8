//! How each command and patch fared, from Codex's log of a running thread. In code mode the wire seldom says.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;

use crate::codex::wire::items::OutputKey;
use crate::platform::files;
use crate::protocol::ToolStatus;

/// A resumed thread's log can hold gigabytes, of which only the end is of use.
const MOST_BYTES_AT_ONCE: u64 = 8 << 20;
/// How many calls later a command may end, and still be put down to its own.
const CALLS_REMEMBERED: usize = 64;

pub struct CommandLog {
    path: PathBuf,
    read_up_to: u64,
    pub reader: LineReader,
}

#[derive(Default)]
pub struct LineReader {
    /// The latest tool calls, oldest first, each with the time of its result.
    calls: VecDeque<(OutputKey, Option<Timestamp>)>,
    /// Whether the thread's last turn has ended, however it did.
    pub turn_is_over: bool,
}

#[derive(Deserialize)]
struct Line<'a> {
    timestamp: Timestamp,
    #[serde(borrow)]
    payload: Payload<'a>,
}

#[derive(Deserialize)]
struct Payload<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    call_id: Option<&'a str>,
    started_at_ms: Option<i64>,
    #[serde(borrow)]
    item: Option<Finished<'a>>,
}

#[derive(Deserialize)]
struct Finished<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    status: Option<&'a str>,
}

/// `None` for a thread that has no log, as with `--ephemeral`.
pub fn file_of(codex_home: &Path, thread: &str) -> Option<PathBuf> {
    let ending = format!("-{thread}.jsonl");
    let newest_first =
        walkdir::WalkDir::new(codex_home.join("sessions")).sort_by(|a, b| b.file_name().cmp(a.file_name()));
    let file = newest_first.into_iter().flatten().find(|file| file.file_name().to_string_lossy().ends_with(&ending))?;
    Some(file.into_path())
}

impl CommandLog {
    pub fn find(codex_home: &Path, thread: &str) -> Option<Self> {
        Some(Self { path: file_of(codex_home, thread)?, read_up_to: 0, reader: LineReader::default() })
    }

    /// The statuses that have been logged since the last look, each with the tool call that it belongs to.
    pub fn read_on(&mut self) -> Option<Vec<(OutputKey, ToolStatus)>> {
        let file = files::open(&self.path).ok()?;
        let length = file.metadata().ok()?.len();
        self.read_up_to = self.read_up_to.clamp(length.saturating_sub(MOST_BYTES_AT_ONCE), length);
        let mut reader = BufReader::new(file);
        reader.seek(SeekFrom::Start(self.read_up_to)).ok()?;
        let mut statuses = Vec::new();
        let mut line = Vec::new();
        // A line that is still being written is left for the next look.
        while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            self.read_up_to += line.len() as u64;
            statuses.extend(self.reader.status_in(&line));
            line.clear();
        }
        Some(statuses)
    }
}

impl LineReader {
    /// Takes the log's lines in order. A command's line names no call, so its start has to tell.
    pub fn status_in(&mut self, line: &[u8]) -> Option<(OutputKey, ToolStatus)> {
        let Line { timestamp, payload } = serde_json::from_slice(line).ok()?;
        match payload.kind {
            "custom_tool_call" | "function_call" => {
                // One that never got its result was interrupted, and starts nothing more.
                self.calls.retain(|(_, answered)| answered.is_some());
                if self.calls.len() == CALLS_REMEMBERED {
                    self.calls.pop_front();
                }
                self.calls.push_back((OutputKey::of(payload.call_id?), None));
                None
            }
            "custom_tool_call_output" | "function_call_output" => {
                let key = OutputKey::of(payload.call_id?);
                self.calls.iter_mut().rfind(|(call, _)| *call == key)?.1 = Some(timestamp);
                None
            }
            "task_started" | "task_complete" | "turn_aborted" => {
                self.turn_is_over = payload.kind != "task_started";
                None
            }
            "item_completed" => {
                let item = payload.item.filter(|item| matches!(item.kind, "CommandExecution" | "FileChange"))?;
                let status = if item.status? == "completed" { ToolStatus::Completed } else { ToolStatus::Failed };
                let started = payload.started_at_ms.unwrap_or(timestamp.as_millisecond());
                let was_running =
                    |answered: &Option<Timestamp>| answered.is_none_or(|at| at.as_millisecond() > started);
                let (key, _) = self.calls.iter().find(|(_, answered)| was_running(answered)).or(self.calls.back())?;
                Some((*key, status))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::{Value, json};

    use super::*;

    fn line(second: i64, payload: Value) -> String {
        json!({"timestamp": Timestamp::from_second(second).unwrap(), "payload": payload}).to_string() + "\n"
    }

    fn command(started: i64, ended: i64, status: &str) -> String {
        let item = json!({"type": "CommandExecution", "status": status});
        line(ended, json!({"type": "item_completed", "item": item, "started_at_ms": started * 1000}))
    }

    #[test]
    fn a_command_belongs_to_the_call_that_started_it_and_half_a_line_waits() {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(home.path().join("sessions/2026")).unwrap();
        let mut file = std::fs::File::create(home.path().join("sessions/2026/rollout-1-t.jsonl")).unwrap();
        assert!(CommandLog::find(home.path(), "other").is_none());
        let mut log = CommandLog::find(home.path(), "t").unwrap();

        let own = command(5, 7, "completed");
        let (half, rest) = own.split_at(20);
        let lines = [
            line(1, json!({"type": "custom_tool_call", "call_id": "slow"})),
            line(3, json!({"type": "custom_tool_call_output", "call_id": "slow"})),
            line(4, json!({"type": "custom_tool_call", "call_id": "next"})),
            command(2, 6, "failed"),
        ];
        write!(file, "{}{half}", lines.concat()).unwrap();
        assert_eq!(log.read_on().unwrap(), [(OutputKey::of("slow"), ToolStatus::Failed)]);
        write!(file, "{rest}").unwrap();
        assert_eq!(log.read_on().unwrap(), [(OutputKey::of("next"), ToolStatus::Completed)]);
    }
}
