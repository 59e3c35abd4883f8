//! What Codex keeps of its threads: one finder of a thread's files, and one reader of what they hold.

mod entry;
mod excerpt;
mod finder;
mod fork;
mod lines;
mod reader;
mod shapes;
mod threads;
pub mod titles;
mod tool_calls;
mod turns;

pub use entry::{EntryKind, Executed, FileChange, LogEntry, ToolWork};
pub use excerpt::Excerpt;
pub use finder::{LogFiles, places_of_the_past};
pub use reader::{Log, ThreadOrigin};
pub use threads::LoggedThread;
pub use turns::LoggedTurn;
