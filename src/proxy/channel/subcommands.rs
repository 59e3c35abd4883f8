//! Implements the two hidden subcommands that Codex runs, each of which calls a tool of the channel.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::server::ChannelRequest;
use crate::codex::status_line::{self, ShownThread};
use crate::platform::{console, system};

/// The subcommand that runs [`stop_hook`].
pub const HOOK_COMMAND: &str = "stop-hook";
/// The subcommand that runs [`provide_footer`].
pub const FOOTER_COMMAND: &str = "footer-provider";
/// How long the footer waits for the channel. It is well within the five seconds after which Codex gives up on a read.
const FOOTER_TIMEOUT: Duration = Duration::from_secs(2);

/// Runs the Stop hook: passes what Codex says on stdin to the channel, and prints the answer for Codex.
pub fn stop_hook(address: &str, secret: &str) -> Result<()> {
    let stop = serde_json::from_reader(std::io::stdin().lock()).context("the hook's input is not understood")?;
    console::out(call(address, secret, &ChannelRequest::Stop(stop), None)?)
}

/// Provides the TUI's footer, by serving MCP on stdio until Codex closes it. If the channel does not answer, it still
/// draws Codex's usual line.
pub fn provide_footer(address: &str, secret: &str) -> Result<()> {
    // Codex takes two seconds longer to quit if the group that it started a server in still exists.
    // A failure costs only that wait, and this process keeps no log to note it in.
    let _ = system::leave_starting_group();
    let home = std::env::home_dir();
    let addition = |thread: &ShownThread| {
        let tool = ChannelRequest::Footer { thread: thread.id.clone(), is_idle: thread.is_idle() };
        call(address, secret, &tool, Some(FOOTER_TIMEOUT)).ok().filter(|line| !line.is_empty())
    };
    for line in std::io::stdin().lines() {
        let Ok(message) = serde_json::from_str(&line?) else { continue };
        if let Some(reply) = status_line::answer(&message, home.as_deref(), addition) {
            console::out(format!("{reply}\n"))?;
        }
    }
    Ok(())
}

/// Calls a tool of the channel and gives its text, which is empty if the run is ending. Every turn's end waits for this
/// process, so it starts no runtime and no HTTP client.
fn call(address: &str, secret: &str, tool: &ChannelRequest, timeout: Option<Duration>) -> Result<String> {
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool}).to_string();
    let headers = format!("Host: {address}\r\nConnection: close\r\nContent-Length: {}", body.len());
    let mut stream = TcpStream::connect(address).context("the route-codex that started this session has ended")?;
    stream.set_read_timeout(timeout)?;
    stream.write_all(format!("POST /{secret} HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes())?;
    let mut response = String::new();
    stream.read_to_string(&mut response)?;
    let Some((_, body)) = response.split_once("\r\n\r\n") else { return Ok(String::new()) };
    let reply: Value = serde_json::from_str(body).unwrap_or_default();
    Ok(reply["result"]["content"][0]["text"].as_str().context("route-codex refused the call")?.to_owned())
}
