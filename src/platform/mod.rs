//! Files, processes, HTTP and printing: the plumbing between the program and the machine. This room knows nothing of
//! routing, and is the only one that knows the operating system.
//!
//! A run passes through it in this order:
//!
//! - **Starting.** [`home::Home`] says where our own files live, [`files`] reads them, and [`environment`] reads the
//!   variables. [`installs`] finds Codex when it is not on the PATH.
//! - **Connecting.** Codex reaches us through a [`loopback::OwnListener`], which a secret [`token::Token`] guards. We
//!   reach the upstream and Jev through [`http::HttpClients`], which go through the user's network [`proxies`] as
//!   Codex would.
//! - **Running programs.** [`foreground`] runs Codex on the user's terminal and passes signals to it. [`process`] runs
//!   git and the checks, and captures their output. Either kind of child is a [`guard::GuardedChild`], and so ends
//!   if we are killed.
//! - **Looking at the project.** One thread relays every call, so slow work goes through [`blocking`]. A
//!   [`stamp::Stamp`] tells whether a file has changed, and an [`overlay`] shows a check other files than the
//!   project's.
//! - **Telling the user.** [`console`] does all the printing, and [`text`] makes strings safe and short enough for it.
//!   A failure that we go on from is logged through [`trace::OrLog`].
//!
//! Outside a run, [`toml_file::TomlFile`] changes a setting in the user's config.
//!
//! The folders `unix` and `windows` hold what differs between systems. They have the same modules, which export the
//! same names, and the one that is compiled is known here as [`os`]. Other rooms see it chiefly through [`system`].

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

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use os::{guard, overlay, system};
#[cfg(unix)]
use unix as os;
#[cfg(windows)]
use windows as os;

/// The allocator for musl builds. musl's own maps and unmaps each large buffer, which doubles the time that we add to a
/// call.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;
