//! Opens files, and reads and sets their permissions, links and times.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, lchown};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{Mode, OFlags};

/// The path that reads as empty, and discards what is written to it.
pub const NULL_DEVICE: &str = "/dev/null";

/// The id that tells one file from another, whatever its path: its device and its inode.
pub type FileId = (u64, u64);
/// The ids of a file's user and group.
pub type Owner = (u32, u32);
/// A file's extended attributes, by name.
pub type Attributes = BTreeMap<String, Vec<u8>>;

/// Opens a file for reading. If it is a pipe, this does not wait for a writer.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    open_with(path, OFlags::NONBLOCK | OFlags::NOCTTY)
}

/// Opens a file for reading. If it is a pipe, this waits for a writer.
pub fn open_waiting_for_writer(path: &Path) -> io::Result<File> {
    open_with(path, OFlags::NOCTTY)
}

/// Opens the file whose lock stands for a folder, without locking it. On Unix, that is the folder itself.
pub fn open_folder_lock(path: &Path) -> io::Result<File> {
    open_with(path, OFlags::DIRECTORY)
}

/// Opens a file that is there only to be locked, and creates it if need be.
pub fn open_lock(path: &Path) -> io::Result<File> {
    open_with(path, OFlags::CREATE | OFlags::NONBLOCK)
}

fn open_with(path: &Path, flags: OFlags) -> io::Result<File> {
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC | flags, Mode::RUSR | Mode::WUSR)?.into())
}

/// Creates a folder that only its owner can enter, with any missing parents. A folder that exists is left as it is.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens a file for appending. If the file is new, it is readable by its owner alone.
#[expect(clippy::disallowed_methods, reason = "it is not read")]
pub fn append_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

/// Creates a file that is not there yet, and is bound for a project. Only its owner can read it, until [`set_mode`]
/// gives it its own mode.
#[expect(clippy::disallowed_methods, reason = "it is not read")]
pub fn create_for_project(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

/// Makes a temporary file private to its owner. On Unix it is so from the start, and this does nothing.
pub fn restrict_to_owner(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Returns a file's permission bits.
pub fn mode(file: &Metadata) -> u32 {
    file.mode() & 0o7777
}

/// Sets a file's permission bits.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(path, PermissionsExt::from_mode(mode))
}

/// Creates a symbolic link at `link` that leads to `target`.
pub fn create_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Whether two paths lead to one file, by symbolic or hard links.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one.metadata().is_ok_and(|one| other.metadata().is_ok_and(|other| file_id(&one) == file_id(&other)))
}

pub fn file_id(file: &Metadata) -> FileId {
    (file.dev(), file.ino())
}

/// Returns when a file last changed. This is its `ctime`, which no program can set, unlike the time of modification.
pub fn change_time(file: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32)
}

/// Returns when a file was created, if its file system records that. This calls `statx` itself, because the standard
/// library does not under musl.
#[cfg(target_os = "linux")]
pub fn birth_time(path: &Path) -> Option<SystemTime> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
    let found = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BTIME).ok()?;
    let since_epoch = Duration::new(found.stx_btime.tv_sec.try_into().ok()?, found.stx_btime.tv_nsec);
    let is_recorded = found.stx_mask & StatxFlags::BTIME.bits() != 0 && !since_epoch.is_zero();
    is_recorded.then(|| SystemTime::UNIX_EPOCH + since_epoch)
}

/// Returns when a file was created, if its file system records that.
#[cfg(not(target_os = "linux"))]
pub fn birth_time(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.created().ok()
}

/// Returns a file's user and group. It is never `None` on Unix.
pub fn owner(file: &Metadata) -> Option<Owner> {
    Some((file.uid(), file.gid()))
}

/// Gives a file to an owner. Only root may change its user, so anyone else changes its group alone.
pub fn set_owner(path: &Path, (user, group): Owner) -> io::Result<()> {
    lchown(path, Some(user), Some(group)).or_else(|_| lchown(path, None, Some(group)))
}

/// Reads a file's extended attributes, among which are its access control list and its SELinux label.
pub fn attributes(path: &Path) -> io::Result<Attributes> {
    let mut attributes = Attributes::new();
    for name in xattr::list(path)? {
        if let Some(value) = xattr::get(path, &name)? {
            attributes.insert(name.to_string_lossy().into_owned(), value);
        }
    }
    Ok(attributes)
}

/// Gives a file these extended attributes and no others. An attribute that is refused does not keep the rest from being
/// set; the first error is returned at the end.
pub fn set_attributes(path: &Path, attributes: &Attributes) -> io::Result<()> {
    let inherited = xattr::list(path)?.filter(|name| !attributes.contains_key(&*name.to_string_lossy()));
    let mut outcomes: Vec<_> = inherited.map(|name| xattr::remove(path, name)).collect();
    outcomes.extend(attributes.iter().map(|(name, value)| xattr::set(path, name, value)));
    outcomes.into_iter().collect()
}

/// Sets a file's time of modification, which a copy does not take from its source.
pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    open_without_waiting(path)?.set_modified(time)
}
