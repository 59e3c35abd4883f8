//! The commands that are ours.

mod checkpoints;
pub mod comparison;
pub mod completions;
pub mod configure;
pub mod control;
pub mod diff;
pub mod evidence;
pub mod evidence_cli;
mod export;
pub mod log;
#[cfg(test)]
mod man_page;
mod origins;
#[cfg(test)]
mod reference;
pub mod reports;
pub mod setup;
pub mod status;
mod titles;
pub mod tune;
pub mod undo;
