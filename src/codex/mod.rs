//! All that we assume about Codex.

mod app_server;
pub mod arguments;
pub mod binary;
pub mod catalog;
pub mod command_log;
pub mod config;
pub mod discovery;
mod discovery_cache;
pub mod errors;
pub mod events;
pub mod executed;
pub mod hooks;
pub mod items;
pub mod json;
pub mod judge;
pub mod logs;
pub mod mcp;
pub mod mentions;
pub mod overrides;
pub mod program;
pub mod request;
pub mod rpc;
pub mod sandbox;
pub mod status_line;
pub mod tools;
pub mod upstream;
