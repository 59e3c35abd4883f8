//! These modules find and read the log that Codex keeps of each thread, which it calls a rollout. The log tells us what
//! the wire does not: how a command ended, what a patch changed, what rights a session has, and what was spent in
//! sessions that did not pass through us.
//!
//! A log is a file of JSON lines, or several. It is read in these steps:
//!
//! 1. [`LogFiles`] lists the files in Codex's home, and picks out those of one thread.
//! 2. [`lines`] joins the files into one stream of lines, though they may be compressed or still growing. A line is
//!    *torn* if Codex did not finish writing it.
//! 3. [`Log`] parses each line into the [`shapes`] that we know, and yields a [`LogEntry`] for each that matters. On
//!    the way, [`counting`] sees that each model call counts once, and [`tool_calls`] ties each command to the tool
//!    call that started it.
//!
//! Callers that do not want single entries use a summary. An [`Excerpt`] is what a task's threads have done since it
//! began. [`LoggedThread`] lists all threads, and [`LoggedTurn`] the turns of one. [`titles`] finds what a thread is
//! called, which Codex keeps outside the log.
//!
//! The format has changed often, and one log may be written by several versions of Codex. A line that is not understood
//! is passed over.

mod counting;
mod entry;
mod excerpt;
mod finder;
mod lines;
mod reader;
mod shapes;
mod threads;
pub mod titles;
mod tool_calls;

pub use entry::{EntryKind, ExecutedCommand, FileChange, LogEntry, ToolWork};
pub use excerpt::Excerpt;
pub use finder::{LogFiles, history_paths};
pub use reader::{Log, ThreadOrigin};
pub use threads::{LoggedThread, LoggedTurn};
