//! Takes the steps of a [`RestorePlan`], and tries to take them back if one fails. This is the one way in which we
//! write to a project.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;
use walkdir::WalkDir;

use super::content::{FileContent, FileKind, FileState};
use super::delta::{Delta, FileEdit};
use super::listing::{STAGING_PREFIX, is_staged};
use super::restore::{RestorePlan, folders_above, mode_of_folder};
use crate::platform::files;
use crate::platform::system::os_string;
use crate::platform::trace::OrLog;

/// How far the steps had come when one of them failed.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The files are as they were: no step was taken, or all were taken back.
    #[error("nothing was changed: {0:#}")]
    NothingChanged(anyhow::Error),
    /// Some steps were taken, and could not be taken back.
    #[error("stopped halfway: {0:#}; no content is lost, so repair that and run this again")]
    Halfway(anyhow::Error),
}

/// Takes the steps. Every file is written out in full before the first is touched, so a full disk changes nothing, and
/// if a step fails all the same, the earlier ones are taken back.
pub fn apply(steps: &Delta) -> Result<(), WriteError> {
    let staged = stage(steps).map_err(WriteError::NothingChanged)?;
    let Err(error) = rename_and_delete(steps, staged) else { return Ok(()) };
    let back = RestorePlan::of(&steps.clone().reversed());
    if !back.is_clean() {
        return Err(WriteError::Halfway(error));
    }
    match stage(&back.steps).and_then(|staged| rename_and_delete(&back.steps, staged)).or_log("cannot go back") {
        Some(()) => Err(WriteError::NothingChanged(error)),
        None => Err(WriteError::Halfway(error)),
    }
}

/// Removes the files that were staged for these steps by a process that was then killed.
pub fn clear_staged(steps: &Delta) {
    let folders: BTreeSet<_> = steps.edits.iter().flat_map(|step| existing_folders(steps, &step.path)).collect();
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    for leftover in entries.filter(|path| is_staged(path)) {
        files::remove_folder(&leftover);
        files::remove(&leftover).or_log("cannot clear away a staged file");
    }
}

/// The root of a path, and the folders on the way down to it as far as they exist.
fn existing_folders(steps: &Delta, path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let below = folders_above(steps, path).into_iter().take_while(|folder| mode_of_folder(folder).is_some());
    [steps.root_of(path).to_owned()].into_iter().chain(below)
}

/// A file that is ready to be renamed into the place of a step. It is removed if it is dropped first.
struct StagedFile<'a> {
    file: TempPath,
    step: &'a FileEdit,
}

/// Writes each file as near to its target as folders exist, since a file can be renamed only within its file system.
fn stage(steps: &Delta) -> Result<Vec<StagedFile<'_>>> {
    let mut staged = Vec::new();
    for step in &steps.edits {
        let Some(content) = step.after.known() else { continue };
        let folder = existing_folders(steps, &step.path).last().unwrap_or_default();
        let write = || {
            fs::create_dir_all(&folder)?;
            let made =
                tempfile::Builder::new().prefix(STAGING_PREFIX).make_in(&folder, |file| create(file, content))?;
            let file = made.into_temp_path();
            fill(&file, content, step.before.known())?;
            io::Result::Ok(file)
        };
        staged.push(StagedFile {
            file: write().with_context(|| format!("cannot prepare {}", step.path.display()))?,
            step,
        });
    }
    Ok(staged)
}

/// Writes a file or a link where none is yet, with no wait for the disk.
pub fn write_new(file: &Path, content: &FileContent) -> io::Result<()> {
    create(file, content)?;
    if content.kind == FileKind::Link {
        return Ok(());
    }
    fs::write(file, &content.bytes)?;
    files::set_mode(file, content.mode)
}

/// Creates a link, or an empty file that only the user can read.
fn create(file: &Path, content: &FileContent) -> io::Result<()> {
    match content.kind {
        FileKind::Link => files::create_link(os_string(&content.bytes).as_ref(), file),
        FileKind::File => files::create_for_project(file).map(drop),
    }
}

/// Gives a new file its content. What is not known of its owner and attributes is taken from the file that it replaces.
fn fill(file: &Path, content: &FileContent, replaced: Option<&FileContent>) -> io::Result<()> {
    if content.kind == FileKind::File {
        let mut written = files::append_private(file)?;
        written.write_all(&content.bytes)?;
        written.sync_all()?;
    }
    let sources = || [content].into_iter().chain(replaced);
    if let Some(owner) = sources().find_map(|source| source.owner) {
        files::set_owner(file, owner).or_log("cannot keep a file's owner");
    }
    if let Some(attributes) = sources().find_map(|source| source.attributes.as_ref()) {
        files::set_attributes(file, attributes).or_log("cannot keep a file's extended attributes");
    }
    // The mode comes last, since a change of owner clears the set-user-id bit.
    if content.kind == FileKind::File { files::set_mode(file, content.mode) } else { Ok(()) }
}

/// Renames the staged files into place. A file is deleted only after that, unless it stands in the way.
fn rename_and_delete(steps: &Delta, staged: Vec<StagedFile<'_>>) -> Result<()> {
    let targets: HashSet<_> = staged.iter().map(|staged| staged.step.path.as_path()).collect();
    let folders_needed: HashSet<_> = targets.iter().flat_map(|target| target.ancestors()).collect();
    let (in_the_way, deleted_last): (Vec<_>, Vec<_>) =
        steps.edits.iter().filter(|step| step.after == FileState::Absent).partition(|step| {
            folders_needed.contains(&*step.path) || step.path.ancestors().any(|folder| targets.contains(folder))
        });
    let delete = |step: &FileEdit| files::remove(&steps.root.join(&step.path));

    in_the_way.into_iter().try_for_each(delete)?;
    create_folders(steps)?;
    for StagedFile { file, step } in staged {
        put_in_place(file, &steps.root.join(&step.path))
            .with_context(|| format!("cannot write {}", step.path.display()))?;
    }
    deleted_last.into_iter().try_for_each(delete)?;
    // A folder that no staged file needs may belong where a file has only now been deleted.
    create_folders(steps)?;
    // A folder that is not empty holds something of the user's, and stays.
    for folder in steps.folders.iter().rev().filter(|folder| folder.after.is_none()) {
        fs::remove_dir(steps.root.join(&folder.path)).or_log("a folder stays");
    }
    Ok(())
}

/// Creates the folders that the steps call for, wherever no file stands in their place. Each gets its parent's owner.
fn create_folders(steps: &Delta) -> Result<()> {
    for (path, mode) in steps.folders.iter().filter_map(|folder| Some((&folder.path, folder.after?))) {
        let folder = steps.root.join(path);
        let parent = existing_folders(steps, path).last().filter(|nearest| folder.parent() == Some(nearest));
        let Some(parent) = parent else { continue };
        if folder.symlink_metadata().is_ok() {
            continue;
        }
        let create = || {
            fs::create_dir(&folder)?;
            if let Some(owner) = files::owner(&parent.metadata()?) {
                files::set_owner(&folder, owner).or_log("cannot set a folder's owner");
            }
            files::set_mode(&folder, mode | 0o700)
        };
        create().with_context(|| format!("cannot create {}", path.display()))?;
    }
    Ok(())
}

/// Renames a staged file to its place. A folder that stands there is removed first, which fails if it holds any file.
fn put_in_place(staged: TempPath, place: &Path) -> io::Result<()> {
    if mode_of_folder(place).is_some() {
        WalkDir::new(place).contents_first(true).into_iter().try_for_each(|folder| fs::remove_dir(folder?.path()))?;
    }
    Ok(staged.persist(place)?)
}
