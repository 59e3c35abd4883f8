//! Supports overlay mounts, which lay changed files over a folder for one command alone to see. Only Linux has them.

use std::io;
use std::path::Path;

/// Whether this system has overlay mounts.
pub const IS_SUPPORTED: bool = cfg!(target_os = "linux");

/// Makes a whiteout at `path` in an overlay's upper layer, which hides the file of the same name in the folder below.
#[cfg(target_os = "linux")]
pub fn hide(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, FileType, Mode, mknodat};
    Ok(mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
}

/// Always fails, since only Linux has overlay mounts.
#[cfg(not(target_os = "linux"))]
pub fn hide(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
