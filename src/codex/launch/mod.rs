//! Finding Codex, learning its setup, and starting it.

pub(super) mod app_server;
pub mod arguments;
pub mod binary;
pub mod config;
pub mod discovery;
mod discovery_cache;
pub mod judge;
pub mod machine;
pub mod overrides;
pub mod program;
pub mod sealed;
