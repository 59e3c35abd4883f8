//! The commands that route-codex runs itself, as opposed to those that it passes to Codex.
//!
//! A command's module declares its arguments, and has the function that runs it. That function reads what the command
//! needs, leaves the real work to another room, and prints the result. To add a command, give it a variant of
//! [`Command`](super::cli::Command), a place in the top-level help beside that, and an arm in
//! [`run_command`](super::run_command).
//!
//! - Settings: [`setup`] takes a key, [`configure`] is `config`, and [`tune`] recommends changes. [`status`] shows what
//!   a run would do, with the [`origins`] of its settings.
//! - Running sessions: [`control`] is `off`, `on`, `pin` and `unpin`.
//! - A project's tasks: [`log`] lists them. [`diff`] and [`undo`] find theirs through [`project_checkpoints`].
//! - Records: [`reports`] is `report`, and [`titles`] names its tasks after what the user asked.
//! - Evidence: [`mod@bench`] is `prove` and `bench`.
//! - The shell: [`completions`].

pub mod bench;
pub mod completions;
pub mod configure;
pub mod control;
pub mod diff;
#[cfg(test)]
mod generated_docs;
pub mod log;
mod origins;
mod project_checkpoints;
pub mod reports;
pub mod setup;
pub mod status;
mod titles;
pub mod tune;
pub mod undo;
