//! Works out who made a delta's edits, by replaying the patches in Codex's logs.
//!
//! An edit is *proven* if the agent's own patches explain it. Any other may be a command's, the user's in an editor, or
//! another thread's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::content::{FileContent, FileState};
use super::delta::{Delta, FileEdit, Omission, Provenance};
use crate::codex::log::FileChange;
use crate::platform::files::RealPath;
use crate::platform::system::temporary_folders;

/// The patches that some threads applied with Codex's patch tool, in order, each with the path of its file.
pub type Patches<'a> = Vec<(&'a PathBuf, &'a FileChange)>;

/// Sets [`FileEdit::is_proven`] where the patches of the task's own threads lead exactly from a file's start to its
/// end. A patched file outside every root and temporary folder is added to the delta, without its content.
pub fn prove(delta: &mut Delta, patches: &Patches<'_>) {
    let files = replay(delta, patches);
    for edit in delta.edits.iter_mut().filter(|edit| edit.can_be_restored()) {
        // A patch changes no mode, so a file whose mode or kind differs was touched by something else.
        let modes = edit.before.known().zip(edit.after.known());
        let has_its_mode = modes.is_none_or(|(before, after)| (before.kind, before.mode) == (after.kind, after.mode));
        edit.is_proven = has_its_mode && files.get(&delta.root.join(&edit.path)) == Some(&PatchedFile::of(&edit.after));
    }
    let temporary: Vec<_> = temporary_folders().iter().filter_map(|folder| folder.real_path().ok()).collect();
    let is_outside = |path: &PathBuf| {
        ![&delta.root].into_iter().chain(&delta.other_roots).chain(&temporary).any(|root| path.starts_with(root))
    };
    let mut outside: Vec<_> = files.into_keys().filter(is_outside).collect();
    outside.sort();
    delta.edits.extend(outside.iter().map(|path| FileEdit::name_only(path, Omission::OutsideTheWorkspace)));
}

/// Takes out of a delta what another task's patches did meanwhile, by counting it as part of the start. A file in which
/// their work cannot be separated is marked [`Provenance::PatchedByAnotherTask`].
pub fn leave_out_patches_of_another(delta: &mut Delta, patches: &Patches<'_>) {
    let mut theirs = replay(delta, patches);
    for edit in delta.edits.iter_mut().filter(|edit| edit.can_be_restored()) {
        let Some(patched) = theirs.remove(&delta.root.join(&edit.path)) else { continue };
        let patched = match (patched, edit.before.known().or(edit.after.known())) {
            (PatchedFile::Holds(bytes), Some(file)) => FileState::Known(FileContent { bytes, ..file.clone() }),
            (PatchedFile::Absent, _) => FileState::Absent,
            _ => FileState::Unknown,
        };
        let is_still_there = edit.after.merged(&edit.before, &patched).is_some_and(|merged| merged == edit.after);
        if is_still_there {
            edit.before = patched;
        } else {
            edit.provenance = Some(Provenance::PatchedByAnotherTask);
        }
    }
    delta.retain(|edit| !edit.can_be_restored() || edit.before != edit.after);
}

/// Takes out of a delta what happened in a linked worktree where another task was at work, and the moves of its branch.
/// What this task's own patches are proven to have written there stays.
pub fn leave_out_worktree(delta: &mut Delta, worktree: &Path, branch: Option<&str>) {
    let root = delta.root.clone();
    let is_there = |path: &Path| root.join(path).starts_with(worktree);
    delta.retain(|edit| edit.is_proven || !is_there(&edit.path));
    delta.moved_refs.retain(|moved| !is_there(moved.repository.as_ref()) && Some(&*moved.name) != branch);
    if delta.moved_refs.is_empty() {
        delta.commits.clear();
    }
}

/// Takes out of a delta all that no patch of the task's names. This is for a task whose commands cannot write, which
/// has changed only the files that its approved patches name.
pub fn keep_only_patched(delta: &mut Delta, patches: &Patches<'_>) {
    let (root, patched) = (delta.root.clone(), replay(delta, patches));
    delta.retain(|edit| patched.contains_key(&root.join(&edit.path)));
    delta.moved_refs.clear();
    delta.commits.clear();
}

/// A file's bytes as the patches replayed so far leave them.
#[derive(PartialEq)]
enum PatchedFile {
    Absent,
    Holds(Vec<u8>),
    /// The patches do not explain the file: something else has written to it, or a patch has replaced it whole.
    Unexplained,
}

