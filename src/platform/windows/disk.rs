//! Opening, permissions, links and times.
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

pub const NULL_DEVICE: &str = "NUL";

/// The time of creation. A file's true id is known only once it is open.
pub type Identity = u64;
/// Unix's owner and extended attributes. A file here has neither: it inherits its rights from its folder.
pub type Owner = (u32, u32);
pub type Attributes = BTreeMap<String, Vec<u8>>;

pub fn open_at_once(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn open_when_ready(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Opens what is locked to hold a folder. A folder itself cannot be.
pub fn open_folder_lock(path: &Path) -> io::Result<File> {
    open_lock(&path.join(".lock"))
}

/// Opens a file that is there only to be locked.
pub fn open_lock(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(path)?;
    keep_to_owner(path)
}

/// Opens a file for adding to. One that is new is readable by its owner alone.
pub fn append_private(path: &Path) -> io::Result<File> {
    match OpenOptions::new().append(true).create_new(true).open(path) {
        Ok(file) if file.metadata().is_ok_and(|file| file.is_file()) => keep_to_owner(path).map(|()| file),
        _ => OpenOptions::new().append(true).open(path),
    }
}

/// Creates a file that is not there yet. It keeps the rights of its folder, since no mode could give them back later.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// Replaces the rights that it inherited with the user's alone, which a folder passes on to all in it.
pub fn keep_to_owner(path: &Path) -> io::Result<()> {
    let rights: LocalBox<SecurityDescriptor> = format!("D:P(A;OICI;FA;;;{})", current_process_sid()?).parse()?;
    let parts = SecurityInformation::Dacl | SecurityInformation::ProtectedDacl;
    SetNamedSecurityInfo(path, SeObjectType::SE_FILE_OBJECT, parts, None, None, rights.dacl(), None)
}

/// As git has it here, where a file is only ever read-only or not.
pub fn mode(file: &Metadata) -> u32 {
    if file.permissions().readonly() { 0o444 } else { 0o644 }
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    std::fs::set_permissions(path, permissions)
}

/// It needs Developer Mode. A hard link would not, but the sandbox would let a check write through one.
pub fn create_link(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name(target).is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}

/// Whether two paths lead to one file, by links of either kind.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    same_file::is_same_file(one, other).unwrap_or(false)
}

pub fn identity(file: &Metadata) -> Identity {
    file.creation_time()
}

/// The time of modification, as git takes it here. A program can set it back.
pub fn change_time(file: &Metadata) -> SystemTime {
    file.modified().unwrap_or(SystemTime::UNIX_EPOCH)
}

pub fn birth_time(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.created().ok()
}

pub fn owner(_: &Metadata) -> Option<Owner> {
    None
}

pub fn set_owner(_: &Path, _: Owner) -> io::Result<()> {
    Ok(())
}

pub fn attributes(_: &Path) -> io::Result<Attributes> {
    Ok(Attributes::new())
}

pub fn set_attributes(_: &Path, _: &Attributes) -> io::Result<()> {
    Ok(())
}

/// A copy has its source's time of modification already.
pub fn set_modified(_: &Path, _: SystemTime) -> io::Result<()> {
    Ok(())
}
