//! The TUI, editors, SDKs and other programs.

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
