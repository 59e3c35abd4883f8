//! The TUI, editors, SDKs and other programs.

mod all_day;
pub mod app_server;
pub mod chat;
mod ci_job;
pub mod editors;
pub mod footer;
pub mod programs;
pub mod resume_line;
mod revert;
pub mod sdks;
pub mod tui;
