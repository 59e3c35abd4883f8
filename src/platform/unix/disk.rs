//! Opening, permissions, links and times.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, lchown};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{Mode, OFlags};

pub const NULL_DEVICE: &str = "/dev/null";

/// The device and the inode.
pub type Identity = (u64, u64);
/// The ids of a file's user and group.
pub type Owner = (u32, u32);
/// A file's extended attributes, by name.
pub type Attributes = BTreeMap<String, Vec<u8>>;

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

/// Creates a file that is not there yet, readable by its owner alone.
#[expect(clippy::disallowed_methods, reason = "it is not read")]
pub fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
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

/// When a file was created, if its file system records that. The standard library does not ask under musl.
#[cfg(target_os = "linux")]
pub fn birth_time(path: &Path) -> Option<SystemTime> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
    let found = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BTIME).ok()?;
    let since_epoch = Duration::new(found.stx_btime.tv_sec.try_into().ok()?, found.stx_btime.tv_nsec);
    let is_recorded = found.stx_mask & StatxFlags::BTIME.bits() != 0 && !since_epoch.is_zero();
    is_recorded.then(|| SystemTime::UNIX_EPOCH + since_epoch)
}

#[cfg(not(target_os = "linux"))]
pub fn birth_time(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.created().ok()
}

pub fn owner(file: &Metadata) -> Option<Owner> {
    Some((file.uid(), file.gid()))
}

/// Gives a file to an owner. Only root may change its user, so anyone else changes its group alone.
pub fn set_owner(path: &Path, (user, group): Owner) -> io::Result<()> {
    lchown(path, Some(user), Some(group)).or_else(|_| lchown(path, None, Some(group)))
}

/// A file's extended attributes, among which are its access control list and its SELinux label.
pub fn attributes(path: &Path) -> io::Result<Attributes> {
    let mut attributes = Attributes::new();
    for name in xattr::list(path)? {
        attributes.extend(xattr::get(path, &name)?.map(|value| (name.to_string_lossy().into_owned(), value)));
    }
    Ok(attributes)
}

/// Gives a file these extended attributes and no others. One that is refused does not keep the rest from being set.
pub fn set_attributes(path: &Path, attributes: &Attributes) -> io::Result<()> {
    let inherited = xattr::list(path)?.filter(|name| !attributes.contains_key(&*name.to_string_lossy()));
    let mut outcomes: Vec<_> = inherited.map(|name| xattr::remove(path, name)).collect();
    outcomes.extend(attributes.iter().map(|(name, value)| xattr::set(path, name, value)));
    outcomes.into_iter().collect()
}

pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    open_at_once(path)?.set_modified(time)
}
