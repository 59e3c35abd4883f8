//! History gives every call that the user has made, from our records and from Codex's logs.
//!
//! A call that came through us is in both, and only our record knows which model served it. [`History`] therefore gives
//! each call once, in two steps:
//!
//! 1. [`History::each_run`] gives each of our runs as a [`RunReport`](run::RunReport), in which the stored records are
//!    joined into tasks and calls.
//! 2. [`History::read`] gives what else a thread's log holds, as [`PastEvent`]s.
//!
//! `report spend`, `bench replay` and `tune` all read it that way. For `report spend`, [`all_use`] adds both up in a
//! [`Breakdown`](breakdown::Breakdown), by day, project, session and model. [`cache`] works out what a call would find
//! in the prompt cache on another pair, and [`turns`] finds a task's turn in Codex's log.

pub mod all_use;
pub mod breakdown;
pub mod cache;
mod reader;
pub mod run;
pub mod turns;

pub use reader::{History, PRUNED, PastEvent, PastEvents};
