//! Checking a task's work when its turn ends. What the agent says of its work is never looked at.
//!
//! The [`examiner`] leads. It reads the task's [`work`] against the [`task_start`] that was taken at its start, with any earlier
//! work from the [`backlog`]. [`checking`] runs the user's checks, or those that [`detect`] found. Where a result needs
//! explaining, [`suite`] runs it again in a [`twin`] of the project, and [`findings`] says what the answers mean. The [`judge`]
//! reads the change, and [`verdict`] draws the verdict from all of that.

mod backlog;
mod checking;
pub mod checks;
mod commands;
mod detect;
mod examiner;
mod findings;
mod handover;
mod judge;
mod memory;
mod passes;
mod python;
mod remarks;
mod run_checkpoints;
mod scripts;
mod suite;
mod task_start;
mod task_starts;
mod test_files;
mod test_report;
mod twin;
mod usual_tests;
mod verdict;
mod views;
mod work;

pub use detect::usual_test_command;
pub use examiner::Examiner;
pub use findings::{Finding, InTwin, Originals};
pub use judge::{Judge, JudgeAnswer, JudgeFiles, check_for_the_judge};
pub use run_checkpoints::RunCheckpoints;
pub use task_starts::TaskStarts;
pub use test_files::is_test_file;
