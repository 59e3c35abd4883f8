//! Reads the tool calls among a log's items: what a call asks for, and which call started a command or a
//! patch.
//!
//! The line that logs a command's end names no call, so [`RecentToolCalls`] goes by the time at which the command
//! started.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde::Deserialize;

use crate::codex::wire::items::OutputKey;
use crate::codex::wire::tools::called_by;

/// How many tool calls later a command may end, and still be attributed to the call that started it.
const CALLS_REMEMBERED: usize = 64;

/// The latest tool calls, oldest first, each with the time of its result, or `None` while it has none.
#[derive(Default)]
pub(super) struct RecentToolCalls(VecDeque<(OutputKey, Option<Timestamp>)>);

impl RecentToolCalls {
    /// Notes an item if it is a tool call or a tool's result. The items have to come in the order of the log.
    pub fn note(&mut self, item: &str, at: Timestamp) {
        let Ok(CallOrResult { kind, call_id }) = serde_json::from_str(item) else { return };
        let key = OutputKey::of(call_id);
        match kind {
            "custom_tool_call" | "function_call" => {
                // An earlier call that never got its result was interrupted, and starts nothing more.
                self.0.retain(|(_, answered)| answered.is_some());
                if self.0.len() == CALLS_REMEMBERED {
                    self.0.pop_front();
                }
                self.0.push_back((key, None));
            }
            "custom_tool_call_output" | "function_call_output" => {
                if let Some((_, answered)) = self.0.iter_mut().rfind(|(call, _)| *call == key) {
                    *answered = Some(at);
                }
            }
            _ => {}
        }
    }

    /// The call that was running at a time, given in milliseconds since the epoch: the oldest that had no result yet,
    /// or else the latest.
    pub fn running_at(&self, millisecond: i64) -> Option<OutputKey> {
        let running = self.0.iter().find(|(_, answered)| answered.is_none_or(|at| at.as_millisecond() > millisecond));
        running.or(self.0.back()).map(|(key, _)| *key)
    }
}

/// Whether an item is a tool call that may ask for more rights than the sandbox gives.
pub(super) fn asks_for_more_rights(item: &str) -> bool {
    let asks = |text: &str| ["sandbox_permissions", "request_permissions"].iter().any(|word| text.contains(word));
    match serde_json::from_str(item) {
        Ok(ToolCall::Script { input }) => asks(&input),
        Ok(ToolCall::Function { name, arguments }) => asks(&name) || asks(&arguments),
        Err(_) => false,
    }
}

/// How many commands an item starts. For a script, that is the number of calls that it spells out.
pub(super) fn commands_started_by(item: &str) -> usize {
    match serde_json::from_str(item) {
        Ok(ToolCall::Script { input }) => called_by(&input).filter(|tool| *tool == "exec_command").count(),
        Ok(ToolCall::Function { name, .. }) => usize::from(name == "exec_command"),
        Err(_) => 0,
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

/// A tool call or a tool's result. The two share a `call_id`.
#[derive(Deserialize)]
struct CallOrResult<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    call_id: &'a str,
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
    fn a_command_belongs_to_the_call_that_started_it() {
        let mut calls = RecentToolCalls::default();
        for (second, kind, id) in
            [(1, "custom_tool_call", "slow"), (3, "custom_tool_call_output", "slow"), (4, "custom_tool_call", "next")]
        {
            let item = json!({"type": kind, "call_id": id});
            calls.note(&item.to_string(), Timestamp::from_second(second).unwrap());
        }
        assert_eq!(calls.running_at(2_000), Some(OutputKey::of("slow")));
        assert_eq!(calls.running_at(5_000), Some(OutputKey::of("next")));
    }
}
