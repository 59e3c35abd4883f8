//! Opening, permissions, links and times.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{Mode, OFlags};

pub const NULL_DEVICE: &str = "/dev/null";

/// The device and the inode.
pub type Identity = (u64, u64);

pub fn open_at_once(path: &Path) -> io::Result<File> {
    open_with(path, OFlags::NONBLOCK | OFlags::NOCTTY)
}

/// Waits for a pipe's writer.
pub fn open_when_ready(path: &Path) -> io::Result<File> {
    open_with(path, OFlags::NOCTTY)
}

/// Opens what is locked to hold a folder, which here is the folder itself.
pub fn open_folder_lock(path: &Path) -> io::Result<File> {
    open_with(path, OFlags::DIRECTORY)
}

/// Opens a file that is there only to be locked.
pub fn open_lock(path: &Path) -> io::Result<File> {
    open_with(path, OFlags::CREATE | OFlags::NONBLOCK)
}

fn open_with(path: &Path, flags: OFlags) -> io::Result<File> {
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC | flags, Mode::RUSR | Mode::WUSR)?.into())
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens a file for adding to. One that is new is readable by its owner alone.
#[expect(clippy::disallowed_methods, reason = "it is not read")]
pub fn append_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

/// For a temporary file, which here is private from the start.
pub fn keep_to_owner(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn mode(file: &Metadata) -> u32 {
    file.mode() & 0o7777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(path, PermissionsExt::from_mode(mode))
}

pub fn create_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Whether two paths lead to one file, by links of either kind.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one.metadata().is_ok_and(|one| other.metadata().is_ok_and(|other| identity(&one) == identity(&other)))
}

pub fn identity(file: &Metadata) -> Identity {
    (file.dev(), file.ino())
}

/// Unlike the time of modification, no program can set it.
pub fn change_time(file: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32)
}
