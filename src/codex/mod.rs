//! All that we assume about Codex.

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
