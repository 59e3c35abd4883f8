//! Defines the entries that a [`Log`](super::Log) yields, which are the same whichever version of Codex wrote
//! it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;

use crate::codex::wire::items::{LoggedOutcome, OutputKey};
use crate::terms::protocol::ToolStatus;
use crate::terms::{Pair, TurnId, Usage};

/// One thing that happened in a thread, with the time at which Codex logged it.
pub struct LogEntry {
    pub at: Timestamp,
    pub kind: EntryKind,
}

/// What a [`LogEntry`] says has happened.
pub enum EntryKind {
    /// A turn begins. Where the log gives the turn no id, its time stands in for one.
    TurnBegins(TurnId),
    /// Words of the user's, as they were typed or an editor sent them.
    Request(String),
    /// The thread has been taken back to before the line with this number.
    Reverted(u64),
    /// An item of the thread's history, as JSON.
    Item(String),
    /// A command or a patch has ended. In code mode the wire seldom says how.
    ToolEnded {
        /// The tool call that started the command or the patch, if that call was read.
        call: Option<OutputKey>,
        status: ToolStatus,
        work: ToolWork,
    },
    /// Codex has replaced the thread's history with a summary.
    Compacted {
        /// Whether the latest [`Self::Call`] was the one that made the summary. Older logs leave that call out.
        by_last_call: bool,
    },
    /// A model call has ended. The calls that a fork has copied from its parent's log make no entry.
    Call {
        /// The pair that Codex asked for. Behind our proxy, another may have served the call.
        pair: Option<Pair>,
        usage: Usage,
    },
    /// A search of the web, which is billed apart.
    Search,
    /// A tool of an MCP server or of the client has run. What it did is not known, and no sandbox held it.
    ExternalTool,
}

impl EntryKind {
    /// How a command or a patch fared, if the tool call that started it is known.
    pub fn tool(&self) -> Option<LoggedOutcome> {
        let Self::ToolEnded { call, status, work } = self else { return None };
        Some(LoggedOutcome { call: (*call)?, is_patch: matches!(work, ToolWork::Patch(_)), status: *status })
    }
}

/// What a tool that has ended was doing.
pub enum ToolWork {
    /// A command of the agent's.
    Command(ExecutedCommand),
    /// A command that the user typed as `!command`, which is no work of the agent's.
    UsersCommand,
    /// A patch, with what it does to each file, by absolute path.
    Patch(BTreeMap<PathBuf, FileChange>),
}

/// What a patch did to one file.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FileChange {
    /// The file was written whole. Codex does not say whether it existed before.
    Add { content: String },
    /// The file was removed, and this is the text that it had.
    Delete { content: String },
    /// The file was edited, and perhaps moved.
    Update { unified_diff: String, move_path: Option<PathBuf> },
}

/// A command that the agent ran.
#[derive(Clone)]
pub struct ExecutedCommand {
    /// The command line, without the `bash -lc` or the like around it.
    pub script: String,
    /// The command's exit code. `None` if it was declined, or killed.
    pub exit_code: Option<i32>,
    /// Whether Codex takes every part of the command for reading, searching or listing. That is only a hint: `find
    /// -delete` counts as a search.
    pub seems_to_read: bool,
}
