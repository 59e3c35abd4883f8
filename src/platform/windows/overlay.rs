//! Stands in for overlay mounts, which lay changed files over a folder for one command alone to see. Windows has none.

use std::io;
use std::path::Path;

/// Whether this system has overlay mounts.
pub const IS_SUPPORTED: bool = false;

/// Always fails, since only Linux has overlay mounts.
pub fn hide(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
