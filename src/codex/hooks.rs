//! Defines our Stop hook, which Codex calls when a turn is about to end.
//!
//! [`inject`] adds the hook for one run. Codex passes it a [`StopInput`], and takes back a [`StopReply`]. A reply
//! that sends the agent back is marked as a [`Correction`], so that it can be recognised in the agent's next request.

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

/// The feature of Codex's without which it runs no hook.
pub const FEATURE: &str = "hooks";
/// What the TUI shows beside its spinner while the hook runs.
const STATUS_MESSAGE: &str = "route-codex is verifying";
/// How long Codex waits for the hook: a day. Each check and the judge have limits of their own, which always come
/// first.
const TIMEOUT_SECONDS: i64 = 86_400;
/// The name in Codex's config of the MCP server behind [`HookHandler::Server`].
const SERVER: &str = "route_codex_hook";
/// The text that opens each [`Correction`] that we send.
const CORRECTION_MARK: &str = "[route-codex correction ";

/// How Codex reaches us when a turn stops.
pub enum HookHandler {
    /// A command line, which Codex runs in the user's shell.
    Command(String),
    /// An MCP server on loopback, which offers the model no tool. It is used if the user's shell prints as it starts,
    /// which would garble the reply, and on Windows, whose shell we cannot quote for.
    Server { url: String },
}

impl HookHandler {
    /// The hook as Codex's config describes it. Codex trusts a hook by the digest of exactly these fields.
    fn definition(&self) -> serde_json::Value {
        match self {
            Self::Command(command) => {
                json!({"async": false, "command": command, "statusMessage": STATUS_MESSAGE, "timeout": TIMEOUT_SECONDS, "type": "command"})
            }
            Self::Server { .. } => json!({
                "input": {"session_id": "${session_id}", "transcript_path": "${transcript_path}", "turn_id": "${turn_id}"},
                "server": SERVER,
                "statusMessage": STATUS_MESSAGE,
                "timeout": TIMEOUT_SECONDS,
                "tool": "stop",
                "type": "mcp_tool",
            }),
        }
    }
}

/// The overrides that add our hooks for one run, beside the user's own, and that trust only the added ones.
///
/// `existing` holds the hooks that are already on the command line. They are repeated, because a `-c` replaces an
/// earlier one with the same key. A `greeting` becomes a SessionStart hook, because the TUI's screen hides whatever was
/// printed before it. That takes a shell, so with a [`HookHandler::Server`] there is no greeting.
pub fn inject(stop: &HookHandler, greeting: Option<&str>, existing: &Table) -> Result<Vec<Override>> {
    // Codex spells an event in one way as a key of its config, and in another in a hook's id and digest.
    let mut hooks = vec![("Stop", "stop", stop.definition())];
    let mut overrides = Vec::new();
    match (stop, greeting) {
        (HookHandler::Server { url }, _) => {
            overrides.push(Override::named("mcp_servers", SERVER, "url", url.as_str()));
            overrides.push(Override::named("mcp_servers", SERVER, "tool_timeout_sec", TIMEOUT_SECONDS));
        }
        (HookHandler::Command(_), Some(greeting)) => {
            let print = system::command_that_prints(&json!({"systemMessage": greeting}).to_string())?;
            hooks.push(("SessionStart", "session_start", HookHandler::Command(print).definition()));
        }
        (HookHandler::Command(_), None) => {}
    }
    let mut state = existing.get("state").and_then(Value::as_table).cloned().unwrap_or_default();
    for (key, event, definition) in hooks {
        let mut groups = existing.get(key).and_then(Value::as_array).cloned().unwrap_or_default();
        // Codex takes the digest of compact JSON with sorted keys, so the keys here have to stay in order.
        let digest = sha256_hex(json!({"event_name": event, "hooks": [definition]}).to_string());
        // A hook's id is its config layer, its event, its group's index, and its index in the group.
        let id = format!("{}:{event}:{}:0", system::COMMAND_LINE_LAYER, groups.len());
        state.insert(id, table("trusted_hash", format!("sha256:{digest}")).into());
        groups.push(table("hooks", vec![Value::try_from(definition)?]).into());
        overrides.push(Override::new(&format!("hooks.{key}"), groups));
    }
    overrides.push(Override::new("hooks.state", state));
    Ok(overrides)
}

/// What Codex tells the hook about the turn that has stopped. The input also holds the agent's last message, which we
/// deliberately do not read.
#[derive(Debug, Serialize, Deserialize)]
pub struct StopInput {
    #[serde(rename = "session_id")]
    pub thread: Option<ThreadId>,
    pub turn_id: TurnId,
    /// The thread's log file. An ephemeral thread has none.
    pub transcript_path: Option<PathBuf>,
}

/// The hook's answer to Codex, which either lets the turn end or sends the agent back to work.
#[derive(Debug, Default, Serialize)]
pub struct StopReply {
    /// `block` if the turn is to go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'static str>,
    /// The text that Codex adds to the agent's input after a `block`.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// The text that Codex shows to the user.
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
        Self {
            decision: Some("block"),
            reason: Some(format!("{CORRECTION_MARK}{cycle}, cause: {cause}]\n{facts}")),
            message,
        }
    }
}

/// The heading of a message by which we send the agent back after a FAIL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Correction {
    /// The number of this correction within its task.
    pub cycle: u8,
    /// Why the work failed verification.
    pub cause: Cause,
}

impl Correction {
    /// Recognises one of our corrections in the `<hook_prompt>` message that Codex wraps it in.
    pub fn in_hook_prompt(text: &str) -> Option<Self> {
        let (_, reason) = text.strip_prefix("<hook_prompt")?.split_once(CORRECTION_MARK)?;
        let (cycle, cause) = reason.split_once(']')?.0.split_once(", cause: ")?;
        Some(Self { cycle: cycle.parse().ok()?, cause: cause.parse().ok()? })
    }
}

impl fmt::Display for Correction {
    /// Writes the sentence that is all that Jev learns of a correction.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cycle, cause } = self;
        write!(
            formatter,
            "Independent verification failed the work. This is correction cycle {cycle}; the cause is {cause}."
        )
    }
}
