//! Tests of what follows the agent's work: checks, the judge, corrections, the takeover, checkpoints and undo.

mod authorship;
mod bounds;
mod checks;
pub mod corrections;
mod ecosystems;
mod evidence;
mod judge;
mod last_copies;
mod loopback;
mod noisy_shell;
mod own_checkpoint;
mod snapshot_timing;
mod snapshots;
mod takeover;
pub mod tested;
mod tools;
mod twin;
mod undo;
