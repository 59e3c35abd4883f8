//! The MCP server on stdio that Codex starts. Without the wrapper, it still draws Codex's usual line.

use anyhow::{Context, Result};

use super::channel;
use crate::codex::status_line;
use crate::platform::{console, system};

/// Serves until Codex closes stdin.
pub fn provide(address: &str, secret: &str) -> Result<()> {
    let address = address.parse().context("the address of route-codex is not understood")?;
    // Codex takes two seconds longer to quit if the group that it started a server in still exists.
    let _ = system::leave_own_group();
    let home = std::env::home_dir();
    for line in std::io::stdin().lines() {
        let Ok(message) = serde_json::from_str(&line?) else { continue };
        let reply = status_line::answer(&message, home.as_deref(), |thread| channel::ask(address, secret, thread));
        if let Some(reply) = reply {
            console::out(format!("{reply}\n"))?;
        }
    }
    Ok(())
}
