//! The Stop hook: how it is injected for one run, and what passes through it.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toml::{Table, Value};

use super::overrides::{Override, table};
use crate::platform::system;
use crate::platform::token::sha256_hex;
use crate::terms::Cause;

const STATUS: &str = "route-codex is verifying";
/// A day. Each check and the judge have limits of their own, which always come first.
const TIMEOUT_SECONDS: i64 = 86_400;

/// Adds our hooks, and trusts those alone. A `-c` replaces an earlier one of its key, so we repeat
/// `theirs`, the hooks already on the command line. The greeting is shown in the TUI, whose screen
/// hides whatever was printed before it.
pub fn inject(stop_command: &str, greeting: Option<&str>, theirs: &Table) -> Result<Vec<Override>> {
    let mut hooks = vec![("Stop", "stop", stop_command.to_owned())];
    if let Some(greeting) = greeting {
        let print = system::command_that_prints(&json!({"systemMessage": greeting}).to_string())?;
        hooks.push(("SessionStart", "session_start", print));
    }
    let mut state = theirs.get("state").and_then(Value::as_table).cloned().unwrap_or_default();
    let mut overrides = Vec::new();
    for (key, event, command) in hooks {
        let mut groups = theirs.get(key).and_then(Value::as_array).cloned().unwrap_or_default();
        // Codex trusts a hook by the digest of this form: compact, with its keys in order.
        let handler = json!({"async": false, "command": command, "statusMessage": STATUS, "timeout": TIMEOUT_SECONDS, "type": "command"});
        let digest = sha256_hex(json!({"event_name": event, "hooks": [handler]}).to_string());
        let id = format!("/<session-flags>/config.toml:{event}:{}:0", groups.len());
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
    pub turn_id: String,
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
