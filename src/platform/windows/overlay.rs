//! A layer over a folder, which Windows does not have.

use std::io;
use std::path::Path;

pub const IS_SUPPORTED: bool = false;

pub fn hide(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
