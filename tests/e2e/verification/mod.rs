//! Checks, the judge, corrections and the takeover.

mod authorship;
pub mod bounds;
pub mod checks;
pub mod corrections;
mod evidence;
pub mod judge;
pub mod noisy_shell;
pub mod snapshot_timing;
pub mod snapshots;
mod takeover;
mod tools;
pub mod undo;
