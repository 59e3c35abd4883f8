//! Checking a task's work when its turn ends. What the agent says of its work is never looked at.

mod baseline;
mod baselines;
pub mod checks;
mod commands;
mod detect;
mod examiner;
mod handover;
mod judge;
mod keeper;
mod memory;
mod python;
mod remarks;
mod scripts;
mod starting_files;
mod usual_tests;
mod verdict;
mod work;

pub use baselines::Baselines;
pub use detect::usual_test_command;
pub use examiner::Examiner;
pub use judge::{Judge, JudgeAnswer, JudgeFiles, check_for_the_judge};
pub use keeper::Keeper;
pub use starting_files::link_packages;
