//! Tests of route-codex behind each kind of client: the TUI, editors, SDKs and other programs.

mod all_day;
mod app_server;
mod chat;
mod ci_job;
mod editors;
mod footer;
mod programs;
mod resume_line;
mod revert;
mod sdks;
mod tui;
