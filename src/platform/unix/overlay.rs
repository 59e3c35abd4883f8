//! A layer over a folder, which only one command sees. Linux alone has it.

use std::io;
use std::path::Path;

pub const IS_SUPPORTED: bool = cfg!(target_os = "linux");

/// Makes a mark in the upper layer by which the path of the same name below is not there.
#[cfg(target_os = "linux")]
pub fn hide(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, FileType, Mode, mknodat};
    Ok(mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
}

#[cfg(not(target_os = "linux"))]
pub fn hide(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
