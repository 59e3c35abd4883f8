//! Declares, for serde, the parts of a log's lines that we read. The fields have Codex's names.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::entry::{ExecutedCommand, FileChange, ToolWork};
use crate::terms::protocol::ToolStatus;
use crate::terms::{Effort, ThreadId, TurnId, Usage};

/// One line of a log. The payload is left unparsed until its type says that it is wanted.
#[derive(Deserialize)]
pub(super) struct LogLine<'a> {
    pub timestamp: Timestamp,
    /// The line's number. Older versions do not number their lines.
    pub ordinal: Option<u64>,
    #[serde(rename = "type")]
    pub kind: &'a str,
    #[serde(borrow)]
    pub payload: &'a RawValue,
}

/// The fields that we read from a line's payload, for all types of line together.
#[derive(Deserialize)]
pub(super) struct LogPayload<'a> {
    /// The type of event, in an `event_msg` line.
    #[serde(rename = "type")]
    pub kind: Option<&'a str>,
    pub id: Option<ThreadId>,
    pub forked_from_id: Option<ThreadId>,
    /// The number of the first line that is not copied from the parent's log.
    pub subagent_history_start_ordinal: Option<u64>,
    pub history_base: Option<HistoryBase>,
    pub turn_id: Option<TurnId>,
    /// What began the thread: the name of an interface, or an object that describes a sub-agent.
    #[serde(default)]
    pub source: Value,
    pub cwd: Option<PathBuf>,
    pub model: Option<String>,
    #[serde(default)]
    pub effort: Effort,
    /// The usage in a `token_count` event.
    pub info: Option<TokenCounters>,
    /// The usage in a `token_usage_record` line.
    pub usage: Option<LoggedTokens>,
    pub thread_settings: Option<ThreadSettings>,
    pub permission_profile: Option<Value>,
    #[serde(default)]
    pub approval_policy: Value,
    /// When a completed item began, in milliseconds since the epoch.
    pub started_at_ms: Option<i64>,
    pub item: Option<CompletedItem>,
    pub git: Option<Checkout>,
    #[serde(borrow)]
    pub rate_limits: Option<&'a RawValue>,
}

/// The state of the repository when a thread began.
#[derive(Deserialize)]
pub(super) struct Checkout {
    pub commit_hash: Option<String>,
}

/// What an `item_completed` event says has ended. An item of any other type fails to parse, and is passed over.
#[derive(Deserialize)]
#[serde(tag = "type")]
pub(super) enum CompletedItem {
    WebSearch {},
    UserMessage {
        content: Vec<MessagePart>,
    },
    #[serde(rename = "McpToolCall", alias = "DynamicToolCall")]
    ExternalTool {},
    CommandExecution {
        status: String,
        command: Vec<String>,
        exit_code: Option<i32>,
        source: Option<String>,
        #[serde(default)]
        parsed_cmd: Vec<CommandPart>,
    },
    FileChange {
        status: String,
        #[serde(default)]
        changes: BTreeMap<PathBuf, FileChange>,
    },
}

impl CompletedItem {
    /// How a command or a patch fared, and what it was. `None` for any other item.
    pub fn outcome(self) -> Option<(ToolStatus, ToolWork)> {
        let (status, work) = match self {
            Self::WebSearch {} | Self::UserMessage { .. } | Self::ExternalTool {} => return None,
            Self::FileChange { status, changes } => (status, ToolWork::Patch(changes)),
            Self::CommandExecution { status, source: Some(source), .. } if source == "user_shell" => {
                (status, ToolWork::UsersCommand)
            }
            Self::CommandExecution { status, command, exit_code, parsed_cmd, .. } => {
                let seems_to_read = !parsed_cmd.is_empty() && !parsed_cmd.contains(&CommandPart::Unknown);
                let script = match command.as_slice() {
                    [_shell, flag, script] if matches!(flag.as_str(), "-c" | "-lc") => script.clone(),
                    words => words.join(" "),
                };
                (status, ToolWork::Command(ExecutedCommand { script, exit_code, seems_to_read }))
            }
        };
        Some((if status == "completed" { ToolStatus::Completed } else { ToolStatus::Failed }, work))
    }
}

/// One part of a user's message. An image has no text.
#[derive(Deserialize)]
pub(super) struct MessagePart {
    pub text: Option<String>,
}

/// The place in a thread's earlier files from which a new file goes on, after a revert.
#[derive(Deserialize)]
pub(super) struct HistoryBase {
    pub end_ordinal_exclusive: u64,
}

/// What Codex takes one part of a command line to be for.
#[derive(PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum CommandPart {
    Read,
    Search,
    ListFiles,
    #[serde(other)]
    Unknown,
}

/// The settings in a `thread_settings_applied` event.
#[derive(Deserialize)]
pub(super) struct ThreadSettings {
    pub service_tier: Option<String>,
}

/// The usage in a `token_count` event: the thread's running total, and that of the latest call.
#[derive(Deserialize)]
pub(super) struct TokenCounters {
    pub total_token_usage: LoggedTokens,
    pub last_token_usage: LoggedTokens,
}

/// A count of tokens, as a log has it.
#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(super) struct LoggedTokens {
    pub input_tokens: u64,
    pub cached_input_tokens: Option<u64>,
    pub cache_write_input_tokens: Option<u64>,
    pub output_tokens: u64,
    pub reasoning_output_tokens: Option<u64>,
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
