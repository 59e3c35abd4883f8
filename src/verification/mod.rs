//! Checking a task's work when its turn ends. What the agent says of its work is never looked at.

mod baseline;
pub mod channel;
pub mod checks;
mod detect;
mod examiner;
mod git;
mod judge;
mod snapshot;
mod verdict;

pub use baseline::Baselines;
pub use detect::usual_test_command;
pub use examiner::Examiner;
pub use judge::Judge;
pub use snapshot::Places;
