//! The commands that are ours.

mod checkpoints;
pub mod completions;
pub mod control;
pub mod diff;
pub mod evidence;
pub mod evidence_cli;
mod export;
#[cfg(test)]
mod man_page;
mod origins;
pub mod reports;
pub mod setup;
pub mod status;
mod titles;
pub mod tune;
pub mod undo;
