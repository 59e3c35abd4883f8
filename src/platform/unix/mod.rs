//! The half of the platform that is particular to Linux and macOS. The `windows` folder has the same modules, which
//! export the same names, so a name that the rest of the program uses has to be added to both.
//!
//! - [`disk`] opens files, and handles their permissions, links and times, for [`files`](super::files) and
//!   [`stamp`](super::stamp).
//! - [`install_folders`] lists where [`installs`](super::installs) looks for programs.
//! - [`guard`] starts each child process as a [`guard::GuardedChild`], which a watcher process ends if we are killed.
//! - [`terminal`] handles signals and the terminal while [`foreground`](super::foreground) runs Codex.
//! - [`sockets`] tells [`loopback`](super::loopback) whose a connection is, on Linux.
//! - [`system`] holds the names and conventions that other rooms need, such as how to run a check in the shell.
//! - [`overlay`] hides a file in an overlay mount, on Linux.

pub mod disk;
pub mod guard;
pub mod install_folders;
pub mod overlay;
pub mod sockets;
pub mod system;
pub mod terminal;
