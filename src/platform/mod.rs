//! Plumbing between the program and the machine. Knows nothing of routing, and alone knows the operating system.

pub mod blocking;
pub mod console;
pub mod environment;
pub mod files;
pub mod foreground;
pub mod home;
pub mod http;
pub mod installs;
pub mod loopback;
pub mod process;
pub mod proxies;
pub mod stamp;
pub mod text;
pub mod token;
pub mod toml_file;
pub mod trace;

// These two have the same files, with the same names in them.
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use os::{guard, overlay, system};
#[cfg(unix)]
use unix as os;
#[cfg(windows)]
use windows as os;

/// musl's own allocator maps and unmaps each large buffer, which doubles the time that we add to a call.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;
