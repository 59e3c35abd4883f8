//! The commands that a thread's agent ran, from Codex's log.

use std::io::{BufRead, BufReader};
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;

use crate::platform::files;

#[derive(Debug, PartialEq)]
pub struct Executed {
    pub ended: Timestamp,
    pub script: String,
    /// Absent if it was declined, or killed.
    pub exit_code: Option<i32>,
}

#[derive(Deserialize)]
struct Line {
    timestamp: Timestamp,
    payload: Payload,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Payload {
    ItemCompleted { item: Item },
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Item {
    CommandExecution { command: Vec<String>, exit_code: Option<i32>, source: Option<String> },
}

/// `None` if the log cannot be read.
pub fn since(log: &Path, start: Timestamp) -> Option<Vec<Executed>> {
    let lines = BufReader::new(files::open(log).ok()?).split(b'\n').map_while(Result::ok);
    Some(lines.filter_map(|line| Executed::in_line(&line)).filter(|executed| executed.ended >= start).collect())
}

impl Executed {
    fn in_line(line: &[u8]) -> Option<Self> {
        memchr::memmem::find(line, b"\"CommandExecution\"")?;
        let Line { timestamp, payload: Payload::ItemCompleted { item } } = serde_json::from_slice(line).ok()?;
        let Item::CommandExecution { command, exit_code, source } = item;
        // A `!command` is the user's own.
        if source.as_deref() == Some("user_shell") {
            return None;
        }
        let script = match command.as_slice() {
            [_shell, flag, script] if matches!(flag.as_str(), "-c" | "-lc") => script.clone(),
            words => words.join(" "),
        };
        Some(Self { ended: timestamp, script, exit_code })
    }
}
