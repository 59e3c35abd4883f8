//! Decides whether a task's work is right, from its checks and the judge. What the agent says of its own work is never
//! evidence.
//!
//! A check is *named* if the user gave it, with `--verify` or in a config file, and *detected* if we found it. The
//! *usual tests* are the detected checks of the task's folder, or of the nearest one above it that has tests. A check
//! from `--verify` is *part of the request*: it has to pass even if it failed before the task.
//!
//! The session calls two types here: [`TrackedTasks`] while a task runs, and [`Examiner`] when its turn ends.
//!
//! **While the task runs,** [`TrackedTasks`] holds a [`TrackedTask`](tracked_task::TrackedTask) for it: a snapshot of
//! the files before the task, and the project's usual tests as [`detect`] found them then. What the task changes is
//! stored through [`RunCheckpoints`], and the task stays in the [`backlog`] until its work is settled.
//!
//! **When the turn ends,** [`Examiner::verify`] takes these steps:
//!
//! 1. It reads the [`work`]: this task's change, after any earlier work from the backlog.
//! 2. A [`check_round`] chooses the checks and runs them. [`checks`] runs one command in the sandbox, and
//!    [`test_report`] reads from its output which tests failed. Each check gets a [`Finding`].
//! 3. [`test_files`] and [`scripts`] tell whether the work changed the tests, or the checks themselves.
//! 4. Where a result needs explaining, [`reruns`] runs the check again in a [`twin`] of the project, for example on the
//!    starting files. [`twin_layout`] says which files the twin holds, and [`findings`] says what the answers mean.
//! 5. The [`Judge`], another model, reads the request, the change and the findings.
//! 6. [`verdict`] draws the verdict from all of that, and words the facts of a FAIL for the agent. [`handover`] adds
//!    what the last attempt is told, and [`remarks`] what the user is told.
//!
//! A task that is sent back is verified again, and [`memory`] spares it the work that was already done.

mod backlog;
mod check_round;
pub mod checks;
mod detect;
mod examiner;
mod findings;
mod handover;
mod judge;
mod memory;
mod remarks;
mod reruns;
mod run_checkpoints;
mod scripts;
mod test_files;
mod test_report;
mod tracked_task;
mod tracked_tasks;
mod twin;
mod twin_layout;
mod verdict;
mod work;

pub use detect::usual_test_command;
pub use examiner::Examiner;
pub use findings::{Finding, OriginalTests, TwinRun};
pub use judge::{Judge, JudgeAnswer, JudgeFiles, check_for_the_judge};
pub use run_checkpoints::RunCheckpoints;
pub use test_files::is_test_file;
pub use tracked_tasks::TrackedTasks;
