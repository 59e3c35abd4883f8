//! The one way in which we write to a project: taking some paths from one state to another, or none of them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::content::{FileContent, FileState, Kind};
use super::delta::{Delta, FileEdit, Folder};
use super::listing::{Found, LARGEST_FILE, STAGING};
use crate::platform::files;
use crate::platform::stamp::Stamp;
use crate::platform::system::os_string;

const USUAL_FOLDER_MODE: u32 = 0o755;

#[derive(Default)]
pub struct RestorePlan {
    /// From what is there now to what will be.
    pub steps: Delta,
    /// Among the steps: those that keep an edit which was made since, and those that overwrite one.
    pub merged: Vec<PathBuf>,
    pub conflicts: Vec<PathBuf>,
    /// Not among the steps, since something is in their way that could not be brought back.
    pub blocked: Vec<PathBuf>,
}

impl RestorePlan {
    /// To make the change that a delta describes, on the files as they are now.
    pub fn of(wanted: &Delta) -> Self {
        let mut plan = Self::default();
        let mut steps = Vec::new();
        let respelt = respelt(wanted);
        for edit in wanted.edits.iter().filter(|edit| edit.can_be_restored()) {
            let now = state_at(wanted, &edit.path);
            let target = match now.merged(&edit.before, &edit.after) {
                _ if now == FileState::Unknown || respelt.contains(&edit.path) => {
                    plan.blocked.push(edit.path.clone());
                    continue;
                }
                Some(target) if target == now => continue,
                Some(target) if target == edit.after => target,
                Some(target) => {
                    plan.merged.push(edit.path.clone());
                    target
                }
                None => {
                    plan.conflicts.push(edit.path.clone());
                    edit.after.clone()
                }
            };
            steps.push(FileEdit::new(&edit.path, now, target));
        }

        let removed: HashSet<_> = steps
            .iter()
            .filter(|step| step.after == FileState::Absent)
            .map(|step| wanted.root.join(&step.path))
            .collect();
        let is_blocked =
            |step: &mut FileEdit| step.after != FileState::Absent && is_in_the_way(wanted, &step.path, &removed);
        plan.blocked.extend(steps.extract_if(.., is_blocked).map(|step| step.path));
        plan.conflicts.retain(|path| !plan.blocked.contains(path));
        plan.steps = Delta {
            root: wanted.root.clone(),
            other_roots: wanted.other_roots.clone(),
            folders: folders(wanted, &steps),
            edits: steps,
            ..Delta::default()
        };
        plan
    }

    pub fn is_clean(&self) -> bool {
        self.conflicts.is_empty() && self.blocked.is_empty()
    }
}

/// Paths that differ only in case, on a disk that ignores it. To remove one would be to remove the other.
fn respelt(delta: &Delta) -> HashSet<&PathBuf> {
    let mut spellings: HashMap<_, Vec<_>> = HashMap::new();
    for FileEdit { path, .. } in &delta.edits {
        if let Some(file) = Stamp::of(&delta.root.join(path)) {
            spellings.entry((file, path.to_string_lossy().to_lowercase())).or_default().push(path);
        }
    }
    spellings.into_values().filter(|paths| paths.len() > 1).flatten().collect()
}

/// Never by way of a link, which may lead anywhere.
pub fn state_at(delta: &Delta, path: &Path) -> FileState {
    if above(delta, path).iter().any(|folder| mode_of_folder(folder).is_none()) {
        return FileState::Absent;
    }
    let file = delta.root.join(path);
    match file.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => FileState::Absent,
        Ok(found) if found.is_dir() => FileState::Absent,
        Ok(found) if found.len() <= LARGEST_FILE => {
            Found::from(found).read(&file, LARGEST_FILE).map_or(FileState::Unknown, FileState::Known)
        }
        _ => FileState::Unknown,
    }
}

/// The folders between a path and its root, outermost first.
fn above(delta: &Delta, path: &Path) -> Vec<PathBuf> {
    let (file, root) = (delta.root.join(path), delta.root_of(path));
    let mut folders: Vec<_> = file.ancestors().skip(1).take_while(|above| *above != root).map(Path::to_owned).collect();
    folders.reverse();
    folders
}

pub(super) fn mode_of_folder(path: &Path) -> Option<u32> {
    path.symlink_metadata().ok().filter(|found| found.is_dir()).map(|found| files::mode(&found))
}

