//! Checking a task's work when its turn ends. What the agent says of its work is never looked at.

mod baseline;
pub mod channel;
pub mod checks;
mod commands;
mod comparison;
mod content;
mod detect;
mod examiner;
mod generated;
mod git;
mod hook_server;
mod ignore_rules;
mod judge;
mod listing;
mod memory;
mod patch;
mod refs;
mod remarks;
mod scripts;
mod snapshot;
mod start;
mod starting_files;
mod verdict;
mod work_tree;

pub use baseline::Baselines;
pub use detect::usual_test_command;
pub use examiner::Examiner;
pub use judge::Judge;
pub use snapshot::Places;
