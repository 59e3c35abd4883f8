//! Checks, the judge, corrections and the takeover.

mod authorship;
pub mod bounds;
pub mod checks;
pub mod corrections;
mod ecosystems;
mod evidence;
pub mod judge;
mod last_copies;
mod loopback;
pub mod noisy_shell;
mod own_checkpoint;
pub mod snapshot_timing;
pub mod snapshots;
mod takeover;
pub mod tested;
mod tools;
mod twin;
pub mod undo;