/// Whether a file that is to stay stands where a folder is needed, or lies in a folder where this file belongs.
fn is_in_the_way(delta: &Delta, path: &Path, removed: &HashSet<PathBuf>) -> bool {
    if let Some(other) = above(delta, path).into_iter().find(|folder| mode_of_folder(folder).is_none()) {
        return other.symlink_metadata().is_ok() && !removed.contains(&other);
    }
    let file = delta.root.join(path);
    let stays = |entry: walkdir::DirEntry| !entry.file_type().is_dir() && !removed.contains(entry.path());
    mode_of_folder(&file).is_some() && WalkDir::new(&file).into_iter().any(|entry| entry.map_or(true, stays))
}

/// Those that the steps need, and those that are to go once they are empty.
fn folders(wanted: &Delta, steps: &[FileEdit]) -> Vec<Folder> {
    let mut targets: BTreeMap<PathBuf, Option<u32>> = BTreeMap::new();
    let written = steps.iter().filter(|step| step.after != FileState::Absent);
    targets.extend(written.flat_map(|step| above(wanted, &step.path)).map(|folder| (folder, Some(USUAL_FOLDER_MODE))));
    for folder in &wanted.folders {
        let target = targets.entry(wanted.root.join(&folder.path)).or_default();
        *target = folder.after.or(*target);
    }
    let is_within_reach = |path: &Path| above(wanted, path).iter().all(|folder| mode_of_folder(folder).is_some());
    let folders = targets.into_iter().map(|(path, after)| {
        let before = mode_of_folder(&path).filter(|_| is_within_reach(&path));
        Folder { before, after, path: path.strip_prefix(&wanted.root).unwrap_or(&path).into() }
    });
    folders.filter(|folder| folder.before.is_some() != folder.after.is_some()).collect()
}

/// Every file is written out in full before the first is touched, so that a full disk changes nothing.
pub fn apply(steps: &Delta) -> Result<()> {
    let stagings: BTreeSet<_> =
        [&steps.root].into_iter().chain(&steps.other_roots).map(|root| root.join(STAGING)).collect();
    let clear = || stagings.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
    clear();
    let staged = |index: usize, step: &FileEdit| steps.root_of(&step.path).join(STAGING).join(index.to_string());
    let written = || {
        steps
            .edits
            .iter()
            .enumerate()
            .filter_map(|(index, step)| Some((staged(index, step), step, step.after.known()?)))
    };

    let prepared = written().try_for_each(|(file, _, content)| {
        files::create_private_dir(file.parent().unwrap_or(&file))?;
        write_new(&file, content)
    });
    let outcome = prepared.context("nothing was changed, because the files could not be prepared").and_then(|()| {
        let at = |path: &Path| {
            format!("stopped at {}; no content is lost, so repair that and run this again", path.display())
        };
        for step in steps.edits.iter().filter(|step| step.after == FileState::Absent) {
            files::remove(&steps.root.join(&step.path)).with_context(|| at(&step.path))?;
        }
        // One that is not empty holds something of the user's, and stays.
        for folder in steps.folders.iter().rev().filter(|folder| folder.after.is_none()) {
            let _ = fs::remove_dir(steps.root.join(&folder.path));
        }
        for (folder, mode) in steps.folders.iter().filter_map(|folder| Some((&folder.path, folder.after?))) {
            let folder = steps.root.join(folder);
            // A file that stays in its place needs none of them.
            if above(steps, &folder).iter().all(|above| mode_of_folder(above).is_some())
                && fs::create_dir(&folder).is_ok()
            {
                files::set_mode(&folder, mode | 0o700).with_context(|| at(&folder))?;
            }
        }
        written().try_for_each(|(file, step, _)| {
            put_in_place(&file, &steps.root.join(&step.path)).with_context(|| at(&step.path))
        })
    });
    clear();
    outcome
}

fn write_new(file: &Path, content: &FileContent) -> io::Result<()> {
    if content.kind == Kind::Link {
        return files::create_link(os_string(&content.bytes).as_ref(), file);
    }
    let mut written = files::append_private(file)?;
    written.write_all(&content.bytes)?;
    written.sync_all()?;
    files::set_mode(file, content.mode)
}

fn put_in_place(staged: &Path, place: &Path) -> io::Result<()> {
    if mode_of_folder(place).is_some() {
        WalkDir::new(place).contents_first(true).into_iter().try_for_each(|folder| fs::remove_dir(folder?.path()))?;
    }
    fs::rename(staged, place)
}
