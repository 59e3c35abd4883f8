//! The Stop hook: how it is injected for one run, and what passes through it.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toml::{Table, Value};

use super::launch::overrides::{Override, table};
use crate::platform::system;
use crate::platform::token::sha256_hex;
use crate::terms::{Cause, ThreadId, TurnId};

pub const FEATURE: &str = "hooks";
const STATUS: &str = "route-codex is verifying";
/// A day. Each check and the judge have limits of their own, which always come first.
const TIMEOUT_SECONDS: i64 = 86_400;
const SERVER: &str = "route_codex_hook";

/// How Codex reaches us when a turn stops.
pub enum Handler {
    /// Run by the user's shell.
    Command(String),
    /// An MCP server, for a shell that would print into the hook's reply, or that we cannot quote for.
    Server { url: String },
}

impl Handler {
    /// Codex trusts a hook by the digest of exactly these fields.
    fn definition(&self) -> serde_json::Value {
        match self {
            Self::Command(command) => {
                json!({"async": false, "command": command, "statusMessage": STATUS, "timeout": TIMEOUT_SECONDS, "type": "command"})
            }
            Self::Server { .. } => json!({
                "input": {"session_id": "${session_id}", "transcript_path": "${transcript_path}", "turn_id": "${turn_id}"},
                "server": SERVER,
                "statusMessage": STATUS,
                "timeout": TIMEOUT_SECONDS,
                "tool": "stop",
                "type": "mcp_tool",
            }),
        }
    }
}

/// Adds our hooks, and trusts those alone. A `-c` replaces an earlier one of its key, so we repeat
/// `theirs`, the hooks already on the command line. The greeting is shown in the TUI, whose screen
/// hides whatever was printed before it.
pub fn inject(stop: &Handler, greeting: Option<&str>, theirs: &Table) -> Result<Vec<Override>> {
    let mut hooks = vec![("Stop", "stop", stop.definition())];
    let mut overrides = Vec::new();
    match (stop, greeting) {
        (Handler::Server { url }, _) => {
            overrides.push(Override::named("mcp_servers", SERVER, "url", url.as_str()));
            overrides.push(Override::named("mcp_servers", SERVER, "tool_timeout_sec", TIMEOUT_SECONDS));
        }
        (Handler::Command(_), Some(greeting)) => {
            let print = system::command_that_prints(&json!({"systemMessage": greeting}).to_string())?;
            hooks.push(("SessionStart", "session_start", Handler::Command(print).definition()));
        }
        (Handler::Command(_), None) => {}
    }
    let mut state = theirs.get("state").and_then(Value::as_table).cloned().unwrap_or_default();
    for (key, event, handler) in hooks {
        let mut groups = theirs.get(key).and_then(Value::as_array).cloned().unwrap_or_default();
        // Compact, with its keys in order.
        let digest = sha256_hex(json!({"event_name": event, "hooks": [handler]}).to_string());
        let id = format!("{}:{event}:{}:0", system::COMMAND_LINE_LAYER, groups.len());
        state.insert(id, table("trusted_hash", format!("sha256:{digest}")).into());
        groups.push(table("hooks", vec![Value::try_from(handler)?]).into());
        overrides.push(Override::new(&format!("hooks.{key}"), groups));
    }
    overrides.push(Override::new("hooks.state", state));
    Ok(overrides)
}

/// What we take from the hook's input. The agent's last message is there too, and is left there.
#[derive(Debug, Serialize, Deserialize)]
pub struct Stop {
    #[serde(rename = "session_id")]
    pub thread: Option<ThreadId>,
    pub turn_id: TurnId,
    pub transcript_path: Option<PathBuf>,
}

#[derive(Debug, Default, Serialize)]
pub struct StopReply {
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(rename = "systemMessage", skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

impl StopReply {
    /// Lets the turn end. The TUI shows the message.
    pub fn allow(message: Option<String>) -> Self {
        Self { message, ..Self::default() }
    }

    /// Continues the turn, with the facts as the agent's next input.
    pub fn correct(correction: Correction, facts: &str, message: Option<String>) -> Self {
        let Correction { cycle, cause } = correction;
        Self { decision: Some("block"), reason: Some(format!("{MARK}{cycle}, cause: {cause}]\n{facts}")), message }
    }
}

const MARK: &str = "[route-codex correction ";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Correction {
    pub cycle: u8,
    pub cause: Cause,
}

impl Correction {
    pub fn in_hook_prompt(text: &str) -> Option<Self> {
        let (_, reason) = text.strip_prefix("<hook_prompt")?.split_once(MARK)?;
        let (cycle, cause) = reason.split_once(']')?.0.split_once(", cause: ")?;
        Some(Self { cycle: cycle.parse().ok()?, cause: cause.parse().ok()? })
    }
}

impl fmt::Display for Correction {
    /// All that Jev learns of a correction.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cycle, cause } = self;
        write!(
            formatter,
            "Independent verification failed the work. This is correction cycle {cycle}; the cause is {cause}."
        )
    }
}
