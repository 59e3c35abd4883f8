//! What Codex keeps of its threads.

pub mod command_log;
pub mod executed;
pub mod logs;
pub mod titles;
