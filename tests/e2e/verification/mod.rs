//! Checks, the judge, corrections and the takeover.

mod authorship;
pub mod bounds;
pub mod checks;
pub mod corrections;
mod evidence;
pub mod judge;
mod last_copies;
pub mod noisy_shell;
mod own_checkpoint;
pub mod snapshot_timing;
pub mod snapshots;
mod takeover;
mod tools;
pub mod undo;
