//! The state machine without Codex, on a simulated clock.

mod interleaving;
mod limits;
mod progress;
mod simulation;
mod subagents;
mod tables;
