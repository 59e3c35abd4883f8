//! This room holds all that we assume about the Codex CLI: its command line, config, protocols and files. When a new
//! version of Codex changes one of those, the change belongs here. The room also finds and questions Codex, and builds
//! the commands that run it. Other rooms decide on routing and verdicts.
//!
//! A run passes through the room in this order:
//!
//! 1. **Before Codex starts,** [`launch`] finds the real program, reads the user's command line, and asks Codex about
//!    its setup. The answer, a [`Discovery`](launch::discovery::Discovery), includes the [`catalog`] of models, the
//!    [`upstream`] that Codex would call, and the [`account`] that is signed in.
//! 2. **Codex is started** with `-c` overrides that point it at our proxy, add our Stop hook ([`hooks`]) and, in the
//!    TUI, draw our footer ([`status_line`]). Codex calls the footer, and sometimes the hook, as an [`mcp`] server.
//! 3. **While Codex works,** [`wire`] reads each model request and the events of its response. If Codex serves an
//!    editor, [`rpc`] reads the messages between the two. What the wire does not show, such as a command's exit code,
//!    comes from Codex's own [`log`] of the thread.
//! 4. **When a turn stops,** the hook brings us a [`StopInput`](hooks::StopInput). The checks run in Codex's
//!    [`sandbox`] with the thread's [`Rights`](sandbox::Rights), and a [`StopReply`](hooks::StopReply) ends the turn or
//!    sends the agent back.
//! 5. **Afterwards,** reports, replay and undo read past threads through [`log`] too.
//!
//! Some words recur in the room. *The wire* is the traffic between Codex and its upstream. An *item* is one element of
//! a thread's history, such as a message, a tool call or its result. A *fork* is a thread that begins with a copy of
//! another's history. In *code mode* the model calls its tools from a script. A *session* is Codex's word for a thread,
//! and has nothing to do with our room of that name.

pub mod account;
pub mod catalog;
pub mod hooks;
pub mod launch;
pub mod log;
pub mod mcp;
pub mod rpc;
pub mod sandbox;
pub mod status_line;
pub mod upstream;
pub mod wire;
