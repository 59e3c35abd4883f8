//! Installing, starting and standing in for Codex.

pub mod certificates;
pub mod config;
pub mod discovery;
pub mod first_use;
pub mod going_round;
pub mod launch;
pub mod other_versions;
pub mod packaging;
mod proxies;
pub mod same_as_plain;
pub mod typed_input;
pub mod wine;
pub mod without_jev;
pub mod wrappers;