impl PatchedFile {
    fn of(state: &FileState) -> Self {
        match state {
            FileState::Absent => Self::Absent,
            FileState::Known(content) => Self::Holds(content.bytes.clone()),
            FileState::Unknown => Self::Unexplained,
        }
    }
}

/// Applies these patches to a delta's start, and gives what they alone would have made of each file, by its full path.
fn replay(delta: &Delta, patches: &Patches<'_>) -> HashMap<PathBuf, PatchedFile> {
    let before: HashMap<_, _> = delta.edits.iter().map(|edit| (delta.root.join(&edit.path), &edit.before)).collect();
    let mut files: HashMap<PathBuf, PatchedFile> = HashMap::new();
    let take = |files: &mut HashMap<_, _>, path: &Path| {
        // A file that is in no edit may have come and gone again.
        files
            .remove(path)
            .unwrap_or_else(|| before.get(path).map_or(PatchedFile::Absent, |state| PatchedFile::of(state)))
    };
    for (path, change) in patches {
        let path = with_real_folders(path);
        let patched = match (take(&mut files, &path), change) {
            (PatchedFile::Absent, FileChange::Add { content }) => PatchedFile::Holds(content.clone().into_bytes()),
            (PatchedFile::Holds(bytes), FileChange::Delete { content }) if bytes == content.as_bytes() => {
                PatchedFile::Absent
            }
            (PatchedFile::Holds(bytes), FileChange::Update { unified_diff, .. }) => {
                let diff = diffy::Patch::from_bytes(unified_diff.as_bytes()).ok();
                diff.and_then(|diff| diffy::apply_bytes(&bytes, &diff).ok())
                    .map_or(PatchedFile::Unexplained, PatchedFile::Holds)
            }
            _ => PatchedFile::Unexplained,
        };
        if let FileChange::Update { move_path: Some(target), .. } = change {
            let target = with_real_folders(target);
            let is_free = take(&mut files, &target) == PatchedFile::Absent;
            files.insert(
                path,
                if patched == PatchedFile::Unexplained { PatchedFile::Unexplained } else { PatchedFile::Absent },
            );
            files.insert(target, if is_free { patched } else { PatchedFile::Unexplained });
        } else {
            files.insert(path, patched);
        }
    }
    files
}

/// The path with the links in its folders followed, so that it can be compared with the roots, which are real paths.
fn with_real_folders(path: &Path) -> PathBuf {
    for folder in path.ancestors().skip(1) {
        if let Ok(real_folder) = folder.real_path()
            && let Ok(rest) = path.strip_prefix(folder)
        {
            return real_folder.join(rest);
        }
    }
    path.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkpoint::content::FileKind;

    #[test]
    fn only_patches_that_lead_exactly_from_start_to_end_prove_a_file() {
        let state = |text: Option<&str>| {
            text.map_or(FileState::Absent, |text| {
                FileState::Known(FileContent::new(FileKind::File, 0o644, text.into()))
            })
        };
        let add = || FileChange::Add { content: "1\n".into() };
        let update = |move_path| FileChange::Update { unified_diff: "@@ -1 +1 @@\n-1\n+2\n".into(), move_path };
        let delete = || FileChange::Delete { content: "1\n".into() };
        for (before, patches, after, is_proven) in [
            (None, vec![add(), update(None)], Some("2\n"), true),
            (Some("1\n"), vec![delete()], None, true),
            (Some("1\n"), vec![update(Some("/project/b".into()))], None, true),
            (Some("1\n"), vec![], Some("2\n"), false),
            (Some("1\n"), vec![update(None)], Some("2\nthe user's\n"), false),
            (Some("the user's\n"), vec![delete()], None, false),
            (Some("old\n"), vec![add()], Some("1\n"), false),
        ] {
            let edits = vec![FileEdit::new("a".as_ref(), state(before), state(after))];
            let mut delta = Delta { root: "/project".into(), edits, ..Delta::default() };
            let file = PathBuf::from("/project/a");
            prove(&mut delta, &patches.iter().map(|patch| (&file, patch)).collect());
            assert_eq!(delta.edits[0].is_proven, is_proven, "{before:?} to {after:?}");
            assert_eq!(delta.edits.len(), 1, "a patch inside the project was taken for one outside it");
        }
    }
}
