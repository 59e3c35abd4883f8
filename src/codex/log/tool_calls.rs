//! Which tool call started a command or a patch. Its line names no call, so its start has to tell.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde::Deserialize;

use crate::codex::wire::items::OutputKey;

/// How many calls later a command may end, and still be put down to its own.
const CALLS_REMEMBERED: usize = 64;

/// The latest tool calls, oldest first, each with the time of its result.
#[derive(Default)]
pub(super) struct ToolCalls(VecDeque<(OutputKey, Option<Timestamp>)>);

#[derive(Deserialize)]
struct CallOrResult<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    call_id: &'a str,
}

impl ToolCalls {
    /// Takes the conversation's items in order.
    pub fn note(&mut self, item: &str, at: Timestamp) {
        let Ok(CallOrResult { kind, call_id }) = serde_json::from_str(item) else { return };
        let key = OutputKey::of(call_id);
        match kind {
            "custom_tool_call" | "function_call" => {
                // One that never got its result was interrupted, and starts nothing more.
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

    pub fn running_at(&self, millisecond: i64) -> Option<OutputKey> {
        let running = self.0.iter().find(|(_, answered)| answered.is_none_or(|at| at.as_millisecond() > millisecond));
        running.or(self.0.back()).map(|(key, _)| *key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_belongs_to_the_call_that_started_it() {
        let mut calls = ToolCalls::default();
        for (second, kind, id) in
            [(1, "custom_tool_call", "slow"), (3, "custom_tool_call_output", "slow"), (4, "custom_tool_call", "next")]
        {
            let item = serde_json::json!({"type": kind, "call_id": id});
            calls.note(&item.to_string(), Timestamp::from_second(second).unwrap());
        }
        assert_eq!([2_000, 5_000].map(|at| calls.running_at(at)), ["slow", "next"].map(|id| Some(OutputKey::of(id))));
    }
}
