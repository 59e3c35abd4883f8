//! One run of Codex, from its start to its conclusion.

mod app_server;
mod prepare;
mod programs;
mod refresh;
mod resume;
mod reverts;
pub mod run;
mod wiring;
