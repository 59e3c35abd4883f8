//! Checks, the judge, corrections and the takeover.

pub mod bounds;
pub mod checks;
pub mod corrections;
pub mod judge;
pub mod noisy_shell;
pub mod snapshot_timing;
pub mod snapshots;
