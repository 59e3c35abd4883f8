//! Plans how to take some paths from one state to another, given what they hold now. Nothing here writes.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::content::{FileContent, FileState};
use super::delta::{Delta, FileEdit, FolderEdit};
use super::listing::{FileStat, LARGEST_FILE, is_staged};
use crate::platform::files;

/// The mode of a folder that a step needs, if the delta does not say what it had.
const USUAL_FOLDER_MODE: u32 = 0o755;

/// The steps that would apply a [`Delta`] to the files as they are now, and the paths at which that is not simple.
#[derive(Default)]
pub struct RestorePlan {
    /// The edits that lead from what is there now to what will be.
    pub steps: Delta,
    /// The paths whose step keeps an edit that was made since, by merging with it.
    pub merged: Vec<PathBuf>,
    /// The paths whose step overwrites an edit that was made since, because the two do not merge.
    pub conflicts: Vec<PathBuf>,
    /// The paths that get no step, because something is in their way that could not be brought back.
    pub blocked: Vec<PathBuf>,
}

impl RestorePlan {
    /// Plans to make the edits of `wanted` on the files as they are now. Edits with an unknown side are skipped, and so
    /// are those that are already made.
    pub fn of(wanted: &Delta) -> Self {
        let mut plan = Self::default();
        let mut steps = Vec::new();
        for edit in wanted.edits.iter().filter(|edit| edit.can_be_restored()) {
            let now = state_at(wanted, &edit.path);
            if now == FileState::Unknown {
                plan.blocked.push(edit.path.clone());
                continue;
            }
            let target = match now.merged(&edit.before, &edit.after) {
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
            |step: &mut FileEdit| step.after != FileState::Absent && is_obstructed(wanted, &step.path, &removed);
        plan.blocked.extend(steps.extract_if(.., is_blocked).map(|step| step.path));
        plan.conflicts.retain(|path| !plan.blocked.contains(path));
        plan.steps = Delta {
            root: wanted.root.clone(),
            other_roots: wanted.other_roots.clone(),
            folders: folder_steps(wanted, &steps),
            edits: steps,
            ..Delta::default()
        };
        plan
    }

    /// Whether no path is in conflict or blocked.
    pub fn is_clean(&self) -> bool {
        self.conflicts.is_empty() && self.blocked.is_empty()
    }
}

/// Reads what a path of a delta holds now. No link is followed, since it may lead anywhere: a path below one is absent.
pub fn state_at(delta: &Delta, path: &Path) -> FileState {
    if folders_above(delta, path).iter().any(|folder| mode_of_folder(folder).is_none()) {
        return FileState::Absent;
    }
    let file = delta.root.join(path);
    match file.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => FileState::Absent,
        Ok(metadata) if metadata.is_dir() => FileState::Absent,
        Ok(metadata) if metadata.len() <= LARGEST_FILE => {
            let with_attributes = |content| FileContent { attributes: files::attributes(&file).ok(), ..content };
            FileStat::from(metadata)
                .read(&file, LARGEST_FILE)
                .map(with_attributes)
                .map_or(FileState::Unknown, FileState::Known)
        }
        _ => FileState::Unknown,
    }
}

/// The folders between a path and its root, outermost first.
pub(super) fn folders_above(delta: &Delta, path: &Path) -> Vec<PathBuf> {
    let (file, root) = (delta.root.join(path), delta.root_of(path));
    let mut folders: Vec<_> = file.ancestors().skip(1).take_while(|above| *above != root).map(Path::to_owned).collect();
    folders.reverse();
    folders
}

/// The mode of the folder at this path, or `None` if there is no folder. A link to one does not count.
pub(super) fn mode_of_folder(path: &Path) -> Option<u32> {
    path.symlink_metadata().ok().filter(|metadata| metadata.is_dir()).map(|metadata| files::mode(&metadata))
}

/// Whether a file cannot be written at `path`: another file stands where it needs a folder, or a folder with files in
/// it stands at the path itself. The `removed` files, given by their full paths, do not count.
fn is_obstructed(delta: &Delta, path: &Path, removed: &HashSet<PathBuf>) -> bool {
    if let Some(other) = folders_above(delta, path).into_iter().find(|folder| mode_of_folder(folder).is_none()) {
        return other.symlink_metadata().is_ok() && !removed.contains(&other);
    }
    let file = delta.root.join(path);
    let stays = |entry: walkdir::DirEntry| {
        !entry.file_type().is_dir() && !removed.contains(entry.path()) && !is_staged(entry.path())
    };
    mode_of_folder(&file).is_some() && WalkDir::new(&file).into_iter().any(|entry| entry.map_or(true, stays))
}

/// The folders to create because the steps or the delta need them, and those to remove once they are empty.
fn folder_steps(wanted: &Delta, steps: &[FileEdit]) -> Vec<FolderEdit> {
    // Each folder has the mode that it is to get, or `None` if it is to go.
    let mut targets: BTreeMap<PathBuf, Option<u32>> = BTreeMap::new();
    let written = steps.iter().filter(|step| step.after != FileState::Absent);
    targets.extend(
        written.flat_map(|step| folders_above(wanted, &step.path)).map(|folder| (folder, Some(USUAL_FOLDER_MODE))),
    );
    for folder in &wanted.folders {
        let target = targets.entry(wanted.root.join(&folder.path)).or_default();
        *target = folder.after.or(*target);
    }
    let is_within_reach =
        |path: &Path| folders_above(wanted, path).iter().all(|folder| mode_of_folder(folder).is_some());
    let folders = targets.into_iter().map(|(path, after)| {
        let before = if is_within_reach(&path) { mode_of_folder(&path) } else { None };
        FolderEdit { before, after, path: path.strip_prefix(&wanted.root).unwrap_or(&path).into() }
    });
    folders.filter(|folder| folder.before.is_some() != folder.after.is_some()).collect()
}
