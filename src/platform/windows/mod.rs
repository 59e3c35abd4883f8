//! The half of the platform that is particular to Windows. The `unix` folder has the same modules, which export the
//! same names, so a name that the rest of the program uses has to be added to both.
//!
//! - [`disk`] opens files, and handles their permissions, links and times, for [`files`](super::files) and
//!   [`stamp`](super::stamp).
//! - [`install_folders`] lists where [`installs`](super::installs) looks for programs.
//! - [`guard`] starts each child process as a [`guard::GuardedChild`], which a job object ends if we are killed.
//! - [`terminal`] handles Ctrl-C and exit codes while [`foreground`](super::foreground) runs Codex.
//! - [`sockets`] tells [`loopback`](super::loopback) that a connection's owner is unknown.
//! - [`system`] holds the names and conventions that other rooms need, such as how to run a check in the shell.
//! - [`overlay`] says that there are no overlay mounts.

pub mod disk;
pub mod guard;
pub mod install_folders;
pub mod overlay;
pub mod sockets;
pub mod system;
pub mod terminal;
