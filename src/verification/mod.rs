//! Checking a task's work when its turn ends. What the agent says of its work is never looked at.

mod backlog;
mod baseline;
mod baselines;
mod checking;
pub mod checks;
mod commands;
mod detect;
mod examiner;
mod findings;
mod handover;
mod judge;
mod keeper;
mod memory;
mod passes;
mod python;
mod remarks;
mod scripts;
mod suite;
mod test_files;
mod test_report;
mod twin;
mod usual_tests;
mod verdict;
mod views;
mod work;

pub use baselines::Baselines;
pub use detect::usual_test_command;
pub use examiner::Examiner;
pub use findings::{Finding, InTwin, Originals};
pub use judge::{Judge, JudgeAnswer, JudgeFiles, check_for_the_judge};
pub use keeper::Keeper;
pub use test_files::is_test_file;
