//! What a log can say has happened.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;

use crate::codex::wire::items::{LoggedTool, OutputKey};
use crate::terms::protocol::ToolStatus;
use crate::terms::{Pair, TurnId, Usage};

pub struct LogEntry {
    pub at: Timestamp,
    pub kind: EntryKind,
}

pub enum EntryKind {
    /// A turn begins. This has its id, or where the log has none, its time.
    TurnBegins(TurnId),
    /// Words of the user's, as they were typed or an editor sent them.
    Request(String),
    /// The thread has been taken back to before the line with this number.
    Reverted(u64),
    /// An item of the conversation, as JSON.
    Item(String),
    /// A command or a patch has ended. In code mode the wire seldom says how.
    ToolEnded {
        /// The tool call that started it, if that was read.
        call: Option<OutputKey>,
        status: ToolStatus,
        work: ToolWork,
    },
    Compacted {
        /// Whether the call before was the one that made the summary. Older logs leave that call out.
        by_last_call: bool,
    },
    Call {
        pair: Option<Pair>,
        usage: Usage,
    },
    /// A search of the web, which is billed apart.
    Search,
    /// A tool of an MCP server or of the client has run. What it did is not known, and no sandbox held it.
    ExternalTool,
}

pub enum ToolWork {
    Command(Executed),
    /// A `!command`, which is no work of the agent's.
    UsersCommand,
    Patch(BTreeMap<PathBuf, FileChange>),
}

/// What a patch did to one file.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FileChange {
    Add { content: String },
    Delete { content: String },
    Update { unified_diff: String, move_path: Option<PathBuf> },
}

pub struct Executed {
    pub script: String,
    /// The command's exit code. `None` if it was declined, or killed.
    pub exit_code: Option<i32>,
    /// Whether Codex takes every part of it for reading, searching or listing. That is a hint: `find -delete` is a search.
    pub seems_to_read: bool,
}

impl EntryKind {
    /// How a command or a patch fared, if the tool call that started it is known.
    pub fn tool(&self) -> Option<LoggedTool> {
        let Self::ToolEnded { call, status, work } = self else { return None };
        Some(LoggedTool { call: (*call)?, is_patch: matches!(work, ToolWork::Patch(_)), status: *status })
    }
}
