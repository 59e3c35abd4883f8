//! Opens files, and reads and sets their permissions, links and times.
#![expect(clippy::disallowed_methods, reason = "no named pipe can stand in a folder here")]

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::{MetadataExt, symlink_dir, symlink_file};
use std::path::Path;
use std::time::SystemTime;

use windows_permissions::constants::{SeObjectType, SecurityInformation};
use windows_permissions::utilities::current_process_sid;
use windows_permissions::wrappers::SetNamedSecurityInfo;
use windows_permissions::{LocalBox, SecurityDescriptor};

/// The path that reads as empty, and discards what is written to it.
pub const NULL_DEVICE: &str = "NUL";

/// The id that tells one file from another, whatever its path. On Windows this is its time of creation, which two files
/// can share: a file's true id is known only once it is open.
pub type FileId = u64;
/// The ids of a file's user and group on Unix. A file on Windows has neither: it inherits its rights from its folder.
pub type Owner = (u32, u32);
/// A file's extended attributes, by name. A file on Windows has none.
pub type Attributes = BTreeMap<String, Vec<u8>>;

/// Opens a file for reading. On Windows, no pipe can stand in a folder to make this wait.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Opens a file for reading. On Windows, this is the same as [`open_without_waiting`].
pub fn open_waiting_for_writer(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Opens the file whose lock stands for a folder, without locking it. Windows cannot lock a folder, so this is a
/// `.lock` file inside it.
pub fn open_folder_lock(path: &Path) -> io::Result<File> {
    open_lock(&path.join(".lock"))
}

/// Opens a file that is there only to be locked, and creates it if need be.
pub fn open_lock(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}

/// Creates a folder that only its owner can enter, with any missing parents. A folder that exists is left as it is.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(path)?;
    restrict_to_owner(path)
}

/// Opens a file for appending. If the file is new, it is readable by its owner alone.
pub fn append_private(path: &Path) -> io::Result<File> {
    match OpenOptions::new().append(true).create_new(true).open(path) {
        Ok(file) if file.metadata().is_ok_and(|file| file.is_file()) => restrict_to_owner(path).map(|()| file),
        _ => OpenOptions::new().append(true).open(path),
    }
}

/// Creates a file that is not there yet. On Windows it is not made private, but inherits its folder's rights: the file
/// is bound for a project, and [`set_mode`] could not give those rights back later.
pub fn create_for_project(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// Makes a file or folder private, by replacing the rights that it inherited with the user's alone. A folder passes
/// them on to all that is in it.
pub fn restrict_to_owner(path: &Path) -> io::Result<()> {
    let rights: LocalBox<SecurityDescriptor> = format!("D:P(A;OICI;FA;;;{})", current_process_sid()?).parse()?;
    let parts = SecurityInformation::Dacl | SecurityInformation::ProtectedDacl;
    SetNamedSecurityInfo(path, SeObjectType::SE_FILE_OBJECT, parts, None, None, rights.dacl(), None)
}

/// Returns a file's permission bits. As for git on Windows, a file is only ever read-only or not.
pub fn mode(file: &Metadata) -> u32 {
    if file.permissions().readonly() { 0o444 } else { 0o644 }
}

/// Sets a file's permission bits. On Windows, only the owner's write bit counts.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    std::fs::set_permissions(path, permissions)
}

/// Creates a symbolic link at `link` that leads to `target`. Windows needs Developer Mode for that. A hard link would
/// not need it, but the sandbox would let a check write through one.
pub fn create_link(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name(target).is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}

/// Whether two paths lead to one file, by symbolic or hard links.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    same_file::is_same_file(one, other).unwrap_or(false)
}

pub fn file_id(file: &Metadata) -> FileId {
    file.creation_time()
}

/// Returns when a file last changed. As for git on Windows, this is the time of modification, which a program can set
/// back.
pub fn change_time(file: &Metadata) -> SystemTime {
    file.modified().unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Returns when a file was created, if its file system records that.
pub fn birth_time(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.created().ok()
}

/// Returns a file's user and group. It is always `None` on Windows.
pub fn owner(_: &Metadata) -> Option<Owner> {
    None
}

/// Does nothing, since a file on Windows has no [`Owner`].
pub fn set_owner(_: &Path, _: Owner) -> io::Result<()> {
    Ok(())
}

/// Returns no attributes, since a file on Windows has none.
pub fn attributes(_: &Path) -> io::Result<Attributes> {
    Ok(Attributes::new())
}

/// Does nothing, since a file on Windows has no [`Attributes`].
pub fn set_attributes(_: &Path, _: &Attributes) -> io::Result<()> {
    Ok(())
}

/// Does nothing: on Windows, a copy has its source's time of modification already.
pub fn set_modified(_: &Path, _: SystemTime) -> io::Result<()> {
    Ok(())
}
